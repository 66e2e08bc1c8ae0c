"""An error is ruled out only if every possible cause was checked."""

from harness import fatbin, ptx
from installations import NO_IMAGE, SITE, DoctorTest, code

A100 = ("--gpu", "A100")


class AllClear(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(80))

    def conclusion(self, error, *args):
        return self.doctor("env", *(args or A100), "--error", error)["conclusion"]

    def assert_open(self, error, why, *args):
        conclusion = self.conclusion(error, *args)
        self.assertNotIn("Nothing here can cause", conclusion)
        self.assertIn(why, conclusion)

    def test_files_cannot_show_what_a_program_compiles(self):
        self.assert_open(NO_IMAGE, "can compile or download GPU code while it runs")
        self.assertIn("`fatinspect doctor -- COMMAND`", self.doctor("env", *A100)["conclusion"])

    def test_an_error_that_no_installation_causes(self):
        self.assertIn("Nothing here can cause", self.conclusion("CUDA error: out of memory"))

    def test_an_undecided_gap(self):
        late = fatbin(ptx(90, kernels=["late"]))
        self.library("env/lib/libplugin.so", fatbin(ptx(70, kernels="abc")), late)
        self.assert_open("CUDA error: invalid argument", "not known whether")

    def test_code_in_a_pth_file(self):
        self.write(f"{SITE}/mine.pth", "import sys, os; sys.path.append(os.environ['X'])\n")
        self.assert_open(NO_IMAGE, "skipped")

    def test_patterns(self):
        self.assert_open(NO_IMAGE, "skipped", *A100, "--exclude", "ops")

    def test_nvidias_kernels_need_deep(self):
        self.shared("env/lib/libcublas.so.12", code(80))
        self.assert_open(NO_IMAGE, "skipped")
        self.assertNotIn("skipped", self.conclusion(NO_IMAGE, *A100, "--deep"))

    def test_an_error_of_the_driver_needs_the_driver(self):
        self.assert_open("CUDA error 222", "--driver")
        self.assertNotIn("--driver", self.conclusion("CUDA error 222", "--gpu", "A100@550"))
        self.assert_open("no CUDA GPUs are available", "not tested", "--gpu", "A100@550")

    def test_the_state_of_the_machine(self):
        self.assert_open("cudaErrorDevicesUnavailable", "exclusive mode")
        self.assert_open("Error 802: system not yet initialized", "nvidia-fabricmanager")

    def test_common_words_are_not_cudas(self):
        self.assert_open(
            "OSError: [Errno 22] Invalid argument", "fatinspect does not know the error"
        )

    def test_a_log_that_ends_with_an_unknown_error(self):
        log = "warning: CUDA out of memory, trying again\nValueError: the kernel is odd\n"
        self.assert_open(log, "ValueError: the kernel is odd")
