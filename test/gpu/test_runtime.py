"""Verdicts and the launcher against the real CUDA runtime. Skipped without an H100 or H200.

FATINSPECT_SEEDS, as in "5000-5300", chooses the programs to build; the default is 32 new ones.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import unittest

import agreement
import programs
from harness import IMAGES, TOOL, ToolTest, local_gpu

GPU = local_gpu()

# A library's `go` launches its kernel through the runtime, and returns the runtime's error.
GO = "import ctypes as c, sys; print(c.CDLL(sys.argv[1]).go((c.c_int * 2)()))"


@unittest.skipUnless(GPU.get("gpu") == "sm_90", "needs compute capability 9.0")
class RealRuntime(ToolTest):
    def smoke(self, paths, column):
        """For each file, the error of each kernel. The launcher must agree with its predictions."""
        command = [TOOL, "smoke", "--json", *paths]
        done = subprocess.run(command, env=programs.environment(column), capture_output=True)
        run = json.loads(done.stdout)["runs"][0]
        self.assertEqual(run["counts"]["disagreements"], 0, column)
        return [
            {k["name"]: k["cuda_error"] for fatbin in file["fatbins"] for k in fatbin["kernels"]}
            for file in run["files"]
        ]

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_whole_programs(self):
        first = random.randrange(10**6, 10**9)
        seeds = os.environ.get("FATINSPECT_SEEDS", f"{first}-{first + 32}")
        rows = programs.build(self.folder, shutil.which("nvcc"), range(*map(int, seeds.split("-"))))
        rows = programs.run(self.folder, rows)
        wrong, unknown = agreement.compare(self.folder, rows, ["--device", "0"])
        print(f"seeds {seeds}: {len(wrong)} wrong, {len(unknown)} unknown", file=sys.stderr)
        self.assertEqual(wrong, [])
        for column in programs.SWITCHES:
            self.smoke([self.folder / row["file"] for row in rows], column)

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_a_link_of_which_only_the_device_runtime_has_code_for_the_gpu(self):
        (row,) = programs.build(self.folder, shutil.which("nvcc"), [82058])
        self.assertIn("child", row["recipe"])
        (errors,) = self.smoke([self.folder / row["file"]], "run")
        self.assertEqual(errors, {"kernel_a0": 500, "_Z8child_a2Pi": 500})

    def test_smoke_agrees_with_the_runtime_on_each_library(self):
        with tarfile.open(IMAGES.parent / "relink" / "files.tar.xz") as archive:
            paths = [self.write(item.name, archive.extractfile(item).read()) for item in archive]
        for column in programs.SWITCHES:
            env = programs.environment(column)
            through_runtime = programs.in_parallel(
                lambda path, env=env: int(
                    subprocess.check_output([sys.executable, "-c", GO, path], env=env)
                ),
                paths,
            )
            through_smoke = [errors["_Z5probePi"] for errors in self.smoke(paths, column)]
            self.assertEqual(through_smoke, through_runtime, column)
