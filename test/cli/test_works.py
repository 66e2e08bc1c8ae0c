"""The answer `works`: what passes by default, which driver it names, and how it is shown."""

from harness import BUILT, IMAGES, ToolTest, cubin, entry, fatbin, ptx
from test_gaps import GapTest, code

STRICT = ("--deny", "specialised")
NEW_PTX = (9, 2)  # needs driver 595


def data(section, *parts):
    """Assembly for a section that holds these bytes."""
    text = f'.section {section},"a"\n'
    return text + "".join(f".balign 8\n.byte {','.join(map(str, part))}\n" for part in parts)


class WorksTest(GapTest):
    def holding(self, name, registered, embedded, more=""):
        source = '.section .note.GNU-stack,"",%progbits\n' + data(".nv_fatbin", *registered)
        return self.assemble(name, source + data(".rodata", *embedded) + more, "-shared")

    def answers(self, path, gpus):
        """As "yes 525". The summary, check and the exit status must agree on them."""
        whole = self.json(path, "--gpu", gpus)
        passes = whole["works"] not in ("no", "unsure")
        checked = self.json("check", path, "--gpu", gpus, status=0 if passes else 1)
        self.assertEqual(checked["verdicts"], whole["verdicts"])
        self.assertEqual(checked["works"], whole["works"])
        return [f"{v['works']} {v['works_from_driver'] or ''}".strip() for v in whole["verdicts"]]


class Answers(WorksTest):
    def test_each_value(self):
        self.built("d/main.so", **self.sound(), late=code("late", 80, 90, 120))
        self.built("d/fast.so", fast=code("fast", "90a"))
        self.library("jit.so", fatbin(cubin(80), ptx(80, NEW_PTX)))
        self.assertEqual(self.answers("d", "A100,T4,B200"), ["yes 525", "unsure", "no"])
        self.assertEqual(self.answers("jit.so", "A100,H100"), ["yes 525", "after-jit 595"])
        for command in ([], ["check"], ["list"]):
            files = self.json(*command, "d", "--gpu", "A100")["files"]
            self.assertEqual([f["verdicts"][0]["works"] for f in files], ["not-needed", "yes"])

    def test_intended_gaps_pass_and_the_strict_gate_fails_them(self):
        self.built("sound.so", **self.sound())
        self.built("bug.so", **self.sound(), norm=code("norm", 80))
        text = self.tool("check", "sound.so", "--gpu", "T4,A100").stdout
        self.assertIn("Not shown: 1 intended gap; --all lists them.\n", text)
        (finding,) = self.json("check", "sound.so", "--gpu", "A100")["findings"]
        self.assertEqual((finding["code"], finding["severity"]), ("specialised", "note"))
        for word in ("specialised", "intended"):
            text = self.tool("check", "sound.so", "-gA100", "--deny", word, status=1).stdout
            self.assertIn("works, from driver 525, but fails the check: specialised", text)
        self.tool("check", "bug.so", "--gpu", "H100", status=1)

    def test_a_library_without_kernels_fails_only_the_strict_gate(self):
        self.library("k.so", fatbin(ptx(90, kernels=())))
        self.assertEqual(self.answers("k.so", "A100"), ["not-needed"])
        self.tool("check", "k.so", "--gpu", "A100", *STRICT, status=1)

    def test_a_whole_file_that_is_not_needed_is_named(self):
        self.built("d/main.so", **self.sound())
        self.built("d/fast.so", fast=code("fast", "90a"))
        self.assertIn("on every GPU: fast.so\n", self.tool("check", "d", "-gA100").stdout)

    def test_device_functions_that_wait_for_a_link_need_their_jit(self):
        functions = fatbin(ptx(90, kernels=()))
        self.library("k.o", functions, section="__nv_relfatbin", flags=["-c"])
        self.assertEqual(self.answers("k.o", "H100,A100"), ["after-jit 520", "no"])

    def test_bare_lto_ir_is_skipped_with_a_warning_whatever_its_name(self):
        self.library("d/k.so", fatbin(cubin(80)))
        self.write("d/device.ltoir.fatbin", b"\xed\x43\x4e\x7f" + bytes(range(99)))
        self.assertIn("LTO-IR", self.tool("check", "d", "--gpu", "A100").stderr)
        self.tool("doctor", "d", "--gpu", "A100")

    def test_a_strict_baseline_is_not_called_unused_by_a_check_that_is_not_strict(self):
        self.built("k.so", **self.sound())
        self.tool("check", "k.so", "-gA100", *STRICT, "--write-baseline", "known")
        self.tool("check", "k.so", "-gA100", *STRICT, "--baseline", "known")
        self.assertNotIn("unused", self.tool("check", "k.so", "-gA100", "--baseline=known").stdout)

    def test_a_file_that_cannot_be_read_leaves_the_whole_unsure(self):
        self.library("d/good.so", fatbin(cubin(80)))
        self.write("d/cut.fatbin", fatbin(cubin(80))[:-8])
        self.assertEqual(self.json("d", "--gpu", "A100", status=3)["works"], "unsure")
        self.write("d/cut.fatbin", fatbin(cubin(80)))
        self.write("d/libcudart.so.12", "an error page")
        text = self.tool("doctor", "d", "--gpu", "A100", status=3).stdout
        self.assertIn("GPU code: unsure\n", text)
        self.assertIn("Cause:    libcudart.so.12: ", text)

    def test_a_pass_names_its_driver(self):
        for name in "ab":
            self.library(f"d/{name}.so", fatbin(cubin(80), ptx(80, NEW_PTX)))
        for command in ([], ["check"], ["doctor"], ["check", "--markdown", "-"]):
            self.assertIn("from driver 595", self.tool(*command, "d", "--gpu", "H100").stdout)

    def test_a_package_works_from_the_driver_of_its_oldest_build(self):
        self.library("d/libk_cuda118.so", fatbin(cubin(80, 118)))
        self.library("d/libk_cuda124.so", fatbin(cubin(80, 124)))
        self.assertEqual(self.answers("d", "A100,A100@450"), ["yes 450"] * 2)
        self.library("d/libk_cuda124.so", code("other", 80))  # which no older build stands in for
        self.assertEqual(self.answers("d", "A100,A100@450"), ["yes 525", "no"])

    def test_a_build_with_machine_code_spares_the_jit_of_another(self):
        self.library("d/libk_cuda118.so", fatbin(ptx(80)))
        self.library("d/libk_cuda124.so", fatbin(cubin(90)))
        self.assertEqual(self.answers("d", "H100,A100"), ["yes 525", "after-jit 450"])

    def test_the_spare_ptx_of_an_nvidia_library_needs_no_jit_and_no_driver(self):
        spare = fatbin(ptx(75, (8, 8), ["spare"]))
        self.library("libcublas.so.12", fatbin(cubin(70), cubin(80), ptx(80)), spare)
        self.assertEqual(
            self.answers("libcublas.so.12", "A100,A100@525,H100"),
            ["yes 525", "yes 525", "after-jit 575"],
        )


