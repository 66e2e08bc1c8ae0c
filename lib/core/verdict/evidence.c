#include "core/verdict/evidence.h"

#include "core/base/array.h"

#define ROW(evidence, intent, name, text)                                                          \
    [FATINSPECT_EVIDENCE_##evidence] = {FATINSPECT_INTENT_##intent, name, text}

static const struct {
    fatinspect_intent intent;
    const char *name, *text;
} kinds[] = {
    ROW(NONE, UNDECIDED, "none",
        "Nothing shows whether the host code needs that code on this GPU."),
    ROW(NO_KERNELS, INTENDED, "no-kernels", "That code has no kernels, or only empty ones."),
    ROW(SPECIFIC_TARGETS, INTENDED, "specific-targets",
        "That looks intended: the code has only `a` or `f` targets, which are made for particular "
        "GPUs."),
    ROW(NAMED_FOR_OTHERS, INTENDED, "named-for-others",
        "That looks intended: the kernels, their source or their file are named for other GPUs."),
    ROW(NEWER_INSTRUCTIONS, INTENDED, "newer-instructions",
        "That looks intended: the kernels use instructions that this GPU does not have."),
    ROW(SAME_KERNELS, INTENDED, "same-kernels",
        "That looks intended: another fatbin has the same kernels for this GPU."),
    ROW(SAME_COMPONENT, INTENDED, "same-component",
        "That looks intended: the code has the same namespace and targets as code that is meant "
        "for other GPUs."),
    ROW(ALTERNATIVE_BUILD, INTENDED, "alternative-build",
        "That looks intended: the package has another build of this file, and that build runs."),
    ROW(OPTIONAL_PART, INTENDED, "optional-part",
        "That looks intended: this is an optional part for other GPUs, and the main code runs."),
    ROW(NVIDIA_LIBRARY, INTENDED, "nvidia-library",
        "That looks intended: the code belongs to an NVIDIA library that supports this GPU, and "
        "chooses different kernels for each GPU."),
    ROW(MOST_KERNELS, FAULT, "most-kernels",
        "That is a fault: most of the package's own kernels do not run on this GPU."),
    ROW(HOLE, FAULT, "hole", "That is a fault: the code is built for both older and newer GPUs."),
    ROW(CEILING, FAULT, "ceiling",
        "That is a fault: the code is built only for older GPUs, and has no PTX that this GPU can "
        "use."),
    ROW(ESSENTIAL_KERNELS, FAULT, "essential-kernels",
        "That is a fault: the library cannot be used without these kernels."),
    ROW(BLOCKED, FAULT, "blocked", NULL),
    ROW(REACHED, FAULT, "reached", "That is a fault: a traced run called that code on this GPU."),
    ROW(SLIMMED, FAULT, "slimmed", NULL),
    ROW(RULE_EXCUSES, INTENDED, "rule-excuses", "That is intended: a rule of the policy says so."),
    ROW(RULE_DEMANDS, FAULT, "rule-demands",
        "That is a fault: a rule of the policy says that the code must run on this GPU."),
};

fatinspect_intent fatinspect_intent_of(fatinspect_evidence evidence)
{
    return kinds[evidence].intent;
}

const char *fatinspect_evidence_text(fatinspect_evidence evidence)
{
    return kinds[evidence].text;
}

const char *fatinspect_evidence_name(fatinspect_evidence evidence)
{
    return (size_t)evidence < COUNT_OF(kinds) ? kinds[evidence].name : NULL;
}

const char *fatinspect_intent_name(fatinspect_intent intent)
{
    static const char *const names[] = {NULL, "intended", "undecided", "fault"};
    return (size_t)intent < COUNT_OF(names) ? names[intent] : NULL;
}
