/*
 * Intent: whether a gap matters, and the evidence for that. A gap is code that does not run on a
 * GPU. Since 1.1.
 */
#ifndef FATINSPECT_INTENT_H
#define FATINSPECT_INTENT_H

#include "answer.h"
#include "scan.h"

FATINSPECT_BEGIN_C

/** Whether the program can work without the code of a gap. A higher value is worse. */
typedef enum fatinspect_intent {
    FATINSPECT_INTENT_NO_GAP = 0,
    /** There is evidence that this GPU does not need the code. */
    FATINSPECT_INTENT_INTENDED = 1,
    FATINSPECT_INTENT_UNDECIDED = 2, /**< There is no evidence either way. */
    FATINSPECT_INTENT_FAULT = 3      /**< There is evidence that this GPU needs the code. */
} fatinspect_intent;

/**
 * The evidence for an intent. A value never changes its meaning. docs/verdicts.md gives the order
 * in which the kinds of evidence are tried. The comments here give the exact conditions.
 *
 * A package's "own" code is everything except NVIDIA's libraries. A "family" is a kernel with all
 * instances of its template.
 *
 * In these cases, a gap is undecided although there is evidence of a fault:
 * - The evidence is a hole or a ceiling, and the code is embedded.
 * - The code is the embedded code of an NVIDIA library that is linked in statically.
 * - The verdict of the code is unknown.
 *
 * Code with FATINSPECT_REASON_RULE_UNSETTLED is treated as if it did not load. So it passes if that
 * gap would be intended.
 *
 * NVIDIA's libraries have separate rules. They are recognised by their exact soname or file name,
 * or by the folder nvidia/NAME/lib of a wheel. A file's "general code" is in the fatbins that cover
 * the most GPU generations. The first matching rule decides:
 * - The gaps are intended (NVIDIA_LIBRARY) if the general code of one of the library's files has
 *   machine code for the GPU. They are also intended if the file has only embedded code, like
 *   cuFFT, and some of that code runs. NCCL's collectives are never intended. In both cases, PTX
 *   that is too new is also intended, because NVIDIA's minor version compatibility covers every
 *   driver of the same major version. We did not measure that.
 * - The gaps are intended (OPTIONAL_PART) if the library is cuSPARSELt, NVSHMEM, cuFile or CUPTI,
 *   and other scanned code runs.
 * - A gap is undecided if the general code runs only by JIT, and the gap's code is for older GPUs.
 * - Any other gap is a fault.
 */
typedef enum fatinspect_evidence {
    /** There is no evidence. For example, all targets of the gap are newer than the GPU. */
    FATINSPECT_EVIDENCE_NONE = 0,
    /* Evidence that a gap is intended: */
    /** The gap has no kernel, or only CUB's empty kernel. */
    FATINSPECT_EVIDENCE_NO_KERNELS = 1,
    /** Each arch of the gap has an `a` or `f` target. */
    FATINSPECT_EVIDENCE_SPECIFIC_TARGETS = 2,
    /**
     * The code is named for other GPUs, with a word such as "sm90", "Sm100" or "ampere". The word
     * is in the name of the source, of the file, or of half of the kernels. A folder counts if the
     * word is its complete name. The targets must include the named GPUs.
     *
     * If this GPU is newer, the targets must also end at the named GPUs. The name of a generation
     * then counts only for code that uses tensor cores.
     *
     * The targets may skip this GPU if a variant runs on it. A variant is a source that is named
     * for another arch, and that has the same name otherwise, or the same families.
     */
    FATINSPECT_EVIDENCE_NAMED_FOR_OTHERS = 3,
    /**
     * All targets are newer than the GPU, and half of the kernels use instructions that the GPU
     * does not have. A source that uses such an instruction only under a test of __CUDA_ARCH__
     * looks the same.
     */
    FATINSPECT_EVIDENCE_NEWER_INSTRUCTIONS = 4,
    /**
     * Each kernel runs from another fatbin, in the same file or among separate cubin files. That
     * fatbin must not run on any arch of the gap. For embedded code, any running copy is enough.
     */
    FATINSPECT_EVIDENCE_SAME_KERNELS = 5,
    /**
     * No kernel of the gap's namespace runs. Of the namespace's kernels that have the same targets
     * as the gap, most are intended.
     */
    FATINSPECT_EVIDENCE_SAME_COMPONENT = 6,
    /**
     * Nothing in the file runs, but most of its families run elsewhere in the package. The package
     * also has a running file whose path differs only by a CUDA version or an arch, such as
     * libk_cuda118.so or sm90/ops.so.
     */
    FATINSPECT_EVIDENCE_ALTERNATIVE_BUILD = 7,
    /**
     * One of these is true:
     * - The code is embedded, and is a single cubin for a newer GPU.
     * - The code is embedded, and belongs to CUPTI, the profiling library.
     * - Nothing in the file runs, and most of its kernels are intended. If no running code links
     *   the file, kernels for newer GPUs that use tensor cores also count as intended here.
     */
    FATINSPECT_EVIDENCE_OPTIONAL_PART = 8,
    /**
     * The kernels are named like the special kernels of cuBLAS, cuDNN, cuFFT or cuSOLVER. The file
     * has such a library linked in, with machine code for the GPU.
     */
    FATINSPECT_EVIDENCE_NVIDIA_LIBRARY = 9,
    /* Evidence that a gap is a fault: */
    /**
     * One of these is true:
     * - More than half of the package's own families run nowhere in the package. Embedded code
     *   beside registered code is not counted for this.
     * - The file's kernels that have no other evidence are more than half of the package's own
     *   kernels.
     */
    FATINSPECT_EVIDENCE_MOST_KERNELS = 10,
    /** The gap has targets for older GPUs and for newer GPUs. */
    FATINSPECT_EVIDENCE_HOLE = 11,
    FATINSPECT_EVIDENCE_CEILING = 12, /**< The gap has targets only for older GPUs. */
    /** The kernels are NCCL's collectives. */
    FATINSPECT_EVIDENCE_ESSENTIAL_KERNELS = 13,
    /**
     * The cause is not missing code. It is the driver, a JIT switch, the host processor or damage.
     * For embedded code, SAME_KERNELS is tried first.
     */
    FATINSPECT_EVIDENCE_BLOCKED = 14,
    /**
     * A traced run on such a GPU launched one of the kernels, tried to launch it, or failed because
     * it was missing.
     */
    FATINSPECT_EVIDENCE_REACHED = 15,
    /**
     * The file was slimmed for other GPUs. On those GPUs, a gap keeps the evidence that it had
     * before slimming.
     */
    FATINSPECT_EVIDENCE_SLIMMED = 16,
    /* Evidence from a rule of the policy: */
    FATINSPECT_EVIDENCE_RULE_EXCUSES = 17, /**< The rule says that the gap is intended. */
    FATINSPECT_EVIDENCE_RULE_DEMANDS = 18  /**< The rule says that the gap is a fault. */
} fatinspect_evidence;

