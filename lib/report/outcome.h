/* Decides whether a package or a whole input works, from the answers for its files. */
#pragma once

#include "core/kernel/works.h"

struct fatinspect_outcome {
    struct fitness facts;
    const char *name;
    const fatinspect_file *file;
    fatinspect_outcome *parts;
    size_t part_count;
    fatinspect_error *error; /* only that of a scan has one */
};

/*
 * From the answers for some files of a scan on one device, in any order. Each may be NULL.
 * A file with GPU code and no answer is unsure.
 */
fatinspect_outcome *fatinspect_outcome_new(const fatinspect_scan *scan,
                                           const fatinspect_answer **answers, size_t count,
                                           fatinspect_error **error);