class EmbeddedCode(WorksTest):
    def ops(self, *images):
        return [
            fatbin(*(ptx(arch, version, [f"op{i}"]) for arch, version in images)) for i in "abc"
        ]

    def test_its_own_counts(self):
        self.holding("k.so", [code("fill", 80, 90)], self.ops((80, NEW_PTX)))
        self.assertEqual(self.answers("k.so", "H100@595,H100@580"), ["after-jit 595", "no"])
        (verdict,) = self.json("k.so", "--gpu", "H100@595")["files"][0]["verdicts"]
        self.assertEqual(verdict["verdict"], "jit")
        self.tool("doctor", ".", "--gpu", "H100@580", status=1)

    def test_a_little_ptx_beside_machine_code_is_no_jit_but_sets_the_driver(self):
        self.holding("k.so", [code(name, 80) for name in "ab"], self.ops((70, NEW_PTX))[:1])
        self.assertEqual(self.answers("k.so", "A100,A100@580"), ["yes 595", "no"])

    def test_the_host_code_picks_among_copies(self):
        copies = [code("fmha", 75), code("fmha", 80), fatbin(ptx(70, NEW_PTX, ["fmha_"]))]
        self.holding("k.so", [code(name, 70, 80) for name in "ab"], copies)
        self.assertEqual(self.answers("k.so", "A100@535"), ["yes 525"])

    def test_cubins_for_newer_gpus_do_not_outvote_the_registered_code(self):
        self.holding("k.so", [code("fill", 70, 90)], [code(f"op{i}", 80) for i in range(9)])
        self.assertEqual(self.answers("k.so", "V100,H100"), ["yes 525", "no"])

    def test_it_does_not_stand_in_for_registered_code(self):
        self.holding("k.so", [code("a", 70, 80), code("fill", 70)], [code("fill", 80)])
        self.assertEqual(self.answers("k.so", "A100"), ["no"])

    def test_an_image_for_orin_beside_one_for_ada_is_no_doubt(self):
        self.library("libcufft.so.12", code("a", 87), code("b", 89), section=".rodata")
        self.assertEqual(self.answers("libcufft.so.12", "L4,V100"), ["yes 525", "no"])

    def test_it_needs_the_driver_of_the_runtime_that_loads_it(self):
        self.holding("k.so", [fatbin(ptx(80, (8, 4), ()))], [fatbin(cubin(80, 118))])
        self.assertEqual(self.answers("k.so", "A100,A100@470"), ["yes 525", "no"])

    def test_ptx_for_optix_is_not_for_the_driver(self):
        text = ".version 7.6\n.target sm_50\n.visible .entry __raygen__rg()\n{\nret;\n}\n\0"
        self.library("k.so", text.encode(), section=".rodata")
        (verdict,) = self.json("k.so", "--gpu", "T4")["files"][0]["verdicts"]
        self.assertEqual((verdict["reason"], verdict["advice"]), ("not-for-driver", ""))
        self.assertEqual(self.answers("k.so", "T4"), ["not-needed"])
        self.assertIn("OptiX", self.tool("k.so", "--gpu", "T4").stdout)


