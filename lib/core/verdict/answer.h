/* Answers that the caller owns, and how the verdicts of fatbins add up to the verdict of a file. */
#pragma once

#include "core/index/own_code.h"
#include "core/verdict/load_plan.h"

struct fatinspect_gap {
    const char *label;
    const fatinspect_answer *answer;
    size_t fatbin_count, kernel_count;
    const char **kernels, **families;
    const char *short_list;
    const char **sources;
    size_t source_count;
    size_t unnamed_count; /* of its fatbins whose source is not known */
};

/* Whether a file, a package or a whole input works on one GPU. */
struct fitness {
    fatinspect_works works;
    unsigned oldest_driver; /* 0 unless it works */
    uint64_t jit_size;
    fatinspect_intent intent; /* the worst among its gaps */
};

struct file_answer {
    const fatinspect_file *file;
    struct load_plan *plan;
    fatinspect_answer *fatbins;
    unsigned roles;       /* a bit for each that decided */
    bool counts_borrowed; /* since it has no other code */
    bool counts_link_inputs, counts_embedded;
    unsigned verdicts; /* a bit for each that the fatbins which decided have */
    bool has_kernels;
    unsigned toolkit_floor; /* the oldest driver for the file's toolkit, if cubins are unread */
    bool has_spare_ptx; /* a library of NVIDIA's that does without its PTX; see kernel/intent.c */
    struct fitness running; /* of the code that loads; see kernel/works.c */
    bool gaps_named;
    ARRAY(fatinspect_gap) gaps;
    struct arena arena;
};

/* Whatever is in a device link is loaded as the link's registered fatbin. */
static inline fatinspect_role counted_role(const fatinspect_answer *answer)
{
    return answer->link_part == NOT_IN_LINK ? answer->fatbin->role : FATINSPECT_ROLE_REGISTERED;
}

static inline bool decides(const struct file_answer *whole, const fatinspect_fatbin *fatbin)
{
    const fatinspect_answer *answer = &whole->fatbins[fatinspect_fatbin_index(fatbin)];
    return answer->link_part != LINK_REPEATS && (whole->roles >> counted_role(answer) & 1) &&
           (whole->counts_borrowed || !is_borrowed(fatbin));
}

/* For a file: whether some of its code loads, though the rest may not, or may be unknown. */
static inline bool runs_in_part(const fatinspect_answer *answer)
{
    return answer->whole->verdicts &
           (1U << FATINSPECT_VERDICT_NATIVE | 1U << FATINSPECT_VERDICT_JIT);
}

static inline bool is_excused(const fatinspect_answer *answer)
{
    return answer->evidence == FATINSPECT_EVIDENCE_RULE_EXCUSES;
}

/* The roles of the code that a file brings along for the driver, as opposed to embedded code. */
static inline unsigned own_roles(const fatinspect_file *file)
{
    return 1U << FATINSPECT_ROLE_REGISTERED |
           (is_object(file) || file->layout.lacks_device_link ? 1U << FATINSPECT_ROLE_RELOCATABLE
                                                              : 0);
}

/* Like fatinspect_file_answer(), but does not decide whether the gaps are intended. */
fatinspect_answer *fatinspect_file_verdict(const fatinspect_file *file,
                                           const fatinspect_device *device, unsigned flags,
                                           fatinspect_error **error);

/* The oldest driver that a file needs on its answer's GPU; 0 if nothing in it runs there. */
static inline unsigned driver_needed(const fatinspect_answer *answer)
{
    return answer->verdict >= FATINSPECT_VERDICT_PARTIAL ? answer->oldest_driver : 0;
}

/* The same for a GPU of this arch, whatever driver and JIT switches a device may have. */
bool fatinspect_driver_needed_on(const fatinspect_file *file, unsigned arch, unsigned *driver,
                                 fatinspect_error **error);

/* A copy for the caller to own, which takes over `answer.damage`, also on failure. */
fatinspect_answer *fatinspect_answer_own(fatinspect_answer answer, fatinspect_error **error);

/* Makes such an answer the owner of its file. If `answer` is NULL, the file is closed. */
fatinspect_answer *fatinspect_answer_with_file(fatinspect_answer *answer, fatinspect_file *file);

/* Corrects an answer by what decoding its chosen image showed, and notes any damage in it. */
bool fatinspect_answer_correct(fatinspect_answer *answer, struct question question,
                               struct inspection inspection, fatinspect_error **error);
/* Decodes the chosen image, if there is one that can be read, and does the same. */
bool fatinspect_answer_inspect(fatinspect_answer *answer, struct question question,
                               struct decoder *decoder, fatinspect_error **error);
