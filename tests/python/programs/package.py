"""A package's kernel, with the program's state and its closures."""

import os

import numpy as np

os.environ["FACTOR"] = "3"
import shelf

x, y = np.arange(5, dtype=np.float32), np.zeros(1, np.float32)
for amount in 1, 2:
    shelf.Last(shelf.adding(amount))(x, y)
    assert y[0] == 3 * (4 + amount)
