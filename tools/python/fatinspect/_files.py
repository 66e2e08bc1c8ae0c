"""Scans, files, fatbins, images and kernels."""

from __future__ import annotations

import ctypes
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from . import _native
from ._answers import Answer, FileAnswer
from ._devices import Device, Gpu, as_device
from ._enums import Intent, Status
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_flags,
    c_handles,
    c_string,
    c_strings,
    call,
    each,
    error_or_none,
    intent_or_none,
    known,
    named,
    text,
    text_or_none,
    version_or_none,
)
from ._layers import layer_or_none
from ._native import lib
from ._options import Options, c_options
from ._resources import Resources, resources_of
from ._streams import StreamReader
from ._summary import Outcome, Summary


def _judge(function: Any, subject: Handle, gpu: Gpu, deep: bool, quick: bool = False) -> Any:
    flags = c_flags((_native.DEEP, deep), (_native.QUICK, quick))
    return call(function, subject, as_device(gpu), flags)


class Kernel(Handle):
    """One kernel in one image. A resource is None where the image does not give it."""

    name = Getter(lib.kernel_name, text)
    demangled = Getter(lib.kernel_demangled, text)
    family = Getter(lib.kernel_family, text)
    is_stub = Getter(lib.kernel_is_stub, bool)
    unresolved = Getter(lib.kernel_unresolved, text_or_none)
    code_size = Getter(lib.kernel_property, known, _native.KERNEL_CODE_SIZE)
    registers = Getter(lib.kernel_property, known, _native.KERNEL_REGISTERS)
    shared = Getter(lib.kernel_property, known, _native.KERNEL_SHARED)
    local = Getter(lib.kernel_property, known, _native.KERNEL_LOCAL)
    stack = Getter(lib.kernel_property, known, _native.KERNEL_STACK)
    constant = Getter(lib.kernel_property, known, _native.KERNEL_CONSTANT)
    max_threads = Getter(lib.kernel_property, known, _native.KERNEL_MAX_THREADS)
    stored_size = Getter(lib.kernel_stored_size, int)
    # On the GPU that kernels() was given; `max_threads` above is only the launch bound.
    largest_block = Getter(lib.kernel_max_threads, known, 0)
    blocks_per_sm = Getter(lib.kernel_blocks_per_sm, known, 0)

    @property
    def image(self) -> Image:
        return Image._borrowed(lib.kernel_image(self), self)

    @property
    def answer(self) -> Answer | None:
        """Whether it runs on the GPU that kernels() was given; None if it was given none."""
        pointer = lib.kernel_answer(self, 0)
        return Answer._borrowed(pointer, self) if pointer else None

    def __repr__(self) -> str:
        return f"<Kernel {self.demangled!r} {self.image.target}>"


class Image(Handle):
    """One entry of a fatbin: the code for one target."""

    index = Getter(lib.image_index, int)
    kind = Getter(lib.image_kind, named(lib.kind_name, str))
    target = Getter(lib.image_target, text)
    arch = Getter(lib.image_arch, int)
    ptx_version = Getter(lib.image_ptx_version, version_or_none)
    compression = Getter(lib.image_compression, named(lib.compression_name, str))
    stored_size = Getter(lib.image_stored_size, int)
    size = Getter(lib.image_size, int)
    identifier = Getter(lib.image_identifier, text_or_none)
    made_by = Getter(lib.image_made_by, text_or_none)
    is_extractable = Getter(lib.image_is_extractable, bool)

    @property
    def fatbin(self) -> Fatbin:
        return Fatbin._borrowed(lib.image_fatbin(self), self)

    def read(self) -> bytes:
        """The decoded image, as cuobjdump would extract it."""
        size = ctypes.c_size_t()
        data = call(lib.image_read, self, ctypes.byref(size))
        try:
            return (ctypes.c_char * size.value).from_address(data).raw
        finally:
            _native.free(data)

    def resources(self) -> list[Resources]:
        """For a cubin: the resources of the whole cubin, and then those of each function."""
        return resources_of(self)

    def answer(self, gpu: Gpu, *, deep: bool = False) -> Answer:
        """Judges the image as if it were the only image of its fatbin."""
        return Answer._owned(_judge(lib.image_answer, self, gpu, deep), lib.answer_free, self)

    def __repr__(self) -> str:
        return f"<Image {self.kind} {self.target}>"


