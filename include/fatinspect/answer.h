/* Answers: whether GPU code runs on a device, why not, and what would help. */
#ifndef FATINSPECT_ANSWER_H
#define FATINSPECT_ANSWER_H

#include "device.h"
#include "fatbin.h"

FATINSPECT_BEGIN_C

/** The answer for one file, fatbin, image or kernel on one device. */
typedef struct fatinspect_answer fatinspect_answer;

/**
 * How much of the code loads. A correct library is often "partial", because some of its code is
 * only for other GPUs. To ask whether a file works, use fatinspect_answer_works().
 */
typedef enum fatinspect_verdict {
    FATINSPECT_VERDICT_UNKNOWN = 0, /**< The known facts are not enough to decide. */
    FATINSPECT_VERDICT_NONE = 1,    /**< No code loads. */
    /** For files only: some fatbins load, and some do not. */
    FATINSPECT_VERDICT_PARTIAL = 2,
    /** All code loads, after the driver has compiled PTX or linked the code. */
    FATINSPECT_VERDICT_JIT = 3,
    FATINSPECT_VERDICT_NATIVE = 4 /**< All code is machine code for the GPU. */
} fatinspect_verdict;

/**
 * The reason for a verdict. A value never changes its meaning. docs/verdicts.md explains each
 * reason and gives its CUDA error. The comments here add the special cases.
 */
typedef enum fatinspect_reason {
    FATINSPECT_REASON_CUBIN_FITS = 0,
    FATINSPECT_REASON_PTX_FITS = 1,
    FATINSPECT_REASON_JIT_FORCED = 2,
    /** The CUDA error is 209. It is 218 for bare PTX, and 500 in a device link. */
    FATINSPECT_REASON_NO_IMAGE = 3,
    /** The CUDA error is 209, or 500 in a device link. */
    FATINSPECT_REASON_LTO_ONLY = 4,
    FATINSPECT_REASON_PTX_TOO_NEW = 5,
    /**
     * The toolkit has a newer major version than the driver. Before CUDA 11, a newer minor version
     * also fails. The CUDA error is 35, or 200 for bare or embedded code.
     */
    FATINSPECT_REASON_TOOLKIT_TOO_NEW = 6,
    FATINSPECT_REASON_ZSTD_UNSUPPORTED = 7,
    /** The verdict is "jit" if the driver can use PTX instead, and otherwise "none". */
    FATINSPECT_REASON_ENTRY_TOO_NEW = 8,
    FATINSPECT_REASON_DRIVER_PREDATES_GPU = 9,
    FATINSPECT_REASON_DRIVER_DROPPED_GPU = 10,
    FATINSPECT_REASON_JIT_DISABLED = 11,
    /** The CUDA error is 209, or 500 in a device link. */
    FATINSPECT_REASON_CUBINS_IGNORED = 12,
    FATINSPECT_REASON_PTX_HAS_BOM = 13,
    /** Without FATINSPECT_DEEP, the damage may not be found. */
    FATINSPECT_REASON_IMAGE_DAMAGED = 14,
    FATINSPECT_REASON_HEADER_MISMATCH = 15, /**< Found only with FATINSPECT_DEEP. */
    /**
     * The host code registers the kernel, and other images have the kernel, but the chosen image
     * does not. This is also the reason if nvlink left the kernel out of the linked image.
     */
    FATINSPECT_REASON_KERNEL_MISSING = 16,
    /**
     * The kernel uses a symbol that its cubin does not define. A .cubin or .fatbin file has this
     * reason if all its kernels do so. The PTX of a .ptx or .fatbin file has this reason if any of
     * its code uses a function that it does not define. The CUDA error is then 218.
     */
    FATINSPECT_REASON_UNRESOLVED_SYMBOL = 17,
    FATINSPECT_REASON_UNDECODED_ENTRY = 18,
    /**
     * We do not know whether the GPU accepts the image. One example is an sm_80 cubin on Orin.
     * Another is an sm_87 cubin on Ada, which the linker accepts from CUDA 13.2 on.
     */
    FATINSPECT_REASON_RULE_UNSETTLED = 19,
    /** The driver is newer than our tables, or it is driver 590 and the code uses `--concat`. */
    FATINSPECT_REASON_DRIVER_UNSETTLED = 20,
    /**
     * The code is input for a linker. This is also the reason for an `-rdc` cubin that has data or
     * lacks a symbol. The driver may refuse the kernels of such a cubin, unless the host code links
     * the cubin first. That case is checked for a kernel, a .cubin file and a .fatbin file, and
     * with FATINSPECT_DEEP for any file.
     */
    FATINSPECT_REASON_NEEDS_LINKING = 21,
    FATINSPECT_REASON_NO_GPU_CODE = 22,
    FATINSPECT_REASON_FILE_NOT_READ = 23,
    /** The fatbins do not load, but have no kernels. Only device variables could fail. */
    FATINSPECT_REASON_NO_KERNELS = 24,
    /* Since 1.1: */
    FATINSPECT_REASON_RELINKED = 25,
    FATINSPECT_REASON_LINK_INCOMPLETE = 26,
    FATINSPECT_REASON_LINK_TOO_NEW = 27,
    /**
     * The answer depends on a source file, and the binary does not show which device link contains
     * that source. The source may also be in another file, as for the object that `nvcc -dlink`
     * writes.
     */
    FATINSPECT_REASON_LINK_UNSETTLED = 28,
    /**
     * Another fatbin has __managed__ variables, and does not load. The runtime of CUDA 13 loads
     * such fatbins when it starts. If that fails with error 222, 223 or 300, every later call gives
     * the same error, and no kernel of the file runs. With the runtimes of CUDA 12.4 to 12.9, only
     * the kernels of that fatbin fail. From 12.8 on, their error is 400.
     */
    FATINSPECT_REASON_STARTUP_FAILS = 29,
    FATINSPECT_REASON_PARAMETERS_TOO_LARGE = 30,
    FATINSPECT_REASON_WRONG_HOST = 31, /**< See fatinspect_device_machine(). */
    /** The dynamic loader cannot find the symbols __cudaRegisterLinkedBinary_*. */
    FATINSPECT_REASON_NOT_DEVICE_LINKED = 32,
    /** A CR without an LF does not end a `//` comment. */
    FATINSPECT_REASON_PTX_HAS_CR = 33,
    /** The CUDA error is 1, or 701 if the GPU has too few registers. */
    FATINSPECT_REASON_BLOCK_TOO_LARGE = 34,
    /** A cluster of 9 to 16 blocks counts as running, although the host code must enable it. */
    FATINSPECT_REASON_CLUSTER_TOO_LARGE = 35,
    /* Since 1.2: */
    FATINSPECT_REASON_NOT_FOR_DRIVER = 36,
    /** The PTX has 32-bit addresses, which sm_90 and newer GPUs do not support. */
    FATINSPECT_REASON_PTX_IS_32_BIT = 37
} fatinspect_reason;

