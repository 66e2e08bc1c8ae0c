"""Libraries and programs from real linkers, which print their fatbins when they run.

FATINSPECT_SEED chooses other contents.
"""

import itertools
import os
import struct
import subprocess
from pathlib import Path

from harness import cubin, fatbin
from slimming import bulky

SEED = int(os.environ.get("FATINSPECT_SEED", "1"))
HOST = Path(__file__).with_name("host.c")
KINDS = {"library": ["-shared"], "pie": ["-pie"], "fixed": ["-no-pie"], "static": ["-static"]}
PAGE_SIZES = (1 << 12, 1 << 16, 1 << 21)
RELR = {"bfd": "-Wl,-z,pack-relative-relocs", "lld": "-Wl,--pack-dyn-relocs=relr"}
# glibc refuses RELR without a mark that lld 14 does not write, unless the file needs no library.
NEEDS_NO_LIBRARY = {"library": "-nostdlib", "pie": "-static-pie"}


def line_for(entries):
    """What host.c prints."""
    sums = (f" {struct.unpack_from('<I', entry, 28)[0]}:{sum(entry[64:])}" for entry in entries)
    return "ba55ed50" + "".join(sums)


class Linking:
    """For a test case that has `build_and_change`."""

    compiler, emulator = "cc", ()
    take_address = {
        "x86_64": "lea {0}(%rip), %rax\nret",
        "aarch64": "adrp x0, {0}\nadd x0, x0, :lo12:{0}\nret",
    }
    machine = os.uname().machine

    def run_program(self, *command):
        env = {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": ".", "HOME": str(self.folder)}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""), command)
        return done.stdout

    def write_source(self, dice, page_size, cubins=None, pins=True):
        """Returns the lines that the program must print, before it is slimmed and after.

        With `pins`, its data and its code each hold the address of a fatbin.
        """
        count = dice.randrange(4, 9)
        in_data, in_code = (dice.randrange(count - 2) for _ in range(2))
        fatbins = []
        source = '.section .note.GNU-stack,"",%progbits\n'
        for number in range(count):
            size = 3 * page_size if number == count - 2 else dice.randrange(9000)
            entries = [bulky(80, size, dice.random()), *(cubins or [cubin(80), cubin(90)])]
            fatbins.append(dice.sample(entries, len(entries)))
            self.write(f"{number}.bin", fatbin(*fatbins[-1]))
            source += (
                f'.section .nv_fatbin,"a"\n.balign 8\nfatbin{number}: .incbin "{number}.bin"\n'
            )
            source += f'.section .nvFatBinSegment,"aw"\n.balign 8\nrecord{number}:\n'
            source += f".long 0x466243b1, 1\n.quad fatbin{number}, 0\n"
        source += ".globl records, after_fatbins, pointer_in_data, pointer_in_code\n"
        source += '.section .after,"a"\nafter_fatbins: .asciz "after"\n.data\n.balign 8\n'
        self.write("other.bin", fatbin())
        source += 'other: .incbin "other.bin"\n'
        source += f"pointer_in_data: .quad {f'fatbin{in_data}' if pins else 'other'}\n"
        source += f"records: .quad {','.join(f'record{n}' for n in range(count))}, 0\n"
        source += ".text\n.type pointer_in_code, %function\npointer_in_code:\n"
        source += (
            self.take_address[self.machine].format(f"fatbin{in_code}" if pins else "other") + "\n"
        )
        self.write("code.s", source)
        shown = [*fatbins, fatbins[in_data], fatbins[in_code]]
        before = [line_for(entries) for entries in shown]
        return [*before, "after 42"], [line_for([cubin(90)])] * len(shown) + ["after 42"]

    def link(self, kind, flags):
        """Returns the name of the file with the fatbins."""
        self.write("main.c", "int show(void);\nint main(void) { return show(); }\n")
        name, main = ("libk.so", []) if kind == "library" else ("program", ["main.c"])
        flags = flags if "-static-pie" in flags else [*KINDS[kind], *flags]
        build = [self.compiler, "-g", "-fPIC", *flags, HOST, "code.s", *main]
        self.run_program(*build, "-o", name)
        if kind == "library":
            self.run_program(self.compiler, "main.c", "-L.", "-lk", "-o", "program")
        return name

    def output(self):
        return self.run_program(*self.emulator, "./program").splitlines()

    def each_build(self, linker, check=None, kinds=("library", "pie", "fixed"), sizes=PAGE_SIZES):
        for kind, page_size, has_relr in itertools.product(kinds, sizes, (False, True)):
            if has_relr and (kind == "fixed" or linker not in RELR):
                continue
            if has_relr and linker == "bfd" and self.machine != "x86_64":
                continue
            with self.subTest(kind=kind, page_size=page_size, relr=has_relr):
                flags = [f"-fuse-ld={linker}", *([RELR[linker]] if has_relr else [])]
                flags += [NEEDS_NO_LIBRARY[kind]] if has_relr and linker == "lld" else []
                name, after = self.build_and_change(kind, page_size, flags)
                if check:
                    check(name)
                    self.assertEqual(self.output(), after)

    def patch(self, name):
        self.run_program("patchelf", "--set-rpath", "/" + "long/" * 99, name)
        self.run_program("patchelf", "--add-needed", "libm.so.6", name)

    def patch_after_each_link(self):
        link = self.link

        def link_and_patch(kind, flags):
            name = link(kind, flags)
            self.run_program("patchelf", "--set-rpath", "/" + "long/" * 99, name)
            return name

        self.link = link_and_patch

    def objects(self):
        """An object and an archive, each with what to link with main.c."""
        self.run_program("cc", "-c", "code.s")
        self.run_program("cc", "-c", "-fPIC", HOST)
        self.run_program("ar", "rcs", "libk.a", "code.o", "host.o")
        self.write("main.c", "int show(void);\nint main(void) { return show(); }\n")
        return ("code.o", ["host.o", "code.o"]), ("libk.a", ["libk.a"])
