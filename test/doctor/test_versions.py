"""Libraries that are there, but of the wrong version."""

from installations import NO_STACK, SITE, DoctorTest, code

A100 = ("--gpu", "A100")
LINK = "libnvJitLink.so.12"
NCCL = "libnccl.so.2"


class TooOld(DoctorTest):
    def install(self, *symbols, version="LINK_12"):
        path = self.provider(f"{SITE}/nvidia/nvjitlink/lib/{LINK}", *symbols, version=version)
        self.wheel("nvidia_nvjitlink_cu12-12.1.105", path)

    def setUp(self):
        super().setUp()
        new = self.provider(f"link/{LINK}", "__nvJitLinkCreate_12_9", version="LINK_12")
        self.user(f"{SITE}/nvidia/cusparse/lib/libcusparse.so.12", new, "__nvJitLinkCreate_12_9")

    def test_a_symbol(self):
        self.install("__nvJitLinkCreate_12_1", "__nvJitLinkCreate_12_9")
        self.assert_codes(self.doctor("env", *A100))
        self.install("__nvJitLinkCreate_12_1")
        report = self.doctor("env", *A100, status=1)
        self.assert_codes(report, "error wrong-library")
        self.assertIn("newer nvJitLink than the 12.1.105", report["headline"])
        self.assertIn(
            "Run `pip install 'nvidia-nvjitlink-cu12>=12.9'`.",
            report["findings"][0]["remedy"],
        )

    def test_a_version(self):
        self.install("__nvJitLinkCreate_12_9", version="OTHER")
        self.assertIn("lacks the version LINK_12", self.doctor("env", *A100, status=1)["headline"])

    def test_a_packages_name_cannot_add_to_a_command(self):
        self.wheel("nvidia_x;$(reboot)-1", self.provider(f"{SITE}/{LINK}", version="LINK_12"))
        remedy = self.doctor("env", *A100, status=1)["findings"][0]["remedy"]
        self.assertIn("`pip install 'nvidia-x___reboot_>=12.9'`", remedy)

    def test_the_frameworks_pin_gives_the_command(self):
        self.install("__nvJitLinkCreate_12_1")
        self.torch(code(80), requires=["nvidia-nvjitlink-cu12==12.9.86", "numpy>=1"])
        remedy = self.doctor("env", *A100, status=1)["findings"][0]["remedy"]
        self.assertIn(
            "`pip install nvidia-nvjitlink-cu12==12.9.86`, because torch 1.9.0 requires", remedy
        )

    def test_an_older_copy_on_the_path_is_an_error_without_being_named(self):
        self.install("__nvJitLinkCreate_12_9")
        old = self.provider(f"system/{LINK}", "__nvJitLinkCreate_12_1", version="LINK_12")
        self.env["LD_LIBRARY_PATH"] = str(old.parent)
        report = self.doctor("env", *A100, status=1)
        self.assert_codes(report, "error shadowed")
        self.assertIn("lacks __nvJitLinkCreate_12_9", report["findings"][0]["message"])


class WithoutVersions(DoctorTest):
    def test_nccls_symbols_are_known_by_their_names(self):
        nccl = self.provider(f"env/lib/{NCCL}", "ncclAllReduce")
        self.user("env/lib/libuser.so", nccl, "ncclAllReduce", "PyInit", "ncclish")
        self.assert_codes(self.doctor("env", *A100))
        self.user("env/lib/libuser.so", nccl, "ncclCommRegister")
        self.assertIn("lacks ncclCommRegister", self.doctor("env", *A100, status=1)["headline"])

    def test_a_symbol_may_come_from_what_the_library_needs(self):
        light = self.provider("env/lib/libcublasLt.so.11", "cublasLtMatmul")
        cublas = self.shared("env/lib/libcublas.so.11", needs=[light.name])
        self.user("env/lib/libuser.so", cublas, "cublasLtMatmul")
        self.assert_codes(self.doctor("env", *A100))

    def test_the_symbol_that_the_error_names_comes_first(self):
        nccl = self.provider(f"env/lib/{NCCL}", "ncclAllReduce")
        self.wheel("torch-2", self.user(f"{SITE}/a.so", nccl, "ncclCommRegister"))
        self.user("env/lib/b.so", nccl, "ncclCommSplit", "ncclMemFree", "ncclSend")
        report = self.doctor(
            "env", *A100, "--error", "b.so: undefined symbol: ncclMemFree", status=1
        )
        self.assertRegex(report["headline"], "^b.so .* lacks ncclMemFree")

    def test_a_weak_symbol_may_be_absent(self):
        nccl = self.provider(f"env/lib/{NCCL}", "ncclAllReduce")
        source = NO_STACK + ".weak ncclCommRegister\n.data\n.quad ncclCommRegister\n"
        self.assemble("env/lib/libuser.so", source, "-shared", "-Wl,--no-as-needed", nccl)
        self.assert_codes(self.doctor("env", *A100))

    def test_an_extension_for_another_torch(self):
        symbol = "_ZN3c104cuda9SetDeviceEi"
        c10 = self.provider(f"{SITE}/torch/lib/libc10.so", "_ZN3c105ErrorD0Ev")
        self.wheel("torch-2.7.0", c10, self.shared(f"{SITE}/torch/lib/libtorch_cuda.so", code(80)))
        self.wheel("attn-1", self.user(f"{SITE}/attn.so", c10, symbol))
        error = ("--error", f"ImportError: /x/attn.so: undefined symbol: {symbol}")
        report = self.doctor("env", *A100, *error, status=1)
        self.assertIn(
            "attn 1 was built for a different version of torch. The installed version, 2.7.0",
            report["headline"],
        )
        self.provider(f"{SITE}/torch/lib/libc10.so", symbol)
        self.assert_codes(self.doctor("env", *A100, *error))


