"""A policy file checks every path that it names, accepts no more, and overwrites only reports."""

import os

from harness import BUILT, cubin, fatbin
from test_cuobjdump import from_source
from test_policy import PolicyTest, source
from test_resources import entries_of


class TwoStars(PolicyTest):
    NAMES = ("t/a.cubin", "t/x/b.cubin", "t/x/y/z/c.cubin", "t/.libs/d.cubin", "t/x/lib/e.fatbin")

    def setUp(self):
        super().setUp()
        for name in self.NAMES:
            self.write(name, fatbin(cubin(90)))

    def checked(self, *args):
        files = self.json("check", "-gH100", *args)["files"]
        return "".join(sorted(os.path.basename(file["path"])[0] for file in files))

    def test_they_stand_for_any_number_of_folders(self):
        (self.folder / "t/x/y/up").symlink_to("../..")
        for pattern, expected in (
            ("t/**/*.cubin", "abcd"),
            ("t/**.cubin", "abcd"),
            ("**/c.cubin", "c"),
            ("t/**", "abcde"),
            ("t/**/", "abcde"),
            ("t/**/lib/*", "e"),
            ("t/**/y/**/c*", "c"),
            ("t/*/*.cubin", "b"),
            (f"{self.folder}/t/**/[ab].cubin", "ab"),
        ):
            with self.subTest(pattern):
                self.policy(f"paths: '{pattern}'\n")
                self.assertEqual(self.checked(), expected)

    def test_they_follow_links_to_folders(self):
        self.write("elsewhere/f.cubin", fatbin(cubin(90)))
        (self.folder / "t/x/link").symlink_to("../../elsewhere")
        self.policy("paths: t/x/**/*.cubin\n")
        self.assertEqual(self.checked(), "bcf")

    def test_a_pattern_that_matches_nothing_is_an_error(self):
        self.policy("paths: [t, 't/**/*.so']\n")
        self.assertIn("t/**/*.so", self.tool("check", "-gH100", status=3).stderr)

    def test_other_patterns_take_them_too(self):
        self.assertEqual(self.checked("t", "--include=t/**/*.cubin"), "abcd")
        self.assertEqual(self.checked("t", "--exclude=t/**/x/**/*.cubin"), "ade")


class FoundPolicy(PolicyTest):
    def test_it_replaces_only_reports(self):
        others = {
            "main.c": "keep",
            "__init__.py": "",
            "README.md": "### fatinspect check: how we run it\n",
            "pytest.xml": '<?xml version="1.0"?>\n<testsuites>\n  <testsuite name="pytest">',
            "index.html": "<!DOCTYPE html>\n<title>ours</title>",
            ".git/config": "[core]\n",
        }
        for key in ("markdown", "junit", "html"):
            for name, text in others.items():
                with self.subTest(key, name=name):
                    self.write(name, text)
                    self.policy(f"paths: out\ngpu: H100\n{key}: {name}\n")
                    self.assertIn("--config", self.tool("check", status=2).stderr)
                    self.policy(f"diff:\n  {key}: {name}\n")
                    self.tool("diff", "out", "out", status=2)
                    self.assertEqual((self.folder / name).read_text(), text)
            self.policy(f"paths: out\ngpu: H100\n{key}: report\n")
            self.tool("check")
            self.tool("check", "-gT4", status=1)
            self.tool("check")

    def test_it_makes_no_file_for_git(self):
        self.write(".git/config", "")
        (self.folder / "link").symlink_to(".git")
        for name in (".git/index.lock", "link/new", ".git/config", "out/.git"):
            self.policy(f"paths: out\ngpu: H100\nmarkdown: {name}\n")
            self.tool("check", status=2)
        self.assertEqual(os.listdir(self.folder / ".git"), ["config"])


class SourcesOfOneName(PolicyTest):
    RULE = "paths: out\ngpu: [A100, H100]\nrules:\n  - source: {}\n    runs-on: sm_90\n"
    AMBIGUOUS = [("rule-ambiguous", "kernels.cu")]

    def build(self, second_arch, second_kernel="everywhere"):
        self.library(
            "out/lib.so",
            source("common.cu", 70, "add", "scale", "copy"),
            source("hopper/kernels.cu", 90, "fast"),
            source("all/kernels.cu", second_arch, second_kernel),
        )

    def test_a_first_policy_tells_them_apart(self):
        self.build(80)
        self.tool("check", "out", "-gA100,H100", "--write-config=.fatinspect.yaml")
        self.assertIn('- kernel: "fast"', (self.folder / ".fatinspect.yaml").read_text())
        self.build(90)
        self.assertEqual(self.findings("check", status=1), [("no-image", "sm_80")])

    def test_a_first_policy_passes_if_both_have_gaps(self):
        self.build(89)
        self.tool("check", "out", "-gA100,L4,H100", "--write-config=.fatinspect.yaml")
        self.build(90)
        self.assertEqual(self.findings("check", status=1), [("no-image", "sm_89")])

    def test_a_rule_by_source_excuses_only_one(self):
        self.policy(self.RULE.format("kernels.cu"))
        self.build(80)
        self.tool("check")
        self.build(90)
        self.assertEqual(self.findings("check", status=1), self.AMBIGUOUS)
        self.assertEqual(self.findings("diff", "out", "out", status=1), self.AMBIGUOUS)
        self.policy(self.RULE.format("kernels.cu*"))
        self.tool("check")

    def test_one_source_may_be_built_twice(self):
        self.policy(self.RULE.format("kernels.cu"))
        self.build(90, "fast")
        self.tool("check")

    def test_they_may_be_in_two_files(self):
        self.build(80)
        self.library("out/b.so", source("b.cu", 70, "a", "b"), source("kernels.cu", 90, "other"))
        self.policy(self.RULE.format("kernels.cu"))
        self.assertEqual(self.findings("check", status=1), self.AMBIGUOUS)
        self.policy(self.RULE.format("kernels.cu\n    file: [lib.so, b.so]"))
        self.tool("check")

    def test_the_budget_of_one_is_not_that_of_the_other(self):
        heavy = entries_of(BUILT / "budget_heavy.fatbin")[1]
        other = cubin(90)
        rule = "paths: out\nmax-registers: {}\nrules:\n  - source: kernels.cu\n"
        self.library("out/lib.so", *(fatbin(from_source(e, b"kernels.cu")) for e in (heavy, other)))
        self.policy(rule.format(100) + "    max-registers: 255\n")
        self.tool("check")
        self.policy(rule.format(1) + "    max-registers: 255\n")
        self.assertEqual(self.findings("check", status=1), self.AMBIGUOUS)
