"""Libraries and programs from real linkers are slimmed, and then loaded and run.

FATINSPECT_SEED chooses other contents.
"""

import itertools
import os
import random
import struct
import subprocess
from pathlib import Path

from harness import cubin, fatbin, ptx
from slimming import SlimTest, bulky, needs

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


class Linked(SlimTest):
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

    def write_source(self, dice, page_size):
        """Returns the lines that the program must print, before it is slimmed and after."""
        count = dice.randrange(4, 9)
        in_data, in_code = (dice.randrange(count - 2) for _ in range(2))
        fatbins = []
        source = '.section .note.GNU-stack,"",%progbits\n'
        for number in range(count):
            size = 3 * page_size if number == count - 2 else dice.randrange(9000)
            entries = [cubin(80), bulky(80, size, dice.random()), cubin(90)]
            fatbins.append(dice.sample(entries, 3))
            self.write(f"{number}.bin", fatbin(*fatbins[-1]))
            source += (
                f'.section .nv_fatbin,"a"\n.balign 8\nfatbin{number}: .incbin "{number}.bin"\n'
            )
            source += f'.section .nvFatBinSegment,"aw"\n.balign 8\nrecord{number}:\n'
            source += f".long 0x466243b1, 1\n.quad fatbin{number}, 0\n"
        source += ".globl records, after_fatbins, pointer_in_data, pointer_in_code\n"
        source += '.section .after,"a"\nafter_fatbins: .asciz "after"\n.data\n.balign 8\n'
        source += f"pointer_in_data: .quad fatbin{in_data}\n"
        source += f"records: .quad {','.join(f'record{n}' for n in range(count))}, 0\n"
        source += ".text\n.type pointer_in_code, %function\npointer_in_code:\n"
        source += self.take_address[self.machine].format(f"fatbin{in_code}") + "\n"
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

    def build_and_slim(self, kind, page_size, flags):
        dice = random.Random(f"{SEED} {kind} {page_size} {flags}")
        before, after = self.write_source(dice, page_size)
        name = self.link(kind, [*flags, f"-Wl,-z,max-page-size={page_size}"])
        self.assertEqual(self.output(), before)
        size = len(self.read(name))
        planned = self.slim(name, "--dry-run")
        result = self.slim(name, "--in-place")
        self.assertEqual(result["outcome"], "slimmed", result["note"])
        self.assertEqual([planned["new_size"], result["new_size"]], [len(self.read(name))] * 2)
        self.assertLess(result["new_size"], size - page_size)
        self.assertEqual(self.output(), after)
        return name, after

    def each_build(self, linker, check=None, kinds=("library", "pie", "fixed"), sizes=PAGE_SIZES):
        for kind, page_size, has_relr in itertools.product(kinds, sizes, (False, True)):
            if has_relr and (kind == "fixed" or linker not in RELR):
                continue
            if has_relr and linker == "bfd" and self.machine != "x86_64":
                continue
            with self.subTest(kind=kind, page_size=page_size, relr=has_relr):
                flags = [f"-fuse-ld={linker}", *([RELR[linker]] if has_relr else [])]
                flags += [NEEDS_NO_LIBRARY[kind]] if has_relr and linker == "lld" else []
                name, after = self.build_and_slim(kind, page_size, flags)
                if check:
                    check(name)
                    self.assertEqual(self.output(), after)

    def strip(self, name):
        """Stripping must neither warn nor lose the mark, and leaves nothing more to slim."""
        self.run_program(self.compiler.removesuffix("gcc").removesuffix("cc") + "strip", name)
        self.assertEqual(self.json("list", name)["files"][0]["slimmed_for"], "sm_90")
        self.assertEqual(self.slim(name, "--dry-run")["outcome"], "unchanged")


