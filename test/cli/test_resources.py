"""Launch limits, budgets, debug information, and the kernels that a diff finds changed."""

import struct

from harness import BUILT, ToolTest, cubin, fatbin, ptx

LEAN, HEAVY = BUILT / "budget_lean.fatbin", BUILT / "budget_heavy.fatbin"

RES_USAGE = """
Resource usage:
 Common:
  GLOBAL:0
 Function _ZN4demo7reverseILi1024EEEvPi:
  REG:10 STACK:0 SHARED:5120 LOCAL:0 CONSTANT[0]:536 TEXTURE:0 SURFACE:0 SAMPLER:0
 Function _ZN4demo7reverseILi256EEEvPi:
  REG:10 STACK:0 SHARED:2048 LOCAL:0 CONSTANT[0]:536 TEXTURE:0 SURFACE:0 SAMPLER:0
 Function _ZN4demo7boundedEPKfPfi:
  REG:64 STACK:296 SHARED:0 LOCAL:0 CONSTANT[0]:548 TEXTURE:0 SURFACE:0 SAMPLER:0
 Function _ZN4demo9unboundedEPKfPfi:
  REG:110 STACK:0 SHARED:0 LOCAL:0 CONSTANT[0]:548 TEXTURE:0 SURFACE:0 SAMPLER:0
"""


def entries_of(path):
    """Of a fatbin with two images."""
    body = path.read_bytes()[16:]
    size = sum(struct.unpack_from("<IQ", body, 4))
    return body[:size], body[size:]


class ResourceTest(ToolTest):
    def findings(self, *args, status):
        found = self.json(*args, status=status)["findings"]
        return {(f["code"], f.get("label")) for f in found if f["severity"] != "note"}


class LaunchLimits(ResourceTest):
    def test_each_gpu_has_its_own(self):
        file = self.json("kernels", LEAN, "-g", "A100,RTX 3090,T4", "-m", "unbounded")["files"][0]
        verdicts = file["fatbins"][0]["images"][0]["kernels"][0]["verdicts"]
        found = [(verdict["max_threads"], verdict["blocks_per_sm"]) for verdict in verdicts]
        self.assertEqual(found, [(1024, 2), (1024, 1), (None, None)])

    def test_a_block_that_is_smaller_on_another_gpu_is_marked(self):
        self.write("mixed", fatbin(entries_of(LEAN)[0], entries_of(HEAVY)[1]))
        text = self.tool("kernels", "mixed", "-g", "A100,H100").stdout
        self.assertRegex(text, r"sm_90 .* 512 +1  \[1024 on sm_80\] demo::unbounded")
        self.assertIn("4 native, 1 with a smaller block than on another GPU", text)
        self.assertIn("dynamic shared memory", text)

    def test_a_kernel_that_requires_too_much_does_not_run(self):
        for depth in ([], ["--deep"]):
            found = self.findings("check", BUILT / "demands_90.cubin", "-gH100", *depth, status=1)
            self.assertEqual(
                found,
                {("block-too-large", "block_of_2048"), ("cluster-too-large", "cluster_of_32")},
            )
        self.tool("check", BUILT / "block_90_abi7.cubin", "-gH100")

    def test_res_usage_is_what_cuobjdump_prints(self):
        text = self.tool("cuobjdump", "-res-usage", "-arch", "sm_90", HEAVY).stdout
        self.assertEqual(text.partition("compressed\n")[2], RES_USAGE)


class OpenStacks(ResourceTest):
    OPEN = {
        "open_recursion",
        "open_mutual",
        "open_beside_a_frame",
        "open_alloca",
        "open_alloca_in_a_call",
    }

    def test_recursion_and_alloca_exceed_any_budget(self):
        for name, gpu in [
            *(("stacks.fatbin", gpu) for gpu in ("P100", "T4", "H100", "sm_120")),
            ("stacks_linked.fatbin", "H100"),
        ]:
            with self.subTest(name, gpu=gpu):
                check = "check", BUILT / name, "-g", gpu, "--max-stack=1GB"
                (finding,) = self.json(*check, status=1)["findings"]
                self.assertEqual(set(finding["kernels"]), self.OPEN)
                self.assertIn("no known limit", finding["message"])

    def test_the_listing_keeps_the_figure_of_the_cubin(self):
        text = self.tool(
            "cuobjdump", "-res-usage", "-arch", "sm_90", BUILT / "stacks.fatbin"
        ).stdout
        self.assertRegex(text, r"open_alloca:\n  REG:\d+ STACK:0 ")


