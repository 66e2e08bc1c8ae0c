"""A trace says that no kernel failed only if it has looked at all of them."""

import os
import unittest

from tracing import TraceTest

GOOD = "launch(look_up('libgood.so'))\n"
STARTER = """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define WORDS "sh", "-c", "echo $#", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"
int main(int count, char **arguments)
{
    char *words[] = {WORDS, NULL};
    pid_t child;
    if (execl("/absent", "absent", NULL) != -1 || errno != ENOENT)
        return 9;
    if (count > 1)
        setenv("FATINSPECT_TRACE_LOG", "/absent", 1);
    CALL;
    wait(NULL);
}"""
CALLS = (
    'execv("/bin/sh", words)',
    'execvp("sh", words)',
    'execl("/bin/sh", WORDS, NULL)',
    'execlp("sh", WORDS, NULL)',
    'execle("/bin/sh", WORDS, NULL, environ)',
    'fexecve(open("/bin/sh", O_RDONLY), words, environ)',
    'posix_spawnp(&child, "sh", NULL, NULL, words, environ)',
    'system("echo 11")',
    'popen("echo 11", "w")',
)


class Children(TraceTest):
    def unseen(self, record):
        return [f["message"] for f in record["findings"] if "work of these" in f["message"]]

    def test_each_way_to_start_one_that_cannot_open_the_log(self):
        for call in CALLS:
            with self.subTest(call):
                self.compile("starter", STARTER.replace("CALL", call), "-w")
                self.assertEqual(self.unseen(self.trace_command("./starter")), [])
                self.assertEqual(self.done.stdout, "11\n")
                self.assertEqual(len(self.unseen(self.trace_command("./starter", "astray"))), 1)
                self.assertEqual(self.done.stdout, "11\n")

    def assert_unseen(self, script, program):
        (message,) = self.unseen(self.trace(GOOD + script))
        self.assertTrue(message.endswith(f": {program}."), message)
        self.assertNotIn("No kernel failed", self.done.stderr)

    def test_a_limit_on_memory(self):
        self.assert_unseen("os.system('ulimit -v 120000; /bin/true')", "true")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_another_user(self):
        self.assert_unseen("import subprocess; subprocess.run('/bin/true', user=65534)", "true")

    def test_a_static_program(self):
        self.compile("static", "int main(void) { return 0; }", "-static")
        self.assert_unseen("os.system('./static')", "static")

    def test_a_program_that_hands_its_work_on(self):
        self.write("srun", "#!/bin/sh\n").chmod(0o755)
        self.assert_unseen("os.system('./srun')", "srun")

    def test_starts_that_fail_or_are_followed_are_no_blind_spot(self):
        self.write("script", "#!/bin/sh\nenv true\n").chmod(0o755)
        self.write("text", "")
        self.trace(GOOD + "os.system('./script & ./script; ./text; absent; wait')")
        self.assertIn("No kernel failed", self.done.stderr)


class Kernels(TraceTest):
    def codes(self, script):
        return [found[:2] for found in self.findings(self.trace(script))]

    def test_a_failure_is_found_though_the_program_does_not_wait(self):
        for rest in ("", "driver.cuMemcpyHtoD_v2(); os._exit(0)"):
            codes = self.codes(f"launch(look_up('libgood.so', 'trap'))\n{rest}")
            self.assertEqual(codes, [("error", "kernel-failed")])

    def test_where_it_cannot_be_found_nothing_is_promised(self):
        for script in (GOOD + "os._exit(0)", "launch(look_up('libgood.so', 'endless'))"):
            self.assertEqual(self.codes(script), [("note", "not-awaited")])
            self.assertNotIn("No kernel failed", self.done.stderr)
        self.assertEqual(self.codes(GOOD + "driver.cuCtxSynchronize(); os._exit(0)"), [])

    def test_a_function_that_does_not_load(self):
        record = self.trace(GOOD + "driver.cuFuncLoad(look_up('libgood.so', 'lazy'))")
        (found,) = record["findings"]
        self.assertEqual((found["code"], found["subject"]), ("look-up-failed", "lazy"))
        self.assertNotIn("No kernel failed", self.done.stderr)
