"""A baseline accepts the amounts that it was written with, and no worse ones."""

from harness import BUILT, ToolTest, cubin, fatbin, ptx

LEAN, HEAVY = BUILT / "budget_lean.fatbin", BUILT / "budget_heavy.fatbin"


class Amounts(ToolTest):
    def lines(self):
        text = (self.folder / "base").read_text()
        return [line for line in text.splitlines() if line and line[0] != "#"]

    def edit(self, old, new):
        text = (self.folder / "base").read_text()
        self.assertIn(old, text)
        self.write("base", text.replace(old, new))

    def test_each_budget_has_one(self):
        for option, line, stricter, looser in (
            ("--max-stack=0", "stack-over-budget sm_90 demo::bounded", 295, "1kB"),
            ("--max-registers=64", "registers-over-budget sm_90 demo::unbounded", 109, 111),
            ("--max-shared=2kB", "shared-over-budget sm_90 demo::reverse", 4095, "any"),
            ("--min-block=1024", "block-too-small sm_90 demo::unbounded", 513, 511),
        ):
            with self.subTest(option):
                check = "check", HEAVY, "-gH100", option
                self.tool(*check, "--write-baseline=base")
                heading, written = self.lines()
                amount = stricter + (-1 if "block" in option else 1)
                self.assertEqual(heading, "fatinspect-baseline 3")
                self.assertEqual(written, f"{HEAVY.name} {line} {amount}")
                self.tool(*check, "--baseline=base")
                self.edit(written, f"{HEAVY.name} {line} {stricter}")
                text = " ".join(self.tool(*check, "--baseline=base", status=1).stdout.split())
                self.assertIn(f'its line "{HEAVY.name} {line} {stricter}"', text)
                self.edit(f" {stricter}\n", f" {looser}\n")
                self.tool(*check, "--baseline=base")
                self.edit(f" {looser}\n", "\n")
                self.tool(*check, "--baseline=base", status=1)

    def test_one_kernel_does_not_raise_the_amount_of_another(self):
        check = "check", HEAVY, "-gH100", "--max-registers=1"
        self.tool(*check, "--write-baseline=base")
        self.edit("demo::bounded 64", "demo::bounded 63")
        self.assertIn("demo::unbounded 110", "\n".join(self.lines()))
        self.tool(*check, "--baseline=base", status=1)

    def test_a_stack_with_no_bound_needs_the_word_any(self):
        check = "check", BUILT / "stacks.fatbin", "-gH100", "--max-stack=1MB"
        self.tool(*check, "--write-baseline=base")
        self.tool(*check, "--baseline=base")
        self.edit("open_mutual any", "open_mutual 1TB")
        self.tool(*check, "--baseline=base", status=1)

    def test_sizes(self):
        for option in ("--max-size=10", "--max-code-size=10"):
            self.write("k", fatbin(cubin(80), cubin(90)))
            self.tool("check", "k", option, "--write-baseline=base")
            self.write("k", fatbin(cubin(80)))
            self.tool("check", "k", option, "--baseline=base")
            self.write("k", fatbin(cubin(75), cubin(80), cubin(90)))
            self.tool("check", "k", option, "--baseline=base", status=1)

    def test_the_size_of_one_input_excuses_no_other(self):
        self.write("large-1.0.fatbin", fatbin(cubin(75), cubin(80), cubin(90)))
        self.write("large-1.1.fatbin", fatbin(cubin(75), cubin(80), cubin(90)))
        self.write("small.fatbin", fatbin(ptx(80)))
        check = "check", "--max-size=1kB", "small.fatbin"
        self.tool(*check, "large-1.0.fatbin", "--write-baseline=base")
        self.tool(*check, "large-1.1.fatbin", "--baseline=base")
        self.write("small.fatbin", fatbin(cubin(80)))
        self.tool(*check, "large-1.1.fatbin", "--baseline=base", status=1)

    def test_growth(self):
        for name, archs in (("a", [80]), ("b", [80, 86]), ("c", [80, 86, 89])):
            self.write(f"{name}/k", fatbin(*map(cubin, archs)))
        self.tool("diff", "a", "b", "--max-growth=1%", "--write-baseline=base")
        self.tool("diff", "b", "c", "--max-growth=1%", "--baseline=base")
        self.tool("diff", "a", "c", "--max-growth=1%", "--baseline=base", status=1)

    def test_the_changes_that_a_diff_denies(self):
        diff = "diff", LEAN, HEAVY, "-gH100", "--deny=stack-grew,block-limit-fell"
        for old, new in (("bounded 296", "bounded 295"), ("unbounded 512", "unbounded 513")):
            self.tool(*diff, "--write-baseline=base")
            self.tool(*diff, "--baseline=base")
            self.edit(old, new)
            self.tool(*diff, "--baseline=base", status=1)

    def test_older_versions_still_open_and_say_what_they_lack(self):
        for version in (1, 2):
            line = f"{HEAVY.name} stack-over-budget sm_90 demo::bounded"
            self.write("base", f"fatinspect-baseline {version}\n{line}\n")
            check = "check", HEAVY, "-gH100", "--max-stack=0", "--baseline=base"
            found = [(f["code"], f["accepted"]) for f in self.json(*check)["findings"]]
            self.assertEqual(found, [("stack-over-budget", True), ("baseline-unbounded", False)])
            self.tool(*check, "--deny=baseline-unbounded", status=1)

    def test_a_wrong_amount_is_an_error(self):
        self.write("base", "fatinspect-baseline 3\nk stack-over-budget sm_90 f lots\n")
        done = self.tool("check", HEAVY, "-gH100", "--baseline=base", status=3)
        self.assertIn("base: line 2 should end with a number", done.stderr)


class NothingToCompare(ToolTest):
    def test_a_diff_of_no_code_fails_as_a_check_does(self):
        self.write("a/readme", "text")
        self.write("b/readme", "text")
        done = self.tool("diff", "a", "b", "--write-baseline=base", status=4)
        self.assertIn("There was nothing to compare.", done.stdout)
        self.assertFalse((self.folder / "base").exists())
        self.write("b/k.fatbin", fatbin(cubin(80)))
        self.tool("diff", "a", "b")
        self.tool("diff", "b", "a", status=1)
        self.tool("diff", "b", "b", "--exclude=*.fatbin", status=4)
