/* The result of slimming or precompiling: what happened to each file. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "report/outcome.h"

enum {
    AMOUNT_COUNT = FATINSPECT_AMOUNT_SECONDS + 1
};

struct fatinspect_slimmed {
    const char *path, *note;
    fatinspect_slim_outcome outcome;
    fatinspect_error *own_error;
    const fatinspect_error *error; /* its own, or a part's */
    uint64_t old_size, new_size, closed_saving;
    unsigned needed_driver;
    uint64_t amounts[AMOUNT_COUNT];
    bool is_estimate;
    ARRAY(fatinspect_slimmed *) parts;
    struct results *all;
};

/* Owns every fatinspect_slimmed of one run. */
struct results {
    ARRAY(fatinspect_slimmed *) list;
    ARRAY(const char *) warnings, compilers;
    ARRAY(fatinspect_outcome) outcomes; /* of precompiling, by device */
    struct arena arena;
};

/* One that is unchanged so far. With a NULL `relative`, it is the first of a run. */
fatinspect_slimmed *fatinspect_slimmed_new(const fatinspect_slimmed *relative, const char *path,
                                           fatinspect_error **error);
/*
 * Takes over `cause`, and notes that the file stays whole because of it. Fails only for a cause
 * that must end the whole run.
 */
bool fatinspect_slimmed_stays(fatinspect_slimmed *slimmed, fatinspect_error *cause,
                              fatinspect_error **error);
/* Takes back the sizes and amounts that it was given. */
void fatinspect_slimmed_reset(fatinspect_slimmed *slimmed);
/* Gives it what its parts add up to. */
void fatinspect_slimmed_sum_up(fatinspect_slimmed *slimmed);

static inline bool is_changed(const fatinspect_slimmed *slimmed)
{
    return slimmed->outcome == FATINSPECT_SLIM_OUTCOME_SLIMMED ||
           slimmed->outcome == FATINSPECT_SLIM_OUTCOME_PRECOMPILED;
}

/* Whether nothing has yet been found that keeps it from being rewritten. */
static inline bool is_candidate(const fatinspect_slimmed *slimmed)
{
    return slimmed->outcome == FATINSPECT_SLIM_OUTCOME_UNCHANGED;
}
