"""GPUs, named or local."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Union, cast

from . import _native
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_flags,
    c_string,
    c_unsigned,
    call,
    each,
    known,
    text,
    text_or_none,
    version_or_none,
)
from ._native import lib


def is_version(value: object) -> bool:
    """Whether it is a pair such as (9, 0) or [9, 0]."""
    is_pair = isinstance(value, (tuple, list)) and len(value) == 2
    return is_pair and all(isinstance(part, Integral) for part in cast("list[object]", value))


def spelled(value: str | tuple[int, int]) -> str:
    if is_version(value):
        return f"{int(value[0])}.{int(value[1])}"
    if not isinstance(value, (str, bytes)):
        raise TypeError(
            f"give a GPU or a driver as text, or as a pair such as (9, 0); not {value!r}"
        )
    return value


class Device(Handle):
    """A GPU by capability ("sm_90", "9.0", (9, 0)) or name ("H100"), with its driver.

    `driver` is the driver's own version ("535.104.05" or 535) or its CUDA version ("12.4", (12, 4)
    or 12040). Without it, the newest driver for this GPU is assumed.
    """

    def __init__(
        self,
        gpu: str | tuple[int, int],
        *,
        driver: str | tuple[int, int] | int | None = None,
        force_jit: bool = False,
        disable_jit: bool = False,
    ) -> None:
        self._own(call(lib.device_new, c_string(spelled(gpu))), lib.device_free)
        if isinstance(driver, int):
            driver = (driver // 1000, driver % 1000 // 10) if driver >= 1000 else str(driver)
        if driver is not None:
            call(lib.device_set_driver, self, c_string(spelled(driver)))
        jit = c_flags((_native.JIT_FORCED, force_jit), (_native.JIT_DISABLED, disable_jit))
        lib.device_set_jit(self, jit)

    @classmethod
    def local(cls, number: int = 0) -> Device:
        """A GPU of this machine, by CUDA's number. It avoids cuInit() where NVML can answer."""
        pointer = call(lib.device_local, c_unsigned("number", number, bits=31, least=0))
        return cls._owned(pointer, lib.device_free)

    name = Getter(lib.device_name, text)
    target = Getter(lib.device_target, text)
    arch = Getter(lib.device_arch, int)
    generation = Getter(lib.device_generation, text_or_none)
    machine = Getter(lib.device_machine, text_or_none)
    driver_cuda = Getter(lib.device_driver, version_or_none)
    number = Getter(lib.device_number, known)
    fleet_count = Getter(lib.device_fleet_count, int)

    def __repr__(self) -> str:
        return f"<Device {self.name!r} {self.target}>"


Gpu = Union[Device, str, tuple[int, int]]
Gpus = Union[Gpu, Iterable[Gpu]]


def local_devices() -> list[Device]:
    """All GPUs of this machine. If there is none, raises an Error that says what to do."""
    return [Device.local(number) for number in range(call(lib.device_local_count))]


def open_fleet(path: StrPath) -> list[Device]:
    """Reads a file with the output of `nvidia-smi --query-gpu=name,driver_version --format=csv`.

    Equal GPUs become one Device, and its `fleet_count` says how many there are.
    """
    fleet = Handle._owned(call(lib.fleet_open, c_string(path)), lib.fleet_free)
    return [Device._borrowed(pointer, fleet) for pointer in each(lib.fleet_device, fleet)]


def as_device(gpu: Gpu) -> Device:
    return gpu if isinstance(gpu, Device) else Device(gpu)


def as_devices(gpus: Gpus) -> list[Device]:
    is_one = isinstance(gpus, (Device, str)) or is_version(gpus)
    return [as_device(gpu) for gpu in cast("Iterable[Gpu]", [gpus] if is_one else gpus)]
