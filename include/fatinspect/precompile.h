/* Precompiling: compile the PTX of a binary, and add the machine code to it. Since 1.2. */
#ifndef FATINSPECT_PRECOMPILE_H
#define FATINSPECT_PRECOMPILE_H

#include "slim.h"
#include "works.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_precompiling. */
enum {
    /** Replace each file, and update the RECORD or conda record that lists it. */
    FATINSPECT_PRECOMPILE_IN_PLACE = FATINSPECT_SLIM_IN_PLACE,
    /** Do not compile or write anything. Only report what would be done. */
    FATINSPECT_PRECOMPILE_DRY_RUN = FATINSPECT_SLIM_DRY_RUN,
    /** Also change NVIDIA's closed libraries. Their license terms forbid that. */
    FATINSPECT_PRECOMPILE_NVIDIA = FATINSPECT_SLIM_NVIDIA,
    /**
     * If a GPU has no code, also try PTX that has an `a` or `f` target for an older GPU. The
     * authors of that code never ran it on the newer GPU.
     */
    FATINSPECT_PRECOMPILE_RETARGET = 1 << 23
};

/**
 * Your function that runs ptxas or nvlink. The library never starts a process itself.
 *
 * `command` starts with the absolute path of the program, and is ended by NULL. Run the command in
 * `folder`, and wait for it. Put the start of its stdout and stderr into `output`, as a string of
 * at most `size` bytes including the NUL. Return the exit status. Return a negative number if the
 * command could not be started, or was killed.
 *
 * Up to `jobs` threads call this function at once. These threads block all signals, so unblock the
 * signals in the child process.
 */
typedef int (*fatinspect_run_fn)(const char *const *command, const char *folder, char *output,
                                 size_t size, void *data);

/**
 * What to precompile. Give exactly one of `output`, FATINSPECT_PRECOMPILE_IN_PLACE and
 * FATINSPECT_PRECOMPILE_DRY_RUN.
 */
typedef struct fatinspect_precompiling {
    size_t size;
    uint64_t flags;
    const char *path;   /**< As in fatinspect_slimming. */
    const char *output; /**< As in fatinspect_slimming. */
    /**
     * At least one device is required. If a device has a driver, the result may stop working with
     * older drivers on that GPU.
     */
    const fatinspect_device *const *devices;
    size_t device_count;
    /**
     * Files that the patterns of these options leave out are not changed. Set `jobs` to use more
     * than one core.
     */
    const fatinspect_options *options;
    /**
     * The ptxas to use. With NULL, the CUDA toolkits and the pip and conda packages are searched.
     */
    const char *ptxas;
    /** Required. A dry run uses it only to ask for version numbers. */
    fatinspect_run_fn run;
    void *run_data;
} fatinspect_precompiling;

/**
 * Adds a cubin to each fatbin whose PTX one of the devices would compile. Returns what happened to
 * the input. Read the result with the functions below and those of slim.h.
 *
 * Files are written and verified as by fatinspect_slim(). Every GPU and driver that ran a file
 * before still runs it. If no suitable ptxas is found for a file, or ptxas refuses its PTX, the
 * file is not changed and gets the error FATINSPECT_NOT_COMPILED. If the work is stopped or fails,
 * repeat the call to continue.
 *
 * Returns NULL on failure. Free the result with fatinspect_slimmed_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_slimmed *
fatinspect_precompile(const fatinspect_precompiling *precompiling, fatinspect_error **error);

/** Numbers that say what precompiling did, or what it would do in a dry run. */
typedef enum fatinspect_amount {
    FATINSPECT_AMOUNT_CUBINS = 0, /**< The cubins that were added. */
    /** The bytes of the PTX for those cubins, after decompression. */
    FATINSPECT_AMOUNT_PTX_SIZE = 1,
    /** The PTX images that were compiled for a newer GPU. */
    FATINSPECT_AMOUNT_RETARGETED = 2,
    /** The PTX images that ptxas did not accept for a newer GPU. */
    FATINSPECT_AMOUNT_REFUSED = 3,
    /** In a dry run: an estimate of the time for the whole input. */
    FATINSPECT_AMOUNT_SECONDS = 4
} fatinspect_amount;

/**
 * Gets one amount, including the amounts of all parts. Returns 0 for a result of slimming.
 * Since 1.2.
 */
FATINSPECT_API uint64_t fatinspect_slimmed_amount(const fatinspect_slimmed *slimmed,
                                                  fatinspect_amount amount);
/**
 * Gets one compiler that was used, such as "ptxas 12.9.86 (/opt/cuda/bin/ptxas)". Returns NULL if
 * `index` is past the end. The result lives as long as `slimmed`. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_slimmed_compiler(const fatinspect_slimmed *slimmed,
                                                       size_t index);
/**
 * Gets whether the whole result works on device number `device`. In a dry run, gets whether it
 * would work. The outcome has no parts. Returns NULL if `device` is past the end, if the input has
 * no GPU code, and for a result of slimming.
 *
 * The result lives as long as `slimmed`. Since 1.2.
 */
FATINSPECT_API const fatinspect_outcome *fatinspect_slimmed_works(const fatinspect_slimmed *slimmed,
                                                                  size_t device);

FATINSPECT_END_C

#endif
