"""check() and diff(). Their policy comes from keyword arguments, a policy file, or both."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from typing import Union, cast

from . import _native
from ._devices import Device, Gpus, as_devices, is_version, spelled
from ._files import Scan, scan, scan_under
from ._handle import Handle, StrPath, c_handles, c_string, call, each, text
from ._native import lib
from ._reports import Report
from ._trace import Trace

Paths = Union[StrPath, Iterable[StrPath]]


def _items(given: object) -> list[object]:
    if is_version(given):
        return [spelled(cast("tuple[int, int]", given))]
    is_list = isinstance(given, Iterable) and not isinstance(given, (str, bytes, io.IOBase))
    return list(cast("Iterable[object]", given)) if is_list else [given]


def _settings(path: StrPath | None, gpus: Gpus, keys: dict[str, object]) -> Handle:
    """The settings of the policy file, if there is one. Each key with a value overrides them."""
    for key in keys.keys() & {"json", "junit", "markdown", "html", "top"}:
        raise TypeError(f"{key} is only for the command-line tool, which writes the reports")
    pointer = call(lib.config_new) if path is None else call(lib.config_open, c_string(path))
    config = Handle._owned(pointer, lib.config_free)
    for key, given in [*(("gpu", gpu) for gpu in _items(gpus)), *keys.items()]:
        for value in _items(given) or [""]:
            if isinstance(value, Device):
                call(lib.config_add_device, config, value)
            elif isinstance(value, Trace):
                call(lib.config_use_trace, config, value)
            elif isinstance(value, (str, bytes, os.PathLike)):
                call(lib.config_set, config, c_string(key), c_string(os.fsdecode(value)))
            elif value is not None:
                call(lib.config_set, config, c_string(key), c_string(str(value).lower()))
    return config


def _scan(config: Handle, gate: int, source: Scan | Paths | None, keys: dict[str, object]) -> Scan:
    if isinstance(source, Scan):
        for key in keys.keys() & {"include", "exclude", "tag", "platform"}:
            raise TypeError(f"{key} cannot change a scan; give it to scan(), in its options")
        return source
    paths = [text(path) for path in each(lib.config_value, config, gate, b"paths")]
    if source is None and not paths:
        raise ValueError("give a path to check, or a policy file that has `paths`")
    options = lib.config_options(config, gate).contents
    return scan_under(options, paths if source is None else cast("list[str]", _items(source)))


def check(
    source: Scan | Paths | None = None,
    *,
    config: StrPath | None = None,
    gpus: Gpus = (),
    **keys: object,
) -> Report:
    """Checks paths or a scan against a policy, as `fatinspect check` does.

    `keys` are the options of that command, with "_" for "-". They override the policy file
    `config`. The file's `allow` cannot accept what a key such as `deny` or `no_debug` forbids.

    `used` is a Trace, or the path of a saved record. `driver` and the JIT switches also apply to a
    Device that was given no driver.

    The check fails if an input cannot be read, or if no input has GPU code.
    """
    settings = _settings(config, gpus, keys)
    files = _scan(settings, _native.GATE_CHECK, source, keys)
    policy = call(lib.config_policy_for, settings, _native.GATE_CHECK, files)
    return Report._owned(call(lib.check, files, policy), lib.report_free, files, settings, keys)


def diff(
    before: Scan | Paths,
    after: Scan | Paths,
    *,
    config: StrPath | None = None,
    gpus: Gpus = (),
    **keys: object,
) -> Report:
    """Compares two releases as `fatinspect diff` does, and takes its options as check() does.

    The report does not pass if neither release has GPU code.
    """
    settings = _settings(config, gpus, keys)
    old, new = (_scan(settings, _native.GATE_DIFF, side, keys) for side in (before, after))
    policy = call(lib.config_policy_for, settings, _native.GATE_DIFF, new)
    pointer = call(lib.diff_with_policy, old, new, policy)
    return Report._owned(pointer, lib.report_free, old, new, settings)


def write_config(source: Scan | StrPath, path: StrPath, *, gpus: Gpus = ()) -> None:
    """Writes a first policy file, which requires later builds to support what this build does."""
    devices = as_devices(gpus)
    files = source if isinstance(source, Scan) else scan(source)
    call(lib.config_write_first, files, c_handles(devices), len(devices), c_string(path))
