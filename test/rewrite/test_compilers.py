"""How `precompile` finds ptxas, divides the work, and continues after it was stopped."""

import os
import signal
import subprocess
import time
from pathlib import Path

from harness import TOOL, fatbin
from precompiling import PrecompileTest, source

WHEEL = "lib/python3.12/site-packages/nvidia/cuda_nvcc/bin"


class Finding(PrecompileTest):
    """A real toolkit may be installed, so these files need CUDA 11, for an A100."""

    def setUp(self):
        super().setUp()
        self.ptxas = None
        self.library("k.so", fatbin(source(80, version=(7, 1))))
        self.env["PATH"] = "/usr/bin:/bin"

    def chosen(self):
        return self.precompile("k.so", "--dry-run", gpu="A100")["compilers"][0].split()[1]

    def test_each_usual_place(self):
        for variable, value, folder in (
            ("CUDA_HOME", "a", "a/bin"),
            ("CONDA_PREFIX", "b", "b/bin"),
            ("VIRTUAL_ENV", "c[1]", f"c[1]/{WHEEL}"),
            ("PATH", "d", "d"),
            ("PATH", "e/bin", f"e/{WHEEL}"),
            ("PATH", "f/bin", "f/lib/python3.9/site-packages/triton/backends/nvidia/bin"),
            ("HOME", "g", f"g/.local/{WHEEL}"),
        ):
            with self.subTest(folder):
                path = self.toolkit("11.1", folder)
                (self.folder / value).mkdir(exist_ok=True)
                before = dict(self.env)
                self.env[variable] = str(self.folder / value)
                report = self.precompile("k.so", "--dry-run", gpu="A100")
                self.env = before
                self.assertEqual(report["compilers"], [f"ptxas 11.1.7 ({path})"])

    def test_the_files_own_release_is_best_and_then_the_newest_of_its_major(self):
        for release, expected in (("11.4", "11.4"), ("11.9", "11.9"), ("11.1", "11.1")):
            self.env["PATH"] += f":{self.toolkit(release).parent}:{self.toolkit('12.9').parent}"
            self.assertEqual(self.chosen(), f"{expected}.7")

    def test_no_program_in_the_input_or_the_current_folder_is_run(self):
        self.write("k.fatbin", fatbin(source(80, version=(9, 9))))
        for folder in (f"env/{WHEEL}", "env/bin", "bin", "."):
            self.write(f"{folder}/ptxas", f"#!/bin/sh\ntouch {self.folder}/ran\n").chmod(0o755)
        self.library("env/k.so", fatbin(source(80, version=(9, 9))))
        self.env.update(PATH=":.:bin:/usr/bin:/bin", CUDA_HOME=".")
        self.precompile("env", "--dry-run", status=3)
        self.assertFalse((self.folder / "ran").exists())

    def test_one_that_is_too_old_is_named_with_the_version_that_would_do(self):
        before = self.library("k.so", fatbin(source(80, version=(9, 2)))).read_bytes()
        self.ptxas = self.toolkit("13.0")
        note = self.precompile("k.so", status=3)["input"]["note"]
        self.assertRegex(note, r"ptxas 13\.0\.7 .* is too old.*'nvidia-cuda-nvcc>=13\.2,<14'")
        self.assertEqual(self.read("k.so"), before)

    def test_advice_does_not_replace_the_ptxas_of_another_major(self):
        self.library("k.so", fatbin(source(80, version=(8, 8))))
        self.env["PATH"] += f":{self.toolkit('11.8', 'p/nvidia/cuda_nvcc/bin').parent}"
        self.ptxas = None
        note = self.precompile("k.so", gpu="H100@550", status=3)["input"]["note"]
        self.assertIn("--target ~/cuda-12 'nvidia-cuda-nvcc-cu12>=12.9'", note)

    def test_one_that_lacks_the_gpu_is_not_used(self):
        self.ptxas = self.toolkit("13.0")
        self.library("k.so", fatbin(source(60)))
        note = self.precompile("k.so", gpu="V100@580", status=3)["input"]["note"]
        self.assertIn("no longer supports that GPU", note)

    def test_a_named_one_that_is_none_is_wrong_usage(self):
        for path, cause in (("missing", "No such file"), ("/bin/true", "does not look like ptxas")):
            done = self.tool("precompile", "k.so", "--gpu", "A100", "-n", "--ptxas", path, status=2)
            self.assertRegex(done.stderr, f"{path}: .*{cause}")


