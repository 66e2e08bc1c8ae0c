"""Libraries and programs from real linkers are slimmed, and then loaded and run."""

import random

from harness import fatbin, ptx
from linking import PAGE_SIZES, SEED, Linking
from slimming import SlimTest, needs


class Linked(Linking, SlimTest):
    def build_and_change(self, kind, page_size, flags):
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
        self.each_build("bfd", self.patch, sizes=PAGE_SIZES[:2])

    @needs("patchelf")
    def test_a_short_path_from_patchelf_in_a_program_with_many_symbols(self):
        self.write("many.c", "".join(f"int symbol_{number} = 1;" for number in range(600)))
        for style in ("gnu", "both"):
            flags = ["many.c", "-rdynamic", f"-Wl,--hash-style={style}"]
            name, after = self.build_and_change("fixed", 4096, flags)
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
        self.patch_after_each_link()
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
        for name, inputs in self.objects():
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
