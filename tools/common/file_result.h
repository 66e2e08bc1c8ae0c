/* Collects everything that a report shows about one file, before anything is printed. */
#pragma once

#include "common/inputs.h"

/* What to find out besides the answers. These go beside the flags of an answer. */
enum {
    WITH_GAP_NAMES = 1 << 16,
    WITH_TOOLKIT = 1 << 17,
    WITH_ORIGINS = 1 << 18, /* the source and the device link of each fatbin */
    WITH_SIZES = 1 << 19,
    WITH_MAIN_TARGETS = 1 << 20
};

struct file_result {
    const fatinspect_file *file;
    const struct gpus *gpus;
    const fatinspect_answer **answers; /* by GPU; one is NULL only after a failure */
    bool owns_answers;
    unsigned toolkit; /* 0 if not known */
    bool toolkit_is_exact;
    const fatinspect_fatbin **linked_into; /* by fatbin: the output of its device link, or NULL */
    const char **sources;                  /* by fatbin; each may be NULL */
    char *main_targets;                    /* see fatinspect_file_main_targets() */
    fatinspect_sizes *sizes;               /* NULL after a failure */
    fatinspect_summary *summary;           /* NULL unless it was added */
    fatinspect_error *late_error; /* the first trouble after the file opened; already reported */
};

/* Judges a file for each GPU. With no GPUs, FATINSPECT_DEEP decodes every image. */
struct file_result file_result_new(const fatinspect_file *file, const struct gpus *gpus,
                                   unsigned flags);
/* The same with the answers, and the failure or NULL, that a check found for file number `index` of
 * its scan. */
struct file_result file_result_of_check(const fatinspect_report *report,
                                        const fatinspect_scan *scan, size_t index,
                                        const struct gpus *gpus, const fatinspect_error *failure,
                                        unsigned flags);
/* Adds the verdicts on all known GPUs; see fatinspect_file_summary(). */
void file_result_add_summary(struct file_result *result, const fatinspect_device *settings,
                             unsigned flags);
void file_result_release(struct file_result *result);

/* Reports the first error on this file, and keeps a copy as its status. `error` may be NULL. */
void file_result_note_error(struct file_result *result, const fatinspect_error *error);

fatinspect_verdict file_result_verdict(const struct file_result *result, size_t gpu);
/* NULL after a failure. */
const fatinspect_answer *file_result_fatbin(const struct file_result *result, size_t gpu,
                                            size_t fatbin);