class Comparison(NamedTuple):
    """How completely the images of a fatbin were compared.

    `is_complete` is false if an image is damaged, or if there are more than 64 images.
    `unread_ptx` counts the large PTX images that were skipped. The cubins that were compiled from
    them were compared instead.
    """

    is_complete: bool
    unread_ptx: int


class Fatbin(Handle):
    """The unit that the driver loads: the same code for several targets."""

    index = Getter(lib.fatbin_index, int)
    offset = Getter(lib.fatbin_offset, int)
    size = Getter(lib.fatbin_size, int)
    section = Getter(lib.fatbin_section, text_or_none)
    role = Getter(lib.fatbin_role, named(lib.role_name, str))

    @property
    def file(self) -> File:
        return File._borrowed(lib.fatbin_file(self), self)

    @property
    def images(self) -> list[Image]:
        return [Image._borrowed(pointer, self) for pointer in each(lib.fatbin_image, self)]

    def source(self, *, quick: bool = False) -> str | None:
        """The source file, if the binary names it. `quick` does not read kernel names for this."""
        name = ctypes.c_char_p()
        call(lib.fatbin_source, self, c_flags((_native.QUICK, quick)), ctypes.byref(name))
        return text_or_none(name.value)

    def linked_into(self) -> Fatbin | None:
        """The registered fatbin that a device link made from this relocatable one, if known."""
        linked = ctypes.c_void_p()
        call(lib.fatbin_linked_into, self, ctypes.byref(linked))
        return Fatbin._borrowed(linked.value, self) if linked.value else None

    def answer(self, gpu: Gpu, *, deep: bool = False) -> Answer:
        """Predicts which image the driver chooses for the GPU, and whether that image runs."""
        return Answer._owned(_judge(lib.fatbin_answer, self, gpu, deep), lib.answer_free, self)

    def _catalog(self, gpu: Gpu | None, flags: int) -> Handle:
        devices = [] if gpu is None else [as_device(gpu)]
        pointer = call(lib.fatbin_kernels, self, c_handles(devices), len(devices), flags)
        return Handle._owned(pointer, lib.catalog_free, self, devices)

    def kernels(
        self, gpu: Gpu | None = None, *, deep: bool = False, failing: bool = False
    ) -> list[Kernel]:
        """Every kernel of every image. With a GPU, each kernel once, with its answer.

        `failing` returns only the kernels that do not run on the GPU, which is much quicker.
        Raises an Error if an image is damaged.
        """
        if failing and gpu is None:
            raise ValueError("failing kernels can be listed only for a GPU")
        flags = c_flags(
            (_native.DEMANGLE, True), (_native.DEEP, deep), (_native.ONLY_FAILING, failing)
        )
        catalog = self._catalog(gpu, flags)
        found: list[Kernel] = []
        for image in range(lib.fatbin_image_count(self) + 1):  # the last: what slimming removed
            error = error_or_none(lib.catalog_error(catalog, image))
            if error is not None:
                raise error
            found += (
                Kernel._borrowed(p, catalog) for p in each(lib.catalog_kernel, catalog, image)
            )
        if gpu is not None:
            found = [kernel for kernel in found if lib.kernel_is_primary(kernel, 0)]
        return [kernel for kernel in found if not (failing and kernel.answer)]

    def comparison(self, gpu: Gpu, *, deep: bool = False) -> Comparison:
        """How completely kernels() compares the chosen image with the other images."""
        catalog = self._catalog(gpu, c_flags((_native.ONLY_FAILING, True), (_native.DEEP, deep)))
        return Comparison(lib.catalog_is_complete(catalog), lib.catalog_unread_ptx(catalog))

    def __repr__(self) -> str:
        return f"<Fatbin {self.index} {' '.join(image.target for image in self.images)}>"


