/* Holds what the driver did with each fatbin and kernel, and decides whether the run passed. */
#pragma once

#include "smoke/message.h"
#include "smoke/plan.h"

/* From best to worst. */
enum outcome {
    OUTCOME_VERIFIED,
    OUTCOME_EMPTY, /* it does not load, but holds no kernel */
    OUTCOME_ALLOWED_GAP,
    OUTCOME_GAP,        /* it does not run, as predicted */
    OUTCOME_UNVERIFIED, /* it should run once linked, which this driver does not let us ask for */
    OUTCOME_FAILED,
    OUTCOME_CRASHED,
    OUTCOME_TIMED_OUT,
    OUTCOME_COUNT
};

struct fatbin_result {
    const struct plan *plan;
    struct task task;
    const fatinspect_fatbin *fatbin;
    const fatinspect_answer *file_answer, *answer; /* for its file, and for the fatbin alone */
    bool predicted, loaded;                        /* which of the next two arrived */
    struct message prediction, module;
    struct message failure; /* trouble with the input itself, if it has a text */
    struct message *kernels;
    size_t kernel_count;
    enum outcome ending; /* crashed, timed out, or else 0 */
    int signal;
};

struct run {
    const struct plan *plan;
    int device_number;
    struct message gpu, probe;     /* with no texts until they arrive */
    fatinspect_device *device;     /* made from `gpu`, for this process never starts CUDA */
    fatinspect_answer **answers;   /* by file */
    struct fatbin_result *results; /* in file order */
    size_t result_count;
    size_t apart; /* fatbins of a role that is not tried */
};

struct tally {
    size_t fatbins, kernels, stubs, disagreements;
    size_t fatbin_outcomes[OUTCOME_COUNT], kernel_outcomes[OUTCOME_COUNT];
    size_t stages[FATINSPECT_STAGE_LAUNCHED + 1];
};

/* Once `gpu` is known: lists the fatbins to try. */
void run_prepare(struct run *run);
/* Probes the run's GPU and fills in its results. Exits if the GPU cannot be used. */
void supervise_run(struct run *run);
void run_release(struct run *run);

const char *outcome_name(enum outcome outcome);
/* False for a fatbin in which --match found nothing. */
bool was_tried(const struct fatbin_result *result);
enum outcome kernel_outcome(const struct fatbin_result *result, const struct message *kernel);
enum outcome fatbin_outcome(const struct fatbin_result *result);
bool kernel_disagrees(const struct fatbin_result *result, const struct message *kernel);
bool module_disagrees(const struct fatbin_result *result);
/* Adds up the results for one file, or with NULL for all. */
struct tally run_tally(const struct run *run, const fatinspect_file *file);
bool tally_passed(const struct tally *tally);
/* Whether the file with this index has gaps that were predicted, and are not allowed. */
bool run_has_gaps(const struct run *run, size_t file);
/* Finds the kernels of those gaps. */
void run_name_gaps(const struct run *run);
