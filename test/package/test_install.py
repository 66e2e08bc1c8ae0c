"""Installs from a `meson dist` tarball, and builds the examples in each documented way."""

import re
import shlex
import shutil

from guide import commands_of
from harness import ROOT
from outside import OutsideTest, run

EXAMPLES = ROOT / "docs" / "examples"
GUIDE = "docs/guides/link-the-library.md"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


class Install(OutsideTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run("meson", "setup", "build", "-Dtests=disabled", cwd=cls.clone)
        run("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=cls.clone)
        (tarball,) = cls.clone.glob("build/meson-dist/*.tar.gz")
        source = cls.work / "source"
        source.mkdir()
        run("tar", "--strip-components=1", "-xf", tarball, cwd=source)
        cls.prefix = cls.work / "prefix"
        # The guide's commands, but with the system's own libdir, such as lib/x86_64-linux-gnu.
        for command, _ in commands_of(GUIDE)[:2]:
            command = command.replace("~/.local --libdir lib", shlex.quote(str(cls.prefix)))
            assert "~" not in command
            run(*shlex.split(command), cwd=source)
        shutil.rmtree(source)
        (cls.pc_file,) = cls.prefix.rglob("fatinspect.pc")

    def setUp(self):
        super().setUp()
        self.finding = {**self.env, "PKG_CONFIG_PATH": str(self.pc_file.parent)}

    def assert_examples_work(self, folder, needs_library_path):
        if needs_library_path:
            self.env["LD_LIBRARY_PATH"] = str(self.pc_file.parents[1])
        explain, can_run = folder / "explain", folder / "can_run"
        self.assertRegex(self.tool(self.sample, "H100", program=explain).stdout, "^jit: ")
        said = self.tool(self.sample, "A100", program=explain, status=1).stdout
        self.assertRegex(said, "^partial: .*\n  does not run: probe\n$")
        self.assertIn("absent.so", self.tool("absent.so", "A100", program=explain, status=3).stderr)
        self.assertRegex(self.tool(self.sample, program=can_run, status=1).stdout, "driver|libcuda")

        self.fake_driver(gpus="90")
        if needs_library_path:
            self.env["LD_LIBRARY_PATH"] += f":{self.pc_file.parents[1]}"
        self.assertRegex(self.tool(self.sample, program=can_run).stdout, "^after-jit: .*PTX")
        old = ROOT / "cubin/driver-truth/images/cubin_80.fatbin"
        self.assertRegex(self.tool(old, program=can_run, status=1).stdout, "^no: .*only sm_80")

    def compile_examples(self, before, options, after):
        flags = run("pkg-config", "--cflags", "--libs", *options, "fatinspect", env=self.finding)
        link = (*before, *shlex.split(flags), *after)
        run("cc", "-std=c99", *STRICT, EXAMPLES / "can_run.c", "-o", self.folder / "can_run", *link)
        run("c++", *STRICT, EXAMPLES / "explain.cpp", "-o", self.folder / "explain", *link)
        return re.findall(r"NEEDED +(\S+)", run("objdump", "-p", self.folder / "can_run"))

    def test_the_tools_work_under_the_prefix(self):
        self.assert_tools_work(self.prefix / "bin")

    def test_the_tools_work_once_the_prefix_has_moved(self):
        moved = self.prefix.rename(self.work / "another prefix")
        self.addCleanup(moved.rename, self.prefix)
        self.assert_tools_work(moved / "bin")

    def test_completion_is_installed(self):
        for name in ("bash-completion/completions/fatinspect", "zsh/site-functions/_fatinspect"):
            self.assertIn("--help", (self.prefix / "share" / name).read_text())

    def test_pkg_config_shared(self):
        self.assertIn("libfatinspect.so.1", self.compile_examples((), (), ()))
        self.assert_examples_work(self.folder, needs_library_path=True)

    def test_pkg_config_static(self):
        needed = self.compile_examples(("-Wl,-Bstatic",), ("--static",), ("-Wl,-Bdynamic",))
        self.assertEqual([name for name in needed if not re.match("libc.so|ld-", name)], [])
        self.assert_examples_work(self.folder, needs_library_path=False)

    def test_cmake(self):
        build = self.folder / "build"
        run("cmake", "-GNinja", "-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", build)
        self.assert_examples_work(build, needs_library_path=False)

        plugin = build / "libplugin.so"
        run("strip", plugin)
        self.assertLess(plugin.stat().st_size, 300_000)
        needed = set(re.findall(r"NEEDED +lib(\w+)", run("objdump", "-p", plugin)))
        self.assertEqual(needed, {"elf", "zstd", "lz4", "c"})
        exported = run("nm", "-D", "--defined-only", "--format=just-symbols", plugin)
        self.assertEqual(exported.split(), ["warn_if_unfit"])

    def test_meson_subproject_from_a_git_url(self):
        shutil.copytree(EXAMPLES, self.folder / "user")
        (wrap,) = re.findall(r"```ini\n(.*?)```", (ROOT / GUIDE).read_text(), re.DOTALL)
        wrap = re.sub(r"(?m)^url = .*", f"url = {self.clone.as_uri()}", wrap)
        self.write("user/subprojects/fatinspect.wrap", wrap)
        options = ("--force-fallback-for=fatinspect", "-Dbuildtype=debug")
        run("meson", "setup", "build", "user", *options, cwd=self.folder)
        run("meson", "compile", "-C", "build", cwd=self.folder)
        self.assertFalse((self.folder / "build/subprojects/fatinspect/tools").exists())
        self.assert_examples_work(self.folder / "build", needs_library_path=False)
