/* Summaries: which GPU generations a file runs on. Since 1.1. */
#ifndef FATINSPECT_SUMMARY_H
#define FATINSPECT_SUMMARY_H

#include "works.h"

FATINSPECT_BEGIN_C

/** The verdicts of a file on the compute capabilities of all known products. */
typedef struct fatinspect_summary fatinspect_summary;
/** The compute capabilities of one generation that get the same verdict, intent and answer. */
typedef struct fatinspect_gpu_group fatinspect_gpu_group;

/**
 * Judges a file on each fatinspect_known_gpu(). The driver and the JIT switches come from
 * `settings`, and the GPU of `settings` is ignored. If `settings` is NULL, each GPU has the newest
 * driver that supports it. `flags` is 0 or FATINSPECT_QUICK.
 *
 * Returns NULL on failure. Free the result with fatinspect_summary_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_summary *fatinspect_file_summary(const fatinspect_file *file,
                                                           const fatinspect_device *settings,
                                                           unsigned flags,
                                                           fatinspect_error **error);
/**
 * Writes the targets that most of the file's kernels have to `buffer`, such as "sm_70 sm_75
 * compute_75". If no target is that common, writes all targets. A text that does not fit in `size`
 * bytes is cut.
 *
 * Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_file_main_targets(const fatinspect_file *file, char *buffer,
                                                 size_t size, fatinspect_error **error);
/** Frees a summary, with its groups and their devices. Accepts NULL. Since 1.1. */
FATINSPECT_API void fatinspect_summary_free(fatinspect_summary *summary);

/**
 * Gets the CUDA version of the oldest driver that runs at least a part of the file on some GPU.
 * Returns 0 if the file runs on no GPU. A newer GPU can need a newer driver: see
 * fatinspect_answer_oldest_driver().
 *
 * Since 1.1.
 */
FATINSPECT_API unsigned fatinspect_summary_oldest_driver(const fatinspect_summary *summary);
/**
 * Returns false if fatinspect_summary_oldest_driver() may be too old. See
 * fatinspect_answer_is_exact(). Since 1.1.
 */
FATINSPECT_API bool fatinspect_summary_is_exact(const fatinspect_summary *summary);
/**
 * Gets one group of GPUs. The oldest generation comes first, and Jetson modules come last. Returns
 * NULL if `index` is past the end. The result lives as long as `summary`. Since 1.1.
 */
FATINSPECT_API const fatinspect_gpu_group *
fatinspect_summary_group(const fatinspect_summary *summary, size_t index);

/**
 * Gets the generation, such as "Hopper". All Jetson modules have the generation "Jetson". The
 * result lives as long as `group`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_gpu_group_generation(const fatinspect_gpu_group *group);
/** Gets the file's verdict on the group's devices. Since 1.1. */
FATINSPECT_API fatinspect_verdict fatinspect_gpu_group_verdict(const fatinspect_gpu_group *group);
/** Gets the worst intent of the file's gaps on the group's devices. Since 1.1. */
FATINSPECT_API fatinspect_intent fatinspect_gpu_group_intent(const fatinspect_gpu_group *group);
/** Says whether the file works on the group's devices. Since 1.2. */
FATINSPECT_API fatinspect_works fatinspect_gpu_group_works(const fatinspect_gpu_group *group);
/**
 * Returns true if all the group's products have Arm processors, and the file is for another
 * processor. Since 1.1.
 */
FATINSPECT_API bool fatinspect_gpu_group_is_wrong_host(const fatinspect_gpu_group *group);
/**
 * Gets the device that was judged for one compute capability of the group. Each group has at least
 * one device. Returns NULL if `index` is past the end. The result lives as long as `group`.
 * Since 1.1.
 */
FATINSPECT_API const fatinspect_device *
fatinspect_gpu_group_device(const fatinspect_gpu_group *group, size_t index);

FATINSPECT_END_C

#endif
