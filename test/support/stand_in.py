"""Stands in for ptxas or nvlink: stand_in.py NAME RELEASE LOG ARGUMENT...

Its cubin is the probe kernel, relabelled for the GPU and the release, and followed by the text that
it was made from. Words in the PTX steer it: see `compile_ptx`.
"""

import json
import os
import re
import struct
import sys
import time
from pathlib import Path

IMAGES = Path(__file__).parents[2] / "cubin/driver-truth/images"


def compile_ptx(text, log):
    if "BROKEN" in text or ("wgmma" in text and not re.search(r"\.target sm_\d+a", text)):
        sys.exit("ptxas in.ptx, line 7; error   : Unknown instruction\nptxas fatal   : Aborted")
    if "NO_ROOM" in text:
        sys.exit("ptxas fatal   : Memory allocation failure")
    deadline = time.monotonic() + 60
    while "SLOW" in text and log.with_name("hold").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return text.encode()


def main(name, release, log, *arguments):
    if arguments == ("--version",):
        return print(f"{name}: stand-in\nCuda compilation tools, release {release}, V{release}.7")
    inputs = [Path(word) for word in arguments[:-2] if word.endswith((".ptx", ".cubin"))]
    text = inputs[0].read_text() if name == "ptxas" else ""
    with open(log, "a") as lines:
        call = {"name": name, "release": release, "arguments": arguments, "ptx": text}
        lines.write(json.dumps({**call, "pid": os.getpid()}) + "\n")
    made_from = compile_ptx(text, Path(log)) if text else b"".join(map(Path.read_bytes, inputs))
    arch = int(re.search(r"\d+", arguments[0])[0]) + ("MISLABEL" in text)
    if release.startswith("13."):
        cubin = bytearray((IMAGES / "cubin_90.cubin").read_bytes())
        cubin[49] = arch
    else:
        cubin = bytearray((IMAGES / "cubin_90_124.cubin").read_bytes())
        struct.pack_into("<I", cubin, 20, int(release.replace(".", "")))
        cubin[48] = cubin[50] = arch
    Path(arguments[-1]).write_bytes(cubin + made_from)


if __name__ == "__main__":
    main(*sys.argv[1:])
