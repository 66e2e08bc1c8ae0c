"""`trace` on programs that nvcc built, under the real driver. Skipped without an H100 or H200.

FATINSPECT_TRACED names a folder with builds from traced_programs.py, as for several runtimes. The
name of each says whether it is "static", and whether "stripped". Without it, nvcc builds two.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import traced_programs
from harness import TOOL, ToolTest, local_gpu

BUILDS = os.environ.get("FATINSPECT_TRACED")
LOADS_AT_START = "11-static"  # and refuses launches without asking the driver


@unittest.skipUnless(local_gpu().get("gpu") == "sm_90", "needs compute capability 9.0")
@unittest.skipUnless(BUILDS or shutil.which("nvcc"), "needs nvcc")
class RealTrace(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(BUILDS or tempfile.mkdtemp())
        if not BUILDS:
            cls.addClassCleanup(shutil.rmtree, folder)
            traced_programs.build(folder / "static", flags=["--default-stream=per-thread"])
            traced_programs.build(folder / "shared", flags=["-cudart=shared"])
        cls.builds = sorted(folder.iterdir())

    def each_trace(self, check, *steps):
        """Calls `check` with each build's name, the launches of each kernel, and the findings."""
        for build in self.builds:
            command = [TOOL, "trace", "--json", build / "program", *steps]
            env = {**os.environ, "CUDA_CACHE_DISABLE": "1"}
            record = json.loads(subprocess.check_output(command, env=env, timeout=120))
            launches = {
                kernel["demangled"].partition("(")[0]: kernel["launches"]
                for file in record["files"]
                for kernel in file["kernels"]
                if kernel["launches"]
            }
            with self.subTest(build.name, findings=record["findings"]):
                check(build.name, launches, record["findings"])

    def about(self, findings, library):
        (found,) = (f for f in findings if f["path"] and Path(f["path"]).name == library)
        return found

    def test_launches_are_counted(self):
        def check(_, launches, findings):
            self.assertEqual(
                launches, {"plain": 1000, "cooperative": 1, "captured": 10, "added": 5}
            )
            self.assertNotIn("error", [found["severity"] for found in findings])

        self.each_trace(check, "in_threads", "cooperatively", "in_graph")

    def test_each_trouble_is_laid_to_its_library(self):
        def check(build, launches, findings):
            self.assertEqual(launches, {"good_kernel": 1, "stub_kernel": 1, "ptx_kernel": 1})
            failure = self.about(findings, "libold.so")
            self.assertEqual(failure["severity"], "warning" if build == LOADS_AT_START else "error")
            self.assertRegex(failure["message"], "old_kernel.*error 209.*only sm_80")
            self.assertEqual(self.about(findings, "libstub.so")["code"], "stub-launched")
            self.assertRegex(self.about(findings, "libptx.so")["message"], r"took (?!0\.000)")
            self.assertEqual(len(findings), 3)

        self.each_trace(check, "launch_good", "launch_old", "launch_stub", "launch_ptx")

    def test_asking_about_a_kernel_is_no_failure(self):
        def check(build, _, findings):
            expected = "error" if "stripped" in build else "note"
            expected = "warning" if build == LOADS_AT_START else expected
            self.assertEqual(self.about(findings, "libold.so")["severity"], expected)

        self.each_trace(check, "ask_about_old")

    def test_a_launch_after_asking_is_seen_or_said_to_be_unseen(self):
        def check(build, _, findings):
            failure = self.about(findings, "libold.so")
            if failure["severity"] != "error":
                self.assertIn("static", build)
                self.assertIn(
                    "A later launch would fail, but the trace would not show it", failure["message"]
                )

        self.each_trace(check, "ask_about_old", "launch_old")

    def test_cub_that_gives_up_is_a_failure(self):
        def check(build, _, findings):
            expected = "warning" if build == LOADS_AT_START else "error"
            self.assertEqual(self.about(findings, "libold.so")["severity"], expected)

        self.each_trace(check, "start_cub_in_old")

    def test_a_kernel_that_traps(self):
        def check(_, __, findings):
            (failure,) = (found for found in findings if found["code"] == "kernel-failed")
            self.assertIn("trapping", failure["message"])

        self.each_trace(check, "with_trap")
        self.each_trace(check, "with_trap", "leave")

    def test_a_program_that_does_not_wait_for_its_kernels(self):
        def expect(*codes):
            def check(_, __, findings):
                self.assertEqual(tuple(f["code"] for f in findings if not f["path"]), codes)

            return check

        self.each_trace(expect(), "cooperatively", "leave")
        self.each_trace(expect("not-awaited"), "with_trap", "leave_abruptly")


PROFILED = """
import torch
from torch.profiler import ProfilerActivity, profile
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Linear(30, 9))
    optimizer = torch.optim.Adam(model.cuda().parameters())
    for _ in range(10):
        model(torch.randn(4, 3, 32, 32, device="cuda")).sum().backward()
        optimizer.step()
    x, graph = torch.ones(9, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.sin_().cos_()
    for _ in range(7):
        graph.replay()
    torch.cuda.synchronize()
events = [e for e in profiler.events() if e.device_type.name == "CUDA"]
print(sum(not e.name.startswith(("Memcpy", "Memset", "Optimizer")) for e in events))
"""
RUN_TIME_COMPILERS = {
    "torch": "f = torch.compile(lambda x: (x.sin() + x).sum()); print(f(torch.ones(99).cuda()))",
    "cupy": "print((cupy.arange(99.0) ** 2).sum(), cupy.fft.fft(cupy.ones(8))[0])",
    "jax": "print(jax.jit(lambda x: (x @ x).sum())(jax.numpy.ones((64, 64))))",
}


@unittest.skipUnless(local_gpu(), "needs a GPU")
class Frameworks(ToolTest):
    def trace(self, module, script):
        """Returns the program's output, and the number of launches."""
        if not importlib.util.find_spec(module):
            self.skipTest(f"needs {module}")
        self.env = os.environ
        output = self.tool("trace", "-o", "run.json", sys.executable, "-c", script).stdout
        record = json.loads((self.folder / "run.json").read_text())
        troubles = [f["message"] for f in record["findings"] if f["code"] != "jit"]
        self.assertEqual(troubles, [])
        return output, sum(file["launches"] for file in record["files"])

    def test_launches_equal_the_profilers(self):
        output, launches = self.trace("torch", PROFILED)
        print(f"{launches} launches", file=sys.stderr)
        self.assertEqual(launches, int(output))

    def test_code_made_at_run_time_gives_the_same_result(self):
        for module, script in RUN_TIME_COMPILERS.items():
            with self.subTest(module):
                script = f"import {module}; {script}"
                output, launches = self.trace(module, script)
                self.assertEqual(output, self.tool("-c", script, program=sys.executable).stdout)
                self.assertGreater(launches, 0)
