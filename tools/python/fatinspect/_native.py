"""The ctypes declarations for fatinspect.h. The tests compare them with the header."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint32, c_uint64
from ctypes import c_void_p as handle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

CHECK_RECORDS = 1 << 0
SKIP_EMBEDDED = 1 << 1
SKIP_PACKAGES = 1 << 2
SEARCH_COMPRESSED = 1 << 6
READ_HIDDEN = 1 << 21
PREFER_ARM = 1 << 22
JIT_FORCED = 1 << 0
JIT_DISABLED = 1 << 1
KEPT_OUTPUT = 16384
DEEP = 1 << 0
DEMANGLE = 1 << 1
QUICK = 1 << 4
ONLY_FAILING = 1 << 5
GATE_CHECK = 0
GATE_DIFF = 1
SLIM_IN_PLACE = 1 << 16
SLIM_DRY_RUN = 1 << 17
SLIM_COMPRESS = 1 << 18
SLIM_KEEP_PTX = 1 << 19
SLIM_NVIDIA = 1 << 20
PRECOMPILE_RETARGET = 1 << 23
AMOUNT_CUBINS = 0
AMOUNT_PTX_SIZE = 1
AMOUNT_RETARGETED = 2
AMOUNT_REFUSED = 3
AMOUNT_SECONDS = 4
KERNEL_CODE_SIZE = 0
KERNEL_REGISTERS = 1
KERNEL_SHARED = 2
KERNEL_LOCAL = 3
KERNEL_STACK = 4
KERNEL_CONSTANT = 5
KERNEL_MAX_THREADS = 7
TEXT_SIZE = 2048

handles = POINTER(handle)
strings = POINTER(c_char_p)
error = POINTER(handle)
ReadFunction = ctypes.CFUNCTYPE(c_int, c_uint64, handle, c_size_t, handle)
ProgressFunction = ctypes.CFUNCTYPE(c_bool, c_char_p, c_uint64, c_uint64, handle)
RunFunction = ctypes.CFUNCTYPE(c_int, strings, c_char_p, handle, c_size_t, handle)


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("flags", c_uint32),
        ("jobs", c_uint32),
        ("max_image_size", c_uint64),
        ("max_total_size", c_uint64),
        ("max_member_size", c_uint64),
        ("max_entries", c_uint64),
        ("max_depth", c_uint64),
        ("max_name_length", c_uint64),
        ("max_demangled_size", c_uint64),
        ("include", strings),
        ("exclude", strings),
        ("progress", handle),
        ("progress_data", handle),
        ("platform", c_char_p),
        ("tag", c_char_p),
    )


class Resources(ctypes.Structure):
    _fields_ = (
        ("function", c_char_p),
        ("registers", c_uint64),
        ("shared", c_uint64),
        ("local", c_uint64),
        ("global", c_uint64),
        ("stack", c_int64),
        ("textures", c_uint64),
        ("surfaces", c_uint64),
        ("samplers", c_uint64),
        ("bank_count", c_size_t),
        ("bank_numbers", POINTER(c_uint)),
        ("bank_sizes", POINTER(c_uint64)),
    )


ResourcesFunction = ctypes.CFUNCTYPE(c_bool, POINTER(Resources), handle)


class Diagnosis(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("flags", c_uint64),
        ("prefix", c_char_p),
        ("pid", c_uint64),
        ("devices", handles),
        ("device_count", c_size_t),
        ("error_text", c_char_p),
        ("options", POINTER(Options)),
        ("used", handle),
        ("python", c_char_p),
        ("run", handle),
    )


class Slimming(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("flags", c_uint64),
        ("path", c_char_p),
        ("output", c_char_p),
        ("devices", handles),
        ("device_count", c_size_t),
        ("options", POINTER(Options)),
    )


class Precompiling(ctypes.Structure):
    _fields_ = (
        *Slimming._fields_,
        ("ptxas", c_char_p),
        ("run", RunFunction),
        ("run_data", handle),
    )


# The result, then the arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "status_name": (c_char_p, c_int),
    "error_code": (c_int, handle),
    "error_message": (c_char_p, handle),
    "error_offset": (c_int64, handle),
    "error_free": (None, handle),
    "file_open": (handle, c_char_p, POINTER(Options), error),
    "file_open_memory": (handle, handle, c_size_t, c_char_p, POINTER(Options), error),
    "file_open_callback": (
        handle,
        ReadFunction,
        handle,
        c_uint64,
        c_char_p,
        POINTER(Options),
        error,
    ),
    "file_close": (None, handle),
    "file_path": (c_char_p, handle),
    "file_status": (c_int, handle),
    "file_error": (handle, handle),
    "file_format": (c_int, handle),
    "format_name": (c_char_p, c_int),
    "file_machine": (c_char_p, handle),
    "file_size": (c_uint64, handle),
    "file_fatbin": (handle, handle, c_size_t),
    "file_toolkit": (c_bool, handle, POINTER(c_uint), error),
    "file_quick_toolkit": (c_bool, handle, POINTER(c_uint), POINTER(c_bool), error),
    "file_other_gpu_code": (c_char_p, handle),
    "file_slimmed_for": (c_char_p, handle),
    "file_verify": (c_bool, handle, error),
    "role_name": (c_char_p, c_int),
    "kind_name": (c_char_p, c_int),
    "compression_name": (c_char_p, c_int),
    "fatbin_file": (handle, handle),
    "fatbin_index": (c_size_t, handle),
    "fatbin_offset": (c_uint64, handle),
    "fatbin_size": (c_uint64, handle),
    "fatbin_section": (c_char_p, handle),
    "fatbin_role": (c_int, handle),
    "fatbin_linked_into": (c_bool, handle, handles, error),
    "fatbin_image_count": (c_size_t, handle),
    "fatbin_image": (handle, handle, c_size_t),
    "image_fatbin": (handle, handle),
    "image_index": (c_size_t, handle),
    "image_kind": (c_int, handle),
    "image_target": (c_char_p, handle),
    "image_arch": (c_uint, handle),
    "image_ptx_version": (c_uint, handle),
    "image_compression": (c_int, handle),
    "image_stored_size": (c_uint64, handle),
    "image_size": (c_uint64, handle),
    "image_identifier": (c_char_p, handle),
    "image_made_by": (c_char_p, handle),
    "image_is_extractable": (c_bool, handle),
    "image_read": (handle, handle, POINTER(c_size_t), error),
    "scan_new": (handle, POINTER(Options), error),
    "scan_add_paths": (c_bool, handle, strings, c_size_t, error),
    "scan_add_callback": (c_bool, handle, ReadFunction, handle, c_uint64, c_char_p, error),
    "scan_free": (None, handle),
    "scan_file": (handle, handle, c_size_t),
    "scan_other_count": (c_size_t, handle),
    "default_jobs": (c_uint,),
    "scan_warning": (c_char_p, handle, c_size_t),
    "file_parent": (handle, handle),
    "file_member": (c_char_p, handle),
    "file_layer": (handle, handle),
    "file_hidden_by": (handle, handle),
    "scan_hidden_file": (handle, handle, c_size_t),
    "layer_number": (c_uint, handle),
    "layer_digest": (c_char_p, handle),
    "layer_command": (c_char_p, handle),
    "finding_layer": (handle, handle),
    "fact_layer": (handle, handle),
    "package_path": (c_char_p, handle),
    "package_parent": (handle, handle),
    "package_member": (c_char_p, handle),
    "known_gpu": (c_char_p, c_size_t),
    "device_new": (handle, c_char_p, error),
    "device_local": (handle, c_int, error),
    "device_local_count": (c_int, error),
    "device_free": (None, handle),
    "device_set_driver": (c_bool, handle, c_char_p, error),
    "device_set_jit": (None, handle, c_uint),
    "device_name": (c_char_p, handle),
    "device_target": (c_char_p, handle),
    "device_arch": (c_uint, handle),
    "device_generation": (c_char_p, handle),
    "device_machine": (c_char_p, handle),
    "device_driver": (c_uint, handle),
    "device_number": (c_int, handle),
    "driver_branch": (c_uint, c_uint),
    "verdict_name": (c_char_p, c_int),
    "reason_name": (c_char_p, c_int),
    "choose_image": (c_int, handles, POINTER(c_size_t), c_int, c_char_p, handle, handles, error),
    "file_answer": (handle, handle, handle, c_uint, error),
    "fatbin_answer": (handle, handle, handle, c_uint, error),
    "image_answer": (handle, handle, handle, c_uint, error),
    "answer_free": (None, handle),
    "answer_verdict": (c_int, handle),
    "works_name": (c_char_p, c_int),
    "answer_works": (c_int, handle),
    "answer_works_from": (c_uint, handle),
    "scan_outcome": (handle, handle, handle, c_uint, error),
    "report_outcome": (handle, handle, c_size_t),
    "outcome_free": (None, handle),
    "outcome_works": (c_int, handle),
    "outcome_works_from": (c_uint, handle),
    "outcome_jit_size": (c_uint64, handle),
    "outcome_intent": (c_int, handle),
    "outcome_part": (handle, handle, c_size_t),
    "outcome_name": (c_char_p, handle),
    "outcome_file": (handle, handle),
    "outcome_error": (handle, handle),
    "answer_runs": (c_bool, handle),
    "answer_reason": (c_int, handle),
    "answer_has_blocker": (c_bool, handle, c_int),
    "answer_cuda_error": (c_int, handle),
    "answer_image": (handle, handle),
    "answer_oldest_driver": (c_uint, handle),
    "answer_is_exact": (c_bool, handle),
    "answer_driver_helps": (c_bool, handle),
    "answer_is_specialised": (c_bool, handle),
    "answer_jit_size": (c_uint64, handle),
    "answer_links_again": (c_bool, handle),
    "answer_counts_fatbin": (c_bool, handle, c_size_t),
    "answer_damage": (handle, handle),
    "answer_why": (c_char_p, handle, c_char_p, c_size_t),
    "answer_advice": (c_char_p, handle, c_char_p, c_size_t),
    "answer_fatbin": (handle, handle, c_size_t),
    "answer_name_gaps": (c_bool, handle, error),
    "answer_gap": (handle, handle, c_size_t),
    "gap_label": (c_char_p, handle),
    "gap_answer": (handle, handle),
    "gap_fatbin_count": (c_size_t, handle),
    "gap_kernel": (c_char_p, handle, c_size_t),
    "gap_short_list": (c_char_p, handle),
    "gap_source": (c_char_p, handle, c_size_t),
    "gap_unnamed_count": (c_size_t, handle),
    "gap_why": (c_char_p, handle, c_char_p, c_size_t),
    "intent_name": (c_char_p, c_int),
    "evidence_name": (c_char_p, c_int),
    "answer_intent": (c_int, handle),
    "answer_evidence": (c_int, handle),
    "scan_bundle": (handle, handle, c_size_t),
    "file_bundle": (handle, handle),
    "bundle_name": (c_char_p, handle),
    "bundle_file": (handle, handle, c_size_t),
    "bundle_intent": (c_bool, handle, handle, handle, error),
    "fatbin_source": (c_bool, handle, c_uint, POINTER(c_char_p), error),
    "file_main_targets": (c_bool, handle, c_char_p, c_size_t, error),
    "file_summary": (handle, handle, handle, c_uint, error),
    "summary_free": (None, handle),
    "summary_oldest_driver": (c_uint, handle),
    "summary_is_exact": (c_bool, handle),
    "summary_group": (handle, handle, c_size_t),
    "gpu_group_generation": (c_char_p, handle),
    "gpu_group_verdict": (c_int, handle),
    "gpu_group_works": (c_int, handle),
    "gpu_group_intent": (c_int, handle),
    "gpu_group_is_wrong_host": (c_bool, handle),
    "gpu_group_device": (handle, handle, c_size_t),
    "fatbin_kernels": (handle, handle, handles, c_size_t, c_uint, error),
    "catalog_free": (None, handle),
    "catalog_kernel": (handle, handle, c_size_t, c_size_t),
    "catalog_is_complete": (c_bool, handle),
    "catalog_unread_ptx": (c_size_t, handle),
    "catalog_error": (handle, handle, c_size_t),
    "kernel_name": (c_char_p, handle),
    "kernel_demangled": (c_char_p, handle),
    "kernel_family": (c_char_p, handle),
    "kernel_image": (handle, handle),
    "kernel_property": (c_int64, handle, c_int),
    "kernel_is_stub": (c_bool, handle),
    "kernel_unresolved": (c_char_p, handle),
    "kernel_answer": (handle, handle, c_size_t),
    "kernel_is_primary": (c_bool, handle, c_size_t),
    "kernel_counts": (c_bool, handle, c_size_t),
    "severity_name": (c_char_p, c_int),
    "report_free": (None, handle),
    "report_passed": (c_bool, handle),
    "report_finding": (handle, handle, c_size_t),
    "finding_code": (c_char_p, handle),
    "finding_severity": (c_int, handle),
    "finding_is_accepted": (c_bool, handle),
    "finding_file": (handle, handle),
    "finding_path": (c_char_p, handle),
    "finding_subject": (c_char_p, handle),
    "finding_message": (c_char_p, handle),
    "finding_remedy": (c_char_p, handle),
    "finding_kernels": (handle, handle),
    "finding_intent": (c_int, handle),
    "finding_evidence": (c_int, handle),
    "finding_error": (handle, handle),
    "finding_package": (c_char_p, handle),
    "finding_root": (c_int64, handle),
    "diagnose": (handle, POINTER(Diagnosis), handles, error),
    "survey_device": (handle, handle, c_size_t),
    "survey_cause_count": (c_size_t, handle),
    "survey_error": (c_char_p, handle),
    "survey_headline": (c_char_p, handle),
    "survey_conclusion": (c_char_p, handle),
    "survey_fact": (handle, handle, c_size_t),
    "topic_name": (c_char_p, c_int),
    "fact_topic": (c_int, handle),
    "fact_path": (c_char_p, handle),
    "fact_package": (c_char_p, handle),
    "fact_note": (c_char_p, handle),
    "fact_toolkit": (c_uint, handle),
    "fact_works": (c_int, handle, c_size_t),
    "fact_verdict": (c_int, handle, c_size_t),
    "check": (handle, handle, handle, error),
    "report_write_baseline": (c_bool, handle, c_char_p, error),
    "diff_with_policy": (handle, handle, handle, handle, error),
    "finding_is_on_device": (c_bool, handle, c_size_t),
    "figure_name": (c_char_p, c_int),
    "report_change": (handle, handle, c_size_t),
    "report_code_sizes": (c_bool, handle, POINTER(c_uint64), POINTER(c_uint64)),
    "change_file": (handle, handle),
    "change_kernel": (c_char_p, handle),
    "change_demangled": (c_char_p, handle),
    "change_source": (c_char_p, handle),
    "change_old_target": (c_char_p, handle),
    "change_new_target": (c_char_p, handle),
    "change_old": (c_int64, handle, c_int),
    "change_new": (c_int64, handle, c_int),
    "config_open": (handle, c_char_p, error),
    "config_free": (None, handle),
    "config_value": (c_char_p, handle, c_int, c_char_p, c_size_t),
    "config_options": (POINTER(Options), handle, c_int),
    "config_new": (handle, error),
    "config_set": (c_bool, handle, c_char_p, c_char_p, error),
    "config_add_device": (c_bool, handle, handle, error),
    "config_use_trace": (c_bool, handle, handle, error),
    "config_policy_for": (handle, handle, c_int, handle, error),
    "config_write_first": (c_bool, handle, handles, c_size_t, c_char_p, error),
    "fleet_open": (handle, c_char_p, error),
    "fleet_free": (None, handle),
    "fleet_device": (handle, handle, c_size_t),
    "device_fleet_count": (c_size_t, handle),
    "kernel_max_threads": (c_int64, handle, c_size_t),
    "kernel_blocks_per_sm": (c_int64, handle, c_size_t),
    "kernel_stored_size": (c_uint64, handle),
    "image_walk_resources": (c_bool, handle, ResourcesFunction, handle, error),
    "save": (c_bool, c_char_p, handle, c_size_t, c_uint, error),
    "recorder_new": (handle, strings, error),
    "recorder_variable": (c_char_p, handle, c_size_t),
    "recorder_set_error_output": (None, handle, handle, c_size_t),
    "recorder_finish": (handle, handle, c_int, POINTER(Options), error),
    "recorder_free": (None, handle),
    "trace_open": (handle, c_char_p, POINTER(Options), error),
    "trace_json": (handle, handle, error),
    "trace_free": (None, handle),
    "trace_command": (c_char_p, handle, c_size_t),
    "trace_status": (c_bool, handle, POINTER(c_int)),
    "trace_device": (handle, handle, c_size_t),
    "trace_report": (handle, handle),
    "trace_file": (handle, handle, c_size_t),
    "trace_library": (handle, handle, c_size_t),
    "trace_error_output": (c_char_p, handle),
    "traced_library_name": (c_char_p, handle),
    "traced_library_asker": (c_char_p, handle),
    "traced_library_path": (c_char_p, handle),
    "traced_file_path": (c_char_p, handle),
    "traced_file_package": (c_char_p, handle),
    "traced_file_loader": (c_char_p, handle),
    "traced_file_is_run_time": (c_bool, handle),
    "traced_file_launches": (c_uint64, handle),
    "traced_file_jit_nanoseconds": (c_uint64, handle),
    "traced_file_kernel": (handle, handle, c_size_t),
    "traced_kernel_name": (c_char_p, handle),
    "traced_kernel_demangled": (c_char_p, handle),
    "traced_kernel_source": (c_char_p, handle),
    "traced_kernel_device": (handle, handle),
    "traced_kernel_verdict": (c_int, handle),
    "traced_kernel_launches": (c_uint64, handle),
    "traced_kernel_is_stub": (c_bool, handle),
    "traced_kernel_cuda_error": (c_int, handle),
    "traced_kernel_is_reached": (c_bool, handle),
    "slim": (handle, POINTER(Slimming), error),
    "slim_outcome_name": (c_char_p, c_int),
    "slimmed_free": (None, handle),
    "slimmed_part": (handle, handle, c_size_t),
    "slimmed_warning": (c_char_p, handle, c_size_t),
    "slimmed_path": (c_char_p, handle),
    "slimmed_outcome": (c_int, handle),
    "slimmed_note": (c_char_p, handle),
    "slimmed_error": (handle, handle),
    "slimmed_old_size": (c_uint64, handle),
    "slimmed_new_size": (c_uint64, handle),
    "slimmed_closed_saving": (c_uint64, handle),
    "slimmed_is_estimate": (c_bool, handle),
    "slimmed_needed_driver": (c_uint, handle),
    "precompile": (handle, POINTER(Precompiling), error),
    "slimmed_amount": (c_uint64, handle, c_int),
    "slimmed_compiler": (c_char_p, handle, c_size_t),
    "slimmed_works": (handle, handle, c_size_t),
}


def _load() -> SimpleNamespace:
    """A wheel has the library beside this file. Elsewhere, the installed one is used."""
    bundled = Path(__file__).with_name("libfatinspect.so")
    try:
        library = ctypes.CDLL(str(bundled) if bundled.exists() else "libfatinspect.so.1")
    except OSError as cause:
        raise ImportError(f"cannot load libfatinspect: {cause}") from cause
    functions = {name: library[f"fatinspect_{name}"] for name in PROTOTYPES}
    for name, (result, *arguments) in PROTOTYPES.items():
        functions[name].restype = result
        functions[name].argtypes = arguments
    return SimpleNamespace(**functions)


lib = _load()
free = ctypes.CDLL(None).free
free.restype = None
free.argtypes = [handle]
