"""Installs with pip, from the repaired wheel and from a git URL, into clean virtualenvs."""

import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

from harness import ROOT
from outside import OutsideTest, run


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
            needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", self.bin / name))
            self.assertEqual([n for n in needed if not re.match(r"lib[cm]\.so|ld-", n)], [])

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
        self.assertIn("No process that was followed loaded", self.python(script))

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
        cls.wheel = Path(run(ROOT / "tools/python/build-wheel", cls.work).splitlines()[-1])
        cls.install("--no-index", cls.wheel)

    def test_packages_are_read_without_loading_libarchive(self):
        loaded = self.read_packages()
        self.assertIn("libfatinspect.so", loaded)
        self.assertNotRegex(loaded, "libarchive|libxml2|libicu")

    def test_it_suits_any_python(self):
        self.assertRegex(self.wheel.name, r"^fatinspect-[\d.]+-py3-none-manylinux_\w+\.whl$")

    def test_the_library_needs_nothing_that_manylinux_lacks(self):
        found = re.findall(r"=> (\S+)", run("ldd", self.package / "libfatinspect.so"))
        outside = {Path(path).name.split(".")[0] for path in found if "fatinspect.libs" not in path}
        self.assertEqual(outside - {"libz", "libm"}, {"libc"})

    def test_it_carries_the_notices_of_what_it_bundles(self):
        notices = self.package / "third-party-notices"
        listed = (notices / "README").read_text()
        for source in ("elfutils", "libzstd", "lz4", "zlib", "libarchive", "bzip2", "xz-utils"):
            (package,) = re.findall(rf"(?m)^(\S+-dev): {source}=", listed)
            self.assertIn("opyright", (notices / f"{package}.copyright").read_text())
        self.assertIn("LESSER GENERAL PUBLIC LICENSE", (notices / "LGPL-3").read_text())

    def test_a_policy_fails_readably_in_pytest(self):
        shutil.copy(ROOT / "docs/examples/test_gpu_code.py", self.folder)
        self.write("dist/libfoo.so", self.sample.read_bytes())
        self.env["PYTHONPATH"] = str(self.package.parent)
        said = self.tool("test_gpu_code.py", program="pytest", status=1).stdout
        self.assertRegex(said, r"E +error \[\S+\] dist/libfoo.so, sm_80")
        self.assertNotIn("_reports.py", said)


class FromGit(Cases, OutsideTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.install(f"git+{cls.clone.as_uri()}")

    def test_packages_are_read(self):
        self.assertIn("libfatinspect.so", self.read_packages())