/** Flags for answers and kernel walks. */
enum {
    /**
     * For an answer: decode each chosen image, and trust its content more than its header. For a
     * kernel walk: decode every image completely, to compare it with the chosen image.
     */
    FATINSPECT_DEEP = 1 << 0,
    /** For a kernel walk: demangle the names, for fatinspect_kernel_demangled(). */
    FATINSPECT_DEMANGLE = 1 << 1,
    /**
     * For the answer or the summary of a file: read the toolkit version of a cubin only if it could
     * change the verdict. The verdict stays the same, but see fatinspect_answer_is_exact().
     * Since 1.1.
     */
    FATINSPECT_QUICK = 1 << 4,
    /**
     * For a kernel walk with devices: leave the catalog of a fatbin empty if the first bytes of its
     * images show that every kernel runs. This is many times faster. Since 1.1.
     */
    FATINSPECT_ONLY_FAILING = 1 << 5
};

/** Gets the stable name of a verdict, such as "jit". The string is static. */
FATINSPECT_API const char *fatinspect_verdict_name(fatinspect_verdict verdict);
/**
 * Gets the stable name of a reason, such as "ptx-too-new". Returns NULL after the last reason. The
 * string is static.
 */
FATINSPECT_API const char *fatinspect_reason_name(fatinspect_reason reason);

/**
 * Judges a file on a device. The verdict comes from the fatbins that contain kernels. The call also
 * decides the intent of the file's gaps, and may read other files of the same bundle for that (see
 * intent.h).
 *
 * Every answer keeps a copy of the device. Free an answer before you close its file.
 *
 * Returns NULL on failure. Free the result with fatinspect_answer_free().
 */
FATINSPECT_API fatinspect_answer *fatinspect_file_answer(const fatinspect_file *file,
                                                         const fatinspect_device *device,
                                                         unsigned flags, fatinspect_error **error);
/**
 * Judges a fatbin: chooses an image in the same way as the driver. If the fatbin is part of a
 * device link, it is judged as a part of that link. Returns NULL on failure. Free the result with
 * fatinspect_answer_free().
 */
FATINSPECT_API fatinspect_answer *fatinspect_fatbin_answer(const fatinspect_fatbin *fatbin,
                                                           const fatinspect_device *device,
                                                           unsigned flags,
                                                           fatinspect_error **error);
/**
 * Judges an image as if it were the only image of its fatbin. Returns NULL on failure. Free the
 * result with fatinspect_answer_free().
 */
FATINSPECT_API fatinspect_answer *fatinspect_image_answer(const fatinspect_image *image,
                                                          const fatinspect_device *device,
                                                          unsigned flags, fatinspect_error **error);
/**
 * Judges the kernel with the mangled name `name`. If several fatbins have the kernel, the worst
 * copy counts. If no fatbin has it, the error is FATINSPECT_INVALID_ARGUMENT.
 *
 * Each call walks all kernels of the file. For many names, use fatinspect_file_walk_kernels().
 *
 * Returns NULL on failure. Free the result with fatinspect_answer_free().
 */
FATINSPECT_API fatinspect_answer *fatinspect_file_kernel_answer(const fatinspect_file *file,
                                                                const char *name,
                                                                const fatinspect_device *device,
                                                                unsigned flags,
                                                                fatinspect_error **error);