class Budgets(ResourceTest):
    def test_each_holds_up_to_its_value(self):
        for option, fits, misses, finding in (
            ("--max-registers", 110, 109, ("registers-over-budget", "demo::unbounded")),
            ("--max-stack", 296, 295, ("stack-over-budget", "demo::bounded")),
            ("--max-shared", "4KiB", 4095, ("shared-over-budget", "demo::reverse")),
            ("--min-block", 512, 513, ("block-too-small", "demo::unbounded")),
        ):
            for gpus in ([], ["-gH100"]):
                with self.subTest(option, gpus=gpus):
                    self.tool("check", HEAVY, f"{option}={fits}", *gpus)
                    found = self.findings("check", HEAVY, f"{option}={misses}", *gpus, status=1)
                    self.assertEqual(found, {finding})

    def test_only_the_code_that_the_gpus_load_counts(self):
        self.tool("check", HEAVY, "--max-stack=288", "-gA100")

    def test_ptx_is_not_taken_to_be_within_budget(self):
        self.write("k.fatbin", fatbin(ptx(80)))
        check = ("check", "k.fatbin", "-gH100", "--max-stack=0")
        self.assertEqual(self.findings(*check, status=0), {("not-measured", "probe")})
        self.tool(*check, "--deny=not-measured", status=1)

    def test_nor_is_code_that_is_yet_to_be_linked(self):
        calls = self.library("libcalls.so", (BUILT / "calls.fatbin").read_bytes())
        check = ("check", calls, "-gH100", "--max-registers=255")
        self.assertIn("not-measured", dict(self.findings(*check, status=0)))

    def test_to_deny_a_finding_is_to_seek_it(self):
        self.tool("check", BUILT / "budget_lineinfo.fatbin", "-gH100", "--deny=line-info", status=1)
        self.tool("check", BUILT / "stubs.fatbin", "-gT4", "--deny=stub", status=1)
        self.tool("check", BUILT / "stubs.fatbin", "-gH100", "--deny=jit", status=1)

    def test_debug_information(self):
        debug, lines = BUILT / "budget_debug.fatbin", BUILT / "budget_lineinfo.fatbin"
        strict = ("--no-debug", "--no-lineinfo")
        self.assertEqual(self.findings("check", LEAN, *strict, status=0), set())
        self.assertEqual(self.findings("check", lines, "--no-debug", status=0), set())
        self.assertEqual(
            self.findings("check", lines, *strict, status=1), {("line-info", "demo::*")}
        )
        for options, status in ((["-gH100"], 0), (strict, 1)):
            found = self.findings("check", debug, *options, status=status)
            self.assertEqual(found, {("debug-build", "demo::*")})
        self.assertRegex(self.tool("check", debug, "-gH100").stdout, r"uses about [\d.]+ kB of")