class AnotherMajor(DoctorTest):
    def setUp(self):
        super().setUp()
        cudnn = self.shared(f"{SITE}/nvidia/cudnn/lib/libcudnn.so.9")
        self.wheel("nvidia_cudnn_cu12-9.1.0.70", cudnn)

    def assert_names_all_three(self):
        report = self.doctor("env", *A100, status=1)
        self.assert_codes(report, "error missing-library")
        self.assertRegex(report["headline"], "^speech 4.4.0 needs .*cuDNN 8.*cuDNN 9.* 9.1.0.70")
        self.assertIn("pip install 'nvidia-cudnn-cu12==8.*'", report["findings"][0]["remedy"])

    def test_one_that_is_linked(self):
        ops = self.shared(f"{SITE}/speech/ops.so", code(80, toolkit=122), needs=["libcudnn.so.8"])
        self.wheel("speech-4.4.0", ops)
        self.assert_names_all_three()

    def test_a_front_without_its_parts(self):
        name = "libcudnn-463fd6d5.so.8.9.7"
        source = NO_STACK + '.data\n.string "libcudnn_ops_infer.so.8"\n'
        front = self.assemble(f"{SITE}/speech.libs/{name}", source, "-shared", f"-Wl,-h,{name}")
        self.wheel("speech-4.4.0", front)
        self.assert_names_all_three()
        self.shared(f"{SITE}/speech.libs/libcudnn_ops_infer.so.8")
        self.assert_codes(self.doctor("env", *A100))

    def test_modules_without_kernels(self):
        self.env["LD_LIBRARY_PATH"] = str(self.shared(f"system/{NCCL}", code(90)).parent)
        self.shared("system/libcublas.so.78")
        modules = [
            self.shared(f"{SITE}/cupy/m{number}.abi3.so", needs=[name])
            for number, name in enumerate(["libcublas.so.77", "libcudnn.so.8", NCCL])
        ]
        self.wheel("cupy_cuda12x-13.6.0", *modules)
        report = self.doctor("env", *A100)
        self.assert_codes(report, "warning missing-library", "note cannot-run")
        self.assertIn("Or install a build of cupy for CUDA 78.", report["findings"][0]["remedy"])

    def test_all_that_a_package_misses_has_one_cause(self):
        self.wheel("nvidia_cuda_runtime_cu12-12.6.77", self.shared(f"{SITE}/libcudart.so.12"))
        needs = ["libcudnn.so.8", "libcudart.so.11.0"]
        self.wheel("infer-1", self.shared(f"{SITE}/infer.so", code(80), needs=needs))
        first, second = self.doctor("env", *A100, status=1)["findings"]
        self.assertEqual((first["subject"], second["root"]), ("libcudart.so.11.0", 0))
        self.assertIn("Or install a build of infer for CUDA 12.", first["remedy"])


