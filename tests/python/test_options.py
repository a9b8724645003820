import unittest

from support import in_new_process

from cutec.operators.config import GlobalOptions
from cutec.operators.status import Status

SHOW = "from cutec.operators import GlobalOptions as G; print(G().use_tvm_ffi)"
HIDE_PACKAGE = "import sys; sys.modules['tvm_ffi'] = None;"


class StatusTest(unittest.TestCase):
    def test_success(self) -> None:
        self.assertTrue(Status.success())
        self.assertEqual(Status.success(), Status(None))
        Status().raise_on_error()

    def test_failure(self) -> None:
        self.assertFalse(Status.fail("why"))
        self.assertRaisesRegex(ValueError, "why", Status.fail("why").raise_on_error)
        error = KeyError()
        self.assertIs(Status.fail(error).error, error)


class OptionsTest(unittest.TestCase):
    def test_save_and_restore(self) -> None:
        self.assertIs(GlobalOptions(), GlobalOptions())
        saved = GlobalOptions().save()
        GlobalOptions().use_tvm_ffi = not saved["use_tvm_ffi"]
        self.assertNotEqual(GlobalOptions().save(), saved)
        GlobalOptions().restore(saved)
        self.assertEqual(GlobalOptions().save(), saved)

    def test_default(self) -> None:
        self.assertEqual(in_new_process(SHOW), "True\n")
        self.assertRegex(
            in_new_process(HIDE_PACKAGE + SHOW), "^False\n.*UserWarning.*apache-tvm-ffi"
        )

    def test_calls_and_the_exit_print_nothing(self) -> None:
        code = "import cutec, support; x = support.integers(4, dtype='f');"
        code += "sys.kept = cutec.load(support.EXPORTS).saxpy; sys.kept(1, x, x); print('done')"
        self.assertEqual(in_new_process(HIDE_PACKAGE + code), "done\n")

    def test_environment_is_read_once_and_setters_win(self) -> None:
        code = SHOW + ";import os; os.environ['CUTLASS_OPERATORS_USE_TVM_FFI'] = '1';" + SHOW
        code += ";G().use_tvm_ffi = True;" + SHOW
        output = in_new_process(code, CUTLASS_OPERATORS_USE_TVM_FFI="Off")
        self.assertEqual(output.split(), ["False", "False", "True"])

    def test_bad_environment(self) -> None:
        output = in_new_process(SHOW, CUTLASS_OPERATORS_USE_TVM_FFI="ture")
        self.assertRegex(output, "ValueError: .*ture")
        output = in_new_process(
            SHOW, CUTLASS_OPERATORS_USE_TVM_FFI="1", CUTE_DSL_ENABLE_TVM_FFI="0"
        )
        self.assertRegex(output, "ValueError: .*CUTE_DSL_ENABLE_TVM_FFI")

    def test_missing_package(self) -> None:
        output = in_new_process(HIDE_PACKAGE + SHOW, CUTLASS_OPERATORS_USE_TVM_FFI="yes")
        self.assertRegex(output, "ImportError: .*apache-tvm-ffi")
        code = HIDE_PACKAGE + SHOW + ";G().use_tvm_ffi = True"
        self.assertRegex(in_new_process(code, CUTLASS_OPERATORS_USE_TVM_FFI="0"), "ImportError")