class Evidence(WorksTest):
    def test_a_source_named_for_other_gpus_may_skip_one_that_has_its_own(self):
        ada = {"sm89_gemm": code("ada", 89, 120)}
        self.built("k.so", **self.sound(), **ada, sm80_gemm=fatbin(ptx(80, kernels=["general"])))
        self.assertEqual(self.answers("k.so", "H200@580"), ["after-jit 525"])
        self.built("alone.so", **self.sound(), **ada, sm80_norm=fatbin(ptx(80, kernels=["norm"])))
        self.assertEqual(self.answers("alone.so", "H200@580"), ["no"])

    def missing(self, *strings):
        images = fatbin(ptx(75, kernels=["_Z1kv", "_Z3oldv"]), ptx(80, kernels=["_Z1kv"]))
        self.holding("k.so", [images], [text.encode() + b"\0" for text in strings])
        findings = self.json("check", "k.so", "--gpu", "A100")["findings"]
        return [name for finding in findings for name in finding["kernels"]]

    def test_a_kernel_that_the_host_never_registers_is_not_missing(self):
        self.assertEqual(self.missing("_Z1kv"), [])
        self.assertEqual(self.missing("_Z1kv", "_Z3oldv"), ["_Z3oldv"])
        last = self.tool("check", "k.so", "--gpu", "A100").stdout.splitlines()[-1]
        self.assertIn("1 warning: 1 single kernel is missing", last)

    def test_a_name_counts_as_registered_where_the_host_code_does_not_tell(self):
        self.assertEqual(self.missing("unrelated"), ["_Z3oldv"])
        self.assertEqual(self.missing("_Z1kv", "_Zstored_as_the_end_of_Z3oldv"), ["_Z3oldv"])

    def test_a_tile_kernel_without_code_is_a_gap(self):
        records = '.section .nvFatBinSegmentAlt,"aw"\n.quad 0\n'
        fatbins = [fatbin(ptx(75, kernels=["_Z2skPf"])), fatbin()]
        self.holding("k.so", fatbins, [b"_Z2skPf\0_ZN2ns8variableE\0"], records)
        self.tool("check", "k.so", "--gpu", "H100")
        self.holding("k.so", fatbins, [b"_Z2skPf\0_Z2tkPf\0"], records)
        self.assertIn("tk(float*)", self.tool("check", "k.so", "--gpu", "H100", status=1).stdout)


class Verdicts(ToolTest):
    def verdicts(self, path, gpus):
        found = self.json("list", path, "--gpu", gpus)["files"][0]["verdicts"]
        return [f"{each['verdict']} {each['reason']}" for each in found]

    def test_a_cubin_that_lacks_a_symbol_is_not_native(self):
        all_kernels = self.verdicts(IMAGES / "cubin-extern_90.cubin", "H100")
        self.assertEqual(all_kernels, ["none unresolved-symbol"])
        some = self.verdicts(BUILT / "unresolved_90.cubin", "H100")
        self.assertEqual(some, ["unknown needs-linking"])

    def test_concatenated_entries_are_read_from_driver_595(self):
        self.assertEqual(
            self.verdicts(BUILT / "concat_80_90.fatbin", "H200@595,H200@590,H200@580"),
            ["native cubin-fits", "unknown driver-unsettled", "none entry-too-new"],
        )

    def test_relocatable_ptx_is_no_doubt_below_its_arch(self):
        path = self.write("k.fatbin", fatbin(cubin(80), entry(0x40, 80, (9, 0), b"?")))
        self.assertEqual(
            self.verdicts(path, "T4,H100"), ["none no-image", "unknown undecoded-entry"]
        )


