/* Which GPUs a file runs on, generation by generation. All of this is since 1.1. */
#ifndef FATINSPECT_SUMMARY_H
#define FATINSPECT_SUMMARY_H

#include "works.h"

FATINSPECT_BEGIN_C

/** A file's verdicts on the capabilities of all known products. */
typedef struct fatinspect_summary fatinspect_summary;
/** Capabilities of one generation that get the same verdict, intent and answer. */
typedef struct fatinspect_gpu_group fatinspect_gpu_group;

/**
 * Judges a file for each fatinspect_known_gpu(), with the driver and the JIT switches of
 * `settings`, whose own GPU does not matter. If that is NULL, each GPU has the newest driver that
 * drives it. `flags` is 0 or FATINSPECT_QUICK.
 */
FATINSPECT_API fatinspect_summary *fatinspect_file_summary(const fatinspect_file *file,
                                                           const fatinspect_device *settings,
                                                           unsigned flags,
                                                           fatinspect_error **error);
/**
 * Writes the targets that most of a file's kernels have, as "sm_70 sm_75 compute_75", cut to
 * `size`. If no target is so common, it writes them all.
 */
FATINSPECT_API bool fatinspect_file_main_targets(const fatinspect_file *file, char *buffer,
                                                 size_t size, fatinspect_error **error);
/** Frees a summary, with its groups and their devices. */
FATINSPECT_API void fatinspect_summary_free(fatinspect_summary *summary);

/**
 * The CUDA version of the oldest driver with which it runs, at least in part, on some GPU; 0 if it
 * runs on none. A newer GPU can need a newer one: see fatinspect_answer_oldest_driver().
 */
FATINSPECT_API unsigned fatinspect_summary_oldest_driver(const fatinspect_summary *summary);
/** False if that is only a lower bound: see fatinspect_answer_is_exact(). */
FATINSPECT_API bool fatinspect_summary_is_exact(const fatinspect_summary *summary);
/** One group of GPUs. They come oldest generation first, and those of Jetson modules last. */
FATINSPECT_API const fatinspect_gpu_group *
fatinspect_summary_group(const fatinspect_summary *summary, size_t index);

/** Such as "Hopper". Jetson modules of every generation count as "Jetson". */
FATINSPECT_API const char *fatinspect_gpu_group_generation(const fatinspect_gpu_group *group);
/** The file's verdict on each of its devices. */
FATINSPECT_API fatinspect_verdict fatinspect_gpu_group_verdict(const fatinspect_gpu_group *group);
/** The worst intent among the file's gaps on each of its devices. */
FATINSPECT_API fatinspect_intent fatinspect_gpu_group_intent(const fatinspect_gpu_group *group);
/** Whether the file works on each of its devices. Since 1.2. */
FATINSPECT_API fatinspect_works fatinspect_gpu_group_works(const fatinspect_gpu_group *group);
/** Whether its products all have Arm processors, and the file is for another. */
FATINSPECT_API bool fatinspect_gpu_group_is_wrong_host(const fatinspect_gpu_group *group);
/** One of its capabilities, as the device that was judged. Each group has at least one. */
FATINSPECT_API const fatinspect_device *
fatinspect_gpu_group_device(const fatinspect_gpu_group *group, size_t index);

FATINSPECT_END_C

#endif
