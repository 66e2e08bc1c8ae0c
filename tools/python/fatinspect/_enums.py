"""The enums. Each member is equal to the string that the JSON output uses for it."""

from enum import Enum


class _Name(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class Status(_Name):
    OK = "ok"
    NO_GPU_CODE = "no-gpu-code"
    DAMAGED = "damaged"
    UNSUPPORTED = "unsupported"
    OVER_LIMIT = "over-limit"
    UNREADABLE = "unreadable"
    UNWRITABLE = "unwritable"
    NO_MEMORY = "no-memory"
    INVALID_ARGUMENT = "invalid-argument"
    STOPPED = "stopped"
    NO_DRIVER = "no-driver"
    NO_DEVICE = "no-device"
    CUDA_FAILED = "cuda-failed"
    NOT_COMPILED = "not-compiled"


class Verdict(_Name):
    UNKNOWN = "unknown"
    NONE = "none"
    PARTIAL = "partial"
    JIT = "jit"
    NATIVE = "native"


class Works(_Name):
    """Whether code works on a GPU. It is true only where a check passes."""

    UNSURE = "unsure"
    NO = "no"
    NOT_NEEDED = "not-needed"
    AFTER_JIT = "after-jit"
    YES = "yes"

    def __bool__(self) -> bool:
        return self.value not in ("unsure", "no")


class Severity(_Name):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"


class Intent(_Name):
    INTENDED = "intended"
    UNDECIDED = "undecided"
    FAULT = "fault"


class SlimOutcome(_Name):
    SLIMMED = "slimmed"
    UNCHANGED = "unchanged"
    CLOSED = "closed"
    UNSAFE = "unsafe"
    FAILED = "failed"
    PRECOMPILED = "precompiled"