class Native(Linked):
    def test_gnu_ld(self):
        self.each_build("bfd", self.strip)

    @needs("ld.gold")
    def test_gold(self):
        self.each_build("gold", self.strip)

    @needs("ld.lld")
    def test_lld(self):
        self.each_build("lld", self.strip)

    def test_a_program_with_no_room_for_a_header_is_left_whole(self):
        before, _ = self.write_source(random.Random(SEED), 4096)
        result = self.slim(self.link("static", ["-fuse-ld=bfd"]), "--in-place")
        self.assertIn("no room for another program header", result["note"])
        self.assertEqual(self.output(), before)

    @needs("patchelf")
    def test_patchelf_afterwards(self):
        def patch(name):
            self.run_program("patchelf", "--set-rpath", "/" + "long/" * 99, name)
            self.run_program("patchelf", "--add-needed", "libm.so.6", name)

        self.each_build("bfd", patch, sizes=PAGE_SIZES[:2])

    @needs("patchelf")
    def test_a_short_path_from_patchelf_in_a_program_with_many_symbols(self):
        self.write("many.c", "".join(f"int symbol_{number} = 1;" for number in range(600)))
        for style in ("gnu", "both"):
            flags = ["many.c", "-rdynamic", f"-Wl,--hash-style={style}"]
            name, after = self.build_and_slim("fixed", 4096, flags)
            self.run_program("patchelf", "--set-rpath", "/x", name)
            self.assertEqual(self.output(), after)

    def test_records_of_tile_code_and_a_fatbin_without_a_record_pin_nothing(self):
        """nvcc --enable-tile has a second section of records. An empty device link has none."""
        self.write("code.bin", self.CODE)
        self.write("empty.bin", fatbin(ptx(80, kernels=[]), ptx(90, kernels=[])))
        source = '.section .note.GNU-stack,"",%progbits\n'
        for number, section in enumerate((".nvFatBinSegment", None, ".nvFatBinSegmentAlt")):
            source += '.section .nv_fatbin,"a"\n.balign 8\n'
            source += f'fatbin{number}: .incbin "{"code" if section else "empty"}.bin"\n'
            if section:
                source += f'.section {section},"aw"\n.balign 8\n'
                source += f".long 0x466243b1, 1\n.quad fatbin{number}, 0\n"
        size = self.assemble("libk.so", source, "-shared", "-s").stat().st_size
        self.assertLess(self.slim("libk.so", "--in-place")["new_size"], size - 2 * 18000)
        self.assertEqual(self.targets("libk.so"), ["sm_90", "compute_90", "sm_90"])

    @needs("patchelf")
    def test_patchelf_beforehand(self):
        link = self.link

        def link_and_patch(kind, flags):
            name = link(kind, flags)
            self.run_program("patchelf", "--set-rpath", "/" + "long/" * 99, name)
            return name

        self.link = link_and_patch
        self.each_build("bfd", kinds=("library", "pie"), sizes=PAGE_SIZES[:2])

    @needs("gdb")
    def test_gdb_finds_symbols_and_data(self):
        def look(name):
            shown = self.run_program(
                "gdb", "-nx", "-batch", "-ex", "x/s &after_fatbins", "-ex", "x/wx &fatbin3", name
            )
            self.assertRegex(shown, r'"after"\n.*0xba55ed50')

        self.each_build("bfd", look, sizes=PAGE_SIZES[:1])

    def test_an_object_is_linked_afterwards(self):
        _, after = self.write_source(random.Random(SEED), 4096)
        self.run_program("cc", "-c", "code.s")
        self.run_program("cc", "-c", "-fPIC", HOST)
        self.run_program("ar", "rcs", "libk.a", "code.o", "host.o")
        self.write("main.c", "int show(void);\nint main(void) { return show(); }\n")
        for name, inputs in (("code.o", ["host.o", "code.o"]), ("libk.a", ["libk.a"])):
            self.assertEqual(self.slim(name, "--in-place")["outcome"], "slimmed")
            self.run_program("cc", "main.c", *inputs, "-o", "program")
            self.assertEqual(self.output(), after)
            self.assertIn("slimmed for sm_90", self.tool("program", "--gpu", "A100").stdout)


@needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
class Arm(Linked):
    compiler, machine = "aarch64-linux-gnu-gcc", "aarch64"
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")

    def test_gnu_ld(self):
        self.each_build("bfd", self.strip)

    @needs("aarch64-linux-gnu-ld.gold")
    def test_gold(self):
        self.each_build("gold", self.strip, sizes=PAGE_SIZES[1:2])

    def test_a_register_that_is_used_again_pins_nothing(self):
        self.write("code.bin", self.CODE)
        self.write(
            "code.s",
            """
            .section .note.GNU-stack,"",%progbits
            .section .rodata
            .balign 4096
            near: .zero 8
            .section .nv_fatbin,"a"
            .balign 8
            code: .incbin "code.bin"
            .section .nvFatBinSegment,"aw"
            .long 0x466243b1, 1
            .quad code, 0
            .data
            .balign 4096
            .zero 8
            far: .zero 8 // at the same place in its page as the fatbin
            .text
            adrp x0, near
            add x1, x0, :lo12:near
            adrp x0, far
            add x0, x0, :lo12:far
            """,
        )
        self.run_program(
            self.compiler,
            "-shared",
            "-nostdlib",
            "-Wl,-z,max-page-size=4096",
            "code.s",
            "-o",
            "libk.so",
        )
        self.assertEqual(self.slim("libk.so", "--in-place")["outcome"], "slimmed")
