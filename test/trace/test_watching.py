"""`doctor -- COMMAND`, and what a trace records for it."""

import json
import os
import pty
import signal
import subprocess
import sys

from harness import BUILD, cubin, fatbin
from tracing import TraceTest

SITE = "env/lib/python3.11/site-packages"
H100 = ("--gpu", "H100@580")
OPENER = """#include <dlfcn.h>
int main(int count, char **names) { while (*++names) dlopen(*names, RTLD_NOW); }"""


class WatchTest(TraceTest):
    def setUp(self):
        super().setUp()
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.write("env/pyvenv.cfg", "")
        self.compile("env/opener", OPENER, "-Wl,-rpath,$ORIGIN/lib")

    def named(self, path, *fatbins, flags=()):
        return self.library(
            path, *fatbins, flags=("-shared", f"-Wl,-h,{path.split('/')[-1]}", *flags)
        )

    def watch(self, *command, gpus=H100, status=0):
        self.done = self.tool("doctor", "env", *gpus, "--json", "--", *command, status=status)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        self.report = json.loads(self.done.stdout)
        return [f"{it['severity']} {it['code']}" for it in self.report["findings"]]


class Libraries(WatchTest):
    def test_a_run_that_falls_back_in_silence(self):
        copy = self.named(f"{SITE}/nvidia/cudnn/lib/libcudnn.so.8")
        self.assertEqual(self.watch("env/opener", copy.name, status=1), ["error missing-library"])
        self.assertIn(f"LD_LIBRARY_PATH={copy.parent}:$LD", self.report["findings"][0]["remedy"])
        self.assertEqual(self.report["error"], "the program used no GPU")

    def test_healthy_programs_probe(self):
        self.named("env/lib/libcudnn_ops.so.9")
        self.named("env/lib/libnvrtc.so.13")
        names = "libcudnn_ops.so.9.9.0 libcudnn_ops.so.9 libnvrtc.so.12 libnvrtc.so.13 libtpu.so"
        self.assertEqual(self.watch("env/opener", *names.split(), "libcufile.so.77"), [])

    def test_of_several_names_the_plain_one_is_told(self):
        names = "libcufftMp.so.77.1.0", "libcufftMp.so.77", "libcufftMp.so"
        self.watch("env/opener", *names, status=1)
        self.assertEqual([it["subject"] for it in self.report["findings"]], [names[1]])

    def test_a_miss_does_not_explain_an_exception_about_other_things(self):
        script = "import ctypes\ntry: ctypes.CDLL('libcufft.so.77')\nexcept OSError: pass\n1 / 0"
        self.assertEqual(self.watch(sys.executable, "-c", script), [])
        self.assertIn("ZeroDivisionError", self.report["conclusion"])

    def test_the_copy_that_was_loaded_first_counts(self):
        stack = '.section .note.GNU-stack,"",%progbits\n'
        flags = "-shared", "-Wl,-h,libnccl.so.2"
        new = self.assemble(
            f"{SITE}/nccl/libnccl.so.2", stack + ".text\n.globl ncclRecv\nncclRecv: nop", *flags
        )
        old = self.assemble("libnccl.so.2.7.8", stack, *flags)
        flags = "-shared", "-Wl,--no-as-needed", new, f"-Wl,-rpath,{new.parent}"
        user = self.assemble(f"{SITE}/ops/k.so", stack + ".data\n.quad ncclRecv\n", *flags)
        self.assertEqual(self.watch("env/opener", user), [])
        found = self.watch("env", f"LD_PRELOAD={old}", "env/opener", user, status=1)
        self.assertEqual(found, ["error shadowed"])
        self.assertIn("`unset LD_PRELOAD`", self.report["findings"][0]["remedy"])

    def test_a_signal_from_outside_is_no_failure_to_explain(self):
        script = "import ctypes, os\ntry: ctypes.CDLL('libcufft.so.77')\nexcept OSError: "
        self.assertEqual(self.watch(sys.executable, "-c", script + "os.kill(os.getpid(), 15)"), [])
        self.assertIsNone(self.report["error"])
        found = self.watch(sys.executable, "-c", script + "os.abort()", status=1)
        self.assertEqual(found, ["error missing-library"])

    def test_what_the_run_never_loaded_is_no_finding(self):
        self.named("env/lib/libunused.so", fatbin(cubin(70)))
        self.assertEqual(self.watch("env/opener"), [])
        self.assertEqual(self.watch("env/opener", "libunused.so", status=1), ["error cannot-run"])


