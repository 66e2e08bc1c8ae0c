/* Whether GPU code runs on a device, why not, and what would help. */
#ifndef FATINSPECT_ANSWER_H
#define FATINSPECT_ANSWER_H

#include "device.h"
#include "fatbin.h"

FATINSPECT_BEGIN_C

/** Whether a file, fatbin, image or kernel runs on one device. */
typedef struct fatinspect_answer fatinspect_answer;

typedef enum fatinspect_verdict {
    FATINSPECT_VERDICT_UNKNOWN = 0, /**< The facts do not settle it. */
    FATINSPECT_VERDICT_NONE = 1,
    FATINSPECT_VERDICT_PARTIAL = 2, /**< Of files only: some fatbins load, and some do not. */
    FATINSPECT_VERDICT_JIT = 3,     /**< Runs once the driver has compiled PTX or linked it. */
    FATINSPECT_VERDICT_NATIVE = 4
} fatinspect_verdict;

/** Why a verdict is what it is. A value keeps its meaning for ever. */
typedef enum fatinspect_reason {
    FATINSPECT_REASON_CUBIN_FITS = 0,
    FATINSPECT_REASON_PTX_FITS = 1,
    FATINSPECT_REASON_JIT_FORCED = 2,
    FATINSPECT_REASON_NO_IMAGE = 3,
    FATINSPECT_REASON_LTO_ONLY = 4,
    FATINSPECT_REASON_PTX_TOO_NEW = 5,
    FATINSPECT_REASON_TOOLKIT_TOO_NEW = 6,
    FATINSPECT_REASON_ZSTD_UNSUPPORTED = 7,
    FATINSPECT_REASON_ENTRY_TOO_NEW = 8,
    FATINSPECT_REASON_DRIVER_PREDATES_GPU = 9,
    FATINSPECT_REASON_DRIVER_DROPPED_GPU = 10,
    FATINSPECT_REASON_JIT_DISABLED = 11,
    FATINSPECT_REASON_CUBINS_IGNORED = 12,
    FATINSPECT_REASON_PTX_HAS_BOM = 13,
    FATINSPECT_REASON_IMAGE_DAMAGED = 14,
    FATINSPECT_REASON_HEADER_MISMATCH = 15,
    FATINSPECT_REASON_KERNEL_MISSING = 16,
    FATINSPECT_REASON_UNRESOLVED_SYMBOL = 17,
    FATINSPECT_REASON_UNDECODED_ENTRY = 18,
    FATINSPECT_REASON_RULE_UNSETTLED = 19,
    FATINSPECT_REASON_DRIVER_UNSETTLED = 20,
    FATINSPECT_REASON_NEEDS_LINKING = 21,
    FATINSPECT_REASON_NO_GPU_CODE = 22,
    FATINSPECT_REASON_FILE_NOT_READ = 23,
    FATINSPECT_REASON_NO_KERNELS = 24,
    /* Since 1.1: */
    FATINSPECT_REASON_RELINKED = 25,
    FATINSPECT_REASON_LINK_INCOMPLETE = 26,
    FATINSPECT_REASON_LINK_TOO_NEW = 27,
    FATINSPECT_REASON_LINK_UNSETTLED = 28,
    FATINSPECT_REASON_STARTUP_FAILS = 29,
    FATINSPECT_REASON_PARAMETERS_TOO_LARGE = 30,
    FATINSPECT_REASON_WRONG_HOST = 31,
    FATINSPECT_REASON_NOT_DEVICE_LINKED = 32,
    FATINSPECT_REASON_PTX_HAS_CR = 33,
    FATINSPECT_REASON_BLOCK_TOO_LARGE = 34,
    FATINSPECT_REASON_CLUSTER_TOO_LARGE = 35,
    /* Since 1.2: */
    FATINSPECT_REASON_NOT_FOR_DRIVER = 36
} fatinspect_reason;

/** Flags for answers and kernel walks. */
enum {
    /**
     * For an answer: decode each chosen image, and trust it over its header. For a kernel walk:
     * decode every image whole to compare it with the chosen one.
     */
    FATINSPECT_DEEP = 1 << 0,
    /** For a kernel walk: fill in fatinspect_kernel_demangled(). */
    FATINSPECT_DEMANGLE = 1 << 1,
    /**
     * For a file's answer and its summary: read a cubin's toolkit only if that could change the
     * verdict. The verdict is the same, but see fatinspect_answer_is_exact(). Since 1.1.
     */
    FATINSPECT_QUICK = 1 << 4,
    /**
     * For a kernel walk with devices: leave the catalog of a fatbin empty where the fronts of its
     * images show that every kernel runs. That is many times as fast. Since 1.1.
     */
    FATINSPECT_ONLY_FAILING = 1 << 5
};

/** A stable name, such as "jit". */
FATINSPECT_API const char *fatinspect_verdict_name(fatinspect_verdict verdict);
/** A stable name, such as "ptx-too-new"; NULL past the last reason. */
FATINSPECT_API const char *fatinspect_reason_name(fatinspect_reason reason);

/**
 * Judges a file by its fatbins that hold kernels, and decides the intent of its gaps. For that it
 * may read the other files of its bundle. Every answer keeps a copy of the device.
 */
