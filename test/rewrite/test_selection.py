"""Which images stay, and what the mark of a slimmed file records."""

from harness import ROOT, cubin, fatbin, ptx
from slimming import SlimTest, bulky

FILLER = bulky(120)  # goes for any GPU that the tests name


class Selection(SlimTest):
    def kept(self, *fatbins, options=(), gpu="H100"):
        self.library("libk.so", *fatbins)
        self.assertEqual(
            self.slim("libk.so", "--in-place", *options, gpu=gpu)["outcome"], "slimmed"
        )
        return self.targets("libk.so")

    def test_each_gpu_keeps_what_its_driver_chooses(self):
        code = fatbin(cubin(70), cubin(75), cubin(80), cubin(90), ptx(75), FILLER)
        self.assertEqual(self.kept(code, gpu="RTX 3090,H100"), ["sm_80 sm_90"])
        self.assertEqual(self.kept(fatbin(cubin(80), ptx(70), ptx(80), FILLER)), ["compute_80"])

    def test_where_it_is_unknown_what_loads_all_candidates_stay(self):
        for newer, kept in ((86, "sm_80 sm_86"), (87, "sm_87")):
            self.write("k.fatbin", fatbin(cubin(80), cubin(newer), FILLER))
            self.slim("k.fatbin", "--in-place", gpu="Orin")
            self.assertEqual(self.targets("k.fatbin"), [kept])

    def test_room_that_cannot_be_cut_is_explained(self):
        self.library("libk.so", self.CODE, fatbin(cubin(90)))  # no record leads to these
        self.assertRegex(self.slim("libk.so", "-n")["note"], r"^2\d\.\d kB cannot be removed")

    def test_the_newest_ptx_stays_on_request(self):
        code = fatbin(cubin(90), bulky(80), ptx(90, (8, 0)))
        self.assertEqual(self.kept(code, options=["--keep-ptx"]), ["sm_90 compute_90"])

    def test_a_fatbin_for_other_gpus_becomes_empty_and_keeps_its_intent(self):
        common = fatbin(ptx(80, kernels="abc"))
        special = fatbin(bulky(100, kernels=["gemm_sm100"]))
        self.assertEqual(self.kept(common, special), ["compute_80", ""])
        self.tool("check", "libk.so", "--gpu", "H100", "--deny", "specialised", status=1)
        said = self.json("check", "libk.so", "--gpu", "H100", "--allow", "specialised")["findings"]
        self.assertEqual([found["code"] for found in said], ["specialised"])
        self.assertIn("slimming removed", said[0]["message"])
        self.tool("doctor", ".", "--gpu", "H100")

    def test_a_fault_stays_a_fault(self):
        self.library("libk.so", fatbin(cubin(80)), fatbin(ptx(80, kernels="abc"), FILLER))
        self.assertIn(
            "as before, it lacks code that runs on sm_90",
            self.slim("libk.so", "--in-place")["note"],
        )
        self.tool("check", "libk.so", "--gpu", "H100", "--allow", "specialised", status=1)

    def test_the_inputs_of_a_link_stay_only_if_the_driver_links_again(self):
        source = fatbin(ptx(80), FILLER)
        for linked, kept in [(cubin(90), ["sm_90", ""]), (cubin(80), ["", "compute_80"])]:
            self.linked_library("libk.so", fatbin(linked), source)
            before = self.json("list", "libk.so", "--gpu", "H100")["files"][0]["verdicts"][0]
            self.slim("libk.so", "--in-place")
            after = self.json("list", "libk.so", "--gpu", "H100")["files"][0]["verdicts"][0]
            self.assertEqual((self.targets("libk.so"), after["verdict"]), (kept, before["verdict"]))

    def test_embedded_code_stays(self):
        self.library("libk.so", self.CODE, section=".rodata")
        result = self.slim("libk.so", "-o", "out.so")
        self.assertEqual(self.read("out.so"), self.read("libk.so"))
        self.assertIn("embedded", result["note"])

    def test_a_wrong_gpu_does_not_empty_a_file(self):
        self.library("libk.so", self.CODE)
        result = self.slim("libk.so", "--dry-run", gpu="T4")
        self.assertEqual(result["outcome"], "unsafe")
        self.assertIn("no code for sm_75", result["note"])

    def test_nvidias_libraries_change_only_on_request(self):
        self.library("libcublas.so.12", self.CODE)
        left = self.slim("libcublas.so.12", "--in-place")
        self.assertIn("terms", self.tool("slim", "libcublas.so.12", "--gpu=H100", "-n").stdout)
        changed = self.slim("libcublas.so.12", "--in-place", "--nvidia")
        self.assertEqual((left["outcome"], changed["outcome"]), ("closed", "slimmed"))
        self.assertEqual(left["closed_saving"], changed["old_size"] - changed["new_size"])

    def test_appended_data_keeps_a_file_whole(self):
        self.write("libk.so", self.library("libk.so", self.CODE).read_bytes() + b"signature")
        self.assertIn("appended", self.slim("libk.so", "-o", "out.so")["note"])
        self.assertEqual(self.read("out.so"), self.read("libk.so"))


