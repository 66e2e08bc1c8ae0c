"""Small installations to diagnose: wheels, conda packages, compilers, drivers and processes."""

import json
import re
import subprocess
import sys

from harness import ROOT, ToolTest, cubin, fatbin

SITE = "env/lib/python3.11/site-packages"
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
NO_STACK = '.section .note.GNU-stack,"",%progbits\n'

DRIVER = """
#include <stdio.h>
static const int archs[] = {%s};
int cuInit(unsigned flags) { return %d; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = sizeof archs / sizeof *archs; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Fake"); return 0; }
int cuDeviceGetAttribute(int *value, unsigned which, int device)
{
    *value = which == 75 ? archs[device] / 10 : archs[device] %% 10;
    return 0;
}
"""

LOAD_AND_WAIT = """
import ctypes, sys
for path in sys.argv[1:]:
    ctypes.CDLL(path)
print(flush=True)
sys.stdin.read()
"""


def code(*archs, toolkit=111):
    return fatbin(*(cubin(arch, toolkit) for arch in archs))


class DoctorTest(ToolTest):
    """Nothing of this machine's own Python or CUDA is in sight."""

    def setUp(self):
        super().setUp()
        starts = ("VIRTUAL_ENV", "CONDA_", "PYTHON", "PYENV_", "TRITON_", "TORCH", "CUPY_", "XDG_")
        for name in [name for name in self.env if name.startswith(starts)]:
            del self.env[name]
        self.env["TMPDIR"] = str(self.folder)
        self.env.update(PATH=f"{self.folder}/bin", HOME=f"{self.folder}/home", LD_LIBRARY_PATH="")
        self.env["CUDA_HOME"] = f"{self.folder}/cuda"
        self.write("env/pyvenv.cfg", "include-system-site-packages = false\n")

    def shared(self, name, *fatbins, needs=(), rpath=None, runpath=None, soname=None):
        """A library that asks the loader for the sonames in `needs`."""
        flags = ["-shared", "-Wl,--no-as-needed", f"-Wl,-soname,{soname or name.split('/')[-1]}"]
        flags += [self.shared(f"link/{needed}") for needed in needs]
        if rpath or runpath:
            tags = "enable" if runpath else "disable"
            flags.append(f"-Wl,--{tags}-new-dtags,-rpath,{rpath or runpath}")
        return self.library(name, *fatbins, flags=flags)

    def provider(self, name, *symbols, soname=None, version=None):
        """A library with these functions, under a version if one is given."""
        source = "".join(f".globl {symbol}\n{symbol}:\n" for symbol in symbols)
        flags = ["-shared", f"-Wl,-soname,{soname or name.split('/')[-1]}"]
        if version:
            script = self.write("link/versions", f"{version} {{ global: *; }};")
            flags.append(f"-Wl,--version-script={script}")
        return self.assemble(name, NO_STACK + ".text\n" + source + ".byte 0\n", *flags)

    def user(self, name, library, *symbols, rpath=None):
        """A library that is linked against `library`, and needs `symbols`."""
        source = "".join(f".quad {symbol}\n" for symbol in symbols)
        flags = ["-shared", "-Wl,--no-as-needed", library]
        flags += [f"-Wl,-rpath,{rpath}"] if rpath else []
        return self.assemble(name, NO_STACK + ".data\n" + source, *flags)

    def wheel(self, name, *paths, site=SITE, installer="pip", requires=()):
        """Records that the wheel "name-version" installed `paths`, as they are now."""
        folder = self.folder / site
        lines = [f"{path.relative_to(folder)},sha256=x,{path.stat().st_size}\r\n" for path in paths]
        self.write(f"{site}/{name}.dist-info/RECORD", "".join(lines))
        self.write(f"{site}/{name}.dist-info/INSTALLER", installer + "\n")
        metadata = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        self.write(f"{site}/{name}.dist-info/METADATA", metadata)

    def conda(self, prefix, name, *paths):
        files = [str(path.relative_to(self.folder / prefix)) for path in paths]
        self.write(f"{prefix}/conda-meta/{name}.json", json.dumps({"files": files}, indent=2))

    def torch(self, *fatbins, version="1.9.0", site=SITE, requires=(), **linkage):
        path = self.shared(f"{site}/torch/lib/libtorch_cuda.so", *fatbins, **linkage)
        self.wheel(f"torch-{version}", path, site=site, requires=requires)
        return path

    def program(self, name, data):
        path = self.write(name, data)
        path.chmod(0o755)
        return path

    def nvcc(self, name, version):
        """It would leave a mark if it were run."""
        banner = f"Cuda compilation tools, release {version}, V{version}.89"
        return self.program(name, f"#!/bin/sh\n: > {self.folder}/ran\necho '{banner}'\n")

    def driver(self, *archs, folder="driver", start=0):
        """Puts a libcuda.so.1 with these GPUs on the loader's path."""
        source = DRIVER % (", ".join(map(str, archs)), start)
        for name in re.findall(r"X\((cu\w+)", (ROOT / "lib/core/cuda/driver_api.h").read_text()):
            source += "" if f" {name}(" in source else f"int {name}(void) {{ return 999; }}\n"
        path = self.write(f"{folder}/libcuda.so.1", b"")
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
        subprocess.run(command, input=source.encode(), check=True)
        self.env["LD_LIBRARY_PATH"] = str(path.parent)
        self.env.pop("CUDA_VISIBLE_DEVICES", None)

    def process(self, *libraries, **variables):
        """Starts a process that has loaded `libraries`, and returns the options that name it."""
        command = [sys.executable, "-I", "-c", LOAD_AND_WAIT, *libraries]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = subprocess.Popen(command, env={**self.env, **variables}, **pipes)
        self.addCleanup(child.communicate)
        self.assertEqual(child.stdout.readline(), b"\n")
        return "--pid", str(child.pid)

    def doctor(self, *args, **options):
        return self.json("doctor", *args, **options)

    def assert_codes(self, report, *expected):
        """Each of `expected` reads "severity code"."""
        found = [f"{finding['severity']} {finding['code']}" for finding in report["findings"]]
        self.assertEqual(found, list(expected), report["findings"])

    def facts(self, report, topic):
        return [fact for fact in report["facts"] if fact["topic"] == topic]
