#include "core/target/cuda_error.h"

#include "core/base/array.h"

static const struct cuda_error_facts errors[] = {
    {1, "invalid argument", "INVALID_VALUE", "InvalidValue"},
    {2, "out of memory", "OUT_OF_MEMORY", "MemoryAllocation"},
    {3, "initialization error", "NOT_INITIALIZED", "InitializationError"},
    {34, "CUDA driver is a stub library", "STUB_LIBRARY", "StubLibrary"},
    {35, "CUDA driver version is insufficient for CUDA runtime version", NULL,
     "InsufficientDriver"},
    {36, "API call is not supported in the installed CUDA driver", "CALL_REQUIRES_NEWER_DRIVER",
     "CallRequiresNewerDriver"},
    {46, "CUDA-capable device(s) is/are busy or unavailable", "DEVICE_UNAVAILABLE",
     "DevicesUnavailable"},
    {98, "invalid device function", NULL, "InvalidDeviceFunction"},
    {100, "no CUDA-capable device is detected", "NO_DEVICE", "NoDevice"},
    {200, "device kernel image is invalid", "INVALID_IMAGE", "InvalidKernelImage"},
    {209, "no kernel image is available for execution on the device", "NO_BINARY_FOR_GPU",
     "NoKernelImageForDevice"},
    {218, "a PTX JIT compilation failed", "INVALID_PTX", "InvalidPtx"},
    {221, "PTX JIT compiler library not found", "JIT_COMPILER_NOT_FOUND", "JitCompilerNotFound"},
    {222, "the provided PTX was compiled with an unsupported toolchain.", "UNSUPPORTED_PTX_VERSION",
     "UnsupportedPtxVersion"},
    {223, "PTX JIT compilation was disabled", "JIT_COMPILATION_DISABLED", "JitCompilationDisabled"},
    {226, "Invalid access of peer GPU memory over nvlink or a hardware error", "CONTAINED",
     "Contained"},
    {227, "Loader version is insufficient for fatbin", "INSUFFICIENT_LOADER_VERSION",
     "InsufficientLoaderVersion"},
    {300, "device kernel image is invalid", "INVALID_SOURCE", "InvalidSource"},
    {301, "file not found", "FILE_NOT_FOUND", "FileNotFound"},
    {500, "named symbol not found", "NOT_FOUND", "SymbolNotFound"},
    {700, "an illegal memory access was encountered", "ILLEGAL_ADDRESS", "IllegalAddress"},
    {701, "too many resources requested for launch", "LAUNCH_OUT_OF_RESOURCES",
     "LaunchOutOfResources"},
    {702, "the launch timed out and was terminated", "LAUNCH_TIMEOUT", "LaunchTimeout"},
    {710, "device-side assert triggered", "ASSERT", "Assert"},
    {714, "hardware stack error", "HARDWARE_STACK_ERROR", "HardwareStackError"},
    {715, "an illegal instruction was encountered", "ILLEGAL_INSTRUCTION", "IllegalInstruction"},
    {716, "misaligned address", "MISALIGNED_ADDRESS", "MisalignedAddress"},
    {717, "operation not supported on global/shared address space", "INVALID_ADDRESS_SPACE",
     "InvalidAddressSpace"},
    {718, "invalid program counter", "INVALID_PC", "InvalidPc"},
    {719, "unspecified launch failure", "LAUNCH_FAILED", "LaunchFailure"},
    {721, "tensor memory not completely freed", "TENSOR_MEMORY_LEAK", "TensorMemoryLeak"},
    {801, "operation not supported", "NOT_SUPPORTED", "NotSupported"},
    {802, "system not yet initialized", "SYSTEM_NOT_READY", "SystemNotReady"},
    {803, "system has unsupported display driver / cuda driver combination",
     "SYSTEM_DRIVER_MISMATCH", "SystemDriverMismatch"},
    {804, "forward compatibility was attempted on non supported HW",
     "COMPAT_NOT_SUPPORTED_ON_DEVICE", "CompatNotSupportedOnDevice"},
    {911, "an async error has occured in external entity outside of CUDA", "EXTERNAL_DEVICE",
     "ExternalDevice"},
    {912, "a kernel launch error has occurred due to cluster misconfiguration",
     "INVALID_CLUSTER_SIZE", "InvalidClusterSize"},
    {999, "unknown error", "UNKNOWN", "Unknown"},
};

const struct cuda_error_facts *fatinspect_cuda_error_at(size_t index)
{
    return index < COUNT_OF(errors) ? &errors[index] : NULL;
}

const char *fatinspect_cuda_error_text(int cuda_error)
{
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == cuda_error)
            return errors[i].text;
    return NULL;
}
