#include "core/base/pool.h"

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/quota.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_BYTES_IN_FLIGHT = 256 << 20, /* but a task that needs more still runs, by itself */
    MOST_WEIGHED_RESULTS = 192
};

struct slot {
    bool ready;
    uint64_t weight; /* that is in flight until it is delivered */
    void *result;
    fatinspect_error *error;
};

struct pool {
    const struct pool_job *job;
    pthread_mutex_t lock;
    pthread_cond_t result_ready, room_free;
    size_t started, delivered;
    uint64_t in_flight;
    uint64_t most_kept; /* a thread gives up its buffers after a heavier task */
    bool stopping;
    struct slot *slots; /* a ring */
    size_t slot_count;
    struct worker *workers;
    size_t worker_count;
    void *scratch; /* of the caller, who does the tasks if there is no worker */
};

struct worker {
    struct pool *pool;
    pthread_t thread;
    void *scratch;
};

/* On the threads of a job that keeps all cores busy by itself. */
static _Thread_local bool works_alone;

void fatinspect_progress_add(struct progress *progress, uint64_t amount)
{
    uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
    const fatinspect_options *options = progress->options;
    if (options->progress && !works_alone && pthread_equal(progress->owner, pthread_self()) &&
        !progress->stopped)
        progress->stopped =
            !options->progress(progress->task, done, progress->total, options->progress_data);
}

bool fatinspect_progress_may_go_on(const struct progress *progress, fatinspect_error **error)
{
    return !progress->stopped || FAIL(error, FATINSPECT_STOPPED, "stopped by the caller");
}

static uint64_t room_of(const struct pool_job *job)
{
    return job->room ? job->room : MOST_BYTES_IN_FLIGHT;
}

static void *new_scratch(const struct pool_job *job)
{
    return calloc(1, job->scratch_size + 1);
}

static void free_scratch(const struct pool_job *job, void *scratch)
{
    if (scratch && job->release_scratch)
        job->release_scratch(scratch);
    free(scratch);
}

static void *work_until_done(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    works_alone = pool->job->has_inner_jobs;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping && pool->started < pool->job->count) {
        const struct pool_job *job = pool->job;
        uint64_t weight = job->weigh ? job->weigh(job->context, pool->started) : 0;
        weight = MIN(weight, room_of(job));
        if (pool->started - pool->delivered == pool->slot_count ||
            pool->in_flight + weight > room_of(job)) {
            pthread_cond_signal(&pool->result_ready);
            pthread_cond_wait(&pool->room_free, &pool->lock);
            continue;
        }
        size_t index = pool->started++;
        pool->in_flight += weight;
        pthread_cond_signal(&pool->room_free); /* there may be room for the next task too */
        pthread_mutex_unlock(&pool->lock);
        struct slot slot = {true, job->results_are_heavy ? weight : 0};
        slot.result = job->work(job->context, worker->scratch, index, &slot.error);
        if (weight > pool->most_kept) {
            job->release_scratch(worker->scratch);
            memset(worker->scratch, 0, job->scratch_size);
        }
        pthread_mutex_lock(&pool->lock);
        pool->in_flight -= weight - slot.weight;
        pool->slots[index % pool->slot_count] = slot;
        /* Waking the caller can cost more than a small task, so results gather first. */
        if (pool->slots[pool->delivered % pool->slot_count].ready &&
            (2 * (pool->started - pool->delivered) >= pool->slot_count ||
             pool->started == job->count || pool->in_flight > room_of(job) / 2))
            pthread_cond_signal(&pool->result_ready);
    }
    pthread_cond_signal(&pool->room_free);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Waits for the next result, reporting progress meanwhile. */
