"""The launcher and the predictions on a real GPU. Skipped where there is none."""

import os
import unittest

from harness import BUILT, IMAGES, ToolTest, image, local_gpu
from replay import check_launches, check_loads

GPU = local_gpu()
AS_RECORDED = GPU.get("gpu") == "sm_90" and GPU.get("driver") == "13.0"


@unittest.skipUnless(GPU, "no GPU")
class RealGpu(ToolTest):
    def setUp(self):
        super().setUp()
        self.env = dict(os.environ, CUDA_CACHE_DISABLE="1")

    def test_the_probe_runs_both_ways(self):
        run = self.json("smoke", IMAGES / "ptx_30_6.0.ptx")["runs"][0]
        self.assertEqual(run["probe"], {"cubin": "passed", "ptx": "passed"})
        self.assertEqual(run["counts"]["verified"], 1)

    def test_hidden_gpus_are_explained(self):
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.assertIn("CUDA_VISIBLE_DEVICES", self.tool("devices", status=5).stderr)

    def test_the_driver_refuses_a_byte_order_mark(self):
        self.write("bom.ptx", b"\xef\xbb\xbf" + image("ptx_30_6.0.ptx"))
        fatbin = self.json("smoke", "bom.ptx", status=1)["runs"][0]["files"][0]["fatbins"][0]
        self.assertEqual((fatbin["cuda_error"], fatbin["disagrees"]), (200, False))

    def test_broken_ptx_gives_the_jit_log(self):
        done = self.tool("smoke", IMAGES / "ptx-broken_80.fatbin", status=1)
        self.assertIn("JIT log: ptxas", done.stdout)

    @unittest.skipUnless(AS_RECORDED, "needs compute capability 9.0 and driver 580")
    def test_clusters(self):
        self.tool("smoke", IMAGES / "cluster_2.fatbin")
        done = self.tool("smoke", IMAGES / "cluster_32.fatbin", status=1)
        self.assertIn("loaded, then error 912", done.stdout)

    @unittest.skipUnless(AS_RECORDED, "needs compute capability 9.0 and driver 580")
    def test_no_disagreement_on_our_test_kernels(self):
        run = self.json("smoke", BUILT, status=1)["runs"][0]
        self.assertGreater(run["counts"]["verified"], 10)
        self.assertEqual(run["counts"]["disagreements"], 0)

    @unittest.skipUnless(AS_RECORDED, "needs compute capability 9.0 and driver 580")
    def test_every_recorded_row(self):
        check_loads(self, "load")
        check_loads(self, "force_ptx_jit", CUDA_FORCE_PTX_JIT="1")
        check_loads(self, "disable_ptx_jit", CUDA_DISABLE_PTX_JIT="1")
        check_launches(self)
