"""Traces through the module."""

import sys

import fatinspect
from harness import ROOT

sys.path.append(str(ROOT / "test" / "trace"))
from tracing import TraceTest


class Traces(TraceTest):
    def setUp(self):
        super().setUp()
        self.env.pop("LD_PRELOAD", None)  # a sanitizer's runtime
        script = "for p in 'libgood.so', 'libold.so': launch(look_up(p), 2)\nsys.exit(3)"
        self.run_record = fatinspect.trace(self.python(script), env=self.env, cwd=self.folder)

    def test_a_run_and_its_saved_record(self):
        self.run_record.save(self.folder / "run.json")
        for trace in (self.run_record, fatinspect.open_trace(self.folder / "run.json")):
            self.assertEqual((bool(trace), trace.returncode), (False, 3))
            self.assertEqual(trace.command[0], sys.executable)
            self.assertEqual([found.subject for found in trace.report.findings], ["probe"])
            self.assertEqual(
                [
                    (file.path, k.launches, k.cuda_error, k.verdict, k.gpu.target)
                    for file in trace.files
                    for k in file.kernels
                ],
                [
                    (str(self.folder / "libgood.so"), 2, 0, "native", "sm_90"),
                    (str(self.folder / "libold.so"), 0, 209, "none", "sm_90"),
                ],
            )

    def test_it_is_evidence_on_its_own_gpus(self):
        for examine in (fatinspect.check, fatinspect.doctor):
            findings = examine(self.folder, used=self.run_record).findings
            self.assertIn(("used-kernel-fails", "sm_90"), [(f.code, f.subject) for f in findings])

    def test_a_path_serves_as_evidence_too(self):
        self.run_record.save(self.folder / "run.json")
        for examine in (fatinspect.check, fatinspect.doctor):
            findings = examine(self.folder, used=self.folder / "run.json").findings
            self.assertIn("used-kernel-fails", [found.code for found in findings])

    def test_a_timeout_keeps_the_trace_and_the_output(self):
        script = (
            "launch(look_up('libgood.so')); print('hi', flush=True); import time; time.sleep(99)"
        )
        run = fatinspect.trace(
            self.python(script), env=self.env, cwd=self.folder, capture_output=True, timeout=3
        )
        self.assertEqual((run.returncode, run.stdout, run.files[0].launches), (-9, b"hi\n", 1))

    def test_doctor_watches_a_command(self):
        script = (
            "import ctypes, sys; print('it broke', file=sys.stderr); ctypes.CDLL('libcufft.so.77')"
        )
        diagnosis = fatinspect.doctor(self.folder, gpus="H100", run=[sys.executable, "-c", script])
        self.assertEqual([found.subject for found in diagnosis.causes], ["libcufft.so.77"])
        self.assertEqual(diagnosis.error, "cannot open shared object file")
        self.assertRegex(diagnosis.run.error_output, "^it broke\nTraceback")
        (missed,) = [it for it in diagnosis.run.libraries if it.name == "libcufft.so.77"]
        self.assertIsNone(missed.path)
        self.assertRegex(missed.asker, "_ctypes|python|asan")  # a sanitizer wraps dlopen()

    def test_doctor_takes_a_trace_as_its_run(self):
        diagnosis = fatinspect.doctor(self.folder, run=self.run_record)
        self.assertEqual(diagnosis.headline, "libold.so has no code for Fake GPU (sm_90).")
