"""`.ci/abi check` passes what is compatible and fails what is not, in a copy of the sources."""

import shutil
import tempfile
from pathlib import Path

from harness import ROOT, ToolTest

ANSWER_H = "include/fatinspect/answer.h"
ERROR_H = "include/fatinspect/error.h"
OPTIONS_H = "include/fatinspect/options.h"
MAP = "lib/fatinspect.map"
ERROR = "lib/core/base/error.c"


class Abi(ToolTest):
    @classmethod
    def setUpClass(cls):
        cls.copy = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.copy)
        for name in (".ci", "include", "lib", "tools"):
            shutil.copytree(ROOT / name, cls.copy / name)
        for name in ("meson.build", "meson_options.txt"):
            shutil.copy(ROOT / name, cls.copy)

    def edit(self, name, old, new):
        path = self.copy / name
        text = path.read_text()
        self.assertIn(old, text)
        self.addCleanup(path.write_text, text)
        path.write_text(text.replace(old, new, 1))

    def assert_breaks(self, *names):
        done = self.tool("check", program=self.copy / ".ci/abi", status=1)
        self.assertIn("the ABI is broken", done.stderr)
        for name in names:
            self.assertIn(name, done.stdout)

    def test_additions_and_opaque_types_are_no_break(self):
        declaration = "FATINSPECT_API int fatinspect_new(void)"
        self.edit(ERROR_H, "FATINSPECT_END_C", f"{declaration};\nFATINSPECT_END_C")
        self.edit(ERROR, "\nvoid ", f"\n{declaration} {{ return 1; }}\nvoid ")
        self.edit(MAP, "};", "};\nFATINSPECT_9.9 { global: fatinspect_new; } FATINSPECT_1.0;")
        self.edit(ANSWER_H, "_VERDICT_NATIVE = 4", "_VERDICT_NATIVE = 4, FATINSPECT_NEW = 5")
        self.edit(OPTIONS_H, "} fatinspect_options;", "uint64_t added; } fatinspect_options;")
        opaque = "struct fatinspect_answer {"
        self.edit("lib/core/verdict/choice.h", opaque, opaque + " char added[24];")
        self.tool("check", program=self.copy / ".ci/abi")

    def test_a_lost_function_is_a_break(self):
        self.edit(MAP, "fatinspect_file_size;", "")
        self.assert_breaks("fatinspect_file_size")

    def test_a_changed_result_is_a_break(self):
        for name in (ERROR_H, ERROR):
            self.edit(name, "int64_t fatinspect_error_offset", "int32_t fatinspect_error_offset")
        self.assert_breaks("fatinspect_error_offset")

    def test_a_changed_flag_is_a_break(self):
        self.edit(ANSWER_H, "FATINSPECT_DEMANGLE = 1 << 1", "FATINSPECT_DEMANGLE = 1 << 2")
        self.assert_breaks("FATINSPECT_DEMANGLE")

    def test_a_changed_field_is_a_break_even_beside_an_added_one(self):
        self.edit(OPTIONS_H, "uint32_t jobs;", "uint64_t jobs;")
        self.edit(OPTIONS_H, "} fatinspect_options;", "uint64_t added; } fatinspect_options;")
        self.assert_breaks("fatinspect_options")
