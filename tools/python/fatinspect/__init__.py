"""Reads the GPU code in CUDA binaries, and says which GPUs it works on.

    answer = fatinspect.ask("libfoo.so", "RTX 3090")
    print(answer.works, answer.why)

libfatinspect does all the work. Each object keeps the objects that it needs alive, and is
released with its last reference, so there is nothing to close.
"""

from ._answers import Answer, FileAnswer, Gap
from ._ask import Choice, ask, choose_image
from ._devices import Device, local_devices, open_fleet
from ._doctor import Diagnosis, Fact, doctor
from ._enums import Intent, Severity, SlimOutcome, Status, Verdict, Works
from ._files import (
    Bundle,
    Comparison,
    Fatbin,
    File,
    Image,
    Kernel,
    Package,
    Scan,
    open,
    open_bytes,
    open_stream,
    scan,
)
from ._gates import check, diff, write_config
from ._handle import Error
from ._handle import version as _version
from ._layers import Layer
from ._options import Options, default_jobs
from ._reports import Change, Finding, Report
from ._resources import Resources
from ._rewrite import Precompiled, Slimmed, precompile, slim
from ._summary import GpuGroup, Outcome, Summary
from ._trace import Trace, TracedFile, TracedKernel, TracedLibrary, open_trace, trace

__version__ = _version()
__all__ = [
    "Answer",
    "Bundle",
    "Change",
    "Choice",
    "Comparison",
    "Device",
    "Diagnosis",
    "Error",
    "Fact",
    "Fatbin",
    "File",
    "FileAnswer",
    "Finding",
    "Gap",
    "GpuGroup",
    "Image",
    "Intent",
    "Kernel",
    "Layer",
    "Options",
    "Outcome",
    "Package",
    "Precompiled",
    "Report",
    "Resources",
    "Scan",
    "Severity",
    "SlimOutcome",
    "Slimmed",
    "Status",
    "Summary",
    "Trace",
    "TracedFile",
    "TracedKernel",
    "TracedLibrary",
    "Verdict",
    "Works",
    "ask",
    "check",
    "choose_image",
    "default_jobs",
    "diff",
    "doctor",
    "local_devices",
    "open",
    "open_bytes",
    "open_fleet",
    "open_stream",
    "open_trace",
    "precompile",
    "scan",
    "slim",
    "trace",
    "write_config",
]
