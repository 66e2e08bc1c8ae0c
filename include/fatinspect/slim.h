/* Slimming: rewrite binaries so that they keep only the code that your GPUs load. Since 1.1. */
#ifndef FATINSPECT_SLIM_H
#define FATINSPECT_SLIM_H

#include "device.h"
#include "options.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_slimming. */
enum {
    /** Replace each file, and update the RECORD or conda record that lists it. */
    FATINSPECT_SLIM_IN_PLACE = 1 << 16,
    /** Do not write anything. Only report the new sizes. */
    FATINSPECT_SLIM_DRY_RUN = 1 << 17,
    /**
     * Compress the images with zstd. That needs driver 550, so the flag is refused if a device has
     * an older driver.
     */
    FATINSPECT_SLIM_COMPRESS = 1 << 18,
    /** Also keep the newest PTX of each fatbin, for newer GPUs. */
    FATINSPECT_SLIM_KEEP_PTX = 1 << 19,
    /** Also change NVIDIA's closed libraries. Their license terms forbid that. */
    FATINSPECT_SLIM_NVIDIA = 1 << 20
};

enum {
    /** The CUDA version of the oldest driver that reads compressed images. */
    FATINSPECT_SLIM_COMPRESS_DRIVER = 12040
};

/**
 * What to slim. Give exactly one of `output`, FATINSPECT_SLIM_IN_PLACE and FATINSPECT_SLIM_DRY_RUN.
 */
typedef struct fatinspect_slimming {
    size_t size;
    uint64_t flags;
    const char *path; /**< A binary, a static archive, a wheel or a folder. */
    /**
     * If `path` is a file: the file to write, or a folder to write it into. If `path` is a folder:
     * a new or empty folder. An unrelated file is never replaced.
     */
    const char *output;
    /** Without devices, every image is kept, and FATINSPECT_SLIM_COMPRESS is required. */
    const fatinspect_device *const *devices;
    size_t device_count;
    /** Files that the patterns of these options leave out are not changed. */
    const fatinspect_options *options;
} fatinspect_slimming;

/**
 * What happened to a file. A file that is not slimmed or precompiled is left or copied unchanged.
 */
typedef enum fatinspect_slim_outcome {
    FATINSPECT_SLIM_OUTCOME_SLIMMED = 0,
    FATINSPECT_SLIM_OUTCOME_UNCHANGED = 1, /**< There was nothing to gain. */
    /** It is one of NVIDIA's closed libraries. See FATINSPECT_SLIM_NVIDIA. */
    FATINSPECT_SLIM_OUTCOME_CLOSED = 2,
    FATINSPECT_SLIM_OUTCOME_UNSAFE = 3, /**< It cannot be changed safely. */
    /** It could not be read, compiled, verified or replaced. */
    FATINSPECT_SLIM_OUTCOME_FAILED = 4,
    FATINSPECT_SLIM_OUTCOME_PRECOMPILED = 5 /**< By fatinspect_precompile(). Since 1.2. */
} fatinspect_slim_outcome;

/**
 * The result for the whole input, or for one file in the input. Only files that have GPU code, or
 * could not be read, have a result.
 */
typedef struct fatinspect_slimmed fatinspect_slimmed;

/**
 * Slims the input, and returns what happened to it. Check fatinspect_slimmed_error() for files that
 * failed.
 *
 * Each new file is opened and verified before it gets its final name. Every device must get the
 * same verdict and the same code from every fatbin, and the host code must be the same.
 *
 * Nothing is left in `output` if `output` cannot be written, or if the input is a single file that
 * fails. In place, each file is always completely old or completely new. The caches of installers
 * are not changed.
 *
 * To stop the work cleanly, use the progress callback. If the process was killed, repeat the call
 * to finish the work.
 *
 * Returns NULL on failure. Free the result with fatinspect_slimmed_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_slimmed *fatinspect_slim(const fatinspect_slimming *slimming,
                                                   fatinspect_error **error);
/**
 * Frees the result of fatinspect_slim() or fatinspect_precompile(), with its parts. Accepts NULL.
 * Since 1.1.
 */
FATINSPECT_API void fatinspect_slimmed_free(fatinspect_slimmed *slimmed);

/**
 * Gets the result for one file of a folder, or for one member of a wheel or an archive. Returns
 * NULL if `index` is past the end. The result lives as long as `slimmed`. Since 1.1.
 */
FATINSPECT_API const fatinspect_slimmed *fatinspect_slimmed_part(const fatinspect_slimmed *slimmed,
                                                                 size_t index);
/**
 * Gets one line about a file that was skipped and not changed. See fatinspect_scan_warning().
 * Returns NULL if `index` is past the end. The result lives as long as `slimmed`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_slimmed_warning(const fatinspect_slimmed *slimmed,
                                                      size_t index);
/**
 * Gets the path in the input, in the same form as fatinspect_file_path(). The result lives as long
 * as `slimmed`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_slimmed_path(const fatinspect_slimmed *slimmed);
/**
 * Gets what happened. A result with parts counts as slimmed, or precompiled, if any part does.
 * Since 1.1.
 */
FATINSPECT_API fatinspect_slim_outcome
fatinspect_slimmed_outcome(const fatinspect_slimmed *slimmed);
/** Gets the stable name of an outcome, such as "unchanged". The string is static. Since 1.1. */
FATINSPECT_API const char *fatinspect_slim_outcome_name(fatinspect_slim_outcome outcome);
/**
 * Gets why the file was not changed, or something else that its user should know. May be NULL. The
 * result lives as long as `slimmed`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_slimmed_note(const fatinspect_slimmed *slimmed);
/**
 * Gets the result's own error, or otherwise the first error of its parts. Returns NULL if there is
 * no error. The result lives as long as `slimmed`. Since 1.1.
 */
FATINSPECT_API const fatinspect_error *fatinspect_slimmed_error(const fatinspect_slimmed *slimmed);
/**
 * Gets the size before the change, in bytes. For a folder, this is the size of all its files.
 * Since 1.1.
 */
FATINSPECT_API uint64_t fatinspect_slimmed_old_size(const fatinspect_slimmed *slimmed);
/** Gets the size after the change, in bytes. Since 1.1. */
FATINSPECT_API uint64_t fatinspect_slimmed_new_size(const fatinspect_slimmed *slimmed);
/**
 * Gets how many more bytes FATINSPECT_SLIM_NVIDIA would save. Members of wheels count with their
 * unpacked size. Since 1.1.
 */
FATINSPECT_API uint64_t fatinspect_slimmed_closed_saving(const fatinspect_slimmed *slimmed);
/**
 * Returns true if the new size is an estimate, as in a dry run that would compress or compile.
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_slimmed_is_estimate(const fatinspect_slimmed *slimmed);
/**
 * Gets the CUDA version of the driver that the new or newly compressed images need. Returns 0 if
 * there are no such images. Since 1.1.
 */
FATINSPECT_API unsigned fatinspect_slimmed_needed_driver(const fatinspect_slimmed *slimmed);

FATINSPECT_END_C

#endif
