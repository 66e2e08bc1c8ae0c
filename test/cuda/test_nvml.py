"""Local GPUs through the fake NVML, and the cases in which the driver itself must be asked."""

from harness import BUILD, ToolTest, cubin, fatbin, ptx

HERE = BUILD / "test" / "cuda"
# GPUs as fake_nvml.c describes them. In MIXED, the order by PCI address is c, a, b.
ONE = "a:90:1"
ALIKE = "a:90:1 a:90:2 a:90:3"
MIXED = "a:90:7 b:80:257 c:75:2"
MIG = "a:90:1:x-x"
BY_BUS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
DRIVER = None  # as an expected result: cuInit is called, and the driver's GPUs are listed

# The GPUs, CUDA_VISIBLE_DEVICES, and the expected devices.
IN_DEFAULT_ORDER = [
    (ONE, None, "a:90"),
    (ALIKE, None, "a:90 a:90 a:90"),
    ("a:90:0 a:90:0", None, "a:90 a:90"),
    (ALIKE, "2,0", "a:90 a:90"),
    # The list ends at the first number that names no GPU.
    (ALIKE, "0,3,1", "a:90"),
    (ALIKE, "0,2,-1,1", "a:90 a:90"),
    (ALIKE, "1,", "a:90"),
    *((gpus, none, "") for gpus in (ONE, MIXED, MIG) for none in ("", "-1", "3", "NoDevFiles")),
    # Only the driver knows which of mixed GPUs is the fastest. A UUID needs no order.
    (MIXED, None, DRIVER),
    (MIXED, "1", DRIVER),
    ("a:90:1 b:90:2", None, DRIVER),
    ("a:90:1 a:80:2", None, DRIVER),
    (MIXED, "GPU-f1-0000", "b:80"),
    (MIXED, "GPU-f2,GPU-f0-0", "c:75 a:90"),
    # Ambiguous, unknown and repeated entries, and numbers beside UUIDs.
    *((ALIKE, odd, DRIVER) for odd in ("GPU-f", "GPU-e", "all", "1x", "0,0", "GPU-f1,GPU-f1-0")),
    (ONE, "GPU-", DRIVER),
    (ALIKE, "0,GPU-f1", DRIVER),
    # With MIG, NVML is enough only if there is one instance, or if a UUID names one.
    ("a:90:1:-x", None, "a/1:90"),
    ("a:90:1:-x", "0", "a/1:90"),
    (MIG, "MIG-f0-0002", "a/2:90"),
    (f"{MIG} b:80:2:x", "MIG-f1", "b/0:80"),
    *((MIG, odd, DRIVER) for odd in (None, "0", "GPU-f0", "MIG-f0-0000,MIG-f0-0002")),
    (f"{MIG} b:80:2", "GPU-f1", DRIVER),
    ("a:90:1:--", None, DRIVER),
    ("a:90:1:-- a:90:2", None, DRIVER),
    ("a:90:1:-- a:90:2", "1", DRIVER),
    # A Jetson, no GPU at all, and more GPUs than the library has room for.
    ("Orin:87:0", None, DRIVER),
    ("", None, DRIVER),
    (" ".join([ONE] * 65), None, DRIVER),
]
IN_BUS_ORDER = [
    (MIXED, None, "c:75 a:90 b:80"),
    (MIXED, "2,0", "b:80 c:75"),
    (MIXED, "1,3,0", "a:90"),
    (MIXED, "GPU-f0", "a:90"),
    (MIXED, "1,1", DRIVER),
    ("a:90:1 b:80:0", None, DRIVER),
    (MIG, None, DRIVER),
]


class NvmlTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.mark = self.folder / "cuInit-was-called"
        self.fake_driver(gpus="70,61", mark=self.mark)
        self.env["LD_LIBRARY_PATH"] = f"{HERE}/nvml:{self.env['LD_LIBRARY_PATH']}"
        self.env["CUDA_MPS_PIPE_DIRECTORY"] = str(self.folder / "mps")
        self.env["FAKE_NVML_GPUS"] = ONE

    def steps(self, *steps, file="", number=0):
        """The lines that ask_steps.c prints, and whether cuInit was called."""
        self.mark.unlink(missing_ok=True)
        done = self.tool(file, str(number), *steps, program=HERE / "ask_steps")
        return done.stdout.splitlines(), self.mark.exists()


