/* Answers that the caller owns, and a file's verdict from those of its fatbins. */
#pragma once

#include "input/decode.h"
#include "verdict/choice.h"

struct fatinspect_gap {
    const char *label;
    const fatinspect_answer *answer;
    size_t fatbin_count, kernel_count;
    const char **kernels, **families;
};

struct file_answer {
    const fatinspect_file *file;
    fatinspect_answer *fatbins;
    unsigned roles; /* a bit for each that decided */
    bool has_kernels;
    bool gaps_named;
    ARRAY(fatinspect_gap) gaps;
    struct arena arena;
};

static inline bool decides(const struct file_answer *whole, const fatinspect_fatbin *fatbin)
{
    return whole->roles >> fatbin->role & 1;
}

/* The roles of the code that a file brings along for the driver, as opposed to embedded code. */
static inline unsigned own_roles(const fatinspect_file *file)
{
    return 1U << FATINSPECT_ROLE_REGISTERED |
           (is_object(file) ? 1U << FATINSPECT_ROLE_RELOCATABLE : 0);
}

/* A copy for the caller to own, which takes over `answer.damage`, also on failure. */
fatinspect_answer *fatinspect_answer_own(fatinspect_answer answer, fatinspect_error **error);

/* Corrects an answer by what decoding its chosen image showed, and notes any damage in it. */
bool fatinspect_answer_correct(fatinspect_answer *answer, struct question question,
                               struct inspection inspection, fatinspect_error **error);
/* Decodes the chosen image, if there is one that can be read, and does the same. */
bool fatinspect_answer_inspect(fatinspect_answer *answer, struct question question,
                               struct decoder *decoder, fatinspect_error **error);