class Demands(DoctorTest):
    def extension(self, *requires, toolkit=111):
        path = self.shared(
            f"{SITE}/vision.so", code(80, toolkit=toolkit), needs=["libtorch_cuda.so"]
        )
        self.wheel("vision-0.20.1", path, requires=requires)

    def test_ranges_and_markers(self):
        self.torch(code(80), version="2.4.0+cu111")
        error = ("--error", "undefined symbol: _ZN3c104cuda9SetDeviceEi")
        for met in ("torch>=2.4,<3", "torch==2.5.1; python_version < '3'", "torch==2.4.*"):
            self.extension(met)
            self.assert_codes(self.doctor("env", *A100, *error))
        self.extension("torch >=2.5, <3")
        (finding,) = self.doctor("env", *A100, *error, status=1)["findings"]
        self.assertIn("`pip install 'torch>=2.5,<3'`", finding["remedy"])
        self.extension("torch==2.5.1; sys_platform == 'linux'")
        self.assert_codes(self.doctor("env", *A100, status=1), "error version-mismatch")

    def test_an_extension_for_another_release(self):
        self.torch(code(80), version="2.4.0+cu111")
        for met in ("torch (==2.4.1)", "torch>=2.4.1", "torch==2.5.1; extra == 'new'"):
            self.extension(met)
            self.assert_codes(self.doctor("env", *A100))
        self.extension("torch (==2.5.1)")
        self.assertEqual(
            self.doctor("env", *A100, status=1)["headline"],
            "vision 0.20.1 was built for torch 2.5.1, but 2.4.0+cu111 is installed.",
        )

    def test_an_extension_for_another_cuda(self):
        self.torch(code(80))
        self.extension(toolkit=121)
        self.assert_codes(self.doctor("env", *A100))
        error = "Detected that PyTorch and torchvision were compiled with different CUDA major"
        self.assert_codes(self.doctor("env", *A100, "--error", error), "warning version-mismatch")

    def test_a_cudnn_that_is_older_than_asked_for(self):
        self.wheel("nvidia_cudnn_cu12-8.8.0.121", self.shared(f"{SITE}/libcudnn.so.8"))
        self.torch(code(80), requires=["nvidia-cudnn-cu12==8.7.0.84"])
        self.assert_codes(self.doctor("env", *A100))
        self.torch(code(80), requires=["nvidia-cudnn-cu12==8.9.4.25"])
        self.assert_codes(self.doctor("env", *A100), "warning version-mismatch")
        error = "Loaded runtime CuDNN library: 8.8.0 but source was compiled with: 8.9.4"
        (finding,) = self.doctor("env", *A100, "--error", error, status=1)["findings"]
        self.assertEqual(finding["remedy"], "Run `pip install nvidia-cudnn-cu12==8.9.4.25`.")

    def test_a_runtime_that_only_a_name_shows(self):
        self.wheel("cuda_bindings-13.0.3", self.shared(f"{SITE}/runtime.so"))
        self.wheel("sim_cu13-1.0", self.shared(f"{SITE}/sim.so"))
        self.assert_codes(self.doctor("env", "--gpu", "A100@580"))
        self.assert_codes(self.doctor("env", "--gpu", "A100@570"), "warning driver-too-old")
        error = ("--error", "cudaErrorInsufficientDriver")
        report = self.doctor("env", "--gpu", "A100@570", *error, status=1)
        self.assert_codes(report, "error driver-too-old", "error driver-too-old")


class Builds(DoctorTest):
    def test_one_for_the_cpu_over_one_for_gpus(self):
        self.wheel("infer-1.2", self.shared(f"{SITE}/infer/core.so"))
        self.wheel("infer_gpu-1.2", self.shared(f"{SITE}/infer/core.so", code(80)))
        self.assert_codes(self.doctor("env", *A100))
        self.shared(f"{SITE}/infer/core.so")
        (finding,) = self.doctor("env", *A100, status=1)["findings"]
        self.assertIn("then `pip install infer-gpu==1.2`", finding["remedy"])

    def builds(self, *toolkits, **linkage):
        names = [f"{SITE}/bnb/libbnb_cuda{toolkit}.so" for toolkit in toolkits]
        self.wheel("bnb-1", *(self.shared(name, code(80), **linkage) for name in names))

    def test_none_for_the_frameworks_version(self):
        self.torch(code(80, toolkit=128))
        self.builds(124, 126)
        self.assert_codes(self.doctor("env", *A100), "warning no-matching-build")
        error = "Could not find the bitsandbytes CUDA binary at /x/libbnb_cuda128.so"
        report = self.doctor("env", *A100, "--error", error, status=1)
        self.assertIn("none for CUDA 12.8", report["headline"])

    def test_the_frameworks_library_serves_whatever_path_was_left_in(self):
        name = "libcusparse.so.12"
        own = self.shared(f"{SITE}/nvidia/{name}", code(80))
        system = self.shared(f"cuda/lib64/{name}", code(90))
        self.torch(code(80, toolkit=124), needs=[name], rpath=own.parent)
        self.builds(121, 124, needs=[name], runpath=system.parent)
        self.assert_codes(self.doctor("env", *A100))
        self.torch(code(80, toolkit=124))
        (finding,) = self.doctor("env", *A100, status=1)["findings"]
        self.assertIn("outside the environment, and bnb 1 loads it", finding["message"])
