/* Builds the first lines of every report: on which GPUs the inputs work. */
#pragma once

#include "common/matrix.h"

/* GPUs that get the same answer. */
struct headline {
    enum mood mood;
    struct label answer; /* such as "works, from driver 525" */
    char *gpus;          /* such as "T4, A100@535", or "Turing (T4, RTX 2080)"; not escaped */
};

struct headlines {
    struct headline *items;
    size_t count;
};

/* Named GPUs keep their order. Of the known GPUs, those on which it works come first. */
struct headlines headlines_of(const struct matrix *matrix);
void headlines_release(struct headlines *headlines);

/* Such as "works after JIT of 2.1 MB of PTX, from driver 555". */
struct label outcome_text(const fatinspect_outcome *outcome, bool with_size);
