"""The guide "Make a container image smaller and quicker to start", on a small environment."""

import re
import shutil
import textwrap

from guide import GuideTest
from harness import ROOT, TOOL, cubin, fatbin
from precompiling import PrecompileTest, source

PAGE = "docs/guides/smaller-image.md"
LIBRARY = "venv/lib/python3.11/site-packages/xgboost/lib/libxgboost.so"
WORKS = "On H100 (sm_90) with driver 580 (CUDA 13.0): works"


class SmallerImage(GuideTest, PrecompileTest):
    def setUp(self):
        super().setUp()
        # Of the programs that fit, the lowest major version wins. So no real toolkit 13 is used.
        self.env["CUDA_HOME"] = str(self.ptxas.parents[1])
        self.library(LIBRARY, fatbin(*map(cubin, (60, 61, 70, 75, 80)), source(80)))

    def test_the_commands(self):
        self.follow(PAGE)
        self.step("fatinspect size", shows=["GPU code:", "sm_60", "compute_80 loses sm_90"])
        self.step("fatinspect check", shows=[f"{WORKS} after JIT", "Passed"])
        self.step("fatinspect precompile", shows=["Would add", "of PTX", "ptxas"])
        self.step("fatinspect precompile", shows=[f"{WORKS}, from driver"])
        self.step("fatinspect slim", shows=["Saved", "keeping the code for sm_90."])
        self.step("fatinspect check", shows=[f"{WORKS}, from driver", "Passed"])
        self.assertEqual(self.targets(LIBRARY), ["sm_90"])

    def test_the_dockerfile(self):
        """Stand-ins for python and pip install the small library and the tool."""
        shutil.move(self.folder / "venv", self.folder / "package")
        scripts = {
            "python": 'mkdir -p "$3/bin" && cp stand-in/pip "$3/bin"',
            "pip": f"""\
                case "$0 $*" in
                venv/*xgboost*) cp -r package/lib venv ;;
                tools/*nvcc*fatinspect*) ln -s '{TOOL}' tools/bin ;;
                *) exit 1 ;;
                esac""",
        }
        for name, script in scripts.items():
            self.write(f"stand-in/{name}", f"#!/bin/sh\n{textwrap.dedent(script)}\n").chmod(0o755)
        self.env["PATH"] = f"{self.folder}/stand-in:{self.env['PATH']}"
        text = (ROOT / PAGE).read_text().replace("\\\n", "")
        (command,) = re.findall(r"^RUN --mount=\S+ (.*)", text, re.M)
        self.tool("-c", command, program="/bin/sh")
        self.assertEqual(self.targets(LIBRARY), ["sm_90"])
        self.assertFalse((self.folder / "tools").exists())
