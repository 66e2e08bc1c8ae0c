"""Compares fatinspect-smoke with every row of images.tsv, on a real driver or the fake one."""

import csv
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import IMAGES, TOOL

with open(IMAGES.parent / "images.tsv") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))

LAUNCH = ["--launch", "probe", "--grid", "1", "--block", "1", "--arg", "buffer:4"]


def smoke(env, rows, *options):
    """The result for the one fatbin of each row's file."""
    command = [TOOL, "smoke", "--json", *options, *(IMAGES / row["file"] for row in rows)]
    done = subprocess.run(command, env=env, capture_output=True, timeout=300)
    assert done.stdout, done.stderr
    return [file["fatbins"][0] for file in json.loads(done.stdout)["runs"][0]["files"]]


def probe_in(fatbin):
    return next((kernel for kernel in fatbin["kernels"] if kernel["name"] == "probe"), None)


def check_loads(test, column, **variables):
    for row, fatbin in zip(ROWS, smoke(dict(test.env, **variables), ROWS), strict=True):
        with test.subTest(row["file"], column=column):
            test.assertEqual(fatbin["cuda_error"], int(row[column]))
            if row["known_from"] != "gpu":
                test.assertFalse(any(item["disagrees"] for item in [fatbin, *fatbin["kernels"]]))
            if column == "load" and row["get_function"] != "-":
                # A file whose only kernel has another name has no probe to ask for.
                found = probe_in(fatbin) or {"cuda_error": 500}
                test.assertEqual(found["cuda_error"], int(row["get_function"]))


def check_launches(test):
    """Launches each probe that can be. It stores its image's index plus one."""
    forced = dict(test.env, CUDA_FORCE_PTX_JIT="1")
    cases = [(row, test.env, row["launch"], row["ran_image"]) for row in ROWS]
    cases += [(row, forced, "0", row["force_ptx_jit_image"]) for row in ROWS if "+" in row["file"]]
    cases = [case for case in cases if case[2] != "-" and case[2:] != ("0", "-")]
    with ThreadPoolExecutor(4) as pool:
        fatbins = pool.map(lambda case: smoke(case[1], [case[0]], *LAUNCH)[0], cases)
    for (row, env, result, ran), fatbin in zip(cases, fatbins, strict=True):
        with test.subTest(row["file"], forced=env is forced):
            test.assertEqual(probe_in(fatbin)["cuda_error"], int(result))
            if result == "0":
                test.assertEqual(probe_in(fatbin)["buffers"], [f"{int(ran) + 1:02x}000000"])
                test.assertEqual(fatbin["image"], int(ran))
