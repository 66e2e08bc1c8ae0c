"""The example project of "Gate a release", built by CMake and nvcc. Four mistakes must fail."""

import re
import shutil
import subprocess
import unittest

from harness import ROOT, ToolTest

EXAMPLE = ROOT / "docs/examples/gate"


@unittest.skipUnless(shutil.which("nvcc") and shutil.which("cmake"), "needs nvcc and cmake")
class Example(ToolTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(EXAMPLE, self.folder, dirs_exist_ok=True)

    def edit(self, name, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self.folder / name).read_text(), flags=re.S)
        self.assertEqual(count, 1)
        self.write(name, text)

    def build(self, *options):
        for command in (["cmake", "-B", "build", *options], ["cmake", "--build", "build"]):
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def errors(self):
        findings = self.json("check", status=1)["findings"]
        return {(f["code"], *sorted(f["sources"])) for f in findings if not f["accepted"]}

    def test_the_sound_build_passes(self):
        self.build()
        self.tool("check")

    def test_a_forgotten_arch(self):
        self.build("-DCMAKE_CUDA_ARCHITECTURES=80-real;90")
        self.assertEqual(self.errors(), {("no-image", "reduce.cu", "stencil.cu")})

    def test_a_new_spill(self):
        self.edit("src/stencil.cu", "taps = 16", "taps = 96")
        self.build()
        self.assertEqual(self.errors(), {("stack-over-budget", "stencil.cu")})

    def test_a_debug_build(self):
        self.edit("CMakeLists.txt", r"\Z", "target_compile_options(hopper PRIVATE -G)\n")
        self.build()
        self.assertIn(("debug-build", "wgmma.cu"), self.errors())

    def test_a_kernel_turned_stub(self):
        self.edit("src/reduce.cu", r"\{\n(.*)\}", r"{\n#if __CUDA_ARCH__ >= 800\n\1#endif\n}")
        self.build()
        self.assertEqual(self.errors(), {("stub", "reduce.cu")})
