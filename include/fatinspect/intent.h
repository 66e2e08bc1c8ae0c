/* Whether a gap matters, and how that is known. All of this is since 1.1. */
#ifndef FATINSPECT_INTENT_H
#define FATINSPECT_INTENT_H

#include "answer.h"
#include "scan.h"

FATINSPECT_BEGIN_C

/** Whether the host code can do without some code that does not run. The worst comes last. */
typedef enum fatinspect_intent {
    FATINSPECT_INTENT_NO_GAP = 0,
    FATINSPECT_INTENT_INTENDED = 1,  /**< There is evidence that it can. */
    FATINSPECT_INTENT_UNDECIDED = 2, /**< There is none either way. */
    FATINSPECT_INTENT_FAULT = 3
} fatinspect_intent;

/** What an intent rests on. A value keeps its meaning for ever. */
typedef enum fatinspect_evidence {
    FATINSPECT_EVIDENCE_NONE = 0,
    /* That a gap is intended: */
    FATINSPECT_EVIDENCE_NO_KERNELS = 1,
    FATINSPECT_EVIDENCE_SPECIFIC_TARGETS = 2,
    FATINSPECT_EVIDENCE_NAMED_FOR_OTHERS = 3,
    FATINSPECT_EVIDENCE_NEWER_INSTRUCTIONS = 4,
    FATINSPECT_EVIDENCE_SAME_KERNELS = 5,
    FATINSPECT_EVIDENCE_SAME_COMPONENT = 6,
    FATINSPECT_EVIDENCE_ALTERNATIVE_BUILD = 7,
    FATINSPECT_EVIDENCE_OPTIONAL_PART = 8,
    FATINSPECT_EVIDENCE_NVIDIA_LIBRARY = 9,
    /* That it is a fault: */
    FATINSPECT_EVIDENCE_MOST_KERNELS = 10,
    FATINSPECT_EVIDENCE_HOLE = 11,
    FATINSPECT_EVIDENCE_CEILING = 12,
    FATINSPECT_EVIDENCE_ESSENTIAL_KERNELS = 13,
    FATINSPECT_EVIDENCE_BLOCKED = 14,
    FATINSPECT_EVIDENCE_REACHED = 15,
    FATINSPECT_EVIDENCE_SLIMMED = 16,
    /* What a rule of a policy says: */
    FATINSPECT_EVIDENCE_RULE_EXCUSES = 17,
    FATINSPECT_EVIDENCE_RULE_DEMANDS = 18
} fatinspect_evidence;

/** A stable name, such as "undecided"; NULL for FATINSPECT_INTENT_NO_GAP. */
FATINSPECT_API const char *fatinspect_intent_name(fatinspect_intent intent);
/** A stable name, such as "specific-targets"; NULL past the last. */
FATINSPECT_API const char *fatinspect_evidence_name(fatinspect_evidence evidence);

/**
 * For a file's answer, the worst intent among its gaps. For one of its fatbins that counts and does
 * not run, the intent of that gap. For any other answer, FATINSPECT_INTENT_NO_GAP.
 */
FATINSPECT_API fatinspect_intent fatinspect_answer_intent(const fatinspect_answer *answer);
/** What that rests on. fatinspect_answer_why() puts it into words. */
FATINSPECT_API fatinspect_evidence fatinspect_answer_evidence(const fatinspect_answer *answer);

/**
 * The files of a scan that are judged as one package: those of a wheel or other archive, of one
 * entry of site-packages, or of a folder. The intent of a gap depends on all of them.
 */
typedef struct fatinspect_bundle fatinspect_bundle;

/** One of the bundles of a scan. Each has GPU code. */
FATINSPECT_API const fatinspect_bundle *fatinspect_scan_bundle(const fatinspect_scan *scan,
                                                               size_t index);
/** NULL for a file that has no GPU code, or that belongs to no scan. */
FATINSPECT_API const fatinspect_bundle *fatinspect_file_bundle(const fatinspect_file *file);
/** The name of its package, archive or folder; NULL for files that were named one by one. */
FATINSPECT_API const char *fatinspect_bundle_name(const fatinspect_bundle *bundle);
/** One of its files with GPU code. */
FATINSPECT_API const fatinspect_file *fatinspect_bundle_file(const fatinspect_bundle *bundle,
                                                             size_t index);
/** Finds the worst intent among the gaps of its files. It runs if that is no gap, or intended. */
FATINSPECT_API bool fatinspect_bundle_intent(const fatinspect_bundle *bundle,
                                             const fatinspect_device *device,
                                             fatinspect_intent *intent, fatinspect_error **error);

FATINSPECT_END_C

#endif
