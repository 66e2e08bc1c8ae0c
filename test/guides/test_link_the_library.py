"""The guide "Link the library", on the fake driver."""

import json
import re
import shutil

from guide import GuideTest
from harness import BUILD, ROOT, cubin, fatbin

PAGE = "docs/guides/link-the-library.md"
EXAMPLES = ROOT / "docs/examples"


class LinkTheLibrary(GuideTest):
    def blocks(self, language):
        return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / PAGE).read_text(), re.M | re.S)

    def test_the_code_is_that_of_the_examples(self):
        self.assertEqual(self.blocks("c"), [(EXAMPLES / "self_check.c").read_text()])
        self.assertEqual(self.blocks("python"), [(EXAMPLES / "ask.py").read_text()])
        (cmake,) = self.blocks("cmake")
        for line in cmake.splitlines():
            self.assertIn(line, (EXAMPLES / "CMakeLists.txt").read_text())

    def install(self):
        """Puts this build in ~/.local. test/package/test_install.py runs the real commands."""
        self.leave_out("meson setup")
        self.leave_out("meson install")
        self.env["HOME"] = str(self.folder)
        libdir = self.folder / ".local/lib"
        self.write(
            ".local/lib/pkgconfig/fatinspect.pc",
            "Name: fatinspect\nDescription:\nVersion: 1\n"
            f"Cflags: -I{ROOT}/include\nLibs: -L{libdir} -lfatinspect\n",
        )
        for name in ("libfatinspect.so", "libfatinspect.so.1"):
            (libdir / name).symlink_to(BUILD / "lib" / name)

    def export(self, name):
        """Each step has its own shell, so this keeps the variable for the later steps."""
        command, _ = self.leave_out(f"export {name}=")
        script = f"{command}; printenv {name}"
        self.env[name] = self.tool("-c", script, program="bash").stdout.strip()

    def compile(self):
        """Without nvcc, cc builds the program, with a fatbin that has the same targets."""
        if shutil.which("nvcc"):
            self.step("nvcc")
            return
        command, _ = self.leave_out("nvcc scale.cu")
        archs = map(int, re.findall(r"code=sm_(\d+)", command))
        self.library("scale.o", fatbin(*map(cubin, archs)), flags=("-c",))
        command = re.sub(r"-gencode \S+", "", command.replace("nvcc scale.cu", "cc scale.o"))
        self.tool("-c", command, program="bash")

    def test_the_commands(self):
        options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
        options = {option["name"]: option["value"] for option in options}
        if options["b_sanitize"] not in ("none", []) or options["default_library"] == "static":
            self.skipTest("needs a shared library without sanitizers")
        self.follow(PAGE)
        self.fake_driver(gpus="90")
        self.install()
        self.export("PKG_CONFIG_PATH")
        self.export("CMAKE_PREFIX_PATH")
        self.export("LD_LIBRARY_PATH")

        self.step("echo")
        shutil.copy(EXAMPLES / "self_check.c", self.folder)
        self.compile()
        self.step("./app", status=1)
        self.compile()
        self.step("./app")

        self.leave_out("pip install")  # test/package/test_wheel.py installs the module
        self.env["PYTHONPATH"] = str(ROOT / "tools/python")
        shutil.copy(EXAMPLES / "ask.py", self.folder)
        self.step("python3 ask.py")
