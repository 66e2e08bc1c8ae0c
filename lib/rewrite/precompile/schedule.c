/* Runs the compiler tasks on all cores. The longest start first, within the available memory. */
#include "core/base/map.h"
#include "core/base/quota.h"
#include "rewrite/precompile/task.h"

#include <stdlib.h>
#include <unistd.h>

/* Rough figures for ptxas and nvlink; docs/benchmarks.md has the measurements. */
enum {
    PTX_BYTES_PER_SECOND = 330000,
    COST_OF_START = 8000, /* as bytes of PTX; nvlink takes little more than this */
    MEMORY_AT_START = 64 << 20,
    MEMORY_PER_BYTE = 60
};

/* ---- Listing ---- */

static struct task *new_task(struct tasks *tasks, const struct unit *unit,
                             const struct ingredient *ingredient, fatinspect_error **error)
{
    struct task *task =
        fatinspect_arena_alloc(&tasks->job->precompiling->arena, 1, sizeof *task, error);
    if (!task)
        return NULL;
    *task = (struct task){unit, ingredient, .cost = COST_OF_START};
    if (ingredient && ingredient->image->target.kind == FATINSPECT_KIND_PTX)
        task->cost += ingredient->image->size;
    return task;
}

static bool ends_the_run(const fatinspect_error *cause)
{
    return fatinspect_error_code(cause) > FATINSPECT_UNREADABLE &&
           fatinspect_error_code(cause) != FATINSPECT_NOT_COMPILED;
}

/* Takes over `cause`. It fails only if that ends the run. */
static bool note_failure(struct task *task, fatinspect_error *cause, fatinspect_error **error)
{
    if (ends_the_run(cause))
        return PASS_ON(error, cause);
    task->failure = cause;
    task->unit->plan->has_failed = true;
    return true;
}

static void *name_one(void *context, void *decoder, size_t index, fatinspect_error **error)
{
    struct tasks *tasks = context;
    struct task *task = tasks->images.items[index];
    fatinspect_error *cause = NULL;
    fatinspect_progress_add(&tasks->progress, 1);
    return fatinspect_task_name(task, decoder, &cause) || note_failure(task, cause, error) ? task
                                                                                           : NULL;
}

static uint64_t weigh_decoding(void *context, size_t index)
{
    return bytes_to_decode(((struct tasks *)context)->images.items[index]->ingredient->image);
}

static bool run_pool(struct tasks *tasks, struct pool_job job, fatinspect_error **error)
{
    job.count = job.backlog = tasks->images.count;
    job.context = tasks;
    job.scratch_size = sizeof(struct decoder);
    job.release_scratch = fatinspect_decoder_release;
    job.progress = &tasks->progress;
    return fatinspect_pool_run(&job, error);
}

/* Replaces a task by an equal one that came before. `*is_new` tells if there was none. */
static bool share(struct map *by_key, struct task **task, bool *is_new, fatinspect_error **error)
{
    *is_new = true;
    if ((*task)->failure)
        return true;
    void **slot = fatinspect_map_slot(by_key, (*task)->key, error);
    if (!slot)
        return false;
    struct task *first = *slot = *slot ? *slot : *task;
    *is_new = first == *task;
    first->is_shared |= first->unit->plan != (*task)->unit->plan;
    *task = first;
    return true;
}

static bool share_unit(struct tasks *tasks, struct map *by_key, struct unit *unit,
                       fatinspect_error **error)
{
    bool is_new;
    FOR_EACH_INGREDIENT (ingredient, unit)
        if (!share(by_key, &ingredient->task, &is_new, error) ||
            (is_new && !PUSH(tasks->images, ingredient->task, error)))
            return false;
    unit->task = unit->ingredients->task;
    if (!unit->demand.is_link)
        return true;
    if (!(unit->task = new_task(tasks, unit, NULL, error)) ||
        !fatinspect_task_name(unit->task, NULL, error) ||
        !share(by_key, &unit->task, &is_new, error))
        return false;
    return !is_new || PUSH(tasks->links, unit->task, error);
}

static int compare_costs(const void *first, const void *second)
{
    const struct task *a = *(struct task *const *)first;
    const struct task *b = *(struct task *const *)second;
    return a->cost != b->cost ? ORDER(b->cost, a->cost) : strcmp(a->key, b->key);
}

