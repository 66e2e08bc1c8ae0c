"""What the command-line tests share: running the tool, and making inputs for it."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["FATINSPECT_BUILD"])
TOOL = BUILD / "tools" / "fatinspect"
IMAGES = ROOT / "cubin" / "driver-truth" / "images"
BUILT = ROOT / "cubin" / "images"


def local_gpu():
    """The first real GPU, as `fatinspect devices` describes it; empty if there is none."""
    found = json.loads(subprocess.run([TOOL, "devices", "--json"], capture_output=True).stdout)
    return found["gpus"][0] if found["gpus"] else {}


def image(name):
    return (IMAGES / name).read_bytes()


def cubin(arch, toolkit=124):
    """Our probe kernel, relabelled as built for `arch` by a toolkit up to 12.9 (129)."""
    data = bytearray(image("cubin_90_124.cubin"))
    struct.pack_into("<I", data, 20, toolkit)
    data[48] = data[50] = arch
    return entry(2, arch, (1, 7), bytes(data))


def ptx(arch, version=(7, 0), kernels=("probe",), body="st.global.u32 [0], 1;"):
    text = f".version {version[0]}.{version[1]}\n.target sm_{arch}\n.address_size 64\n"
    text += "".join(f".visible .entry {name}()\n{{\n{body}\nret;\n}}\n" for name in kernels)
    return entry(1, arch, version, text.encode("utf-8", "surrogateescape") + b"\0")


def entry(kind, arch, version, payload, flags=0x11):
    payload += bytes(-len(payload) % 8)
    fields = (kind, 0x101, 64, len(payload), version[1], version[0], arch, flags)
    return struct.pack("<HHIQ8xHHI8xQ16x", *fields) + payload


def fatbin(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


class ToolTest(unittest.TestCase):
    """Each test runs in a folder of its own, and sees no real GPU."""

    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("CUDA_")}
        self.env["CUDA_VISIBLE_DEVICES"] = ""

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def library(self, name, *fatbins, section=".nv_fatbin", flags=("-shared",)):
        """Links a host library that holds `fatbins`; with flags=("-c",), makes an object."""
        source = '.section .note.GNU-stack,"",%progbits\n'
        source += f'.section {section},"a"\n' if fatbins else ""
        for data in fatbins:
            source += f".balign 8\n.byte {','.join(map(str, data))}\n"
        return self.assemble(name, source, *flags)

    def linked_library(self, name, linked, *inputs, flags=()):
        """A host library with one device link, whose records are as nvcc's."""
        source = '.section .note.GNU-stack,"",%progbits\n'
        for number, data in enumerate([linked, *inputs]):
            source += f'.section {"__nv_relfatbin" if number else ".nv_fatbin"},"a"\n'
            source += f".balign 8\nfatbin{number}: .byte {','.join(map(str, data))}\n"
            source += '.section .nvFatBinSegment,"aw"\n.balign 8\n'
            source += f".long 0x466243b1, {1 if number else 2}\n.quad fatbin{number}, 0\n"
        return self.assemble(name, source, "-shared", *flags)

    def assemble(self, name, source, *flags):
        path = self.write(name, b"")
        command = ["cc", "-nostdlib", "-x", "assembler", "-", "-x", "none", *flags, "-o", path]
        subprocess.run(command, input=source.encode(), check=True, cwd=self.folder)
        return path

    def tool(self, *args, status=0, program=TOOL, **options):
        """Runs the tool and asserts its exit status. The output must be valid UTF-8."""
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("encoding", "utf-8")
        options.setdefault("stdout", subprocess.PIPE)
        command = [program, *args]
        done = subprocess.run(
            command, stderr=subprocess.PIPE, cwd=self.folder, env=self.env, timeout=120, **options
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done

    def json(self, *args, **options):
        return json.loads(self.tool(*args, "--json", **options).stdout)

    def fake_driver(self, name="fake_libcuda", **settings):
        """Puts the fake libcuda.so.1 on the tool's path. Settings are its FAKE_CUDA_ variables."""
        link = self.folder / ".driver" / "libcuda.so.1"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(BUILD / "test" / "cuda" / f"{name}.so")
        # The loader stops at this empty file, so a real NVML cannot list the machine's own GPUs.
        (link.parent / "libnvidia-ml.so.1").touch()
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.env["LD_LIBRARY_PATH"] = str(link.parent)
        settings = {"truth": IMAGES.parent, "log": link.parent / "log", **settings}
        self.env.update({f"FAKE_CUDA_{key.upper()}": str(value) for key, value in settings.items()})

    def driver_events(self):
        """What the fake driver logged, as (event, process) pairs."""
        log = self.folder / ".driver" / "log"
        return (
            [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []
        )
