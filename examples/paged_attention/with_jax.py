"""Calls the family under `jax.jit`, and compares it with attention written in JAX."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp

import cutec
import cutec.jax

if "--sim" in sys.argv:
    jax.config.update("jax_platforms", "cpu")
    cutec.use_simulator()
kernels = cutec.load(Path(__file__).with_name("paged.cute"))
decode = jax.jit(cutec.jax.function(kernels.decode, outputs="out"))

for dtype, head_dim in (jnp.float16, 64), (jnp.bfloat16, 128):
    q = jax.random.normal(jax.random.key(0), (2, 1, 4, head_dim), dtype)
    keys, values = jax.random.normal(jax.random.key(1), (2, 4, 16, 1, head_dim), dtype)
    table, lengths = jnp.array([[3, 1], [0, 2]]), jnp.array([20, 7])
    slopes = jnp.array([[0.5, 0.25, 0.125, 0.0]])
    out = decode(q, keys, values, table, lengths, slopes)

    k, v = (each[table].reshape(2, 1, 32, head_dim).astype("float32") for each in (keys, values))
    age = jnp.arange(32) + 1 - lengths[:, None, None, None]
    scores = q.astype("float32") @ k.mT / head_dim**0.5 + slopes[..., None] * age
    expected = jax.nn.softmax(scores, where=age <= 0) @ v
    assert jnp.allclose(out, expected, atol=0.02)
    print(out.dtype, out.shape, "agrees")
