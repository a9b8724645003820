"""Which stream a call takes and when it waits, on a driver that only prints what it is asked."""

import unittest

from support import EXPORTS, in_new_process

PRELUDE = f"""
import ctypes, os, sys, types
ctypes.CDLL(os.environ["CUTEC_LOGGING_DRIVER"], ctypes.RTLD_GLOBAL)
import cutec.operators, numpy

GPU, PINNED = 2, 3
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.argtypes, pointer_of.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p

class Streamless:
    def __init__(self, place):
        self.place = place

    def __dlpack_device__(self):
        return self.place, 0

    def __dlpack__(self, stream=None):
        capsule = numpy.zeros(4, numpy.float32).__dlpack__()
        ctypes.c_int.from_address(pointer_of(capsule, b"dltensor") + 8).value = self.place
        return capsule

class CuPy(Streamless):
    pass

cuda = types.SimpleNamespace(get_current_stream=lambda device: 64)
sys.modules["cupy"] = types.SimpleNamespace(ndarray=CuPy, cuda=cuda)
cutec.operators.GlobalOptions().use_tvm_ffi = False
saxpy = cutec.load({str(EXPORTS)!r}, arch="sm_90a").saxpy
"""


def events(arguments: str) -> list[str]:
    return in_new_process(f"{PRELUDE}saxpy(1, {arguments})").splitlines()


class Streams(unittest.TestCase):
    def test_pinned_tensors_take_the_current_stream(self) -> None:
        self.assertEqual(events("CuPy(PINNED), CuPy(PINNED)"), ["launch on 64"])

    def test_a_pinned_tensor_with_no_stream_is_waited_for(self) -> None:
        self.assertEqual(events("Streamless(PINNED), Streamless(PINNED)"), ["launch on 0", "wait"])
        self.assertEqual(events("CuPy(GPU), Streamless(PINNED)"), ["launch on 64", "wait"])

    def test_a_given_stream_follows_a_producer_with_no_stream(self) -> None:
        self.assertEqual(
            events("Streamless(GPU), CuPy(GPU), 128"), ["wait", "launch on 128", "wait"]
        )

    def test_the_caller_orders_a_given_stream_after_a_current_one(self) -> None:
        self.assertEqual(events("CuPy(GPU), CuPy(GPU), 128"), ["launch on 128"])
