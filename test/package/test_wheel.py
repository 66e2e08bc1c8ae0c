"""Installs with pip, from the wheel and from a git URL, into clean virtualenvs."""

import platform
import re
import shutil
import sys
import tarfile
import zipfile

import old_system
from harness import ROOT
from outside import OutsideTest, run

GLIBC_PARTS = {"libc", "libdl", "libm", "libpthread"}


def needed(path):
    """The libraries that a binary names, other than the loader."""
    return set(re.findall(r"NEEDED +(?!ld-)([^.\s]+)", run("objdump", "-p", path)))


class Cases:
    @classmethod
    def install(cls, *arguments):
        run(sys.executable, "-m", "venv", cls.work / "venv")
        cls.bin = cls.work / "venv" / "bin"
        run(cls.bin / "pip", "install", *arguments, cwd=cls.work)
        (cls.package,) = cls.work.glob("venv/lib/*/site-packages/fatinspect")
        shutil.rmtree(cls.clone)

    def python(self, script):
        return self.tool("-c", script, program=self.bin / "python").stdout

    def test_the_commands_are_binaries_that_work(self):
        self.assert_tools_work(self.bin)

    def test_the_commands_need_only_the_c_library(self):
        for name in ("fatinspect", "fatinspect-smoke"):
            self.assertLessEqual(needed(self.bin / name), GLIBC_PARTS)

    def read_packages(self):
        """Checks three packages with the command and with the module. Returns the loader's log."""
        with zipfile.ZipFile(self.folder / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(self.sample, "libfoo.so")
        for suffix in ("bz2", "xz"):
            with tarfile.open(self.folder / f"a.tar.{suffix}", f"w:{suffix}") as tarball:
                tarball.add(self.sample, "libfoo.so")
        packages = ("a.whl", "a.tar.bz2", "a.tar.xz")
        self.env["LD_DEBUG"] = "files"
        script = f"import fatinspect as f; assert f.check(f.scan(*{packages}), gpus='H100')"
        command = self.tool("check", *packages, "--gpu", "H100", program=self.bin / "fatinspect")
        return command.stderr + self.tool("-c", script, program=self.bin / "python").stderr

    def test_the_module_works(self):
        script = "import fatinspect as f; print(f.open('libfoo.so').answer('A100').verdict)"
        self.assertEqual(self.python(script), "partial\n")

    def test_the_module_finds_the_audit_module(self):
        script = "import fatinspect as f; print(f.trace(['true']).report)"
        self.assertIn("No traced process loaded", self.python(script))

    def test_its_types_are_seen(self):
        self.write(
            "user.py", "import fatinspect\nreveal_type(fatinspect.open('a').answer('b').runs)"
        )
        options = ("--strict", "--python-executable", self.bin / "python")
        self.assertRegex(self.tool(*options, "user.py", program="mypy").stdout, r'is "\S*bool"')


class Wheel(Cases, OutsideTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.wheel = old_system.built_wheel(platform.machine())
        cls.install("--no-index", cls.wheel)

    def test_packages_are_read_without_loading_other_libraries(self):
        loaded = self.read_packages()
        self.assertIn("libfatinspect.so", loaded)
        self.assertNotRegex(loaded, "libarchive|libisal")

    def test_it_suits_any_python(self):
        self.assertRegex(self.wheel.name, r"^fatinspect-[\d.]+-py3-none-manylinux_2_28_\w+\.whl$")

    def test_the_library_needs_only_the_c_library(self):
        self.assertLessEqual(needed(self.package / "libfatinspect.so"), GLIBC_PARTS)

    def test_the_audit_module_brings_no_second_libpthread(self):
        self.assertEqual(needed(self.package / "fatinspect-audit.so"), {"libc"})

    def test_the_library_exports_nothing_that_it_bundles(self):
        symbols = run("nm", "-D", "--defined-only", "-j", self.package / "libfatinspect.so").split()
        self.assertEqual(
            [name for name in symbols if not name.lower().startswith("fatinspect")], []
        )

    def test_it_carries_the_notices_of_what_it_bundles(self):
        notices = self.package / "third-party-notices"
        listed = re.findall(r"(?m)^(\S+)=\d\S+$", (notices / "README").read_text())
        self.assertLessEqual({"elfutils", "libarchive", "libisal", "nettle", "zlib"}, set(listed))
        for name in (*listed, "zig", "glibc"):
            self.assertIn("opyright", (notices / f"{name}.copyright").read_text())
        self.assertIn("LESSER GENERAL PUBLIC LICENSE", (notices / "LGPL-3").read_text())

    def test_it_holds_no_lzo_which_is_under_the_gpl(self):
        symbols = run("nm", self.package / "libfatinspect.so")
        self.assertIn("isal_inflate", symbols)
        self.assertNotIn("lzo1x", symbols)

    def test_a_policy_fails_readably_in_pytest(self):
        shutil.copy(ROOT / "docs/examples/test_gpu_code.py", self.folder)
        self.write("dist/libfoo.so", self.sample.read_bytes())
        self.env["PYTHONPATH"] = str(self.package.parent)
        said = self.tool("test_gpu_code.py", program="pytest", status=1).stdout
        self.assertRegex(said, r"E +error \[\S+\] dist/libfoo.so, sm_80")
        self.assertNotIn("_reports.py", said)


class OldSystem(old_system.OnOldSystem):
    arch = platform.machine()


class FromGit(Cases, OutsideTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.install(f"git+{cls.clone.as_uri()}")

    def test_packages_are_read(self):
        self.assertIn("libfatinspect.so", self.read_packages())
