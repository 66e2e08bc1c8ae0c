"""Indirect needs: libraries that nothing loads, parts of cuDNN, extensions and CPU builds."""

import subprocess

from harness import fatbin, ptx
from installations import NO_IMAGE, NO_STACK, SITE, DoctorTest, code

A100 = ("--gpu", "A100@580")
NVRTC = "libnvrtc.so.12"


class NeedsTest(DoctorTest):
    def first(self, *args, error=None, status=1):
        self.report = self.doctor(
            "env", *(args or A100), *(["--error", error] * bool(error)), status=status
        )
        return self.report["findings"][0]

    def with_strings(self, name, *strings, flags=()):
        source = NO_STACK + ".section .rodata\n" + "".join(f'.string "{s}"\n' for s in strings)
        return self.assemble(name, source, "-shared", f"-Wl,-h,{name.split('/')[-1]}", *flags)


class Reach(NeedsTest):
    def setUp(self):
        super().setUp()
        self.nvrtc = self.shared(f"{SITE}/nvidia/cuda_nvrtc/lib/{NVRTC}")
        self.wheel("nvidia_cuda_nvrtc_cu12-12.8.93", self.nvrtc)

    def ops(self, *needs, requires=()):
        path = self.shared(f"{SITE}/ops/_C.so", code(80), needs=[NVRTC, *needs])
        self.wheel("ops-1.0", path, requires=requires)

    def test_a_copy_that_nothing_loads(self):
        self.torch(code(80))
        self.ops("libtorch_cuda.so")
        self.assertIn(f"`export LD_LIBRARY_PATH={self.nvrtc.parent}`", self.first()["remedy"])

    def test_the_framework_loads_it_for_its_extensions_only(self):
        self.torch(code(80), needs=[NVRTC], rpath=self.nvrtc.parent)
        self.ops("libtorch_cuda.so")
        self.assert_codes(self.doctor("env", *A100))
        self.ops()
        self.assertIn("only if torch is imported first", self.first(status=0)["message"])

    def test_a_package_loads_what_it_requires(self):
        self.wheel("cuda_pathfinder-1.3")
        for requirement in "nvidia-cuda-nvrtc-cu12", "cuda-pathfinder>=1":
            self.ops(requires=[requirement])
            self.assert_codes(self.doctor("env", *A100))
        self.ops(requires=["nvidia-cuda-nvrtc-cu12; extra == 'cuda'"])
        self.assertEqual(self.first()["code"], "missing-library")

    def test_a_wheel_that_a_package_opens_by_name(self):
        blas = self.shared(f"{SITE}/nvidia/cublas/lib/libcublas.so.12")
        self.wheel("nvidia_cublas_cu12-12.3.4", blas)
        error = "W flow/gpu_device.cc:2251] Cannot dlopen some GPU libraries."
        for runpath, expected in (None, ["warning missing-library"]), (blas.parent, []):
            core = self.shared(f"{SITE}/flow/libcore.so", code(80), runpath=runpath)
            user = self.shared(f"{SITE}/flow/libops.so", needs=[core.name], runpath="$ORIGIN")
            self.wheel("flow-2", core, user, requires=["nvidia-cublas-cu12; extra == 'and-cuda'"])
            self.assert_codes(self.doctor("env", *A100))
            report = self.doctor("env", *A100, "--error", error, status=len(expected))
            self.assertEqual(
                [f["subject"] for f in report["findings"]], [blas.name] * len(expected)
            )

    def test_the_systems_copy_for_a_cuda_that_the_driver_cannot_use(self):
        system = self.shared("system/libcurand.so.10", code(80, toolkit=124))
        self.env["LD_LIBRARY_PATH"] = str(system.parent)
        self.torch(code(80), needs=[system.name], requires=["nvidia-curand-cu11==10.2.10.91"])
        self.assert_codes(self.doctor("env", *A100))
        finding = self.first("--gpu", "A100@470")
        self.assert_codes(self.report, "error missing-library")
        self.assertIn("`pip install nvidia-curand-cu11==10.2.10.91`", finding["remedy"])

    def test_a_variant_in_a_wheel_that_nothing_links(self):
        variant = self.shared(
            f"{SITE}/cutensor/libcutensorMp.so.2", code(80), needs=["libnccl.so.77"]
        )
        self.wheel("cutensor_cu12-2.9.0", variant)
        self.assert_codes(self.doctor("env", *A100))

    def test_scripts_of_conda_are_said_to_be_unread(self):
        self.ops()
        self.write("env/etc/conda/activate.d/x.sh", "export LD_LIBRARY_PATH=$CONDA_PREFIX/x\n")
        self.assertIn("may add that folder", self.first(status=0)["message"])
        self.assertIn("activate.d", self.facts(self.report, "unchecked")[0]["note"])


