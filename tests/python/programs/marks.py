"""A kernel that marks one event."""

import cutlass.cute as cute


@cute.kernel
def kernel():
    cute.experimental.iket.mark("here", 7)


@cute.jit
def run():
    kernel().launch(block=32)


run()
