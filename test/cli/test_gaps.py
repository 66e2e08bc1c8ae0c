"""How gaps are reported: by source file, by package, and for each host processor."""

import struct

from harness import BUILT, ToolTest, entry, fatbin, image, ptx

SPECIFIC = 0x100011  # the flags of an entry with an `a` target
ALLOW = ("--allow", "specialised")


def code(name, *archs):
    """A fatbin with a cubin for each arch, whose kernel has a name of five letters."""
    entries = []
    for arch in map(str, archs):
        number = int(arch.rstrip("a"))
        data = bytearray(image("cubin_90_124.cubin").replace(b"probe", f"{name:_<5.5}".encode()))
        data[48] = data[50] = number
        struct.pack_into("<I", data, 20, 124)
        entries.append(entry(2, number, (1, 7), bytes(data), SPECIFIC if "a" in arch else 0x11))
    return fatbin(*entries)


class GapTest(ToolTest):
    def built(self, name, *flags, **sources):
        """A library of an object for each source, with symbols as nvcc gives them."""
        objects = []
        for source, data in sources.items():
            text = f'.file "tmpxft_00001a2b_00000000-6_{source}.compute_90.cudafe1.cpp"\n'
            text += '.section .note.GNU-stack,"",%progbits\n.section .nv_fatbin,"a"\n'
            text += f".balign 8\nfatbinData: .byte {','.join(map(str, data))}\n"
            objects.append(self.assemble(f".objects/{source}.o", text, "-c"))
        return self.assemble(
            name, '.section .note.GNU-stack,"",%progbits\n', "-shared", *objects, *flags
        )

    def sound(self):
        sources = {name: code(name, 75, 80, 90, 120) for name in ("relu", "softmax", "reduce")}
        return {**sources, "wgmma": code("wgmma", "90a")}


class Sources(GapTest):
    def test_the_evidence_does_not_depend_on_which_thread_read_a_file(self):
        command = ("check", BUILT, "--gpu", "T4,H100", "--json")
        alone = self.tool(*command, "-j1", status=1).stdout
        for _ in range(12):
            self.assertTrue(self.tool(*command, "-j4", status=1).stdout == alone)

    def test_a_forgotten_arch_fails_by_name_beside_specialised_code(self):
        self.built("sound.so", **self.sound())
        self.built("bug.so", **self.sound(), layernorm=code("ln", 80, 90))
        text = self.tool("check", "sound.so", "--gpu", "T4", "--all").stdout
        self.assertRegex(text, "wgmma.cu lacks sm_75.*only `a` or `f` targets")
        for gpu, arch, intent in (("T4", 75, "undecided"), ("RTX 5090", 120, "fault")):
            text = self.tool("check", "bug.so", "--gpu", gpu, *ALLOW, status=1).stdout
            self.assertIn(f"layernorm.cu lacks sm_{arch}", text)
            self.assertIn("Kernel: ln___", text)
            self.assertNotIn("wgmma", text)
            gaps = self.json("bug.so", "--gpu", gpu)["files"][0]["verdicts"][0]["gaps"]
            self.assertEqual(
                [(gap["sources"], gap["intent"]) for gap in gaps],
                [(["layernorm.cu"], intent), (["wgmma.cu"], "intended")],
            )

    def test_list_and_size_name_the_source_unless_it_was_stripped(self):
        self.built("k.so", **self.sound())
        self.assertIn("registered, from softmax.cu", self.tool("list", "k.so").stdout)
        rows = self.json("size", "k.so", "--by", "source")["by_source"]
        self.assertEqual(
            {row["name"]: row["count"] for row in rows},
            {"relu.cu": 4, "softmax.cu": 4, "reduce.cu": 4, "wgmma.cu": 1},
        )
        self.built("stripped.so", "-s", **self.sound())
        fatbins = self.json("list", "stripped.so")["files"][0]["fatbins"]
        self.assertEqual([fatbin["source"] for fatbin in fatbins], [None] * 4)

    def test_a_baseline_accepts_a_gap_whose_intent_is_now_judged_otherwise(self):
        self.built("k.so", **self.sound(), layernorm=code("ln", 80, 90))
        lines = "k.so specialised sm_75 ln___\nk.so no-image sm_75 wgmma\n"
        self.write("old", f"fatinspect-baseline 1\n{lines}")
        text = self.tool("check", "k.so", "--gpu", "T4", "--baseline", "old").stdout
        self.assertNotIn("baseline-unused", text)


