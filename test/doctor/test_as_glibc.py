"""Which library is found: the real loader is asked, and doctor must agree."""

import itertools
import platform
import random
import re
import subprocess
import unittest
from pathlib import Path

from installations import DoctorTest

NAME = "libcutensor.so.77"
PLACES = ("a", "b", "c", "d")


@unittest.skipUnless(platform.libc_ver()[0] == "glibc", "needs glibc's loader")
class AsGlibc(DoctorTest):
    def build(self, program=(), middle=(), user=()):
        """bin/program needs libmiddle.so, which needs libuser.so, which needs NAME."""
        lib = self.folder / "app/lib"
        tags = {"rpath": "--disable-new-dtags", "runpath": "--enable-new-dtags"}

        def link(output, needed, paths, *flags):
            kind, folders = paths or (None, None)
            command = ["cc", "-x", "c", "-", "-x", "none", "-o", self.write(output, b""), *flags]
            command += ["-Wl,--no-as-needed,--allow-shlib-undefined", needed]
            command += [f"-Wl,{tags[kind]},-rpath,{folders}"] if kind else []
            subprocess.run(command, input=b"int main() {}", check=True, capture_output=True)

        link("app/lib/libuser.so", self.shared(f"link/{NAME}"), user, "-shared")
        link("app/lib/libmiddle.so", lib / "libuser.so", middle, "-shared")
        link("app/bin/program", lib / "libmiddle.so", program)

    def compare(self, **variables):
        self.env.update(variables)
        listing = subprocess.run(
            [self.folder / "app/bin/program"],
            env={**self.env, "LD_TRACE_LOADED_OBJECTS": "1"},
            cwd=self.folder,
            capture_output=True,
            text=True,
        ).stdout
        loaded = re.search(r"(\S*/libcutensor\S*) \(0x", listing)
        report = self.doctor("app", "--gpu", "A100")
        found = [f["path"] for f in self.facts(report, "library") if NAME in f["note"]]
        self.assertEqual(
            [Path(path).resolve() for path in found],
            [(self.folder / loaded[1]).resolve()] if loaded else [],
            listing,
        )
        return bool(found)

    def test_seeded_mixes_of_paths(self):
        for place in PLACES:
            self.shared(f"{place}/{NAME}")
        choose = random.Random(16).choice
        lists = [f"{self.folder}/{place}" for place in PLACES]
        lists += ["$ORIGIN/../../a", "/none:${ORIGIN}/../../b", f"/none;{self.folder}/c", "/none"]
        options = [(), (), *itertools.product(("rpath", "runpath"), lists)]
        outcomes = set()
        for _ in range(40):
            paths = [choose(options) for _ in range(3)]
            variable = choose(["", "", f"/none;{self.folder}/d"])
            with self.subTest(paths=paths, variable=variable):
                self.build(*paths)
                outcomes.add(self.compare(LD_LIBRARY_PATH=variable))
        self.assertEqual(outcomes, {True, False})

    def test_the_token_lib(self):
        for folder in ("lib", "lib64", f"lib/{platform.machine()}-linux-gnu"):
            self.shared(f"a/{folder}/{NAME}")
        self.build(user=("runpath", f"{self.folder}/a/$LIB"))
        self.assertTrue(self.compare())

    @unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 has these levels")
    def test_folders_for_newer_processors(self):
        for folder in ("", "glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v4", "glibc-hwcaps/odd"):
            self.shared(f"a/{folder}/{NAME}")
        self.build()
        self.assertTrue(self.compare(LD_LIBRARY_PATH=f"{self.folder}/a"))

    def test_a_preload_by_bare_name_serves_under_its_soname(self):
        self.shared(f"a/{NAME}")
        self.env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        self.shared("b/libcutensor-mine.so", soname=NAME)
        self.build(user=("rpath", f"{self.folder}/a"))
        self.assertTrue(
            self.compare(LD_LIBRARY_PATH=f"{self.folder}/b", LD_PRELOAD="libcutensor-mine.so")
        )
