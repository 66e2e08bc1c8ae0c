"""Policy files: their keys, their rules, and the file that --write-config generates."""

import platform
import re

from harness import BUILT, ROOT, ToolTest, cubin, fatbin, ptx
from inputs import zip_of
from test_cuobjdump import from_source
from test_resources import entries_of


def source(name, arch, *kernels):
    return fatbin(from_source(ptx(arch, (8, 0), kernels), name.encode()))


class PolicyTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.library(
            "out/lib.so",
            source("common.cu", 70, "add", "scale", "copy"),
            source("src/late.cu", 90, "_ZN2ns4fastILi8EEEvv"),
        )

    def policy(self, text, name=".fatinspect.yaml"):
        self.write(name, "version: 1\n" + text)

    def findings(self, *args, status):
        found = self.json(*args, status=status)["findings"]
        return [(f["code"], f["subject"]) for f in found if not f["accepted"]]


class Keys(PolicyTest):
    def test_the_file_in_the_folder_is_the_whole_command_line(self):
        self.policy("paths: out/*.so\ngpu: [H100]\nmarkdown: report.md\n")
        self.assertIn("using the policy", self.tool("check").stderr)
        self.assertIn("check: passed", (self.folder / "report.md").read_text())
        self.tool("check", "--no-config", status=2)

    def test_paths_lead_from_the_file(self):
        self.policy("paths: [../out]\ngpu: H100\n", "ci/gate.yaml")
        self.tool("check", "--config", "ci/gate.yaml")

    def test_flags_override_keys(self):
        self.policy("paths: out\ngpu: [H100]\nmax-size: 1\n")
        self.assertEqual(self.findings("check", status=1), [("size-over-budget", "1")])
        found = self.findings("check", "--max-size=1GB", "--gpu=T4", status=1)
        self.assertEqual(found, [("no-image", "sm_75")])
        self.write("fleet.csv", "NVIDIA H200, 580.65.06\n")
        gpus = self.json("check", "--max-size=1GB", "--fleet=fleet.csv")["gpus"]
        self.assertEqual([gpu["name"] for gpu in gpus], ["NVIDIA H200"])

    def test_a_flag_outweighs_what_the_file_allows(self):
        self.policy("paths: out\ngpu: H100\nallow: jit\nno-jit: true\n")
        self.tool("check")
        self.tool("check", "--no-jit", status=1)
        self.tool("check", "--deny=jit", status=1)

    def test_a_misnamed_file_is_not_passed_over(self):
        self.policy("max-size: 1\n", ".fatinspect.yml")
        self.assertIn(
            "rename .fatinspect.yml", self.tool("check", "out", "-gH100", status=2).stderr
        )

    def test_every_long_option_is_a_key(self):
        typed_only = {"help", "version", "config", "no-config", "write-config", "write-baseline"}
        typed_only.add("all")
        for command, place in (("check", "{}:\n"), ("diff", "diff:\n  {}:\n")):
            text = self.tool(command, "--help").stdout.partition("Options:")[2]
            options = set(re.findall(r"^  (?:-\w, |    )?--([a-z-]+)", text, re.M)) - typed_only
            self.assertGreater(len(options), 20)
            for option in options:
                self.policy(place.format(option))
                self.assertIn(f"{option} has no value", self.tool("check", status=2).stderr)

    def test_errors_give_the_line(self):
        for text, message in (
            ("gpu: T4\ngpus: A100\n", "line 3: 'gpus' is not a known key"),
            ("gpu:\n  - T4\n  - T5000000\n", "line 4: "),
            ("gpu: T4\ngpu: A100\n", "line 3: gpu was given on line 2"),
            ("no-jit: maybe\n", "line 2: no-jit takes true or false"),
            ("allow: [no-such-code]\n", "line 2: "),
            ("archs: 8.0 nonsense\n", "line 2: "),
            (
                "rules:\n  - source: a.cu\n    runs_on: sm_90\n",
                "line 4: 'runs_on' is not a key of a rule",
            ),
            ("rules:\n  - source: a.cu\n", "line 3: this rule has no setting"),
            ("rules:\n  - source: []\n    allow: jit\n", "line 3: source is empty"),
            (
                "rules:\n  - source: src/*\n    allow: jit\n",
                "line 3: a binary does not record the folders",
            ),
            (
                "rules:\n  - max-stack: 9\n  - kernel: k\n    max-stack: 0\n",
                "line 4: an earlier rule sets max-stack for all code",
            ),
            ("diff:\n  no-jit: true\n", "line 3: no-jit belongs at the top"),
            ("gpu: &a T4\nfloor: *a\n", "line 3: "),
            ("gpu: [T4\n", "line 3: "),
            ("gpu: " + "[" * 100 + "]" * 100, "line 2: "),
        ):
            with self.subTest(text):
                self.policy(text)
                said = self.tool("check", "out", status=2).stderr
                self.assertIn(f".fatinspect.yaml: {message}", said)

    def test_the_version(self):
        self.write(".fatinspect.yaml", "gpu: H100\n")
        self.assertIn('"version: 1"', self.tool("check", "out", status=2).stderr)
        self.write(".fatinspect.yaml", "colour: red\nversion: 2\n")
        self.assertIn("needs a newer fatinspect", self.tool("check", "out", status=3).stderr)

    def test_version_1_keeps_its_meaning(self):
        self.write(".fatinspect.yaml", (ROOT / "test/fuzz/seeds/config.version-1").read_bytes())
        report = self.json("check", status=1)
        gpus = [(gpu["gpu"], gpu["driver"]) for gpu in report["gpus"]]
        self.assertEqual(gpus, [("sm_75", "12.4"), ("sm_90", "12.2")])
        found = {(f["code"], f["subject"], f["accepted"]) for f in report["findings"]}
        expected = {("specialised", "sm_75", True), ("rule-unused", "gone", False)}
        self.assertEqual(found, expected | {("jit", "sm_75", True), ("jit", "sm_90", True)})

    def test_a_file_that_merely_lies_here_writes_nowhere_else(self):
        self.policy("gpu: H100\njunit: ../elsewhere.xml\n", "clone/.fatinspect.yaml")
        top, self.folder = self.folder, self.folder / "clone"
        self.tool("check", "../out", status=2)
        self.assertFalse((top / "elsewhere.xml").exists())
        self.tool("check", "../out", "--config", ".fatinspect.yaml")
        self.assertTrue((top / "elsewhere.xml").exists())

    def test_diff_has_its_section(self):
        self.policy("gpu: H100\nbaseline: absent\ndiff:\n  max-growth: 10%\n")
        pair = (BUILT / "budget_lean.fatbin", BUILT / "budget_heavy.fatbin")
        self.assertIn("growth-over-budget", dict(self.findings("diff", *pair, status=1)))
        self.tool("diff", *pair, "--max-growth=300%")