class Package(Handle):
    """A wheel, tarball, static archive or the like, whose members a scan read."""

    path = Getter(lib.package_path, text)
    member = Getter(lib.package_member, text_or_none)

    @property
    def parent(self) -> Package | None:
        """The package that this one is a member of."""
        pointer = lib.package_parent(self)
        return Package._borrowed(pointer, self) if pointer else None

    def __repr__(self) -> str:
        return f"<Package {self.path!r}>"


class Bundle(Handle):
    """The files of a scan that are judged as one package."""

    name = Getter(lib.bundle_name, text_or_none)

    @property
    def files(self) -> list[File]:
        return [File._borrowed(pointer, self) for pointer in each(lib.bundle_file, self)]

    def intent(self, gpu: Gpu) -> Intent | None:
        """The worst intent among the gaps of its files; None if they have none."""
        intent = ctypes.c_int()
        call(lib.bundle_intent, self, as_device(gpu), ctypes.byref(intent))
        return intent_or_none(intent.value)

    def __repr__(self) -> str:
        return f"<Bundle {self.name!r}>"


class File(Handle):
    """One binary: host ELF or PE, a fatbin, a cubin or PTX."""

    path = Getter(lib.file_path, text)
    status = Getter(lib.file_status, named(lib.status_name, Status))
    error = Getter(lib.file_error, error_or_none)
    format = Getter(lib.file_format, named(lib.format_name, str))
    machine = Getter(lib.file_machine, text_or_none)
    slimmed_for = Getter(lib.file_slimmed_for, text_or_none)
    other_gpu_code = Getter(lib.file_other_gpu_code, text_or_none)
    size = Getter(lib.file_size, int)
    member = Getter(lib.file_member, text_or_none)
    layer = Getter(lib.file_layer, layer_or_none)
    hidden_by = Getter(lib.file_hidden_by, layer_or_none)

    @property
    def parent(self) -> Package | None:
        """The package in which the file has the name `member`."""
        pointer = lib.file_parent(self)
        return Package._borrowed(pointer, self) if pointer else None

    @property
    def fatbins(self) -> list[Fatbin]:
        return [Fatbin._borrowed(pointer, self) for pointer in each(lib.file_fatbin, self)]

    @property
    def bundle(self) -> Bundle | None:
        """The files that it is judged with. None outside a scan, or if it has no GPU code."""
        pointer = lib.file_bundle(self)
        return Bundle._borrowed(pointer, self) if pointer else None

    def main_targets(self) -> list[str]:
        """The targets that most of its kernels have. If there is no such target, all targets."""
        buffer = ctypes.create_string_buffer(_native.TEXT_SIZE)
        call(lib.file_main_targets, self, buffer, len(buffer))
        return text(buffer.value).split()

    def toolkit(self) -> tuple[int, int] | None:
        """The newest CUDA toolkit that built code in the file. Reads the start of each cubin."""
        version = ctypes.c_uint()
        call(lib.file_toolkit, self, ctypes.byref(version))
        return version_or_none(version.value)

    def quick_toolkit(self) -> tuple[tuple[int, int] | None, bool]:
        """Like toolkit(), but reads only a few cubins. Also returns whether the result is exact.

        If it is not exact, an unread cubin may be newer.
        """
        version, is_exact = ctypes.c_uint(), ctypes.c_bool()
        call(lib.file_quick_toolkit, self, ctypes.byref(version), ctypes.byref(is_exact))
        return version_or_none(version.value), is_exact.value

    def verify(self) -> None:
        """Decodes and parses every image, and raises an Error at the first damaged image."""
        call(lib.file_verify, self)

    def answer(self, gpu: Gpu, *, deep: bool = False, quick: bool = False) -> FileAnswer:
        """Judges the file. `deep` also decodes each chosen image, and trusts it over its header.

        `quick` gives the same verdict, but the oldest driver may then not be exact.
        """
        return FileAnswer._owned(
            _judge(lib.file_answer, self, gpu, deep, quick), lib.answer_free, self
        )

    def summary(
        self,
        *,
        driver: str | None = None,
        force_jit: bool = False,
        disable_jit: bool = False,
        quick: bool = False,
    ) -> Summary:
        """Judges the file for every known GPU. The keywords are those of Device and answer()."""
        settings = Device(
            text(lib.known_gpu(0)), driver=driver, force_jit=force_jit, disable_jit=disable_jit
        )
        pointer = call(lib.file_summary, self, settings, c_flags((_native.QUICK, quick)))
        return Summary._owned(pointer, lib.summary_free, self)

    def kernels(
        self, gpu: Gpu | None = None, *, deep: bool = False, failing: bool = False
    ) -> Iterator[Kernel]:
        """Like Fatbin.kernels(), for each fatbin. With a GPU, -rdc kernels are not repeated."""
        for fatbin in self.fatbins:
            for kernel in fatbin.kernels(gpu, deep=deep, failing=failing):
                if gpu is None or lib.kernel_counts(kernel, 0):
                    yield kernel

    def __repr__(self) -> str:
        return f"<File {self.path!r} {self.status}>"


