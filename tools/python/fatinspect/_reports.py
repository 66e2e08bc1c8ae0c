"""The results of check() and diff(): reports, their findings, and the kernels that changed."""

from __future__ import annotations

import ctypes

from ._answers import Gap
from ._enums import Severity
from ._files import File
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_string,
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
from ._summary import Outcome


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
        """For a gap: the evidence for its intent."""
        return text(lib.evidence_name(lib.finding_evidence(self))) if self.intent else None

    @property
    def file(self) -> File | None:
        """The file of the scan that it is about."""
        pointer = lib.finding_file(self)
        return File._borrowed(pointer, self) if pointer else None

    @property
    def kernels(self) -> Gap | None:
        """The kernels that the finding is about."""
        pointer = lib.finding_kernels(self)
        return Gap._borrowed(pointer, self) if pointer else None

    def is_on_gpu(self, index: int) -> bool:
        """In a check or diff: whether the finding is about the GPU with this index."""
        return bool(lib.finding_is_on_device(self, c_unsigned("index", index, least=0)))

    def __str__(self) -> str:
        about = ", ".join(filter(None, (self.path, self.subject)))
        title = f"{'accepted' if self.accepted else self.severity} [{self.code}] {about}"
        lines = (title.rstrip(), self.message, self.remedy)
        return "\n    ".join(plain(line) for line in lines if line)

    def __repr__(self) -> str:
        return f"<Finding {self.severity} {self.code} {self.path!r} {self.subject!r}>"


class Change(Handle):
    """A kernel whose machine code differs between two releases, for the GPUs of one target."""

    name = Getter(lib.change_kernel, text)
    demangled = Getter(lib.change_demangled, text)
    source = Getter(lib.change_source, text_or_none)
    old_target = Getter(lib.change_old_target, text)
    new_target = Getter(lib.change_new_target, text)

    @property
    def file(self) -> File:
        """The file of the new release that holds it."""
        return File._borrowed(lib.change_file(self), self)

    @property
    def figures(self) -> dict[str, tuple[int | None, int | None]]:
        """The old and the new value of "registers", "stack", "max_threads" and so on."""
        return {
            text(name): (known(lib.change_old(self, figure)), known(lib.change_new(self, figure)))
            for figure, name in enumerate(each(lib.figure_name))
        }

    def __repr__(self) -> str:
        return f"<Change {self.demangled!r} {self.new_target}>"


class Report(Handle):
    """The findings of a check or a diff. It is true only if it passed."""

    passed = Getter(lib.report_passed, bool)

    @property
    def findings(self) -> list[Finding]:
        return [Finding._borrowed(pointer, self) for pointer in each(lib.report_finding, self)]

    @property
    def outcomes(self) -> list[Outcome]:
        """In a check or a diagnosis: whether the inputs work, for each GPU."""
        return [Outcome._borrowed(pointer, self) for pointer in each(lib.report_outcome, self)]

    @property
    def changes(self) -> list[Change]:
        return [Change._borrowed(pointer, self) for pointer in each(lib.report_change, self)]

    @property
    def code_sizes(self) -> tuple[int, int] | None:
        """For a diff: the stored bytes of all GPU code, before and after."""
        before, after = ctypes.c_uint64(), ctypes.c_uint64()
        is_diff = lib.report_code_sizes(self, ctypes.byref(before), ctypes.byref(after))
        return (before.value, after.value) if is_diff else None

    def assert_passed(self) -> None:
        """For tests: raises an AssertionError that lists the errors which are not accepted."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.passed:
            errors = [f for f in self.findings if f.severity == Severity.ERROR and not f.accepted]
            raise AssertionError("\n".join(["the GPU code did not pass:", *map(str, errors)]))

    def write_baseline(self, path: StrPath) -> None:
        """Records its errors, so that a check or diff with baseline=path accepts them."""
        call(lib.report_write_baseline, self, c_string(path))

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        shown = [f for f in self.findings if f.intent != "intended" or f.severity != "note"]
        return "\n".join([*map(str, [*self.outcomes, *shown]), "passed" if self else "failed"])

    def __repr__(self) -> str:
        return f"<Report {'passed' if self.passed else 'failed'} {self.findings}>"
