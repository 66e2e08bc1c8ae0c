/* Devices: GPUs and their drivers. A device is a GPU that you name, or a GPU of this machine. */
#ifndef FATINSPECT_DEVICE_H
#define FATINSPECT_DEVICE_H

#include "error.h"

FATINSPECT_BEGIN_C

/**
 * A GPU, its driver and its JIT switches. Named GPUs and local GPUs are judged by the same rules.
 */
typedef struct fatinspect_device fatinspect_device;

/** Flags of fatinspect_device_set_jit(). */
enum {
    FATINSPECT_JIT_FORCED = 1 << 0,  /**< As under CUDA_FORCE_PTX_JIT=1. */
    FATINSPECT_JIT_DISABLED = 1 << 1 /**< As under CUDA_DISABLE_PTX_JIT=1. */
};

/**
 * Creates a device from a text. This needs no driver and no GPU. The text is one of these:
 * - A compute capability: "sm_90", "9.0".
 * - A product, which may be a virtual GPU: "H100", "2x 3090ti", "GRID A100D-3-40C".
 * - A line from nvidia-smi, `nvidia-smi -L` or lspci: "GPU 0: Tesla T4 (UUID: ...)".
 *
 * "H100@535" also sets the driver. Until a driver is set, the newest driver that supports the GPU
 * is assumed: 470 for Kepler, and 580 for Maxwell to Volta.
 *
 * The call fails if any word is not understood. For an ambiguous name, the error lists the
 * candidates.
 *
 * Returns NULL on failure. Free the result with fatinspect_device_free().
 */
FATINSPECT_API fatinspect_device *fatinspect_device_new(const char *gpu, fatinspect_error **error);
/**
 * Creates a device from a compute capability, such as 9 and 0. `driver` is a CUDA version as
 * cuDriverGetVersion() gives it, such as 12040. Give 0 for the newest driver that supports the GPU.
 * Returns NULL on failure. Free the result with fatinspect_device_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_from_numbers(int major, int minor, int driver,
                                                                 fatinspect_error **error);
/**
 * Creates a device for local GPU `number`, with its driver and the JIT switches of the environment.
 * GPUs are numbered as in CUDA. The error is FATINSPECT_NO_DRIVER or FATINSPECT_NO_DEVICE, with a
 * message that says what to do.
 *
 * The call asks NVML and does not start CUDA, so a child process that you fork later can still use
 * CUDA. If this process has already started CUDA, the call asks the driver. Sometimes NVML is not
 * enough, for example with mixed GPUs, a Jetson or a cuda-compat driver. The call then uses
 * cuInit(), but creates no context. docs/c-api.md lists all such cases.
 *
 * Returns NULL on failure. Free the result with fatinspect_device_free().
 */
FATINSPECT_API fatinspect_device *fatinspect_device_local(int number, fatinspect_error **error);
/**
 * Counts the local GPUs. Returns 0 only on failure, with the errors of fatinspect_device_local().
 */
FATINSPECT_API int fatinspect_device_local_count(fatinspect_error **error);
/**
 * Starts CUDA in this process with cuInit(). After this call, the library asks the driver about
 * local GPUs, not NVML. Use it to find out whether the driver starts. The tool's commands
 * `devices`, `doctor` and `smoke` always do this. The errors are those of
 * fatinspect_device_local().
 *
 * Returns false on failure. Since 1.2.
 */
FATINSPECT_API bool fatinspect_start_cuda(fatinspect_error **error);
/**
 * Copies a device. Use it to keep a borrowed device. Returns NULL on failure. Free the result with
 * fatinspect_device_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_copy(const fatinspect_device *device,
                                                         fatinspect_error **error);
/** Frees a device. Accepts NULL. */
FATINSPECT_API void fatinspect_device_free(fatinspect_device *device);

