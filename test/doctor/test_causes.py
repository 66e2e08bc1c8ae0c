"""One cause comes first, with advice that its reader can follow."""

from installations import SITE, DoctorTest, code


class Causes(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(80, 90, toolkit=126), version="2.7.0", needs=["libcublas.so.12"])
        self.wheel(
            "nvidia_cublas_cu12-12.6.4.1",
            self.shared(f"{SITE}/nvidia/cublas/lib/libcublas.so.12", code(80, 90, toolkit=126)),
        )
        large = [code(80, 90, toolkit=126)] * 9
        extension = self.shared(f"{SITE}/attn/ops.so", *large, needs=["libtorch_cuda.so"])
        self.wheel("attn-1.0", extension)
        self.wheel("trees-3.0", self.shared(f"{SITE}/trees/libtrees.so", *large))

    def roots(self, report):
        return [(finding["package"], finding.get("root")) for finding in report["findings"]]

    def test_the_framework_leads_what_is_built_on_it_or_for_it(self):
        report = self.doctor("env", "--gpu", "RTX 5090", status=1)
        self.assertEqual(
            report["headline"],
            "torch 2.7.0 was built with CUDA 12.6, which is too old for RTX 5090 (sm_120).",
        )
        self.assertEqual(
            self.roots(report),
            [
                ("torch 2.7.0", None),
                ("attn 1.0", 0),
                ("nvidia-cublas-cu12 12.6.4.1", 0),
                ("trees 3.0", None),
            ],
        )
        self.assertRegex(report["findings"][0]["remedy"], "for CUDA 12.8")

    def test_one_upgrade_mends_all(self):
        report = self.doctor("env", "--gpu", "A100@470", status=1)
        self.assertEqual([root for _, root in self.roots(report)], [None, 0, 0, 0])

    def test_compiler_flags_are_only_for_files_that_no_package_owns(self):
        mine = self.shared("env/lib/libmine.so", code(80))
        self.shared("env/lib/libcufft.so.11", code(80))
        for gpu in ("T4", "RTX 5090", "H100@470"):
            findings = self.doctor("env", "--gpu", gpu, status=1)["findings"]
            self.assertEqual([f["path"] for f in findings if "nvcc" in f["remedy"]], [str(mine)])

    def test_an_extension_can_be_turned_off(self):
        self.wheel("fp8-1", self.shared(f"{SITE}/fp8.so", code(90), needs=["libtorch_cuda.so"]))
        (finding,) = self.doctor("env", "--gpu", "A100", status=1)["findings"]
        self.assertIn("work without fp8, turn off the feature", finding["remedy"])

    def test_a_healthy_environment_has_no_headline(self):
        self.assertIsNone(self.doctor("env", "--gpu", "A100")["headline"])
