"""Each folder of lib/ uses only those before it, and no files call each other in a circle."""

import re
import subprocess
import unittest

from harness import BUILD, ROOT

LIB = ROOT / "lib"
# docs/architecture.md has a table of the layers, in order.
LAYERS = re.findall(r"^\| `([\w/]+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def includes(folder):
    """Pairs of a file under `folder` and a header of ours that it includes."""
    return [
        (str(path.relative_to(folder)), header)
        for path in folder.rglob("*.[ch]")
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.M)
    ]


def calls():
    """Maps each source file of the library to those whose functions or data it uses."""
    listing = subprocess.check_output(["nm", "-A", "-g", BUILD / "lib/libfatinspect.a"], text=True)
    sources = (str(path.relative_to(LIB)) for path in LIB.rglob("*.c"))
    objects = {source.replace("/", "_"): source for source in sources}
    rows = re.findall(r":(\w+\.c)\.o:\w* +(\w) (fatinspect_\w+)$", listing, re.M)
    homes = {name: objects[file] for file, kind, name in rows if kind != "U"}
    used = {home: set() for home in homes.values()}
    for file, kind, name in rows:
        if kind == "U":
            used[objects[file]].add(homes[name])
    return used


def against_the_order(pairs):
    def place(path):
        """A folder that has no row counts as the one that it lies in."""
        rows = [i for i, layer in enumerate(LAYERS) if path.startswith(f"{layer}/")]
        return -1 if path == "fatinspect.h" else rows[0]

    return [(user, used) for user, used in pairs if place(used) > place(user)]


def circles(graph):
    """The groups of more than two files in which each one leads to every other."""
    reached = {}
    for start in graph:
        seen, pending = set(), [start]
        while pending:
            new = graph[pending.pop()] - seen
            seen |= new
            pending += new
        reached[start] = seen
    groups = {frozenset(b for b in reached[a] if a in reached[b]) for a in graph}
    return [sorted(group) for group in groups if len(group) > 2]


class Layers(unittest.TestCase):
    def test_the_manual_names_every_folder(self):
        folders = [*LIB.glob("*"), *LIB.glob("core/*")]
        names = [str(path.relative_to(LIB)) for path in folders if path.is_dir()]
        self.assertCountEqual([*LAYERS, "core"], names)

    def test_no_layer_includes_a_later_one(self):
        found = includes(ROOT / "lib")
        self.assertIn(("core/verdict/choice.h", "core/index/file.h"), found)
        self.assertEqual(against_the_order(found), [])

    def test_no_layer_calls_a_later_one_through_the_public_header(self):
        if not (BUILD / "lib/libfatinspect.a").exists():
            self.skipTest("this build has no static library")
        graph = calls()
        self.assertIn("core/io/source.c", graph["core/image/entry.c"])
        self.assertEqual(against_the_order((a, b) for a in graph for b in graph[a]), [])
        self.assertEqual(circles(graph), [])

    def test_these_checks_can_fail(self):
        self.assertEqual(
            len(against_the_order([("tree/a.c", "gate/b.h"), ("gate/b.c", "tree/a.h")])), 1
        )
        self.assertEqual(circles({"a": {"b"}, "b": {"a"}}), [])
        self.assertEqual(circles({"a": {"b"}, "b": {"c"}, "c": {"a"}}), [["a", "b", "c"]])

    def test_only_the_host_layer_knows_libelf(self):
        users = [
            path.parent.name
            for path in (ROOT / "lib").rglob("*.[ch]")
            if re.search(
                r'<(gelf|libelf)\.h>|"core/host/elf_(handle|dynamic)\.h"', path.read_text()
            )
        ]
        self.assertEqual(set(users), {"host"})

    def test_the_tools_include_nothing_of_the_librarys_insides(self):
        folders = {header.rpartition("/")[0] for _, header in includes(ROOT / "tools")}
        self.assertEqual(folders, {"cli", "common", "render", "render/page", "smoke", "core/text"})
