"""Metadata, providers and heuristics."""

import gc
import unittest
import weakref
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.testing import assert_array_equal
from support import integers, product

import cutec.operators as ops
from cutec.operators import metadata
from cutec.operators.heuristics import nvmatmul
from cutec.operators.utils.tensor import pre_shuffle_int4_a


def gemm(epilogue: Any = None) -> ops.GemmArguments:
    return ops.GemmArguments(
        integers(8, 16), integers(8, 16).T, integers(8, 8), "float32", epilogue
    )


class BuiltIn(unittest.TestCase):
    def test_metadata_describes_the_arguments(self) -> None:
        args = gemm()
        for operator in ops.get_operators(args):
            self.assertTrue(operator.metadata.supports(args, target_sm="90a"))
        own: Any = operator.metadata
        self.assertEqual(
            (own.operands.A.dtype, own.operands.B.stride), (ops.Numeric.Float16, (0, 1, 0))
        )
        self.assertIs(own.provider, ops.CuTeDSLProvider)
        args.B = integers(16, 8)
        self.assertIn("Operand `B` is unsupported", str(own.supports(args).error))

    def test_helpers_have_nvidias_names(self) -> None:
        self.assertTrue(nvmatmul.is_available())
        self.assertIs(ops.heuristics.get_heuristic("nvmatmul"), nvmatmul.NvMatmulHeuristics)
        rows = np.arange(16).reshape(2, 8)
        assert_array_equal(pre_shuffle_int4_a(rows), rows[:, [0, 2, 1, 3, 4, 6, 5, 7]])
        self.assertRaisesRegex(ValueError, "divisible by 8", pre_shuffle_int4_a, rows.T)

    def test_types_equal_the_classes_of_their_names(self) -> None:
        half = type("Float16", (), {"width": 16})
        self.assertEqual(ops.TensorWrapper.fake((1,), half).dtype, half)
        self.assertNotEqual(ops.Numeric.BFloat16, half)

    def test_all_are_listed_under_names_of_their_own(self) -> None:
        names = [each.metadata.operator_name for each in ops.get_operators()]
        self.assertEqual(len(names), len(set(names)))
        for each in ops.get_operators(None, lambda x: x.tile_shape[0] == 256, "100a"):
            self.assertIsInstance(each.metadata.design, metadata.Sm100DesignMetadata)
        self.assertEqual(ops.get_operators(target_sm="75"), [])

    def test_an_operator_keeps_no_tensor_alive(self) -> None:
        bias = integers(8)
        text = "def f(accum, kept): D = accum - kept; return D"
        epilogue = ops.EpilogueArguments(text, kept=ops.Load(bias, "tma"), D=integers(8, 8))
        operator: Any = ops.get_operators(gemm(epilogue))[0]
        watcher = weakref.ref(bias)
        del bias, epilogue
        gc.collect()
        self.assertIsNone(watcher())
        self.assertEqual(operator.metadata.epilogue.parameter_names, ["kept", "D"])

    def test_an_artifact_can_be_called(self) -> None:
        a, b, out = integers(8, 16), integers(8, 16).T, integers(8, 8)
        artifact = ops.get_operators(gemm())[0].compile(gemm())
        self.assertEqual(artifact.compiled_for, ops.TargetSm(cc=90))
        artifact.compiled_obj(a, b, out, 0)
        assert_array_equal(out, product(a, b))

    def test_groups_along_each_mode(self) -> None:
        flat, batched, ends = integers(8, 8), integers(2, 8, 8), np.array([3, 8], np.int32)
        kind = ops.IndexPtrGroupedGemmArguments
        self.assertTrue(
            ops.get_operators(kind(flat, batched, integers(8, 8), "float32", ends, "m"))
        )
        self.assertEqual(ops.get_operators(kind(flat, flat, batched, "float32", ends, "k")), [])
        with self.assertRaisesRegex(ValueError, "A must be a tensor of rank 3"):
            kind(flat, flat, flat, "float32", ends, "n")