class Errors(NeedsTest):
    def test_the_error_picks_the_reason_within_a_file(self):
        common = [fatbin(ptx(70, kernels=[name])) for name in "abc"]
        too_new, narrow = fatbin(ptx(80, (8, 7), ["new"])), fatbin(ptx(100, kernels=["narrow"]))
        self.wheel("serve-1", self.shared(f"{SITE}/serve/_C.so", *common, too_new, narrow))
        self.first("--gpu", "H100@550", error="CUDA error 222")
        self.assertIn("needs a newer driver", self.report["headline"])

    def test_a_part_from_another_release(self):
        part = "libcudnn_engines_tensor_ir.so"
        graph = self.with_strings(f"{SITE}/nvidia/cudnn/lib/libcudnn_graph.so.9", part)
        self.wheel("nvidia_cudnn_cu13-9.20.0.48", graph)
        self.assert_codes(self.doctor("env", *A100))
        other = self.shared(f"system/{part}.9.23.2", soname=f"{part}.9")
        (other.parent / f"{part}.9").symlink_to(other.name)
        self.env["LD_LIBRARY_PATH"] = str(other.parent)
        finding = self.first(error="CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH")
        self.assertEqual((finding["code"], finding["subject"]), ("mixed-releases", f"{part}.9"))
        self.assertIn("`unset LD_LIBRARY_PATH`", finding["remedy"])
        lost = self.write(f"{SITE}/nvidia/cudnn/lib/{part}.9", "")
        self.wheel("nvidia_cudnn_cu13-9.20.0.48", graph, lost)
        lost.unlink()
        self.assertIn("--no-deps nvidia-cudnn-cu13==9.20.0.48`", self.first(status=0)["remedy"])

    def test_an_error_is_about_its_own_library(self):
        self.wheel("ops-1", self.shared(f"{SITE}/ops.so", code(80), needs=["libcufft.so.77"]))
        for error, causes in ("CUFFT_INTERNAL_ERROR", 1), ("CUDNN_STATUS_NOT_INITIALIZED", 0):
            self.first(error=error)
            self.assertEqual(self.report["cause_count"], causes)

    def test_an_old_compiler_gives_no_kernel_image(self):
        self.wheel("nvidia_cuda_nvrtc_cu12-12.6.77", self.shared(f"{SITE}/nvidia/lib/{NVRTC}"))
        self.assert_codes(self.doctor("env", "--gpu", "RTX 5080"))
        finding = self.first("--gpu", "RTX 5080", error=NO_IMAGE)
        self.assertEqual(finding["remedy"], "Run `pip install 'nvidia-cuda-nvrtc-cu12>=12.8'`.")

    def test_the_nvvm_of_a_toolkit(self):
        self.with_strings("cuda/nvvm/lib64/libnvvm.so", "Cuda compilation tools, release 12.6, V12")
        self.first("--gpu", "A100@535", error="CUDA_ERROR_UNSUPPORTED_PTX_VERSION")
        self.assertRegex(self.report["headline"], "^NVVM 12.6 writes PTX that driver 535")

    def test_a_part_of_the_toolkit(self):
        error = "W libdevice not found at ./libdevice.10.bc\nUnknownError: JIT compilation failed."
        self.torch(code(80, toolkit=124))
        self.assertIn("`pip install nvidia-cuda-nvcc-cu12`", self.first(error=error)["remedy"])
        self.write("cuda/nvvm/libdevice/libdevice.10.bc", "")
        self.assertIn(f"cuda_data_dir={self.folder}/cuda`", self.first(error=error)["remedy"])

    def test_a_toolkit_of_another_major_is_not_offered(self):
        self.torch(code(80, toolkit=124))
        self.nvcc("cuda/bin/nvcc", "13.0")
        self.write("cuda/include/cuda_fp16.h", "")
        finding = self.first(error='CompileException: cannot open source file "cuda_fp16.h"')
        self.assertIn("`pip install nvidia-cuda-runtime-cu12`", finding["remedy"])

    def test_a_variable_that_is_written_as_a_list(self):
        self.nvcc("cuda/bin/nvcc", "12.1")
        self.env["CUDA_HOME"] = home = f":{self.folder}/cuda"
        finding = self.first(
            error=f"FileNotFoundError: No such file or directory: '{home}/bin/nvcc'"
        )
        self.assertEqual(finding["remedy"], f"Run `export CUDA_HOME={self.folder}/cuda`.")

    def test_the_systems_copy_in_place_of_a_wheel(self):
        plugin = self.shared(f"{SITE}/plugin.so", code(80))
        self.wheel("plugin-1", plugin, requires=["nvidia-cudnn-cu12<10,>=9.1; extra == 'cuda'"])
        old = self.shared("system/libcudnn.so.9.0.0", soname="libcudnn.so.9")
        (old.parent / "libcudnn.so.9").symlink_to(old.name)
        self.env["LD_LIBRARY_PATH"] = str(old.parent)
        self.first(error="Loaded runtime CuDNN library: 9.0.0 but source was compiled with: 9.1.1")
        self.assertRegex(self.report["headline"], "^plugin 1 requires cuDNN .* loads 9.0.0")

    def test_all_the_wheels_that_a_package_requires(self):
        wheels = ["nvidia-cublas-cu11==11.10.3.66", "nvidia-cufft-cu11==10.9.0.58"]
        self.torch(code(80), needs=["libcublas.so.11", "libcufft.so.10"], requires=wheels)
        self.assertIn(f"`pip install {' '.join(wheels)}`", self.first()["remedy"])

    def test_any_library_that_the_error_names(self):
        new = self.provider("link/libcxx.so.6", "f", version="CXX_30")
        old = self.provider("env/lib/libcxx.so.6", "f", version="CXX_29")
        self.conda("env", "libcxx-ng-11.2.0-0", old)
        self.user("env/lib/libuser.so", new, "f", rpath="$ORIGIN")
        self.assert_codes(self.doctor("env", *A100))
        error = f"ImportError: {old}: version `CXX_30' not found (required by /x/libuser.so)"
        self.assertIn("`conda update libcxx-ng`", self.first(error=error)["remedy"])

    def test_a_name_without_a_version(self):
        copy = self.shared(f"{SITE}/nvidia/lib/libcufftMp.so.11")
        finding = self.first(error="libcufftMp.so: cannot open shared object file")
        self.assertIn(f"`ln -s {copy} {copy.parent}/libcufftMp.so`", finding["remedy"])


