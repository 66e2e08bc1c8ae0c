"""The options and limits for opening files."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, fields

from . import _native
from ._handle import c_flags, c_string_or_null, c_strings, c_unsigned


@dataclass(frozen=True)
class Options:
    """The fields of fatinspect_options in fatinspect.h. None selects the library's default."""

    jobs: int | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    check_records: bool = False
    skip_embedded: bool = False
    skip_packages: bool = False
    max_image_size: int | None = None
    max_total_size: int | None = None
    max_member_size: int | None = None
    max_entries: int | None = None
    max_depth: int | None = None
    max_name_length: int | None = None
    max_demangled_size: int | None = None
    search_compressed: bool = False
    platform: str | None = None
    tag: str | None = None
    read_hidden: bool = False
    prefer_arm: bool = False


def c_options(options: Options | None) -> _native.Options | None:
    if options is None:
        return None
    limits = [field.name for field in fields(options) if field.name.startswith("max_")]
    return _native.Options(
        size=ctypes.sizeof(_native.Options),
        flags=c_flags(
            (_native.CHECK_RECORDS, options.check_records),
            (_native.SKIP_EMBEDDED, options.skip_embedded),
            (_native.SEARCH_COMPRESSED, options.search_compressed),
            (_native.SKIP_PACKAGES, options.skip_packages),
            (_native.READ_HIDDEN, options.read_hidden),
            (_native.PREFER_ARM, options.prefer_arm),
        ),
        jobs=c_unsigned("jobs", options.jobs, bits=32),
        include=c_strings(options.include) if options.include else None,
        exclude=c_strings(options.exclude) if options.exclude else None,
        platform=c_string_or_null(options.platform),
        tag=c_string_or_null(options.tag),
        **{name: c_unsigned(name, getattr(options, name)) for name in limits},
    )


def default_jobs() -> int:
    """A good value for `jobs`: the cores that this process may use, within its quota."""
    return int(_native.lib.default_jobs())
