"""Which gaps, stubs and PTX are findings, and which are normal in a healthy installation."""

import struct

from harness import IMAGES, cubin, fatbin, ptx
from installations import NO_IMAGE, SITE, DoctorTest, code


def stubbed(arch, *kernels):
    """Kernels that are empty for `arch`, and real for a later GPU."""
    return fatbin(ptx(arch, kernels=kernels, body=""), ptx(100, kernels=kernels))


def pe_with(code):
    """A DLL with one section, which holds `code`."""
    header = b"MZ".ljust(60, b"\0") + struct.pack("<I4sHH12xHH", 64, b"PE", 0x8664, 1, 240, 0x2022)
    header += struct.pack("<H238x8s4I12xI", 0x20B, b".nv_fatb", len(code), 4096, len(code), 512, 64)
    return header.ljust(512, b"\0") + code


class Gaps(DoctorTest):
    def test_intended_gaps_are_one_quiet_line(self):
        self.torch(code(70, 80, 90), code(100, toolkit=128))
        self.shared(f"{SITE}/nvidia/libcublas.so.12", code(70, 80, 90), code(70, 80))
        self.library(f"{SITE}/triton/libcupti.so.12", code(70), section=".rodata")
        report = self.doctor("env", "--gpu", "H100")
        self.assert_codes(report)
        (quiet,) = self.facts(report, "intended")
        self.assertIn("3 of 3 files", quiet["note"])

    def test_the_error_makes_an_intended_gap_a_suspect(self):
        self.torch(code(70, 80, 90), code(100, toolkit=128))
        report = self.doctor("env", "--gpu", "H100", "--error", NO_IMAGE)
        self.assert_codes(report, "note intended-gap")
        self.assertIn("No definite cause", report["conclusion"])

    def test_a_gap_that_does_not_look_intended(self):
        self.torch(code(70, 80, 90), code(70, 80))
        self.assert_codes(self.doctor("env", "--gpu", "H100", status=1), "error partial")

    def test_ptx_beside_an_intended_gap(self):
        self.torch(code(70, 80, 90), code(100, toolkit=128), fatbin(cubin(70), ptx(70)))
        report = self.doctor("env", "--gpu", "H100")
        self.assert_codes(report, "note jit")
        self.assertIn("some need JIT", report["conclusion"])

    def test_a_library_of_nvidias_with_no_code_for_the_gpu(self):
        self.shared("env/lib/libnccl.so.2", code(50, 70))
        self.assert_codes(self.doctor("env", "--gpu", "K40", status=1), "error cannot-run")

    def test_a_file_for_one_other_gpu(self):
        extra = self.shared(f"{SITE}/ops/sm90/ops.so", code(90))
        self.wheel("ops-1", extra)
        self.assert_codes(self.doctor("env", "--gpu", "A100", status=1), "error cannot-run")
        self.wheel("ops-1", extra, self.shared(f"{SITE}/ops/sm80/ops.so", code(80)))
        self.assert_codes(self.doctor("env", "--gpu", "A100"))

    def test_own_embedded_code_is_judged_like_other_code(self):
        self.library("env/lib/libplugin.so", code(70), section=".rodata")
        report = self.doctor("env", "--gpu", "A100", status=1)
        self.assert_codes(report, "error cannot-run")
        self.assertEqual(report["findings"][0]["evidence"], "most-kernels")

    def test_an_old_driver_is_not_confused_with_intended_gaps(self):
        self.torch(code(70, 80, toolkit=124), code(90, toolkit=124))
        report = self.doctor("env", "--gpu", "A100", "--driver", "470", status=1)
        self.assert_codes(report, "error cannot-run")
        self.assertRegex(report["findings"][0]["remedy"], "[Uu]pgrade to driver 525")

    def test_only_one_of_a_packages_builds_counts(self):
        self.torch(code(80, toolkit=124))
        builds = [
            self.shared(f"{SITE}/bnb/libbnb_cuda{toolkit}.so", code(arch, toolkit=toolkit))
            for toolkit, arch in ((118, 70), (121, 70), (124, 80), (126, 70))
        ]
        self.wheel("bnb-1", *builds)
        self.assert_codes(self.doctor("env", "--gpu", "A100"))
        report = self.doctor("env", "--gpu", "V100", status=1)
        self.assertEqual([f["path"] for f in report["findings"][1:]], [str(builds[2])])

    def test_what_only_an_unused_build_needs_does_not_count(self):
        self.torch(code(80, toolkit=124))
        self.env["LD_LIBRARY_PATH"] = str(self.shared("system/libcublas.so.13", code(90)).parent)
        used = self.shared(f"{SITE}/bnb/libbnb_cuda124.so", code(80))
        other = self.shared(f"{SITE}/bnb/libbnb_cuda130.so", code(80), needs=["libcublas.so.13"])
        self.wheel("bnb-1", used, other)
        self.assert_codes(self.doctor("env", "--gpu", "A100"))

    def test_loose_cubins_and_dlls(self):
        for name in ("a", "b"):
            self.write(f"cubins/{name}.cubin", (IMAGES / "cubin_70_124.cubin").read_bytes())
        (finding,) = self.doctor("cubins", "--gpu", "A100", status=1)["findings"]
        self.assertIn("1 more standalone file", finding["message"])
        self.write("dlls/KERNELS.DLL", pe_with(code(70)))
        self.assert_codes(self.doctor("dlls", "--gpu", "A100", status=1), "error cannot-run")

    def test_equal_gpus_give_one_finding(self):
        self.torch(code(70))
        self.driver(80, 80, 80)
        report = self.doctor("env", status=1)
        self.assert_codes(report, "error cannot-run")
        self.assertEqual(len(self.facts(report, "package")[0]["verdicts"]), 3)

    def test_worst_first_by_package(self):
        self.wheel("a-1", self.shared(f"{SITE}/a.so", fatbin(ptx(70))))
        self.wheel("b-1", self.shared(f"{SITE}/b.so", code(70, 80), code(70, 75)))
        slow = self.shared(f"{SITE}/c1.so", fatbin(ptx(70)))
        self.wheel("c-1", slow, self.shared(f"{SITE}/c2.so", *[code(70)] * 9))
        report = self.doctor("env", "--gpu", "A100", status=1)
        self.assertEqual(
            [(finding["package"], finding["code"]) for finding in report["findings"]],
            [("c 1", "cannot-run"), ("c 1", "jit"), ("b 1", "partial"), ("a 1", "jit")],
        )

    def test_a_file_is_named_once_among_those_with_the_same_cause(self):
        names = ["a.so", "x/b.so", "x/c.so", "y/b.so"]
        self.wheel("p-1", *(self.shared(f"{SITE}/p/{name}", code(70)) for name in names))
        text = self.tool("doctor", "env", "--gpu", "A100", status=1).stdout
        self.assertIn("Same cause: b.so, c.so\n", text)

    def test_the_text_stays_short(self):
        for package in range(9):
            paths = [self.shared(f"{SITE}/p{package}/{i}.so", code(70)) for i in range(3)]
            self.wheel(f"p{package}-1", *paths)
        short = self.tool("doctor", "env", "--gpu", "A100", status=1).stdout
        self.assertEqual(short.count("Same cause: 1.so, 2.so"), 7)
        self.assertIn("More with --all: p7 1 (cannot-run), p8", short)
        whole = self.tool("doctor", "env", "--gpu", "A100", "--all", status=1).stdout
        self.assertEqual(whole.count("cannot-run"), 27)