class Devices(NvmlTest):
    def expect(self, gpus, visible, expected, **variables):
        clean = self.env
        self.env = {**clean, "FAKE_NVML_GPUS": gpus, **variables}
        if visible is not None:
            self.env["CUDA_VISIBLE_DEVICES"] = visible
        with self.subTest(gpus=gpus, visible=visible, **variables):
            lines, started = self.steps("devices")
            self.assertEqual(started, expected is DRIVER, lines)
            if expected is DRIVER:
                self.assertRegex(lines[0], "^Fake GPU")
                self.assertEqual(lines, self.steps("start_cuda", "devices")[0])
            elif expected:
                version = self.env.get("FAKE_CUDA_VERSION", "13000")
                self.assertEqual(lines, [f"{gpu}:{version}" for gpu in expected.split()])
            else:
                self.assertRegex(lines[0], f"^no-device: .*VISIBLE_DEVICES set to '{visible}'")
        self.env = clean

    def test_default_order(self):
        for row in IN_DEFAULT_ORDER:
            self.expect(*row)

    def test_device_order(self):
        for row in IN_BUS_ORDER:
            self.expect(*row, **BY_BUS)
        self.expect(ALIKE, "1", "a:90", CUDA_DEVICE_ORDER="FASTEST_FIRST")
        self.expect(MIXED, None, DRIVER, CUDA_DEVICE_ORDER="FASTEST_FIRST")
        self.expect(ONE, None, DRIVER, CUDA_DEVICE_ORDER="pci_bus_id")

    def test_cuda_that_is_already_started(self):
        expected = ["a:90:13000", "Fake GPU 0:70:13000", "Fake GPU 1:61:13000"]
        for start in ("cuInit", "start_cuda"):
            self.assertEqual(self.steps("devices", start, "devices"), (expected, True))

    def test_no_nvml(self):
        self.expect(ONE, None, DRIVER, LD_LIBRARY_PATH=str(self.folder / ".driver"))
        self.library(".driver/libnvidia-ml.so.1")  # it loads, but has none of the calls
        self.expect(ONE, None, DRIVER, LD_LIBRARY_PATH=str(self.folder / ".driver"))

    def test_the_fake_driver_alone_hides_an_installed_nvml(self):
        self.expect(ONE, None, DRIVER, LD_LIBRARY_PATH=f"{self.folder}/.driver:{HERE}/nvml")

    def test_failing_nvml(self):
        calls = "Count_v2 HandleByIndex_v2 Name UUID CudaComputeCapability MigMode"
        calls += " MaxMigDeviceCount MigDeviceHandleByIndex"
        calls = [f"nvmlDeviceGet{name}" for name in calls.split()]
        for call in ("nvmlInit_v2", "nvmlSystemGetDriverVersion", *calls):
            self.expect("a:90:1:x", None, DRIVER, FAKE_NVML_FAIL=call)

    def test_a_driver_that_is_not_the_kernel_modules(self):
        link = self.folder / ".driver" / "libcuda.so.1"
        code = link.read_bytes()
        # The kernel module is 580.95.05. Without a version in the name, CUDA versions are compared.
        for name, version, expected in [
            ("libcuda.so.580.95.05", "13000", "a:90"),
            ("libcuda.so.595.45.04", "13020", DRIVER),
            ("libcuda.so.580.65.06", "13000", DRIVER),
            ("libcuda.so.1.1", "13000", "a:90"),
            ("libcuda.so.1.1", "13020", DRIVER),
            ("libcuda.so.1", "12040", DRIVER),
        ]:
            link.unlink()
            link.symlink_to(self.write(f"real/{name}", code))
            with self.subTest(name):
                self.expect(ONE, None, expected, FAKE_CUDA_VERSION=version)
        self.expect(ONE, None, "a:90", FAKE_CUDA_VERSION="12040", FAKE_NVML_DRIVER="550.54.14")

    def test_mps_can_renumber_several_gpus(self):
        self.write("mps/control", b"")
        self.expect(ALIKE, None, DRIVER)
        self.expect(MIXED, "GPU-f1", DRIVER)
        self.expect(ALIKE, "", "")
        self.expect(ONE, None, "a:90")

    def test_the_devices_command_starts_cuda(self):
        self.assertIn("Fake GPU 1", self.tool("devices").stdout)
        self.assertTrue(self.mark.exists())
        self.env["FAKE_CUDA_INIT"] = "803"
        self.assertIn("does not match the kernel module", self.tool("devices", status=5).stderr)


class Asking(NvmlTest):
    def setUp(self):
        super().setUp()
        self.env.update(FAKE_NVML_GPUS=MIXED, **BY_BUS)
        self.library("libk.so", fatbin(cubin(80), ptx(80)))

    def ask(self, number):
        steps = ("can_run", "ask", "ask_memory", "ask_loaded")
        return self.steps(*steps, file="./libk.so", number=number)

    def test_no_call_starts_cuda(self):
        for number, (runs, verdict) in enumerate(
            [("no", "none"), ("yes", "jit"), ("yes", "native")]
        ):
            self.assertEqual(self.ask(number), ([f"{runs} {verdict}", *[verdict] * 3], False))

    def test_jit_switches_apply(self):
        self.env["CUDA_FORCE_PTX_JIT"] = "1"
        self.assertEqual(self.ask(2), (["yes jit", "jit", "jit", "jit"], False))

    def test_an_address_in_the_program(self):
        expected = self.steps("ask", file=HERE / "ask_steps")
        self.assertNotIn(":", expected[0][0])
        self.assertEqual(self.steps("ask_program"), expected)

    def test_failures(self):
        for step, file, number, words in [
            ("ask", "libk.so", 3, "^no-device: there is no device 3: the driver shows 3 GPUs"),
            ("ask_memory", "libk.so", -1, "^no-device: there is no device -1"),
            ("ask_loaded", "./libk.so", 3, "^no-device: "),
            ("ask_stack", "", 0, "^invalid-argument: no file is loaded at"),
            ("can_run", "libk.so", 3, "^no unknown\nno-device: "),
            ("can_run", "absent.so", 0, "^no unknown\n.*absent.so"),
        ]:
            with self.subTest(step=step, file=file):
                lines, started = self.steps(step, file=file, number=number)
                self.assertRegex("\n".join(lines), words)
                self.assertFalse(started)