class Rules(PolicyTest):
    def gaps(self, rules, status, settings=""):
        self.policy(f"paths: out\ngpu: [T4, A100, H100]\n{settings}rules:\n{rules}")
        return self.findings("check", status=status)

    def test_each_way_to_select_excuses_the_gap(self):
        for selector in (
            "source: late.cu",
            "source: la*.cu",
            "kernel: fast",
            "kernel: ns::fast",
            "kernel: ns::fast<8>",
            "kernel: _ZN2ns4fast*",
            "file: lib.so\n    source: ['*te.cu', late.cu]",
        ):
            with self.subTest(selector):
                self.assertEqual(self.gaps(f"  - {selector}\n    runs-on: sm_90a\n", 0), [])

    def test_a_rule_that_selects_nothing_is_reported(self):
        for selector in ("source: lat.cu", "kernel: ast", "kernel: fast<9>", "file: other.so"):
            with self.subTest(selector):
                found = self.gaps(f"  - {selector}\n    runs-on: sm_90\n", 1)
                codes = [code for code, _ in found]
                self.assertEqual(codes, ["no-image", "no-image", "rule-unused"])
        self.assertIn(".fatinspect.yaml: line 5", self.tool("check", status=1).stdout)
        self.assertEqual(
            self.findings("diff", "out", "out", status=0), [("rule-unused", "other.so")]
        )

    def test_each_pattern_of_a_list_must_match(self):
        found = self.gaps("  - kernel: [fast, fats, 'f*']\n    runs-on: sm_90\n", 0)
        self.assertEqual(found, [("rule-unused", "fats")])

    def test_runs_on_needs_gpus(self):
        self.policy("paths: out\nmax-size: 1GB\nrules:\n  - runs-on: all\n")
        self.assertEqual(self.findings("check", status=0), [("rule-unused", "runs-on")])

    def test_a_budget_by_source_says_where_no_source_is_known(self):
        self.write("out/stripped.fatbin", (BUILT / "budget_heavy.fatbin").read_bytes())
        rule = "paths: out/*.fatbin\ngpu: H100\nmax-stack: 1kB\nrules:\n  - source: a.cu\n"
        self.policy(rule + "    max-stack: 0\n")
        self.assertIn(("not-measured", "sm_90"), self.findings("check", status=0))
        self.policy(rule + "    max-stack: 2kB\n")
        self.assertNotIn(("not-measured", "sm_90"), self.findings("check", status=0))

    def test_runs_on_demands_the_gpus_that_it_names(self):
        found = self.gaps("  - source: late.cu\n    runs-on: sm_80+\n", 1, "allow: undecided\n")
        self.assertEqual(found, [("no-image", "sm_80")])
        findings = self.json("check", status=1)["findings"]
        self.assertEqual(
            [(f["intent"], f["evidence"], f["gpus"]) for f in findings],
            [("intended", "rule-excuses", [0]), ("fault", "rule-demands", [1])],
        )

    def test_all_else_runs_everywhere_outweighs_what_looks_intended(self):
        self.library("out/lib.so", source("a.cu", 70, "a", "b"), source("gemm_sm90.cu", 90, "c"))
        self.assertEqual(self.gaps("", 0, "allow: specialised\n"), [])
        self.assertEqual(len(self.gaps("  - runs-on: all\n", 1, "allow: specialised\n")), 2)
        first = "  - source: gemm_sm90.cu\n    runs-on: H100\n"
        self.assertEqual(self.gaps(first + "  - runs-on: all\n", 0), [])

    def test_one_kernel_does_not_excuse_its_fatbin(self):
        self.library("out/lib.so", source("a.cu", 70, "a", "b", "c"), source("b.cu", 80, "d", "e"))
        rule = "  - kernel: {}\n    runs-on: sm_80+\n"
        self.assertEqual(self.gaps(rule.format("d"), 1), [("no-image", "sm_75")])
        self.assertEqual(self.gaps(rule.format("[d, e]"), 0), [])

    def test_a_rule_excuses_no_damage(self):
        self.write("out/cut.fatbin", fatbin(cubin(80))[:-8])
        self.assertIn("damaged", dict(self.gaps("  - runs-on: []\n", 3)))

    def test_budgets_by_kernel(self):
        self.policy(
            "max-stack: 0\nmax-registers: 32\nrules:\n"
            "  - kernel: bounded\n    max-stack: 1kB\n"
            "  - kernel: '*bounded'\n    max-stack: 0\n    max-registers: 64\n"
        )
        findings = self.json("check", BUILT / "budget_heavy.fatbin", status=1)["findings"]
        found = {(f["code"], f["label"], f["expected_size"]) for f in findings}
        self.assertEqual(found, {("registers-over-budget", "demo::unbounded", 64)})


