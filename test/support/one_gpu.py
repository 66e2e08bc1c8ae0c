"""The least libcuda.so.1 that can describe a GPU: one H100 with a CUDA 13.0 driver."""

import re
import subprocess

from harness import ROOT

SOURCE = r"""
#include <stdio.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size) { snprintf(name, size, "NVIDIA H100"); return 0; }
int cuDeviceGetAttribute(int *value, int which) { *value = which == 75 ? 9 : 0; return 0; }
"""


def with_one_gpu(env, folder):
    """Builds the driver in `folder`, and returns `env` changed so that it is found."""
    calls = set(re.findall(r"X\((cu\w+),", (ROOT / "lib/cuda/driver_api.h").read_text()))
    refusals = [f"int {call}(void) {{ return 801; }}" for call in calls if f"{call}(" not in SOURCE]
    folder.mkdir(exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input="\n".join([SOURCE, *refusals]), text=True, check=True)
    path = filter(None, [str(folder), env.get("LD_LIBRARY_PATH")])
    return {**env, "LD_LIBRARY_PATH": ":".join(path)}
