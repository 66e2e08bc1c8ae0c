/* Rewriting binaries, so that they keep only the code that some GPUs load. All since 1.1. */
#ifndef FATINSPECT_SLIM_H
#define FATINSPECT_SLIM_H

#include "device.h"
#include "options.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_slimming. */
enum {
    /** Replace each file, and update the RECORD or conda record that lists it. */
    FATINSPECT_SLIM_IN_PLACE = 1 << 16,
    /** Write nothing, and give the sizes that would result. */
    FATINSPECT_SLIM_DRY_RUN = 1 << 17,
    /** Store images with zstd, which takes driver 550. Refused for a device with an older one. */
    FATINSPECT_SLIM_COMPRESS = 1 << 18,
    /** Also keep each fatbin's newest PTX, for later GPUs. */
    FATINSPECT_SLIM_KEEP_PTX = 1 << 19,
    /** Also change NVIDIA's closed libraries, whose terms forbid that. */
    FATINSPECT_SLIM_NVIDIA = 1 << 20
};

enum {
    /** The CUDA version of the oldest driver that reads compressed images. */
    FATINSPECT_SLIM_COMPRESS_DRIVER = 12040
};

/** What to slim. It takes just one of `output`, in place, and a dry run. */
typedef struct fatinspect_slimming {
    size_t size;
    uint64_t flags;
    const char *path; /**< A binary, a static archive, a wheel or a folder. */
    /** For a file: a file to write, or a folder to write it into. For a folder: a new or empty
     * folder. An unrelated file is never replaced. */
    const char *output;
    /** With none, every image stays, and FATINSPECT_SLIM_COMPRESS is needed. */
    const fatinspect_device *const *devices;
    size_t device_count;
    const fatinspect_options *options; /**< What its patterns leave out stays as it is. */
} fatinspect_slimming;

/** What became of a file. Unless it is slimmed or precompiled, it stays as it was, or is copied. */
typedef enum fatinspect_slim_outcome {
    FATINSPECT_SLIM_OUTCOME_SLIMMED = 0,
    FATINSPECT_SLIM_OUTCOME_UNCHANGED = 1, /**< There was nothing to gain. */
    FATINSPECT_SLIM_OUTCOME_CLOSED = 2,    /**< See FATINSPECT_SLIM_NVIDIA. */
    FATINSPECT_SLIM_OUTCOME_UNSAFE = 3,    /**< It cannot be changed safely. */
    FATINSPECT_SLIM_OUTCOME_FAILED = 4, /**< It could not be read, compiled, proved or replaced. */
    FATINSPECT_SLIM_OUTCOME_PRECOMPILED = 5 /**< By fatinspect_precompile(). Since 1.2. */
} fatinspect_slim_outcome;

/** The input, or a file in it that has GPU code or could not be read. */
typedef struct fatinspect_slimmed fatinspect_slimmed;

/**
 * Returns what became of the input. Each new file is opened and proved before it gets its name:
 * every device has the same verdict and the same code from every fatbin, and the host code is the
 * same. Nothing is left in `output` if it cannot be written, or if a lone file fails. In place,
 * each file is old or new whenever the work ends. To stop it cleanly, use the progress callback.
 * If the process was killed, the same call finishes the work. Installers' caches are left whole.
 */
FATINSPECT_API fatinspect_slimmed *fatinspect_slim(const fatinspect_slimming *slimming,
                                                   fatinspect_error **error);
/** Frees what fatinspect_slim() returned, with its parts. */
FATINSPECT_API void fatinspect_slimmed_free(fatinspect_slimmed *slimmed);

/** One of the files of a folder, or of the members of a wheel or an archive. */
FATINSPECT_API const fatinspect_slimmed *fatinspect_slimmed_part(const fatinspect_slimmed *slimmed,
                                                                 size_t index);
/** What the run skipped, as fatinspect_scan_warning() gives it. Those files stay as they are. */
FATINSPECT_API const char *fatinspect_slimmed_warning(const fatinspect_slimmed *slimmed,
                                                      size_t index);
/** Its path in the input, as fatinspect_file_path() gives it. */
FATINSPECT_API const char *fatinspect_slimmed_path(const fatinspect_slimmed *slimmed);
/** What has parts is slimmed, or precompiled, if any of them is. */
FATINSPECT_API fatinspect_slim_outcome
fatinspect_slimmed_outcome(const fatinspect_slimmed *slimmed);
/** A stable name, such as "unchanged". */
FATINSPECT_API const char *fatinspect_slim_outcome_name(fatinspect_slim_outcome outcome);
/** Why it was not changed, or what else its user should know. May be NULL. */
FATINSPECT_API const char *fatinspect_slimmed_note(const fatinspect_slimmed *slimmed);
/** Its own error, or else the first of any part's. NULL if there is none. */
FATINSPECT_API const fatinspect_error *fatinspect_slimmed_error(const fatinspect_slimmed *slimmed);
/** Its size before; for a folder, that of all its files. */
FATINSPECT_API uint64_t fatinspect_slimmed_old_size(const fatinspect_slimmed *slimmed);
/** Its size afterwards. */
FATINSPECT_API uint64_t fatinspect_slimmed_new_size(const fatinspect_slimmed *slimmed);
/** What FATINSPECT_SLIM_NVIDIA would save besides. Members of wheels count as unpacked. */
FATINSPECT_API uint64_t fatinspect_slimmed_closed_saving(const fatinspect_slimmed *slimmed);
/** Whether its new size is a guess, as in a dry run that would compress or compile. */
FATINSPECT_API bool fatinspect_slimmed_is_estimate(const fatinspect_slimmed *slimmed);
/** The CUDA version of the driver that its new or newly compressed images need; 0 if it has none.
 */
FATINSPECT_API unsigned fatinspect_slimmed_needed_driver(const fatinspect_slimmed *slimmed);

FATINSPECT_END_C

#endif
