/* Runs tasks on several threads, delivers their results in order, and reports progress. */
#pragma once

#include "fatinspect.h"

#include <pthread.h>
#include <stdatomic.h>

/* Any thread may advance it; only the one that made it calls back. */
struct progress {
    const fatinspect_options *options;
    const char *task;
    uint64_t total;
    _Atomic uint64_t done;
    _Atomic bool stopped; /* by the callback */
    pthread_t owner;
};

#define PROGRESS(options_, task_, total_)                                                          \
    ((struct progress){                                                                            \
        .options = (options_), .task = (task_), .total = (total_), .owner = pthread_self()})

void fatinspect_progress_add(struct progress *progress, uint64_t amount);
/* Fails once the callback has asked to stop. */
bool fatinspect_progress_may_go_on(const struct progress *progress, fatinspect_error **error);

struct pool_job {
    size_t count;
    void *context;
    /* Does one task, on any thread. Returns its result, or NULL on failure. */
    void *(*work)(void *context, void *scratch, size_t index, fatinspect_error **error);
    /* Takes over the results, in order, on the calling thread. NULL if tasks work in place. */
    bool (*deliver)(void *context, size_t index, void *result, fatinspect_error **error);
    /* Releases a result that will not be delivered. */
    void (*discard)(void *result);
    /* Each thread gets this many zeroed bytes, which it keeps from task to task. */
    size_t scratch_size;
    void (*release_scratch)(void *scratch);
    /* How many results may wait for each thread. */
    size_t backlog;
    /* The bytes that a task decodes, or NULL. Tasks wait while others have too many in flight. */
    uint64_t (*weigh)(void *context, size_t index);
    uint64_t room;          /* how many are too many; 0 for the usual amount */
    bool results_are_heavy; /* so those bytes are in flight until the result is delivered */
    struct progress *progress;
    size_t threads;      /* 0 for as many as the options of `progress` allow */
    bool has_inner_jobs; /* which then start no threads, and report no progress */
    bool is_pipeline; /* one thread does the tasks in order, while the caller takes the results */
};

/* Stops at the first task, in order, that fails, so the outcome is the same at any count. */
bool fatinspect_pool_run(const struct pool_job *job, fatinspect_error **error);

/* The same in steps, for a caller that takes each result when it needs it. `job` must last. */
struct pool *fatinspect_pool_start(const struct pool_job *job, fatinspect_error **error);
/* The result of the next task, or NULL if that failed. */
void *fatinspect_pool_next(struct pool *pool, fatinspect_error **error);
/* Accepts NULL. */
void fatinspect_pool_stop(struct pool *pool);
