"""What the functions of a cubin use, as `cuobjdump -res-usage` lists it."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _native
from ._handle import Handle, call, known, text_or_none
from ._native import lib


class Resources(NamedTuple):
    """Sizes are in bytes. `function` is None for what the whole cubin has."""

    function: str | None
    registers: int
    stack: int | None
    shared: int
    local: int
    global_memory: int
    constant: dict[int, int]  # by bank
    textures: int
    surfaces: int
    samplers: int


def resources_of(image: Handle) -> list[Resources]:
    found = []

    def receive(pointer: Any, _data: object) -> bool:
        its = pointer.contents
        found.append(
            Resources(
                text_or_none(its.function),
                its.registers,
                known(its.stack),
                its.shared,
                its.local,
                getattr(its, "global"),
                {its.bank_numbers[i]: its.bank_sizes[i] for i in range(its.bank_count)},
                its.textures,
                its.surfaces,
                its.samplers,
            )
        )
        return True

    call(lib.image_walk_resources, image, _native.ResourcesFunction(receive), None)
    return found
