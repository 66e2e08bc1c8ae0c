"""The compilers that programs use at run time, and the caches of those compilers."""

from harness import IMAGES
from installations import NO_IMAGE, NO_STACK, SITE, DoctorTest, code

VOLTA = (IMAGES / "cubin_70_124.cubin").read_bytes()
INVALID_IMAGE = ("--error", "device kernel image is invalid")
UNSUPPORTED_PTX = ("--error", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION")


class Nvrtc(DoctorTest):
    def setUp(self):
        super().setUp()
        self.nvrtc = self.provider(
            "env/lib/libnvrtc.so.12.9.86", "nvrtcGetPTX", "nvrtcGetCUBIN", soname="libnvrtc.so.12"
        )
        self.conda("env", "cuda-nvrtc-12.9.86-0", self.nvrtc)

    def test_ptx_that_goes_straight_to_an_older_driver(self):
        self.user("env/lib/libplugin.so", self.nvrtc, "nvrtcGetPTX", "cuModuleLoadDataEx")
        self.assert_codes(self.doctor("env", "--gpu", "T4@575"))
        report = self.doctor("env", "--gpu", "T4@535", status=1)
        self.assert_codes(report, "error compiler-too-new")
        self.assertRegex(report["headline"], "^NVRTC 12.9 writes PTX that driver 535")
        self.assertRegex(report["findings"][0]["remedy"], "cuda-version<12.3.* driver 575")

    def test_ptx_that_may_go_elsewhere(self):
        self.user("env/lib/libplugin.so", self.nvrtc, "nvrtcGetPTX")
        self.assert_codes(self.doctor("env", "--gpu", "T4@535"), "warning compiler-too-new")
        report = self.doctor("env", "--gpu", "T4@535", *UNSUPPORTED_PTX, status=1)
        self.assert_codes(report, "error compiler-too-new")

    def test_a_program_that_can_take_cubins_waits_for_the_error(self):
        self.user("env/lib/libplugin.so", self.nvrtc, "nvrtcGetPTX", "nvrtcGetCUBIN")
        self.assert_codes(self.doctor("env", "--gpu", "T4@535"))
        report = self.doctor("env", "--gpu", "T4@535", *UNSUPPORTED_PTX, status=1)
        self.assert_codes(report, "error compiler-too-new")

    def test_a_gpu_that_it_has_dropped(self):
        self.user("env/lib/libplugin.so", self.nvrtc, "nvrtcGetCUBIN")
        report = self.doctor("env", "--gpu", "K80")
        self.assert_codes(report, "warning compiler-lacks-gpu")
        self.assertIn("11.8 or earlier", report["findings"][0]["remedy"])


class Ptxas(DoctorTest):
    def ptxas(self, name, version):
        """The banner lies across two of the pieces in which the file is searched."""
        banner = f"Cuda compilation tools, release {version}, V{version}.99"
        path = self.assemble(name, NO_STACK, "-shared")
        path.write_bytes(path.read_bytes().ljust(65536 - 9, b"\0") + banner.encode())
        return path

    def setUp(self):
        super().setUp()
        self.first = self.ptxas(f"{SITE}/triton/bin/ptxas", "12.4")
        self.wheel("triton-3.2.0", self.first)

    def test_against_the_gpu(self):
        self.assert_codes(self.doctor("env", "--gpu", "H100"))
        self.assert_codes(self.doctor("env", "--gpu", "B200"), "warning compiler-lacks-gpu")
        second = self.ptxas(f"{SITE}/triton/bin/ptxas-blackwell", "12.8")
        self.wheel("triton-3.2.0", self.first, second)
        self.assert_codes(self.doctor("env", "--gpu", "B200"))

    def test_against_the_driver(self):
        self.assert_codes(self.doctor("env", "--gpu", "A100@525"))
        self.assert_codes(self.doctor("env", "--gpu", "A100@470"), "warning compiler-too-new")
        report = self.doctor("env", "--gpu", "A100@470", *INVALID_IMAGE, status=1)
        self.assertIn("TRITON_PTXAS_PATH", report["findings"][0]["remedy"])
        self.env["TRITON_PTXAS_PATH"] = str(self.ptxas("cuda/bin/ptxas", "11.4"))
        report = self.doctor("env", "--gpu", "A100@470")
        self.assert_codes(report)
        self.assertEqual([f["toolkit"] for f in self.facts(report, "runtime-compiler")], ["11.4"])


class Caches(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(70, 80))
        self.env["LOGNAME"] = "me"

    def stale(self, *args):
        return [f["subject"] for f in self.doctor("env", "--gpu", *args)["findings"]]

    def test_an_entry_for_another_gpu_is_a_suspect_once_the_error_is_seen(self):
        self.write("home/.triton/cache/0f3a/add.cubin", VOLTA)
        self.write("torchinductor_me/triton/0/ab/add.cubin", VOLTA)
        self.write("home/.cupy/kernel_cache/0f3a.cubin", b"0f" * 20 + VOLTA[:-1])
        self.assertEqual(self.stale("A100"), [])
        self.assertEqual(self.stale("A100", *INVALID_IMAGE), ["Triton", "Inductor", "CuPy"])
        self.assertEqual(self.stale("V100", *INVALID_IMAGE), [])
        self.assertEqual(self.stale("V100,A100", *INVALID_IMAGE), [])

    def test_a_variable_moves_it_and_an_entry_may_be_cut_short(self):
        self.env["TRITON_CACHE_DIR"] = str(self.write("mine/add.cubin", VOLTA[:100]).parent)
        (finding,) = self.doctor("env", "--gpu", "A100", *INVALID_IMAGE)["findings"]
        self.assertIn("damaged", finding["message"])
        self.assertIn(f"Clear the cache in {self.folder}/mine.", finding["remedy"])

    def test_an_extension_from_another_machine(self):
        self.shared("home/.cache/torch_extensions/py311_cu111/adam/adam.so", code(70))
        self.assert_codes(self.doctor("env", "--gpu", "A100"), "note stale-cache")
        report = self.doctor("env", "--gpu", "A100", "--error", NO_IMAGE)
        self.assert_codes(report, "warning stale-cache")