class Scan(Handle):
    """All binaries under some paths."""

    other_count = Getter(lib.scan_other_count, int)

    @property
    def files(self) -> list[File]:
        """An input that could not be read is here too, with its `status` and `error`."""
        return [File._borrowed(pointer, self) for pointer in each(lib.scan_file, self)]

    @property
    def hidden_files(self) -> list[File]:
        """With Options(read_hidden=True): GPU code that later container layers hide."""
        return [File._borrowed(pointer, self) for pointer in each(lib.scan_hidden_file, self)]

    @property
    def bundles(self) -> list[Bundle]:
        return [Bundle._borrowed(pointer, self) for pointer in each(lib.scan_bundle, self)]

    @property
    def warnings(self) -> list[str]:
        return [text(line) for line in each(lib.scan_warning, self)]

    def outcome(self, gpu: Gpu, *, deep: bool = False, quick: bool = False) -> Outcome:
        """Whether all of it works on a GPU. `deep` and `quick` are as for File.answer()."""
        pointer = _judge(lib.scan_outcome, self, gpu, deep, quick)
        return Outcome._owned(pointer, lib.outcome_free, self)

    def __iter__(self) -> Iterator[File]:
        return iter(self.files)


def open(path: StrPath, options: Options | None = None) -> File:
    """Indexes one binary, or raises an Error. For folders and packages, use scan()."""
    return File._owned(call(lib.file_open, c_string(path), c_options(options)), lib.file_close)


def open_bytes(
    data: bytes | bytearray | memoryview, name: str = "(bytes)", options: Options | None = None
) -> File:
    """Like open(), for bytes in memory. Results show `name` as the path."""
    kept = data if isinstance(data, bytes) else memoryview(data).tobytes()
    pointer = call(lib.file_open_memory, kept, len(kept), c_string(name), c_options(options))
    return File._owned(pointer, lib.file_close, kept)


def open_stream(stream: BinaryIO, name: str | None = None, options: Options | None = None) -> File:
    """Like open(), for a seekable file object, which must stay open. Reads only what it needs."""
    reader = StreamReader(stream)
    arguments = (reader.function, None, reader.size, c_string(name or reader.name))
    pointer = call(lib.file_open_callback, *arguments, c_options(options))
    return File._owned(pointer, lib.file_close, reader)


def _is_path(source: object) -> bool:
    return isinstance(source, (str, bytes, os.PathLike))


def scan(*sources: StrPath | BinaryIO, options: Options | None = None) -> Scan:
    """Indexes files, folders, packages (wheels, .conda, tarballs, RPMs) and container images.

    Each source is a path, or a file object as for open_stream().
    """
    return scan_under(c_options(options), sources)


def scan_under(options: _native.Options | None, sources: Iterable[StrPath | BinaryIO]) -> Scan:
    readers: list[StreamReader] = []
    result = Scan._owned(call(lib.scan_new, options), lib.scan_free, readers)
    for are_paths, group in itertools.groupby(sources, _is_path):
        items: list[Any] = list(group)
        if are_paths:
            call(lib.scan_add_paths, result, c_strings(items), len(items))
            continue
        for reader in map(StreamReader, items):
            readers.append(reader)
            name = c_string(reader.name)
            call(lib.scan_add_callback, result, reader.function, None, reader.size, name)
    return result
