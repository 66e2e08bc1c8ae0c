"""The last line of test/run, from logs that meson writes for programs which end in each way."""

import subprocess
import sys

from harness import ROOT, ToolTest


class Count(ToolTest):
    def count(self, *scripts, status=1):
        tests = "".join(
            f"test('t{number}', find_program('sh'), args: ['-c', '{script}'], protocol: 'tap',"
            f" timeout: {1 if 'sleep' in script else 60})\n"
            for number, script in enumerate(scripts)
        )
        self.write("meson.build", "project('t')\n" + tests)
        self.tool("setup", "build", program="meson")
        subprocess.run(["meson", "test", "-C", self.folder / "build"], capture_output=True)
        # As if meson had passed, so that only the log can tell of a failure.
        return self.line("0", status=status)

    def line(self, meson_status, status):
        script, log = ROOT / "test/support/count.py", "build/meson-logs/testlog.json"
        return self.tool(script, log, meson_status, program=sys.executable, status=status).stdout

    def test_single_cases_are_counted(self):
        scripts = ("echo 1..2; echo ok 1; echo ok 2", 'echo 1..2; echo ok 1; echo "ok 2 # SKIP x"')
        self.assertEqual(self.count(*scripts, status=0), "3 passed, 0 failed, 1 skipped\n")
        self.assertEqual(self.line("1", status=1), "3 passed, 1 failed, 1 skipped\n")

    def test_failed_cases_are_counted(self):
        script = "echo 1..3; echo not ok 1; echo ok 2; echo not ok 3"
        self.assertEqual(self.count(script), "1 passed, 2 failed\n")

    def test_a_crash_a_bad_status_or_a_short_plan_is_a_failure(self):
        endings = ("echo 1..1; kill -KILL $$", "echo 1..1; exit 3", "echo 1..2")
        scripts = [f"echo ok 1; {ending}" for ending in endings]
        self.assertEqual(self.count(*scripts), "3 passed, 3 failed\n")

    def test_a_timeout_is_a_failure(self):
        self.assertEqual(self.count("exec sleep 600"), "0 passed, 1 failed\n")

    def test_a_run_without_tests_does_not_pass(self):
        self.assertEqual(self.line("0", status=1), "0 passed, 0 failed\n")
