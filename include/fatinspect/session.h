/* Sessions: try kernels on a real GPU. */
#ifndef FATINSPECT_SESSION_H
#define FATINSPECT_SESSION_H

#include "kernel.h"

FATINSPECT_BEGIN_C

/*
 * These functions give a file's GPU code to the driver. Bad code can crash or hang the driver, and
 * a failed launch makes CUDA unusable for the whole process. So call them in a separate process, as
 * fatinspect-smoke does. Only one thread at a time may use a session and its modules.
 */

/** The library's own CUDA context on a local GPU. It is current only during the library's calls. */
typedef struct fatinspect_session fatinspect_session;
/** A fatbin that was given to the driver. The driver may have refused it. */
typedef struct fatinspect_module fatinspect_module;
/** The result of trying one kernel. */
typedef struct fatinspect_trial fatinspect_trial;

/**
 * Creates a context on local GPU `number`. The error is FATINSPECT_CUDA_FAILED, or one of the
 * errors of fatinspect_device_local(). Returns NULL on failure. Free the result with
 * fatinspect_session_close().
 */
FATINSPECT_API fatinspect_session *fatinspect_session_open(int number, fatinspect_error **error);
/** Returns false after an error that makes CUDA unusable in this process. */
FATINSPECT_API bool fatinspect_session_is_sound(fatinspect_session *session);
/**
 * Returns true if fatinspect_module_load() can make the driver link code again. That needs driver
 * 525. An older driver gets only the linked fatbin, although the CUDA runtime would give it more.
 *
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_session_can_link(const fatinspect_session *session);
/** Closes a session. Free its modules first. Accepts NULL. */
FATINSPECT_API void fatinspect_session_close(fatinspect_session *session);

/**
 * Loads a fatbin in the same way as the CUDA runtime. If the fatbin is part of a device link, the
 * whole link is loaded. The call succeeds even if the driver refuses the fatbin: see
 * fatinspect_module_cuda_error().
 *
 * Returns NULL on failure. Free the result with fatinspect_module_free().
 */
FATINSPECT_API fatinspect_module *fatinspect_module_load(fatinspect_session *session,
                                                         const fatinspect_fatbin *fatbin,
                                                         fatinspect_error **error);
/** Unloads and frees a module. Accepts NULL. */
FATINSPECT_API void fatinspect_module_free(fatinspect_module *module);
/** Gets the CUDA error with which the driver refused the module, or 0 if the module loaded. */
FATINSPECT_API int fatinspect_module_cuda_error(const fatinspect_module *module);
/**
 * Gets the error log of the JIT compiler. It may be empty. The result lives as long as `module`.
 */
FATINSPECT_API const char *fatinspect_module_log(const fatinspect_module *module);
/** Counts the kernels that the driver finds in the module. Returns -1 with drivers before 550. */
FATINSPECT_API int64_t fatinspect_module_kernel_count(const fatinspect_module *module);
/**
 * Gets the driver's name for one kernel of the module. Returns NULL if `index` is past the end. The
 * result lives as long as `module`.
 */
FATINSPECT_API const char *fatinspect_module_kernel(const fatinspect_module *module, size_t index);

/** One argument of a launch. Unlike the other structs, this struct will never get more fields. */
typedef struct fatinspect_argument {
    const void *value; /**< The bytes of a value, or NULL for a zeroed buffer on the GPU. */
    size_t size;       /**< The size of the value or of the buffer. */
    /** After the launch, receives the first `result_size` bytes of the buffer. */
    void *result;
    size_t result_size;
} fatinspect_argument;

/** A real launch. A dimension of the grid or block that is 0 counts as 1. */
typedef struct fatinspect_launch {
    size_t size;
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_size; /**< Dynamic shared memory. */
    const fatinspect_argument *arguments;
    size_t argument_count;
} fatinspect_launch;

/**
 * Checks a launch against the kernel's parameters, launch bounds and cluster size. Returns false,
 * with an error, if the launch does not match.
 */
FATINSPECT_API bool fatinspect_launch_check(const fatinspect_launch *launch,
                                            const fatinspect_kernel *kernel,
                                            fatinspect_error **error);

/**
 * Loads a kernel completely, and makes the driver validate a launch of it. No GPU code runs.
 * `kernel` gives the required block and cluster size, and may be NULL. The call succeeds even if
 * the driver refuses the kernel: see fatinspect_trial_cuda_error().
 *
 * Returns NULL on failure. Free the result with fatinspect_trial_free().
 */
FATINSPECT_API fatinspect_trial *fatinspect_module_rehearse(fatinspect_module *module,
                                                            const char *name,
                                                            const fatinspect_kernel *kernel,
                                                            fatinspect_error **error);
/**
 * Like fatinspect_module_rehearse(), and then runs the kernel and waits for it. The call fails if
 * fatinspect_launch_check() fails. Returns NULL on failure. Free the result with
 * fatinspect_trial_free().
 */
FATINSPECT_API fatinspect_trial *fatinspect_module_launch(fatinspect_module *module,
                                                          const fatinspect_kernel *kernel,
                                                          const fatinspect_launch *launch,
                                                          fatinspect_error **error);
/** Frees a trial. Accepts NULL. */
FATINSPECT_API void fatinspect_trial_free(fatinspect_trial *trial);

/** The steps of a trial, in order. */
typedef enum fatinspect_stage {
    FATINSPECT_STAGE_NONE = 0,
    /** With drivers before 470, this is the last stage, even if there is no error. */
    FATINSPECT_STAGE_LOADED = 1,
    FATINSPECT_STAGE_REHEARSED = 2,
    FATINSPECT_STAGE_LAUNCHED = 3
} fatinspect_stage;

/** What the driver reports about a loaded kernel. */
typedef enum fatinspect_attribute {
    FATINSPECT_ATTRIBUTE_MAX_THREADS = 0,
    FATINSPECT_ATTRIBUTE_SHARED = 1,
    FATINSPECT_ATTRIBUTE_CONSTANT = 2,
    FATINSPECT_ATTRIBUTE_LOCAL = 3,
    FATINSPECT_ATTRIBUTE_REGISTERS = 4,
    FATINSPECT_ATTRIBUTE_VIRTUAL_ARCH = 5,
    FATINSPECT_ATTRIBUTE_ARCH = 6
} fatinspect_attribute;

/** Gets the stable name of a stage, such as "rehearsed". The string is static. */
FATINSPECT_API const char *fatinspect_stage_name(fatinspect_stage stage);
/** Gets the last stage that the kernel passed. */
FATINSPECT_API fatinspect_stage fatinspect_trial_stage(const fatinspect_trial *trial);
/** Gets the CUDA error that stopped the trial, or 0. */
FATINSPECT_API int fatinspect_trial_cuda_error(const fatinspect_trial *trial);
/** Gets an attribute of the kernel. Returns -1 if the kernel did not load. */
FATINSPECT_API int64_t fatinspect_trial_attribute(const fatinspect_trial *trial,
                                                  fatinspect_attribute attribute);

FATINSPECT_END_C

#endif
