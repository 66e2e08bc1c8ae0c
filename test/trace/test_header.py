"""The audit module's hooks and our errors, compared with the cuda.h of .ci/requirements.txt."""

import ctypes
import re
import unittest

from harness import ROOT
from tracing import TraceTest

TOOLKIT = next(ROOT.glob("build-venv/lib/*/site-packages/nvidia/cu*/include/cuda.h"), None)
# A function with such a name may load, launch, capture or wait for a kernel.
OF_INTEREST = "Launch|Load|apture|Synchronize|Instantiate|GraphExec|LinkAdd|Get(Function|Kernel)$"
HARMLESS = (
    "cuLaunchHostFunc|cuFuncIsLoaded|cuModuleGetLoadingMode|cuGraphExecGet|cuStreamIsCapturing"
    "|cuStreamGetCaptureInfo|cuStreamUpdateCapture|cuThreadExchangeStreamCaptureMode"
    "|cuGraphExec(BatchMemOp|Event|External|Host|Mem)"
)


@unittest.skipUnless(TOOLKIT, "needs the Python tools that .ci/run installs")
class Header(TraceTest):
    def setUp(self):
        super().setUp()
        self.header = TOOLKIT.read_text()
        declared = re.findall(r"CUDAAPI\s+(cu[A-Za-z0-9]+)\w*\(([^;]*)\);", self.header)
        self.functions = {name: arguments.split(",") for name, arguments in declared}
        self.functions["cuGraphInstantiateWithFlags"] = self.functions["cuGraphInstantiate"]
        self.hooks = {
            name
            for path in (ROOT / "lib/trace/audit").glob("*.c")
            for name in re.findall(r'(?:\{|FAILS\()"(cu[A-Z]\w+)"', path.read_text())
        }

    def errors(self):
        """The number, name and comment of each."""
        pattern = r"/\*\*((?:(?!\*/).)*)\*/\s*CUDA_ERROR_(\w+)\s*=\s*(\d+)"
        found = re.findall(pattern, self.header, re.DOTALL)
        return [(int(n), name, " ".join(c.replace("*", " ").split())) for c, name, n in found]

    def test_every_function_of_interest_has_a_hook(self):
        wanted = {n for n in self.functions if re.search(OF_INTEREST, n)}
        self.assertGreater(len(wanted), 40)
        self.assertEqual({n for n in wanted - self.hooks if not re.match(HARMLESS, n)}, set())

    def test_a_thunk_can_hand_on_the_arguments_of_every_hook(self):
        for name in self.hooks:
            with self.subTest(name):
                self.assertLessEqual(len(self.functions[name]), 11)
                by_value = " ".join(a for a in self.functions[name] if "*" not in a)
                self.assertNotRegex(by_value, r"float|double|CUDA_|Handle|uuid|Location")

    def test_every_error_that_spoils_the_context_is_a_failed_kernel(self):
        spoiling = "inconsistent state|cannot be used anymore"
        lasting = [number for number, _, comment in self.errors() if re.search(spoiling, comment)]
        self.assertGreater(len(lasting), 10)
        for number in lasting:
            with self.subTest(number):
                script = f"launch(look_up('libgood.so', 'trap{number}')); driver.cuCtxSynchronize()"
                (found,) = self.trace(script)["findings"]
                self.assertEqual(found["code"], "kernel-failed")
                self.assertRegex(found["message"], f"error {number}, \\w")
                self.assertNotIn("According to its headers", found["message"])

    def test_our_errors_have_nvidias_names_and_texts(self):
        runtime = ctypes.CDLL(next((TOOLKIT.parents[1] / "lib").glob("libcudart.so.*")))
        runtime.cudaGetErrorName.restype = runtime.cudaGetErrorString.restype = ctypes.c_char_p
        names = {number: name for number, name, _ in self.errors()}
        source = (ROOT / "lib/core/target/cuda_error.c").read_text()
        rows = re.findall(r'\{(\d+),\s*"(.*)",\s*(?:"(\w+)"|NULL),\s*"(\w+)"\}', source)
        self.assertEqual(len(rows), len(re.findall(r"^    \{\d", source, re.MULTILINE)))
        for number, text, driver_name, runtime_name in rows:
            with self.subTest(number):
                number = int(number)
                self.assertEqual(runtime.cudaGetErrorString(number).decode(), text)
                self.assertEqual(runtime.cudaGetErrorName(number).decode()[9:], runtime_name)
                self.assertEqual(names.get(number, ""), driver_name)
