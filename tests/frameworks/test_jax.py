import unittest

import jax.numpy as jnp
import numpy as np
from support import EXPORTS

import cutec
import cutec.operators as ops


class Jax(unittest.TestCase):
    def test_arrays_are_read_but_never_written(self) -> None:
        saxpy, x, y = cutec.load(EXPORTS).saxpy, jnp.arange(4.0), np.ones(4, np.float32)
        self.addCleanup(ops.GlobalOptions().restore, ops.GlobalOptions().save())
        for ops.GlobalOptions().use_tvm_ffi in False, True:
            saxpy(1, x, y)
            for out in x, cutec.TensorWrapper(x):
                self.assertRaisesRegex(ValueError, "y: .*read-only", saxpy, 1, y, out)
        self.assertEqual((x.tolist(), y.tolist()), ([0, 1, 2, 3], [1, 3, 5, 7]))

    def test_operators(self) -> None:
        a, out = jnp.ones((16, 16), jnp.float16), np.zeros((16, 16), np.float32)
        args = ops.GemmArguments(a, a, out, np.float32)
        operator = ops.get_operators(args)[0]
        operator.run(args)
        self.assertTrue((out == 16).all())
        immutable = ops.GemmArguments(a, a, jnp.asarray(out), np.float32)
        self.assertRaisesRegex(ValueError, "out.*read-only", operator.run, immutable)
        a.delete()
        self.assertRaises((RuntimeError, TypeError), operator.run, args)
