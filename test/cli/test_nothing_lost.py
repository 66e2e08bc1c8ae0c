"""Writing a file never destroys the old file, or any other file."""

import os
import resource
from xml.etree import ElementTree

from inputs import InputTest

CHECK = ("check", "old.so", "--gpu", "A100")


class Outputs(InputTest):
    def test_a_link_is_written_through(self):
        (self.folder / "real").mkdir()
        (self.folder / "dangling").symlink_to("real/base")
        (self.folder / "stdout").symlink_to("/proc/self/fd/1")
        self.tool(*CHECK, "--write-baseline", "dangling")
        self.assertIn("old.so no-image", (self.folder / "real/base").read_text())
        with self.write("log", "earlier\n").open("a") as log:
            self.tool(*CHECK, "--write-baseline", "stdout", stdout=log)
        self.assertRegex(
            (self.folder / "log").read_text(), r"(?s)^earlier\nfatinspect-base.*Passed"
        )
        self.assertTrue(all((self.folder / name).is_symlink() for name in ("dangling", "stdout")))

    def test_a_baseline_goes_through_pipes(self):
        baseline = self.tool(*CHECK, "--write-baseline", "-").stdout
        self.assertFalse((self.folder / "-").exists())
        for path in ("-", "/dev/stdin"):
            self.tool(*CHECK, "--baseline", path, input=baseline, stdin=None)

    def test_a_failed_write_leaves_the_old_file_and_no_other(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.tool("extract", "old.so", "-o", "out")
        self.write("out/report", "earlier")
        before = {path: path.read_bytes() for path in (self.folder / "out").iterdir()}
        commands = [
            (*CHECK, f"--{kind}", "out/report") for kind in ("junit", "markdown", "write-baseline")
        ]
        for command in [*commands, ("extract", "old.so", "-o", "out", "-f")]:
            done = self.tool(*command, status=3, preexec_fn=limit)
            self.assertIn("cannot write out/", done.stderr)
        self.assertEqual(
            {path: path.read_bytes() for path in (self.folder / "out").iterdir()}, before
        )

    def test_a_report_replaces_no_binary_and_no_other_report(self):
        self.tool("check", "--junit", "built.so", "old.so", "--gpu", "A100", status=2)
        self.assertEqual((self.folder / "built.so").read_bytes(), self.code)
        self.tool(*CHECK, "--junit", "r", "--markdown", "r", status=2)
        self.assertNotIn("r", os.listdir(self.folder))

    def test_a_report_replaces_no_input_under_any_spelling(self):
        self.write("k.so", self.code)
        self.write("k.ptx", ".version 7.0\n.target sm_70\n")
        check = ("check", "k.so", "--gpu", "A100")
        self.tool(*check, "--write-baseline", "base", "--markdown", "./base", status=2)
        self.tool(*check, "--write-baseline", "base")
        self.tool(*check, "--baseline", "base", "--junit", "./base", status=2)
        self.tool(*check, "--junit", "k.ptx", status=2)
        self.assertRegex((self.folder / "base").read_text(), "^fatinspect-baseline")

    def test_the_body_of_a_junit_failure_has_cause_and_remedy(self):
        report = ElementTree.fromstring(self.tool(*CHECK, "--junit", "-", status=1).stdout)
        self.assertRegex(
            report.find(".//failure").text, r"only sm_75\. Expect error 209.*\nUse a build"
        )