/**
 * Gets the stable name of an intent, such as "undecided". Returns NULL for
 * FATINSPECT_INTENT_NO_GAP. The string is static. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_intent_name(fatinspect_intent intent);
/**
 * Gets the stable name of an evidence value, such as "specific-targets". Returns NULL after the
 * last value. The string is static. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_evidence_name(fatinspect_evidence evidence);

/**
 * In the answer for a file, gets the worst intent of the file's gaps. In an answer from
 * fatinspect_answer_fatbin(), gets the intent of the fatbin's gap, if the fatbin counts and does
 * not run. For any other answer, returns FATINSPECT_INTENT_NO_GAP.
 *
 * Since 1.1.
 */
FATINSPECT_API fatinspect_intent fatinspect_answer_intent(const fatinspect_answer *answer);
/**
 * Gets the evidence for fatinspect_answer_intent(). fatinspect_answer_why() explains it in words.
 * Since 1.1.
 */
FATINSPECT_API fatinspect_evidence fatinspect_answer_evidence(const fatinspect_answer *answer);

/**
 * The files of a scan that are judged together, as one package. The intent of a gap depends on all
 * files of the bundle.
 *
 * A wheel is one bundle. In a folder, another archive or a container image, the files that one pip
 * or conda record lists are one bundle, with the name from that record. Files that no record lists
 * are grouped by their paths:
 * - In an archive, the archive is one bundle.
 * - In site-packages, or a folder with several .dist-info folders, each entry is one bundle,
 *   together with its .libs folder.
 * - In a conda environment outside site-packages, each file is one bundle, together with its
 *   alternative builds.
 * - In any other folder, the folder that you name is one bundle.
 * - In a diagnosis, each folder is one bundle.
 *
 * If you name files one by one, no records are read. Each file is judged with its alternative
 * builds. In site-packages, it is judged with the other named files of the same entry.
 */
typedef struct fatinspect_bundle fatinspect_bundle;

/**
 * Gets one bundle of a scan. Every bundle has GPU code. Returns NULL if `index` is past the end.
 * The result lives as long as `scan`. Since 1.1.
 */
FATINSPECT_API const fatinspect_bundle *fatinspect_scan_bundle(const fatinspect_scan *scan,
                                                               size_t index);
/**
 * Gets the bundle of a file. Returns NULL if the file has no GPU code, or is not from a scan. The
 * result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const fatinspect_bundle *fatinspect_file_bundle(const fatinspect_file *file);
/**
 * Gets the name of the package, archive or folder. Returns NULL for files that you named one by
 * one. The result lives as long as `bundle`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_bundle_name(const fatinspect_bundle *bundle);
/**
 * Gets one of the bundle's files with GPU code. Returns NULL if `index` is past the end. The result
 * lives as long as `bundle`. Since 1.1.
 */
FATINSPECT_API const fatinspect_file *fatinspect_bundle_file(const fatinspect_bundle *bundle,
                                                             size_t index);
/**
 * Finds the worst intent of the gaps in the bundle's files. The bundle runs if `*intent` is
 * FATINSPECT_INTENT_NO_GAP or FATINSPECT_INTENT_INTENDED. Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_bundle_intent(const fatinspect_bundle *bundle,
                                             const fatinspect_device *device,
                                             fatinspect_intent *intent, fatinspect_error **error);

FATINSPECT_END_C

#endif
