"""Layout algebra, slicing, partitioning and pointers, over static, dynamic and mixed extents.

Where CuTe DSL gives a layout that breaks the operation's law, the case raises, so it has no answer.
"""

import math
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

RECORDED = 600
# A constant is known to be better aligned, and more of a swizzled slice is then static.
PLACES = ["host", "kernel"]

PRELUDE = """\
from cutlass import BFloat16, Float16, Float32, Int8, Int16, Int64
from cutlass.cute.nvgpu import CopyUniversalOp, MmaUniversalOp, warp

START = 1 << 20

def L(shape, stride):
    return cute.make_layout(shape, stride=stride)

def pointer(zero, dtype, alignment=1024):
    address = Int64(zero) + START
    return cute.make_ptr(dtype, address, cutlass.AddressSpace.gmem, assumed_align=alignment)

def tensor(zero, dtype, layout):
    return cute.make_tensor(pointer(zero, dtype), layout)

def image(layout):
    return [layout(i) for i in range(cute.size(layout))]

def law(holds):
    if not holds:
        raise ValueError("no right answer")

# What is static is printed at compile time, unless it is `late`.
def show(*values, late=False):
    for value in values:
        if isinstance(value, cute.Tensor) and isinstance(value.iterator, cute.Pointer):
            show(value.iterator, value.layout, late=late)
        elif isinstance(value, cute.Tensor):
            show(value.layout, value[0])
        elif isinstance(value, cute.Pointer):
            show(value.toint() - START)
        elif isinstance(value, cute.ComposedLayout):
            print(value.inner.num_bits, value.inner.num_base, value.inner.num_shift)
            show(value.offset, value.outer, late=late)
        elif isinstance(value, bool):
            print(int(value))
        elif cute.is_static(value) and not late:
            print(value)
        else:
            cute.printf("{}", value)
"""

type Tree = Any  # An integer, None or a name, or a tuple of trees.

POWERS = [1, 2, 2, 4, 4, 8]
ANY = [1, 2, 2, 3, 4, 4, 5, 6, 8]
DIVIDES = ["logical_divide", "zipped_divide", "tiled_divide", "flat_divide"]
PRODUCTS = ["logical_product", "zipped_product", "tiled_product", "flat_product"]
WIDTHS = {"Int8": 8, "Int16": 16, "Float16": 16, "Int32": 32, "Float32": 32, "Int64": 64}


def leaves(tree: Tree) -> list[Any]:
    return [x for mode in tree for x in leaves(mode)] if isinstance(tree, tuple) else [tree]


def nested_like(tree: Tree, values: Iterator[Any]) -> Tree:
    return tuple(nested_like(x, values) for x in tree) if isinstance(tree, tuple) else next(values)


def size(shape: Tree) -> int:
    return int(math.prod(leaves(shape)))


