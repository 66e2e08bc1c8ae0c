/* Gating a release: check it against a policy, or compare it with the previous release. */
#ifndef FATINSPECT_CHECK_H
#define FATINSPECT_CHECK_H

#include "report.h"
#include "scan.h"
#include "trace.h"

FATINSPECT_BEGIN_C

/**
 * Flags of fatinspect_policy. Two flags of answer.h are also accepted:
 * - FATINSPECT_DEEP decodes every image.
 * - FATINSPECT_QUICK judges only whole fatbins and names fewer kernels, like the tool's summary. A
 *   policy accepts this flag since 1.2.
 */
enum {
    FATINSPECT_POLICY_NO_JIT = 1 << 8,   /**< The devices must not need PTX. */
    FATINSPECT_POLICY_NO_STUBS = 1 << 9, /**< No kernel may be a stub on the devices. */
    /** No target is allowed that `archs` does not list. */
    FATINSPECT_POLICY_NO_SURPLUS = 1 << 10,
    /** There must be PTX for the newest arch in `archs`, or for the newest arch of the file. */
    FATINSPECT_POLICY_NEWEST_PTX = 1 << 11,
    /** Check `archs` against all files together, not against each file. */
    FATINSPECT_POLICY_TOGETHER = 1 << 12,
    /** No code may be built with `nvcc -G`. Since 1.1. */
    FATINSPECT_POLICY_NO_DEBUG = 1 << 13,
    /** No code may be built with `nvcc -lineinfo`. Since 1.1. */
    FATINSPECT_POLICY_NO_LINEINFO = 1 << 14
};

/** The rules of a policy file for single files, sources and kernels. See config.h. Since 1.1. */
typedef struct fatinspect_rules fatinspect_rules;

/**
 * The requirements for the GPU code of a release. A field that is zero or NULL requires nothing. An
 * empty policy requires only that every file can be read, and that some file has GPU code.
 */
typedef struct fatinspect_policy {
    size_t size;
    uint64_t flags;
    /** Every file must work on each of these devices. */
    const fatinspect_device *const *devices;
    size_t device_count;
    /**
     * The required targets, as in TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or nvcc's flags.
     */
    const char *archs;
    /** How to read `archs`: "torch", "torch-build", "cmake", "nvcc" or "tensorflow". */
    const char *dialect;
    /**
     * An arch such as "5.0". Each file has a lowest arch, and the highest of those must be this.
     */
    const char *floor;
    /** No file may need a newer driver than this: "535" or "12.2". */
    const char *max_driver;
    /** The largest size of each input as you gave it, such as a wheel, in bytes. */
    uint64_t max_size;
    uint64_t max_code_size; /**< The most stored bytes of GPU code in each file. */
    /**
     * The finding codes to accept, ended by NULL. The verdicts "partial" and "unknown" are also
     * allowed here.
     */
    const char *const *allow;
    const char *baseline; /**< The path of a file that lists accepted findings. */
    /**
     * The trace of a run. A gap or a stub that the run reached is a fault. This needs `devices`.
     * Since 1.1.
     */
    const fatinspect_trace *used;
    /* All fields below are since 1.1. */
    const fatinspect_rules *rules;
    /**
     * The codes of the warnings and notes that count as errors, ended by NULL. The code for
     * intended gaps is "specialised".
     */
    const char *const *deny;
    /*
     * The next four fields are budgets for each kernel. They apply to the machine code that the
     * devices load. Without devices, they apply to all machine code.
     */
    uint64_t max_registers;
    /** The stack of each thread, as a size. "0" forbids register spills. */
    const char *max_stack;
    const char *max_shared; /**< The static shared memory of each block, as a size. */
    /** A kernel without a launch bound must allow a block of this many threads. */
    uint64_t min_block;
    /** For a diff: how much all stored GPU code may grow, such as "5%" or "10MB". */
    const char *max_growth;
} fatinspect_policy;

/**
 * Checks a scan against a policy. Use fatinspect_report_passed() to see whether the check passed.
 * Two errors in the report can never be accepted: a file that could not be read, and a scan with no
 * GPU code. The call itself fails if the policy is invalid.
 *
 * Returns NULL on failure. Free the result with fatinspect_report_free().
 */
FATINSPECT_API fatinspect_report *fatinspect_check(const fatinspect_scan *scan,
                                                   const fatinspect_policy *policy,
                                                   fatinspect_error **error);
/**
 * From the report of a check, gets the answer for a file and a device, by their indexes. The gaps
 * of the answer are already named. Returns NULL if there is no such answer. The result lives as
 * long as `report`.
 */
FATINSPECT_API const fatinspect_answer *fatinspect_report_answer(const fatinspect_report *report,
                                                                 size_t file, size_t device);
/**
 * Writes the errors of a report to a baseline file. Errors that `allow` accepts are left out. The
 * file is written as by fatinspect_save() with FATINSPECT_SAVE_ATOMIC. Returns false on failure.
 */
FATINSPECT_API bool fatinspect_report_write_baseline(const fatinspect_report *report,
                                                     const char *path, fatinspect_error **error);

/**
 * Accepts the errors of a check or a diff. The result is the same as if you wrote a baseline and
 * checked again. Errors that a baseline cannot accept, such as a damaged file, still fail the
 * report.
 *
 * Since 1.1.
 */
FATINSPECT_API void fatinspect_report_accept_all(fatinspect_report *report);

/**
 * Compares two releases. Lost support is an error in the report, and new support is a note. Without
 * devices, all known GPUs are compared. `flags` is 0 or FATINSPECT_DEEP. If neither release has GPU
 * code, the report has the error "no-gpu-code".
 *
 * Returns NULL on failure. Free the result with fatinspect_report_free().
 */
FATINSPECT_API fatinspect_report *fatinspect_diff(const fatinspect_scan *before,
                                                  const fatinspect_scan *after,
                                                  const fatinspect_device *const *devices,
                                                  size_t device_count, unsigned flags,
                                                  fatinspect_error **error);
/**
 * Like fatinspect_diff(), with a policy. Only these parts of the policy are used: FATINSPECT_DEEP,
 * `devices`, `allow`, `deny`, `baseline`, `rules` and `max_growth`. Returns NULL on failure. Free
 * the result with fatinspect_report_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_report *fatinspect_diff_with_policy(const fatinspect_scan *before,
                                                              const fatinspect_scan *after,
                                                              const fatinspect_policy *policy,
                                                              fatinspect_error **error);

FATINSPECT_END_C

#endif
