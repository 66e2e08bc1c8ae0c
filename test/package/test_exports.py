"""The header, the version script and the built libraries name the same functions."""

import json
import re
import subprocess
import unittest

import header
from harness import BUILD, ROOT

VERSION_SCRIPT = (ROOT / "lib" / "fatinspect.map").read_text()


class Exports(unittest.TestCase):
    def symbols(self, name, *options):
        library = BUILD / "lib" / name
        if not library.exists():
            self.skipTest(f"this build has no {name}")
        command = ["nm", "--defined-only", "--extern-only", *options, library]
        rows = map(str.split, subprocess.check_output(command, text=True).splitlines())
        names = [row[2] for row in rows if len(row) == 3 and row[1] != "A"]
        self.assertGreater(len(names), 100)
        return names

    def test_version_script_lists_each_function_of_the_header_once(self):
        listed = re.findall(r"^ +(\w+);$", VERSION_SCRIPT, re.MULTILINE)
        self.assertCountEqual(listed, header.functions())

    def test_every_function_of_the_header_is_marked_for_export(self):
        marks = re.findall(r"^FATINSPECT_API ", header.TEXT, re.MULTILINE)
        self.assertEqual(len(marks), len(header.functions()))

    def test_every_function_has_a_comment_of_its_own(self):
        bare = re.findall(r"(?<!\*/\n)^FATINSPECT_API [^;(]*?(\w+)\(", header.TEXT, re.MULTILINE)
        self.assertEqual(bare, [])

    def test_no_flag_since_1_0_shares_its_bit_with_another(self):
        old = {"DEEP", "DEMANGLE", "JIT_FORCED", "JIT_DISABLED", "SIZE_KERNELS", "SIZE_LOSSES"}
        old |= {"CHECK_RECORDS", "SKIP_EMBEDDED", "SKIP_PACKAGES"}
        flags = re.findall(r"FATINSPECT_(\w+) = 1 << (\d+)", header.TEXT)
        bits = [bit for _, bit in flags]
        self.assertLessEqual({name for name, bit in flags if bits.count(bit) > 1}, old)
        self.assertGreater(len(flags), len(old))

    def test_each_topic_compiles_alone_and_the_main_header_includes_it(self):
        self.assertGreater(len(header.TOPICS), 10)
        for topic in header.TOPICS:
            subprocess.check_call(["cc", "-std=c99", "-Werror", "-fsyntax-only", "-x", "c", topic])
            self.assertIn(f'#include "fatinspect/{topic.name}"', header.HEADER.read_text())

    def test_shared_library_exports_the_header_with_versions_and_nothing_else(self):
        exported = self.symbols("libfatinspect.so", "--dynamic")
        self.assertCountEqual([name.split("@")[0] for name in exported], header.functions())
        self.assertEqual([name for name in exported if "@@FATINSPECT_" not in name], [])

    def test_static_library_defines_the_header_and_only_prefixed_names(self):
        names = {name.removeprefix("__odr_asan.") for name in self.symbols("libfatinspect.a")}
        self.assertEqual(set(header.functions()) - names, set())
        self.assertEqual([name for name in names if not name.startswith("fatinspect_")], [])

    def test_project_header_and_newest_node_have_one_version(self):
        project = json.loads((BUILD / "meson-info" / "intro-projectinfo.json").read_text())
        release = project["version"].split(".")[:2]
        macros = re.findall(r"#define FATINSPECT_VERSION_M\w+ (\d+)", header.TEXT)
        self.assertEqual(macros, release)
        nodes = re.findall(r"^FATINSPECT_([\d.]+) \{", VERSION_SCRIPT, re.MULTILINE)
        self.assertEqual(nodes[-1].split("."), release)
