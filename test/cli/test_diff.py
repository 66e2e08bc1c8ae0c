"""`diff`."""

import struct

from harness import BUILT, IMAGES, ToolTest, cubin, fatbin, ptx


def with_symbols_defined(elf, prefixes):
    """The symbols whose names start so become absolute ones."""
    symtab, absolute = 2, 0xFFF1
    table, count = struct.unpack_from("<Q12xH", elf, 0x28)
    sections = [struct.unpack_from("<4xI16xQQI", elf, table + 64 * i) for i in range(count)]
    _, start, size, names = next(section for section in sections if section[0] == symtab)
    patched = bytearray(elf)
    for symbol in range(start, start + size, 24):
        if elf.startswith(prefixes, sections[names][1] + struct.unpack_from("<I", elf, symbol)[0]):
            struct.pack_into("<H", patched, symbol + 6, absolute)
    return bytes(patched)


class Diff(ToolTest):
    def diff(self, old, new, *options, status):
        self.write("old.fatbin", old)
        self.write("new.fatbin", new)
        return self.json("diff", "old.fatbin", "new.fatbin", *options, status=status)["findings"]

    def codes(self, old, new, *options, status=1):
        found = self.diff(old, new, *options, status=status)
        return [(f["code"], f["subject"]) for f in found if f["code"] != "size-changed"]

    def test_no_difference(self):
        path = IMAGES / "cubin_80+ptx_80.fatbin"
        self.assertEqual(self.tool("diff", path, path).stdout, "No difference.\n")

    def test_gpus_lost_and_gained(self):
        old, new = fatbin(cubin(70), cubin(80)), fatbin(cubin(80), cubin(90))
        expected = [("gpu-lost", "sm_70"), ("gpu-lost", "sm_75"), ("gpu-gained", "sm_90")]
        self.assertEqual(self.codes(old, new), expected)
        self.assertEqual(self.codes(old, new, "--gpu", "A100,H100", status=0), expected[2:])

    def test_a_gpu_is_lost_also_by_code_that_is_yet_to_be_linked(self):
        unlinked, other = (BUILT / "calls.fatbin").read_bytes(), fatbin(cubin(70))
        self.assertIn(("gpu-lost", "sm_90"), self.codes(unlinked, other, "--gpu", "H100"))
        self.assertIn(("gpu-lost", "sm_90"), self.codes(fatbin(cubin(90)), unlinked, "-gH100"))
        self.assertEqual(self.codes(unlinked, unlinked, "--gpu", "H100", status=0), [])

    def test_so_is_a_kernel_that_waited_for_a_link_and_now_lacks_a_symbol(self):
        lacking = (BUILT / "unresolved_90.cubin").read_bytes()
        complete = with_symbols_defined(lacking, (b"missing_", b"_Z16missing_"))
        found = self.diff(complete, lacking, "-gH100", status=1)
        (lost,) = (finding for finding in found if finding["severity"] == "error")
        self.assertEqual(lost["code"], "kernels-lost")
        self.assertEqual(lost["message"], "It lost 3 working kernels.")

    def test_native_turned_jit(self):
        old, new = fatbin(cubin(80), cubin(90, 118), ptx(80)), fatbin(cubin(80), ptx(80))
        self.assertEqual(self.codes(old, new, "--gpu", "H100,A100")[0], ("native-to-jit", "sm_90"))
        self.assertEqual(
            self.codes(new, old, "-g", "H100", status=0)[0], ("jit-to-native", "sm_90")
        )

    def test_bytes_per_arch(self):
        found = self.diff(fatbin(cubin(80)), fatbin(cubin(80)) * 2, status=0)
        sizes = [(f["subject"], f["expected_size"], f["found_size"]) for f in found]
        self.assertEqual(sizes, [("sm_80", 2744, 5488)])

    def test_a_raised_driver_floor(self):
        old, new = fatbin(cubin(80, toolkit=118)), fatbin(cubin(80, toolkit=120))
        self.assertEqual(self.codes(old, new), [("driver-raised", "12.0")])
        self.assertEqual(self.codes(new, old, status=0), [("driver-lowered", "11.0")])

    def test_kernels_lost(self):
        found = self.diff(fatbin(ptx(80, kernels="ab")), fatbin(ptx(80, kernels="bc")), status=1)
        self.assertEqual(
            [(f["code"], f["kernels"]) for f in found],
            [("kernels-lost", ["a"]), ("kernels-gained", ["c"])],
        )

    def test_a_kernel_lost_or_emptied_on_one_gpu_only(self):
        old = fatbin(ptx(75, kernels="ab"), ptx(80, kernels="ab"))
        for on_75 in (ptx(75, kernels="a"), ptx(75, kernels="ab", body="trap;")):
            found = self.diff(old, fatbin(on_75, ptx(80, kernels="ab")), status=1)[0]
            self.assertRegex(found["message"], r"It lost \d working kernels? on sm_75\.")

    def kernel_findings(self, *args, status):
        found = self.json("diff", *args, status=status)["findings"]
        return [(f["code"], f["kernels"]) for f in found if "kernels" in f]

    def test_a_family_loses_only_as_many_as_it_has_fewer(self):
        def gemms(*arguments):
            return [f"_Z4gemmI{argument}Evv" for argument in arguments]

        self.write("float", fatbin(ptx(80, kernels=gemms("f"))))
        self.write("int", fatbin(ptx(80, kernels=gemms("i"))))
        self.assertEqual(
            self.kernel_findings("float", "int", status=0), [("kernels-changed", gemms("f"))]
        )
        self.write("old", fatbin(ptx(80, kernels=gemms("dLi1E", "fLi1E", "iLi1E", "s"))))
        self.write("new", fatbin(ptx(80, kernels=gemms("dLi2E", "iLi2E", "s"))))
        self.assertEqual(
            self.kernel_findings("old", "new", status=1),
            [("kernels-lost", gemms("fLi1E")), ("kernels-changed", gemms("dLi1E", "iLi1E"))],
        )

    def test_a_kernel_in_another_file_has_moved(self):
        def release(name, **files):
            for file, (arch, kernels) in files.items():
                self.write(f"{name}/{file}.fatbin", fatbin(ptx(arch, kernels=kernels)))
            return name

        old = release("old", one=(80, "ab"), two=(80, "c"))
        for name, files, code, status in [
            ("moved", {"two": (80, "bc")}, "kernels-moved", 0),
            ("to a new file", {"two": (80, "c"), "three": (80, "b")}, "kernels-moved", 0),
            ("for fewer GPUs", {"two": (80, "c"), "three": (90, "b")}, "kernels-lost", 1),
        ]:
            with self.subTest(name):
                new = release(name, one=(80, "a"), **files)
                self.assertEqual(self.kernel_findings(old, new, status=status), [(code, ["b"])])
        had_it = release("had it", one=(80, "ab"), two=(80, "bc"))
        self.assertEqual(self.kernel_findings(had_it, "moved", status=1), [("kernels-lost", ["b"])])

    def test_a_changed_hash_is_no_loss(self):
        old, new = (
            fatbin(ptx(80, kernels=[f"_ZN16_GLOBAL__N__{h}1kEv"])) for h in ("aaaa", "bbbb")
        )
        self.assertEqual(self.codes(old, new, status=0), [])

    def test_an_added_arch_renames_cub_kernels_and_is_no_loss(self):
        for scope in ("CUB_200802_SM_800", "_V_300001_SM_800", "THRUST_200802_SM_800"):
            old, new = (
                fatbin(ptx(80, kernels=[f"_ZN3cub{len(name)}{name}4scanEv"]))
                for name in (scope, scope + "_900")
            )
            self.assertEqual(self.codes(old, new, status=0), [])

    def test_folders_pair_files_by_stable_names(self):
        for name in ("v1/lib/a.so.1", "v1/m.cpython-310-x.so", "v1/gone.so"):
            self.library(name, fatbin(cubin(80)))
        for name in ("v2/lib/a.so.2", "v2/m.cpython-312-x.so", "v2/new.so"):
            self.library(name, fatbin(cubin(80)))
        found = [
            (f["code"], f["path"]) for f in self.json("diff", "v1", "v2", status=1)["findings"]
        ]
        self.assertEqual(found, [("file-lost", "v1/gone.so"), ("file-gained", "v2/new.so")])

    def test_damage_outranks_the_answer(self):
        good = IMAGES / "cubin_90+ptx_90.fatbin"
        for bad in ("absent", IMAGES / "cubin_90+ptx_80@first-spoilt-zstd.fatbin"):
            self.assertIn("not complete", self.tool("diff", good, bad, status=3).stdout)