static struct slot take_next(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct slot *slot = &pool->slots[pool->delivered % pool->slot_count];
    while (!slot->ready) {
        pthread_cond_signal(&pool->room_free);
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_nsec += 100000000;
        deadline.tv_sec += deadline.tv_nsec / 1000000000;
        deadline.tv_nsec %= 1000000000;
        if (pthread_cond_timedwait(&pool->result_ready, &pool->lock, &deadline) != 0) {
            pthread_mutex_unlock(&pool->lock);
            fatinspect_progress_add(pool->job->progress, 0);
            pthread_mutex_lock(&pool->lock);
        }
    }
    struct slot taken = *slot;
    *slot = (struct slot){0};
    pool->delivered++;
    pool->in_flight -= taken.weight;
    /* To save wake-ups, a worker sleeps until there is room for several tasks. */
    if (taken.weight || 2 * (pool->started - pool->delivered) <= pool->slot_count)
        pthread_cond_signal(&pool->room_free);
    pthread_mutex_unlock(&pool->lock);
    return taken;
}

/* Starts as many as the system allows. They block all signals, which belong to the host. */
static bool start_workers(struct pool *pool, size_t wanted, fatinspect_error **error)
{
    const struct pool_job *job = pool->job;
    size_t slot_count = MIN(wanted * job->backlog, job->count);
    if (job->weigh && job->deliver)
        slot_count = MIN(slot_count, (size_t)MOST_WEIGHED_RESULTS);
    if (!(pool->slots = allocated(calloc(slot_count, sizeof *pool->slots), error)) ||
        !(pool->workers = allocated(calloc(wanted, sizeof *pool->workers), error)))
        return false;
    pool->slot_count = slot_count;
    pool->most_kept = room_of(job) / 2 / wanted;

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; pool->worker_count < wanted; pool->worker_count++) {
        struct worker *worker = &pool->workers[pool->worker_count];
        *worker = (struct worker){.pool = pool, .scratch = new_scratch(job)};
        if (!worker->scratch || pthread_create(&worker->thread, NULL, work_until_done, worker)) {
            free(worker->scratch);
            break;
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return true;
}

struct pool *fatinspect_pool_start(const struct pool_job *job, fatinspect_error **error)
{
    size_t wanted = MIN(job->threads ? job->threads : job->progress->options->jobs, job->count);
    wanted = works_alone ? 1 : wanted;
    if (wanted > 1) {
        unsigned room = fatinspect_threads_for_address_space();
        wanted = MIN(wanted, room);
    }
    struct pool *pool = allocated(malloc(sizeof *pool), error);
    if (!pool)
        return NULL;
    *pool = (struct pool){job, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          PTHREAD_COND_INITIALIZER};
    if ((wanted < 2 || start_workers(pool, job->is_pipeline ? 1 : wanted, error)) &&
        (pool->worker_count || (pool->scratch = allocated(new_scratch(job), error))))
        return pool;
    fatinspect_pool_stop(pool);
    return NULL;
}

void *fatinspect_pool_next(struct pool *pool, fatinspect_error **error)
{
    const struct pool_job *job = pool->job;
    if (!pool->worker_count)
        return job->work(job->context, pool->scratch, pool->delivered++, error);
    struct slot slot = take_next(pool);
    if (slot.result)
        fatinspect_progress_add(job->progress, 0);
    else
        fatinspect_error_pass(error, slot.error);
    return slot.result;
}

void fatinspect_pool_stop(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->room_free);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        free_scratch(pool->job, pool->workers[i].scratch);
    }
    for (size_t i = 0; i < pool->slot_count; i++) {
        if (pool->slots[i].result && pool->job->discard)
            pool->job->discard(pool->slots[i].result);
        fatinspect_error_free(pool->slots[i].error);
    }
    free_scratch(pool->job, pool->scratch);
    free(pool->workers);
    free(pool->slots);
    free(pool);
}

bool fatinspect_pool_run(const struct pool_job *job, fatinspect_error **error)
{
    struct pool *pool = fatinspect_pool_start(job, error);
    bool ok = pool != NULL;
    for (size_t i = 0; ok && i < job->count; i++) {
        void *result = fatinspect_pool_next(pool, error);
        ok = result && (!job->deliver || job->deliver(job->context, i, result, error)) &&
             fatinspect_progress_may_go_on(job->progress, error);
    }
    fatinspect_pool_stop(pool);
    return ok;
}
