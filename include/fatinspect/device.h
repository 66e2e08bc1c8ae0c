/* GPUs and their drivers, named or local. */
#ifndef FATINSPECT_DEVICE_H
#define FATINSPECT_DEVICE_H

#include "error.h"

FATINSPECT_BEGIN_C

/** A GPU, its driver and its JIT switches. A named GPU and a local one are judged alike. */
typedef struct fatinspect_device fatinspect_device;

/** Flags of fatinspect_device_set_jit(). */
enum {
    FATINSPECT_JIT_FORCED = 1 << 0,  /**< As under CUDA_FORCE_PTX_JIT=1. */
    FATINSPECT_JIT_DISABLED = 1 << 1 /**< As under CUDA_DISABLE_PTX_JIT=1. */
};

/**
 * Describes a GPU by capability ("sm_90", "9.0"), by name ("H100", "NVIDIA GeForce RTX 3090"), or
 * by its line from nvidia-smi or lspci. A word that is not understood is an error, and the error
 * for an ambiguous name lists the candidates. "H100@535" also sets the driver; until one is set,
 * the newest that drives this GPU is assumed.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_new(const char *gpu, fatinspect_error **error);
/**
 * Describes a GPU by its compute capability, such as 9 and 0. `driver` is the CUDA version that
 * cuDriverGetVersion() gives, such as 12040, or 0 for the newest that drives this GPU. Since 1.2.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_from_numbers(int major, int minor, int driver,
                                                                 fatinspect_error **error);
/**
 * Describes local GPU `number`, as CUDA counts them, with its driver and the JIT switches in the
 * environment. Fails with FATINSPECT_NO_DRIVER or FATINSPECT_NO_DEVICE, and a message that says
 * what to do.
 *
 * It asks NVML, so that a child which you fork later can still use CUDA. It asks the driver itself
 * if CUDA has been started already, or if NVML cannot settle the answer, as with mixed GPUs, a
 * Jetson or a cuda-compat driver. That calls cuInit(), but makes no context. docs/c-api.md lists
 * the cases.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_local(int number, fatinspect_error **error);
/** How many local GPUs there are. Returns 0 only on failure, as above. */
FATINSPECT_API int fatinspect_device_local_count(fatinspect_error **error);
/**
 * Starts CUDA in this process with cuInit(), so that the driver itself describes the local GPUs
 * from then on. That also shows a driver that does not start. Fails as above. Since 1.2.
 */
FATINSPECT_API bool fatinspect_start_cuda(fatinspect_error **error);
/** A copy of a device, such as a borrowed one, that is yours. Since 1.1. */
FATINSPECT_API fatinspect_device *fatinspect_device_copy(const fatinspect_device *device,
                                                         fatinspect_error **error);
/** Frees a device. */
FATINSPECT_API void fatinspect_device_free(fatinspect_device *device);

/**
 * Sets the driver by its own version ("535.104.05", "570"), also as Windows or a Linux package
 * gives it; by its CUDA version ("12.4"); by a Jetson's release ("JetPack 6.2", "L4T 36.4"); or
 * from the heading of nvidia-smi.
 */
FATINSPECT_API bool fatinspect_device_set_driver(fatinspect_device *device, const char *driver,
                                                 fatinspect_error **error);
/** Replaces its JIT switches with `flags`: FATINSPECT_JIT_FORCED, FATINSPECT_JIT_DISABLED or 0. */
FATINSPECT_API void fatinspect_device_set_jit(fatinspect_device *device, unsigned flags);

/** Its product name where one is known, else the same as its target. */
FATINSPECT_API const char *fatinspect_device_name(const fatinspect_device *device);
/** Its capability as a target, such as "sm_90". */
FATINSPECT_API const char *fatinspect_device_target(const fatinspect_device *device);
/** Its capability as a number: 90 for 9.0. */
FATINSPECT_API unsigned fatinspect_device_arch(const fatinspect_device *device);
/** Its generation, such as "Hopper", or NULL for a capability that this version does not know. */
FATINSPECT_API const char *fatinspect_device_generation(const fatinspect_device *device);
/** Familiar GPUs of this capability, such as "H100, H200", or NULL. */
FATINSPECT_API const char *fatinspect_device_examples(const fatinspect_device *device);
/** Whether its capability is one that only Jetson modules have. */
FATINSPECT_API bool fatinspect_device_is_jetson(const fatinspect_device *device);
/**
 * "aarch64" if its name is that of a system with an Arm processor, such as a Jetson, GH200 or DGX
 * Spark. Else NULL: any host will do. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_device_machine(const fatinspect_device *device);
/** The CUDA version of its driver, or 0 if none was set. */
FATINSPECT_API unsigned fatinspect_device_driver(const fatinspect_device *device);
/** Its JIT switches, as flags. */
FATINSPECT_API unsigned fatinspect_device_jit(const fatinspect_device *device);
/** Its number as a local GPU, or -1. */
FATINSPECT_API int fatinspect_device_number(const fatinspect_device *device);

/** The capabilities of all known products, oldest generation first: "sm_30", "sm_32" and so on. */
FATINSPECT_API const char *fatinspect_known_gpu(size_t index);
/**
 * Describes the products of the fatinspect_known_gpu() with this index, so a Jetson has an Arm
 * host. Since 1.1.
 */
FATINSPECT_API fatinspect_device *fatinspect_device_of_known_gpu(size_t index,
                                                                 fatinspect_error **error);
/** The driver branch that brought a CUDA version (580 for 13000), or 0 if it is not known. */
FATINSPECT_API unsigned fatinspect_driver_branch(unsigned cuda_version);
/** What the CUDA runtime prints for an error that loading or launching can give, or NULL. */
FATINSPECT_API const char *fatinspect_cuda_error_text(int cuda_error);

FATINSPECT_END_C

#endif
