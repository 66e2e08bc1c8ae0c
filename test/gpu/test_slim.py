"""Slimmed programs under the real CUDA runtime. Skipped without an H100 or H200.

Each must do what cubin/driver-truth recorded of the original, or else what the original does here:
another release of the runtime can give a failing kernel another error.
"""

import re
import subprocess
import sys
import tarfile
import unittest

import programs
from harness import IMAGES, ToolTest, local_gpu

# A library's `go` launches its kernel, which stores its own arch and that of its callee.
GO = """
import ctypes, sys
archs = (ctypes.c_int * 2)()
error = ctypes.CDLL(sys.argv[1]).go(archs)
print(error or f"ran {archs[0]} {archs[1]}")
"""
VARIANTS = {"slimmed": [], "stripped": [], "compressed": ["--compress"]}


@unittest.skipUnless(local_gpu().get("gpu") == "sm_90", "needs compute capability 9.0")
class SlimmedPrograms(ToolTest):
    def each_variant(self, name, result_of):
        source = IMAGES.parent / name
        with tarfile.open(source / "files.tar.xz") as archive:
            for item in archive:
                self.write(f"old/{item.name}", archive.extractfile(item).read()).chmod(0o755)
        rows = {row["file"]: row for row in programs.read_rows(source)}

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

    @staticmethod
    def output_of(*command):
        return subprocess.check_output(
            command, env=programs.environment("run"), timeout=120
        ).decode()

    def test_whole_programs(self):
        self.each_variant("programs", lambda path: self.output_of(path).replace(" ", "=").split())

    def test_libraries_that_the_driver_may_link_again(self):
        self.each_variant(
            "relink", lambda path: self.output_of(sys.executable, "-c", GO, path).split()
        )
