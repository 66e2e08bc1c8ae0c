"""README.md: its examples on small files, and its map of the manual."""

import json
import re
import sys
import zipfile

from harness import BUILD, ROOT, ToolTest, cubin, fatbin
from test_my_program_fails import StuckUserTest

README = ROOT / "README.md"
FAISS = "libfaiss-5438946c.so"


def python_can_load_the_library():
    """With sanitizers it needs the set-up of test/python."""
    listed = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    options = {option["name"]: option["value"] for option in listed}
    return options["default_library"] != "static" and options["b_sanitize"] in ("none", [])


class Commands(StuckUserTest):
    def test_the_examples(self):
        self.follow("README.md")
        # These two install packages and start this very suite.
        self.leave_out("tools/try")
        self.leave_out("test/run")
        self.step("fatinspect doctor", status=1)
        with zipfile.ZipFile(self.folder / "faiss_gpu_cu12-1.11.0-py3-none-any.whl", "w") as wheel:
            wheel.write(self.library(FAISS, fatbin(cubin(70), cubin(80))), FAISS)
        self.step("fatinspect check", status=1)


class Text(ToolTest):
    def test_the_python_example(self):
        if not python_can_load_the_library():
            self.skipTest("Python cannot load this build of the library")
        (example,) = re.findall(r"^```pycon\n(.*?)^```$", README.read_text(), re.M | re.S)
        self.library(FAISS, fatbin(cubin(70), cubin(80)))
        self.env.update(PYTHONPATH=str(ROOT / "tools/python"), LD_LIBRARY_PATH=str(BUILD / "lib"))
        self.tool("-Bm", "doctest", self.write("example.txt", example), program=sys.executable)

    def test_every_command_is_named(self):
        commands = re.findall(r"^  (\w+)  +[A-Z]", self.tool("--help").stdout, re.M)
        self.assertTrue(commands)
        self.assertEqual([name for name in commands if f"`{name}`" not in README.read_text()], [])

    def test_the_map_has_every_page(self):
        links = {ROOT / link for link in re.findall(r"\]\(([^)#]+)", README.read_text())}
        self.assertEqual(set((ROOT / "docs").rglob("*.md")) - links, set())

    def test_every_link_of_the_manual_leads_to_a_file_and_a_heading(self):
        for page in [README, *(ROOT / "docs").rglob("*.md")]:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page} links to {path}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                    anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                    self.assertIn(anchor, anchors, f"{page} links to {path}")