class Heuristics(unittest.TestCase):
    def test_reorders_and_limits(self) -> None:
        class Reversed(ops.Heuristic):
            times = 1

            def rank(self, args: Any, operators: Any, **options: Any) -> Any:
                return operators[::-1] * self.times

        args, heuristic = gemm(), Reversed()
        found = ops.get_operators(args, heuristic=heuristic, limit=2)
        self.assertEqual(found, ops.get_operators(args)[:-3:-1])
        heuristic.times = 2
        self.assertRaises(RuntimeError, ops.get_operators, args, heuristic=heuristic)

    def test_timing_keeps_every_operator_and_no_input_changes(self) -> None:
        args, timed = gemm(), ops.heuristics.TimedHeuristic(candidates=1)
        self.assertEqual(ops.get_operators(args, heuristic=timed), ops.get_operators(args))
        d = integers(8, 8)
        updating = ops.EpilogueArguments("def f(accum, C): D = accum + C; return D", C=d, D=d)
        self.assertRaisesRegex(
            ValueError, "many times", ops.get_operators, gemm(updating), heuristic=timed
        )


@dataclass
class Difference(ops.Operand):
    plus: ops.TensorLike
    minus: ops.TensorLike = field(metadata={"alignment_bytes": 4})

    def __copy__(self) -> "Difference":
        return replace(self)


class OnHost(ops.Provider):
    pass


@dataclass
class TakesDifferences(metadata.OperandsMetadata):
    def supports(self, args: Any) -> Any:
        return isinstance(args.A, Difference)


@OnHost.register
class DifferenceGemm(ops.Operator):
    supported_args_type = ops.GemmArguments
    designed_for_min_cc = 80

    def _compile(self, args: Any, target_sm: Any = None) -> ops.CompiledArtifact:
        return ops.CompiledArtifact(product, self, target_sm)

    def _run(self, args: Any, compiled_artifact: Any, stream: Any, workspace: Any = None) -> None:
        a = args.A.plus.runtime_tensor - args.A.minus.runtime_tensor
        args.out.runtime_tensor[...] = compiled_artifact.compiled_obj(a, args.B.runtime_tensor)

    @classmethod
    def _generate_operators(cls, metadata_filter: Any, *rest: Any) -> Any:
        own = ops.OperatorMetadata("difference", cls, ["80"], TakesDifferences())
        return [cls(own)] if metadata_filter(own) else []


class Providers(unittest.TestCase):
    def test_an_operand_and_an_operator_of_ones_own(self) -> None:
        x, y, b, out = (integers(8, 8) for _ in range(4))
        given = Difference(x, y)
        args: Any = ops.GemmArguments(given, b, out, np.float32)
        self.assertIs(given.minus, y)
        self.assertEqual((args.A.plus.alignment_bytes, args.A.minus.alignment_bytes), (16, 4))
        self.assertEqual(ops.get_operators(args), [])
        ops.register_provider("on host")(OnHost)
        self.addCleanup(ops.available_providers.pop, "on host")
        (operator,) = ops.get_operators(args)
        operator.run(args)
        assert_array_equal(out, product(x - y, b))
        self.assertEqual(ops.get_operators(gemm(), providers=[OnHost]), [])
        self.assertRaisesRegex(ValueError, "does not support", operator.run, gemm())

        manifest = ops.Manifest()
        manifest.add_operators([operator, *ops.get_operators(gemm())])
        self.assertEqual(manifest.filter_operators(args), [operator])


class Promises(unittest.TestCase):
    def test_a_wrapper_keeps_and_checks_its_alignment(self) -> None:
        x = integers(8, 24)
        self.assertEqual(ops.TensorWrapper(ops.TensorWrapper(x, 4)).alignment_bytes, 4)
        ops.TensorWrapper(x).check_alignment()
        with self.assertRaisesRegex(ValueError, "power of two"):
            ops.TensorWrapper(x, alignment_bytes=3)
        with self.assertRaisesRegex(ValueError, "aligned to 16 bytes"):
            ops.TensorWrapper(x[:, 1:]).check_alignment()
        with self.assertRaisesRegex(ValueError, "divisible by 16"):
            ops.TensorWrapper(x, 32).check_alignment()

    def test_a_manifest_gives_each_kernel_for_the_arguments_own_types(self) -> None:
        def arguments(dtype: str) -> ops.GemmArguments:
            x = ops.TensorWrapper.fake((64, 64), dtype)
            return ops.GemmArguments(x, x, x, "Float32")

        manifest, half = ops.Manifest(), arguments("Float16")
        for args in half, arguments("BFloat16"):
            manifest.add_operators(ops.get_operators(args))
        self.assertEqual(manifest.filter_operators(half), ops.get_operators(half))
