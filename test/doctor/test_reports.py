"""Five failures that users have reported, and what a given error text does to the report."""

from harness import fatbin, ptx
from installations import NO_IMAGE, SITE, DoctorTest, code


class Reports(DoctorTest):
    def test_a_wheel_built_by_an_older_toolkit_than_its_name_says(self):
        self.torch(code(70, 80, 86))
        core = self.shared(f"{SITE}/bagua_core/core.so", code(60, 70, 75, toolkit=102))
        self.wheel("bagua_cuda111-0.9.0", core)
        report = self.doctor("env", "--gpu", "RTX 3090", "--error", NO_IMAGE, status=1)
        self.assert_codes(report, "error cannot-run", "warning misnamed")
        gap, name = report["findings"]
        self.assertEqual((report["cause_count"], name["root"]), (2, 0))
        self.assertEqual(
            (gap["package"], gap["path"], gap["subject"], gap["kernels"]),
            ("bagua-cuda111 0.9.0", str(core), "sm_86", ["probe"]),
        )
        self.assertIn(
            "named for CUDA 11.1, but this file was built with CUDA 10.2", name["message"]
        )

    def test_b_the_process_loaded_another_build_whose_nccl_lacks_the_gpu(self):
        self.torch(code(35, toolkit=102), version="1.7.0a0")
        nccl = fatbin(*(ptx(arch, (6, 5), ["ncclAllReduceKernel_sum_f32"]) for arch in (50, 70)))
        loaded = self.shared("conda/lib/libtorch_cuda.so", code(35, 50, 70, toolkit=102), nccl)
        self.conda("conda", "pytorch-1.7.1-cuda102py37_1", loaded)
        self.assert_codes(self.doctor("env", "--gpu", "K40"))

        report = self.doctor(
            *self.process(loaded), "--gpu", "K40", "--error", "invalid device function", status=1
        )
        self.assert_codes(report, "error partial")
        finding = report["findings"][0]
        self.assertEqual(
            (finding["package"], finding["path"], finding["label"], finding["subject"]),
            ("pytorch 1.7.1", str(loaded), "NCCL", "sm_35"),
        )
        self.assertIn("really loaded", finding["remedy"])

    def test_c_nvcc_of_another_major(self):
        self.torch(code(80))
        del self.env["CUDA_HOME"]
        nvcc = self.nvcc("bin/nvcc", "10.2")
        report = self.doctor("env", "--gpu", "A100")
        self.assert_codes(report, "warning nvcc-mismatch")
        finding = report["findings"][0]
        self.assertEqual(
            finding["message"],
            f"It was built with CUDA 11.1, but the nvcc on PATH, {nvcc}, is CUDA 10.2.",
        )
        self.assertIn("install CUDA toolkit 11.1", finding["remedy"])
        self.assertFalse((self.folder / "ran").exists())

        error = "Installed CUDA version 10.2 does not match the version torch was compiled with"
        report = self.doctor("env", "--gpu", "A100", "--error", error, status=1)
        self.assert_codes(report, "error nvcc-mismatch")

    def test_d_a_minor_mismatch_on_two_gpus_is_no_finding(self):
        self.torch(code(70, 80, 86, toolkit=113), version="1.10.0+cu113")
        self.nvcc("cuda/bin/nvcc", "11.2")
        self.driver(80, 86)
        report = self.doctor("env", "--error", "RuntimeError: CUDA error: invalid argument")
        self.assert_codes(report)
        self.assertEqual([gpu["gpu"] for gpu in report["gpus"]], ["sm_80", "sm_86"])
        self.assertEqual(self.facts(report, "compiler")[0]["toolkit"], "11.2")
        self.assertIn("support each GPU that was checked, without JIT", report["conclusion"])
        self.assertIn('Nothing here can cause "invalid argument"', report["conclusion"])

    def test_e_a_container_whose_wheel_stops_at_turing(self):
        site = "image/usr/local/lib/python3.8/dist-packages"
        self.write("image/etc/os-release", "")
        gpus = ("image", "--gpu", "GTX 1070,T4,A100,RTX 3090 Ti")

        def verdicts(report):
            return [item["verdict"] for item in self.facts(report, "package")[0]["verdicts"]]

        self.torch(code(37, 60, 70, toolkit=102), site=site)
        report = self.doctor(*gpus, status=1)
        self.assertEqual(verdicts(report), ["native", "native", "none", "none"])
        self.assertEqual([finding["subject"] for finding in report["findings"]], ["sm_80", "sm_86"])
        self.assertIn("base image", report["findings"][0]["remedy"])

        self.torch(code(60, 70, 80), site=site)
        self.assertEqual(verdicts(self.doctor(*gpus)), ["native"] * 4)

        self.torch(fatbin(code(60, 70)[16:], ptx(70)), site=site)
        report = self.doctor(*gpus)
        self.assertEqual(verdicts(report), ["native", "native", "jit", "jit"])
        self.assertRegex(report["findings"][0]["message"], r"compiles \d+ B\w* of PTX")