class CpuBuilds(NeedsTest):
    def test_a_framework_without_its_plugin(self):
        self.wheel("jaxlib-0.5.3", self.shared(f"{SITE}/jaxlib/xla.so"))
        extras = [f"jax-cuda{n}-plugin==0.5.3; extra == 'cuda{n}'" for n in (12, 13)]
        self.wheel("jax-0.5.3", requires=["jaxlib", *extras])
        for gpu, extra in ("A100@550", "cuda12"), ("A100@580", "cuda13"), ("V100@580", "cuda12"):
            self.assertEqual(
                self.first("--gpu", gpu)["remedy"], f"Run `pip install 'jax[{extra}]'`."
            )
        self.wheel(
            "jax_cuda12_plugin-0.5.3", self.shared(f"{SITE}/plugin.so", code(80, toolkit=123))
        )
        self.assert_codes(self.doctor("env", *A100))

    def test_beside_a_package_for_gpus_it_waits_for_the_error(self):
        self.torch(code(80))
        self.wheel("onnxruntime-1.20", self.shared(f"{SITE}/onnxruntime/ort.so"))
        self.assert_codes(self.doctor("env", *A100))
        error = "UserWarning: onnxruntime has no CUDAExecutionProvider"
        self.assertIn("`pip install onnxruntime-gpu`", self.first(error=error)["remedy"])

    def test_an_unknown_text_is_sought_in_the_files(self):
        torch = self.torch(code(80))
        text = "Not compiled with CUDA support"
        flags = ("-Wl,--no-as-needed", torch)
        self.wheel("gather-2.1", self.with_strings(f"{SITE}/gather/_cpu.so", text, flags=flags))
        self.assert_codes(self.doctor("env", *A100))
        finding = self.first(error=f"RuntimeError: {text}")
        self.assertEqual((finding["code"], finding["package"]), ("cpu-build", "gather 2.1"))

    def test_the_source_of_a_text_is_named_even_without_a_finding(self):
        source = self.write(f"{SITE}/torch/x.py", 'raise ValueError(f"the moon is too low: {n}")')
        self.wheel("torch-2.7.0", source, self.shared(f"{SITE}/torch/libtorch.so", code(80)))
        report = self.doctor("env", *A100, "--error", "ValueError: the moon is too low: 3")
        self.assertIn(f"The error's text comes from {source}.", report["conclusion"])

    def test_an_extension_for_gpus_on_a_framework_without_them(self):
        self.wheel("torch-2.7.0+cpu", self.shared(f"{SITE}/torch/lib/libc10.so"))
        needs = ["libc10.so", "libc10_cuda.so"]
        self.wheel("ops-1", self.shared(f"{SITE}/ops.so", code(80), needs=needs))
        finding = self.first(error="ImportError: libc10_cuda.so: cannot open shared object file")
        self.assertEqual(finding["code"], "cpu-build")
        self.assertIn("torch==2.7.0 --index-url", finding["remedy"])


