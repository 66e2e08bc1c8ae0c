"""Runs a wheel on the oldest system that it promises: a root with only glibc 2.28 and Python 3.9.

Both come from conda-forge. Each command gets namespaces of its own, so this needs no privileges.
"""

import functools
import json
import os
import platform
import shutil
import sys
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from harness import ROOT, cubin, fatbin, ptx
from outside import run

sys.path.append(str(ROOT / "test/trace"))
import tracing  # noqa: E402

GLIBC = "2.28"
PYTHON = "3.9.23"

# The arguments: the root, the working folder, a rule for binfmt_misc or nothing, and the command.
ENTER = """
root=$1 folder=$2 emulator=$3
shift 3
for shared in /dev /proc "$folder"; do
    mkdir -p "$root$shared"
    mount --rbind "$shared" "$root$shared"
done
if [ "$emulator" ]; then
    mount -t binfmt_misc none "$root/binfmt"
    printf %s "$emulator" >"$root/binfmt/register"
fi
exec unshare --root="$root" --wd="$folder" "$@"
"""
# Hands ELF files for aarch64 to qemu. A namespace can have its own rules since Linux 6.7.
ARM_RULE = r":arm:M:18:\xb7\x00::/usr/bin/qemu-aarch64-static:F"


@functools.cache
def built_wheel(arch):
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    said = run(ROOT / "tools/python/build-wheel", "--arch", arch, folder.name, timeout=1800)
    return Path(said.splitlines()[-1])


def make_root(root, arch):
    subdir = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[arch]
    python = root / "opt/python"
    run(
        *("micromamba", "create", "--yes", "--prefix", python, "--platform", subdir),
        *("--override-channels", "--channel", "conda-forge"),
        *(f"sysroot_{subdir}={GLIBC}", f"python={PYTHON}"),
        env={**os.environ, "CONDA_OVERRIDE_GLIBC": GLIBC},
    )
    for part in (python / f"{arch}-conda-linux-gnu/sysroot").iterdir():
        part.rename(root / part.name)
    for name in ("tmp", "binfmt"):
        (root / name).mkdir()


@unittest.skipUnless(shutil.which("micromamba"), "the old system is installed with micromamba")
class OnOldSystem(tracing.TraceTest):
    arch: str

    @classmethod
    def setUpClass(cls):
        cls.wheel = built_wheel(cls.arch)
        cls.root = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.root)
        make_root(cls.root, cls.arch)
        for command in (
            ("/opt/python/bin/python", "-m", "venv", "--without-pip", "/venv"),
            ("/opt/python/bin/python", "-m", "pip", "--python", "/venv/bin/python", "install")
            + ("--no-index", cls.wheel),
        ):
            run(*cls.enter(cls.wheel.parent), *command, env={"PATH": os.defpath})

    @classmethod
    def enter(cls, folder):
        emulator = "" if cls.arch == platform.machine() else ARM_RULE
        namespaces = ("unshare", "--map-root-user", "--mount")
        return *namespaces, "sh", "-ec", ENTER, "sh", cls.root, folder, emulator

    def tool(self, *args, program="/venv/bin/fatinspect", **options):
        first, *rest = self.enter(self.folder)
        return super().tool(*rest, program, *args, program=first, **options)

    @staticmethod
    def python(script):
        return "/venv/bin/python", "-c", f"import os, sys; from traced import *\n{script}"

    def assemble(self, name, source, *flags):
        compiler = f"{self.arch}-linux-gnu-gcc"
        run(
            compiler, "-nostdlib", self.write(f"{name}.s", source), *flags, "-o", self.folder / name
        )
        return self.folder / name

    def setUp(self):
        super().setUp()
        self.env["PYTHONPATH"] = str(self.folder)
        shutil.copy(ROOT / "test/trace/traced.py", self.folder)
        self.sample = self.library("libfoo.so", fatbin(cubin(80), cubin(90)), fatbin(ptx(90)))

    def verdicts(self, path):
        (file,) = self.json(path, "--gpu", "V100,A100,H100")["files"]
        return [answer["verdict"] for answer in file["verdicts"]]

    def test_the_root_is_the_old_system(self):
        script = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), os.uname().machine)"
        said = self.tool("-c", script, program="/venv/bin/python").stdout
        self.assertEqual(said, f"glibc {GLIBC} {self.arch}\n")

    def test_auditwheel_agrees_with_the_tag(self):
        tag = f"manylinux_{GLIBC.replace('.', '_')}_{self.arch}"
        self.assertRegex(self.wheel.name, rf"^fatinspect-[\d.]+-py3-none-{tag}\.whl$")
        rating = json.loads(run("auditwheel", "show", "--json", self.wheel))
        self.assertRegex(rating["overall_tag"], rf"^manylinux_2_(1\d|2[0-8])_{self.arch}$")

    def test_a_library(self):
        self.assertEqual(self.verdicts("libfoo.so"), ["none", "partial", "jit"])

    def test_a_wheel(self):
        with zipfile.ZipFile(self.folder / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(self.sample, "libfoo.so")
        self.assertEqual(self.verdicts("a.whl"), ["none", "partial", "jit"])

    def test_tarballs(self):
        for suffix in ("gz", "bz2", "xz"):
            with self.subTest(suffix):
                with tarfile.open(self.folder / f"a.tar.{suffix}", f"w:{suffix}") as tarball:
                    tarball.add(self.sample, "libfoo.so")
                self.assertEqual(self.verdicts(f"a.tar.{suffix}"), ["none", "partial", "jit"])

    def test_slim(self):
        self.registered("libfat.so", fatbin(*[cubin(80)] * 100, cubin(90)))
        self.tool("slim", "libfat.so", "--gpu", "H100", "-o", "libslim.so")
        self.assertEqual(self.verdicts("libslim.so"), ["none", "none", "native"])

    def test_the_smoke_command_starts(self):
        self.assertIn("smoke", self.tool("smoke", "--help").stdout)

    def test_the_module(self):
        script = "import fatinspect as f; print(f.open('libfoo.so').answer('A100').verdict)"
        self.assertEqual(self.tool("-c", script, program="/venv/bin/python").stdout, "partial\n")

    def test_a_trace_of_a_program_without_cuda(self):
        record = self.trace_command("/usr/bin/getconf", "GNU_LIBC_VERSION")
        self.assertEqual(self.done.stdout, f"glibc {GLIBC}\n")
        self.assertIn("No traced process loaded", record["findings"][0]["message"])

    def test_a_trace_counts_launches(self):
        run(
            *(ROOT / "build-venv/bin/python", "-m", "ziglang", "cc", "-O2", "-D_GNU_SOURCE"),
            *("-target", f"{self.arch}-linux-gnu.{GLIBC}", "-shared", "-Wl,-soname,libcuda.so.1"),
            *(ROOT / "test/trace/fake_driver.c", "-o", self.folder / ".driver/libcuda.so.1"),
        )
        record = self.trace("""
import threading
threads = [threading.Thread(target=lambda: launch(look_up('libgood.so'), 3)) for _ in range(4)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]""")
        self.assertEqual(self.launches(record), {("libgood.so", "probe"): 12})
