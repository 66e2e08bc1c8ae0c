"""Reads the GPU code in CUDA binaries, and says which GPUs it runs on.

    answer = fatinspect.open("libfoo.so").answer("RTX 3090")
    print(answer.verdict, answer.why)

Every fact comes from libfatinspect. An object keeps alive whatever it was made from, and is
released with its last reference, so there is nothing to close.
"""

from ._answers import Answer, FileAnswer, Gap
from ._devices import Device, local_devices
from ._enums import Severity, Status, Verdict
from ._files import Fatbin, File, Image, Kernel, Scan, open, open_bytes, scan
from ._handle import Error
from ._handle import version as _version
from ._options import Options
from ._reports import Finding, Report, check, diff

__version__ = _version()
__all__ = [
    "Answer",
    "Device",
    "Error",
    "Fatbin",
    "File",
    "FileAnswer",
    "Finding",
    "Gap",
    "Image",
    "Kernel",
    "Options",
    "Report",
    "Scan",
    "Severity",
    "Status",
    "Verdict",
    "check",
    "diff",
    "local_devices",
    "open",
    "open_bytes",
    "scan",
]