FATINSPECT_API fatinspect_answer *fatinspect_file_answer(const fatinspect_file *file,
                                                         const fatinspect_device *device,
                                                         unsigned flags, fatinspect_error **error);
/** Makes the driver's choice of an image. A fatbin of a device link is judged within that link. */
FATINSPECT_API fatinspect_answer *fatinspect_fatbin_answer(const fatinspect_fatbin *fatbin,
                                                           const fatinspect_device *device,
                                                           unsigned flags,
                                                           fatinspect_error **error);
/** Judges an image as if its fatbin held no other. */
FATINSPECT_API fatinspect_answer *fatinspect_image_answer(const fatinspect_image *image,
                                                          const fatinspect_device *device,
                                                          unsigned flags, fatinspect_error **error);
/**
 * Judges the kernel with this mangled name; the worst copy counts if several fatbins have one.
 * Fails with FATINSPECT_INVALID_ARGUMENT if there is none. This walks the file's kernels, so for
 * many names use fatinspect_file_walk_kernels().
 */
FATINSPECT_API fatinspect_answer *fatinspect_file_kernel_answer(const fatinspect_file *file,
                                                                const char *name,
                                                                const fatinspect_device *device,
                                                                unsigned flags,
                                                                fatinspect_error **error);
/** Frees an answer, with its gaps and the answers for its fatbins. */
FATINSPECT_API void fatinspect_answer_free(fatinspect_answer *answer);

/** Whether it runs, and how. */
FATINSPECT_API fatinspect_verdict fatinspect_answer_verdict(const fatinspect_answer *answer);
/** Whether the verdict is native or jit. */
FATINSPECT_API bool fatinspect_answer_runs(const fatinspect_answer *answer);
/** The main reason. Of several blockers, the one that a program would meet first. */
FATINSPECT_API fatinspect_reason fatinspect_answer_reason(const fatinspect_answer *answer);
/** Whether `reason` is among the things that stand in the way, or that leave the verdict open. */
FATINSPECT_API bool fatinspect_answer_has_blocker(const fatinspect_answer *answer,
                                                  fatinspect_reason reason);
/** The CUDA error to expect: 0 if it runs, -1 if that is not known. */
FATINSPECT_API int fatinspect_answer_cuda_error(const fatinspect_answer *answer);
/**
 * The image that the driver chooses, even if it then fails. NULL if none, and for a file. It is
 * also NULL for a fatbin whose code the driver takes from another fatbin of the same device link.
 */
FATINSPECT_API const fatinspect_image *fatinspect_answer_image(const fatinspect_answer *answer);
/** The CUDA version of the oldest driver that runs whatever can run on this GPU, or 0. */
FATINSPECT_API unsigned fatinspect_answer_oldest_driver(const fatinspect_answer *answer);
/**
 * False if FATINSPECT_QUICK left a chosen cubin unread, whose toolkit may need a newer driver than
 * fatinspect_answer_oldest_driver(). Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_is_exact(const fatinspect_answer *answer);
/** Whether a newer driver would make something run that does not now. */
FATINSPECT_API bool fatinspect_answer_driver_helps(const fatinspect_answer *answer);
/** Whether fatinspect_answer_intent() is FATINSPECT_INTENT_INTENDED. */
FATINSPECT_API bool fatinspect_answer_is_specialised(const fatinspect_answer *answer);
/** Expanded bytes of PTX that the driver must compile. */
FATINSPECT_API uint64_t fatinspect_answer_jit_size(const fatinspect_answer *answer);
/** Whether the driver links separately compiled code again, or tries to. Since 1.1. */
FATINSPECT_API bool fatinspect_answer_links_again(const fatinspect_answer *answer);
/** The first damage that FATINSPECT_DEEP found in a chosen image, or NULL. */
FATINSPECT_API const fatinspect_error *fatinspect_answer_damage(const fatinspect_answer *answer);

/** Enough room for any text of fatinspect_answer_why() and fatinspect_answer_advice(). */
#define FATINSPECT_TEXT_SIZE 2048

/** Writes why the verdict is what it is, with every blocker, cut to `size`. Returns `buffer`. */
FATINSPECT_API char *fatinspect_answer_why(const fatinspect_answer *answer, char *buffer,
                                           size_t size);
/** Writes what would help and what would not; empty for native. Returns `buffer`. */
FATINSPECT_API char *fatinspect_answer_advice(const fatinspect_answer *answer, char *buffer,
                                              size_t size);

/** In a file's answer: the answer for the fatbin with this index, whatever its role. */
FATINSPECT_API const fatinspect_answer *fatinspect_answer_fatbin(const fatinspect_answer *answer,
                                                                 size_t index);
/**
 * In a file's answer: whether the fatbin with this index counts toward it. Separately compiled code
 * lies in both a linked fatbin and relocatable ones, and only one copy counts. Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_counts_fatbin(const fatinspect_answer *answer, size_t index);
/** In a file's answer: whether any fatbin of this role counts toward it. */
FATINSPECT_API bool fatinspect_answer_counts_role(const fatinspect_answer *answer,
                                                  fatinspect_role role);
/** In a file's answer: false if no fatbin holds a kernel, so that all of them were judged. */
FATINSPECT_API bool fatinspect_answer_has_kernels(const fatinspect_answer *answer);

FATINSPECT_END_C

#endif
