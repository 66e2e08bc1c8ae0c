"""What the tests of `trace` share."""

import json
import subprocess
import sys
from pathlib import Path

from harness import BUILD, ToolTest, cubin, fatbin

HERE = Path(__file__).parent


class TraceTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.write(".driver/libcuda.so.1", (BUILD / "test/trace/fake_driver.so").read_bytes())
        (self.folder / "tmp").mkdir()
        self.env["LD_LIBRARY_PATH"] = str(self.folder / ".driver")
        self.env["PYTHONPATH"] = str(HERE)
        self.env["TMPDIR"] = str(self.folder / "tmp")
        self.registered("libgood.so", fatbin(cubin(80), cubin(90)))
        self.registered("libold.so", fatbin(cubin(80)))

    def registered(self, name, *fatbins):
        """A library with a record for each fatbin, as nvcc writes them: record0 and so on."""
        source = '.section .note.GNU-stack,"",%progbits\n.text\nnop\n'
        for number, data in enumerate(fatbins):
            source += '.section .nv_fatbin,"a"\n.balign 8\n'
            source += f"fatbin{number}: .byte {','.join(map(str, data))}\n"
            source += f'.section .nvFatBinSegment,"aw"\n.balign 8\n.globl record{number}\n'
            source += f"record{number}: .long 0x466243b1, 1\n.quad fatbin{number}, 0\n"
        return self.assemble(name, source, "-shared")

    def compile(self, name, source, *flags):
        command = ["cc", "-x", "c", "-", "-x", "none", "-o", name, *flags]
        subprocess.run(command, input=source.encode(), cwd=self.folder, check=True)

    @staticmethod
    def python(script):
        return sys.executable, "-c", f"import os, sys; from traced import *\n{script}"

    def trace_command(self, *command, **options):
        """Returns the record, which is also in run.json. `self.done` is the process."""
        self.done = self.tool("trace", "-o", "run.json", "--", *command, **options)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        return json.loads((self.folder / "run.json").read_text())

    def trace(self, script, **options):
        return self.trace_command(*self.python(script), **options)

    @staticmethod
    def launches(record):
        return {
            (Path(file["path"]).name, kernel["name"]): kernel["launches"]
            for file in record["files"]
            for kernel in file["kernels"]
            if kernel["launches"]
        }

    @staticmethod
    def findings(record):
        return [
            (found["severity"], found["code"], found["path"] and Path(found["path"]).name)
            for found in record["findings"]
        ]
