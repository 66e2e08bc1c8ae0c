"""Local GPUs, through the fake driver."""

import ctypes.util
import unittest

from harness import IMAGES, ToolTest

BOTH = IMAGES / "cubin_90+ptx_90.fatbin"


class Devices(ToolTest):
    def verdicts(self, *args, **options):
        found = self.json(*args, **options)["files"][0]["verdicts"]
        return [(verdict["gpu"], verdict["verdict"]) for verdict in found]

    def test_lists_gpus_and_driver(self):
        self.fake_driver(gpus="90,80", version=12040)
        text = self.tool("devices").stdout
        self.assertRegex(text, r"1  sm_80 +Ampere +Fake GPU 1")
        self.assertIn("driver 550 (CUDA 12.4)", text)
        self.assertEqual([gpu["device"] for gpu in self.json("devices")["gpus"]], [0, 1])

    def test_local_gpus_are_the_default(self):
        self.fake_driver(gpus="90,80")
        expected = [("sm_90", "native"), ("sm_80", "none")]
        self.assertEqual(self.verdicts(BOTH), expected)
        self.assertEqual(self.verdicts("check", BOTH, status=1), expected)
        self.assertEqual(self.verdicts("list", BOTH), [])

    def test_devices_and_names_keep_their_order(self):
        self.fake_driver(gpus="90,80")
        found = self.verdicts("list", BOTH, "--device", "1", "--gpu", "B200", "--device", "0")
        self.assertEqual(found, [("sm_80", "none"), ("sm_100", "jit"), ("sm_90", "native")])

    def test_queries_make_no_context(self):
        self.fake_driver()
        self.tool("check", BOTH, "--device", "0")
        self.assertEqual(self.driver_events(), [])

    def test_visible_devices(self):
        self.fake_driver(gpus="90,80")
        self.env["CUDA_VISIBLE_DEVICES"] = "1"
        self.assertEqual(self.verdicts(BOTH), [("sm_80", "none")])
        self.assertIn("CUDA_VISIBLE_DEVICES", self.tool(BOTH, "--device", "1", status=5).stderr)
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.assertIn("CUDA_VISIBLE_DEVICES", self.tool("devices", status=5).stderr)

    def test_jit_switches_are_read_as_the_driver_reads_them(self):
        self.fake_driver()
        clean = self.env
        for variables, expected in [
            ({"CUDA_FORCE_PTX_JIT": "1"}, "jit"),
            ({"CUDA_FORCE_JIT": "01"}, "jit"),
            ({"CUDA_FORCE_PTX_JIT": "2"}, "native"),
            ({"CUDA_FORCE_PTX_JIT": "", "CUDA_FORCE_JIT": "1"}, "native"),
            ({"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_JIT": "1"}, "none"),
        ]:
            with self.subTest(variables):
                self.env = {**clean, **variables}
                self.assertEqual(self.verdicts(BOTH), [("sm_90", expected)])
                self.assertEqual(self.verdicts(BOTH, "--gpu", "H100"), [("sm_90", "native")])

    def test_each_way_to_have_no_gpu_is_explained(self):
        for code, words in [
            (34, "stub library"),
            (100, "finds no GPU"),
            (803, "does not match the kernel module"),
            (804, "forward-compatibility"),
            (3, "does not start: error 3"),
        ]:
            with self.subTest(code):
                self.fake_driver(init=code)
                for command in (["devices"], ["check", BOTH], ["smoke", BOTH]):
                    self.assertIn(words, self.tool(*command, status=5).stderr)
                done = self.tool(BOTH)
                # The summary complains of a broken driver, and not of a machine without a GPU.
                self.assertEqual(words in done.stderr, code != 100)
                self.assertIn("compute_90", done.stdout)

    def test_a_library_that_is_no_driver(self):
        self.library("libcuda.so.1")
        self.env["LD_LIBRARY_PATH"] = str(self.folder)
        self.assertIn("undefined symbol: cuInit", self.tool("devices", status=5).stderr)

    @unittest.skipIf(ctypes.util.find_library("cuda"), "a driver is installed")
    def test_no_driver(self):
        self.env.pop("LD_LIBRARY_PATH", None)
        found = self.json("devices", status=5)
        self.assertEqual((found["status"], found["gpus"]), ("no-driver", []))
        self.assertIn("no NVIDIA driver was found", found["message"])
