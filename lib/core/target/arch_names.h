/* Finds the GPUs that a kernel or file name mentions: "gemm_sm90", "arch::Sm80", "ampere_sgemm". */
#pragma once

#include "core/target/arch.h"

/* One capability, or those of a generation. All zero is none. */
struct arch_range {
    unsigned first, last;
    bool is_word; /* the name of a generation, which may as well be that of a scientist */
};

/* The length of the mention that starts at `at` within `name`; 0 if there is none. */
size_t fatinspect_arch_mention(const char *name, const char *at, struct arch_range *range);
/* The newest that a name mentions. */
struct arch_range fatinspect_named_archs(const char *name);