class Writer:
    """Writes one case. `hidden` is the chance that an integer is dynamic."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.hidden = rng.choice([0, 0, 0.4, 1])

    def text(self, tree: Tree, hide: bool = True) -> str:
        if isinstance(tree, tuple):
            return f"({', '.join(self.text(mode, hide) for mode in tree)}{',' * (len(tree) == 1)})"
        is_hidden = hide and isinstance(tree, int) and self.rng.random() < self.hidden
        return f"zero + {tree}" if is_hidden else str(tree)

    def layout(self, layout: tuple[Tree, Tree], hide: bool = True) -> str:
        return f"L({self.text(layout[0], hide)}, {self.text(layout[1], hide)})"

    def shape(self, extents: list[int], rank: int = 0, nests: bool = True) -> Tree:
        def mode() -> Tree:
            if nests and self.rng.random() < 0.3:
                return tuple(self.rng.choices(extents, k=self.rng.choice([1, 2, 2, 3])))
            return self.rng.choice(extents)

        while True:
            count = rank or self.rng.choice([0, 1, 2, 2, 2, 3])
            shape = tuple(mode() for _ in range(count)) if count else self.rng.choice(extents)
            if size(shape) <= max(128, max(extents) ** rank):
                return shape

    def spaced(self, shape: Tree, gaps: tuple[int, ...] = (1,)) -> tuple[Tree, Tree]:
        """Injective, and compact unless there are gaps."""
        extents = leaves(shape)
        strides, span = [0] * len(extents), 1
        for i in self.rng.sample(range(len(extents)), len(extents)):
            strides[i] = span * self.rng.choice(gaps)
            span = strides[i] * extents[i]
        return shape, nested_like(shape, iter(strides))

    def any_layout(self, extents: list[int] = ANY, rank: int = 0) -> tuple[Tree, Tree]:
        shape = self.shape(extents, rank)
        if self.rng.random() < 0.6:
            return self.spaced(shape, (1, 1, 1, 2, 3))
        strides = self.rng.choices([0, 1, 1, 2, 3, 4, 8, 12, 32], k=len(leaves(shape)))
        return shape, nested_like(shape, iter(strides))

    def coord(self, shape: Tree, free: float = 0) -> Tree:
        if isinstance(shape, tuple) and self.rng.random() < 0.8:
            return tuple(self.coord(mode, free) for mode in shape)
        return None if self.rng.random() < free else self.rng.randrange(size(shape))

    def slice(self, shape: Tree) -> Tree:
        while None not in leaves(coord := self.coord(shape, 0.5)):
            pass
        return coord

    def swizzled(self) -> tuple[str, Tree]:
        bits, base = self.rng.randint(0, 3), self.rng.randint(0, 3)
        shift = self.rng.randint(max(bits, 1), 3) * self.rng.choice([1, 1, 1, -1])
        shape, stride = self.spaced(self.shape([2, 4, 8, 16], self.rng.randint(2, 3)))
        outer = self.layout((shape, stride), False)
        swizzle = f"cute.make_swizzle({bits}, {base}, {shift})"
        return f"cute.make_composed_layout({swizzle}, 0, {outer})", shape

    def queries(self) -> str:
        shape, _ = layout = self.any_layout()
        coord, index = self.text(self.coord(shape)), self.text(self.rng.randrange(size(shape)))
        query = self.rng.choice(
            [
                "cute.size(a), cute.cosize(a), cute.rank(a), cute.depth(a)",
                f"a({coord}), cute.crd2idx({coord}, a), cute.idx2crd({index}, a.shape)",
                "cute.product_each(a.shape), cute.size_in_bytes(Float16, a)",
                f"cute.elem_less(cute.idx2crd({index}, a.shape), a.shape)",
                f"cute.make_identity_tensor(a.shape)[{coord}]",
            ]
        )
        return f"a = {self.layout(layout)}\nshow({query})"

    def modes(self) -> str:
        shape, _ = layout = self.any_layout(rank=self.rng.randint(2, 3))
        order = self.rng.sample(range(len(shape)), len(shape))
        end, other = self.rng.randint(1, len(shape)), self.layout(self.any_layout())
        cut = self.slice(shape)
        operation = self.rng.choice(
            [
                f"cute.select(a, {order})",
                f"cute.get(a, [{order[0]}])",
                f"cute.group_modes(a, {self.rng.randrange(end)}, {end})",
                f"cute.append(a, {other}), cute.prepend(a, {other}, up_to_rank=5)",
                "cute.append_ones(a, up_to_rank=4), cute.prepend_ones(a, up_to_rank=4)",
                f"cute.slice_(a, {self.text(cut)}), *cute.slice_and_offset({self.text(cut)}, a)",
                f"cute.dice(a, {(1, *self.rng.choices([1, None], k=len(shape) - 1))})",
                "cute.flatten(a)",
                "cute.coalesce(a)",
                f"cute.coalesce(a, target_profile={(1,) * end})",
                "cute.filter(a)",
                "cute.filter_zeros(a)",
                "cute.make_layout(a.shape)",
                "cute.make_identity_layout(a.shape)",
                f"cute.make_ordered_layout(a.shape, {tuple(order)})",
            ]
        )
        return f"a = {self.layout(layout)}\nshow({operation})"

    def like(self) -> str:
        """Where strides tie, CuTe DSL's result overlaps itself."""
        shape, stride = self.spaced(self.shape(ANY[1:]), (1, 2, 3))
        flat = self.rng.randrange(2 * len(leaves(shape)))
        stride = nested_like(shape, (x * (i != flat) for i, x in enumerate(leaves(stride))))
        name = self.rng.choice(["make_layout_like", "make_fragment_like"])
        return f"show(cute.{name}({self.layout((shape, stride))}))"

    def tuples(self) -> str:
        rank = self.rng.randint(1, 3)
        name = self.rng.choice(["ceil_div", "round_up", "shape_div", "elem_less"])
        extents = POWERS if name == "shape_div" else ANY
        a, b = self.shape(extents, rank, name != "round_up"), self.shape(extents, rank, False)
        if name == "elem_less":
            b = nested_like(a, iter(self.rng.choices(ANY, k=len(leaves(a)))))
        return f"show(cute.{name}({self.text(a)}, {self.text(b)}))"

    def lawful(self, name: str, operands: list[tuple[Tree, Tree]], law: str, hide: int = 2) -> str:
        """Checks the law on static operands, and then hides parts of the first `hide`."""
        static = [f"{x} = {self.layout(each, False)}" for x, each in zip("ab", operands)]
        shown = ", ".join(self.layout(each, i < hide) for i, each in enumerate(operands))
        result = f"r = cute.{name}({', '.join('ab'[: len(operands)])})"
        return "\n".join([*static, result, f"law({law})", f"show(cute.{name}({shown}))"])

    def composition(self) -> str:
        extents = POWERS if self.hidden else self.rng.choice([POWERS, ANY])
        operands = [self.any_layout(extents), self.spaced(self.shape(extents[:4]), (1, 1, 2))]
        law = "image(r) == [a(i) for i in image(b)] and cute.cosize(b) <= cute.size(a)"
        return self.lawful("composition", operands, law)

    def inverse(self) -> str:
        layout = self.spaced(self.shape(ANY), (1, 1, 1, 2))
        if self.rng.random() < 0.5:
            law = "[a(i) for i in image(r)] == list(range(cute.size(r)))"
            return self.lawful("right_inverse", [layout], law)
        law = "[r(i) for i in image(a)] == list(range(cute.size(a)))"
        return self.lawful("left_inverse", [layout], law, 0)

    def complement(self) -> str:
        layout = self.layout(self.spaced(self.shape(ANY), (1, 1, 2, 3)), False)
        target = self.text(self.rng.choice([1, 7, 24, 64, 100, 512, (8, 16), (6, 10)]))
        return f"show(cute.complement({layout}, {target}))"

    def common(self) -> str:
        shape = self.shape(ANY)
        a, b = [self.layout(self.spaced(shape, (1, 1, 1, 2)), False) for _ in range(2)]
        return f"a, b = {a}, {b}\nshow(cute.max_common_layout(a, b), cute.max_common_vector(a, b))"

    def divide(self) -> str:
        name = self.rng.choice(DIVIDES)
        if self.rng.random() < 0.5:
            layout = self.spaced(self.shape([*ANY, 16, 17], self.rng.randint(1, 3), False), (1, 2))
            tiler = self.shape(ANY, self.rng.randint(1, len(layout[0])), False)
            return f"show(cute.{name}({self.layout(layout)}, {self.text(tiler)}))"
        extents = POWERS if self.hidden else self.rng.choice([POWERS, ANY])
        operands = [self.any_layout(extents), self.spaced(self.shape(extents[:4]), (1, 1, 2))]
        law = "set(image(a)) <= set(image(r))"
        law += " and cute.size(b) * cute.size(cute.complement(b, 1)) <= cute.size(a)"
        return self.lawful(name, operands, law, 1)

    def product(self) -> str:
        name = self.rng.choice([*PRODUCTS, "blocked_product", "raked_product", "tile_to_shape"])
        block = self.spaced(self.shape(POWERS, self.rng.randint(1, 2)), (1, 1, 1, 2))
        if name == "tile_to_shape":
            rank = self.rng.randint(len(block[0]), 3)
            shape, order = (
                self.shape([8, 16, 24, 64], rank, False),
                self.rng.sample(range(rank), rank),
            )
            return f"show(cute.{name}({self.layout(block, False)}, {self.text(shape)}, {tuple(order)}))"
        tiler = self.spaced(self.shape(POWERS[:4], self.rng.randint(1, 2)))
        return f"show(cute.{name}({self.layout(block, False)}, {self.layout(tiler)}))"

    def recast(self) -> str:
        old, new = self.rng.sample(list(WIDTHS), 2)
        rows, columns = self.rng.choice([2, 3, 4]), self.rng.choice([8, 16, 24])
        modes = [(columns, "1"), (rows, self.rng.choice([columns, 32, 64])), (2, 0), (3, 512)]
        modes = modes[: self.rng.randint(1, 4)]
        self.rng.shuffle(modes)
        layout = self.layout((tuple(x for x, _ in modes), tuple(x for _, x in modes)))
        if not self.hidden and self.rng.random() < 0.4:
            layout = f"cute.make_composed_layout(cute.make_swizzle(2, 3, 3), 0, {layout})"
        return (
            f"a = {layout}\nshow(cute.recast_layout({WIDTHS[new]}, {WIDTHS[old]}, a))\n"
            f"show(cute.recast_tensor(tensor(zero, {old}, a), {new}))"
        )

    def source(self, layout: str, shape: Tree) -> str:
        if self.rng.random() < 0.25:
            return f"cute.make_identity_tensor({self.text(shape)})"
        return f"tensor(zero, {self.rng.choice(list(WIDTHS))}, {layout})"

    def view(self, shape: Tree, extents: list[int]) -> str:
        tiler = tuple(self.rng.choice([x for x in extents if x <= size(mode)]) for mode in shape)
        tile = tuple(
            self.rng.choice([None, *range(size(mode) // x)]) for mode, x in zip(shape, tiler)
        )
        owners = self.spaced(tiler)
        owner = self.text(self.rng.randrange(size(tiler)))
        return self.rng.choice(
            [
                f"t[{self.text(self.slice(shape))}]",
                f"cute.domain_offset({self.text(self.coord(shape))}, t)",
                f"cute.local_tile(t, {tiler}, {self.text(tile)})",
                f"cute.local_partition(t, {self.layout(owners, False)}, {owner})",
            ]
        )

    def tensors(self) -> str:
        extents, nests = self.rng.choice([(POWERS, True), (ANY, False)])
        shape = self.shape(extents, self.rng.randint(1, 3), nests)
        source = self.source(self.layout(self.spaced(shape, (1, 1, 2))), shape)
        return f"t = {source}\nshow({self.view(shape, extents)})"

    def swizzles(self) -> str:
        layout, shape = self.swizzled()
        cut = self.text(self.slice(shape))
        shown = self.rng.choice(
            [
                f"a({self.text(self.coord(shape))}), cute.cosize(a), cute.coalesce(a)",
                f"cute.slice_(a, {cut}), cute.slice_and_offset({cut}, a)[1]",
                *[self.view(shape, POWERS) for _ in range(4)],
            ]
        )
        return f"a = {layout}\nt = tensor(zero, Int16, a)\nshow({shown}, late={self.hidden > 0})"

    def pointers(self) -> str:
        dtype, step = self.rng.choice(list(WIDTHS)), self.rng.choice([0, 1, 2, 3, 4, 12, 64, -8])
        start = f"pointer(zero, {dtype}, {self.rng.choice([8, 16, 128])})"
        moved = self.rng.choice(
            [
                f"p + {step}",
                f"p - {step}",
                f"(p + {step}).align({self.rng.choice([8, 32, 256])})",
                f"cute.recast_ptr(p + {step}, dtype=Int8)",
            ]
        )
        far = f"p + ({self.text(step)})"
        return f"p = {start}\nq = {moved}\nshow(q, q.alignment, {far})"

    def matrix(self, rows: int, columns: int) -> str:
        """A tensor that tiles of this size cover."""
        shape: Tree = (rows * self.rng.choice([1, 2]), columns * self.rng.choice([1, 2, 4]))
        shape += (3,) * self.rng.randint(0, 1)
        if self.rng.random() < 0.3 and shape[0] % 8 == 0 and shape[1] % 32 == 0:
            atom = "cute.make_composed_layout(cute.make_swizzle(2, 3, 3), 0, L((8, 32), (32, 1)))"
            layout = f"cute.tile_to_shape({atom}, {shape}, {tuple(range(len(shape)))})"
            return f"tensor(zero, Float16, {layout})"
        return self.source(self.layout(self.spaced(shape)), shape)

    def tiled_copy(self) -> str:
        threads = self.spaced(self.shape([2, 4, 8], 2, False))
        values = self.spaced(self.shape([1, 2, 4, 8], 2, False))
        bits = self.rng.choice([x for x in (16, 32, 64, 128) if x <= 16 * size(values[0])])
        matrix = self.matrix(*[a * b for a, b in zip(threads[0], values[0])])
        return (
            f"atom = cute.make_copy_atom(CopyUniversalOp(), Float16, num_bits_per_copy={bits})\n"
            f"c = cute.make_tiled_copy_tv(atom, {self.layout(threads, False)}, "
            f"{self.layout(values, False)})\n"
            f"own = c.get_slice({self.text(self.rng.randrange(size(threads[0])))})\n"
            f"show(c.layout_tv_tiled, c.layout_src_tv_tiled, own.partition_"
            f"{self.rng.choice('SD')}({matrix}))"
        )

    def tiled_mma(self) -> str:
        op, atom, lanes = self.rng.choice(
            [
                ("MmaUniversalOp(Float32)", (1, 1, 1), 1),
                ("warp.MmaF16BF16Op(Float16, Float32, (16, 8, 8))", (16, 8, 8), 32),
                ("warp.MmaF16BF16Op(BFloat16, Float32, (16, 8, 16))", (16, 8, 16), 32),
            ]
        )
        atoms = (self.rng.choice([1, 2, 4]), self.rng.choice([1, 2]), 1)
        tile = tuple(a * b * self.rng.choice([1, 2]) for a, b in zip(atom, atoms))
        operand, thread = self.rng.choice("ABC"), self.text(self.rng.randrange(size(atoms) * lanes))
        extents = [tile[mode] for mode in {"A": (0, 2), "B": (1, 2), "C": (0, 1)}[operand]]
        lines = [
            f"mma = cute.make_tiled_mma({op}, {atoms}, permutation_mnk={tile})",
            f"t = {self.matrix(*extents)}",
            f"show(mma.tv_layout_{operand}_tiled, mma.get_slice({thread}).partition_{operand}(t))",
            f"shape = mma.partition_shape_{operand}({tuple(2 * x for x in extents)})",
            f"fragment = mma.make_fragment_{operand}(shape)",
            "show(shape, fragment.layout)",
        ]
        if lanes == 32 and operand != "C":
            matrices = self.rng.choice([1, 2] if operand == "A" else [1])
            load = f"warp.LdMatrix8x8x16bOp({self.rng.choice([True, False])}, {matrices})"
            lines += [
                f"c = cute.make_tiled_copy_{operand}(cute.make_copy_atom({load}, Float16), mma)",
                f"show(c.get_slice({thread}).partition_S(t), c.retile(fragment).layout)",
            ]
        return "\n".join(lines)


KINDS: list[Callable[[Writer], str]] = [
    *[Writer.queries, Writer.modes, Writer.modes, Writer.tuples, Writer.composition],
    *[Writer.inverse, Writer.complement, Writer.common, Writer.divide, Writer.divide],
    *[Writer.product, Writer.recast, Writer.tensors, Writer.tensors, Writer.swizzles],
    *[Writer.swizzles, Writer.pointers, Writer.tiled_copy, Writer.tiled_mma, Writer.like],
]


def cases(rng: Random, count: int) -> list[str]:
    return [KINDS[number % len(KINDS)](Writer(rng)) for number in range(count)]