/**
 * Sets the driver of a device from a text. The text is one of these:
 * - The driver's version, also from a Linux package or from Windows: "535.104.05", "570",
 *   "535-server", "31.0.15.3623".
 * - The driver's CUDA version: "12.2", "12020".
 * - The heading of nvidia-smi: "Driver Version: 535.104.05 CUDA Version: 12.2". The CUDA version in
 *   the heading is used.
 * - The release of a Jetson: "JetPack 6.2", "L4T R36.4", or the first line of
 *   /etc/nv_tegra_release.
 *
 * Some texts give only a range of CUDA versions. Examples are "JetPack 6", a release that is newer
 * than our tables, and Orin's "540.4.0", which has been seen with CUDA 12.3 to 12.6. A verdict that
 * depends on the exact version is then unknown.
 *
 * The call fails if any word is not understood.
 *
 * Returns false on failure.
 */
FATINSPECT_API bool fatinspect_device_set_driver(fatinspect_device *device, const char *driver,
                                                 fatinspect_error **error);
/** Replaces the JIT switches with `flags`: FATINSPECT_JIT_FORCED, FATINSPECT_JIT_DISABLED or 0. */
FATINSPECT_API void fatinspect_device_set_jit(fatinspect_device *device, unsigned flags);

/**
 * Gets the product name. If that is not known, gets the target. The result lives as long as
 * `device`.
 */
FATINSPECT_API const char *fatinspect_device_name(const fatinspect_device *device);
/**
 * Gets the compute capability as a target, such as "sm_90". The result lives as long as `device`.
 */
FATINSPECT_API const char *fatinspect_device_target(const fatinspect_device *device);
/** Gets the compute capability as a number: 90 for 9.0. */
FATINSPECT_API unsigned fatinspect_device_arch(const fatinspect_device *device);
/**
 * Gets the generation, such as "Hopper". Returns NULL if the library does not know the capability.
 * The result lives as long as `device`.
 */
FATINSPECT_API const char *fatinspect_device_generation(const fatinspect_device *device);
/**
 * Gets well-known GPUs with the same capability, such as "H100, H200", or NULL. The result lives as
 * long as `device`.
 */
FATINSPECT_API const char *fatinspect_device_examples(const fatinspect_device *device);
/** Returns true if only Jetson modules have this compute capability. */
FATINSPECT_API bool fatinspect_device_is_jetson(const fatinspect_device *device);
/**
 * Returns "aarch64" if the device is named as a system with an Arm processor: a Jetson, GH200,
 * GB200, GB300, T4G or DGX Spark. An x86-64 file does not run there. Otherwise returns NULL, which
 * means any host processor. A compute capability alone says nothing about the host.
 *
 * The result lives as long as `device`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_device_machine(const fatinspect_device *device);
/** Gets the CUDA version of the driver, or 0 if no driver was set. */
FATINSPECT_API unsigned fatinspect_device_driver(const fatinspect_device *device);
/** Gets the JIT switches, as flags. */
FATINSPECT_API unsigned fatinspect_device_jit(const fatinspect_device *device);
/** Gets the number of a local GPU. Returns -1 for any other device. */
FATINSPECT_API int fatinspect_device_number(const fatinspect_device *device);

/**
 * Lists the compute capabilities of all known products, oldest generation first: "sm_30", "sm_32"
 * and so on. Returns NULL if `index` is past the end. The string is static.
 */
FATINSPECT_API const char *fatinspect_known_gpu(size_t index);
/**
 * Creates a device for the real products of fatinspect_known_gpu(index). So the device for a
 * Jetson's capability has an Arm host. The tool uses such devices for the summary's list of GPUs,
 * for `size`, and for a `diff` without GPUs.
 *
 * Returns NULL on failure. Free the result with fatinspect_device_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_of_known_gpu(size_t index,
                                                                 fatinspect_error **error);
/** Gets the first driver branch that has a CUDA version: 580 for 13000. Returns 0 if not known. */
FATINSPECT_API unsigned fatinspect_driver_branch(unsigned cuda_version);
/**
 * Gets the text that the CUDA runtime prints for an error of loading or launching. Returns NULL for
 * other errors. The string is static.
 */
FATINSPECT_API const char *fatinspect_cuda_error_text(int cuda_error);

FATINSPECT_END_C

#endif
