/* Finds kernels in a file by name, and gives the answer for each kernel on a device. */
#pragma once

#include "core/verdict/answer.h"

struct sought_kernel {
    const char *name;                /* NULL for a fatbin as a whole */
    const fatinspect_fatbin *fatbin; /* NULL to search all; it is then set to the best copy's */
    /* What was found: */
    bool is_found, is_stub;
    fatinspect_answer answer; /* the fatbin's, if the name is not found there */
    struct sought_kernel *next_of_name;
};

/*
 * `answer` is that of the file, and must outlive the results. Names match although they differ in
 * what changes from build to build.
 */
bool fatinspect_seek_kernels(const fatinspect_answer *answer, struct sought_kernel *kernels,
                             size_t count, fatinspect_error **error);