/** Frees an answer, with its gaps and the answers for its fatbins. Accepts NULL. */
FATINSPECT_API void fatinspect_answer_free(fatinspect_answer *answer);

/** Gets the verdict. */
FATINSPECT_API fatinspect_verdict fatinspect_answer_verdict(const fatinspect_answer *answer);
/**
 * Returns true if the verdict is "native" or "jit". Note that false does not mean "none": the
 * verdict can also be "partial" or "unknown".
 */
FATINSPECT_API bool fatinspect_answer_runs(const fatinspect_answer *answer);
/**
 * Gets the main reason. If there are several blockers, this is the blocker that a program meets
 * first.
 */
FATINSPECT_API fatinspect_reason fatinspect_answer_reason(const fatinspect_answer *answer);
/** Returns true if `reason` is a blocker: it stops the code, or makes the verdict unknown. */
FATINSPECT_API bool fatinspect_answer_has_blocker(const fatinspect_answer *answer,
                                                  fatinspect_reason reason);
/** Gets the CUDA error to expect. Returns 0 if the code runs, and -1 if the error is not known. */
FATINSPECT_API int fatinspect_answer_cuda_error(const fatinspect_answer *answer);
/**
 * Gets the image that the driver chooses, even if that image then fails. Returns NULL if the driver
 * chooses no image, and in the answer for a file. Also returns NULL if the driver takes this
 * fatbin's code from another fatbin of the same device link.
 *
 * The result lives as long as `answer`.
 */
FATINSPECT_API const fatinspect_image *fatinspect_answer_image(const fatinspect_answer *answer);
/**
 * Gets the CUDA version of the oldest driver that runs all the code that can run on this GPU, or 0.
 */
FATINSPECT_API unsigned fatinspect_answer_oldest_driver(const fatinspect_answer *answer);
/**
 * Returns false if a chosen cubin was not read because of FATINSPECT_QUICK. That cubin may need a
 * newer driver than fatinspect_answer_oldest_driver() says. Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_is_exact(const fatinspect_answer *answer);
/** Returns true if a newer driver would run some code that does not run now. */
FATINSPECT_API bool fatinspect_answer_driver_helps(const fatinspect_answer *answer);
/** Returns true if fatinspect_answer_intent() is FATINSPECT_INTENT_INTENDED. */
FATINSPECT_API bool fatinspect_answer_is_specialised(const fatinspect_answer *answer);
/** Gets the size of the PTX that the driver must compile, in bytes after decompression. */
FATINSPECT_API uint64_t fatinspect_answer_jit_size(const fatinspect_answer *answer);
/**
 * Returns true if the driver links separately compiled (`-rdc`) code again, or tries to. Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_links_again(const fatinspect_answer *answer);
/**
 * Gets the first damage that FATINSPECT_DEEP found in a chosen image, or NULL. The result lives as
 * long as `answer`.
 */
FATINSPECT_API const fatinspect_error *fatinspect_answer_damage(const fatinspect_answer *answer);

/**
 * A buffer of this size fits any text of fatinspect_answer_why() and fatinspect_answer_advice().
 */
#define FATINSPECT_TEXT_SIZE 2048

/**
 * Writes an explanation of the verdict, with every blocker, to `buffer`. A text that does not fit
 * in `size` bytes is cut. Returns `buffer`.
 */
FATINSPECT_API char *fatinspect_answer_why(const fatinspect_answer *answer, char *buffer,
                                           size_t size);
/**
 * Writes what would help, and what would not help, to `buffer`. The text is empty for the verdict
 * "native". A text that does not fit in `size` bytes is cut. Returns `buffer`.
 */
FATINSPECT_API char *fatinspect_answer_advice(const fatinspect_answer *answer, char *buffer,
                                              size_t size);

/**
 * From the answer for a file, gets the answer for one fatbin. The fatbin may have any role. Returns
 * NULL if `index` is past the end. The result lives as long as `answer`.
 */
FATINSPECT_API const fatinspect_answer *fatinspect_answer_fatbin(const fatinspect_answer *answer,
                                                                 size_t index);
/**
 * In the answer for a file: returns true if fatbin number `index` counts for the verdict.
 *
 * Separately compiled code is stored twice, in a linked fatbin and in relocatable fatbins. Only one
 * copy counts. That is the linked copy, unless the driver links the code again, or nvlink left the
 * kernels out. Kernels that nvlink removed as unused never count as lost. The same is true of the
 * kernels of NVIDIA's device runtime.
 *
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_counts_fatbin(const fatinspect_answer *answer, size_t index);
/** In the answer for a file: returns true if any fatbin with this role counts for the verdict. */
FATINSPECT_API bool fatinspect_answer_counts_role(const fatinspect_answer *answer,
                                                  fatinspect_role role);
/**
 * In the answer for a file: returns false if no fatbin has a kernel. All fatbins are then judged.
 */
FATINSPECT_API bool fatinspect_answer_has_kernels(const fatinspect_answer *answer);

FATINSPECT_END_C

#endif
