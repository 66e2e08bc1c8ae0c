"""Policies and diffs through the module."""

import fatinspect
from fatinspect import Severity
from harness import IMAGES, ToolTest, cubin, fatbin, ptx


class Reports(ToolTest):
    def setUp(self):
        super().setUp()
        self.path = self.library("liba.so", fatbin(cubin(80), cubin(86), ptx(80, (8, 4))))

    def test_each_part_of_a_policy_can_pass_and_fail(self):
        for passing, failing in (
            ({"gpus": "A100"}, {"gpus": ["A100", "V100"]}),
            ({"gpus": "H100"}, {"gpus": "H100", "no_jit": True}),
            ({"archs": "8.0"}, {"archs": "8.0 9.0"}),
            ({"archs": "8.0+PTX"}, {"archs": "8.0+PTX", "no_surplus": True}),
            ({"archs": "8.6"}, {"archs": "8.6", "newest_ptx": True}),
            ({"archs": "80", "dialect": "cmake"}, {"archs": "86", "dialect": "cmake"}),
            ({"floor": "8.0"}, {"floor": "7.5"}),
            ({"max_driver": "550"}, {"max_driver": "470"}),
            ({"max_size": 1 << 20}, {"max_size": 100}),
            ({"max_code_size": 1 << 20}, {"max_code_size": 100}),
        ):
            with self.subTest(failing):
                fatinspect.check(self.path, **passing).assert_passed()
                self.assertFalse(fatinspect.check(self.path, **failing))

    def test_gaps_have_intent_evidence_and_a_package(self):
        self.library("d/libk.so", fatbin(ptx(70)), fatbin(ptx(80, kernels=["late"])))
        scan = fatinspect.scan(self.folder / "d")
        (bundle,) = scan.bundles
        (file,) = bundle.files
        self.assertEqual((file.bundle, bundle.name), (bundle, f"{self.folder}/d/"))
        self.assertEqual(
            [bundle.intent(gpu) for gpu in ("A100", "T4", "P100")], [None, "undecided", "fault"]
        )
        (gap,) = file.answer("T4").gaps
        self.assertEqual((gap.answer.evidence, gap.short_list, gap.sources), ("none", "late", []))
        self.assertIn("Nothing shows", gap.why)
        self.assertIsNone(file.fatbins[0].source())
        self.assertEqual(file.main_targets(), ["compute_70", "compute_80"])
        (finding,) = fatinspect.check(scan, gpus="P100").findings
        self.assertEqual(
            (finding.intent, finding.evidence), (fatinspect.Intent.FAULT, "most-kernels")
        )
        self.assertEqual(fatinspect.Device("GH200").machine, "aarch64")

    def test_files_may_meet_a_policy_together(self):
        scan = fatinspect.scan(self.path, self.library("libb.so", fatbin(cubin(90))))
        self.assertFalse(fatinspect.check(scan, archs="8.0 9.0"))
        self.assertTrue(fatinspect.check(scan, archs="8.0 9.0", together=True))

    def test_deep_and_stubs(self):
        liar = IMAGES / "cubin_80@header-says-90.fatbin"
        self.assertTrue(fatinspect.check(liar, gpus="H100"))
        self.assertFalse(fatinspect.check(liar, gpus="H100", deep=True))
        stub = self.write("stub.fatbin", fatbin(ptx(75, body="trap;"), ptx(90)))
        self.assertTrue(fatinspect.check(stub, gpus="T4"))
        self.assertFalse(fatinspect.check(stub, gpus="T4", no_stubs=True))

    def test_a_failure_names_the_file_the_gpu_and_the_remedy(self):
        report = fatinspect.check(self.path, gpus="V100")
        (finding,) = report.findings
        self.assertEqual((finding.code, finding.severity), ("no-image", Severity.ERROR))
        self.assertEqual((finding.path, finding.subject), (str(self.path), "sm_70"))
        with self.assertRaises(AssertionError) as caught:
            report.assert_passed()
        expected = [f"error [no-image] {self.path}, sm_70", finding.message, finding.remedy]
        self.assertEqual([s.strip() for s in str(caught.exception).splitlines()[1:]], expected)

    def test_a_finding_knows_its_file(self):
        path = self.library("old.so", fatbin(cubin(70)))
        (finding,) = fatinspect.check(path, gpus="H100").findings
        self.assertEqual(finding.file.fatbins[0].images[0].target, "sm_70")
        (finding,) = fatinspect.check(self.library("host.so"), gpus="H100").findings
        self.assertEqual((finding.code, finding.file), ("no-gpu-code", None))

    def test_allow_and_baseline_accept_a_finding(self):
        baseline = self.folder / "known.txt"
        fatinspect.check(self.path, gpus="V100").write_baseline(baseline)
        for policy in ({"allow": ["no-image"]}, {"allow": "no-image"}, {"baseline": baseline}):
            report = fatinspect.check(self.path, gpus="V100", **policy)
            self.assertEqual((report.passed, report.findings[0].accepted), (True, True))
        self.assertFalse(fatinspect.check(self.path, gpus="T4", baseline=baseline))

    def test_nothing_to_check_does_not_pass(self):
        self.assertFalse(fatinspect.check(self.library("empty.so"), gpus="A100"))
        report = fatinspect.check(self.folder / "absent.so", gpus="A100")
        self.assertEqual((report.passed, report.findings[0].error.status), (False, "unreadable"))

    def test_a_policy_that_makes_no_sense_is_an_error(self):
        with self.assertRaisesRegex(fatinspect.Error, "banana"):
            fatinspect.check(self.path, archs="banana")

    def test_a_diff_fails_on_a_loss_only(self):
        old = self.library("old/liba.so", fatbin(cubin(70), cubin(80))).parent
        new = self.library("new/liba.so", fatbin(cubin(80))).parent
        self.assertRaisesRegex(AssertionError, "sm_70", fatinspect.diff(old, new).assert_passed)
        self.assertTrue(fatinspect.diff(new, fatinspect.scan(old), deep=True))
        self.assertTrue(fatinspect.diff(old, new, gpus=["A100"]))


class Doctor(ToolTest):
    def test_a_cause_with_what_shares_it(self):
        for name in ("a", "b"):
            self.library(f"env/lib{name}.so", fatbin(cubin(80)))
        error = RuntimeError("CUDA error: no kernel image is available")
        diagnosis = fatinspect.doctor(self.folder / "env", gpus=["T4", "A100"], error=error)
        self.assertFalse(diagnosis)
        self.assertEqual(diagnosis.headline, "liba.so has no code for T4 (sm_75).")
        self.assertEqual([finding.root for finding in diagnosis.causes], [None, 0])
        self.assertIn("1 finding can cause", diagnosis.conclusion)
        self.assertEqual(str(diagnosis).count("[cannot-run]"), 1)
        gpus, facts = diagnosis.gpus, diagnosis.facts
        del diagnosis
        self.assertEqual([gpu.target for gpu in gpus], ["sm_75", "sm_80"])
        binary = next(fact for fact in facts if fact.topic == "binary")
        self.assertEqual([binary.verdict(0), binary.verdict(1)], ["none", "native"])

    def test_options_and_errors(self):
        self.library("env/old.so", fatbin(cubin(70)))
        options = fatinspect.Options(exclude=["old.so"])
        self.assertTrue(fatinspect.doctor(self.folder / "env", gpus="T4", options=options))
        with self.assertRaises(fatinspect.Error):
            fatinspect.doctor(self.folder / "absent", gpus="T4")
