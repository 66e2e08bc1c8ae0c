"""Slimming and precompiling through the module."""

import os
from unittest import mock

import fatinspect
from harness import ToolTest, cubin, fatbin
from precompiling import PrecompileTest, source


class Slimming(ToolTest):
    def setUp(self):
        super().setUp()
        self.path = self.library("d/libk.so", fatbin(*map(cubin, (70, 75, 80, 86, 90))))

    def test_a_folder_in_place(self):
        size = self.path.stat().st_size
        planned = fatinspect.slim(self.path.parent, gpus="H100", dry_run=True)
        result = fatinspect.slim(self.path.parent, gpus="H100", in_place=True)
        (part,) = result.parts
        self.assertTrue(result)
        self.assertEqual((part.path, part.outcome), (str(self.path), "slimmed"))
        self.assertEqual((part.old_size, part.new_size), (size, self.path.stat().st_size))
        self.assertEqual(planned.new_size, part.new_size)
        self.assertEqual(fatinspect.open(self.path).slimmed_for, "sm_90")

    def test_compression_names_its_driver(self):
        result = fatinspect.slim(self.path, compress=True, output=self.folder / "small.so")
        self.assertEqual(result.needed_driver, (12, 4))

    def test_a_file_that_fails_makes_the_result_false(self):
        self.write("d/cut.fatbin", fatbin(cubin(80))[:-8])
        result = fatinspect.slim(self.path.parent, gpus="H100", dry_run=True)
        self.assertFalse(result)
        self.assertIn("cut.fatbin", str(result.error))

    def test_a_wrong_request_raises(self):
        with self.assertRaisesRegex(fatinspect.Error, "exactly one of"):
            fatinspect.slim(self.path, gpus="H100")


class Precompiling(PrecompileTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.temporary)))

    def test_a_folder_in_place(self):
        path = self.library("d/libk.so", fatbin(source(80)), fatbin(source(80, "other")))
        tasks = set()
        result = fatinspect.precompile(
            path.parent,
            gpus=["H100", "A100"],
            in_place=True,
            ptxas=self.ptxas,
            progress=lambda task, done, total: tasks.add(task),
        )
        self.assertTrue(result)
        self.assertIn("compiling", tasks)
        self.assertEqual([(p.outcome, p.cubins) for p in result.parts], [("precompiled", 4)])
        self.assertEqual([outcome.works for outcome in result.outcomes], ["yes", "yes"])
        self.assertEqual(result.compilers, [f"ptxas 12.9.7 ({self.ptxas})"])
        self.assertIn("ptxas 12.9.7", fatinspect.open(path).fatbins[0].images[-1].made_by)

    def test_it_is_false_if_a_file_fails_or_still_does_not_work(self):
        for code, message in ((source(80, "BROKEN"), "Unknown instruction"), (cubin(75), "None")):
            path = self.library("libk.so", fatbin(code))
            result = fatinspect.precompile(path, gpus="H100", in_place=True, ptxas=self.ptxas)
            self.assertFalse(result)
            self.assertIn(message, str(result.error))

    def test_an_exception_in_the_callback_stops_the_compilers(self):
        def stop(task, done, total):
            if (self.folder / ".calls").exists():
                raise KeyboardInterrupt

        self.write("hold", "")
        path = self.library("libk.so", fatbin(source(80, "SLOW")), fatbin(source(80, "SLOW 2")))
        before = path.read_bytes()
        with self.assertRaises(KeyboardInterrupt):
            fatinspect.precompile(
                path,
                gpus="H100",
                in_place=True,
                ptxas=self.ptxas,
                progress=stop,
                options=fatinspect.Options(jobs=2),
            )
        self.assertEqual(path.read_bytes(), before)