class Working(PrecompileTest):
    def test_equal_ptx_is_compiled_once_and_the_largest_first(self):
        small, large = fatbin(source(80, "small")), fatbin(source(80, "large" * 99))
        self.library("d/a.so", small, large, small)
        self.library("d/b.so", large, fatbin(source(80, "small", options="-O1")))
        self.assertEqual(self.precompile("d", "--jobs", "1")["input"]["cubins"], 5)
        self.assertEqual(["large" in call["ptx"] for call in self.calls()], [True, False, False])

    def test_the_result_is_the_same_at_any_number_of_jobs(self):
        self.library("k.so", *(fatbin(source(80, str(n) * n)) for n in range(9)))
        for jobs in "15":
            self.precompile("k.so", "-o", f"{jobs}.so", "--jobs", jobs, gpu="H100,B200")
        self.assertEqual(self.read("1.so"), self.read("5.so"))
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_a_dry_run_compiles_and_writes_nothing(self):
        before = self.library("k.so", fatbin(source(80, "x" * 10**6))).read_bytes()
        report = self.precompile("k.so", "--dry-run")
        self.assertEqual((self.read("k.so"), self.calls()), (before, []))
        self.assertEqual(list(self.temporary.iterdir()), [])
        self.assertEqual((report["input"]["cubins"], report["input"]["is_estimate"]), (1, True))
        self.assertIn(report["seconds"], range(1, 5))

    def test_nothing_is_compiled_for_a_file_that_cannot_be_written(self):
        path = self.library("k.so", fatbin(source(80)))
        path.write_bytes(path.read_bytes() + b"a signature")
        self.assertEqual(self.precompile("k.so", status=3)["input"]["outcome"], "unsafe")
        self.write("other.txt", "of value")
        self.library("k.so", fatbin(source(80)))
        self.tool(
            "precompile", "k.so", "--gpu=H100", "-o", "other.txt", "--ptxas", self.ptxas, status=2
        )
        self.assertEqual(self.calls(), [])

    def start_and_wait_for(self, count, jobs):
        """Returns the process, once so many compilers have started."""
        self.write("hold", "")
        command = [TOOL, "precompile", "k.so", "--gpu=H100", "--in-place", f"--jobs={jobs}"]
        process = subprocess.Popen(
            [*command, "--ptxas", self.ptxas],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        log, deadline = self.folder / ".calls", time.monotonic() + 60
        while not log.exists() or log.read_text().count("\n") < count:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return process

    def assert_ends(self, pid):
        status, deadline = Path(f"/proc/{pid}/stat"), time.monotonic() + 30
        while subprocess.run(["grep", "-qv", ") Z ", status], capture_output=True).returncode == 0:
            self.assertLess(time.monotonic(), deadline)

    def test_compilers_run_side_by_side(self):
        self.library("k.so", *(fatbin(source(80, f"SLOW {n}")) for n in range(3)))
        process = self.start_and_wait_for(3, jobs=3)
        (self.folder / "hold").unlink()
        self.assertEqual(process.wait(60), 0)

    def test_a_run_that_was_stopped_goes_on(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            with self.subTest(number):
                code = fatbin(source(80, "first" * 9)), fatbin(source(80, "SLOW"))
                before = self.library("k.so", *code).read_bytes()
                process = self.start_and_wait_for(2, jobs=1)
                process.send_signal(number)
                self.assertEqual(process.wait(30), -number)
                self.assert_ends(self.calls()[-1]["pid"])
                self.assertEqual(self.read("k.so"), before)
                (self.folder / "hold").unlink()
                self.precompile("k.so")
                self.assertEqual(["SLOW" in call["ptx"] for call in self.calls()], [True])
                self.assertEqual(list(self.temporary.iterdir()), [])

    def fail_once(self):
        """Returns the folder that keeps the one cubin which was made."""
        self.library("k.so", fatbin(source(80, "sound" * 9)), fatbin(source(80, "BROKEN")))
        (warning,) = self.precompile("k.so", "--jobs", "1", status=3)["warnings"]
        (store,) = self.temporary.iterdir()
        self.assertIn(str(store), warning)
        self.library("k.so", fatbin(source(80, "sound" * 9)))
        self.calls()
        return store

    def test_a_kept_cubin_that_is_damaged_is_made_again(self):
        (kept,) = self.fail_once().iterdir()
        os.truncate(kept, 200)
        self.precompile("k.so")
        self.assertEqual(len(self.calls()), 1)

    def test_a_folder_that_others_can_change_is_not_trusted(self):
        self.fail_once().chmod(0o777)
        arguments = ("k.so", "--gpu=H100", "--in-place", "--ptxas", self.ptxas)
        self.assertIn("other users can", self.tool("precompile", *arguments, status=3).stderr)
