"""Finds out why a program fails on the GPU, as `fatinspect doctor` does."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence

from . import _native
from ._devices import Device, Gpus, as_devices
from ._enums import Verdict, Works
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_flags,
    c_handles,
    c_string_or_null,
    c_unsigned,
    call,
    each,
    named,
    plain,
    text,
    text_or_none,
    version_or_none,
    works_of,
)
from ._layers import layer_or_none
from ._native import lib
from ._options import Options, c_options
from ._reports import Finding, Report
from ._trace import Trace, as_trace, trace


class Fact(Handle):
    """Something that doctor() saw and that is not a fault, such as an installed package."""

    topic = Getter(lib.fact_topic, named(lib.topic_name, str))
    path = Getter(lib.fact_path, text_or_none)
    layer = Getter(lib.fact_layer, layer_or_none)
    package = Getter(lib.fact_package, text_or_none)
    note = Getter(lib.fact_note, text_or_none)
    toolkit = Getter(lib.fact_toolkit, version_or_none)

    def verdict(self, gpu: int = 0) -> Verdict:
        """For a package or binary: its verdict on the GPU with this index in `Diagnosis.gpus`."""
        index = c_unsigned("gpu", gpu, least=0)
        return Verdict(text(lib.verdict_name(lib.fact_verdict(self, index))))

    def works(self, gpu: int = 0) -> Works:
        """For a package or binary: whether it works on that GPU."""
        return works_of(lib.fact_works(self, c_unsigned("gpu", gpu, least=0)))

    def __repr__(self) -> str:
        return f"<Fact {self.topic} {self.path!r} {self.note!r}>"


class Diagnosis(Report):
    """What doctor() found. It is true only if no finding is an error."""

    _survey: ctypes.c_void_p
    run: Trace | None = None  # the record of the command that was watched

    @property
    def error(self) -> str | None:
        """The error that doctor() tried to explain, in a few words."""
        return text_or_none(lib.survey_error(self._survey))

    @property
    def headline(self) -> str | None:
        """What is wrong, in a sentence or two. The first finding's remedy says what to do."""
        return text_or_none(lib.survey_headline(self._survey))

    @property
    def conclusion(self) -> str:
        return text(lib.survey_conclusion(self._survey))

    @property
    def causes(self) -> list[Finding]:
        """The findings that can cause the error that was given or seen."""
        return self.findings[: lib.survey_cause_count(self._survey)]

    @property
    def gpus(self) -> list[Device]:
        return [Device._borrowed(item, self) for item in each(lib.survey_device, self._survey)]

    @property
    def facts(self) -> list[Fact]:
        return [Fact._borrowed(item, self) for item in each(lib.survey_fact, self._survey)]

    def __str__(self) -> str:
        findings = [finding for finding in self.findings if finding.root is None]
        lead = [f"Cause: {plain(self.headline)}"] if self.headline else []
        return "\n".join([*lead, *map(str, findings), plain(self.conclusion)])


def doctor(
    prefix: StrPath | None = None,
    *,
    pid: int | None = None,
    gpus: Gpus = (),
    error: str | BaseException | None = None,
    deep: bool = False,
    options: Options | None = None,
    used: Trace | StrPath | None = None,
    python: StrPath | None = None,
    run: Trace | Sequence[StrPath] | None = None,
) -> Diagnosis:
    """Examines an environment, a folder, a container image or a process.

    The default is the environment of this Python. `run` is a command to run and watch, or a Trace
    from trace(). `used` is a Trace, or the path of a saved record. `python` is the interpreter
    whose packages are examined.
    """
    if run is not None and not isinstance(run, Trace):
        run = trace(run, options=options, watch_stderr=True)
    if prefix is None and pid is None and python is None and run is None:
        prefix = sys.prefix
    if isinstance(error, BaseException):
        error = f"{type(error).__name__}: {error}"
    used = as_trace(used)
    devices = as_devices(gpus) or ([] if used is None else used.gpus)
    settings = c_options(options)
    request = _native.Diagnosis(
        size=ctypes.sizeof(_native.Diagnosis),
        flags=c_flags((_native.DEEP, deep)),
        prefix=c_string_or_null(prefix),
        pid=c_unsigned("pid", pid),
        devices=c_handles(devices),
        device_count=len(devices),
        error_text=None if error is None else error.replace("\0", " ").encode(errors="replace"),
        options=None if settings is None else ctypes.pointer(settings),
        used=None if used is None else used._as_parameter_,
        python=c_string_or_null(python),
        run=None if run is None else run._as_parameter_,
    )
    survey = ctypes.c_void_p()
    result = Diagnosis._owned(call(lib.diagnose, request, ctypes.byref(survey)), lib.report_free)
    result._survey, result.run = survey, run
    return result
