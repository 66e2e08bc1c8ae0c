/* Adding machine code to binaries, compiled from their own PTX. All of this is since 1.2. */
#ifndef FATINSPECT_PRECOMPILE_H
#define FATINSPECT_PRECOMPILE_H

#include "slim.h"
#include "works.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_precompiling. */
enum {
    /** Replace each file, and update the RECORD or conda record that lists it. */
    FATINSPECT_PRECOMPILE_IN_PLACE = FATINSPECT_SLIM_IN_PLACE,
    /** Compile and write nothing, and tell what would be done. */
    FATINSPECT_PRECOMPILE_DRY_RUN = FATINSPECT_SLIM_DRY_RUN,
    /** Also change NVIDIA's closed libraries, whose terms forbid that. */
    FATINSPECT_PRECOMPILE_NVIDIA = FATINSPECT_SLIM_NVIDIA,
    /**
     * Where a GPU has no code, also try PTX with an `a` or `f` target of an earlier GPU. The
     * authors of that code never ran it on the later GPU.
     */
    FATINSPECT_PRECOMPILE_RETARGET = 1 << 23
};

/**
 * Runs ptxas or nvlink for the library, which never starts a process itself.
 *
 * `command` is ended by NULL, and starts with the program's absolute path. Run it in `folder`, and
 * wait for it. Put the start of what it writes to stdout and stderr into `output`, as a string that
 * fits in `size` bytes. Return its exit status, or a negative number if it could not be started or
 * was killed.
 *
 * Up to `jobs` threads call this at once. They block all signals, so unblock them in the child.
 */
typedef int (*fatinspect_run_fn)(const char *const *command, const char *folder, char *output,
                                 size_t size, void *data);

/** What to precompile. It takes just one of `output`, in place, and a dry run. */
typedef struct fatinspect_precompiling {
    size_t size;
    uint64_t flags;
    const char *path;   /**< As in fatinspect_slimming. */
    const char *output; /**< As in fatinspect_slimming. */
    /** At least one. If a device has a driver, older drivers need not go on working on that GPU. */
    const fatinspect_device *const *devices;
    size_t device_count;
    const fatinspect_options *options; /**< What its patterns leave out stays as it is. */
    /** The ptxas to use. With NULL, the toolkits and the packages of pip and conda are searched. */
    const char *ptxas;
    fatinspect_run_fn run; /**< Required. A dry run uses it only to ask for versions. */
    void *run_data;
} fatinspect_precompiling;

/**
 * Adds a cubin to each fatbin whose PTX one of the devices would compile, and returns what became
 * of the input. Read and free that with the functions of slim.h and those below.
 *
 * Files are written and proved as by fatinspect_slim(). Every GPU and driver that ran a file still
 * does. A file stays as it is, and fails with FATINSPECT_NOT_COMPILED, if no ptxas fits it or if
 * ptxas refuses its PTX. If the work is stopped or fails, the same call goes on where it ended.
 */
FATINSPECT_API fatinspect_slimmed *
fatinspect_precompile(const fatinspect_precompiling *precompiling, fatinspect_error **error);

/** What precompiling did, or in a dry run would do. */
typedef enum fatinspect_amount {
    FATINSPECT_AMOUNT_CUBINS = 0,     /**< The cubins that were added. */
    FATINSPECT_AMOUNT_PTX_SIZE = 1,   /**< The expanded bytes of the PTX that they came from. */
    FATINSPECT_AMOUNT_RETARGETED = 2, /**< The PTX images that were compiled for a later GPU. */
    FATINSPECT_AMOUNT_REFUSED = 3,    /**< Those that ptxas did not accept for a later GPU. */
    FATINSPECT_AMOUNT_SECONDS = 4     /**< Of the whole input in a dry run: a guess at the time. */
} fatinspect_amount;

/** One amount, with those of its parts. 0 after slimming. */
FATINSPECT_API uint64_t fatinspect_slimmed_amount(const fatinspect_slimmed *slimmed,
                                                  fatinspect_amount amount);
/** A compiler that the run used, such as "ptxas 12.9.86 (/opt/cuda/bin/ptxas)". */
FATINSPECT_API const char *fatinspect_slimmed_compiler(const fatinspect_slimmed *slimmed,
                                                       size_t index);
/**
 * Whether the whole result works on the device with this index; in a dry run, whether it would. The
 * outcome has no parts, and the result owns it. NULL past the last device, if the input has no GPU
 * code, and after slimming.
 */
FATINSPECT_API const fatinspect_outcome *fatinspect_slimmed_works(const fatinspect_slimmed *slimmed,
                                                                  size_t device);

FATINSPECT_END_C

#endif
