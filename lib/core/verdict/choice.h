/*
 * Predicts which image of a fatbin the driver chooses, and whether that image loads. The result
 * depends only on the headers of the images and on the device.
 */
#pragma once

#include "core/image/code.h"
#include "core/index/file.h"
#include "core/target/device.h"

/* A bit for each fatinspect_reason. */
typedef uint64_t reason_set;

enum {
    MOST_REASONS = 64
};

#define REASON_BIT(reason) ((reason_set)1 << (reason))
#define BLOCKER(name) REASON_BIT(FATINSPECT_REASON_##name)

/* What a newer driver can lift. */
#define DRIVER_BLOCKERS                                                                            \
    (BLOCKER(PTX_TOO_NEW) | BLOCKER(TOOLKIT_TOO_NEW) | BLOCKER(ZSTD_UNSUPPORTED) |                 \
     BLOCKER(ENTRY_TOO_NEW) | BLOCKER(DRIVER_PREDATES_GPU) | BLOCKER(LINK_TOO_NEW) |               \
     BLOCKER(PARAMETERS_TOO_LARGE))

/* What machine code from the same PTX can lift. */
#define JIT_BLOCKERS                                                                               \
    (BLOCKER(PTX_TOO_NEW) | BLOCKER(JIT_DISABLED) | BLOCKER(ZSTD_UNSUPPORTED) |                    \
     BLOCKER(LINK_TOO_NEW) | BLOCKER(STARTUP_FAILS))

/* What only a build for the GPU can lift. */
#define LACK_OF_CODE                                                                               \
    (BLOCKER(NO_IMAGE) | BLOCKER(LTO_ONLY) | BLOCKER(NEEDS_LINKING) | BLOCKER(KERNEL_MISSING))

/* What keeps the host code itself from loading. */
#define HOST_BLOCKERS (BLOCKER(WRONG_HOST) | BLOCKER(NOT_DEVICE_LINKED))

/* What leaves a fatbin's verdict open. */
#define DOUBTS                                                                                     \
    (BLOCKER(UNDECODED_ENTRY) | BLOCKER(RULE_UNSETTLED) | BLOCKER(DRIVER_UNSETTLED) |              \
     BLOCKER(NEEDS_LINKING) | BLOCKER(LINK_UNSETTLED))

/* The code of a device link is stored in its output and in its inputs. Only one copy counts. */
enum link_part {
    NOT_IN_LINK,
    LINK_COUNTS,
    LINK_REPEATS
};

struct fatinspect_answer {
    const fatinspect_device *device;
    const fatinspect_fatbin *fatbin; /* for a file, one that shows what is wrong */
    const fatinspect_image *image;
    fatinspect_verdict verdict;
    fatinspect_reason reason;
    reason_set blockers;
    int cuda_error;
    unsigned oldest_driver;
    unsigned ptx_version, toolkit; /* what the driver has to cope with */
    /* The cubin that `toolkit` comes from, if only its header has been seen. */
    const fatinspect_image *unread_cubin;
    bool driver_helps;
    fatinspect_intent intent; /* these two are set by kernel/intent.c */
    fatinspect_evidence evidence;
    bool links_again;
    enum link_part link_part;
    const char *undefined_symbol; /* that makes the driver's link fail */
    uint64_t jit_size;
    fatinspect_error *damage;
    struct file_answer *whole;     /* for a file */
    const struct joint_gap *joint; /* if its words are to speak for several GPUs; else NULL */
};

enum {
    MOST_JOINT_GPUS = 24
};

/* The answers for one gap on several GPUs, which differ at most in their evidence. */
struct joint_gap {
    size_t count;
    const fatinspect_answer *answers[MOST_JOINT_GPUS];
};

/* What the choice is made from. See toolkits.h for what must have been read. */
struct question {
    const fatinspect_fatbin *fatbin;
    const fatinspect_device *device;
    const fatinspect_image *only; /* if set, the other images do not count */
    const struct target *without; /* if set, images of this target do not count */
};

fatinspect_answer fatinspect_choose(struct question question);
/* Whether a later entry displaces the best so far. Both are compatible with the GPU. */
bool fatinspect_target_beats(struct target later, struct target best, unsigned gpu);

/* What decoding a chosen image showed. */
struct inspection {
    const struct code *code;
    const fatinspect_error *failure; /* a content error, or NULL */
    bool zstd_failed;
};

/* Chooses again, now that the chosen `image` has been decoded. */
fatinspect_answer fatinspect_choose_inspected(struct question question,
                                              const fatinspect_image *image,
                                              struct inspection inspection);

/* Adds blockers, and sets the verdict, the reason and the CUDA error to match. */
void fatinspect_answer_block(fatinspect_answer *answer, reason_set blockers);

/* Raises the oldest driver to one for this CUDA version, and blocks an older one. */
void fatinspect_answer_require(fatinspect_answer *answer, unsigned cuda, reason_set blocker);
/* Whether all that blocks an answer would go with a newer driver for its GPU. */
bool fatinspect_newer_driver_lifts(const fatinspect_answer *answer);
/* Whether the driver would compile or link this code, and would run it if that were done for it. */
bool fatinspect_precompiling_helps(const fatinspect_answer *answer);
/* Whether the driver is too old for a cubin that precompiling added, but not for the file. */
bool fatinspect_is_precompiled_too_new(const fatinspect_answer *answer);

/* The driver that a device is judged with; `cuda` is 0 for one that is new enough for anything. */
static inline struct driver judged_driver(const fatinspect_device *device)
{
    if (device->driver.cuda || !device->facts)
        return device->driver;
    return (struct driver){.cuda = device->facts->last_driver};
}

static inline bool runs(fatinspect_verdict verdict)
{
    return verdict == FATINSPECT_VERDICT_NATIVE || verdict == FATINSPECT_VERDICT_JIT;
}

static inline bool is_intended(const fatinspect_answer *answer)
{
    return answer->intent == FATINSPECT_INTENT_INTENDED;
}

/* Whether the code was built with a toolkit from before its GPU. */
static inline bool predates_gpu(const fatinspect_answer *answer)
{
    const struct arch_facts *facts = answer->device->facts;
    return facts && answer->toolkit && answer->toolkit < facts->first_toolkit;
}
