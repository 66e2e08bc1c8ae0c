"""Policy files, fleets, budgets and changes through the module."""

import gc

import fatinspect
from harness import BUILT, ToolTest, fatbin, ptx

LEAN, HEAVY = BUILT / "budget_lean.fatbin", BUILT / "budget_heavy.fatbin"


class Gates(ToolTest):
    def test_budgets(self):
        for name, fits, misses in (
            ("max_registers", 110, 64),
            ("max_stack", "1KiB", 0),
            ("max_shared", 4096, 0),
            ("min_block", 512, 1024),
        ):
            fatinspect.check(HEAVY, **{name: fits}).assert_passed()
            self.assertFalse(fatinspect.check(HEAVY, **{name: misses}), name)
        self.assertFalse(fatinspect.check(BUILT / "budget_debug.fatbin", no_debug=True))
        self.assertFalse(fatinspect.check(BUILT / "budget_lineinfo.fatbin", no_lineinfo=True))

    def test_keywords_override_a_policy_file(self):
        self.library("out/k.so", fatbin(ptx(80, (8, 4))))
        self.write("out/broken.so", b"")
        text = "version: 1\npaths: out\nexclude: broken.so\ngpu: [H100@580, T4]\ndriver: 535\n"
        config = self.write("gate.yaml", text)
        report = fatinspect.check(config=config)
        gc.collect()
        (finding,) = report.findings
        self.assertEqual((finding.is_on_gpu(0), finding.is_on_gpu(1)), (False, True))
        fatinspect.check(config=config, gpus="A100@550").assert_passed()
        self.assertEqual(
            fatinspect.check(config=config, gpus="A100").findings[0].code, "ptx-too-new"
        )
        with self.assertRaisesRegex(fatinspect.Error, "bad.yaml: line 2"):
            fatinspect.check(LEAN, config=self.write("bad.yaml", "version: 1\ngpus: T4\n"))
        with self.assertRaisesRegex(ValueError, "give a path"):
            fatinspect.check(gpus="T4")

    def test_a_first_policy(self):
        config = self.folder / "gate.yaml"
        fatinspect.write_config(LEAN, config)
        fatinspect.check(config=config).assert_passed()
        self.assertFalse(fatinspect.check(HEAVY, config=config))
        self.assertFalse(fatinspect.diff(LEAN, HEAVY, config=config))

    def test_changes(self):
        report = fatinspect.diff(LEAN, HEAVY, gpus="H100")
        changes = {change.demangled.partition("(")[0]: change for change in report.changes}
        self.assertEqual(changes["demo::unbounded"].figures["max_threads"], (1024, 512))
        self.assertEqual(changes["demo::bounded"].file.path, str(HEAVY))
        before, after = report.code_sizes
        self.assertTrue(fatinspect.diff(LEAN, HEAVY, max_growth=after - before))
        self.assertFalse(fatinspect.diff(LEAN, HEAVY, max_growth=after - before - 1))
        self.assertFalse(fatinspect.diff(LEAN, HEAVY, deny=["stack-grew"]))

    def test_a_fleet(self):
        path = self.write("fleet.csv", "Tesla T4, 535.104.05\n" * 3)
        (gpu,) = fatinspect.open_fleet(path)
        gc.collect()
        self.assertEqual((gpu.target, gpu.driver_cuda, gpu.fleet_count), ("sm_75", (12, 2), 3))

    def test_limits_and_resources(self):
        file = fatinspect.open(HEAVY)
        kernel = next(k for k in file.kernels("H100") if k.family == "demo::unbounded")
        self.assertEqual((kernel.largest_block, kernel.blocks_per_sm), (512, 1))
        self.assertIn(kernel.stored_size, range(1, kernel.image.stored_size))
        common, *functions = kernel.image.resources()
        (its,) = (function for function in functions if function.function == kernel.name)
        self.assertEqual((common.function, its.registers, its.constant), (None, 110, {0: 548}))
