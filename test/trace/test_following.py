"""A trace follows a program wherever it can, and changes nothing that the program does."""

import signal
import subprocess

from harness import TOOL
from tracing import TraceTest

GOOD = ("libgood.so", "probe")
CALLER = """
int cuLibraryLoadData(void **, void *), cuLibraryGetKernel(void **, void *, const char *);
int cuLaunchKernel_ptsz(void *);
extern char *dlopen(const char *, int), *dlsym(void *, const char *);
int main(void)
{
    void *library, *kernel;
    cuLibraryLoadData(&library, dlsym(dlopen("./libgood.so", 1), "record0"));
    cuLibraryGetKernel(&kernel, library, "probe");
    return cuLaunchKernel_ptsz(kernel);
}"""


class Following(TraceTest):
    def test_threads(self):
        record = self.trace("""
import threading
threads = [threading.Thread(target=lambda: launch(look_up('libgood.so'), 5000)) for _ in range(8)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(driver.fake_launch_count())""")
        self.assertEqual((self.launches(record), self.done.stdout), ({GOOD: 40000}, "40000\n"))

    def test_fork_and_exec(self):
        child = self.python("launch(look_up('libgood.so'), 100)")
        record = self.trace(f"""
import subprocess
kernel = look_up('libgood.so')
if not os.fork():
    launch(kernel, 10)
    driver.cuCtxSynchronize()
    os._exit(0)
launch(kernel)
os.wait()
subprocess.run({child})
driver.cuCtxSynchronize()
os.execv(sys.executable, {child})""")
        self.assertEqual((self.launches(record), record["findings"]), ({GOOD: 211}, []))

    def test_each_way_to_launch(self):
        record = self.trace("""
kernel = look_up('libgood.so')
driver.cuLaunchKernel_ptsz(kernel)
driver.cuLaunchCooperativeKernel(kernel)
driver.cuLaunchKernelEx(bytes(64), kernel)""")
        self.assertEqual(self.launches(record), {GOOD: 3})

    def test_a_graph_counts_when_it_is_launched_and_not_when_it_is_captured(self):
        record = self.trace("""
graph, ready = c.c_void_p(), c.c_void_p()
driver.cuStreamBeginCapture_v2(None, 0)
launch(look_up('libgood.so'), 2)
driver.cuStreamEndCapture(None, c.byref(graph))
driver.cuGraphInstantiateWithFlags(c.byref(ready), graph, 0)
for _ in range(5):
    driver.cuGraphLaunch(ready, None)""")
        self.assertEqual(self.launches(record), {GOOD: 10})

    def test_so_does_a_graph_that_is_captured_again(self):
        record = self.trace("""
graph, ready = c.c_void_p(), c.c_void_p()
driver.cuStreamBeginCapture_v2(None, 0)
driver.cuStreamEndCapture(None, c.byref(graph))
driver.cuStreamBeginRecaptureToGraph(None, 0, graph)
launch(look_up('libgood.so'), 3)
driver.cuStreamEndCapture(None, c.byref(graph))
driver.cuGraphInstantiateWithFlags(c.byref(ready), graph, 0)
driver.cuGraphLaunch(ready, None)""")
        self.assertEqual((self.launches(record), record["findings"]), ({GOOD: 3}, []))

    def test_programs_that_link_the_driver(self):
        for flags in ([], ["-Wl,-z,now"], ["-fno-plt"], ["-no-pie", "-fno-pie"]):
            with self.subTest(flags):
                self.compile("caller", CALLER, *flags, "-L.driver", "-l:libcuda.so.1", "-ldl")
                self.assertEqual(self.launches(self.trace_command("./caller")), {GOOD: 1})

    def test_the_record_survives_any_end(self):
        for ending, status in [
            ("c.string_at(0)", -signal.SIGSEGV),
            ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
            ("os._exit(7)", 7),
        ]:
            record = self.trace(f"launch(look_up('libgood.so'), 2); {ending}", status=status)
            self.assertEqual(self.launches(record), {GOOD: 2})
            self.assertEqual(record["signal"] or -record["exit_status"], -status)

    def start(self, script):
        """Returns once the program has printed a line."""
        command = [TOOL, "trace", *self.python(script)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        process = subprocess.Popen(command, cwd=self.folder, env=self.env, **pipes)
        process.stdout.readline()
        return process

    def test_a_signal_reaches_the_program(self):
        script = "import signal; signal.signal(15, lambda *_: os._exit(42)); print(flush=True)"
        with self.start(script + "; signal.pause()") as process:
            process.terminate()
            self.assertEqual(process.wait(60), 42)

    def test_the_log_outlives_a_killed_tool(self):
        with self.start("launch(look_up('libgood.so'), 4); print(flush=True); input()") as process:
            process.kill()
        (log,) = (self.folder / "tmp").iterdir()
        self.assertEqual(self.launches(self.json("trace", "--show", log)), {GOOD: 4})

    def test_input_and_output_pass_through(self):
        self.trace_command(
            "sh", "-c", "cat; echo own >&2; exit 5", input="in", stdin=None, status=5
        )
        self.assertEqual((self.done.stdout, self.done.stderr[:4]), ("in", "own\n"))

    def test_a_library_with_much_thread_storage_still_loads(self):
        source = '__thread char room[65536] __attribute__((tls_model("initial-exec")));'
        self.compile("libtls.so", source + "int f(void) { return room[9]; }", "-shared", "-fPIC")
        self.compile("tls", "int f(void); int main(void) { return f() + 3; }", "./libtls.so")
        self.trace_command("./tls", status=3)

    def test_what_is_not_followed_still_runs_and_is_named(self):
        self.compile("static", "int main(void) { return 3; }", "-static")
        for command, words, status in [
            (["./static"], "linked statically", 3),
            (["env", "-i", "/bin/true"], "their own environment variables.*true", 0),
        ]:
            record = self.trace_command(*command, status=status)
            self.assertEqual(record["findings"][-1]["code"], "not-seen")
            self.assertRegex(record["findings"][-1]["message"], words)

    def test_without_the_module_the_program_still_runs(self):
        self.env["FATINSPECT_AUDIT_MODULE"] = "absent.so"
        done = self.tool("trace", "echo", "ran")
        self.assertEqual(done.stdout, "ran\n")
        self.assertIn("runs without a trace", done.stderr)

    def test_nothing_runs_if_the_record_could_not_be_written(self):
        done = self.tool("trace", "-o", "absent/run.json", "echo", "ran", status=3)
        self.assertEqual(done.stdout, "")
        self.assertIn("cannot run absent", self.tool("trace", "absent", status=127).stderr)
