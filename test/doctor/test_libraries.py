"""The loader's search, the driver's library, and toolkits."""

import struct

from installations import SITE, DoctorTest, code

NCCL = "libnccl.so.2"
BUNDLE = "$ORIGIN/../../nvidia/nccl/lib"
A100 = ("--gpu", "A100")


class Shadows(DoctorTest):
    def setUp(self):
        super().setUp()
        self.bundled = self.shared(f"{SITE}/nvidia/nccl/lib/{NCCL}")
        self.wheel("nvidia_nccl_cu11-2.18.1", self.bundled)

    def system_nccl(self, version, *fatbins):
        path = self.shared(f"system/libnccl.so.{version}", *fatbins, soname=NCCL)
        (path.parent / NCCL).symlink_to(path.name)
        self.env["LD_LIBRARY_PATH"] = f"/nowhere:{path.parent}"
        return path

    def test_the_variable_beats_runpath(self):
        self.torch(code(80), needs=[NCCL], runpath=BUNDLE)
        self.system_nccl("2.7.8")
        report = self.doctor("env", *A100)
        self.assert_codes(report, "warning shadowed")
        finding = report["findings"][0]
        self.assertEqual(
            finding["message"],
            f"Through LD_LIBRARY_PATH it loads NCCL 2.7.8 from {self.folder}/system/{NCCL}, "
            f"instead of the newer 2.18.1 in {self.bundled}.",
        )
        self.assertIn("Run `export LD_LIBRARY_PATH=/nowhere`", finding["remedy"])
        error = f"{NCCL}: undefined symbol: ncclCommSplit"
        self.assert_codes(self.doctor("env", *A100, "--error", error, status=1), "error shadowed")

    def test_rpath_beats_the_variable(self):
        self.torch(code(80), needs=[NCCL], rpath=BUNDLE)
        self.system_nccl("2.7.8")
        report = self.doctor("env", *A100)
        self.assert_codes(report)
        self.assertIn(
            (str(self.bundled), f"{NCCL}, through RPATH"),
            [(fact["path"], fact["note"]) for fact in self.facts(report, "library")],
        )

    def test_what_the_framework_has_loaded_is_reused(self):
        self.torch(code(80), needs=[NCCL], rpath=BUNDLE)
        self.wheel("ops-1", self.shared(f"{SITE}/ops/lib/ops.so", needs=[NCCL], runpath=BUNDLE))
        self.system_nccl("2.7.8")
        self.assert_codes(self.doctor("env", *A100))
        self.torch(code(80))
        self.assert_codes(self.doctor("env", *A100), "warning shadowed")

    def test_a_preload_beats_rpath(self):
        self.torch(code(80), needs=[NCCL], rpath=BUNDLE)
        old = self.system_nccl("2.7.8")
        report = self.doctor(
            *self.process(self.folder / SITE / "torch/lib/libtorch_cuda.so", LD_PRELOAD=old), *A100
        )
        self.assert_codes(report, "warning shadowed")
        self.assertIn("Run `unset LD_PRELOAD`.", report["findings"][0]["remedy"])

    def test_a_newer_copy_is_no_fault(self):
        self.torch(code(80), needs=[NCCL], runpath=BUNDLE)
        self.system_nccl("2.20.5")
        self.assert_codes(self.doctor("env", *A100))

    def test_the_copy_that_wins_is_judged(self):
        self.torch(code(80), needs=[NCCL], runpath=BUNDLE)
        self.system_nccl("2.20.5", code(70))
        report = self.doctor("env", *A100, status=1)
        self.assert_codes(report, "error cannot-run")
        self.assertEqual(report["findings"][0]["path"], f"{self.folder}/system/{NCCL}")

    def test_a_copy_for_another_processor_is_passed_over(self):
        self.torch(code(80), needs=[NCCL], runpath=BUNDLE)
        path = self.system_nccl("2.7.8")
        data = bytearray(path.read_bytes())
        struct.pack_into("<H", data, 18, 21)
        path.write_bytes(data)
        self.assert_codes(self.doctor("env", *A100))

    def test_in_a_process_the_first_load_wins(self):
        torch = self.torch(code(80), needs=[NCCL], rpath=BUNDLE)
        old = self.system_nccl("2.7.8")
        self.assert_codes(self.doctor(*self.process(torch), *A100))
        report = self.doctor(*self.process(old, torch), *A100)
        self.assert_codes(report, "warning shadowed")
        self.assertIn("Import torch before", report["findings"][0]["remedy"])

    def test_a_library_that_another_package_preloads(self):
        self.torch(code(80), needs=[NCCL])
        report = self.doctor("env", *A100)
        self.assert_codes(report)
        self.assertIn(str(self.bundled), [fact["path"] for fact in self.facts(report, "library")])

    def test_wheels_for_two_majors(self):
        self.wheel(
            "nvidia_nccl_cu12-2.20.5", self.shared(f"{SITE}/nvidia/nccl/lib/{NCCL}", code(80))
        )
        report = self.doctor("env", *A100)
        self.assert_codes(report, "warning overwritten")
        finding = report["findings"][0]
        self.assertEqual(finding["package"], "nvidia-nccl-cu11 2.18.1")
        self.assertRegex(
            finding["message"], "^nvidia-nccl-cu12 2.20.5, .* Its copy has overwritten"
        )
        self.assertEqual(self.facts(report, "binary")[0]["package"], "nvidia-nccl-cu12 2.20.5")
        error = ("--error", "undefined symbol: ncclCommSplit")
        self.assert_codes(self.doctor("env", *A100, *error, status=1), "error overwritten")

    def test_what_overwriting_breaks_follows_from_it(self):
        newer = self.shared(f"{SITE}/nvidia/nccl/lib/{NCCL}", code(80, toolkit=124))
        self.wheel("nvidia_nccl_cu12-2.20.5", newer)
        self.torch(code(80), requires=["nvidia_nccl_cu11 (==2.18.1) ; os_name == 'posix'"])
        report = self.doctor("env", "--gpu", "A100@470", status=1)
        self.assert_codes(report, "error overwritten", "error cannot-run")
        self.assertEqual(report["findings"][1]["root"], 0)
        self.assertIn(
            "`pip uninstall nvidia-nccl-cu11 nvidia-nccl-cu12`, then "
            "`pip install nvidia-nccl-cu11==2.18.1`",
            report["findings"][0]["remedy"],
        )


