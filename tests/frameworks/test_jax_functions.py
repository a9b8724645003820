"""cutec.jax.function, against JAX's own arithmetic."""

import unittest
from typing import Any

import jax
import jax.numpy as jnp
from numpy.testing import assert_array_equal
from support import EXPORTS, integers

import cutec
from cutec.jax import function

KERNELS = cutec.load(EXPORTS.with_name("interfaces.cute"))
BACKWARD = function(KERNELS.affine_backward, outputs=["dx", "grad_weight"], zeroed="grad_weight")
AFFINE = function(KERNELS.affine, outputs=["y", "total"], backward=BACKWARD)
HALVE = function(KERNELS.halve, outputs="y", symbols={"w": lambda n: n + 3})


def numbers(*shape: int) -> Any:
    return jnp.asarray(integers(*shape, dtype="float32"))


class Functions(unittest.TestCase):
    def setUp(self) -> None:
        self.x, self.weight = numbers(3, 4), numbers(4)

    def test_variants_defaults_and_optional_tensors(self) -> None:
        x, weight = self.x, self.weight
        for affine in AFFINE, jax.jit(AFFINE, static_argnames=["scale", "power"]):
            assert_array_equal(affine(x, weight)[1], (x * weight).sum(1))
            y, _ = affine(x.astype("float16"), weight, weight, power="square", scale=2)
            assert_array_equal(y, (2 * x * x * weight + weight).astype("float16"), strict=True)

    def test_derived_extents_structs_and_workspaces(self) -> None:
        x = numbers(5)
        assert_array_equal(jax.jit(lambda x: HALVE(x, 2))(x), x[::2] + 2)
        assert_array_equal(function(KERNELS.count, outputs="y")(3), [0, 1, 2])

    def test_a_written_argument_comes_back_as_a_new_array(self) -> None:
        saxpy, y = function(cutec.load(EXPORTS).saxpy), jnp.ones(4)
        assert_array_equal(saxpy(2, self.weight, y), 2 * self.weight + 1)
        twice = jax.jit(lambda y: saxpy(1, y, y) + saxpy(3, y, y))
        self.assertEqual((twice(y).tolist(), y.tolist()), ([6] * 4, [1] * 4))

    def test_four_bit_inputs_and_declared_strides(self) -> None:
        widen, values = jax.jit(function(KERNELS.widen, outputs="y")), [[1, 2], [3, -1]]
        assert_array_equal(widen(jnp.array([[0x21], [0xF3]], jnp.uint8)), values)
        assert_array_equal(widen(jnp.array(values, jnp.int4)), values)

    def test_vmap(self) -> None:
        assert_array_equal(jax.vmap(HALVE)(self.x), self.x[:, ::2] + 1)

    def test_one_computation_for_all_sizes(self) -> None:
        unchecked = [jax.export.DisabledSafetyCheck.custom_call("cutec_call")]
        any_size = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), jnp.float32)
        exported = jax.export.export(jax.jit(HALVE), disabled_checks=unchecked)(any_size)
        for x in numbers(3), numbers(6):
            assert_array_equal(exported.call(x), x[::2] + 1)

    def test_gradients(self) -> None:
        def gradients(affine: Any) -> Any:
            loss = lambda x, weight: (affine(x, weight) * self.x).sum()  # noqa: E731
            return jax.jit(jax.grad(loss, (0, 1)))(self.x, self.weight)

        ours = gradients(lambda x, weight: AFFINE(x, weight, scale=2)[0])
        for each, expected in zip(ours, gradients(lambda x, weight: 2 * x * weight)):
            assert_array_equal(each, expected)

    def test_a_gradient_is_never_dropped(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "no 'grad_bias'"):
            jax.grad(lambda bias: AFFINE(self.x, self.weight, bias)[0].sum())(self.weight)
        with self.assertRaisesRegex(ValueError, "cannot be differentiated"):
            jax.grad(lambda x: HALVE(x).sum())(self.weight)

    def test_wrong_calls(self) -> None:
        x, weight = self.x, self.weight
        self.assertRaisesRegex(ValueError, "x: .*rank 1, not 2", AFFINE, weight, weight)
        self.assertRaisesRegex(TypeError, "scale: .*static", jax.jit(AFFINE), x, weight, scale=2.0)
        for wrong, message in (numbers(3), "extent 0 is 3"), (weight > 0, "holds Boolean"):
            with self.assertRaisesRegex(Exception, f"weight: .*{message}"):
                jax.block_until_ready(AFFINE(x, wrong))
