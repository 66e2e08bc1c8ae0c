"""`check --used` and `doctor --used`."""

from harness import cubin, fatbin, ptx
from tracing import TraceTest


class Used(TraceTest):
    def setUp(self):
        super().setUp()
        self.kept = fatbin(ptx(80, kernels=["a", "b", "c"]))
        self.registered("d/libk.so", self.kept, fatbin(ptx(100, (8, 6), ["for_sm100"])))

    def found(self, *args, status):
        findings = self.json(*args, "--used", "run.json", status=status)["findings"]
        return [f for f in findings if f["code"].startswith("used-")]

    def test_a_gap_that_the_run_reached_is_a_fault(self):
        self.registered("d/libk.so", self.kept, fatbin(cubin(80)))
        allowed = ("check", "d", "--allow", "partial")
        self.trace("launch(look_up('d/libk.so', 'a'))")
        self.assertEqual(self.found(*allowed, status=0), [])
        self.trace("launch(look_up('d/libk.so', 'probe', 'record1'))")
        for command in (allowed, ("doctor", "d")):
            (found,) = self.found(*command, status=1)
            self.assertEqual(
                (found["code"], found["subject"], found["kernels"], found["evidence"]),
                ("used-kernel-fails", "sm_90", ["probe"], "reached"),
            )

    def test_a_stub_that_the_run_launched_is_a_fault(self):
        self.registered("d/libk.so", fatbin(ptx(90, (8, 0), body="trap;")))
        self.tool("check", "d", "--gpu", "H100")
        self.trace("launch(look_up('d/libk.so'))")
        self.assertEqual([f["code"] for f in self.found("check", "d", status=1)], ["used-stub"])

    def test_on_another_gpu_only_the_used_kernels_are_named(self):
        self.trace("launch(look_up('d/libk.so', 'b'))")
        for command in ("check", "doctor"):
            (found,) = self.found(command, "d", "--gpu", "T4", status=1)
            self.assertEqual((found["subject"], found["kernels"]), ("sm_75", ["b"]))
            self.assertIn("may choose other kernels", found["message"])

    def test_another_build_is_matched_by_the_names_of_its_kernels(self):
        self.trace("[launch(look_up('d/libk.so', name)) for name in 'ab']")
        self.registered("new/libk.so", fatbin(ptx(80, kernels="cd")), fatbin(ptx(100, (8, 6), "a")))
        found = self.found("check", "new", "--allow", "partial", status=1)
        self.assertEqual(
            [(f["code"], f["kernels"]) for f in found],
            [("used-kernel-fails", ["a"]), ("used-kernel-gone", ["b"])],
        )

    def test_a_run_that_used_other_files_is_no_evidence(self):
        self.trace("launch(look_up('libgood.so'))")
        found = self.found("check", "d", "--allow", "partial", status=0)
        self.assertEqual([f["code"] for f in found], ["used-elsewhere"])

    def test_trouble_that_the_files_do_not_explain_is_passed_on(self):
        for script, trouble in [
            ("launch(look_up('libold.so'))", "in libold.so"),
            ("launch(look_up('d/libk.so', 'trap')); driver.cuCtxSynchronize()", "kernel-failed"),
        ]:
            self.trace(f"launch(look_up('d/libk.so', 'a')); {script}")
            for command in (("check", "d", "--allow", "partial"), ("doctor", "d")):
                found = {f["code"]: f["message"] for f in self.found(*command, status=0)}
                self.assertIn(trouble, found["used-other-trouble"])
