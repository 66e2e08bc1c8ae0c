"""The module's ctypes declarations match the header."""

import ctypes as c
import re
import subprocess

import fatinspect
import header
from fatinspect import _native
from harness import ROOT, ToolTest

TYPES = {
    "void": None,
    "_Bool": c.c_bool,
    "bool": c.c_bool,
    "int": c.c_int,
    "unsigned": c.c_uint,
    "size_t": c.c_size_t,
    "int64_t": c.c_int64,
    "uint64_t": c.c_uint64,
    "fatinspect_read_fn": c.CFUNCTYPE(c.c_int, c.c_uint64, c.c_void_p, c.c_size_t, c.c_void_p),
    "fatinspect_resources_fn": c.CFUNCTYPE(c.c_bool, c.POINTER(_native.Resources), c.c_void_p),
    "uint64_t *": c.POINTER(c.c_uint64),
    "char *": c.c_char_p,
    "char **": c.POINTER(c.c_char_p),
    "size_t *": c.POINTER(c.c_size_t),
    "bool *": c.POINTER(c.c_bool),
    "_Bool *": c.POINTER(c.c_bool),
    "int *": c.POINTER(c.c_int),
    "unsigned *": c.POINTER(c.c_uint),
    "fatinspect_options *": c.POINTER(_native.Options),
    "fatinspect_diagnosis *": c.POINTER(_native.Diagnosis),
    "fatinspect_slimming *": c.POINTER(_native.Slimming),
    "fatinspect_precompiling *": c.POINTER(_native.Precompiling),
    "fatinspect_policy *": c.c_void_p,
}


def ctype(spelling):
    spelling = spelling.replace("const ", "").replace("* *", "**")
    if spelling in TYPES:
        return TYPES[spelling]
    return (c.c_int, c.c_void_p, c.POINTER(c.c_void_p))[spelling.count("*")]


class Declarations(ToolTest):
    def assert_in_c(self, claims):
        source = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
        command = ["cc", "-fsyntax-only", "-include", header.HEADER, "-x", "c", "-"]
        done = subprocess.run(command, input=source, text=True, stderr=subprocess.PIPE)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_prototypes(self):
        declared = header.functions()
        declared["fatinspect_trace_json"][0] = "void *"  # text that the caller must free
        for name, types in _native.PROTOTYPES.items():
            self.assertEqual(types, tuple(map(ctype, declared[f"fatinspect_{name}"])), name)

    def test_every_prototype_is_used(self):
        source = "".join(path.read_text() for path in ROOT.glob("tools/python/fatinspect/*.py"))
        self.assertEqual(set(re.findall(r"\blib\.(\w+)", source)), set(_native.PROTOTYPES))

    def test_constants(self):
        values = {k: v for k, v in vars(_native).items() if k.isupper() and isinstance(v, int)}
        self.assertIn("DEEP", values)
        self.assert_in_c(f"FATINSPECT_{name} == {value}" for name, value in values.items())

    def test_struct_layouts(self):
        for struct in (
            _native.Options,
            _native.Diagnosis,
            _native.Slimming,
            _native.Precompiling,
            _native.Resources,
        ):
            name = f"fatinspect_{struct.__name__.lower()}"
            claims = [f"sizeof({name}) == {c.sizeof(struct)}"]
            for field, _ in struct._fields_:
                claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
                claims.append(f"sizeof((({name} *)0)->{field}) == {getattr(struct, field).size}")
            self.assert_in_c(claims)

    def test_enums_have_every_name_of_the_library(self):
        for enum in (
            fatinspect.Status,
            fatinspect.Verdict,
            fatinspect.Severity,
            fatinspect.SlimOutcome,
        ):
            kind = re.sub(r"\B([A-Z])", r"_\1", enum.__name__).lower()
            body = re.search(rf"enum fatinspect_{kind} {{(.*?)}}", header.TEXT, re.S)
            values = map(int, re.findall(r"FATINSPECT_\w+ = (\d+)", body[1]))
            name_of = getattr(_native.lib, f"{kind}_name")
            self.assertEqual([name_of(value).decode() for value in values], list(enum))
