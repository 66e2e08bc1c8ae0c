"""Builds the program in traced/, with one library for each failure that `trace` must name."""

import subprocess
from pathlib import Path

SOURCES = Path(__file__).parent / "traced"

# For a GPU of capability 9.0: the body of each library's kernel, and its targets.
LIBRARIES = {
    "good": ("REAL", ["90,code=sm_90"]),
    "old": ("REAL", ["80,code=sm_80"]),
    "stub": ("STUB", ["80,code=sm_80", "90,code=sm_90"]),
    "ptx": ("SLOW_TO_COMPILE", ["80,code=compute_80"]),
}


def build(folder, nvcc="nvcc", flags=()):
    """Returns the program's path. `flags` choose the runtime and the like."""
    folder.mkdir(parents=True, exist_ok=True)
    common = [nvcc, "-O2", *flags, "-Xlinker", "-rpath=$ORIGIN"]
    commands = [
        [*common, "-shared", "-Xcompiler", "-fPIC", f"-DNAME={name}", f"-DBODY={body}"]
        + [f"-gencode=arch=compute_{target}" for target in targets]
        + [SOURCES / "library.cu", "-o", f"lib{name}.so"]
        for name, (body, targets) in LIBRARIES.items()
    ]
    for process in [subprocess.Popen(command, cwd=folder) for command in commands]:
        if process.wait():
            raise RuntimeError(f"{process.args} failed")
    libraries = [f"-l{name}" for name in LIBRARIES]
    link = ["-Xlinker", "--no-as-needed,--export-dynamic", "-L.", *libraries, "-ldl"]
    main = [*common, "-arch=sm_90", SOURCES / "main.cu", *link, "-o", "program"]
    subprocess.run(main, cwd=folder, check=True)
    return folder / "program"
