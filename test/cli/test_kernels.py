"""`kernels`, `size` and `extract`."""

import os
import unittest

from harness import IMAGES, ToolTest, cubin, fatbin, image, ptx

FLOAT, HALF = "_ZN6marlin4gemmIfEEvPT_", "_ZN6marlin4gemmI6__halfEEvPT_"
DEMANGLES = unittest.skipIf(os.environ["FATINSPECT_DEMANGLE"] == "false", "no demangler")


class Kernels(ToolTest):
    @DEMANGLES
    def test_names_and_match(self):
        path = self.write("k", fatbin(ptx(80, kernels=[FLOAT, HALF, "plain"])))
        text = self.tool("kernels", path, "--match", "GEMM<f*>").stdout
        self.assertIn("marlin::gemm<float>(float*)\n1 kernel,", text)
        self.assertIn(FLOAT, self.tool("kernels", path, "--mangled").stdout)

    def test_resources_in_json(self):
        found = self.json("kernels", IMAGES / "cubin_90.cubin")["files"][0]["fatbins"][0]
        kernel = found["images"][0]["kernels"][0]
        self.assertEqual(
            (kernel["name"], kernel["code_size"], kernel["registers"]), ("probe", 256, 8)
        )
        self.assertEqual(kernel["parameters"], [{"offset": 0, "size": 8}])
        self.assertIn("[cluster 2x1x1]", self.tool("kernels", IMAGES / "cluster_2.fatbin").stdout)

    def test_with_a_gpu_only_the_chosen_image_is_listed(self):
        path = IMAGES / "cubin_80+cubin_90@first-spoilt-zstd.fatbin"
        images = self.json("kernels", path, "--gpu", "H100")["files"][0]["fatbins"][0]["images"]
        self.assertEqual(["kernels" in item for item in images], [False, True])
        self.assertEqual(self.json("kernels", path, status=3)["files"][0]["status"], "damaged")

    def test_failing(self):
        for name, reason in [
            ("cubin-other_90+ptx_80.fatbin", "[kernel-missing] probe"),
            ("cubin-extern_90.fatbin", "[unresolved-symbol] [needs elsewhere] probe"),
            ("cubin_80.fatbin", "[no-image] probe"),
        ]:
            with self.subTest(name):
                text = self.tool("kernels", IMAGES / name, "--gpu", "H100", "--failing").stdout
                self.assertIn(f"{reason}\n1 failing kernel", text)

    def test_stubs_are_called_a_heuristic(self):
        path = self.write("k", fatbin(ptx(75, body="trap;"), ptx(80)))
        self.assertIn("heuristic", self.tool("kernels", path, "--gpu", "T4", "--stubs").stdout)
        self.assertEqual(
            self.tool("kernels", path, "-g", "A100", "--stubs").stdout[:9], "0 kernels"
        )

    def test_the_output_is_the_same_at_any_job_count(self):
        fatbins = [fatbin(cubin(80), ptx(80, kernels=[f"k{n}", "probe"])) for n in range(60)]
        library = self.library("lib.so", *fatbins)
        for command in (["kernels"], ["kernels", "--gpu", "A100,H100"], ["size", "--json"]):
            outputs = {self.tool(*command, library, "-j", jobs).stdout for jobs in "127"}
            self.assertEqual(len(outputs), 1)


class Size(ToolTest):
    def setUp(self):
        super().setUp()
        templates = ptx(80, kernels=[FLOAT, HALF])
        self.library(
            "lib.so", fatbin(cubin(75), cubin(80), cubin(90), templates), fatbin(cubin(80))
        )

    def test_by_arch(self):
        found = self.json("size", "lib.so")
        rows = {row["name"]: row for row in found["by_arch"]}
        each = len(image("cubin_90_124.cubin"))
        self.assertEqual((rows["sm_80"]["count"], rows["sm_80"]["stored_size"]), (2, 2 * each))
        self.assertEqual(sum(row["stored_size"] for row in rows.values()), found["stored_size"])
        self.assertEqual(rows["sm_75"]["note"], "loses sm_75")
        self.assertEqual(rows["sm_90"]["note"], "needs JIT on sm_90; loses 1 kernel on sm_90")

    def test_bars_are_proportional(self):
        lines = self.tool("size", "lib.so", "--by", "arch").stdout.splitlines()
        self.assertEqual([line.count("#") for line in lines[4:7]], [10, 20, 10])

    def test_templates_and_duplicates(self):
        found = self.json("size", "lib.so", "--group")
        counts = {row["name"]: row["count"] for row in found["by_template"]}
        self.assertEqual(counts, {"probe": 4, "marlin::gemm": 2})
        self.assertEqual(
            [(row["name"], row["count"]) for row in found["duplicates"]], [("probe", 1)]
        )

    def test_a_warning_near_the_link_limit(self):
        self.write("big.s", '.section .note.GNU-stack,"",%progbits\n.bss\n.zero 1800000000\n')
        library = self.library("big.so", fatbin(cubin(80)), flags=["-shared", "big.s"])
        self.assertIn("83% of the linker's limit of 2 GB", self.tool("size", library).stderr)
        self.assertEqual(self.tool("size", "lib.so").stderr, "")


class Extract(ToolTest):
    def test_decodes_to_a_folder_and_to_stdout(self):
        raw = image("cubin_90_130@none.fatbin")[80:]
        for codec in ("speed", "size"):
            self.write("k.fatbin", image(f"cubin_90_130@{codec}.fatbin"))
            self.tool("extract", "k.fatbin", "-o", f"out/{codec}")
            self.assertEqual(
                (self.folder / "out" / codec / "k.fatbin.0.0.sm_90.cubin").read_bytes(), raw
            )
            self.assertEqual(
                self.tool("extract", "k.fatbin", "--stdout", encoding=None).stdout, raw
            )

    def test_selection(self):
        self.write("k", fatbin(cubin(80), ptx(80)) + fatbin(cubin(90)))
        for options, expected in [
            (["--gpu", "H100"], ["0.1.compute_80.ptx", "1.0.sm_90.cubin"]),
            (["--arch", "sm_80"], ["0.0.sm_80.cubin"]),
            (["--kind", "cubin", "--fatbin", "1"], ["1.0.sm_90.cubin"]),
            (["--image", "0.1"], ["0.1.compute_80.ptx"]),
        ]:
            written = self.json("extract", "k", "-f", *options)["files"][0]["extracted"]
            self.assertEqual([item["name"][2:] for item in written], expected)
        self.assertIn(
            "no image matches", self.tool("extract", "k", "--arch", "sm_70", status=1).stderr
        )

    def test_nothing_is_overwritten_unasked_or_through_a_link(self):
        self.write("k", fatbin(cubin(80), cubin(90)))
        precious = self.write("precious", "keep")
        (self.folder / "k.0.1.sm_90.cubin").symlink_to(precious)
        self.assertIn("--force", self.tool("extract", "k", status=2).stderr)
        self.assertFalse((self.folder / "k.0.0.sm_80.cubin").exists())
        self.tool("extract", "k", "--force")
        self.assertEqual(precious.read_text(), "keep")

    def test_what_cannot_be_decoded_is_reported(self):
        self.assertIn("skipped", self.tool("extract", IMAGES / "lto_80.fatbin", status=1).stderr)
        done = self.tool("extract", IMAGES / "cubin_90+ptx_80@first-spoilt-zstd.fatbin", status=3)
        self.assertIn("zstd", done.stderr)
