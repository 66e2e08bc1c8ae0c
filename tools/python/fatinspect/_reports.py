"""Policies and diffs."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._answers import Gap
from ._devices import Device, as_devices
from ._enums import Severity
from ._files import File, Scan, scan
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_flags,
    c_handles,
    c_string,
    c_string_or_null,
    c_strings,
    c_unsigned,
    call,
    each,
    error_or_none,
    intent_or_none,
    known,
    named,
    plain,
    text,
    text_or_none,
)
from ._layers import layer_or_none
from ._native import lib
from ._options import Options

if TYPE_CHECKING:
    from ._trace import Trace


class Finding(Handle):
    """One thing that a check, a diff or a diagnosis found."""

    code = Getter(lib.finding_code, text)
    severity = Getter(lib.finding_severity, named(lib.severity_name, Severity))
    accepted = Getter(lib.finding_is_accepted, bool)
    path = Getter(lib.finding_path, text_or_none)
    layer = Getter(lib.finding_layer, layer_or_none)
    subject = Getter(lib.finding_subject, text_or_none)
    package = Getter(lib.finding_package, text_or_none)
    root = Getter(lib.finding_root, known)
    message = Getter(lib.finding_message, text)
    remedy = Getter(lib.finding_remedy, text)
    error = Getter(lib.finding_error, error_or_none)
    intent = Getter(lib.finding_intent, intent_or_none)

    @property
    def evidence(self) -> str | None:
        """For a gap: what its intent rests on."""
        return text(lib.evidence_name(lib.finding_evidence(self))) if self.intent else None

    @property
    def file(self) -> File | None:
        """The file of the scan that it is about."""
        pointer = lib.finding_file(self)
        return File._borrowed(pointer, self) if pointer else None

    @property
    def kernels(self) -> Gap | None:
        """The kernels concerned."""
        pointer = lib.finding_kernels(self)
        return Gap._borrowed(pointer, self) if pointer else None

    def __str__(self) -> str:
        about = ", ".join(filter(None, (self.path, self.subject)))
        title = f"{'accepted' if self.accepted else self.severity} [{self.code}] {about}"
        lines = (title.rstrip(), self.message, self.remedy)
        return "\n    ".join(plain(line) for line in lines if line)

    def __repr__(self) -> str:
        return f"<Finding {self.severity} {self.code} {self.path!r} {self.subject!r}>"


class Report(Handle):
    """The findings of a check or a diff. It is true only if it passed."""

    passed = Getter(lib.report_passed, bool)

    @property
    def findings(self) -> list[Finding]:
        return [Finding._borrowed(pointer, self) for pointer in each(lib.report_finding, self)]

    def assert_passed(self) -> None:
        """For tests: raises an AssertionError that lists the errors which are not accepted."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.passed:
            errors = [f for f in self.findings if f.severity == Severity.ERROR and not f.accepted]
            raise AssertionError("\n".join(["the GPU code did not pass:", *map(str, errors)]))

    def write_baseline(self, path: StrPath) -> None:
        """Records the errors of a check, so that check(baseline=path) accepts them."""
        call(lib.report_write_baseline, self, c_string(path))

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), "passed" if self.passed else "failed"])

    def __repr__(self) -> str:
        return f"<Report {'passed' if self.passed else 'failed'} {self.findings}>"


def _as_scan(source: Scan | StrPath, deep: bool) -> Scan:
    options = Options(check_records=deep, search_compressed=deep)
    return source if isinstance(source, Scan) else scan(source, options=options)


def check(
    source: Scan | StrPath,
    *,
    gpus: Device | str | Iterable[Device | str] = (),
    archs: str | None = None,
    dialect: str | None = None,
    floor: str | None = None,
    max_driver: str | None = None,
    max_size: int | None = None,
    max_code_size: int | None = None,
    allow: Iterable[str] = (),
    baseline: StrPath | None = None,
    deep: bool = False,
    no_jit: bool = False,
    no_stubs: bool = False,
    no_surplus: bool = False,
    newest_ptx: bool = False,
    together: bool = False,
    used: Trace | StrPath | None = None,
) -> Report:
    """Holds a path or a scan against a policy: see fatinspect_policy in fatinspect.h."""
    from ._trace import as_trace  # which imports this module

    used = as_trace(used)
    devices = as_devices(gpus) or ([] if used is None else used.gpus)
    policy = _native.Policy(
        size=ctypes.sizeof(_native.Policy),
        flags=c_flags(
            (_native.DEEP, deep),
            (_native.POLICY_NO_JIT, no_jit),
            (_native.POLICY_NO_STUBS, no_stubs),
            (_native.POLICY_NO_SURPLUS, no_surplus),
            (_native.POLICY_NEWEST_PTX, newest_ptx),
            (_native.POLICY_TOGETHER, together),
        ),
        devices=c_handles(devices),
        device_count=len(devices),
        archs=c_string_or_null(archs),
        dialect=c_string_or_null(dialect),
        floor=c_string_or_null(floor),
        max_driver=c_string_or_null(max_driver),
        max_size=c_unsigned("max_size", max_size),
        max_code_size=c_unsigned("max_code_size", max_code_size),
        allow=c_strings(allow),
        baseline=c_string_or_null(baseline),
        used=None if used is None else used._as_parameter_,
    )
    files = _as_scan(source, deep)
    pointer = call(lib.check, files, policy)
    return Report._owned(pointer, lib.report_free, files, policy, devices, used)


def diff(
    before: Scan | StrPath,
    after: Scan | StrPath,
    *,
    gpus: Device | str | Iterable[Device | str] = (),
    deep: bool = False,
) -> Report:
    """Compares two releases, on all known GPUs unless some are given. Lost support fails."""
    devices = as_devices(gpus)
    old, new = _as_scan(before, deep), _as_scan(after, deep)
    flags = c_flags((_native.DEEP, deep))
    pointer = call(lib.diff, old, new, c_handles(devices), len(devices), flags)
    return Report._owned(pointer, lib.report_free, old, new, devices)
