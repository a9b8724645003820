"""What DLPack does not carry: versions, autograd, lazy views and storage that changes."""

import unittest
from collections.abc import Callable
from typing import Any

import torch
from support import EXPORTS

import cutec
import cutec.operators as ops

SIDE = 16


def matrix(value: float = 1) -> Any:
    return torch.full((SIDE, SIDE), value, dtype=torch.float16)


def gemm(a: Any, b: Any, out: Any, epilogue: Any = None) -> tuple[ops.Operator, Any]:
    args = ops.GemmArguments(a, b, out, torch.float32, epilogue)
    return ops.get_operators(args)[0], args


class WithNoTable(torch.Tensor):  # type: ignore[misc]
    """Takes the way of a PyTorch that has no DLPack table of C functions."""

    def __dlpack__(self, **keywords: Any) -> Any:
        return super().__dlpack__(**keywords)


class Directly(unittest.TestCase):
    use_tvm_ffi = False

    def setUp(self) -> None:
        self.addCleanup(ops.GlobalOptions().restore, ops.GlobalOptions().save())
        ops.GlobalOptions().use_tvm_ffi = self.use_tvm_ffi
        self.exports = cutec.load(EXPORTS)
        self.x, self.y = torch.ones(4), torch.zeros(4)

    def test_backward_notices_that_a_saved_tensor_was_written(self) -> None:
        for wrap in (
            lambda y: y,
            lambda y: y[:],
            lambda y: y.as_subclass(WithNoTable),
            cutec.TensorWrapper,
            lambda y: cutec.TensorWrapper(y.view(torch.int32), torch.float32),
        ):
            loss = (torch.ones(4, requires_grad=True) * self.y).sum()
            self.exports.saxpy(1, self.x, wrap(self.y))
            self.assertRaisesRegex(RuntimeError, "modified by an inplace operation", loss.backward)
        self.assertEqual(self.y.tolist(), [5] * 4)
        self.assertEqual(self.x._version, 0)

    def test_fields_and_pointers_are_written_too(self) -> None:
        self.exports["in a struct"]((1, self.x), self.y)
        cells = torch.zeros(2, dtype=torch.int32)
        self.exports.poke(cells, 1)
        self.assertEqual((self.x._version, self.y._version, cells._version), (0, 1, 1))

    def test_a_refused_call_changes_a_version_only_if_it_has_launched(self) -> None:
        self.assertRaisesRegex(ValueError, "extent", self.exports.saxpy, 1, self.x[:3], self.y)
        self.assertEqual(self.y._version, 0)
        self.assertRaisesRegex(ValueError, "too late", self.exports.regret, 1, self.x, self.y)
        self.assertEqual(self.y._version, 1)

    def test_each_run_bumps_each_output_of_an_operator(self) -> None:
        a, out = matrix(), matrix(0)
        operator, args = gemm(a, a, out)
        operator.run(args)
        operator.run(args)
        operator.run(args, operator.compile(args), assume_supported_args=True)
        self.assertEqual((a._version, out._version), (0, 3))

        c, d, total = matrix(), matrix(0), torch.zeros(1)
        text = "def f(accum, C): D = accum + C; total = sum(D); return D, total"
        operator, args = gemm(a, a, out, ops.EpilogueArguments(text, C=c, D=d, total=total))
        operator.run(args)
        self.assertEqual([x._version for x in (c, d, total, out)], [0, 1, 1, 3])
        self.assertEqual(total.item(), SIDE * SIDE * (SIDE + 1))

    def test_a_write_that_autograd_would_have_to_record_is_refused(self) -> None:
        leaf = torch.nn.Parameter(torch.zeros(4))
        for y in leaf, leaf * 2, leaf[:]:
            with self.assertRaisesRegex(ValueError, "y: the tensor requires grad"):
                self.exports.saxpy(1, self.x, y)
        with torch.no_grad():
            self.exports.saxpy(1, self.x, leaf)
        self.exports.saxpy(2, leaf, self.y)
        self.assertEqual((leaf._version, self.y.tolist()), (1, [2] * 4))

        out = matrix()
        operator, args = gemm(matrix(), matrix(), out)
        operator.run(args)
        out.requires_grad_()
        self.assertRaisesRegex(ValueError, "out: the tensor requires grad", operator.run, args)

    def test_a_write_to_a_dual_tensor_is_refused(self) -> None:
        forward = torch.autograd.forward_ad
        with forward.dual_level():
            dual = forward.make_dual(torch.zeros(4), torch.ones(4))
            for y in dual, dual * 1, dual[:], cutec.TensorWrapper(dual):
                with torch.no_grad(), self.assertRaisesRegex(ValueError, "y: .*tangent"):
                    self.exports.saxpy(1, self.x, y)
            self.exports.saxpy(1, dual + 1, self.y)
        self.exports.saxpy(2, self.y, dual)
        self.assertEqual(dual.tolist(), [2] * 4)

    def test_a_tensor_must_fit_its_storage(self) -> None:
        whole = torch.ones(12)
        fits, beyond = whole[4:8], whole[5:9]
        whole.untyped_storage().resize_(8 * whole.element_size())
        self.exports.saxpy(1, fits, self.y)
        self.assertEqual(self.y.tolist(), [1] * 4)
        self.assertRaisesRegex(ValueError, "x: .*shrunk", self.exports.saxpy, 1, beyond, self.y)
        self.assertRaisesRegex(ValueError, "y: .*shrunk", self.exports.saxpy, 1, self.x, beyond)

    def test_in_an_autograd_function(self) -> None:
        def triple(context: Any, x: Any) -> Any:
            y = torch.zeros(4)
            self.exports.saxpy(3, x.contiguous(), y)
            return y

        methods = {"forward": staticmethod(triple), "backward": staticmethod(triple)}
        function: Any = type("Triple", (torch.autograd.Function,), methods)
        function.apply(self.x.requires_grad_().relu()).sum().backward()
        self.assertEqual(self.x.grad.tolist(), [3] * 4)

    def test_inference_tensors_have_no_version(self) -> None:
        with torch.inference_mode():
            y = torch.zeros(4)
            self.exports.saxpy(1, self.x, y)
            self.exports.saxpy(1, self.x, self.y)
        self.exports.saxpy(1, self.x, y)
        self.assertEqual((y.tolist(), self.y._version), ([2] * 4, 1))

    def test_lazy_views(self) -> None:
        negated = torch.tensor([1 + 2j]).conj().imag
        for x, y in (negated, self.y[:1]), (self.x[:1], negated):
            self.assertRaisesRegex(ValueError, "negated", self.exports.saxpy, 1, x, y)
        self.assertRaisesRegex(
            ValueError, "A: .*negated", gemm, matrix()._neg_view(), *[matrix()] * 2
        )
        self.exports.saxpy(1, negated.resolve_neg(), self.y[:1])
        self.assertEqual(self.y[0], -2)
        with self.assertRaises((ValueError, RuntimeError, BufferError)):
            cutec.TensorWrapper(torch.tensor([1j]).conj(), torch.float64)

    def test_a_write_to_a_lazy_clone_leaves_the_original(self) -> None:
        clone = self.y._lazy_clone()
        self.exports.saxpy(1, self.x, clone)
        self.assertEqual((clone.tolist(), self.y.tolist()), ([1] * 4, [0] * 4))

    def test_tensors_whose_memory_does_not_hold_their_values(self) -> None:
        class Doubled(torch.Tensor):  # type: ignore[misc]
            @classmethod
            def __torch_dispatch__(cls, *args: Any, **keywords: Any) -> Any:
                raise NotImplementedError

        freed = torch.ones(8)[4:]
        freed.untyped_storage().resize_(0)
        for x, message in [
            (torch.Tensor._make_subclass(Doubled, self.x), "Doubled defines its own operations"),
            (freed, "x: .*freed"),
        ]:
            self.assertRaisesRegex(ValueError, message, self.exports.saxpy, 1, x, self.y)

    def test_an_expanded_output_is_refused(self) -> None:
        x = torch.ones(3, 4, dtype=torch.int32)
        with self.assertRaisesRegex(ValueError, "y: stride 0 is 0"):
            self.exports.scatter(x, x[0].clone().expand(3, 4))

    def test_reused_arguments_do_not_touch_old_memory(self) -> None:
        changes: list[Callable[[Any], object]] = [
            lambda x: x.set_(matrix(7)),
            lambda x: setattr(x, "data", matrix(7)),
            lambda x: setattr(x, "data", x.data._neg_view()),
            lambda x: setattr(x, "data", x.data.view(torch.bfloat16)),
            lambda x: x.resize_(100 * SIDE, SIDE).resize_(SIDE, SIDE),
            lambda x: x.untyped_storage().resize_(0),
            lambda x: x.untyped_storage().resize_(1 << 16),
            lambda x: x.t_(),
            lambda x: x.share_memory_(),
            lambda x: torch.utils.swap_tensors(x, matrix(7)),
        ]
        text = "def f(accum, C): D = accum + C; return D"
        for number, change in enumerate(changes):
            for name in "A", "C", "D":
                with self.subTest(change=number, name=name):
                    x = {each: matrix() for each in "ABCD"}
                    fused = ops.EpilogueArguments(text, C=x["C"], D=x["D"])
                    operator, args = gemm(x["A"], x["B"], x["D"], fused)
                    operator.run(args)
                    try:
                        change(x[name])
                    except RuntimeError:
                        continue  # PyTorch does not swap a tensor that a capsule holds.
                    with self.assertRaisesRegex(ValueError, "has changed|negated|freed"):
                        operator.run(args)

    def test_reused_arguments_see_new_values(self) -> None:
        a, out = matrix(), matrix()
        operator, args = gemm(a, matrix(), out)
        a.mul_(2)
        operator.run(args)
        self.assertTrue(out.eq(2 * SIDE).all())

    def test_a_wrapper_does_not_outlive_its_storage(self) -> None:
        old, wrapper = self.y[:], cutec.TensorWrapper(self.y)
        self.y.data = torch.zeros(4)
        self.assertRaisesRegex(ValueError, "y: .*changed", self.exports.saxpy, 1, self.x, wrapper)
        self.assertRaisesRegex(ValueError, "changed", getattr, wrapper, "data_ptr")
        self.assertEqual(old.tolist(), [0] * 4)


class ThroughTvmFfi(Directly):
    use_tvm_ffi = True