class Compression(SlimTest):
    def setUp(self):
        super().setUp()
        self.library("libk.so", self.CODE)

    def extracted(self, name):
        self.tool("extract", name, "-o", f"{name}.images")
        return sorted(self.snapshot(f"{name}.images").values())

    def test_without_gpus_every_image_stays(self):
        result = self.slim("libk.so", "--compress", "-o", "out.so", gpu=None)
        self.assertEqual((result["needed_driver"], result["is_estimate"]), ("12.4", False))
        self.assertEqual(self.extracted("out.so"), self.extracted("libk.so"))
        self.tool("check", "out.so", "--gpu", "H100", "--driver", "550")
        self.tool("check", "out.so", "--gpu", "H100", "--driver", "535", status=1)

    def test_an_old_driver_is_refused(self):
        for gpus in ((), ("--gpu", "H100")):
            done = self.tool("slim", "libk.so", *gpus, "--compress", "--driver=535", "-n", status=2)
            self.assertIn("550", done.stderr)

    def test_a_dry_run_says_that_it_estimates(self):
        self.assertIn("an estimated", self.tool("slim", "libk.so", "--compress", "-n").stdout)

    def test_the_result_is_reproducible_and_final(self):
        for options in ((), ("--compress",)):
            self.slim("libk.so", *options, "-o", "one.so", "--jobs", "1")
            self.slim("libk.so", *options, "-o", "two.so", "--jobs", "3")
            self.assertEqual(self.slim("two.so", *options, "--in-place")["outcome"], "unchanged")
            self.assertEqual(self.read("one.so"), self.read("two.so"))


class Mark(SlimTest):
    def test_on_another_gpu_it_is_said_to_be_slimmed(self):
        self.library("libk.so", self.CODE)
        self.slim("libk.so", "--in-place")
        for command, status in ((["libk.so"], 0), (["doctor", "."], 1), (["check", "."], 1)):
            said = self.tool(*command, "--gpu", "A100", status=status).stdout
            self.assertRegex(said, r"slimmed\s+for\s+sm_90")
        for gpus in ("A100", "A100,H100"):
            self.assertIn("lacks code for sm_80", self.slim("libk.so", "-n", gpu=gpus)["note"])

    def test_it_can_be_slimmed_for_a_gpu_that_its_ptx_serves(self):
        self.library("libk.so", fatbin(bulky(75, seed=1), bulky(80), FILLER))
        self.slim("libk.so", "--in-place", gpu="T4,A100")
        self.slim("libk.so", "--in-place", gpu="H100")
        self.assertEqual(self.targets("libk.so"), ["compute_80"])

    def test_it_can_be_slimmed_further(self):
        self.library("libk.so", fatbin(cubin(90), bulky(80), FILLER))
        self.slim("libk.so", "--in-place", gpu="A100,H100")
        self.slim("libk.so", "--in-place")
        self.assertEqual(self.json("list", "libk.so")["files"][0]["slimmed_for"], "sm_90")

    def test_a_mark_of_version_1_is_read(self):
        path = ROOT / "test/fuzz/seeds/slim.version-1"
        (file,) = self.json("list", path, "--gpu", "H100,T4")["files"]
        self.assertEqual(file["slimmed_for"], "sm_80, sm_90")
        self.assertEqual(
            [(found["verdict"], found["evidence"]) for found in file["verdicts"]],
            [("partial", "named-for-others"), ("none", "slimmed")],
        )

    def test_it_is_said_that_a_mark_of_version_1_has_lost_the_evidence(self):
        found = self.json("check", ROOT / "test/fuzz/seeds/slim.version-1", "-gH100")
        severities = {f["code"]: f["severity"] for f in found["findings"]}
        self.assertEqual(severities["not-compared"], "warning")

    def test_a_mark_of_version_2_is_read(self):
        check = "check", ROOT / "test/fuzz/seeds/slim.version-2", "-gT4", "--no-stubs"
        result = self.json(*check, status=1)
        found = result["findings"]
        self.assertEqual(result["files"][0]["slimmed_for"], "sm_75")
        self.assertEqual(
            {f["code"]: f["kernels"] for f in found},
            {"kernel-missing": ["late"], "no-image": ["fast"], "stub": ["idle"]},
        )