class Missing(DoctorTest):
    def test_one_finding_for_a_package(self):
        paths = [
            self.shared(f"{SITE}/{name}", code(80), needs=["libcudnn.so.77"])
            for name in ("a.so", "b.so")
        ]
        self.wheel("ops-1", *paths)
        report = self.doctor("env", *A100, status=1)
        self.assert_codes(report, "error missing-library")
        self.assertEqual(report["findings"][0]["subject"], "libcudnn.so.77")

    def test_an_optional_module_waits_for_its_error(self):
        self.shared(f"{SITE}/cupy/cudnn.cpython-311-x86_64-linux-gnu.so", needs=["libcudnn.so.77"])
        self.assert_codes(self.doctor("env", *A100))
        error = "ImportError: libcudnn.so.77: cannot open shared object file"
        report = self.doctor("env", *A100, "--error", error, status=1)
        self.assert_codes(report, "error missing-library")

    def test_one_that_only_the_error_names(self):
        error = ("--error", "Could not load 'x/libcudnn.so.77: cannot open shared object file'")
        self.torch(code(80))
        self.assert_codes(self.doctor("env", *A100, *error, status=1), "error missing-library")

        copy = self.shared(f"{SITE}/nvidia/cudnn/lib/libcudnn.so.77")
        (finding,) = self.doctor("env", *A100, *error, status=1)["findings"]
        self.assertIn(f"Run `export LD_LIBRARY_PATH={copy.parent}`.", finding["remedy"])

        self.env["LD_LIBRARY_PATH"] = str(copy.parent)
        report = self.doctor("env", *A100, *error)
        self.assert_codes(report)
        self.assertIn("there may still be one", report["conclusion"])


