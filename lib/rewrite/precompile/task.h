/* A task is one run of ptxas or nvlink. Identical work is done by one shared task. */
#pragma once

#include "core/index/decode.h"
#include "rewrite/precompile/plan.h"
#include "rewrite/precompile/store.h"

struct task {
    const struct unit *unit; /* the first that needs it; the others ask for just the same */
    const struct ingredient *ingredient; /* NULL for a link */
    char key[65];                        /* a hash of all that decides its result */
    uint64_t cost;                       /* in bytes of PTX */
    bool is_shared;                      /* several files need it */
    bool is_started, is_done;            /* under the lock */
    bool is_refused;
    bool omits_open_inputs;
    fatinspect_error *failure;
    struct addition result; /* unless it is input for a link */
    uint8_t *compat;        /* what `result` points to */
};

/* What the tasks of one run share. */
struct tasks {
    struct rewrite_job *job;
    struct cubin_store store;
    ARRAY(struct task *) images, links;
    pthread_mutex_t lock;
    struct progress progress;
};

/* Whether its result is a new cubin of the file, and not input for a link. */
static inline bool is_final(const struct task *task)
{
    return !task->ingredient || !task->unit->demand.is_link;
}

static inline struct path stored_path(const struct tasks *tasks, const struct task *task)
{
    return fatinspect_path("%s/%s.cubin", tasks->store.path.s, task->key);
}

/* ---- task.c ---- */

/* Sets `key`. That of a link needs those of its inputs. */
bool fatinspect_task_name(struct task *task, struct decoder *decoder, fatinspect_error **error);
/* Takes its cubin from the store, or else makes it. Then checks and packs it. */
bool fatinspect_task_do(struct tasks *tasks, struct task *task, struct decoder *decoder,
                        fatinspect_error **error);

/* ---- schedule.c ---- */

/* Gives a task to each unit and ingredient of these plans. */
bool fatinspect_tasks_list(struct tasks *tasks, struct plan *const *plans, size_t count,
                           fatinspect_error **error);
/* About how long those take that are not in the store yet. */
uint64_t fatinspect_tasks_seconds(const struct tasks *tasks);
/* Fails only for a cause that ends the whole run. Other failures stay with their tasks. */
bool fatinspect_tasks_run(struct tasks *tasks, fatinspect_error **error);
void fatinspect_tasks_release(struct tasks *tasks);
