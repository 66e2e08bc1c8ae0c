"""docs/guides/my-program-fails.md, with a small PyTorch on a fake RTX 5090."""

import platform
import shutil
import subprocess
import sys
import unittest

from guide import GuideTest
from harness import ROOT, cubin, fatbin

sys.path += [str(ROOT / "test/doctor"), str(ROOT / "test/trace")]

from installations import NO_IMAGE, DoctorTest
from tracing import TraceTest

SITE = "env/lib/python{}.{}/site-packages".format(*sys.version_info)
LIBRARY = f"{SITE}/torch/lib/libtorch_cuda.so"

TRAIN = f"""
import ctypes
torch = ctypes.CDLL("./{LIBRARY}")
if ctypes.CDLL("./runtime.so").cudaLaunchKernel(torch.record0, b"probe"):
    raise RuntimeError("{NO_IMAGE}")
"""

RUNTIME = """
int cuLibraryLoadData(void **, void *), cuLibraryGetKernel(void **, void *, char *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void *, long);
int cudaLaunchKernel(void *record, char *name)
{
    void *library, *kernel;
    return cuLibraryLoadData(&library, record) || cuLibraryGetKernel(&kernel, library, name) ||
           cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, 11);
}
"""

AS_RTX_5090 = {
    "Fake GPU": "NVIDIA GeForce RTX 5090",
    "attribute == 75 ? 9 : 0": "attribute == 75 ? 12 : 0",
    "number_at(code + 28) == 90": "number_at(code + 28) == 120",
}


@unittest.skipUnless(platform.machine() == "x86_64", "the known builds of PyTorch are for x86-64")
class StuckUserTest(GuideTest, DoctorTest):
    """An active virtualenv whose PyTorch has no code for the GPU, and a train.py that uses it."""

    def setUp(self):
        super().setUp()
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", self.folder / "env"], check=True
        )
        self.env["VIRTUAL_ENV"] = str(self.folder / "env")
        self.env["PATH"] = str(self.folder / "env/bin")
        self.write("train.py", TRAIN)
        self.install_old_build()
        self.plug_in_gpu()

    def install_old_build(self):
        self.install("2.7.0", 126, 50, 60, 70, 75, 80, 86, 90)

    def install(self, version, toolkit, *archs):
        code = fatbin(*(cubin(arch, toolkit) for arch in archs))
        for old in self.folder.glob(f"{SITE}/torch-*.dist-info"):
            shutil.rmtree(old)
        self.wheel(f"torch-{version}", TraceTest.registered(self, LIBRARY, code), site=SITE)

    def plug_in_gpu(self):
        source = (ROOT / "test/trace/fake_driver.c").read_text()
        for old, new in AS_RTX_5090.items():
            self.assertIn(old, source)
            source = source.replace(old, new)
        flags = "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-ldl"
        driver = self.write("driver/libcuda.so.1", b"")
        TraceTest.compile(self, driver, source, *flags)
        TraceTest.compile(self, "runtime.so", RUNTIME, "-shared", "-fPIC", driver)
        self.env["LD_LIBRARY_PATH"] = str(self.folder / "driver")
        del self.env["CUDA_VISIBLE_DEVICES"]


class MyProgramFails(StuckUserTest):
    def test_the_guide(self):
        self.follow("docs/guides/my-program-fails.md")
        report = self.step("fatinspect doctor -- python", status=1)
        fix, _ = self.leave_out("pip install")
        self.assertIn(f"`{fix}`", report)
        self.install("2.7.0+cu128", 128, 75, 80, 86, 90, 100, 120)
        self.step("fatinspect doctor -- python")

        self.install_old_build()
        self.write("train.log", report.partition("Examined:")[0])
        driver = self.env.pop("LD_LIBRARY_PATH")
        self.step("fatinspect doctor --gpu", status=1)
        self.assertIn(fix, self.step("fatinspect doctor ./env", status=1))

        self.env["LD_LIBRARY_PATH"] = driver
        shows = [
            "fatinspect trace: python exited with status 1. GPU code failed:",
            "error launch-failed Launching `",
            "on NVIDIA GeForce RTX 5090 (sm_120) gave error 209, no kernel image is available",
            "Package: torch 2.7.0",
        ]
        self.step("fatinspect trace", status=1, shows=shows)

        self.env["HOME"] = str(self.folder)
        self.step("fatinspect doctor --markdown", status=1)
        text = (self.folder / "report.md").read_text()
        for part in (fix, f"RuntimeError: {NO_IMAGE}", "libcuda.so.1", "~/env"):
            self.assertIn(part, text)
        for private in (str(self.folder), "python train.py"):
            self.assertNotIn(private, text)
