"""The same settings give the same findings through the tool, a policy file, C and Python."""

import json
import re
import subprocess
import sys

import fatinspect
from harness import BUILD, BUILT, ROOT, TOOL, ToolTest, cubin, fatbin, ptx

DEBUG, HEAVY = BUILT / "budget_debug.fatbin", BUILT / "budget_heavy.fatbin"
NO_GPU, REFUSED = ["no GPU"], ["invalid-argument"]

# The input, the keys of a policy file, the keys that are set on top of it, and the findings.
CASES = [
    ("sm80.so", {}, {"gpu": "A100"}, []),
    ("sm80.so", {}, {"gpu": "9.0 8.6"}, ["error no-image"]),
    ("sm80.so", {}, {"gpu": "T4,H100"}, ["error no-image"] * 2),
    ("sm80.so", {}, {"gpu": "T4", "allow": "no_image"}, ["accepted no-image"]),
    ("sm80.so", {}, {"gpu": "no such card"}, REFUSED),
    ("sm80.so", {}, {"gpu": "A100", "deny": "no-such-code"}, REFUSED),
    ("sm80.so", {}, {"min-block": "2000"}, REFUSED),
    ("sm80.so", {}, {"archs": "8.0;9.0"}, ["error arch-missing"]),
    ("sm80.so", {}, {"max-size": "10"}, ["error size-over-budget"]),
    ("sm80.so", {}, {"max-size": "0"}, REFUSED),
    ("sm80.so", {}, {"gpu": "A100", "force-jit": True}, ["error cubins-ignored"]),
    ("sm80.so", {}, {"gpu": "A100", "exclude": "other.so"}, []),
    ("sm80.so", {}, {}, NO_GPU),
    ("sm80.so", {}, {"driver": "535"}, NO_GPU),
    ("sm80.so", {"gpu": "T4"}, {"gpu": "A100"}, []),
    ("ptx.so", {}, {"gpu": "H100", "driver": "535"}, ["error ptx-too-new"]),
    ("ptx.so", {"driver": "535"}, {"gpu": "H100"}, ["error ptx-too-new"]),
    ("ptx.so", {"driver": "535"}, {"gpu": "H100@580"}, []),
    ("ptx.so", {}, {"gpu": "H100", "no-jit": True}, ["error jit"]),
    ("ptx.so", {}, {"gpu": "H100", "deny": "jit"}, ["error jit"]),
    ("ptx.so", {"no-jit": True}, {"gpu": "H100", "no-jit": False}, []),
    (HEAVY, {}, {"gpu": "H100", "max-registers": "64"}, ["error registers-over-budget"]),
    (DEBUG, {"allow": "debug-build"}, {"gpu": "H100"}, ["accepted debug-build"]),
    (DEBUG, {"allow": "debug-build"}, {"no-debug": True}, ["error debug-build"]),
    (
        DEBUG,
        {"allow": "debug-build"},
        {"gpu": "H100", "deny": "debug-build"},
        ["error debug-build"],
    ),
]

IN_PYTHON = """
import json, sys, fatinspect
try:
    for f in fatinspect.check(sys.argv[1], **json.loads(sys.argv[2])).findings:
        print("accepted" if f.accepted else f.severity.value, f.code)
except fatinspect.Error as error:
    print(error.status.value)
"""


def text(value):
    return json.dumps(value) if isinstance(value, bool) else value


class EveryWay(ToolTest):
    def policy(self, keys):
        lines = [f"{key}: {json.dumps(value)}\n" for key, value in keys.items()]
        return str(self.write("policy.yaml", "version: 1\n" + "".join(lines))) if keys else ""

    def run_any(self, *command):
        return subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True
        )

    def lines(self, *command):
        done = self.run_any(*command)
        self.assertEqual(done.returncode, 0, done.stderr)
        return re.sub("no-(driver|device)", "no GPU", done.stdout).splitlines()

    def by_tool(self, path, filed, keys):
        options = [f"--{key}={text(value)}" for key, value in keys.items()]
        options += ["--config", self.policy(filed)] if filed else []
        done = self.run_any(TOOL, "check", path, "--json", *options)
        if done.returncode > 1:
            return {2: REFUSED, 5: NO_GPU}[done.returncode]
        return [
            f"{'accepted' if finding['accepted'] else finding['severity']} {finding['code']}"
            for finding in json.loads(done.stdout)["findings"]
        ]

    def by_file(self, path, filed, keys):
        return self.by_tool(path, keys, {})

    def by_c(self, path, filed, keys):
        pairs = [word for key, value in keys.items() for word in (key, text(value))]
        return self.lines(BUILD / "test/python/check_by_keys", path, self.policy(filed), *pairs)

    def by_python(self, path, filed, keys):
        named = {"gpus" if k == "gpu" else k.replace("-", "_"): v for k, v in keys.items()}
        named["config"] = self.policy(filed) or None
        return self.lines(sys.executable, "-c", IN_PYTHON, path, json.dumps(named))

    def test_the_table(self):
        self.library("sm80.so", fatbin(cubin(80)))
        self.library("ptx.so", fatbin(ptx(80, (8, 4))))
        for path, filed, keys, expected in CASES:
            ways = [self.by_tool, self.by_c, self.by_python] + ([] if filed else [self.by_file])
            for way in ways:
                with self.subTest(way=way.__name__, path=path, filed=filed, keys=keys):
                    self.assertEqual(way(path, filed, keys), expected)

    def test_what_only_python_can_give(self):
        path = self.library("ptx.so", fatbin(ptx(80, (8, 4))))
        self.assertFalse(fatinspect.check(path, gpus=fatinspect.Device("H100"), driver="535"))
        self.assertTrue(fatinspect.check([path], gpus=fatinspect.Device("H100@580"), driver="535"))
        config = self.policy({"gpu": "T4", "allow": "no-image"})
        self.assertTrue(fatinspect.check(path, config=config))
        self.assertFalse(fatinspect.check(path, config=config, allow=[]))
        with self.assertRaisesRegex(TypeError, "cannot change a scan"):
            fatinspect.check(fatinspect.scan(path), gpus="T4", exclude="ptx.so")
        with self.assertRaisesRegex(fatinspect.Error, "'no_jitt' is not a known key"):
            fatinspect.check(path, no_jitt=True)

    def test_every_code_that_the_library_gives_has_a_row(self):
        rows = set(re.findall(r'\{"([a-z-]+)"', (ROOT / "lib/report/kinds.c").read_text()))
        made = r'(?:finding(?:_details)?\b[^;{(]*\{\s*|\.code = |details_of\(\w+, )"([a-z-]+)"'
        sources = [path.read_text() for path in (ROOT / "lib").rglob("*.c")]
        codes = {code for source in sources for code in re.findall(made, source)}
        self.assertIn("rule-ambiguous", codes)
        self.assertEqual(codes - rows, {"wrong-host"})  # that is a reason
