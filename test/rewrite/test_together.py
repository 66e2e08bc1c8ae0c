"""Runs that are killed, or that work side by side, leave every file and record right.

FATINSPECT_SEED chooses other environments.
"""

import collections
import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import sys

from harness import TOOL, cubin, fatbin
from slimming import SlimTest, bulky, needs, record_line

SEED = int(os.environ.get("FATINSPECT_SEED", "1"))
SITE = "lib/python3.12/site-packages"
WRITING_CALLS = (
    "open,openat,creat,write,writev,pwrite64,pwritev,copy_file_range,sendfile,ftruncate,fallocate,"
    "fsync,fdatasync,rename,renameat,renameat2,link,linkat,symlink,symlinkat,unlink,unlinkat,mkdir,"
    "mkdirat,rmdir,chmod,fchmod,fchmodat,fchown,fchownat,utimensat,fsetxattr,fremovexattr,flock"
)


class EnvironmentTest(SlimTest):
    def make_environment(self, counts, dice):
        """A package for each count of libraries. Both pip and conda list them all."""
        self.packages = [
            [f"p{p}/lib{n}.so" for n in range(count)] for p, count in enumerate(counts)
        ]
        for names in self.packages:
            for name in names:
                code = fatbin(cubin(80), bulky(80, dice.randrange(9000, 30000)), cubin(90))
                path = self.library(f"env/{SITE}/{name}", code)
            names.append(f"{names[-1]}.1")
            os.link(path, self.folder / "env" / SITE / names[-1])
        for name, text in self.records("env", "sha256").items():
            self.write(f"env/{name}", text if isinstance(text, str) else json.dumps(text))

    def records(self, top, key):
        """What they must hold for the files as those are now."""
        records = {}
        for number, names in enumerate(self.packages):
            files = {name: self.read(f"{top}/{SITE}/{name}") for name in names}
            lines = (record_line(name, data) + "\n" for name, data in files.items())
            records[f"{SITE}/p{number}-1.0.dist-info/RECORD"] = "".join(lines)
            paths = [
                {
                    "_path": f"{SITE}/{n}",
                    "size_in_bytes": len(d),
                    key: hashlib.sha256(d).hexdigest(),
                }
                for n, d in files.items()
            ]
            records[f"conda-meta/p{number}-1.0-0.json"] = {"paths_data": {"paths": paths}}
        return records

    def assert_slimmed_and_recorded(self, top):
        self.assertEqual(set(self.targets(top)), {"sm_90"})
        for name, expected in self.records(top, "sha256_in_prefix").items():
            found = self.read(f"{top}/{name}").decode()
            if name.endswith(".json"):
                found = json.loads(found)
                for entry in found["paths_data"]["paths"]:
                    del entry["sha256"]
            self.assertEqual(found, expected, name)

    def copy_environment(self, name):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        self.tool("-a", "env", name, program="cp")


@needs("strace")
class Killed(EnvironmentTest):
    def strace(self, *options):
        command = ["strace", "-qq", "-o", "calls", *options, TOOL, "slim", "work", "-gH100", "-j1"]
        env = {**self.env, "ASAN_OPTIONS": "detect_leaks=0"}  # which cannot work under strace
        done = subprocess.run(
            [*command, "--in-place"], cwd=self.folder, env=env, capture_output=True
        )
        return done.returncode

    def writing_calls(self):
        """Each is the name of a call, and which of those with that name it is."""
        counts, calls = collections.Counter(), []
        for line in self.read("calls").decode().splitlines():
            name = line.partition("(")[0]
            counts[name] += 1
            if not name.startswith("open") or re.search("O_WRONLY|O_RDWR|O_CREAT", line):
                calls.append((name, counts[name]))
        return calls

    def test_a_second_run_mends_a_kill_at_any_call_that_writes(self):
        dice = random.Random(SEED)
        self.make_environment([dice.randrange(1, 4) for _ in range(2)], dice)
        self.copy_environment("work")
        if self.strace(
            "-e", "trace=" + WRITING_CALLS.replace(",", ",?").replace("open", "?open", 1)
        ):
            self.skipTest("strace may not follow programs here")
        self.assert_slimmed_and_recorded("work")
        old, new, calls = self.snapshot("env"), self.snapshot("work"), self.writing_calls()
        self.assertGreater(len(calls), 40)
        print(f"seed {SEED}: {len(calls)} calls", file=sys.stderr)
        for name, number in calls:
            with self.subTest(name, number=number):
                self.copy_environment("work")
                status = self.strace("-e", f"inject={name}:signal=KILL:when={number}")
                self.assertEqual(status, -9)
                left = self.snapshot("work")
                torn = [n for n in old if ".so" in n and left[n] not in (old[n], new[n])]
                self.assertEqual(torn, [])
                self.slim("work", "--in-place")
                after = self.snapshot("work")
                self.assertEqual([n for n in {*after, *new} if after.get(n) != new.get(n)], [])


class SideBySide(EnvironmentTest):
    def run_all(self, paths):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": self.folder}
        runs = [subprocess.Popen([TOOL, "slim", p, "-gH100", "--in-place"], **pipes) for p in paths]
        return [run.wait(120) for run in runs]

    def test_runs_on_the_files_of_one_record(self):
        self.make_environment([16], random.Random(SEED))
        for _ in range(5):
            self.copy_environment("work")
            statuses = self.run_all(f"work/{SITE}/{name}" for name in self.packages[0])
            self.assertEqual(set(statuses), {0})
            self.assert_slimmed_and_recorded("work")

    def test_runs_on_the_same_files(self):
        self.make_environment([8, 8], random.Random(SEED))
        for _ in range(5):
            self.copy_environment("work")
            self.assertLessEqual(set(self.run_all(["work"] * 4)), {0, 3})
            self.assert_slimmed_and_recorded("work")