class Driver(WatchTest):
    def test_a_run_that_went_well_outranks_the_files(self):
        script = "c.CDLL('./libold.so'); launch(look_up('libgood.so'))"
        self.assertEqual(self.watch(*self.python(script), gpus=()), [])
        self.assertIsNone(self.report["error"])
        self.assertIn(
            "error cannot-run", self.watch(*self.python(script), gpus=("-gT4",), status=1)
        )

    def test_one_package_falls_back_while_another_uses_the_gpu(self):
        needed = self.named("link/libcudnn.so.77")
        self.named("libinfer.so", fatbin(cubin(90)), flags=("-Wl,--no-as-needed", needed))
        script = "launch(look_up('libgood.so'))\ntry: c.CDLL('./libinfer.so')\nexcept OSError: pass"
        found = self.watch(*self.python(script), gpus=(), status=1)
        self.assertEqual(found, ["error missing-library"])

    def test_a_failed_kernel_leads_to_its_file(self):
        found = self.watch(*self.python("launch(look_up('libold.so'))"), gpus=(), status=1)
        self.assertEqual(found, ["error cannot-run", "error used-kernel-fails"])
        self.assertEqual(self.report["findings"][1]["root"], 0)

    def test_a_variable_that_the_program_sets_hides_the_gpu(self):
        script = "os.environ['CUDA_VISIBLE_DEVICES'] = '7'; driver.cuInit(0)"
        self.assertEqual(self.watch(*self.python(script), status=1), ["error call-failed"])
        self.assertIn("CUDA_VISIBLE_DEVICES=7 gave error 100", self.report["headline"])

    def test_only_a_refused_function_after_the_start_counts(self):
        ask = "driver.cuGetProcAddress_v2(b'cuNew', c.byref(c.c_void_p()), 13020, 0, None)"
        self.assertEqual(self.trace(f"{ask}; driver.cuInit(0)")["failed_calls"], [])
        (call,) = self.trace(f"driver.cuInit(0); {ask}")["failed_calls"]
        self.assertEqual((call["detail"], call["cuda_error"]), ("cuNew of CUDA 13.2", 1))

    def test_code_from_memory_names_its_toolkit(self):
        self.write("k.fatbin", fatbin(cubin(80, 126)))
        record = self.trace("load('cuModuleLoadData', open('k.fatbin', 'rb').read())")
        self.assertEqual(record["files"][0]["failed_toolkit"], "12.6")


class Record(WatchTest):
    def test_a_saved_trace_gives_the_same_diagnosis(self):
        self.named(f"{SITE}/nvidia/cudnn/lib/libcudnn.so.8")
        self.watch("env/opener", "libcudnn.so.8", status=1)
        self.trace_command("env/opener", "libcudnn.so.8")
        self.assertEqual(
            self.json("doctor", "env", *H100, "--used", "run.json", status=1), self.report
        )

    def test_error_output_is_kept_only_where_it_can_explain_something(self):
        script = "launch(look_up('libgood.so')); sys.stderr.write('x' * 99999 + '\\33[1msecret')"
        self.assertIsNone(self.trace(script)["error_output"])
        self.assertEqual(len(self.done.stderr.split("\n")[0]), 99999 + 10)
        kept = self.trace(script + "; sys.exit(1)", status=1)["error_output"]
        self.assertEqual(kept, "x" * (16384 - 10) + "secret")


class Passing(WatchTest):
    def command(self, *words):
        return [BUILD / "tools/fatinspect", "doctor", *H100, "--", *words]

    def test_input_and_output(self):
        script = "cat; echo failed >&2; exit 7"
        done = self.tool("doctor", *H100, "--", "sh", "-c", script, stdin=None, input="typed\n")
        self.assertRegex(done.stdout, "(?s)^typed\n.*Run: +exited with status 7")
        self.assertEqual(done.stderr, "failed\n")

    def test_a_report_on_standard_output_stands_alone(self):
        self.watch("echo", "hello")
        self.assertEqual(self.done.stderr, "hello\n")

    def test_a_terminal_stays_one(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        command = self.command("sh", "-c", "test -t 2 && echo terminal >&2")
        subprocess.run(command, env=self.env, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
        self.assertEqual(os.read(ours, 10), b"terminal\r\n")

    def test_a_signal_ends_the_program_and_not_the_diagnosis(self):
        command = self.command("sh", "-c", "echo; exec sleep 60")
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGTERM)
            self.assertIn("was killed by signal 15", process.stdout.read())

    def test_what_is_left_running_can_still_write(self):
        script = "(read go <fifo; echo late >&2) >/dev/null &"
        os.mkfifo(self.folder / "fifo")
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            self.command("sh", "-c", script), env=self.env, cwd=self.folder, **pipes
        ) as process:
            process.wait()
            (self.folder / "fifo").write_text("\n")
            self.assertEqual(process.stderr.read(), b"late\n")

    def test_wrong_usage(self):
        self.assertIn("cannot run nothing", self.tool("doctor", "--", "nothing", status=3).stderr)
        for args in ["--"], ["--pid", "1", "--", "true"], ["absent", "--", "true"]:
            self.tool("doctor", *args, status=2)