class FirstPolicy(PolicyTest):
    def test_it_passes_today_and_fails_once_an_arch_is_lost(self):
        self.tool("check", "out", "-g", "T4,A100@535,H100", "--write-config", ".fatinspect.yaml")
        text = (self.folder / ".fatinspect.yaml").read_text()
        self.assertRegex(text, r'Is this intended.*\n  - source: "late.cu"\n    runs-on: sm_90\+')
        self.assertIn('"A100@535"', text)
        self.assertEqual(self.findings("check", status=0), [])
        self.library("out/lib.so", source("common.cu", 80, "add"), source("src/late.cu", 90, "f"))
        self.assertEqual(self.findings("check", status=1), [("no-image", "sm_75")])

    def test_it_holds_each_kernel_to_the_stack_that_it_has(self):
        self.tool("check", BUILT / "budget_heavy.fatbin", "--write-config", "heavy.yaml")
        self.tool("check", BUILT / "budget_lean.fatbin", "--write-config", "lean.yaml")
        found = self.findings(
            "check", BUILT / "budget_heavy.fatbin", "--config=lean.yaml", status=1
        )
        self.assertEqual(found, [("stack-over-budget", "sm_80"), ("stack-over-budget", "sm_90")])

    def test_a_kernel_that_has_a_stack_in_a_named_and_in_an_unnamed_source(self):
        heavy = entries_of(BUILT / "budget_heavy.fatbin")  # 288 bytes for sm_80, and 296 for sm_90
        for named, unnamed in (heavy, heavy[::-1]):
            self.library("two.so", fatbin(from_source(named, b"a.cu")), fatbin(unnamed))
            (self.folder / "first.yaml").unlink(missing_ok=True)
            self.tool("check", "two.so", "-gA100,H100", "--write-config=first.yaml")

    def test_a_jetson_is_no_gpu_for_a_library_of_another_host(self):
        self.library("k.so", fatbin(cubin(53), cubin(80)))
        text = self.tool("check", "k.so", "--write-config=-").stdout
        self.assertEqual('"sm_53"' in text, platform.machine() == "aarch64")

    def test_a_gpu_that_only_a_small_part_has_code_for_is_left_out(self):
        self.library("two/main.so", source("a.cu", 80, "a", "b", "c"))
        self.library("two/small.so", fatbin(cubin(60), cubin(80)))
        text = self.tool("check", "two", "--write-config", "-").stdout
        self.assertRegex(text, r'gpu:\n  - "sm_80".*\n  # - "sm_60"')

    def test_the_gap_of_one_file_excuses_no_other(self):
        everywhere, late = source("a.cu", 70, "a", "b", "c"), source("b.cu", 80, "d")
        self.library("two/libnew.so.1", everywhere, late)
        self.library("two/libold.so", everywhere, source("b.cu", 70, "d"))
        self.tool("check", "two", "-g", "T4,A100", "--write-config", ".fatinspect.yaml")
        (self.folder / "two/libnew.so.1").rename(self.folder / "two/libnew.so.2")
        self.assertEqual(self.findings("check", status=0), [])
        self.library("two/libold.so", everywhere, late)
        self.assertEqual(self.findings("check", status=1), [("no-image", "sm_75")])

    def test_it_fails_a_kernel_that_one_gpu_lacks(self):
        self.write("k.fatbin", fatbin(ptx(75, kernels=["a"]), ptx(80, kernels=["a"])))
        self.tool("check", "k.fatbin", "-g", "T4,A100", "--write-config", ".fatinspect.yaml")
        self.write("k.fatbin", fatbin(ptx(75, kernels=["a"]), ptx(80, kernels=["a", "b"])))
        self.assertEqual(self.findings("check", status=1), [("kernel-missing", "sm_75")])

    def test_it_finds_the_next_version_of_a_wheel(self):
        wheel = zip_of({"k/k.fatbin": fatbin(cubin(80))})
        self.write("k-1.0-py3-none-any.whl", wheel)
        self.tool("check", "k-1.0-py3-none-any.whl", "--write-config", ".fatinspect.yaml")
        (self.folder / "k-1.0-py3-none-any.whl").rename(self.folder / "k-1.1-py3-none-any.whl")
        self.tool("check")

    def test_it_replaces_no_file(self):
        self.policy("# mine\n")
        self.tool("check", "out", "--write-config", ".fatinspect.yaml", status=3)
        self.assertIn("# mine", (self.folder / ".fatinspect.yaml").read_text())

    def test_names_from_files_stay_names(self):
        self.library('a"\n[.so', source("a.cu", 70, "a", "b"), source('x"\n- *: [.cu', 90, "c"))
        self.tool("check", 'a"\n[.so', "-g", "T4,H100", "--write-config", ".fatinspect.yaml")
        self.assertEqual(self.findings("check", status=0), [])
