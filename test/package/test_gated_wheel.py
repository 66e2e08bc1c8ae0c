"""The example wheel of "Gate a release": scikit-build-core builds it, and its audit checks it."""

import os
import re
import shutil
import subprocess
import unittest
import zipfile

import tomllib
from harness import ROOT, TOOL, ToolTest
from outside import run

EXAMPLE = ROOT / "docs/examples/wheel"
GUIDE = (ROOT / "docs/guides/gate-a-release.md").read_text()
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```$", GUIDE, re.M | re.S)
(FAILED,) = (text for language, text in BLOCKS if not language)


def python_with_backend():
    """The first Python on the path that can build the wheel. .ci/run puts its own last."""
    for folder in os.get_exec_path():
        if python := shutil.which("python3", path=folder):
            probe = [python, "-c", "import build, scikit_build_core"]
            if subprocess.run(probe, capture_output=True).returncode == 0:
                return python
    return None


PYTHON = python_with_backend()


@unittest.skipUnless(shutil.which("nvcc") and shutil.which("cmake"), "needs nvcc and cmake")
@unittest.skipUnless(PYTHON, "needs build and scikit-build-core")
class Wheel(ToolTest):
    def setUp(self):
        super().setUp()
        self.package = shutil.copytree(EXAMPLE, self.folder / "my package")
        self.env["PATH"] = f"{TOOL.parent}:{self.env['PATH']}"

    def remove_the_flag(self):
        lists = self.package / "CMakeLists.txt"
        text, count = re.subn(r".*-Xfatbin=-ident=.*\n", "", lists.read_text())
        self.assertEqual(count, 1)
        lists.write_text(text)

    def build(self, *options, stripped):
        run(PYTHON, "-m", "build", "--wheel", "--no-isolation", *options, cwd=self.package)
        (wheel,) = self.package.glob("dist/*.whl")
        with zipfile.ZipFile(wheel) as archive:
            library = archive.extract("kernels/libkernels.so", self.folder)
        self.assertEqual(".symtab" not in run("readelf", "--sections", library), stripped)
        return wheel

    def audit(self, wheel, status):
        """Fills in the command and gives it to a shell, as cibuildwheel does."""
        settings = tomllib.loads((self.package / "pyproject.toml").read_text())
        command = settings["tool"]["cibuildwheel"]["audit-command"]
        command = command.format(wheel=wheel, package=self.package, project=".")
        return self.tool("-c", command, program="sh", status=status).stdout

    def test_the_stripped_wheel_passes(self):
        said = self.audit(self.build(stripped=True), status=0)
        self.assertIn("On A100, H100: works, from driver", said)
        self.assertNotIn("rule-unused", said)

    def test_without_the_flag_the_stripped_wheel_fails(self):
        self.remove_the_flag()
        said = self.audit(self.build(stripped=True), status=1)
        for line in FAILED.splitlines():
            self.assertIn(line, said.splitlines())

    def test_without_the_flag_a_wheel_with_symbols_passes(self):
        self.remove_the_flag()
        self.audit(self.build("-Cinstall.strip=false", stripped=False), status=0)
