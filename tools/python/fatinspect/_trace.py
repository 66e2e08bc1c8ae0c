"""What a run of a program loaded, compiled and launched, and what failed."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._devices import Device
from ._enums import Verdict
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_string,
    c_strings,
    call,
    each,
    named,
    text,
    text_or_none,
)
from ._native import lib
from ._options import Options, c_options
from ._reports import Report


class TracedKernel(Handle):
    """A kernel that was launched, or that failed, on one kind of GPU."""

    name = Getter(lib.traced_kernel_name, text_or_none)
    demangled = Getter(lib.traced_kernel_demangled, text_or_none)
    source = Getter(lib.traced_kernel_source, text_or_none)
    verdict = Getter(lib.traced_kernel_verdict, named(lib.verdict_name, Verdict))
    launches = Getter(lib.traced_kernel_launches, int)
    is_stub = Getter(lib.traced_kernel_is_stub, bool)
    cuda_error = Getter(lib.traced_kernel_cuda_error, int)
    is_reached = Getter(lib.traced_kernel_is_reached, bool)

    @property
    def gpu(self) -> Device | None:
        pointer = lib.traced_kernel_device(self)
        return Device._borrowed(pointer, self) if pointer else None

    def __repr__(self) -> str:
        return f"<TracedKernel {self.name!r} {self.launches} launches>"


class TracedFile(Handle):
    """A file whose GPU code the run used, or all the code that one library loaded from memory."""

    path = Getter(lib.traced_file_path, text_or_none)
    package = Getter(lib.traced_file_package, text_or_none)
    loader = Getter(lib.traced_file_loader, text_or_none)
    is_run_time = Getter(lib.traced_file_is_run_time, bool)
    launches = Getter(lib.traced_file_launches, int)
    jit_nanoseconds = Getter(lib.traced_file_jit_nanoseconds, int)

    @property
    def kernels(self) -> list[TracedKernel]:
        return [TracedKernel._borrowed(item, self) for item in each(lib.traced_file_kernel, self)]

    def __repr__(self) -> str:
        return f"<TracedFile {self.path!r} {self.launches} launches>"


class TracedLibrary(Handle):
    """A library that a file asked the loader for. `path` is None if the loader found none."""

    name = Getter(lib.traced_library_name, text)
    asker = Getter(lib.traced_library_asker, text)
    path = Getter(lib.traced_library_path, text_or_none)

    def __repr__(self) -> str:
        return f"<TracedLibrary {self.name!r} {self.path!r}>"


class Trace(Handle):
    """The record of one run, with its findings. It is true only if no finding is an error."""

    # What trace() was asked to capture, as in `subprocess`.
    stdout: Any = None
    stderr: Any = None

    error_output = Getter(lib.trace_error_output, text_or_none)

    @property
    def command(self) -> list[str]:
        return [text(word) for word in each(lib.trace_command, self)]

    @property
    def returncode(self) -> int | None:
        """As in `subprocess`. None if the trace was read from the log of an unfinished run."""
        status = ctypes.c_int()
        return status.value if lib.trace_status(self, ctypes.byref(status)) else None

    @property
    def gpus(self) -> list[Device]:
        return [Device._borrowed(item, self) for item in each(lib.trace_device, self)]

    @property
    def report(self) -> Report:
        return Report._borrowed(lib.trace_report(self), self)

    @property
    def files(self) -> list[TracedFile]:
        return [TracedFile._borrowed(item, self) for item in each(lib.trace_file, self)]

    @property
    def libraries(self) -> list[TracedLibrary]:
        return [TracedLibrary._borrowed(item, self) for item in each(lib.trace_library, self)]

    def save(self, path: StrPath) -> None:
        """Writes the record as JSON, for open_trace() and the tool's --used."""
        pointer = call(lib.trace_json, self)
        try:
            record = ctypes.string_at(pointer) + b"\n"
        finally:
            _native.free(pointer)
        call(lib.save, c_string(path), record, len(record), 0)

    def __bool__(self) -> bool:
        return self.report.passed

    def __str__(self) -> str:
        return str(self.report)


class _Relay:
    """Copies what is written to `inlet` to our standard error, and keeps its end."""

    def __init__(self) -> None:
        self._outlet, self.inlet = os.pipe()
        self._kept = b""
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def _copy(self) -> None:
        with open(self._outlet, "rb", buffering=0) as outlet:
            while piece := outlet.read(_native.KEPT_OUTPUT):
                self._kept = (self._kept + piece)[-_native.KEPT_OUTPUT :]
                with contextlib.suppress(OSError), open(2, "wb", closefd=False) as ours:
                    ours.write(piece)

    def finish(self) -> bytes:
        """A process that the program left running may hold the pipe open, so the wait is short."""
        os.close(self.inlet)
        self._thread.join(0.5)
        return self._kept


def trace(
    command: Sequence[StrPath],
    *,
    env: Mapping[str, str] | None = None,
    options: Options | None = None,
    watch_stderr: bool = False,
    **run_options: Any,
) -> Trace:
    """Runs a program with subprocess.run(), which gets `env` and the other keywords.

    If `timeout` kills the program, you still get a trace, with that signal as its status.
    The trace has the end of the error output if you capture stderr, or if you set `watch_stderr`.
    `watch_stderr` also copies the error output to this process's stderr.
    """
    if not command or (
        isinstance(command, str) and " " in command and not run_options.get("shell")
    ):
        raise ValueError('give the command as a list of words, such as ["python", "train.py"]')
    if run_options.get("check"):
        raise ValueError("check=True would lose the trace; look at its returncode instead")
    recorder = call(lib.recorder_new, c_strings(command))
    try:
        is_free = run_options.get("stderr") is None and not run_options.get("capture_output")
        relay = _Relay() if watch_stderr and is_free else None
        if relay:
            run_options["stderr"] = relay.inlet
        variables = dict(os.environ if env is None else env)
        for setting in each(lib.recorder_variable, recorder):
            name, _, variables[name] = text(setting).partition("=")
        try:
            done = subprocess.run(command, env=variables, **run_options)
            status, output = done.returncode, (done.stdout, done.stderr)
        except subprocess.TimeoutExpired as late:
            status, output = -signal.SIGKILL, (late.stdout, late.stderr)
        finally:
            relayed = relay.finish() if relay else b""
        written = output[1] or relayed
        written = written.encode(errors="replace") if isinstance(written, str) else written
        lib.recorder_set_error_output(recorder, written, len(written))
        pointer = call(lib.recorder_finish, recorder, status, c_options(options))
    finally:
        lib.recorder_free(recorder)
    result = Trace._owned(pointer, lib.trace_free)
    result.stdout, result.stderr = output
    return result


def open_trace(path: StrPath, *, options: Options | None = None) -> Trace:
    """Reads a saved record."""
    return Trace._owned(call(lib.trace_open, c_string(path), c_options(options)), lib.trace_free)


def as_trace(used: Trace | StrPath | None) -> Trace | None:
    return used if used is None or isinstance(used, Trace) else open_trace(used)
