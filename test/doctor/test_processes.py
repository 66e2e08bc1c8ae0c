"""A running process: what it mapped, under its own variables."""

from pathlib import Path

from harness import cubin, fatbin, ptx
from installations import SITE, DoctorTest, code

A100 = ("--gpu", "A100")


class Processes(DoctorTest):
    def test_only_what_is_loaded_counts(self):
        torch = self.torch(code(80))
        self.wheel("old-1", self.shared(f"{SITE}/old.so", code(70)))
        report = self.doctor(*self.process(torch), *A100)
        self.assert_codes(report)
        self.assertEqual([fact["path"] for fact in self.facts(report, "binary")], [str(torch)])

    def test_its_jit_switches(self):
        torch = self.torch(fatbin(cubin(70), ptx(70)))
        self.assert_codes(self.doctor(*self.process(torch), *A100), "note jit")
        report = self.doctor(*self.process(torch, CUDA_DISABLE_PTX_JIT="1"), *A100, status=1)
        self.assert_codes(report, "error cannot-run")

    def test_our_jit_switches_are_not_its(self):
        self.driver(80)
        process = self.process(self.torch(code(80)))
        self.env["CUDA_FORCE_PTX_JIT"] = "1"
        self.assert_codes(self.doctor(*process))

    def test_its_compiler(self):
        self.nvcc("cuda/bin/nvcc", "11.1")
        self.nvcc("theirs/bin/nvcc", "12.4")
        process = self.process(self.torch(code(80)), CUDA_HOME=f"{self.folder}/theirs")
        self.assert_codes(self.doctor(*process, *A100), "warning nvcc-mismatch")

    def test_its_gpus(self):
        torch = self.torch(code(80))
        self.driver(70, 80, 86)

        def gpus(visible, status):
            report = self.doctor(*self.process(torch, CUDA_VISIBLE_DEVICES=visible), status=status)
            return [gpu["device"] for gpu in report["gpus"]], len(self.facts(report, "unchecked"))

        self.assertEqual(gpus("2,1", 0), ([1, 2], 0))
        self.assertEqual(gpus("1,7,0", 0), ([1], 0))
        self.assertEqual(gpus("", 5), ([], 0))
        self.assertEqual(gpus("GPU-12ab", 1), ([0, 1, 2], 1))

    def test_a_library_replaced_since(self):
        torch = self.torch(code(70))
        process = self.process(torch)
        torch.unlink()
        self.torch(code(80))
        try:
            next(Path(f"/proc/{process[1]}/map_files").iterdir()).open().close()
        except OSError:
            report = self.doctor(*process, *A100)
            self.assert_codes(report, "warning replaced")
            self.assertNotIn("support each GPU that was checked", report["conclusion"])
        else:
            report = self.doctor(*process, *A100, status=1)
            self.assert_codes(report, "error cannot-run", "warning replaced")
        self.assertEqual(report["findings"][0]["path"], str(torch))

    def test_no_such_process(self):
        done = self.tool("doctor", "--pid", "2147483647", *A100, status=3)
        self.assertIn("there is no process 2147483647", done.stderr)