class Changes(ResourceTest):
    def test_the_kernels_that_changed_and_how(self):
        report = self.json("diff", LEAN, HEAVY, "-gH100")
        changes = {change["name"]: change["targets"] for change in report["changes"]}
        self.assertEqual(set(changes), {"_ZN4demo7boundedEPKfPfi", "_ZN4demo9unboundedEPKfPfi"})
        (unbounded,) = changes["_ZN4demo9unboundedEPKfPfi"]
        self.assertEqual((unbounded["max_threads"], unbounded["registers"][1]), ([1024, 512], 110))
        self.assertEqual(changes["_ZN4demo7boundedEPKfPfi"][0]["stack"], [0, 296])
        self.assertGreater(report["new_stored_size"], 3 * report["old_stored_size"])
        self.assertIn("No difference.", self.tool("diff", HEAVY, HEAVY).stdout)

    def test_what_got_worse_is_a_warning_that_can_be_denied(self):
        self.assertEqual(
            self.findings("diff", LEAN, HEAVY, status=0),
            {("block-limit-fell", "demo::unbounded"), ("stack-grew", "demo::bounded")},
        )
        self.assertEqual(self.findings("diff", HEAVY, LEAN, status=0), set())
        self.tool("diff", LEAN, HEAVY, "--deny=block-limit-fell", status=1)

    def test_growth(self):
        for limit, status in (("200%", 1), ("300%", 0), ("8kB", 1), ("9kB", 0), ("lots", 2)):
            self.tool("diff", LEAN, HEAVY, "--max-growth", limit, status=status)

    def test_allow_and_a_baseline(self):
        for name, arch in (("old", 70), ("new", 75), ("newer", 80)):
            self.library(f"{name}/k.so", fatbin(ptx(arch)))
        gpus = "-gV100,T4"
        self.tool("diff", "old", "new", gpus, status=1)
        self.tool("diff", "old", "new", gpus, "--allow=gpu-lost")
        self.tool("diff", "old", "new", gpus, "--write-baseline=losses")
        self.tool("diff", "old", "new", gpus, "--baseline=losses")
        self.tool("diff", "old", "newer", gpus, "--baseline=losses", status=1)

    def test_a_new_debug_build(self):
        debug = BUILT / "budget_debug.fatbin"
        self.assertIn("debug-build", dict(self.findings("diff", LEAN, debug, status=0)))
        self.assertEqual(self.findings("diff", debug, debug, status=0), set())

    def test_a_gap_hides_no_fall_to_jit(self):
        hopper = fatbin(ptx(90, (8, 0), ["fast"]))
        self.library("old.so", fatbin(cubin(80)), hopper)
        self.library("new.so", fatbin(ptx(80)), hopper)
        for gpu in ("A100", "H100"):
            found = self.json("diff", "old.so", "new.so", "-g", gpu, status=gpu == "A100")
            codes = [finding["code"] for finding in found["findings"]]
            self.assertEqual("native-to-jit" in codes, gpu == "A100")

    def test_the_empty_kernel_of_cub_is_no_loss(self):
        self.write("old", fatbin(ptx(80, kernels=["k", "_ZN3cub11EmptyKernelIvEEvv"])))
        self.write("new", fatbin(ptx(80, kernels=["k", "_ZN3cub6detail11EmptyKernelIvEEvv"])))
        self.assertEqual(self.findings("diff", "old", "new", status=0), set())


class Fleets(ResourceTest):
    MACHINES = "-gA100@470,A100@535"

    def test_a_baseline_for_one_driver_excuses_no_other(self):
        self.write("k", fatbin(ptx(80, (8, 0))))
        self.tool("check", "k", self.MACHINES, "--write-baseline=known")
        self.assertIn("sm_80@11.4", (self.folder / "known").read_text())
        self.tool("check", "k", self.MACHINES, "--baseline=known")
        self.write("k", fatbin(ptx(80, (8, 8))))
        self.tool("check", "k", self.MACHINES, "--baseline=known", status=1)
        self.tool("check", "k", "-gA100@535", "--write-baseline=known")
        self.tool("check", "k", self.MACHINES, "--baseline=known")

    def test_diffs_and_kernels_name_the_driver(self):
        self.write("old", fatbin(ptx(80, (7, 0))))
        self.write("new", fatbin(ptx(80, (8, 0))))
        text = self.tool("diff", "old", "new", self.MACHINES, status=1).stdout
        self.assertIn("A100 with driver 470 (CUDA 11.4) went from jit to none.", text)
        self.assertRegex(self.tool("kernels", "new", self.MACHINES).stdout, r"sm_80@535 +jit")
