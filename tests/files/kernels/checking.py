"""Runs an operator on small whole numbers, whose sums are exact, and compares it with Python."""

from types import SimpleNamespace

import cutec
from cuda.bindings.driver import CUstream
from cutec._array import Array
from cutec.kernels.entry import compile_operator
from cutlass import Int32

GAP = 3  # What lies between rows. No kernel may write it, or add it to a sum.


def numbers(shape, seed):
    batches, rows, columns = shape
    return [
        [[(i * 7 + j * seed + i * j // 3 + h) % 5 - 2 for j in range(columns)] for i in range(rows)]
        for h in range(batches)
    ]


def padded(operand, values):
    step = max(8 * operand.alignment // operand.dtype.width, 1)
    if operand.kind in ("column_major", "column"):
        values = [[list(line) for line in zip(*matrix)] for matrix in values]
    return [[line + [GAP] * (step - len(line) % step) for line in matrix] for matrix in values]


def upload(operand, values):
    """The whole allocation, and the view of it that the operator gets."""
    whole = cutec.array(operand.dtype, padded(operand, values))
    batch, pitch, _ = whole.stride
    strides = (batch, 1, pitch) if operand.kind in ("column_major", "column") else whole.stride
    shape = (len(values), len(values[0]), len(values[0][0]))
    return whole, Array((whole.data_ptr(), shape, strides), whole._seen_as)


def scale(operand, lines, seed):
    """Scales each line along K, and returns the scales in their order in memory."""
    block, rows = operand.scale_block, len(lines[0])
    across = -(-len(lines[0][0]) // (4 * block))
    size = -(-rows // 128) * across * 512
    scales, plain = [1] * (len(lines) * size), []
    for h, matrix in enumerate(lines):
        for i, line in enumerate(matrix):
            factors = [1 << (i + i // 32 + j * seed + j // 4 + h) % 3 for j in range(4 * across)]
            first = h * size + i // 128 * across * 512 + i % 32 * 16 + i % 128 // 32 * 4
            for j, factor in enumerate(factors):
                scales[first + j // 4 * 512 + j % 4] = factor
            matrix[i] = [x * factors[j // block] for j, x in enumerate(line)]
            plain += factors[: -(-len(line) // block)]
    return cutec.array(operand.scale_dtype, scales if operand.scale_swizzled else plain)


def check(design, a, b, operands, shapes, epilogue=None, reference=None, outputs=("D",), ends=None):
    """`reference` takes numbers. For a reduction it gives a pair: a built-in and its argument."""
    entry = compile_operator(design, a, b, operands, epilogue, outputs, ends is not None)
    for batches, m, n, k in shapes:
        left = numbers((batches, m, k), 3)
        right = numbers((len(ends) if ends else batches, k, n), 4)
        sizes = {"row": (batches, 1, n), "column": (batches, m, 1), "element": (1, 1, 1)}
        sizes["scalar"] = (1, 1, 1)
        values = {
            name: numbers(sizes.get(x.kind, (batches, m, n)), 6 + i)
            for i, (name, x) in enumerate(operands.items())
        }
        arrays = {name: upload(x, values[name]) for name, x in operands.items()}
        given = {
            name: values[name][0][0][0] if x.kind == "scalar" else arrays[name][1]
            for name, x in operands.items()
        }
        offsets = [cutec.array(Int32, ends)] if ends else []
        factors = upload(a, left)[1], upload(b, right)[1]
        columns = [list(zip(*matrix)) for matrix in right]
        scales = [scale(a, left, 1), scale(b, columns, 2)] if a.scale_block else []
        entry(*factors, *offsets, *scales, SimpleNamespace(**given), CUstream(0))

        folded = {}
        for h in range(batches):
            for i in range(min(m, max(ends)) if ends else m):
                group = [i < end for end in ends].index(True) if ends else h
                sums = [sum(map(int.__mul__, left[h][i], column)) for column in columns[group]]
                if not reference:
                    values["D"][h][i] = sums
                    continue
                rows = [x[h % len(x)][i % len(x[0])] for x in values.values()]
                for j in range(n):
                    results = reference(sums[j], *[row[j % len(row)] for row in rows])
                    for name, result in zip(outputs, results):
                        if isinstance(result, tuple):
                            folded.setdefault(name, (result[0], []))[1].append(result[1])
                        else:
                            values[name][h][i][j] = result
        for name, (fold, items) in folded.items():
            values[name] = [[[fold(items)]]]
        for name in outputs:
            expected = upload(operands[name], values[name])[0].tolist()
            assert arrays[name][0].tolist() == expected, f"{name} of {design} at {m}, {n}, {k}"
