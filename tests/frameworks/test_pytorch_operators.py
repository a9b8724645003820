"""cutec.torch.operator, against PyTorch's own arithmetic and its own checks of an operator."""

import math
import unittest
from typing import Any

import torch
from support import EXPORTS
from torch.testing import assert_close

import cutec
from cutec.torch import operator

KERNELS = cutec.load(EXPORTS.with_name("interfaces.cute"))
BACKWARD = operator(
    KERNELS.affine_backward, "test::back", outputs=["dx", "grad_weight"], zeroed="grad_weight"
)
AFFINE = operator(KERNELS.affine, "test::affine", outputs=["y", "total"], backward=BACKWARD)
HALVE = operator(KERNELS.halve, "test::halve", outputs="y", symbols={"w": KERNELS.scratch_size})
WIDEN = operator(KERNELS.widen, "test::widen", outputs="y")
COUNT = operator(KERNELS.count, "test::count", outputs="y")
SAXPY = operator(cutec.load(EXPORTS).saxpy, "test::saxpy")


def numbers(*shape: int) -> Any:
    return torch.randint(-4, 5, shape, generator=torch.Generator().manual_seed(sum(shape))).float()


class Operators(unittest.TestCase):
    def setUp(self) -> None:
        self.x, self.weight = numbers(3, 4), numbers(4)

    def test_variants_defaults_and_optional_tensors(self) -> None:
        x, weight = self.x, self.weight
        assert_close(torch.ops.test.affine(x, weight), (x * weight, (x * weight).sum(1)))
        y, _ = AFFINE(x.half(), weight, weight, power="square", scale=2)
        assert_close(y, (2 * x * x * weight + weight).half())

    def test_choices_and_defaults_that_a_schema_cannot_spell(self) -> None:
        exports, x = cutec.load(EXPORTS.with_name("choices.cute")), self.weight
        fill = operator(exports.fill, "test::fill", outputs="y")
        self.assertEqual(fill(x).tolist(), [-math.inf, 2, 0])
        self.assertEqual(fill(x, s=0.5, m="1").tolist(), [-math.inf, 0.5, 1])
        self.assertEqual(fill(x, 4, 1, "auto").tolist(), [4, 1, 9])
        self.assertEqual(fill(x.clone().requires_grad_()).tolist(), [-math.inf, 2, 0])
        torch.library.opcheck(fill, (x,), {"s": 0.5})
        optional = operator(exports.fill_optional, "test::fill_optional", outputs="y")
        assert_close(optional(x, None), torch.tensor([-1, math.nan, math.nan]), equal_nan=True)
        self.assertRaisesRegex(RuntimeError, "missing value for argument 'a'", optional, x)

    def test_derived_extents_structs_and_workspaces(self) -> None:
        assert_close(HALVE(numbers(5), window_step=2), numbers(5)[::2] + 2)
        self.assertEqual(COUNT(3).tolist(), [0, 1, 2])

    def test_packed_inputs_and_declared_strides(self) -> None:
        y = WIDEN(torch.tensor([[0x21], [0xF3]], dtype=torch.uint8))
        self.assertEqual((y.tolist(), y.stride()), ([[1, 2], [3, -1]], (1, 2)))

    def test_writes_in_place(self) -> None:
        y = torch.ones(4)
        self.assertIsNone(SAXPY(2, self.weight, y))
        assert_close(y, 2 * self.weight + 1)
        self.assertEqual(y._version, 1)
        self.assertRaisesRegex(ValueError, "no_grad", SAXPY, 2, self.weight.requires_grad_(), y)

    def test_opcheck(self) -> None:
        x, weight = self.x, self.weight
        for made, *args in [
            (AFFINE, x.clone().requires_grad_(), weight.clone().requires_grad_(), None, 2.0),
            (AFFINE, x.half(), weight, weight, 1.0, "square"),
            (HALVE, numbers(5)),
            (WIDEN, x.byte()),
            (COUNT, 3),
            (SAXPY, 2.0, weight, weight.clone()),
        ]:
            with self.subTest(str(made)):
                torch.library.opcheck(made, tuple(args))

    def test_compiles_to_one_graph_for_all_sizes(self) -> None:
        def model(x: Any, weight: Any) -> Any:
            y, total = AFFINE(x + 1, weight, scale=3)
            SAXPY(2, total, doubled := total + 1)
            return y.sum() + HALVE(doubled).sum()

        compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
        for stance, rows in ("default", 3), ("fail_on_recompile", 7):
            pairs = [(numbers(rows, 4).requires_grad_(), self.weight) for _ in range(2)]
            with torch.compiler.set_stance(stance):
                results = compiled(*pairs[0]), model(*pairs[1])
            assert_close(*results)
            assert_close(*[torch.autograd.grad(y, x) for y, (x, _) in zip(results, pairs)])

    def test_gradients(self) -> None:
        inputs = x, weight = self.x.requires_grad_(), self.weight.requires_grad_()
        y, total = AFFINE(x, weight, scale=2)
        self.assertFalse(total.requires_grad)
        for loss in torch.sum, lambda y: (y.T * numbers(4, 3)).sum():
            assert_close(
                torch.autograd.grad(loss(y), inputs, retain_graph=True),
                torch.autograd.grad(loss(2 * x * weight), inputs),
            )

    def test_a_gradient_is_never_dropped(self) -> None:
        bias = numbers(4).requires_grad_()
        y, _ = AFFINE(self.x, self.weight, bias)
        self.assertRaisesRegex(RuntimeError, "no 'grad_bias'", y.sum().backward)
        self.assertRaisesRegex(RuntimeError, "has no gradient", HALVE(bias).sum().backward)
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(numbers(4), numbers(4))
            self.assertRaisesRegex(NotImplementedError, "jvp", HALVE, dual)

    def test_the_dispatchers_other_layers_still_run(self) -> None:
        assert_close(HALVE(self.weight._neg_view()), 1 - self.weight[::2])
        self.assertEqual(HALVE(self.weight.to("meta")).shape, (2,))
        with torch.inference_mode():
            assert_close(HALVE(self.weight.clone()), self.weight[::2] + 1)

    def test_wrong_calls(self) -> None:
        self.assertRaisesRegex(ValueError, "x: .*rank 1, not 2", AFFINE, self.weight, self.weight)
        self.assertRaisesRegex(ValueError, "weight: extent 0 is 3", AFFINE, self.x, numbers(3))
        self.assertRaisesRegex(ValueError, "square", AFFINE, self.x, self.weight, power="cube")

    def test_wrong_declarations(self) -> None:
        for export, keywords, message in [
            (KERNELS.affine, {"outputs": "x"}, "writes no tensor 'x'"),
            (KERNELS.affine, {"zeroed": "y"}, "neither an output"),
            (KERNELS.halve, {"outputs": "y"}, "scratch needs 'w'"),
            (KERNELS.affine, {"outputs": "y", "backward": BACKWARD}, "writes its argument 'total'"),
            (KERNELS.widen, {"outputs": "y", "backward": BACKWARD}, "takes 'weight'"),
            (KERNELS.scratch_size, {}, "call it directly"),
        ]:
            with self.assertRaisesRegex((ValueError, TypeError), message):
                operator(export, "test::wrong", **keywords)
