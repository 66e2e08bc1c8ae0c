"""`check`: policies, arch lists and baselines."""

import codecs
import os
import struct
from xml.etree import ElementTree

from harness import BUILT, IMAGES, TOOL, ToolTest, cubin, entry, fatbin, ptx


class CheckTest(ToolTest):
    def findings(self, *args, status=1):
        found = self.json("check", *args, status=status)["findings"]
        return [
            (f["code"], f["subject"])
            for f in found
            if f["severity"] == "error" and not f["accepted"]
        ]


class Policies(CheckTest):
    def setUp(self):
        super().setUp()
        self.library("lib.so", fatbin(cubin(70), cubin(80), ptx(80, (8, 4))))

    def test_exit_statuses(self):
        self.library("host.so")
        self.tool("check", "lib.so", "host.so", "--gpu", "V100,H100")
        self.tool("check", "lib.so", "--gpu", "P100", status=1)
        self.tool("check", "lib.so", "--gpu", "Orin", "--disable-jit", status=1)
        self.tool("check", "lib.so", "absent.so", "--gpu", "P100", status=3)
        self.tool("check", "host.so", "--gpu", "P100", status=4)
        self.tool("check", "lib.so", status=5)
        self.tool("check", "lib.so", "--archs", "7.0")

    def test_a_finding_has_a_code_a_file_kernels_and_a_remedy(self):
        found = self.json("check", "lib.so", "--gpu", "H100", "--driver", "535", status=1)[
            "findings"
        ]
        self.assertEqual(
            [(f["code"], f["path"], f["kernels"]) for f in found],
            [("ptx-too-new", "lib.so", ["probe"])],
        )
        self.assertIn("Upgrade to driver 550", found[0]["remedy"])

    def test_no_jit_and_no_stubs(self):
        self.assertEqual(self.findings("lib.so", "-g", "A100,H100", "--no-jit"), [("jit", "sm_90")])
        self.write("stub", fatbin(ptx(75, body="trap;"), ptx(80)))
        self.tool("check", "stub", "--gpu", "T4,A100")
        self.assertEqual(self.findings("stub", "-g", "T4,A100", "--no-stubs"), [("stub", "sm_75")])

    def test_the_advice_on_a_stub_goes_by_its_own_image(self):
        real = fatbin(ptx(86, kernels=["real"]))
        for arch, advice in (80, "Build the code for exactly sm_86"), (86, "__CUDA_ARCH__"):
            self.library("k.so", real, fatbin(ptx(arch, body="trap;"), ptx(90)))
            (finding,) = self.json("check", "k.so", "-gA10", "--no-stubs", status=1)["findings"]
            self.assertIn(advice, finding["remedy"])

    def test_deep_checks_each_kernel(self):
        for name, code in [
            ("cubin-extern_90", "unresolved-symbol"),
            ("cubin-other_90+ptx_80", "kernel-missing"),
        ]:
            found = self.findings(IMAGES / f"{name}.fatbin", "--gpu", "H100", "--deep")
            self.assertEqual(found, [(code, "sm_90")])

    def test_a_fatbin_file_that_lacks_a_symbol_fails(self):
        found = self.findings(IMAGES / "cubin-extern_90.fatbin", "--gpu", "H100")
        self.assertEqual(found, [("unresolved-symbol", "sm_90")])

    def test_an_unlinked_cubin_with_data_is_a_warning(self):
        calls = self.library("libcalls.so", (BUILT / "calls.fatbin").read_bytes())
        self.assertIn(
            "built with -rdc and not linked", self.tool("check", calls, "-g", "H100").stdout
        )
        self.assertEqual(self.findings(calls, "-g", "H100", "--deep"), [("needs-linking", "sm_90")])

    def test_such_a_cubin_as_a_file_is_never_said_to_run(self):
        self.tool("extract", BUILT / "calls.fatbin", "-o", "out")
        (alone,) = self.folder.glob("out/**/*sm_90*.cubin")
        behind_a_linked_one = fatbin(cubin(80), entry(2, 90, (1, 8), alone.read_bytes()))
        mixed = self.write("mixed.fatbin", behind_a_linked_one)
        for path in (alone, BUILT / "calls.fatbin", mixed):
            self.assertEqual(self.findings(path, "-g", "H100"), [("needs-linking", "sm_90")])
            self.assertIn("(sm_90): unsure", self.tool(path, "-g", "H100").stdout)
        self.assertIn("(sm_80): works,", self.tool(mixed, "-g", "A100").stdout)

    def test_relocations_of_shared_memory_need_no_link(self):
        """As in the hand-written kernels of cuBLAS 12, which name undefined symbols there."""
        original = (BUILT / "unresolved_90.cubin").read_bytes()
        data = bytearray(original.replace(b".nv.global.init", b".nv.shared.init"))
        (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
        headers = [table + 64 * index for index in range(count)]
        types = [struct.unpack_from("<I", data, header + 4)[0] for header in headers]
        relocations, initialised_data = 4, 0x70000008
        for header, kind in zip(headers, types):
            if kind == relocations:
                struct.pack_into("<I", data, header + 44, types.index(initialised_data))
        self.write("k.cubin", bytes(data))
        self.assertEqual(self.json("check", "k.cubin", "-gH100", "--deep")["findings"], [])

    def test_allow_covers_only_what_it_names(self):
        whole = fatbin(cubin(60), cubin(90))
        self.library("meant.so", whole, fatbin(cubin(80)))
        self.library("forgot.so", whole, fatbin(cubin(60), cubin(80)))
        self.assertEqual(
            self.findings("meant.so", "-g", "H100", "--deny", "specialised"),
            [("specialised", "sm_90")],
        )
        self.tool("check", "meant.so", "-g", "H100", "--allow", "specialised")
        found = self.findings("forgot.so", "-g", "H100", "--allow", "specialised")
        self.assertEqual(found, [("no-image", "sm_90")])
        self.tool("check", "forgot.so", "-g", "H100", "--allow", "partial")
        self.tool("check", "lib.so", "-g", "P100", "--allow", "partial,unknown", status=1)
        self.tool("check", "lib.so", "-g", "P100", "--allow", "damaged", status=2)

    def test_archs(self):
        self.tool("check", "lib.so", "--archs", "7.0;8.0", "--no-surplus", "--newest-ptx")
        self.assertEqual(
            self.findings("lib.so", "--archs", "8.0;9.0", "--no-surplus", "--newest-ptx"),
            [("arch-missing", "sm_90"), ("arch-surplus", "sm_70"), ("ptx-missing", "compute_90")],
        )

    def test_together_and_floor(self):
        self.library("new.so", fatbin(cubin(90)))
        files = ("lib.so", "new.so")
        self.tool("check", *files, "--archs", "7.0 8.0 9.0", "--together", "--no-surplus")
        self.tool("check", *files, "--archs", "7.0 8.0 9.0", status=1)
        self.tool("check", *files, "--floor", "9.0")
        self.assertEqual(self.findings(*files, "--floor", "sm_70"), [("floor-too-high", "sm_90")])
        self.assertEqual(self.findings("lib.so", "--floor", "75"), [("floor-too-low", "sm_70")])

    def test_max_driver(self):
        self.tool("check", "lib.so", "--max-driver", "525")
        self.assertEqual(
            self.findings("lib.so", "--max-driver", "11.8"), [("needs-newer-driver", "12.0")]
        )
        found = self.findings("lib.so", "--max-driver", "535", "--gpu", "H100")
        self.assertEqual(found, [("needs-newer-driver", "12.4")])

    def test_size_budgets(self):
        size = (self.folder / "lib.so").stat().st_size
        self.tool("check", "lib.so", "--max-size", str(size), "--max-code-size", "5.5KiB")
        found = self.findings("lib.so", "--max-size", str(size - 1), "--max-code-size", "5.5kB")
        self.assertEqual([code for code, _ in found], ["code-over-budget", "size-over-budget"])

    def test_rules_that_lack_their_subject(self):
        self.assertIn(
            "need the key archs", self.tool("check", "lib.so", "--no-surplus", status=2).stderr
        )
        self.tool("check", "lib.so", "--floor", "7.0", "--json", "--junit", "-", status=2)

    def test_junit_and_markdown(self):
        self.library("good.so", fatbin(cubin(60)))
        args = ("check", "lib.so", "good.so", "absent", "-g", "P100", "--junit", "out.xml")
        table = self.tool(*args, "--markdown", "-", status=3).stdout
        self.assertIn("- **no-image** sm_60 in <code>lib.so</code> (probe, 1 kernel): ", table)
        suite = ElementTree.parse(self.folder / "out.xml").getroot()[0]
        found = [(case.get("classname"), [child.tag for child in case]) for case in suite[1:]]
        self.assertEqual(
            suite.find("properties")[0].attrib, {"name": "works on P100 (sm_60)", "value": "no"}
        )
        self.assertEqual(found, [("good.so", []), ("lib.so", ["failure"]), ("absent", ["error"])])


class ArchLists(CheckTest):
    def read(self, text, *options):
        """The targets of a list, from what a file that has none of them is missing."""
        self.write("k", fatbin(cubin(30)))
        found = self.json("check", "k", "--archs", text, *options, status=1)["findings"]
        targets = " ".join(f["subject"] for f in found if f["code"] == "arch-missing")
        return targets + " ?" * any(f["code"] == "ambiguous-list" for f in found)

    def test_spellings(self):
        for text, expected in {
            "8.0;8.6 9.0+PTX": "sm_80 sm_86 sm_90 compute_90",
            ' "8.0 ; 9.0A + ptx;" ': "sm_80 sm_90a compute_90a",
            "5.2(5.0);10.0f": "sm_52 sm_100f",
            "Ampere+Tegra;hopper+PTX": "sm_87 sm_90 compute_90",
            "80-real;90a;100-virtual": "sm_80 sm_90a compute_90a compute_100",
            "-DCMAKE_CUDA_ARCHITECTURES='80'": "sm_80 compute_80",
            "SM_80,sm_90,compute_90,": "sm_80 sm_90 compute_90",
            "-gencode arch=compute_80,code=sm_80 -arch=compute_90": "sm_80 compute_90",
            "-gencode=arch=compute_90,code=[lto_90,compute_90]": "lto_90 compute_90",
            '--generate-code arch=compute_100f,code=\\"sm_100,sm_103\\"': "sm_100f sm_103f",
            "-arch=sm_90a": "sm_90a compute_90a compute_90",
            "-arch compute_80 -code sm_86": "sm_86",
            "-code=sm_80,sm_86 -arch=compute_80": "sm_80 sm_86",
            "-code sm_103 -arch compute_100f": "sm_103f",
            "-gencode code=sm_100,arch=compute_100f -gencode code=sm_90,arch=compute_90": (
                "sm_100f sm_90"
            ),
        }.items():
            with self.subTest(text):
                self.assertEqual(self.read(text), expected)

    def test_where_dialects_differ_it_says_so(self):
        for text, assumed, dialect, other in [
            ("80;90", "sm_80 compute_80 sm_90 compute_90", "nvcc", "sm_80 sm_90"),
            ("Ampere", "sm_80 sm_86 compute_86", "torch-build", "sm_80 sm_86"),
            ("7.5,8.0", "sm_75 sm_80", "tensorflow", "sm_75 sm_80 compute_80"),
            ("sm_80,compute_90", "sm_80 compute_90", "tensorflow", "sm_80 sm_90 compute_90"),
        ]:
            with self.subTest(text):
                self.assertEqual(self.read(text), assumed + " ?")
                self.assertEqual(self.read(text, "--dialect", dialect), other)

    def test_names_in_pytorchs_own_build(self):
        for text, expected in {
            "Blackwell": "sm_100 sm_120",
            "Blackwell+Tegra": "sm_101",
            "Ampere+PTX Pascal+PTX": "sm_80 compute_80 sm_86 compute_86 sm_60 sm_61 compute_61",
        }.items():
            self.assertEqual(self.read(text, "--dialect", "torch-build"), expected)

    def test_refusals(self):
        self.write("k", fatbin(cubin(30)))
        for text, words in [
            ("all-major", "depends on the toolkit"),
            ("8.0;eight", "'eight'"),
            ("8", "'8'"),
            (";", "no target"),
            ("+PTX", "'ptx'"),
        ]:
            self.assertIn(words, self.tool("check", "k", "--archs", text, status=2).stderr)
        self.assertIn(
            "dialect", self.tool("check", "k", "--archs=8.0", "--dialect=x", status=2).stderr
        )


class Baselines(CheckTest):
    POLICY = ("--gpu", "A100", "--archs", "7.0")
    VERSION_1 = (
        "fatinspect-baseline 1\n"
        "my%20libs/libk.so arch-missing sm_70 -\n"
        "my%20libs/libk.so no-image sm_80 ns::gemm\n"
    )

    def release(self, name, *kernels):
        self.library(name, fatbin(ptx(50)), fatbin(ptx(90, (7, 8), kernels)))

    def setUp(self):
        super().setUp()
        self.release("v1/my libs/libk-0123abcd.so.1.2", "_ZN2ns16_GLOBAL__N__aaaa4gemmIfEEvv")

    def test_only_new_findings_fail_after_a_rebuild(self):
        self.tool("check", "v1", *self.POLICY, "--write-baseline", "base")
        lines = (self.folder / "base").read_text().splitlines(keepends=True)
        self.assertEqual(
            "".join(line for line in lines if line[0] != "#"),
            self.VERSION_1.replace("baseline 1", "baseline 3"),
        )
        self.release("v2/my libs/libk-ffff0000.so.1.3", "_ZN2ns16_GLOBAL__N__bbbb4gemmIdEEvv")
        self.assertIn(
            "2 accepted findings",
            self.tool("check", "v2", *self.POLICY, "--baseline", "base").stdout,
        )
        self.release("v3/my libs/libk.so", "_ZN2ns4gemmEv", "_ZN2ns4convEv")
        self.assertEqual(
            self.findings("v3", *self.POLICY, "--baseline", "base"), [("no-image", "sm_80")]
        )

    def test_what_editors_do_changes_nothing(self):
        text = self.VERSION_1
        for data in (
            text.encode(),
            text.replace("\n", "\r\n").encode(),
            text.replace("\n", "\r").rstrip().encode(),
            codecs.BOM_UTF8 + text.encode(),
            text.encode("utf-16"),
            ("\n# why\n" + text.replace(" ", " \t").replace("\n", "  # so\n")).encode(),
        ):
            self.write("base", data)
            self.tool("check", "v1", *self.POLICY, "--baseline", "base")

    def test_lines_that_match_nothing_are_noted(self):
        self.write("base", self.VERSION_1)
        text = self.tool("check", "v1", "--gpu", "A100", "--baseline", "base").stdout
        self.assertIn("No finding matches 1 line", text)

    def test_bad_baselines(self):
        for text, words in [
            ("", "not a baseline"),
            ("fatinspect-baseline 4\n", "newer fatinspect"),
            (self.VERSION_1 + "too few\n", "line 4"),
            ("\0", "NUL"),
        ]:
            self.write("base", text)
            done = self.tool("check", "v1", *self.POLICY, "--baseline", "base", status=3)
            self.assertRegex(done.stderr, f"base: .*{words}")

    def test_it_can_go_to_a_pipe_or_through_a_link(self):
        write = ("check", "v1", *self.POLICY, "--write-baseline")
        (self.folder / "to-stdout").symlink_to("/proc/self/fd/1")
        self.assertIn(self.VERSION_1.splitlines()[-1], self.tool(*write, "to-stdout").stdout)
        (self.folder / "link").symlink_to("not-there-yet")
        self.assertIn("2 accepted findings", self.tool(*write, "link").stdout)
        self.assertTrue((self.folder / "link").is_symlink())
        self.tool("check", "v1", *self.POLICY, "--baseline", "not-there-yet")

    def test_a_failed_write_leaves_an_old_report(self):
        script = 'trap "" XFSZ; ulimit -f 0; exec "$@"'
        for option in ("--junit", "--markdown"):
            old = self.write("out/report", "old")
            write = ("check", "v1", *self.POLICY, option, old)
            self.tool("-c", script, "sh", TOOL, *write, program="sh", status=3)
            self.assertEqual((old.read_text(), os.listdir(old.parent)), ("old", ["report"]))

    def test_a_failed_write_leaves_the_old_one(self):
        old = self.write("out/base", "old")
        write = ("check", "v1", *self.POLICY, "--write-baseline", old)
        script = 'trap "" XFSZ; ulimit -f 0; exec "$@"'
        done = self.tool("-c", script, "sh", TOOL, *write, program="sh", status=3)
        self.assertIn("cannot write", done.stderr)
        self.tool(*write, "absent.so", status=3)
        self.assertEqual((old.read_text(), os.listdir(old.parent)), ("old", ["base"]))
