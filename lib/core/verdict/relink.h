/*
 * Predicts what the driver does with one device link (code built with nvcc -rdc): it uses the
 * linked image, links the inputs again, or loads nothing. docs/verdicts.md gives the rule.
 */
#pragma once

#include "core/index/device_link.h"
#include "core/verdict/choice.h"

enum link_use {
    USES_LINKED_IMAGE, /* the linked fatbin has an image for the GPU */
    LINKS_AGAIN,       /* it has none, and the driver links the inputs that have one */
    LOADS_NOTHING      /* that link fails, is empty, or cannot be judged */
};

/* A kernel that the program can launch, and that is not in the code that the driver loads. */
struct lost_kernel {
    const char *name;
    const fatinspect_fatbin *owner; /* the fatbin under which it is reported */
};

struct link_outcome {
    enum link_use use;
    fatinspect_answer module;       /* for the code that the driver loads, or fails to */
    ARRAY(struct lost_kernel) lost; /* by name, then by owner */
    bool lost_all;                  /* the linked image has none of the link's kernels */
    /* Of the device runtime, where it matters. Its kernels may load where nothing else does. */
    const struct image_symbols *runtime;
};

/* What a link is judged for. */
struct link_question {
    const struct device_link *link;
    const fatinspect_device *device;
    const struct target *without; /* as in struct question */
    bool deep;
};

/* The driver's choice from one fatbin of the link, as if that stood alone. */
fatinspect_answer fatinspect_link_choose(struct link_question question,
                                         const fatinspect_fatbin *fatbin);

/* Sets `use` and `module`. */
bool fatinspect_link_judge(struct link_question question, struct link_outcome *outcome,
                           fatinspect_error **error);
/* Then fills in `lost`. Release it with free(outcome.lost.items). */
bool fatinspect_link_find_lost(struct link_question question, struct link_outcome *outcome,
                               fatinspect_error **error);
/*
 * The entry for this kernel: the one of `owner` if there is one, else any. NULL if it is not lost.
 */
const struct lost_kernel *fatinspect_link_lost_kernel(const struct link_outcome *outcome,
                                                      const char *name,
                                                      const fatinspect_fatbin *owner);

/* Whether a kernel of the linked fatbin is the device runtime's, as far as `runtime` was needed. */
bool fatinspect_link_has_runtime_kernel(const struct link_outcome *outcome, const char *name);

/* Whether nvlink is sure to have put an input into a linked image, by their headers alone. */
bool fatinspect_nvlink_takes(const fatinspect_fatbin *input, struct target linked, bool with_lto);
