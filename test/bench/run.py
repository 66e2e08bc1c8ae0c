#!/usr/bin/env python3
"""Times fatinspect beside its peers, in one run with a warm cache, and prints Markdown rows.

Each option adds a group of benchmarks. cuobjdump, cubloaty and unzip are taken from PATH, and peak
memory from GNU time.
"""

import argparse
import contextlib
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run_quietly(command: list[str]) -> None:
    """Status 1 is the answer "no", and no failure."""
    quiet = subprocess.DEVNULL
    status = subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet).returncode
    if status not in (0, 1):
        raise subprocess.CalledProcessError(status, command)


def measure(label: str, command: list[str], runs: int) -> float:
    """A first run warms the cache and gives the memory; the median of the others is returned."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "-f", "%M", "-o", report.name, *command]
        run_quietly(timed)
        megabytes = int(report.read().split()[-1]) * 1024 / 1e6
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run_quietly(command)
        times.append(time.perf_counter() - start)
    median = statistics.median(times)
    print(f"| `{label}` | {median:.3g} s | {megabytes:.0f} MB |", end="", flush=True)
    return median


def in_turns(commands: dict[str, list[str]]) -> None:
    """The commands take turns, since the speed of a machine drifts. The first is the peer."""
    times: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(3):
        for label, command in commands.items():
            times[label].append(measure(label, command, 2))
            print(" |")
    medians = {label: statistics.median(seconds) for label, seconds in times.items()}
    peer = next(iter(medians.values()))
    for label, median in medians.items():
        print(f"| `{label}`, the median | {median:.3g} s | | {peer / median:.2f} times its speed |")


def peak_temporary_bytes(command: list[str]) -> int:
    """The most that the open files without a name hold at one time."""
    peak = 0
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with contextlib.suppress(OSError):
                files = [fd.stat() for fd in Path(f"/proc/{child.pid}/fd").iterdir()]
                peak = max(peak, sum(file.st_size for file in files if not file.st_nlink))
            time.sleep(0.02)
    return peak


class Bench:
    def __init__(self, build: Path, earlier: Path | None, peer_runs: int) -> None:
        self.build = build
        self.earlier = earlier
        self.peer_runs = peer_runs

    def peer(self, command: str, *operands: str) -> float:
        program, *options = command.split()
        path = str(self.build / "test/bench" / program) if program == "zstd_alone" else program
        seconds = measure(command, [path, *options, *operands], self.peer_runs)
        print(" |")
        return seconds

    def ours(self, options: str, path: str, peer: float | None = None, runs: int = 3) -> None:
        command = [str(self.build / "tools/fatinspect"), *options.split(), path]
        seconds = measure(f"fatinspect {options}".strip(), command, runs)
        print(f" {peer / seconds:.4g} times its speed |" if peer else " |")

    def beside_earlier(self, options: str, path: str) -> None:
        if not self.earlier:
            return self.ours(options, path, runs=7)
        builds = {"earlier": self.earlier, "now": self.build}
        in_turns(
            {
                f"fatinspect {options} ({name})": [
                    f"{build}/tools/fatinspect",
                    *options.split(),
                    path,
                ]
                for name, build in builds.items()
            }
        )

    def summary(self, path: str) -> None:
        self.beside_earlier("", path)

    def cold(self, options: str, path: str) -> None:
        """Counts the bytes that the disk delivers, with the file dropped from the page cache."""
        with open(path, "rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
        command = [str(self.build / "tools/fatinspect"), *options.split(), path]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        blocks = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before
        print(f"| `fatinspect {options}`, cold | fetches {blocks * 512 / 1e6:.0f} MB | | |")

    def library(self, path: str) -> None:
        peer = self.peer("cuobjdump -lelf", path)
        for options in ("", "--gpu H100", "--gpu H100 --driver 580", "list", "list --json"):
            self.ours(options, path, peer, runs=51)
        self.cold("--gpu H100", path)
        peer = self.peer("cuobjdump -res-usage -arch sm_75", path)
        for options in ("kernels --gpu T4 --failing", "check --gpu T4", "kernels --gpu T4"):
            self.ours(options, path, peer, runs=9)
        peer = self.peer("cuobjdump -res-usage -arch sm_90", path)
        self.ours("kernels --gpu sm_90", path, peer, runs=9)
        self.beside_earlier("check --gpu all", path)
        peer = self.peer("zstd_alone", path, str(len(os.sched_getaffinity(0))))
        self.ours("kernels", path, peer)
        self.ours("kernels --json", path, peer)

    def size(self, path: str) -> None:
        self.ours("size", path, self.peer("cubloaty", path))

    def wheel(self, path: str) -> None:
        self.ours("list", path, self.peer("unzip -p", path), runs=7)

    def environment(self, path: str) -> None:
        self.ours("list", path, runs=5)
        self.beside_earlier("check --gpu A100,H100", path)
        self.ours("doctor --gpu H100 --driver 580", path, runs=5)

    def image(self, path: str) -> None:
        """`path` is an OCI layout with one image, all of whose large blobs are layers."""
        layers = [blob for blob in Path(path).glob("blobs/*/*") if blob.stat().st_size > 1 << 20]
        ours = {
            options: [str(self.build / "tools/fatinspect"), *options.split(), path]
            for options in ("check --gpu H100", "doctor --gpu H100")
        }
        script = 'for layer; do tar -tf "$layer"; done; true'
        in_turns({"tar -t": ["sh", "-c", script, "sh", *map(str, layers)], **ours})
        for options, command in ours.items():
            size = peak_temporary_bytes(command)
            print(f"| The temporary files of `{options}` | | {size / 1e6:.0f} MB | |")

    def slim(self, path: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            copy = measure("cp", ["cp", "--reflink=never", path, f"{folder}/copy"], self.peer_runs)
            print(" |")
            for options in ("slim --gpu H100", "slim --gpu H100 --compress"):
                command = [str(self.build / "tools/fatinspect"), *options.split(), path]
                seconds = measure(options, [*command, "-o", f"{folder}/out"], self.peer_runs)
                size = os.path.getsize(f"{folder}/out") / 1e6
                print(f" {seconds / copy:.2g} times as long; {size:.0f} MB |")

    def precompile(self, path: str) -> None:
        """One run for an H100 with driver 580. Linux counts our own time apart from ptxas's."""
        with tempfile.TemporaryDirectory() as folder:
            command = [self.build / "tools/fatinspect", "precompile", path, "--gpu=H100@580"]
            start = time.perf_counter()
            with subprocess.Popen(
                [*command, "-o", f"{folder}/out"], stdout=subprocess.DEVNULL
            ) as run:
                os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
                seconds = time.perf_counter() - start
                ticks = Path(f"/proc/{run.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
            own, compilers = (
                (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
                for user, system in (ticks[:2], ticks[2:])
            )
            busy = (own + compilers) / seconds / len(os.sched_getaffinity(0))
            growth = (os.path.getsize(f"{folder}/out") - os.path.getsize(path)) / 1e6
            print(f"| {seconds:.0f} s | {busy:.0%} busy | ptxas {compilers:.0f} s |", end="")
            print(f" our own work {own:.1f} s | grows by {growth:.1f} MB |")

    def smoke(self, path: str) -> None:
        os.environ["CUDA_CACHE_DISABLE"] = "1"
        alone = measure(
            "fatinspect smoke -j 1",
            [str(self.build / "tools/fatinspect"), "smoke", "-j1", path],
            self.peer_runs,
        )
        print(" |")
        self.ours("smoke", path, alone)

    def trace(self, program: str) -> None:
        """`program` is built by test/gpu/traced_programs.py. Plain and traced runs take turns."""
        plain = [program, "timed"]
        commands = {
            "plain": plain,
            "traced": [str(self.build / "tools/fatinspect"), "trace", *plain],
        }
        rounds: dict[str, list[float]] = {name: [] for name in commands}
        for turn in range(self.peer_runs):
            for name, command in sorted(commands.items(), reverse=turn % 2 == 1):
                output = subprocess.check_output(command, stderr=subprocess.DEVNULL)
                rounds[name] += map(float, output.split())
        for name, times in rounds.items():
            low, median, high = statistics.quantiles(times)
            print(f"| A launch, {name} | {median:.0f} ns | quartiles {low:.0f} and {high:.0f} |")

    def doctor(self, python: str) -> None:
        """`python` has PyTorch. Plain and watched imports take turns."""
        script = "import time; start = time.time(); import torch; print(time.time() - start)"
        starts = {"plain": [], "watched": [str(self.build / "tools/fatinspect"), "doctor", "--"]}
        rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in starts}
        for _ in range(self.peer_runs):
            for name, start in starts.items():
                began = time.monotonic()
                done = subprocess.run([*start, python, "-c", script], capture_output=True)
                rounds[name].append((float(done.stdout.split()[0]), time.monotonic() - began))
        for name, times in rounds.items():
            inner, whole = map(statistics.median, zip(*times, strict=True))
            print(f"| `import torch`, {name} | {inner:.2f} s | the whole command {whole:.2f} s |")


def main() -> int:
    groups = (
        "library",
        "size",
        "summary",
        "wheel",
        "environment",
        "image",
        "slim",
        "precompile",
        "smoke",
        "trace",
        "doctor",
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a meson build folder")
    parser.add_argument("--peer-runs", type=int, default=3, help="timed runs of each peer")
    parser.add_argument("--earlier", type=Path, help="a build of an earlier version, as a peer")
    for group in groups:
        parser.add_argument(f"--{group}", metavar="PATH", action="append", default=[])
    args = parser.parse_args()
    bench = Bench(args.build, args.earlier, args.peer_runs)
    for group in groups:
        for path in getattr(args, group):
            print(f"\n{group}: {Path(path).name}")
            getattr(bench, group)(path)
    return 0


if __name__ == "__main__":
    sys.exit(main())
