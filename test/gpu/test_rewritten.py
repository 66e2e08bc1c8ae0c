"""Slimmed and precompiled programs under the real CUDA runtime. Skipped without an H100 or H200.

Each must do what cubin/driver-truth recorded of the original, or else what the original does here:
another release of the runtime can give a failing kernel another error.
"""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import unittest
from collections import Counter

import programs
from harness import IMAGES, TOOL, ToolTest, local_gpu

# A library's `go` launches its kernel, which stores its own arch and that of its callee.
GO = """
import ctypes, sys
archs = (ctypes.c_int * 2)()
error = ctypes.CDLL(sys.argv[1]).go(archs)
print(error or f"ran {archs[0]} {archs[1]}")
"""
RELABELLING = """#!/bin/sh
[ "$1" = --version ] && {program} --version | sed 's/, V13.[0-9]*/, V13.9/' && exit
[ -f in.ptx ] && sed -i 's/^.version 9.[0-9]/.version 9.0/' in.ptx
exec {program} "$@"
"""
VARIANTS = {"slimmed": [], "stripped": [], "compressed": ["--compress"]}


@unittest.skipUnless(local_gpu().get("gpu") == "sm_90", "needs compute capability 9.0")
class RewrittenPrograms(ToolTest):
    def unpack(self, name):
        source = IMAGES.parent / name
        with tarfile.open(source / "files.tar.xz") as archive:
            for item in archive:
                self.write(f"old/{item.name}", archive.extractfile(item).read()).chmod(0o755)
        return {row["file"]: row for row in programs.read_rows(source)}

    def each_variant(self, name, result_of):
        rows = self.unpack(name)

        def is_unchanged(path):
            result = result_of(path)
            recorded = rows[path.name]["run"].split()
            return result == recorded or result == result_of(self.folder / "old" / path.name)

        for variant, options in VARIANTS.items():
            result = self.json("slim", "old", "--gpu", "H100", *options, "-o", variant)["input"]
            paths = [
                self.folder / part["path"].replace("old", variant, 1)
                for part in result["parts"]
                if part["outcome"] == "slimmed"
            ]
            paths = self.those_that_can_start(paths)
            if variant == "stripped":
                self.assertEqual(self.tool(*paths, program="strip").stderr, "")
            right = programs.in_parallel(is_unchanged, paths)
            print(f"{name}, {variant}: {sum(right)} of {len(paths)}", file=sys.stderr)
            with self.subTest(variant):
                self.assertGreater(len(paths), 50)
                self.assertEqual([p.name for p, ok in zip(paths, right, strict=True) if not ok], [])

    def those_that_can_start(self, paths):
        """The programs were built with several toolkits, and each needs its toolkit's runtime."""
        missing = {
            path: re.findall(r"(\S+) => not found", self.output_of("ldd", path)) for path in paths
        }
        for library in sorted({name for names in missing.values() for name in names}):
            with self.subTest(library):
                count = sum(library in names for names in missing.values())
                self.skipTest(f"{count} programs need {library} on LD_LIBRARY_PATH")
        paths = [path for path in paths if not missing[path]]
        if not paths:
            self.skipTest("needs the CUDA runtime on LD_LIBRARY_PATH")
        return paths

    def relabelling_ptxas(self):
        """Some recipes give their PTX a version that no toolkit has. This ptxas takes it back."""
        for name in ("ptxas", "nvlink"):
            script = RELABELLING.format(program=shutil.which(name))
            self.write(f"tools/{name}", script).chmod(0o755)
        return self.folder / "tools/ptxas"

    def precompile(self):
        """Returns the new files."""
        shutil.copytree(self.folder / "old", self.folder / "new")
        command = [TOOL, "precompile", "new", "--gpu", "H100@580", "--in-place", "--json"]
        paths = []
        for options in ([], ["--ptxas", self.relabelling_ptxas()]):
            done = subprocess.run([*command, *options], cwd=self.folder, capture_output=True)
            parts = json.loads(done.stdout)["input"]["parts"]
            paths += [self.folder / p["path"] for p in parts if p["outcome"] == "precompiled"]
        notes = [p["note"] for p in parts if p["outcome"] in ("failed", "unsafe")]
        self.assertEqual([note for note in notes if "newer than toolkit" not in note], [])
        if notes:
            with self.subTest("nvlink"):
                self.skipTest(f"{len(notes)} programs need nvlink 13.2 or later on PATH")
        return self.those_that_can_start(paths)

    def each_precompiled(self, name, result_of, has_run):
        """With JIT off, each does what the original did with it, or more if that gave error 222."""
        if not shutil.which("nvlink"):
            self.skipTest("needs ptxas and nvlink")
        rows = self.unpack(name)
        paths = self.precompile()
        verdicts = {}
        for folder in ("old", "new"):
            for file in self.json("list", folder, "--gpu", "H100@580")["files"]:
                verdicts[file["path"]] = file["verdicts"][0]

        def verdict_of(folder, path):
            return verdicts[f"{folder}/{path.name}"]

        def is_right(path):
            recorded = rows[path.name]["run"].split()
            before, after = (verdict_of(folder, path) for folder in ("old", "new"))
            is_native = after["verdict"] == "native"
            result = result_of(path, "disable_ptx_jit" if is_native else "run")
            if before["verdict"] == "jit":
                return is_native and result == recorded
            if is_native and before["verdict"] != "native":
                return has_run(result)
            return result == recorded or {r for r in recorded if has_run([r])} <= set(result)

        for variant in ("precompiled", "stripped"):
            if variant == "stripped":
                self.assertEqual(self.tool(*paths, program="strip").stderr, "")
            right = programs.in_parallel(is_right, paths)
            were = Counter(
                (verdict_of("old", path)["reason"], verdict_of("new", path)["verdict"])
                for path in paths
            )
            print(f"{name}, {variant}: {sum(right)} of {len(paths)}; {were}", file=sys.stderr)
            with self.subTest(variant):
                self.assertGreater(len(paths), 30)
                self.assertEqual([p.name for p, ok in zip(paths, right, strict=True) if not ok], [])

    @staticmethod
    def output_of(*command, switch="run"):
        return subprocess.check_output(
            command, env=programs.environment(switch), timeout=120
        ).decode()

    def run_program(self, path, switch="run"):
        return self.output_of(path, switch=switch).replace(" ", "=").split()

    def run_library(self, path, switch="run"):
        return self.output_of(sys.executable, "-c", GO, path, switch=switch).split()

    def test_slimmed_programs(self):
        self.each_variant("programs", self.run_program)

    def test_slimmed_libraries_that_the_driver_may_link_again(self):
        self.each_variant("relink", self.run_library)

    def test_precompiled_programs(self):
        self.each_precompiled(
            "programs", self.run_program, lambda result: all(r.endswith("=0") for r in result)
        )

    def test_precompiled_libraries_that_the_driver_would_link_again(self):
        self.each_precompiled("relink", self.run_library, lambda result: "ran" in result)
