"""Which GPUs a file, a package or a whole input works on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._devices import Device
from ._enums import Verdict
from ._handle import (
    Getter,
    Handle,
    each,
    error_or_none,
    intent_or_none,
    named,
    plain,
    text,
    text_or_none,
    version_or_none,
    works_of,
)
from ._native import lib

if TYPE_CHECKING:
    from ._files import File


class Outcome(Handle):
    """Whether a scan, a package or a file works on one GPU. It is true where a check passes."""

    works = Getter(lib.outcome_works, works_of)
    works_from_cuda = Getter(lib.outcome_works_from, version_or_none)
    jit_size = Getter(lib.outcome_jit_size, int)
    intent = Getter(lib.outcome_intent, intent_or_none)
    name = Getter(lib.outcome_name, text_or_none)
    error = Getter(lib.outcome_error, error_or_none)

    @property
    def works_from_driver(self) -> int | None:
        """The oldest driver with which it works, such as 525."""
        return int(lib.driver_branch(lib.outcome_works_from(self))) or None

    @property
    def parts(self) -> list[Outcome]:
        """The packages of a scan, and then its unreadable files; or the files of a package."""
        return [Outcome._borrowed(pointer, self) for pointer in each(lib.outcome_part, self)]

    @property
    def file(self) -> File | None:
        from ._files import File

        pointer = lib.outcome_file(self)
        return File._borrowed(pointer, self) if pointer else None

    def __bool__(self) -> bool:
        return bool(self.works)

    def __str__(self) -> str:
        driver = self.works_from_driver
        return f"works: {self.works}" + (f", from driver {driver}" if driver else "")

    def __repr__(self) -> str:
        return f"<Outcome {plain(self.name or 'all')} {self.works}>"


class GpuGroup(Handle):
    """Capabilities of one generation that get the same verdict, intent and answer."""

    generation = Getter(lib.gpu_group_generation, text)
    verdict = Getter(lib.gpu_group_verdict, named(lib.verdict_name, Verdict))
    intent = Getter(lib.gpu_group_intent, intent_or_none)
    works = Getter(lib.gpu_group_works, works_of)
    is_wrong_host = Getter(lib.gpu_group_is_wrong_host, bool)

    @property
    def devices(self) -> list[Device]:
        return [Device._borrowed(pointer, self) for pointer in each(lib.gpu_group_device, self)]

    def __repr__(self) -> str:
        targets = " ".join(device.target for device in self.devices)
        return f"<GpuGroup {self.generation} {targets} {self.verdict}>"


class Summary(Handle):
    """Which GPUs a file runs on, generation by generation."""

    oldest_cuda = Getter(lib.summary_oldest_driver, version_or_none)
    is_exact = Getter(lib.summary_is_exact, bool)

    @property
    def groups(self) -> list[GpuGroup]:
        """The oldest generation comes first, and Jetson modules last."""
        return [GpuGroup._borrowed(pointer, self) for pointer in each(lib.summary_group, self)]
