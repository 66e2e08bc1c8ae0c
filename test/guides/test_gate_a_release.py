"""The guide "Gate a release", on small libraries, and on the real build if nvcc is installed."""

import re
import shutil
import struct
import textwrap
import unittest

from guide import GuideTest
from harness import ROOT, cubin, fatbin

PAGE = "docs/guides/gate-a-release.md"
EXAMPLES = ROOT / "docs/examples"
WORKFLOW = "gate/.github/workflows/gpu-code.yml"


def source(name, *archs, flags=0):
    """A fatbin whose cubins carry the name of their source file."""
    entries = []
    for entry in map(cubin, archs):
        header = bytearray(entry[:64] + name.encode().ljust(16, b"\0"))
        struct.pack_into("<I", header, 4, len(header))
        struct.pack_into("<IIQ", header, 0x20, 64, len(name), 0x11 | flags)
        entries.append(bytes(header) + entry[64:])
    return fatbin(*entries)


class Steps:
    """`parts` is what the output has in common with the guide, where the kernels differ."""

    parts = None

    def setUp(self):
        super().setUp()
        shutil.copytree(EXAMPLES / "gate", self.folder, dirs_exist_ok=True)

    def test_the_commands(self):
        self.follow(PAGE)
        for _, shown in self.commands:  # the driver depends on the version of nvcc
            shown[:] = (line.replace("from driver 580", "from driver ...") for line in shown)
        self.step("cmake")
        self.step("fatinspect check build")
        self.step("fatinspect check build")
        self.assertIn('source: "wgmma.cu"', (self.folder / "first.yaml").read_text())
        self.step("fatinspect check")
        self.step("mkdir")
        self.run_ci_files()
        self.step("cmake")
        self.step("fatinspect check", status=1, shows=self.parts)
        self.step("fatinspect check --write-baseline")
        self.step("fatinspect check --baseline")
        self.step("fatinspect diff", status=1)
        with open(self.folder / ".fatinspect.yaml", "a") as policy:
            policy.write("baseline: gpu.baseline\n")
        self.tool("check")

    def run_ci_files(self):
        self.env["GITHUB_STEP_SUMMARY"] = "summary.md"
        for name, report in ((WORKFLOW, "summary.md"), ("gate/.gitlab-ci.yml", "gpu-code.xml")):
            text = (EXAMPLES / name).read_text()
            build, check = re.findall(r"^ +- (?:run: )?((?:cmake|fatinspect) .*)", text, re.M)
            self.tool("-c", f"{build} && {check}", program="/bin/bash")
            for written in (report, "gpu-code.html"):
                (self.folder / written).unlink()


class SmallLibraries(Steps, GuideTest):
    parts = ["On T4 (sm_75): does not work", "error no-image sm_75", "reduce.cu, stencil.cu"]

    def setUp(self):
        super().setUp()
        hopper = source("wgmma.cu", 90, flags=1 << 20)
        for name, archs in (("all", (75, 80, 90)), ("fewer", (80, 90))):
            common = (source("reduce.cu", *archs), source("stencil.cu", *archs))
            self.library(f"stand-in/{name}.so", *common, hopper)
        script = """\
            #!/bin/sh
            mkdir -p build
            case "$*" in
            "-B build") cp stand-in/all.so build/libkernels.so ;;
            *"=80-real;90") cp stand-in/fewer.so build/libkernels.so ;;
            esac
            """
        self.write("stand-in/cmake", textwrap.dedent(script)).chmod(0o755)
        self.env["PATH"] = f"{self.folder}/stand-in:{self.env['PATH']}"


@unittest.skipUnless(shutil.which("nvcc") and shutil.which("cmake"), "needs nvcc and cmake")
class RealBuild(Steps, GuideTest):
    pass


class Quotations(unittest.TestCase):
    def test_the_guide_quotes_the_example_files(self):
        """test/package/test_gated_wheel.py builds the wheel, and runs its audit command."""
        names = ["gate/.fatinspect.yaml", WORKFLOW, "wheel/CMakeLists.txt", "wheel/pyproject.toml"]
        text = (ROOT / PAGE).read_text()
        blocks = re.findall(r"^```(?:yaml|cmake|toml)\n(.*?)^```$", text, re.M | re.S)
        self.assertEqual(len(blocks), len(names))
        self.assertEqual(blocks[0], (EXAMPLES / names[0]).read_text())
        for block, name in zip(blocks, names):
            self.assertIn(block, (EXAMPLES / name).read_text())
