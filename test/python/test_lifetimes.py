"""No use of the module reads freed memory or leaks. Only the sanitizer build detects that."""

import copy
import gc
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import fatinspect
from fatinspect._native import lib
from harness import ToolTest, cubin, fatbin, ptx

PARTIAL = fatbin(cubin(80)) + fatbin(ptx(90, kernels=["late"]))


class Lifetimes(ToolTest):
    def setUp(self):
        super().setUp()
        self.path = self.write("a.fatbin", PARTIAL)

    def test_the_last_child_keeps_all_its_parents(self):
        image = fatinspect.scan(self.path).files[0].fatbins[1].images[0]
        kernel = next(fatinspect.open(self.path).kernels("A100"))
        gap = fatinspect.open(self.path).answer("A100").gaps[0]
        chosen = fatinspect.open(self.path).fatbins[0].answer("A100").image
        finding = fatinspect.check(self.path, gpus="A100").findings[0]
        gc.collect()
        self.assertIn(b".entry late", image.read())
        self.assertEqual((kernel.name, kernel.answer.verdict), ("probe", "native"))
        self.assertIn("sm_80", kernel.answer.why)
        self.assertEqual((gap.kernels, gap.answer.reason), (["late"], "no-image"))
        self.assertEqual(chosen.fatbin.file.path, str(self.path))
        self.assertEqual(finding.kernels.kernels, ["late"])

    def test_memory_outlives_and_ignores_the_callers_buffer(self):
        buffer = bytearray(PARTIAL)
        files = [fatinspect.open_bytes(buffer), fatinspect.open_bytes(bytes(buffer))]
        buffer[:] = bytes(len(buffer))
        del buffer
        for file in files:
            self.assertIn(b".entry late", file.fatbins[1].images[0].read())

    def test_a_collected_cycle_frees_the_answer_before_its_file(self):
        calls = mock.Mock()
        calls.file_close.side_effect = lib.file_close
        calls.answer_free.side_effect = lib.answer_free
        with mock.patch.multiple(lib, file_close=calls.file_close, answer_free=calls.answer_free):
            cycle = [fatinspect.open(self.path)]
            cycle += [cycle[0].answer("A100"), cycle]
            del cycle
            gc.collect()
        self.assertEqual([name for name, *_ in calls.mock_calls], ["answer_free", "file_close"])

    def test_descriptors_go_with_the_last_reference(self):
        gc.collect()
        before = os.listdir("/proc/self/fd")
        gap = fatinspect.open(self.path).answer("A100").gaps[0]
        self.assertEqual(len(os.listdir("/proc/self/fd")), len(before) + 1)
        del gap
        self.assertEqual(os.listdir("/proc/self/fd"), before)

    def test_handles_cannot_be_made_copied_or_changed(self):
        file = fatinspect.open(self.path)
        for attempt in (fatinspect.File, lambda: copy.copy(file), lambda: pickle.dumps(file)):
            self.assertRaises(TypeError, attempt)
        self.assertRaises(AttributeError, setattr, file, "path", "other")

    def test_threads_may_share_an_answer(self):
        answer = fatinspect.open(self.path).answer("A100")
        with ThreadPoolExecutor(8) as pool:
            labels = list(pool.map(lambda _: [gap.label for gap in answer.gaps], range(64)))
        self.assertEqual(labels, [["late"]] * 64)
