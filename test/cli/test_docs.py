"""Compares the manual with the tool: recipes, man pages, tables of codes and the JSON Schema."""

import json
import re
import runpy
import shlex
import unittest

import header
from containers import FEATURES, image_of
from harness import IMAGES, ROOT, TOOL, cubin, fatbin, ptx
from precompiling import PrecompileTest

try:
    import jsonschema
except ImportError:
    jsonschema = None

DOCS = ROOT / "docs"


def closed(schema):
    """The schema with no room for fields that it does not name; users must allow for new ones."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        result["additionalProperties"] = False
    return result


class Manual(PrecompileTest):
    def commands(self):
        return re.findall(r"^  (\w+)  +[A-Z]", self.tool("--help").stdout, re.M)

    def test_every_command_has_help_and_is_in_a_man_page(self):
        self.assertEqual(len(self.commands()), 13)
        for command in ["", *self.commands()]:
            page = "fatinspect-smoke.1" if command == "smoke" else "fatinspect.1"
            text = (ROOT / "tools" / page).read_text().replace("\\-", "-")
            help_text = self.tool(*command.split(), "--help").stdout
            self.assertLessEqual(max(map(len, help_text.splitlines())), 100)
            for word in [command, *re.findall(r"--[a-z-]+", help_text.partition("Options:")[2])]:
                self.assertIn(word, text, f"{page} lacks {word}")

    def test_help_starts_with_the_usual_options_and_ends_with_the_limits(self):
        parts = self.tool("check", "--help").stdout.split("\n\n")
        (usual,) = (part for part in parts if part.startswith("Options:"))
        self.assertEqual(
            re.findall(r"^  (?:-\w, )?(--[\w-]+)", usual, re.M)[:2], ["--gpu", "--driver"]
        )
        self.assertRegex(parts[-1], r"^Limits.*\n(  --max-.*\n){7}$")

    def test_every_reason_is_documented(self):
        text = (DOCS / "verdicts.md").read_text()
        for name in re.findall(r"FATINSPECT_REASON_(\w+) =", header.TEXT):
            self.assertIn(f"`{name.lower().replace('_', '-')}`", text)

    def test_the_generated_pages_are_up_to_date(self):
        pages = runpy.run_path(str(DOCS / "make_tables.py"))["pages"]
        for path, text in pages(str(TOOL)).items():
            self.assertEqual(path.read_text(), text, f"run: docs/make_tables.py {TOOL}")

    def test_each_recipe_passes_a_good_build_and_fails_a_bad_one(self):
        recipes = re.findall(
            r"^\| (\w[\w-]*) \|.*`fatinspect (check .*)` \|$",
            (DOCS / "packaging.md").read_text(),
            re.M,
        )
        self.assertEqual(
            [name for name, _ in recipes],
            ["EasyBuild", "conda-forge", "ExecuTorch", "DALI", "vLLM"],
        )
        good = fatbin(cubin(75), cubin(80), cubin(90), ptx(90, (8, 0)))
        for code, size, status in ((good, 0, 0), (fatbin(cubin(80), cubin(86)), 10**9, 1)):
            self.library("build/libk.so", code)
            with open(self.write("dist/k.whl", b""), "r+b") as wheel:
                wheel.write(code)
                wheel.truncate(len(code) + size)
            for name, recipe in recipes:
                with self.subTest(name, status=status):
                    self.tool(*shlex.split(recipe), status=status)

    @unittest.skipUnless(jsonschema, "the jsonschema module is not installed")
    def test_all_json_follows_the_schema(self):
        schema = json.loads((DOCS / "schema.json").read_text())
        self.fake_driver()
        self.library("d/lib.so", fatbin(ptx(50)), fatbin(cubin(80)))
        self.linked_library("d/linked.so", fatbin(cubin(70)), fatbin(ptx(70)))
        self.write("d/cut", fatbin(cubin(80))[:-8])
        if "images" in FEATURES:
            code = (self.folder / "d/lib.so").read_bytes()
            self.write("i.tar", image_of({"a.so": code}, {"a.so": code}))
        else:
            self.library("i.tar", fatbin(cubin(80)))
        odd = ("*extern_90.cubin", "*unknown-kind*", "lto_80*", "cluster_2*", "*80@first-spoilt.*")
        mixed = ("d", "i.tar", *(path for pattern in odd for path in IMAGES.glob(pattern)))
        ptxas = self.toolkit("12.9")
        launch = ("--launch=probe", "--grid=1", "--block=1", "--arg=buffer:4")
        for shape, args, status in [
            ("files", [*mixed], 3),
            ("files", ["list", "--deep", "--gpu", "Orin,K40", *mixed], 3),
            ("files", ["kernels", "--gpu", "H100", *mixed], 3),
            ("files", ["check", "--archs=80", "--max-size=1", "--no-jit", *mixed], 3),
            (
                "size",
                ["size", "--by", "arch,kind,fatbin,source,kernel,template,duplicate", *mixed],
                3,
            ),
            ("extract", ["extract", "d", "-o", "out"], 3),
            ("diff", ["diff", "d/lib.so", IMAGES / "cubin_90.fatbin"], 1),
            ("diff", ["diff", *sorted(IMAGES.parents[1].glob("images/budget_*[yn].fatbin"))], 0),
            ("files", ["check", "--fleet", ROOT / "test/fuzz/seeds/fleet.plain", *mixed], 3),
            ("devices", ["devices"], 0),
            ("smoke", ["smoke", *mixed], 3),
            ("smoke", ["smoke", IMAGES / "cubin_90.fatbin", *launch], 0),
            ("doctor", ["doctor", "d"], 1),
            *([("doctor", ["doctor", "i.tar"], 1)] if "images" in FEATURES else []),
            ("slim", ["slim", "d", "--gpu", "A100", "--compress", "--dry-run"], 3),
            (
                "precompile",
                ["precompile", "d", "--gpu=A100@550", "-o", "more", "--ptxas", ptxas],
                3,
            ),
            ("files", ["list", "more"], 3),
            ("trace", ["trace", "--show", ROOT / "test/fuzz/seeds/trace.version-1"], 1),
        ]:
            with self.subTest(args[0]):
                found = self.json(*args, status=status)
                definitions = closed(schema["definitions"])
                jsonschema.validate(
                    found,
                    {
                        "$schema": schema["$schema"],
                        "$ref": f"#/definitions/{shape}",
                        "definitions": definitions,
                    },
                )
                jsonschema.validate(found, schema)