class Text(WorksTest):
    def test_a_gap_is_printed_once_with_all_its_gpus(self):
        self.built("k.so", **self.sound(), norm=code("norm", 80))
        for command, status in ((["check"], 1), ([], 0)):
            text = self.tool(*command, "k.so", "-gT4,H100,RTX 5090", status=status).stdout
            self.assertEqual(text.count("norm.cu"), 1, text)
            self.assertIn("norm.cu lacks sm_75, sm_90, sm_120", text)
            self.assertIn("On sm_75, nothing shows", text)
            self.assertIn("On sm_90, sm_120, that is a fault", text)
            self.assertIn('TORCH_CUDA_ARCH_LIST="7.5;9.0;12.0"', text)

    def test_the_summary_gives_the_worst_reason_first(self):
        self.built("d/a.so", **self.sound(), late=code("late", 80, 90))
        self.built("d/b.so", **self.sound(), holed=code("holed", 60, 90))
        text = self.tool("d", "--gpu", "T4").stdout
        self.assertLess(text.index("holed.cu"), text.index("late.cu"))

    def test_sources_without_names_are_counted(self):
        unnamed = '.section .note.GNU-stack,"",%progbits\n' + data(
            ".nv_fatbin", *[code("n", 80)] * 4
        )
        self.built("k.so", self.assemble("u.o", unnamed, "-c"), **self.sound(), norm=code("n", 80))
        text = self.tool("check", "k.so", "--gpu", "H100", status=1).stdout
        self.assertIn("norm.cu and 4 unnamed sources lack sm_90", text)

    def test_intended_gaps_are_left_out_where_the_driver_is_at_fault(self):
        self.built("k.so", **self.sound())
        text = self.tool("check", "k.so", "--gpu", "A100@470", status=1).stdout
        self.assertIn("Upgrade to driver 525", text)
        self.assertNotIn("will not help", text)

    def test_many_equal_files_are_folded(self):
        for number in range(200):
            self.write(f"d/k{number}.fatbin", fatbin(cubin(90)))
        done = self.tool("d", "--gpu", "A100")
        lines = done.stdout.splitlines()
        self.assertEqual((lines[2], done.stderr), ("On A100 (sm_80): does not work", ""))
        self.assertLess(len(lines), 40)
        self.assertRegex(done.stdout, r"200 fatbin files +12\.4 +200 ")
        text = self.tool("check", "d", "--gpu", "A100", status=1).stdout
        self.assertIn("190 more findings like those above", text)
        for command, status in ((["check"], 1), ([], 0)):
            self.assertIn("k77.", self.tool(*command, "d", "-gA100", "--all", status=status).stdout)

    def test_many_gaps_with_one_remedy_are_folded(self):
        gaps = {f"op{i}": code("abcdefghi"[i] * 3, 80) for i in range(9)}
        self.built("k.so", **self.sound(), **gaps)
        text = self.tool("check", "k.so", "--gpu", "H100", status=1).stdout
        self.assertIn("4 more findings like those above", text)

    def test_packages_that_fare_alike_share_a_row(self):
        for name, archs in (("a", (75, 80, 90)), ("b", (75, 80, 90)), ("c", (80,))):
            self.library(f"site-packages/{name}/k.so", code("k", *archs))
        done = self.tool("site-packages")
        self.assertRegex(
            done.stdout, r"c +works on A100 \(8.0\) to RTX 4090 \(8.9\)\n  a, b +works on T4 "
        )
        self.assertEqual(done.stderr, "")

    def test_a_cell_of_the_matrix_gives_the_worst_error(self):
        stubs = (BUILT / "stubs.fatbin").read_bytes()
        self.library("k.so", stubs, code("wgmma", "90a"))
        options = ("-gT4", "--no-stubs", *STRICT, "--markdown", "-")
        self.assertIn("| :x: stub |", self.tool("check", "k.so", *options, status=1).stdout)
