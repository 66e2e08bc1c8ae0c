/* Gating a release: checking it against a policy, and comparing it with the last one. */
#ifndef FATINSPECT_CHECK_H
#define FATINSPECT_CHECK_H

#include "report.h"
#include "scan.h"
#include "trace.h"

FATINSPECT_BEGIN_C

/**
 * Flags of fatinspect_policy. It also takes FATINSPECT_DEEP, which decodes every image; and since
 * 1.2 FATINSPECT_QUICK, which judges only whole fatbins and names fewer kernels, as the summary
 * does.
 */
enum {
    FATINSPECT_POLICY_NO_JIT = 1 << 8,      /**< The devices must not need PTX. */
    FATINSPECT_POLICY_NO_STUBS = 1 << 9,    /**< No kernel may be a stub on the devices. */
    FATINSPECT_POLICY_NO_SURPLUS = 1 << 10, /**< No target beyond `archs`. */
    FATINSPECT_POLICY_NEWEST_PTX = 1 << 11, /**< PTX for the newest of `archs`, or of the file. */
    FATINSPECT_POLICY_TOGETHER = 1 << 12,   /**< Check `archs` against all files combined. */
    FATINSPECT_POLICY_NO_DEBUG = 1 << 13,   /**< Nothing was built with nvcc -G. Since 1.1. */
    FATINSPECT_POLICY_NO_LINEINFO = 1 << 14 /**< Nor with -lineinfo. Since 1.1. */
};

/** What a policy file says of single files, sources and kernels; see config.h. Since 1.1. */
typedef struct fatinspect_rules fatinspect_rules;

/**
 * What packaged GPU code must satisfy. Each field that is zero or NULL asks for nothing, so an
 * empty policy only asks that every file can be read and that some file holds GPU code.
 */
typedef struct fatinspect_policy {
    size_t size;
    uint64_t flags;
    const fatinspect_device *const *devices; /**< Every file must work on each of these. */
    size_t device_count;
    /** Targets, as in TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or nvcc's flags. */
    const char *archs;
    /** How to read `archs`: "torch", "torch-build", "cmake", "nvcc" or "tensorflow". */
    const char *dialect;
    const char *floor;      /**< What the highest of the files' lowest archs must be: "5.0". */
    const char *max_driver; /**< No file may need a newer driver: "535" or "12.2". */
    uint64_t max_size;      /**< Bytes of each input as it was given, such as a wheel. */
    uint64_t max_code_size; /**< Stored bytes of GPU code in each file. */
    /** A NULL-ended list of finding codes to accept, or of the verdicts "partial" and "unknown". */
    const char *const *allow;
    const char *baseline; /**< The path of a file of accepted findings. */
    /** The record of a run: a gap or stub that it reached is a fault. Needs devices. Since 1.1. */
    const fatinspect_trace *used;
    /* The rest is since 1.1 too. */
    const fatinspect_rules *rules;
    /** A NULL-ended list of the warnings and notes that are errors: "specialised" for intended
     * gaps. */
    const char *const *deny;
    /* Budgets for each kernel, in the machine code that the devices load; with none, in all. */
    uint64_t max_registers;
    const char *max_stack;  /**< For each thread, as a size: "0" rules out spills. */
    const char *max_shared; /**< Static shared memory for each block, as a size. */
    uint64_t min_block;     /**< Threads that a kernel with no launch bound must have room for. */
    const char *max_growth; /**< For a diff: of all stored GPU code, as "5%" or "10MB". */
} fatinspect_policy;

/**
 * Checks a scan against a policy. A file that could not be read is an error that nothing accepts,
 * and so is a scan with no GPU code. The call itself fails on a policy that makes no sense.
 */
FATINSPECT_API fatinspect_report *fatinspect_check(const fatinspect_scan *scan,
                                                   const fatinspect_policy *policy,
                                                   fatinspect_error **error);
/** In a check's report: the answer, with gaps named, for a file and a device. NULL if none. */
FATINSPECT_API const fatinspect_answer *fatinspect_report_answer(const fatinspect_report *report,
                                                                 size_t file, size_t device);
/** Writes a report's errors, except those that `allow` covers, to a baseline file. It is saved as
 * by fatinspect_save() with FATINSPECT_SAVE_ATOMIC. */
FATINSPECT_API bool fatinspect_report_write_baseline(const fatinspect_report *report,
                                                     const char *path, fatinspect_error **error);

/**
 * Accepts the errors of a check or diff, as checking again with the baseline just written would.
 * Errors that no baseline covers, such as a damaged file, still fail the report. Since 1.1.
 */
FATINSPECT_API void fatinspect_report_accept_all(fatinspect_report *report);

/**
 * Compares two releases; lost support is an error, and a gain a note. With no devices, all known
 * GPUs are compared. `flags` may be FATINSPECT_DEEP. If neither release has GPU code, the report
 * fails with the finding "no-gpu-code".
 */
FATINSPECT_API fatinspect_report *fatinspect_diff(const fatinspect_scan *before,
                                                  const fatinspect_scan *after,
                                                  const fatinspect_device *const *devices,
                                                  size_t device_count, unsigned flags,
                                                  fatinspect_error **error);
/**
 * The same under a policy. Of that it heeds FATINSPECT_DEEP, the devices, `allow`, `deny`,
 * `baseline`, `rules` and `max_growth`. Since 1.1.
 */
FATINSPECT_API fatinspect_report *fatinspect_diff_with_policy(const fatinspect_scan *before,
                                                              const fatinspect_scan *after,
                                                              const fatinspect_policy *policy,
                                                              fatinspect_error **error);

FATINSPECT_END_C

#endif