class Extensions(NeedsTest):
    def compiled(self, name, source, *flags):
        path = self.write(name, "")
        header = "#include <string>\nnamespace c10 { void fail(std::string); }\n"
        command = ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-x", "none", "-o", path]
        command += [f"-Wl,-h,{path.name}", *flags]
        subprocess.run(command, input=(header + source).encode(), check=True)
        return path

    def setUp(self):
        super().setUp()
        self.c10 = self.compiled(f"{SITE}/torch/lib/libc10.so", "void c10::fail(std::string) {}")
        self.wheel("torch-2.7.0", self.c10, self.shared(f"{SITE}/torch/libtorch.so", code(80)))

    def extension(self, name, abi):
        flags = (f"-D_GLIBCXX_USE_CXX11_ABI={abi}", "-Wl,--no-as-needed", self.c10)
        return self.compiled(f"{SITE}/{name}", 'void use() { c10::fail("x"); }', *flags)

    def test_the_other_string_abi(self):
        self.wheel("attend-2.7", self.extension("attend.so", 0))
        self.assertIn("for the old C++ string ABI", self.first()["message"])
        self.wheel("attend-2.7", self.extension("attend.so", 1))
        self.assert_codes(self.doctor("env", *A100))

    def test_a_build_for_each_release(self):
        self.wheel("attend-2.7", self.extension("ops_26.so", 0), self.extension("ops_27.so", 1))
        self.assert_codes(self.doctor("env", *A100))

    def test_a_range_is_as_good_as_a_pin(self):
        path = self.extension("ops.so", 1)
        for requirement, status in [
            ("torch>=2.4,<2.5", 1),
            ("torch~=2.4.0", 1),
            ("torch>=2.4", 0),
            ('torch==2.4.0; platform_system == "Windows"', 0),
        ]:
            self.wheel("ops-1.0", path, requires=[requirement])
            self.assertEqual(len(self.doctor("env", *A100, status=status)["findings"]), status)

    def test_pins_through_the_extras_of_another_package(self):
        self.wheel("nvidia_cudnn_cu13-9.1.0", self.shared(f"{SITE}/nvidia/libcudnn.so.9"))
        self.wheel("cuda_toolkit-13.2.2", requires=["nvidia-cudnn-cu13==9.5.*; extra == 'dnn'"])
        self.torch(code(80), version="2.7.0", requires=["cuda-toolkit[blas, dnn]==13.2.2"])
        finding = self.first(status=0)
        self.assertEqual(finding["package"], "torch 2.7.0")
        self.assertEqual(finding["remedy"], "Run `pip install 'nvidia-cudnn-cu13==9.5.*'`.")

    def test_the_packages_of_one_product_must_match(self):
        self.wheel("jax-0.4.28", requires=["jax-cuda12-plugin==0.4.28; extra == 'cuda12'"])
        self.wheel(
            "jax_cuda12_plugin-0.4.35", self.shared(f"{SITE}/plugin.so", code(80, toolkit=123))
        )
        self.assertIn("`pip install jax-cuda12-plugin==0.4.28`", self.first(status=0)["remedy"])
