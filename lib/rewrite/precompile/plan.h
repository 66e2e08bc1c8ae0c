/*
 * Plans the cubins to add to a file: which images they are made from, and which drivers must be
 * able to load them.
 */
#pragma once

#include "core/verdict/answer.h"
#include "rewrite/precompile/compilers.h"
#include "rewrite/selection.h"

/* PTX to compile, or for a link also a cubin that is there already. */
struct ingredient {
    const fatinspect_image *image;
    bool is_retargeted, is_device_runtime;
    bool is_open;    /* it may belong to another link instead */
    bool is_refused; /* it was retargeted, and ptxas or nvlink did not accept that */
    struct task *task;
};

/* One new cubin. */
struct unit {
    struct unit *next;
    const fatinspect_fatbin *fatbin;
    struct ingredient *ingredients;
    size_t count;
    struct demand demand;
    struct compiler compiler;
    struct addition addition;
    bool is_refused; /* so it is not added */
    struct task *task;
    struct plan *plan;
};

#define FOR_EACH_UNIT(item, plan)                                                                  \
    for (struct unit * (item) = (plan)->units; (item); (item) = (item)->next)

#define FOR_EACH_INGREDIENT(item, unit)                                                            \
    for (struct ingredient * (item) = (unit)->ingredients;                                         \
         (item) < (unit)->ingredients + (unit)->count; (item)++)

struct plan {
    struct unit *units; /* by fatbin, then by arch */
    const char *left;   /* what stays as it is, and why; or NULL */
    bool is_needed;     /* without them, the file waits for JIT or fails on one of the devices */
    _Atomic bool has_failed;
};

/* What a run of precompiling keeps beside its job. */
struct precompiling {
    struct compilers compilers;
    /* Every known GPU and those that were named, by arch, with no driver. */
    ARRAY(fatinspect_device) gpus;
    struct spool spool; /* of the new payloads */
    struct source spooled;
    struct arena arena;
};

static inline bool is_retargeted(const struct unit *unit)
{
    FOR_EACH_INGREDIENT (ingredient, unit)
        if (ingredient->is_retargeted)
            return true;
    return false;
}

bool fatinspect_list_gpus(struct precompiling *all, const fatinspect_slimming *request,
                          fatinspect_error **error);
/* Lists the units, with no compilers yet. `left` gets the reasons why some PTX has none. */
bool fatinspect_plan_units(const struct rewrite_job *job, const fatinspect_file *file,
                           struct plan *plan, struct text *left, struct arena *arena,
                           fatinspect_error **error);
/* As a method's `keeps_promise`: no GPU or driver loses code that it ran, and the devices gain. */
bool fatinspect_prove_no_worse(const struct rewrite_job *job, const fatinspect_file *old,
                               const fatinspect_file *now, const struct selection *selection,
                               fatinspect_error **error);

/* ---- forecast.c ---- */

/*
 * The answer that a file will have on a device, once it has the cubins of `plan`, which may be
 * NULL. Only its fitness and its words are meant for use. `*answer` is NULL if that depends on
 * whether ptxas accepts retargeted PTX.
 */
bool fatinspect_forecast(const fatinspect_file *file, const struct plan *plan,
                         const fatinspect_device *device, fatinspect_answer **answer,
                         fatinspect_error **error);