class Packages(GapTest):
    def own_and_vendored(self, path):
        own = {f"own{i}": code(f"own{i}", 80, 90) for i in range(4)}
        self.built(path, **own, vendored=code("vendor", 35, 75, 80, 90))

    def test_own_kernels_beside_a_wider_dependency(self):
        self.own_and_vendored("env/lib/libown.so")
        for command in (["check", *ALLOW], ["doctor"]):
            findings = self.json(*command, "env", "--gpu", "T4", status=1)["findings"]
            self.assertEqual({found["evidence"] for found in findings}, {"most-kernels"})

    def test_an_undecided_gap_is_a_warning_and_no_all_clear(self):
        self.built("env/lib/libk.so", **self.sound(), layernorm=code("ln", 80, 90))
        report = self.json("doctor", "env", "--gpu", "T4")
        (finding,) = report["findings"]
        self.assertEqual((finding["severity"], finding["sources"]), ("warning", ["layernorm.cu"]))
        self.assertIn("If the program calls these kernels", finding["remedy"])
        self.assertNotIn("support each GPU", report["conclusion"])

    def test_a_name_like_nvidias_gains_nothing(self):
        sources = {"wide": code("wide", 75, 80, 90), "narrow": code("narrow", 75, 80)}
        for name, status in (("libmine.so", 1), ("libcudnn_myplugin.so", 1), ("libcudnn.so", 0)):
            self.built(f"{name}.d/lib/{name}", **sources)
            self.tool("doctor", f"{name}.d", "--gpu", "H100", status=status)
        self.built("renamed/lib/libcudnn.so", "-Wl,-soname,libmine.so", **sources)
        self.tool("doctor", "renamed", "--gpu", "H100", status=1)

    def test_the_packages_of_an_environment_do_not_excuse_each_other(self):
        self.built("site/ops/main.so", **self.sound())
        self.built("site/ops/fast.so", fast=code("fast", "90a"))
        self.built("site/solo/only.so", only=code("only", "90a"))
        self.write("site/ops-1.dist-info/RECORD", "ops/main.so,,\nops/fast.so,,\n")
        self.write("site/solo-1.dist-info/RECORD", "solo/only.so,,\n")
        for command in (["check", *ALLOW], ["doctor"]):
            findings = self.json(*command, "site", "--gpu", "T4", status=1)["findings"]
            errors = [each for each in findings if each["severity"] == "error"]
            failing = [each["path"].split("site/")[1] for each in errors if not each["accepted"]]
            self.assertEqual(failing, ["solo/only.so"])
        text = self.tool("site", "--gpu", "T4,H100").stdout
        self.assertRegex(text, r"\n  solo +works on H100, from driver 525; does not work on T4\n")
        self.assertRegex(text, r"\n  ops +works on T4, H100, from driver 525\n")
        self.assertRegex(self.tool("site").stdout, r"\n  solo +works on H100 \(9.0\)\n")
        packages = self.json("site", "--gpu", "T4")["packages"]
        self.assertEqual([each["verdicts"][0]["runs"] for each in packages], [True, False])

    def test_one_file_does_not_speak_for_its_package(self):
        path = self.built("site-packages/ops/main.so", **self.sound())
        self.assertEqual(self.json(path, "--gpu", "T4")["packages"], [])
        (package,) = self.json(path.parent, "--gpu", "T4")["packages"]
        self.assertEqual((package["name"], package["verdicts"][0]["works"]), ("ops", "yes"))

    def test_loose_cubins_are_one_finding(self):
        for arch in (90, 100):
            for name in ("gemm", "conv"):
                self.write(f"env/sm{arch}/{name}.fatbin", code(name, arch))
        self.tool("doctor", "env", "--gpu", "H100")
        (finding,) = self.json("doctor", "env", "--gpu", "A100", status=1)["findings"]
        self.assertIn("3 more standalone files", finding["message"])

    def test_a_table_shows_the_targets_of_most_kernels(self):
        self.own_and_vendored("d/libown.so")
        self.built("d/other.so", other=code("other", 75))
        self.assertRegex(self.tool("d").stdout, r"libown.so .*kB +80 90 \.\.\.\n")
        self.assertEqual(self.json("d")["files"][0]["main_targets"], ["sm_80", "sm_90"])

    def test_cmakes_own_files_are_left_out_aloud(self):
        self.built("build/libk.so", k=code("k", 80, 90))
        self.built("build/CMakeFiles/3.25.1/CompilerIdCUDA/a.out", probe=code("probe", 52))
        done = self.tool("check", "build", "--archs", "8.0 9.0", "--no-surplus", "--gpu", "A100")
        self.assertIn("build/CMakeFiles: skipped", done.stderr)
        self.tool("check", "build/CMakeFiles", "--gpu", "A100", status=1)
        self.write("build/CMakeFiles/probe.fatbin", code("probe", 52))
        self.tool("doctor", "build", "--gpu", "A100")


class Hosts(GapTest):
    def test_a_diff_leaves_out_gpus_that_the_file_cannot_meet(self):
        old = self.built("a.so", k=code("k", 80, 87, 120))
        if self.json("list", old)["files"][0]["machine"] != "x86-64":
            self.skipTest("the linker here makes no x86-64 files")
        self.built("b.so", k=code("k", 80, 120))
        text = self.tool("check", "a.so", "--gpu", "DGX Spark", status=1).stdout
        self.assertIn("Use a build for aarch64", text)
        self.tool("check", "a.so", "--gpu", "sm_121")
        self.tool("diff", "a.so", "b.so")
        self.assertIn("wrong-host", self.tool("diff", "a.so", "b.so", "--gpu", "GH200").stdout)
        self.tool("diff", "a.so", "b.so", "--gpu", "sm_87", status=1)

    def test_a_library_that_was_never_device_linked(self):
        text = '.section .note.GNU-stack,"",%progbits\n.data\n.quad __cudaRegisterLinkedBinary_k\n'
        for section in ("__nv_relfatbin", ".nv_fatbin"):
            text += (
                f'.section {section},"a"\n.balign 8\n.byte {",".join(map(str, fatbin(ptx(80))))}\n'
            )
            self.assemble("k.so", text, "-shared")
            (finding,) = self.json("check", "k.so", "--gpu", "A100", *ALLOW, status=1)["findings"]
            self.assertEqual(finding["code"], "not-device-linked")
            self.assertIn("Add the device link", finding["remedy"])
            self.tool("check", "k.so", "--max-size", "1G", status=1)

    def test_the_ptx_of_a_device_links_inputs_meets_an_arch_list(self):
        self.linked_library("k.so", code("k", 80), fatbin(ptx(80)), fatbin(ptx(75), ptx(80)))
        self.tool("check", "k.so", "--archs", "8.0+PTX", "--no-surplus", "--newest-ptx")
        self.linked_library("k.so", code("k", 80), fatbin(ptx(80)), code("k", 80))
        self.tool("check", "k.so", "--newest-ptx", status=1)
