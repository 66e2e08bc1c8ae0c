"""The summary and `list`."""

from harness import IMAGES, ToolTest, cubin, entry, fatbin, image, ptx


class Summary(ToolTest):
    def test_json_has_the_table_of_generations(self):
        self.library("k.so", fatbin(cubin(86)))
        summary = self.json("k.so")["files"][0]["summary"]
        self.assertEqual((summary["oldest_cuda"], summary["oldest_driver"]), ("12.0", "525"))
        self.assertEqual(
            [(g["generation"], g["gpus"]) for g in summary["groups"] if g["verdict"] == "native"],
            [("Ampere", ["sm_86"]), ("Ada", ["sm_89"])],
        )
        groups = self.json("k.so", "--driver", "470")["files"][0]["summary"]["groups"]
        self.assertNotIn("native", [group["verdict"] for group in groups])

    def test_one_screen_tells_the_whole_story(self):
        library = self.library("lib.so", fatbin(cubin(70), cubin(80), ptx(80)))
        text = self.tool(library, "--gpu", "rtx 3090,GTX 1080").stdout
        self.assertIn("built with CUDA 12.4, with 1 fatbin\n", text)
        self.assertRegex(text, r"sm_80 +1 +2.7 kB +2.7 kB")
        self.assertRegex(text, r"does not work +Kepler .*Pascal \(P100, GTX 1080, P40\)\n")
        self.assertRegex(text, r"works, from driver 525 +Volta \(V100\), Turing \(T4")
        self.assertRegex(text, r"works after JIT, from driver 525 +Hopper \(H100, H200\)\n")
        self.assertEqual(
            text.splitlines()[3:5],
            ["On rtx 3090 (sm_86): works, from driver 525", "On GTX 1080 (sm_61): does not work"],
        )
        self.assertIn("It has no code for sm_61, only sm_70, sm_80, compute_80.", text)
        self.assertIn("error 209, no kernel image is available", text)
        self.assertIn("A newer driver or system CUDA toolkit will not help.", text)
        self.assertLess(len(self.tool(library, "--gpu", "T4").stdout.splitlines()), 30)

    def test_a_gap_is_named_by_its_kernels(self):
        gap = fatbin(ptx(90, (7, 8), ["ncclAllReduce_i8", "ncclReduce_f32"]))
        library = self.library("lib.so", fatbin(ptx(50)), gap)
        self.assertIn("no-image sm_80: NCCL, 2 kernels", self.tool(library, "-g", "A100").stdout)
        found = self.json(library, "--gpu", "A100")["files"][0]["verdicts"][0]
        self.assertEqual(found["verdict"], "partial")
        self.assertEqual(found["gaps"][0]["kernels"], ["ncclAllReduce_i8", "ncclReduce_f32"])

    def test_the_json_contract(self):
        found = self.json("list", IMAGES / "cubin_80+ptx_80.fatbin", "--gpu", "9.0,sm_75;A100")
        file = found["files"][0]
        self.assertEqual((found["schema"], file["status"]), (1, "ok"))
        self.assertEqual(
            [
                (v["gpu"], v["verdict"], v["image"], v["cuda_error"])
                for v in file["fatbins"][0]["verdicts"]
            ],
            [("sm_90", "jit", 1, 0), ("sm_75", "none", None, 209), ("sm_80", "native", 0, 0)],
        )
        self.assertEqual(
            [(i["kind"], i["target"], i["compression"]) for i in file["fatbins"][0]["images"]],
            [("cubin", "sm_80", "none"), ("ptx", "compute_80", "zstd")],
        )

    def test_list_marks_the_chosen_image_and_shows_unknown_kinds(self):
        path = self.write("k.fatbin", fatbin(cubin(80), cubin(86), entry(0x77, 999, (0, 0), b"?")))
        text = self.tool("list", path, "--gpu", "L4").stdout
        self.assertRegex(text, r"0\.1 +cubin +sm_86 .*<- sm_89\n")
        self.assertRegex(text, r"0\.2 +kind 0x77 +unknown_999")

    def test_many_files_give_a_table_with_a_total(self):
        self.library("pkg/a.so", fatbin(cubin(80), ptx(80)))
        self.library("pkg/b.so", fatbin(cubin(80), cubin(90)), fatbin(cubin(80)))
        self.library("pkg/host.so")
        self.write("pkg/README", "words")
        text = self.tool("pkg", "--gpu", "H100").stdout
        self.assertRegex(text, r"a\.so +12\.4 +1 +2\.\d kB +80 \+ PTX 80\n")
        self.assertRegex(text, r"a\.so +works after JIT on H100")
        self.assertIn("no-image sm_90: probe, 1 kernel", text)
        self.assertRegex(text, r"Total, 2 files +3 ")
        self.assertIn("1 binary without GPU code, 1 other file", text)

    def test_deep_finds_what_headers_hide(self):
        path = IMAGES / "cubin_80@header-says-90.fatbin"
        self.tool("check", path, "--gpu", "H100")
        for command in ([], ["list"], ["check"]):
            file = self.json(*command, path, "--gpu", "H100", "--deep", status=3)["files"][0]
            self.assertEqual((file["status"], file["verdicts"][0]["cuda_error"]), ("damaged", 300))
        self.assertIn("really holds sm_80", self.tool("list", "--deep", path, status=3).stderr)

    def test_statuses_are_never_confused(self):
        self.write("cut", image("cubin_90.fatbin")[:-8])
        self.write("text", "just words")
        self.library("host")
        names = ["cut", "text", "host", "absent", IMAGES / "ptx_75.ptx"]
        found = self.json("list", *names, status=3)["files"]
        statuses = ["damaged", "unsupported", "no-gpu-code", "unreadable", "ok"]
        self.assertEqual([file["status"] for file in found], statuses)
        self.assertIn("cut: a fatbin is cut short", found[0]["error"]["message"])
        self.assertEqual(self.tool("host").stdout, "host: no GPU code\n")

    def test_limits_are_options(self):
        path = IMAGES / "cubin_90+ptx_90.fatbin"
        for option in ("max-image-size", "max-total-size", "max-entries", "max-name-length"):
            done = self.tool("kernels", path, f"--{option}", "1", status=3)
            self.assertRegex(done.stderr, f"{option}.*over-limit")

    def test_gpu_lists(self):
        found = self.json("list", IMAGES / "ptx_75.ptx", "--gpu", " 8.0 8.6, 'RTX 4090',T4 A100,")
        self.assertEqual([gpu["gpu"][3:] for gpu in found["gpus"]], ["80", "86", "89", "75", "80"])

    def test_wrong_usage(self):
        path = IMAGES / "ptx_75.ptx"
        for args, words in [
            ([], "usage:"),
            ([path, "--nonsense"], "--nonsense is not an option"),
            ([path, "--gpu"], "needs a value"),
            ([path, "--gpu", ""], "names no GPU"),
            ([path, "--gpu", "RTX 6000"], "ambiguous"),
            ([path, "--gpu", "Voodoo 2"], "unknown GPU"),
            ([path, "--driver", "new"], "not a driver version"),
            ([path, "--jobs", "0"], "whole number"),
            ([path, "--max-image-size", "1 parsec"], "takes a size"),
            (["diff", path], "usage:"),
        ]:
            with self.subTest(args):
                done = self.tool(*args, status=2)
                self.assertIn(words, done.stderr)
                self.assertEqual(done.stdout, "")
