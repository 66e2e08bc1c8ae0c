"""Slimming hides nothing: what failed the gate before fails it afterwards."""

from harness import BUILT, fatbin
from slimming import SlimTest, bulky

STUBS = (BUILT / "stubs.fatbin").read_bytes()
MISSING = fatbin(bulky(75, kernels=["both"]), bulky(80, kernels=["both", "late"]))
HOPPER_ONLY = fatbin(bulky(90, kernels=["fast"]))
EVERYWHERE = fatbin(*(bulky(arch, kernels=["a", "b", "c"]) for arch in (70, 75, 90)))
GATE = "-gT4", "--no-stubs", "--deny=kernel-missing"


class Evidence(SlimTest):
    def findings(self, path, *options, status=1):
        found = self.json("check", path, *GATE, *options, status=status)["findings"]
        return sorted((f["severity"], f["code"], f.get("kernels")) for f in found)

    def each_form(self, *fatbins):
        """Gives a file and its slimmed copy, which have the same name."""
        self.library("old/libk.so", *fatbins)
        self.library("old/k.o", *fatbins, flags=("-c",))
        self.tool("rcs", "old/libk.a", "old/k.o", program="ar")
        self.write("old/k.fatbin", b"".join(fatbins))
        for name in ("libk.so", "k.o", "libk.a", "k.fatbin"):
            self.assertEqual(self.slim(f"old/{name}", "-o", "new/", gpu="T4")["outcome"], "slimmed")
            yield f"old/{name}", f"new/{name}"

    def test_the_findings_on_the_gpu_stay_the_same(self):
        for old, new in self.each_form(STUBS, MISSING, HOPPER_ONLY, EVERYWHERE):
            before = self.findings(old)
            self.assertEqual({f[1] for f in before}, {"stub", "kernel-missing", "no-image"})
            self.assertEqual(self.findings(new), before)
            self.assertEqual(self.findings(new, "--deep"), self.findings(old, "--deep"))

    def test_a_baseline_from_before_still_holds(self):
        for old, new in self.each_form(STUBS, MISSING, HOPPER_ONLY, EVERYWHERE):
            self.tool("check", old, *GATE, "--write-baseline=base")
            text = self.tool(
                "check", new, *GATE, "--baseline=base", "--deny=baseline-unused"
            ).stdout
            self.assertIn("Passed", text)

    def test_diff_finds_no_change_but_in_size(self):
        for old, new in self.each_form(STUBS, MISSING, HOPPER_ONLY, EVERYWHERE):
            for pair in ((old, new), (new, old)):
                found = self.json("diff", *pair, "-gT4")["findings"]
                self.assertEqual({finding["code"] for finding in found}, {"size-changed"})

    def test_it_survives_a_second_slimming_and_strip(self):
        self.library("libk.so", STUBS, MISSING, HOPPER_ONLY, EVERYWHERE)
        before = self.findings("libk.so")
        for gpus in ("T4,H100", "T4"):
            self.assertEqual(self.slim("libk.so", "--in-place", gpu=gpus)["outcome"], "slimmed")
            self.tool("libk.so", program="strip")
            self.assertEqual(self.findings("libk.so"), before)

    def test_removed_kernels_are_listed(self):
        self.library("libk.so", MISSING)
        self.slim("libk.so", "--in-place", gpu="T4")
        (found,) = self.json("kernels", "libk.so", "-gT4")["files"][0]["fatbins"]
        self.assertEqual([kernel["name"] for kernel in found["removed_kernels"]], ["late"])
