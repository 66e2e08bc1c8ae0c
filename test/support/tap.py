"""Runs the unittest cases of one file, and reports them as TAP, which meson counts."""

import importlib
import sys
import unittest
from pathlib import Path


def cases(suite):
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases(test)
        else:
            yield test


def main():
    path = Path(sys.argv[1])
    sys.path.insert(1, str(path.parent))
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(path.stem))
    names = [test.id() for test in cases(suite)]
    result = unittest.TextTestRunner(stream=sys.stderr).run(suite)

    def concerning(name, outcomes):
        """A failed subtest starts with its test's name; a class fixture names the class."""
        owners = (f"({name.rpartition('.')[0]})", f"({path.stem})")
        return [
            detail
            for test, detail in outcomes
            if test.id().split(" ")[0] == name or test.id().endswith(owners)
        ]

    print(f"1..{len(names)}")
    for number, name in enumerate(names, 1):
        failed = concerning(name, result.failures + result.errors)
        skipped = "".join(f" # SKIP {why}" for why in concerning(name, result.skipped)[:1])
        print(f"not ok {number} {name}" if failed else f"ok {number} {name}{skipped}")
    return int(not names or not result.wasSuccessful())


if __name__ == "__main__":
    sys.exit(main())
