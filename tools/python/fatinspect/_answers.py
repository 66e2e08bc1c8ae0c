"""Whether something runs on a device, and if not, why."""

from __future__ import annotations

import ctypes
import threading
from typing import TYPE_CHECKING, Any

from ._enums import Verdict
from ._handle import (
    Getter,
    Handle,
    call,
    each,
    error_or_none,
    intent_or_none,
    known,
    named,
    plain,
    text,
    text_or_none,
    version_or_none,
    works_of,
)
from ._native import TEXT_SIZE, lib

if TYPE_CHECKING:
    from ._files import Fatbin, Image


def _written(write: Any, subject: Handle) -> str:
    buffer = ctypes.create_string_buffer(TEXT_SIZE)
    return text(write(subject, buffer, len(buffer)))


class Answer(Handle):
    """Whether a fatbin, image or kernel runs on one device. It is true only if it does."""

    verdict = Getter(lib.answer_verdict, named(lib.verdict_name, Verdict))
    works = Getter(lib.answer_works, works_of)
    works_from_cuda = Getter(lib.answer_works_from, version_or_none)
    runs = Getter(lib.answer_runs, bool)
    reason = Getter(lib.answer_reason, named(lib.reason_name, str))
    cuda_error = Getter(lib.answer_cuda_error, known)
    oldest_driver_cuda = Getter(lib.answer_oldest_driver, version_or_none)
    is_exact = Getter(lib.answer_is_exact, bool)
    driver_helps = Getter(lib.answer_driver_helps, bool)
    specialised = Getter(lib.answer_is_specialised, bool)
    intent = Getter(lib.answer_intent, intent_or_none)
    jit_size = Getter(lib.answer_jit_size, int)
    links_again = Getter(lib.answer_links_again, bool)
    damage = Getter(lib.answer_damage, error_or_none)

    @property
    def evidence(self) -> str | None:
        """The evidence for the intent of a gap, such as "specific-targets"."""
        return text(lib.evidence_name(lib.answer_evidence(self))) if self.intent else None

    @property
    def blockers(self) -> list[str]:
        """Every reason why the code does not run, or why the verdict is unknown."""
        reasons = enumerate(each(lib.reason_name))
        return [text(name) for reason, name in reasons if lib.answer_has_blocker(self, reason)]

    @property
    def image(self) -> Image | None:
        """The image that the driver chooses, even if it then fails. None for a file."""
        from ._files import Image

        pointer = lib.answer_image(self)
        return Image._borrowed(pointer, self) if pointer else None

    @property
    def why(self) -> str:
        return _written(lib.answer_why, self)

    @property
    def advice(self) -> str:
        """What would help and what would not. Empty if the verdict is native."""
        return _written(lib.answer_advice, self)

    def __bool__(self) -> bool:
        return self.runs

    def __str__(self) -> str:
        return plain(f"{self.verdict}: {self.why} {self.advice}".rstrip())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


class FileAnswer(Answer):
    """Whether a whole file runs on one device. True only if all its code runs; see `works`."""

    _naming = threading.Lock()  # naming gaps is the one call that changes an answer
    _named = False

    @property
    def fatbins(self) -> list[Answer]:
        """The answer for each of the file's fatbins."""
        return [Answer._borrowed(pointer, self) for pointer in each(lib.answer_fatbin, self)]

    def counts(self, fatbin: Fatbin) -> bool:
        """Whether a fatbin of the file counts towards this answer."""
        return bool(lib.answer_counts_fatbin(self, fatbin.index))

    @property
    def gaps(self) -> list[Gap]:
        """The kernels that do not run. The first use decodes one image of each failing fatbin."""
        with self._naming:
            self._named = self._named or call(lib.answer_name_gaps, self)
        return [Gap._borrowed(pointer, self) for pointer in each(lib.answer_gap, self)]


class Gap(Handle):
    """Related kernels that do not run, for one reason."""

    label = Getter(lib.gap_label, text)
    fatbin_count = Getter(lib.gap_fatbin_count, int)
    unnamed_sources = Getter(lib.gap_unnamed_count, int)
    short_list = Getter(lib.gap_short_list, text_or_none)

    @property
    def sources(self) -> list[str]:
        """The source files of its fatbins, as far as the binary names them."""
        return [text(name) for name in each(lib.gap_source, self)]

    @property
    def why(self) -> str:
        return _written(lib.gap_why, self)

    @property
    def kernels(self) -> list[str]:
        """The mangled names of its kernels."""
        return [text(name) for name in each(lib.gap_kernel, self)]

    @property
    def answer(self) -> Answer | None:
        """The answer for the first of its fatbins. None for the kernels of some findings."""
        pointer = lib.gap_answer(self)
        return Answer._borrowed(pointer, self) if pointer else None

    def __repr__(self) -> str:
        return f"<Gap {self.label!r}>"
