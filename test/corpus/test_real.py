"""Real libraries, which the project cannot ship. Each test is skipped where its file is absent.

The CUDA 13.0 libraries are read from $CUDA_HOME/lib64. FATINSPECT_CORPUS names a folder with a
conda prefix for each of these conda-forge packages:

    nccl278   nccl=2.7.8.1=h51cf6c1_1
    torch171  pytorch=1.7.1=cuda102py37h4d98c68_1
    torch251  libtorch=2.5.1=cuda118_hb34f2e8_303
    torch210  libtorch=2.10.0=cuda130_mkl_hb2e6204_303
    vllm      vllm=0.10.2=cuda129_py311h8746ef1_1

and, in xgboost176, PyPI's unpacked wheel of xgboost 1.7.6.
"""

import csv
import hashlib
import lzma
import os
from pathlib import Path

from harness import BUILD, IMAGES, ToolTest

RECORDS = IMAGES.parent / "libraries"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"


class RecordedLibraries(ToolTest):
    def kernels_on_h200(self, name):
        path = TOOLKIT / name
        digest = hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None
        if f"{digest}  {name}" not in (RECORDS / "SHA256SUMS").read_text():
            self.skipTest(f"the recorded build of {name} is not installed")
        return self.json("kernels", path, "--gpu", "H200", "--driver", "580.178.04")["files"][0]

    def check(self, name):
        file = self.kernels_on_h200(name)
        found = []
        for fatbin in file["fatbins"]:
            verdict = fatbin["verdicts"][0]
            chosen = None if verdict["image"] is None else fatbin["images"][verdict["image"]]
            if fatbin["role"] == "registered":
                found.append(
                    (fatbin["offset"], verdict["cuda_error"], chosen and len(chosen["kernels"]))
                )
        with open(RECORDS / f"{name}.tsv") as table:
            expected = [
                (
                    int(row["offset"]),
                    int(row["load"]),
                    int(row["kernels"]) if row["load"] == "0" else None,
                )
                for row in csv.DictReader(table, delimiter="\t")
            ]
        self.assertEqual(found, expected)

    def test_cublas(self):
        self.check("libcublas.so.13")

    def test_launch_limits_of_cublas(self):
        found = {
            (
                str(fatbin["offset"]),
                kernel["name"],
                str(limits["max_threads"]),
                str(limits["blocks_per_sm"]),
            )
            for fatbin in self.kernels_on_h200("libcublas.so.13")["fatbins"]
            if fatbin["role"] == "registered" and fatbin["verdicts"][0]["image"] is not None
            for kernel in fatbin["images"][fatbin["verdicts"][0]["image"]]["kernels"]
            for limits in kernel["verdicts"]
        }
        with lzma.open(RECORDS / "libcublas.so.13.limits.tsv.xz", "rt") as table:
            expected = {(*row[:2], *row[4:]) for row in csv.reader(table, delimiter="\t")}
        self.assertEqual((len(expected), expected - found), (4137, set()))

    def test_curand(self):
        self.check("libcurand.so.10")

    def test_cusparse(self):
        self.check("libcusparse.so.12")

    def test_nccl(self):
        self.check("libnccl.so.2")


class Packages(ToolTest):
    def find(self, package, name="libtorch_cuda.so"):
        corpus = os.environ.get("FATINSPECT_CORPUS")
        path = corpus and next((Path(corpus) / package).rglob(name), None)
        return path or self.skipTest(f"FATINSPECT_CORPUS has no {package}")

    def verdicts(self, path, gpus, *options):
        found = self.json("list", path, "--gpu", gpus, *options)["files"][0]["verdicts"]
        return " ".join(verdict["verdict"] for verdict in found)

    def test_nccl_278(self):
        path = self.find("nccl278", "libnccl.so.2")
        self.assertEqual(self.verdicts(path, "GTX 680,K40,A100"), "none native jit")
        self.assertIn("compiles 30.7 MB of PTX", self.tool(path, "--gpu", "A100").stdout)
        self.assertIn("\n88 kernels on A100", self.tool("kernels", path, "--gpu", "A100").stdout)

    def test_torch_171(self):
        path = self.find("torch171")
        self.assertEqual(self.verdicts(path, "GTX 1070,A100"), "native jit")
        self.assertIn("compiles 1.2 GB of PTX", self.tool(path, "--gpu", "A100").stdout)

    def test_xgboost_176(self):
        path = self.find("xgboost176", "libxgboost.so")
        self.assertEqual(self.verdicts(path, "A100,H100"), "native partial")
        self.assertIn("NCCL: 129 kernels in 1 fatbin", self.tool(path, "--gpu", "H100").stdout)

    def test_fronts_agree_with_whole_cubins(self):
        for package in ("torch171", "torch251", "torch210"):
            self.tool(self.find(package), program=BUILD / "test/corpus/fronts")

    def test_vllm_needs_no_deep_search(self):
        path = self.find("vllm", "_C.abi3.so")
        for gpu, count in (("H100", 159), ("T4", 1199)):
            for options in ([], ["--deep"]):
                text = self.tool("kernels", path, "--gpu", gpu, "--failing", *options).stdout
                self.assertIn(f"\n{count} failing kernels", text)
        self.assertIn(
            "makes stubs of 144 kernels on sm_89", self.tool("size", path, "--by", "arch").stdout
        )

    def test_torch_251(self):
        self.assertEqual(self.verdicts(self.find("torch251"), "H100"), "jit")

    def test_torch_210(self):
        path = self.find("torch210")
        self.assertEqual(self.verdicts(path, "V100,RTX 4090,B300"), "none native native")
        self.assertEqual(self.verdicts(path, "H100", "--driver", "570"), "none")
        self.assertIn("\n15 failing", self.tool("kernels", path, "-g", "T4", "--failing").stdout)
        stubs = self.tool("kernels", path, "-g", "T4,A100", "-m", "flash_fwd", "--stubs").stdout
        self.assertIn("\n756 kernels on T4", stubs)
        self.assertIn("\n0 kernels on A100", stubs)
        self.assertIn("15 failing", self.tool("kernels", path, "-g", "T4", "--failing").stdout)

    def test_vllm(self):
        path = self.find("vllm", "_moe_C.abi3.so")
        self.assertEqual(self.verdicts(path, "B200", "--driver", "580"), "jit")
        self.assertEqual(self.verdicts(path, "B200", "--driver", "570"), "partial")