class Stubs(DoctorTest):
    def stubs(self, *args):
        findings = self.doctor("env", "--gpu", "H100", *args)["findings"]
        return [(f["severity"], f["code"], f["kernels"]) for f in findings if f["code"] != "jit"]

    def test_built_without_the_a_target(self):
        self.torch(stubbed(90, "gemm_Sm90", "gemm_Sm100"))
        self.assertEqual(self.stubs(), [("warning", "stubs", ["gemm_Sm90"])])

    def test_a_whole_fatbin(self):
        self.torch(stubbed(90, "marlin"))
        self.assertEqual(self.stubs(), [("note", "stubs", ["marlin"])])

    def test_those_for_other_gpus_wait_for_a_trap(self):
        self.torch(stubbed(90, "gemm_Sm100"))
        self.assertEqual(self.stubs(), [])
        self.assertEqual(
            self.stubs("--error", "unspecified launch failure"),
            [("note", "intended-gap", ["gemm_Sm100"])],
        )

    def test_nvidias_libraries_wait_for_deep(self):
        self.shared("env/lib/libcublas.so.12", stubbed(90, "gemm"))
        (skipped,) = self.facts(self.doctor("env", "--gpu", "H100"), "unchecked")
        self.assertEqual(
            skipped["note"],
            "Stubs and missing kernels in NVIDIA's libraries. To search for them, use --deep.",
        )
        self.assertEqual(self.stubs(), [])
        self.assertEqual(self.stubs("--deep"), [("note", "stubs", ["gemm"])])
