"""Counts the TAP cases in a log of `meson test`, whose own totals are of whole programs.

usage: count.py TESTLOG.JSON STATUS_OF_MESON_TEST
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def count(program):
    """A crash, a timeout or a broken plan is a failure, even if every case before it passed."""
    cases = Counter()
    for line in program.get("stdout", "").split("\n"):
        if re.match(r"not ok\b", line):
            cases["failed"] += 1
        elif re.match(r"ok\b", line):
            cases["skipped" if re.search(r"#\s*skip", line, re.IGNORECASE) else "passed"] += 1
    if program["result"] not in ("OK", "SKIP") or program["returncode"] != 0:
        cases["failed"] = max(cases["failed"], 1)
    return cases or Counter(skipped=1)


def main():
    log = Path(sys.argv[1])
    lines = log.read_bytes().splitlines() if log.exists() else []
    total = sum((count(json.loads(line)) for line in lines), Counter())
    if sys.argv[2] != "0":
        total["failed"] = max(total["failed"], 1)
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return int(total["failed"] > 0 or total["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
