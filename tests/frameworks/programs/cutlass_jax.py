"""Run by test_stand_in_modules.py under `python -m cutec`. The layouts are CuTe DSL 4.9.1's."""

import jax
import jax.numpy as jnp
from numpy.testing import assert_array_equal

import cutlass.cute as cute
import cutlass.jax as cjax
from cutlass.jax import TensorSpec, cutlass_call
from cutlass.jax.testing import create_tensor


@cute.kernel
def sum_kernel(terms, y, scale):
    for i in range(cute.size(y)):
        y[i] = scale * sum([term[i] for term in terms])


def launch(stream, terms, y, *, scale):
    sum_kernel(terms, y, scale).launch(stream=stream)


a = create_tensor((2, 3), jnp.int32, jax.random.key(0), minval=-9, maxval=9)
b = create_tensor((3, 2), jnp.int32, None, fill_arange=True)
transposed = TensorSpec(mode=(1, 0), layout=(0, 1))
add = cutlass_call(launch, output_shape_dtype=a, input_spec=([None, transposed],), scale=2)
assert_array_equal(jax.jit(add)([a, b]), 2 * (a + b.T))

in_place = cutlass_call(
    lambda stream, x, y, z: (launch(stream, [x, y], z, scale=1), launch(stream, [y], y, scale=3)),
    output_shape_dtype=(a, a),
    input_output_aliases={1: 0},
)
assert_array_equal(in_place(a, b.T), (3 * b.T, a + b.T))


def double(x):
    return cutlass_call(launch, output_shape_dtype=x, scale=2)((x,))


any_size = jax.ShapeDtypeStruct(jax.export.symbolic_shape("m, n"), jnp.int32)
unchecked = cjax.get_export_disabled_safety_checks()
exported = jax.export.export(jax.jit(double), disabled_checks=unchecked)(any_size)
for x in a, b:
    assert_array_equal(exported.call(x), 2 * x)

model = jax.ShapeDtypeStruct((8, 16, 32), jnp.float16)
for spec in (
    TensorSpec(),
    TensorSpec(layout=(1, 2, 0), static=True),
    TensorSpec(layout=(1, 2, 0), mode=(2, 0, 1), divisibility=4),
    TensorSpec(mode=(1, 2, 0), divisibility=(2, 4, None)),
):
    show = cutlass_call(lambda _, y: print(y.layout), output_shape_dtype=model, output_spec=spec)
    jax.eval_shape(show)
print(cjax.jax_to_cutlass_layout_order((1, 2, 0)), cjax.cutlass_to_jax_layout_order((1, 2, 0)))
print(cjax.cutlass_to_jax_dtype(cjax.jax_to_cutlass_dtype(jnp.float8_e4m3fn)))
