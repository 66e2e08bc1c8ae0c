/*
 * Works out how the fatbins of a file affect each other when a program starts on one device. They
 * can do so through device links and managed variables. For most files, the plan is empty.
 */
#pragma once

#include "core/verdict/relink.h"

struct load_plan {
    const fatinspect_file *file;
    fatinspect_device device;
    const struct target *without;
    const struct device_links *links;
    struct link_outcome *outcomes; /* by link */
    fatinspect_answer *answers;    /* by fatbin, for those in links */
    fatinspect_answer startup;     /* see startup.h */
};

static inline bool plan_is_empty(const struct load_plan *plan)
{
    return !plan->answers && !plan->startup.fatbin;
}

/* `without` is as in struct question. `flags` are those of an answer. NULL on failure. */
struct load_plan *fatinspect_plan_new(const fatinspect_file *file, const fatinspect_device *device,
                                      const struct target *without, unsigned flags,
                                      fatinspect_error **error);
void fatinspect_plan_free(struct load_plan *plan);

/* Turns the answer for a fatbin on its own into the answer for it within its file. */
fatinspect_answer fatinspect_plan_apply(const struct load_plan *plan, fatinspect_answer alone);
/* The same, starting from the driver's choice by headers. */
fatinspect_answer fatinspect_plan_answer(const struct load_plan *plan,
                                         const fatinspect_fatbin *fatbin);

/* What a link means for one kernel of one of its fatbins. */
struct linked_kernel {
    const fatinspect_answer *answer; /* NULL if the fatbin's chosen image decides */
    bool counts;                     /* false if a copy in another fatbin stands for it */
};

struct linked_kernel fatinspect_plan_kernel(const struct load_plan *plan,
                                            const fatinspect_fatbin *fatbin, const char *name);
/* Whether a link could make a kernel fail although its fatbin runs. */
bool fatinspect_plan_may_lose_kernels(const struct load_plan *plan,
                                      const fatinspect_fatbin *fatbin);
