"""The stand-in for cuobjdump. The expected texts are what cuobjdump 13.2 prints."""

import os
import struct

from harness import IMAGES, TOOL, ToolTest, cubin, fatbin, image, ptx

DUMP = """
Fatbin elf code:
================
arch = sm_90a
code version = [1,8]
host = linux
compile_size = 64bit

Fatbin ptx code:
================
arch = sm_90
code version = [9,0]
host = linux
compile_size = 64bit
compressed
ptxasOptions =\x20
"""


def from_source(entry, name):
    """Gives an entry an identifier."""
    header = bytearray(entry[:64] + name + bytes(8 - len(name) % 8))
    struct.pack_into("<I", header, 4, len(header))
    struct.pack_into("<II", header, 0x20, 64, len(name))
    return bytes(header) + entry[64:]


class Cuobjdump(ToolTest):
    def setUp(self):
        super().setUp()
        self.library("libk.so.1", image("cubin_90a+ptx_90.fatbin"))
        (self.folder / "cuobjdump").symlink_to(TOOL)

    def dump(self, *args, **options):
        return self.tool(*args, program="./cuobjdump", **options)

    def test_the_dump_through_the_link_and_the_command(self):
        self.assertEqual(self.dump("libk.so.1").stdout, DUMP)
        self.assertEqual(self.tool("cuobjdump", "libk.so.1").stdout, DUMP)
        text = self.dump("--dump-ptx", "libk.so.1").stdout
        self.assertRegex(text[len(DUMP) :], r"(?s)\.target sm_90\n.*\}\n+$")

    def test_listings(self):
        self.assertEqual(
            self.dump("-lelf", "libk.so.1", "--list-ptx").stdout,
            "ELF file    1: libk.so.1.sm_90a.cubin\nPTX file    1: libk.so.1.sm_90.ptx\n",
        )
        self.assertEqual(
            self.dump("-lelf", IMAGES / "cubin_100f.fatbin").stdout,
            "ELF file    1: cubin_100f.1.sm_100.cubin\n",
        )
        self.assertEqual(
            self.dump("-lelf", IMAGES / "cubin_80.cubin").stdout,
            "ELF file    1: cubin_80.sm_80.cubin\n",
        )

    def test_arch_also_takes_what_cuobjdump_refuses(self):
        self.write("k.fatbin", fatbin(cubin(80), cubin(35)))
        self.assertEqual(
            self.dump("-arch=sm_35", "-lelf", "k.fatbin").stdout, "ELF file    1: k.1.sm_35.cubin\n"
        )
        done = self.dump("--gpu-architecture", "sm_90", "-lelf", "k.fatbin")
        self.assertIn("info    : No ELF file found", done.stderr)

    def test_extraction(self):
        self.assertEqual(
            self.dump("-xelf", "none,90a", "--extract-ptx=all", "libk.so.1").stdout,
            "Extracting ELF file    1: libk.so.1.sm_90a.cubin\n"
            "Extracting PTX file and ptxas options    1: libk.so.1.sm_90.ptx -arch=sm_90 \n",
        )
        data = (self.folder / "libk.so.1.sm_90a.cubin").read_bytes()
        self.assertEqual(data, image("cubin_90a+ptx_90.fatbin")[80 : 80 + 3568])

    def test_a_source_name_never_leaves_the_folder(self):
        self.write("in/k", fatbin(from_source(cubin(80), b"../../a.cu /tmp/b\x1b.cu")))
        self.assertEqual(
            self.dump("-xelf", "all", "in/k").stdout, "Extracting ELF file    1: a-b_.sm_80.cubin\n"
        )
        self.assertIn("a-b_.sm_80.cubin", os.listdir(self.folder))

    def test_relocatable_fatbins_and_archive_members(self):
        self.library("r.o", fatbin(ptx(80)), section="__nv_relfatbin", flags=["-c"])
        self.library("both.so", fatbin(cubin(80)), flags=["-shared", "r.o"])
        self.assertEqual(self.dump("-lptx", "both.so").stdout, "")
        self.assertEqual(
            self.dump("-all", "-lptx", "both.so").stdout, "PTX file    1: both.1.sm_80.ptx\n"
        )
        self.tool("rc", "lib.a", "r.o", program="ar")
        self.assertEqual(
            self.dump("-lptx", "lib.a").stdout,
            f"\nmember {self.folder}/lib.a:r.o:\nPTX file    1: lib.1.sm_80.ptx\n",
        )

    def test_exit_statuses(self):
        self.library("host.so")
        self.assertEqual(
            self.dump("host.so", status=255).stderr,
            f"cuobjdump info    : File '{self.folder}/host.so' does not contain device code\n",
        )
        self.write("cut.so", (self.folder / "libk.so.1").read_bytes()[:-10])
        for args, words in [
            (["cut.so"], "[damaged]"),
            (["absent"], "Could not open input file"),
            (["-sass", "libk.so.1"], "'-sass' is not supported"),
            (["-arch", "90", "libk.so.1"], "not defined"),
            (["libk.so.1", "-xelf"], "argument expected"),
            ([], "Name one file"),
        ]:
            self.assertIn(words, self.dump(*args, status=1).stderr)
