"""The layers of a container image."""

from __future__ import annotations

from typing import NamedTuple

from ._handle import text, text_or_none
from ._native import lib


class Layer(NamedTuple):
    """`number` counts from 1, and `command` is the instruction that made it."""

    number: int
    digest: str
    command: str | None


def layer_or_none(pointer: int | None) -> Layer | None:
    if pointer is None:
        return None
    digest, command = lib.layer_digest(pointer), lib.layer_command(pointer)
    return Layer(lib.layer_number(pointer), text(digest), text_or_none(command))