bool fatinspect_tasks_list(struct tasks *tasks, struct plan *const *plans, size_t count,
                           fatinspect_error **error)
{
    for (size_t i = 0; i < count; i++)
        FOR_EACH_UNIT (unit, plans[i])
            FOR_EACH_INGREDIENT (ingredient, unit)
                if (!(ingredient->task = new_task(tasks, unit, ingredient, error)) ||
                    !PUSH(tasks->images, ingredient->task, error))
                    return false;
    tasks->progress = PROGRESS(&tasks->job->options, "reading PTX", tasks->images.count);
    if (!run_pool(tasks, (struct pool_job){.work = name_one, .weigh = weigh_decoding}, error))
        return false;
    struct map by_key = {0};
    bool ok = true;
    tasks->images.count = 0;
    for (size_t i = 0; i < count; i++)
        FOR_EACH_UNIT (unit, plans[i])
            ok = ok && share_unit(tasks, &by_key, unit, error);
    fatinspect_map_release(&by_key);
    SORT(tasks->images, compare_costs);
    return ok;
}

void fatinspect_tasks_release(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->images.count + tasks->links.count; i++) {
        struct task *task = i < tasks->images.count ? tasks->images.items[i]
                                                    : tasks->links.items[i - tasks->images.count];
        fatinspect_error_free(task->failure);
        free(task->compat);
    }
    free(tasks->images.items);
    free(tasks->links.items);
}

/* ---- Time and memory ---- */

static uint64_t cost_left(const struct tasks *tasks, const struct task *task)
{
    return access(stored_path(tasks, task).s, F_OK) == 0 ? 0 : task->cost;
}

uint64_t fatinspect_tasks_seconds(const struct tasks *tasks)
{
    uint64_t total = 0;
    uint64_t longest = 0;
    FOR_EACH (task, tasks->images) {
        total += cost_left(tasks, *task);
        longest = MAX(longest, cost_left(tasks, *task));
    }
    FOR_EACH (task, tasks->links)
        total += cost_left(tasks, *task);
    total = MAX(total / MAX(tasks->job->options.jobs, 1U), longest);
    return (total + PTX_BYTES_PER_SECOND - 1) / PTX_BYTES_PER_SECOND;
}

static uint64_t weigh_compiling(void *context, size_t index)
{
    return MEMORY_AT_START + MEMORY_PER_BYTE * ((struct tasks *)context)->images.items[index]->cost;
}

/* ---- Running ---- */

/* A link whose inputs are all done, and that the caller must now do; or NULL. */
static struct task *take_link(struct tasks *tasks, struct task *finished)
{
    struct task *ready = NULL;
    pthread_mutex_lock(&tasks->lock);
    finished->is_done = true;
    FOR_EACH (link, tasks->links) {
        bool is_ready = !ready && !(*link)->is_started;
        for (size_t i = 0; is_ready && i < (*link)->unit->count; i++)
            is_ready = (*link)->unit->ingredients[i].task->is_done;
        if (is_ready)
            (ready = *link)->is_started = true;
    }
    pthread_mutex_unlock(&tasks->lock);
    return ready;
}

/* Nothing is compiled for a file that has failed, or from inputs that are missing. */
static bool is_worth_doing(struct task *task)
{
    bool any_failed = task->failure || (!task->is_shared && task->unit->plan->has_failed);
    if (task->ingredient)
        return !any_failed;
    task->is_refused = true;
    FOR_EACH_INGREDIENT (input, task->unit) {
        any_failed |= input->task->failure != NULL;
        task->is_refused &= input->task->is_refused || input->is_device_runtime;
    }
    return !any_failed && !task->is_refused;
}

/* Half of a task counts as it starts, so that progress is right on average while large ones run. */
static void *work(void *context, void *decoder, size_t index, fatinspect_error **error)
{
    struct tasks *tasks = context;
    for (struct task *task = tasks->images.items[index]; task; task = take_link(tasks, task)) {
        fatinspect_error *cause = NULL;
        fatinspect_progress_add(&tasks->progress, task->cost / 2);
        if (!fatinspect_progress_may_go_on(&tasks->progress, error) ||
            (is_worth_doing(task) && !fatinspect_task_do(tasks, task, decoder, &cause) &&
             !note_failure(task, cause, error)))
            return NULL;
        fatinspect_progress_add(&tasks->progress, task->cost - task->cost / 2);
    }
    return tasks;
}

bool fatinspect_tasks_run(struct tasks *tasks, fatinspect_error **error)
{
    struct precompiling *all = tasks->job->precompiling;
    if (!tasks->images.count)
        return true;
    if (!fatinspect_store_open(&tasks->store, error))
        return false;
    tasks->progress = PROGRESS(&tasks->job->options, "compiling", 0);
    FOR_EACH (task, tasks->images)
        tasks->progress.total += (*task)->cost = cost_left(tasks, *task);
    FOR_EACH (task, tasks->links)
        tasks->progress.total += (*task)->cost = cost_left(tasks, *task);
    struct pool_job job = {.work = work, .weigh = weigh_compiling};
    job.room = fatinspect_memory_at_hand() / 4 * 3;
    bool ok = run_pool(tasks, job, error);
    all->spooled = fatinspect_spool_source(&all->spool, 0);
    return ok;
}
