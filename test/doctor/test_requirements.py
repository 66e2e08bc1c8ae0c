"""Versions, ranges and markers, compared with Python's `packaging`."""

import itertools
import random
import subprocess
import unittest

from harness import BUILD

try:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name
    from packaging.version import Version
except ImportError:
    Version = None

LINUX = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"}
RELEASES = ["0", "1", "1.0", "1.0.0", "1.0.1", "1.2", "1.10", "2.0", "1!0.5", "V1.02"]
ENDINGS = ["", "a1", "-ALPHA.2", "b1", "rc1", "c1", ".post1", "-2", "r", ".dev1", "a1.dev2"]
ENDINGS += [".post1.dev0", "rc1.post1", "+cu118", "+CU118", "+a-01", "+a.1"]
VERSIONS = [release + ending for release in RELEASES for ending in ENDINGS]


def ours(cases):
    text = "".join(f"{version}\t{requirement}\n" for version, requirement in cases)
    probe = BUILD / "test/doctor/requirement_probe"
    return subprocess.check_output([probe], input=text, text=True).splitlines()


def theirs(version, text):
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        return "malformed"
    applies = not wanted.marker or wanted.marker.evaluate({**LINUX, "python_version": "3.11"})
    fits = wanted.specifier.contains(version, prereleases=True)
    return f"{canonicalize_name(wanted.name)} {fits} {applies}"


def is_disputed(version, sign, bound):
    """Releases of `packaging` disagree on what `<` and `>` leave out within one release."""
    have, bound = Version(version), Version(bound)
    is_plain = not (bound.is_prerelease or bound.is_postrelease)
    same_release = Version(have.base_version) == Version(bound.base_version)
    return sign in ("<", ">") and same_release and not (is_plain and not have.local)


@unittest.skipUnless(Version, "the packaging module is not installed")
class AsPackaging(unittest.TestCase):
    def assert_same(self, cases):
        found = ours(cases)
        self.assertEqual(len(found), len(cases))
        wrong = [(case, got) for case, got in zip(cases, found) if got != theirs(*case)]
        self.assertEqual(wrong[:10], [])

    def test_ranges(self):
        draw = random.Random(440)
        cases = []
        for version, bound in itertools.product(VERSIONS, VERSIONS):
            sign = draw.choice(["==", "!=", "<", "<=", ">", ">=", "~="])
            # `packaging` does not bring these to one spelling before it cuts off their end.
            bound = str(Version(bound)) if sign == "~=" else bound
            if not is_disputed(version, sign, bound):
                cases.append((version, f"a{sign}{bound}"))
        plain = [v for v in VERSIONS if "!" not in v]  # `packaging` 23 drops the epoch here
        cases += [(v, f"a{s}{r}.*") for v in plain for r in RELEASES[:8] for s in ("==", "!=")]
        self.assertGreater(len(cases), 25000)
        self.assert_same(cases)

    def test_what_only_the_standard_settles(self):
        cases = [("1.0a1", "a<1.0.post1"), ("1.0.post1", "a>1.0a1"), ("1.0+cu118", "a>1.0")]
        cases += [("1!0.5", "a==0.*")]
        self.assertEqual(ours(cases), ["a True True"] * 2 + ["a False True"] * 2)

    def test_the_forms_of_a_requirement(self):
        forms = ["a", "A_b.C (>=1, <2)", "a[x,y] ~=1.4 , !=1.5.*", "a===1.5", "a @ https://h/p.whl"]
        forms += ["a @ https://h/p;x ; os_name == 'nt'", "a (==1", "a[x", "a=1", "a>=1.*", "==1"]
        forms += ["a~=1", "a==1 b", "a;", "a; os_name", "a; (os_name == 'x'", "a; os_name == 'x"]
        self.assert_same([("1.5", form) for form in forms])

    def test_markers(self):
        draw = random.Random(508)
        signs = ["==", "!=", "<", "<=", ">", ">=", "~="]
        atoms = [f"python_version {s} '{v}'" for s in signs for v in ("3.9", "3.11", "3.12.1")]
        atoms += ['"3.9" < python_version', "python_version == '3.*'", "os_name=='nt'"]
        atoms += ["platform_system != 'Darwin'", "'inu' in sys_platform"]
        atoms += ['sys_platform not in "win32 linux"']

        def marker(depth):
            if not depth or draw.random() < 0.3:
                return draw.choice(atoms)
            joined = f"{marker(depth - 1)} {draw.choice(['and', 'or'])} {marker(depth - 1)}"
            return draw.choice([joined, f"({joined})"])

        self.assert_same([("1", f"a; {marker(3)}") for _ in range(2000)])

    def test_what_is_not_known_decides_nothing(self):
        markers = [
            "extra == 'x'",
            "extra == 'x' and os_name == 'nt'",
            "os_name=='posix' or extra=='x'",
        ]
        found = ours(
            [("1", f"a; {marker}") for marker in [*markers, "(" * 40 + "a=='a'" + ")" * 40]]
        )
        self.assertEqual(found, ["a True None", "a True False", "a True True", "malformed"])
