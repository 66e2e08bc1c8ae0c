"""Files that grow: from real linkers, in packages, and before and after other tools."""

import itertools
import random
import shutil
import zipfile

from harness import cubin, fatbin
from inputs import PACKAGES, zip_of
from linking import SEED, Linking
from precompiling import PrecompileTest, source
from slimming import needs, record_line


class Growing(Linking, PrecompileTest):
    def archs(self):
        """What each fatbin holds, as the running program sees it."""
        lines = self.output()
        self.assertEqual(lines.pop(), "after 42")
        return [
            " ".join(word.partition(":")[0] for word in line.split()[1:])
            for line in lines
            if " " in line
        ]

    def build_and_change(self, kind, page_size, flags):
        """Returns the file's name, and what the program must print from now on."""
        dice = random.Random(f"{SEED} {kind} {page_size} {flags}")
        self.write_source(dice, page_size, [cubin(80)])
        name = self.link(kind, [*flags, f"-Wl,-z,max-page-size={page_size}"])
        before = self.output()
        result = self.precompile(name)["input"]
        self.assertEqual(result["outcome"], "precompiled", result["note"])
        self.assertEqual(self.archs(), ["80 80 90"] * (len(before) - 3) + ["80 80"] * 2)
        after = self.output()
        self.assertEqual(
            [line[: len(old)] for line, old in zip(after, before, strict=True)], before
        )
        return name, after

    def strip(self, name):
        self.run_program(self.compiler.removesuffix("gcc").removesuffix("cc") + "strip", name)
        self.assertEqual(self.answer(name, "H100")["works"], "yes")


class Native(Growing):
    def test_gnu_ld(self):
        self.each_build("bfd", self.strip)

    @needs("ld.gold")
    def test_gold(self):
        self.each_build("gold", self.strip, sizes=[4096])

    @needs("ld.lld")
    def test_lld(self):
        self.each_build("lld", self.strip, kinds=("library", "fixed"), sizes=[4096])

    def test_other_strippers(self):
        for program in filter(shutil.which, ("strip", "eu-strip", "llvm-strip")):
            self.each_build("bfd", lambda name, p=program: self.run_program(p, name), sizes=[4096])

    @needs("patchelf")
    def test_patchelf_afterwards(self):
        self.each_build("bfd", self.patch, sizes=[4096, 1 << 16])

    @needs("patchelf")
    def test_patchelf_beforehand(self):
        self.patch_after_each_link()
        self.each_build("bfd", kinds=("library", "pie"), sizes=[4096])

    def test_one_rewriting_after_another(self):
        for kind, size in itertools.product(("library", "pie", "fixed"), (100, 30000)):
            with self.subTest(kind, size=size):
                self.write_source(random.Random(size), size, [cubin(80)], pins=False)
                name = self.link(kind, [])
                self.precompile(name)
                self.precompile(name, gpu="RTX 5090")
                self.strip(name)
                self.assertEqual(set(self.archs()), {"80 80 90 120"})
                self.assertNotIn(b".fatinspect.kept", self.read(name))
                self.tool("slim", name, "--gpu", "H100", "--keep-ptx", "--in-place")
                self.precompile(name, gpu="B200")
                self.strip(name)
                self.assertEqual(set(self.archs()), {"80 90 100"})

    def test_the_old_place_leaves_the_file(self):
        self.write_source(random.Random(SEED), 100000, [cubin(80)], pins=False)
        result = self.precompile(self.link("library", []))["input"]
        added = sum(images[-1]["stored_size"] for images in self.images("libk.so") if images)
        self.assertLess(result["new_size"], result["old_size"] + added + 3 * 4096)

    def test_an_object_is_linked_afterwards(self):
        self.write_source(random.Random(SEED), 4096, [cubin(80)], pins=False)
        for name, inputs in self.objects():
            self.assertEqual(self.precompile(name)["input"]["outcome"], "precompiled")
            self.run_program("cc", "main.c", *inputs, "-o", "program")
            self.assertEqual(set(self.archs()), {"80 80 90"})

    def test_a_fatbin_that_only_host_code_uses_cannot_grow(self):
        self.write("code.bin", fatbin(source(80)))
        code = '.section .nv_fatbin,"a"\n.balign 8\ncode: .incbin "code.bin"\n'
        code += '.section .note.GNU-stack,"",%progbits\n'
        for use, kind in itertools.product(
            (".data\n.quad code\n", ".globl code\n.size code, 200\n"), ("-shared", "-c")
        ):
            self.assemble("k", code + use, kind)
            self.assertIn("cannot grow", self.precompile("k", status=3)["input"]["note"])


@needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
class Arm(Growing):
    compiler, machine = "aarch64-linux-gnu-gcc", "aarch64"
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")

    def test_gnu_ld(self):
        self.each_build("bfd", self.strip, sizes=[1 << 16])


class Packages(PrecompileTest):
    def test_a_file_of_fatbins(self):
        self.write("k.fatbin", fatbin(source(80)) + fatbin(cubin(90)))
        self.precompile("k.fatbin")
        self.assertEqual(self.targets("k.fatbin"), ["compute_80 sm_90", "sm_90"])

    def test_an_installed_package_keeps_a_true_record(self):
        path = self.library("site/k/k.so", fatbin(source(80)))
        record = self.write("site/k-1.dist-info/RECORD", record_line("k/k.so", path.read_bytes()))
        self.assertEqual(self.precompile("site")["input"]["outcome"], "precompiled")
        self.assertEqual(record.read_text().strip(), record_line("k/k.so", path.read_bytes()))

    @PACKAGES
    def test_a_wheel(self):
        code = self.library("k.so", fatbin(source(80))).read_bytes()
        self.write("k.whl", zip_of({"k.so": code, "k-1.dist-info/RECORD": "k.so,,\n"}))
        result = self.precompile("k.whl", "-o", "out/")["input"]
        self.assertEqual((result["cubins"], result["new_size"]), (1, len(self.read("out/k.whl"))))
        with zipfile.ZipFile(self.folder / "out/k.whl") as wheel:
            line = record_line("k.so", wheel.read("k.so"))
            self.assertEqual(wheel.read("k-1.dist-info/RECORD").decode(), line + "\n")
        self.assertEqual(self.targets("out/k.whl"), ["compute_80 sm_90"])

    def test_the_mark_of_a_slimming_follows_its_fatbins(self):
        """The linked fatbin moves behind its input, and has lost images."""
        linked = fatbin(*map(cubin, (50, 60, 70, 75, 80)))
        room_for_headers = "-Wl,-soname," + "x" * 400
        self.linked_library("k.so", linked, fatbin(source(80)), flags=[room_for_headers])
        self.tool("slim", "k.so", "--gpu", "A100,H100", "--in-place")
        rows = self.mark_rows()
        self.precompile("k.so")
        self.assertNotEqual(*rows)
        self.assertEqual(self.mark_rows(), rows[::-1])

    def mark_rows(self):
        data = self.read("k.so")
        start = data.index(b"\2\0\0\0fatinspect\0") + 28 + 2 * 4
        return [data[start : start + 3], data[start + 3 : start + 6]]
