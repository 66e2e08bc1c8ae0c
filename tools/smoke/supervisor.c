/* Starts the worker processes, gives them tasks, and replaces a worker that crashes or hangs. */
#include "smoke/results.h"
#include "smoke/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_WORKERS = 64,
    /* The driver makes contexts one at a time, so more than this pay only where PTX is compiled. */
    LOADING_WORKERS = 6,
    COMPILING_WORKERS = 16,
    PTX_PER_WORKER = 256 * 1024,
    PTX_TOO_NEW = 222 /* the driver's error */
};

struct worker {
    pid_t pid; /* 0 for a free place */
    int socket;
    enum {
        STARTING,
        IDLE,
        PROBING,
        WORKING
    } state;
    struct fatbin_result *result;
    double deadline;
    bool met_ptx_too_new;
    struct inbox inbox;
};

struct supervisor {
    struct run *run;
    struct worker workers[MOST_WORKERS];
    size_t wanted, alive;
    bool probe_sent;
    struct fatbin_result **queue; /* the largest first, so that none is left for last */
    size_t next, finished;
};

static void start_worker(struct supervisor *supervisor, struct worker *worker)
{
    int sockets[2];
    pid_t parent = getpid();
    fflush(NULL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0 ||
        (worker->pid = fork()) < 0)
        die(EXIT_NO_GPU, "cannot start a worker: %s", strerror(errno));
    if (!worker->pid) {
        /* However the launcher ends, its workers end with it. A kernel's printf must not reach the
         * report. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
            dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
            _exit(1);
        close(sockets[0]);
        worker_main(supervisor->run->plan, supervisor->run->device_number, sockets[1]);
    }
    close(sockets[1]);
    *worker = (struct worker){worker->pid, sockets[0], STARTING,
                              .deadline = seconds_now() + supervisor->run->plan->timeout};
    supervisor->alive++;
}

/* Returns the signal that ended it, or 0. One that is stuck in the kernel is not waited for. */
static int stop_worker(struct supervisor *supervisor, struct worker *worker)
{
    int status = 0;
    kill(worker->pid, SIGKILL);
    for (double limit = seconds_now() + 5;
         waitpid(worker->pid, &status, WNOHANG) == 0 && seconds_now() < limit;)
        usleep(500);
    close(worker->socket);
    free(worker->inbox.data);
    *worker = (struct worker){0};
    supervisor->alive--;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static int compare_by_cost(const void *first, const void *second)
{
    const struct fatbin_result *a = *(struct fatbin_result *const *)first;
    const struct fatbin_result *b = *(struct fatbin_result *const *)second;
    uint64_t costs[] = {
        fatinspect_answer_jit_size(a->answer) * 100 + fatinspect_fatbin_size(a->fatbin),
        fatinspect_answer_jit_size(b->answer) * 100 + fatinspect_fatbin_size(b->fatbin)};
    return (costs[0] < costs[1]) - (costs[0] > costs[1]);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t workers_for(const struct plan *plan, size_t tasks, uint64_t ptx_bytes)
{
    size_t useful =
        least(LOADING_WORKERS + (size_t)(ptx_bytes / PTX_PER_WORKER), COMPILING_WORKERS);
    size_t count =
        least(options_from(plan->args, 0).jobs, plan->args->jobs ? MOST_WORKERS : useful);
    return tasks ? least(count, tasks) : 1;
}

static void make_queue(struct supervisor *supervisor)
{
    struct run *run = supervisor->run;
    uint64_t ptx_bytes = 0;
    run_prepare(run);
    supervisor->queue = allocate(run->result_count, sizeof(struct fatbin_result *));
    for (size_t i = 0; i < run->result_count; i++) {
        supervisor->queue[i] = &run->results[i];
        ptx_bytes += fatinspect_answer_jit_size(supervisor->queue[i]->answer);
    }
    qsort(supervisor->queue, run->result_count, sizeof(struct fatbin_result *), compare_by_cost);
    supervisor->wanted = workers_for(run->plan, run->result_count, ptx_bytes);
}

/* Once a process has met error 222, the driver lets a link that lacks a symbol load. */
static bool would_mislead(const struct worker *worker, const struct fatbin_result *result)
{
    return worker->met_ptx_too_new && fatinspect_answer_links_again(result->answer);
}

/* A user's kernel is launched only once the probe has passed; loading need not wait for it. */
static void give_next_task(struct supervisor *supervisor, struct worker *worker)
{
    struct run *run = supervisor->run;
    struct task task = {TASK_PROBE};
    if (supervisor->probe_sent) {
        if (!supervisor->queue || supervisor->next == run->result_count ||
            (run->plan->kernel && !run->probe.texts[0]))
            return;
        if (would_mislead(worker, supervisor->queue[supervisor->next])) {
            stop_worker(supervisor, worker);
            return;
        }
        worker->result = supervisor->queue[supervisor->next++];
        task = worker->result->task;
    }
    worker->state = supervisor->probe_sent ? WORKING : PROBING;
    worker->deadline = seconds_now() + run->plan->timeout;
    supervisor->probe_sent = true;
    send(worker->socket, &task, sizeof task,
         MSG_NOSIGNAL); /* a dead worker shows when it is read */
}

/* The GPU may allow fewer contexts than we asked for, but it must allow one. */
static void failed_to_start(struct supervisor *supervisor, struct worker *worker, const char *why)
{
    if (supervisor->alive == 1)
        die(EXIT_NO_GPU, "%s", why);
    stop_worker(supervisor, worker);
    supervisor->wanted = supervisor->alive;
}

static void handle_lost_worker(struct supervisor *supervisor, struct worker *worker,
                               enum outcome ending)
{
    const char *what = ending == OUTCOME_TIMED_OUT ? "hung" : "crashed";
    struct fatbin_result *result = worker->state == WORKING ? worker->result : NULL;
    if (worker->state == PROBING)
        die(EXIT_NO_GPU, "the driver %s on our own probe kernel, so the files were not judged",
            what);
    if (worker->state == STARTING) {
        failed_to_start(supervisor, worker, label_of("the driver %s at startup", what).s);
        return;
    }
    int signal = stop_worker(supervisor, worker);
    if (result) {
        result->ending = ending;
        result->signal = signal;
        supervisor->finished++;
    }
}

static void check_probe(const struct run *run)
{
    static const char *const forms[] = {"as a cubin, so the GPU or its driver is broken",
                                        "through PTX, so the driver's JIT compiler is broken"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strncmp(run->probe.texts[i], "failed", 6) == 0)
            die(EXIT_NO_GPU,
                "on device %d our own probe kernel does not run %s, and the files were not judged "
                "(it %s)",
                run->device_number, forms[i], run->probe.texts[i]);
}

static void move_message(struct message *place, struct message *message)
{
    message_release(place);
    *place = *message;
    *message = (struct message){0};
}

static void store_message(struct fatbin_result *result, struct message *message)
{
    if (message->type == MESSAGE_PREDICTION) {
        result->predicted = true;
        move_message(&result->prediction, message);
    } else if (message->type == MESSAGE_MODULE) {
        result->loaded = true;
        move_message(&result->module, message);
    } else if (message->type == MESSAGE_FAILURE) {
        move_message(&result->failure, message);
    } else {
        result->kernels = grow(result->kernels, result->kernel_count, sizeof *result->kernels);
        result->kernels[result->kernel_count] = (struct message){0};
        move_message(&result->kernels[result->kernel_count++], message);
    }
}

static void handle_message(struct supervisor *supervisor, struct worker *worker,
                           struct message *message)
{
    struct run *run = supervisor->run;
    if (message->type == MESSAGE_DEVICE && !run->device) {
        move_message(&run->gpu, message);
        make_queue(supervisor);
    } else if (message->type == MESSAGE_PROBE) {
        move_message(&run->probe, message);
        check_probe(run);
    } else if (message->type == MESSAGE_READY || message->type == MESSAGE_DONE) {
        supervisor->finished += worker->state == WORKING;
        worker->state = IDLE;
        if (message->context_is_broken)
            stop_worker(supervisor, worker);
    } else if (worker->state == WORKING) {
        worker->met_ptx_too_new |= message->cuda_error == PTX_TOO_NEW;
        store_message(worker->result, message);
    } else if (message->type == MESSAGE_FAILURE) {
        failed_to_start(supervisor, worker, message->texts[0]);
    }
}

static void read_from_worker(struct supervisor *supervisor, struct worker *worker, bool readable)
{
    if (readable && !inbox_fill(&worker->inbox, worker->socket))
        handle_lost_worker(supervisor, worker, OUTCOME_CRASHED);
    for (struct message message; worker->pid && inbox_take(&worker->inbox, &message);
         message_release(&message))
        handle_message(supervisor, worker, &message);
    if (worker->pid && !readable && worker->state != IDLE && seconds_now() > worker->deadline)
        handle_lost_worker(supervisor, worker, OUTCOME_TIMED_OUT);
}

static void step(struct supervisor *supervisor)
{
    struct pollfd waits[MOST_WORKERS];
    bool work_left = !supervisor->run->device || !supervisor->probe_sent ||
                     supervisor->next < supervisor->run->result_count;
    for (size_t i = 0; i < MOST_WORKERS; i++) {
        struct worker *worker = &supervisor->workers[i];
        if (!worker->pid && supervisor->alive < supervisor->wanted && work_left)
            start_worker(supervisor, worker);
        if (worker->pid && worker->state == IDLE)
            give_next_task(supervisor, worker);
        waits[i] = (struct pollfd){worker->pid ? worker->socket : -1, POLLIN, 0};
    }
    poll(waits, MOST_WORKERS, 100);
    for (size_t i = 0; i < MOST_WORKERS; i++)
        read_from_worker(supervisor, &supervisor->workers[i], waits[i].revents != 0);
}

void supervise_run(struct run *run)
{
    const fatinspect_scan *scan = run->plan->scan;
    size_t fatbins = 0;
    for (size_t i = 0; !run->plan->kernel && i < fatinspect_scan_file_count(scan); i++)
        fatbins += fatinspect_file_fatbin_count(fatinspect_scan_file(scan, i));

    struct supervisor supervisor = {run, .wanted = workers_for(run->plan, fatbins, 0)};
    while (!run->probe.texts[0] || supervisor.finished < run->result_count) {
        step(&supervisor);
        progress_show("verifying", supervisor.finished, run->result_count, NULL);
    }
    progress_clear();
    for (size_t i = 0; i < MOST_WORKERS; i++) /* all at once, since each takes a while to end */
        if (supervisor.workers[i].pid)
            kill(supervisor.workers[i].pid, SIGKILL);
    for (size_t i = 0; i < MOST_WORKERS; i++)
        if (supervisor.workers[i].pid)
            stop_worker(&supervisor, &supervisor.workers[i]);
    free(supervisor.queue);
}