class Errors(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(70))
        self.wheel(
            "ops-1.0", self.shared(f"{SITE}/ops/libops.so", code(80), needs=["libcudnn.so.77"])
        )

    def first(self, *args, **options):
        report = self.doctor("env", "--gpu", "A100", *args, status=1, **options)
        return report["cause_count"], report["findings"][0]["code"]

    def test_causes_come_first(self):
        self.assertEqual(self.first(), (None, "cannot-run"))
        missing = "libcudnn.so.77: cannot open shared object file"
        self.assertEqual(self.first("--error", missing), (1, "missing-library"))

    def test_an_error_about_another_library_has_no_cause_here(self):
        missing = "libGL.so.1: cannot open shared object file"
        self.assertEqual(self.first("--error", missing)[0], 0)

    def test_spellings(self):
        for text in ("209", "CUDA error 209", "cudaErrorNoKernelImageForDevice", NO_IMAGE.upper()):
            self.assertEqual(self.first("--error", text), (1, "cannot-run"), text)
        report = self.doctor("env", "--gpu", "A100", "--error", "CUDA error 2090", status=1)
        self.assertEqual(report["error"], "CUDA error 2090")

    def test_what_other_programs_say(self):
        for text in (
            "ggml_cuda_compute_forward: ERROR: CUDA kernel mul_mat_q has no device code compatible",
            "The GPU architecture in your current machine is Ampere, which is not compatible with "
            "Paddle installation with arch: 70 75",
        ):
            self.assertEqual(self.first("--error", text), (1, "cannot-run"), text)
        for text in (
            "Unable to load any of {libcudnn_ops.so.77.1.0, libcudnn_ops.so.77, libcudnn_ops.so}",
            "RuntimeError: Library libcublas.so.77 is not found or cannot be loaded",
            "RuntimeError: Unable to load cuDNN. Is it installed?",
        ):
            self.assertEqual(self.first("--error", text)[1], "missing-library", text)

    def test_a_vague_error_yields_to_a_precise_one(self):
        self.assertEqual(self.first("--error", "unhandled cuda error")[0], 2)
        self.assertEqual(self.first("--error", "unhandled cuda error: out of memory")[0], 0)

    def test_a_log_on_standard_input(self):
        log = f"step 1\0\n{NO_IMAGE}\nbye\n"
        self.assertEqual(self.first("--error", "-", stdin=None, input=log), (1, "cannot-run"))
        with self.write("log", log).open() as file:
            self.assertEqual(self.first(stdin=file), (1, "cannot-run"))

    def test_an_unknown_error_clears_nothing(self):
        report = self.doctor("env", "--gpu", "A100", "--error", "it broke", status=1)
        self.assertIn("any cause is possible", report["conclusion"])

    def test_nothing_is_cleared_without_a_gpu(self):
        self.driver(80, start=100)
        report = self.doctor("env", "--error", NO_IMAGE, status=5)
        self.assert_codes(report, "error no-device", "error missing-library")
        self.assertIn("some checks need a GPU", report["conclusion"])

    def test_text(self):
        text = self.tool("doctor", "env", "--gpu", "A100", "--error", NO_IMAGE, status=1).stdout
        self.assertRegex(
            text,
            r"(?s)\n\nCause:    torch 1.9.0 has no code for A100 \(sm_80\).\n"
            r"Do:       (Run `pip install|Install a build of torch).*"
            r"  error   cannot-run sm_80: torch/lib/libtorch_cuda.so\n.*"
            r"Other findings:\n\nops 1.0\n.*Result:   2 errors. 1 finding can cause",
        )