class Drivers(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(80))

    def test_a_stub(self):
        self.driver(80, folder="cuda/lib64/stubs", start=34)
        report = self.doctor("env", status=5)
        self.assert_codes(report, "error stub-driver", "error no-driver")
        self.assertEqual(report["findings"][1]["root"], 0)
        self.assertEqual(self.facts(report, "package")[0]["toolkit"], "11.1")

    def test_a_path_to_the_stubs_left_in_a_library(self):
        stub = self.shared("cuda/lib64/stubs/libcuda.so.1")
        self.torch(code(80), needs=[stub.name], rpath=stub.parent)
        report = self.doctor("env", *A100, status=1)
        self.assert_codes(report, "error stub-driver")
        self.assertIn("Through RPATH", report["findings"][0]["message"])

    def test_compat_works_only_where_nvidia_supports_it(self):
        self.driver(80, folder="cuda/compat")
        self.assert_codes(self.doctor("env"))
        self.assert_codes(self.doctor("env", *A100))
        self.assert_codes(self.doctor("env", "--gpu", "RTX A6000"), "warning compat-driver")
        self.torch(code(61, 75, 80))
        for gpu in ("RTX 3090", "4090", "MX450", "Quadro P4000"):
            self.assert_codes(self.doctor("env", "--gpu", gpu, status=1), "error compat-driver")

    def test_compat_lifts_the_verdict_unless_it_is_older(self):
        self.torch(code(80, toolkit=124))
        self.assert_codes(self.doctor("env", "--gpu", "A100@470", status=1), "error cannot-run")
        compat = self.shared("cuda/compat/libcuda.so.550.54.15", soname="libcuda.so.1")
        (compat.parent / "libcuda.so.1").symlink_to(compat.name)
        self.env["LD_LIBRARY_PATH"] = str(compat.parent)
        report = self.doctor("env", "--gpu", "A100@470")
        self.assert_codes(report)
        self.assertEqual(report["gpus"][0]["driver"], "12.4")
        self.assertIn("error 803", self.doctor("env", "--gpu", "A100@570", status=1)["headline"])

    def test_a_runtime_newer_than_the_driver(self):
        self.shared("env/lib/libcudart.so.12")
        self.wheel(
            "host-1",
            self.shared(f"{SITE}/libhost.so", needs=["libcudart.so.12"], rpath="$ORIGIN/../.."),
        )
        self.assert_codes(self.doctor("env", *A100, "--driver", "535"))
        report = self.doctor("env", *A100, "--driver", "470", status=1)
        self.assert_codes(report, "error driver-too-old")
        self.assertIn("Upgrade to driver 525", report["findings"][0]["remedy"])

    def test_a_named_driver_applies_to_local_gpus(self):
        self.driver(80)
        self.assertEqual(self.doctor("env", "--driver", "535")["gpus"][0]["driver"], "12.2")


class Compilers(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(80))

    def compilers(self, report):
        return [(fact["toolkit"], fact["note"]) for fact in self.facts(report, "compiler")]

    def test_cuda_home_comes_before_path(self):
        self.nvcc("cuda/bin/nvcc", "11.8")
        self.nvcc("bin/nvcc", "12.4")
        report = self.doctor("env", *A100)
        self.assertEqual(self.compilers(report), [("11.8", "from CUDA_HOME"), ("12.4", "on PATH")])
        self.assert_codes(report, "note nvcc-mismatch")

    def test_a_wrapper(self):
        real = self.nvcc("toolkit/bin/nvcc", "12.0")
        self.program("bin/nvcc", f'#!/bin/sh\nexec {real} "$@"\n')
        self.assertEqual(self.compilers(self.doctor("env", *A100)), [("12.0", "on PATH")])

    def test_the_header_serves_where_there_is_no_banner(self):
        self.program("cuda/bin/nvcc", b"\x7fELF")
        self.assertEqual(self.compilers(self.doctor("env", *A100)), [(None, "from CUDA_HOME")])
        self.write("cuda/include/cuda.h", "#define CUDA_VERSION 11020\n")
        self.assertEqual(self.compilers(self.doctor("env", *A100)), [("11.2", "from CUDA_HOME")])

    def test_only_the_framework_counts(self):
        self.wheel("other-1", self.shared(f"{SITE}/other.so", code(80, toolkit=124)))
        self.nvcc("cuda/bin/nvcc", "11.8")
        self.assert_codes(self.doctor("env", *A100))

    def test_apex_and_deepspeed_compare_minors(self):
        self.nvcc("cuda/bin/nvcc", "11.8")
        for error in (
            "a version of Cuda that does not match the version used to compile Pytorch binaries",
            "Installed CUDA version 11.8 does not match the version torch was compiled with 11.1",
        ):
            report = self.doctor("env", *A100, "--error", error, status=1)
            self.assert_codes(report, "error nvcc-mismatch")

    def test_one_that_does_not_know_the_gpu(self):
        self.nvcc("cuda/bin/nvcc", "11.1")
        error = ("--error", "nvcc fatal : Unsupported gpu architecture 'compute_89'")
        self.assert_codes(self.doctor("env", "--gpu", "L4"))
        report = self.doctor("env", "--gpu", "L4", *error, status=1)
        self.assertIn("toolkit 11.8 or later", report["findings"][0]["remedy"])
