/* Parses lists of targets as PyTorch, CMake, nvcc and TensorFlow write them: "8.0;9.0+PTX". */
#pragma once

#include "core/target/arch.h"

struct arch_list {
    struct target targets[64];
    size_t count;
    const char *doubt; /* how another dialect would read it, or NULL */
};

/* With `dialect` NULL or "auto", the spelling of the list decides. */
bool fatinspect_arch_list_parse(const char *text, const char *dialect, struct arch_list *list,
                                fatinspect_error **error);
