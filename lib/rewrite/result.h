/* What became of each file. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"

struct fatinspect_slimmed {
    const char *path, *note;
    fatinspect_slim_outcome outcome;
    fatinspect_error *own_error;
    const fatinspect_error *error; /* its own, or a part's */
    uint64_t old_size, new_size, closed_saving;
    unsigned needed_driver;
    bool is_estimate;
    ARRAY(fatinspect_slimmed *) parts;
    struct results *all;
};

/* Owns every fatinspect_slimmed of one run. */
struct results {
    ARRAY(fatinspect_slimmed *) list;
    ARRAY(const char *) warnings;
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
/* Gives it what its parts add up to. */
void fatinspect_slimmed_sum_up(fatinspect_slimmed *slimmed);

static inline bool is_slimmed(const fatinspect_slimmed *slimmed)
{
    return slimmed->outcome == FATINSPECT_SLIM_OUTCOME_SLIMMED;
}

/* Whether nothing has yet been found that keeps it from being slimmed. */
static inline bool is_candidate(const fatinspect_slimmed *slimmed)
{
    return slimmed->outcome == FATINSPECT_SLIM_OUTCOME_UNCHANGED;
}
