"""Slimming through the module."""

import fatinspect
from harness import ToolTest, cubin, fatbin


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
        with self.assertRaisesRegex(fatinspect.Error, "just one of"):
            fatinspect.slim(self.path, gpus="H100")
