#include "smoke/crew.h"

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
    PTX_PER_WORKER = 256 * 1024
};

struct member {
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
    struct inbox inbox;
};

struct crew {
    struct run *run;
    struct member members[MOST_WORKERS];
    size_t wanted, alive;
    bool probe_sent;
    struct fatbin_result **queue; /* the largest first, so that none is left for last */
    size_t next, finished;
};

static void hire(struct crew *crew, struct member *member)
{
    int sockets[2];
    pid_t parent = getpid();
    fflush(NULL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0 ||
        (member->pid = fork()) < 0)
        die(EXIT_NO_GPU, "cannot start a worker: %s", strerror(errno));
    if (!member->pid) {
        /* However the launcher ends, its workers end with it. A kernel's printf must not reach the
         * report. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
            dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
            _exit(1);
        close(sockets[0]);
        worker_main(crew->run->plan, crew->run->device_number, sockets[1]);
    }
    close(sockets[1]);
    *member = (struct member){member->pid, sockets[0], STARTING,
                              .deadline = seconds_now() + crew->run->plan->timeout};
    crew->alive++;
}

/* Returns the signal that ended it, or 0. One that is stuck in the kernel is not waited for. */
static int dismiss(struct crew *crew, struct member *member)
{
    int status = 0;
    kill(member->pid, SIGKILL);
    for (double limit = seconds_now() + 5;
         waitpid(member->pid, &status, WNOHANG) == 0 && seconds_now() < limit;)
        usleep(500);
    close(member->socket);
    free(member->inbox.data);
    *member = (struct member){0};
    crew->alive--;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static uint64_t ptx_size(const struct fatbin_result *result)
{
    return fatinspect_answer_jit_size(
        fatinspect_answer_fatbin(result->file_answer, result->task.fatbin));
}

static int compare_by_cost(const void *first, const void *second)
{
    const struct fatbin_result *a = *(struct fatbin_result *const *)first;
    const struct fatbin_result *b = *(struct fatbin_result *const *)second;
    uint64_t costs[] = {ptx_size(a) * 100 + fatinspect_fatbin_size(a->fatbin),
                        ptx_size(b) * 100 + fatinspect_fatbin_size(b->fatbin)};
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
        least(jobs_from(plan->args), args_has(plan->args, "jobs") ? MOST_WORKERS : useful);
    return tasks ? least(count, tasks) : 1;
}

static void make_queue(struct crew *crew)
{
    struct run *run = crew->run;
    uint64_t ptx_bytes = 0;
    run_prepare(run);
    crew->queue = allocate(run->result_count, sizeof(struct fatbin_result *));
    for (size_t i = 0; i < run->result_count; i++) {
        crew->queue[i] = &run->results[i];
        ptx_bytes += ptx_size(crew->queue[i]);
    }
    qsort(crew->queue, run->result_count, sizeof(struct fatbin_result *), compare_by_cost);
    crew->wanted = workers_for(run->plan, run->result_count, ptx_bytes);
}

/* A user's kernel is launched only once the probe has passed; loading need not wait for it. */
static void assign(struct crew *crew, struct member *member)
{
    struct run *run = crew->run;
    struct task task = {TASK_PROBE};
    if (crew->probe_sent) {
        if (!crew->queue || crew->next == run->result_count ||
            (run->plan->kernel && !run->probe.texts[0]))
            return;
        member->result = crew->queue[crew->next++];
        task = member->result->task;
    }
    member->state = crew->probe_sent ? WORKING : PROBING;
    member->deadline = seconds_now() + run->plan->timeout;
    crew->probe_sent = true;
    send(member->socket, &task, sizeof task,
         MSG_NOSIGNAL); /* a dead worker shows when it is read */
}

/* The GPU may allow fewer contexts than we asked for, but it must allow one. */
static void failed_to_start(struct crew *crew, struct member *member, const char *why)
{
    if (crew->alive == 1)
        die(EXIT_NO_GPU, "%s", why);
    dismiss(crew, member);
    crew->wanted = crew->alive;
}

static void lose(struct crew *crew, struct member *member, enum outcome ending)
{
    const char *what = ending == OUTCOME_TIMED_OUT ? "hung" : "crashed";
    struct fatbin_result *result = member->state == WORKING ? member->result : NULL;
    if (member->state == PROBING)
        die(EXIT_NO_GPU, "the driver %s on our own probe kernel, so the files were not judged",
            what);
    if (member->state == STARTING) {
        failed_to_start(crew, member, label_of("the driver %s as it started", what).s);
        return;
    }
    int signal = dismiss(crew, member);
    if (result) {
        result->ending = ending;
        result->signal = signal;
        crew->finished++;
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

static void keep(struct message *place, struct message *message)
{
    message_release(place);
    *place = *message;
    *message = (struct message){0};
}

static void store(struct fatbin_result *result, struct message *message)
{
    if (message->type == MESSAGE_PREDICTION) {
        result->predicted = true;
        keep(&result->prediction, message);
    } else if (message->type == MESSAGE_MODULE) {
        result->loaded = true;
        keep(&result->module, message);
    } else if (message->type == MESSAGE_FAILURE) {
        keep(&result->failure, message);
    } else {
        result->kernels = grow(result->kernels, result->kernel_count, sizeof *result->kernels);
        result->kernels[result->kernel_count] = (struct message){0};
        keep(&result->kernels[result->kernel_count++], message);
    }
}

static void handle(struct crew *crew, struct member *member, struct message *message)
{
    struct run *run = crew->run;
    if (message->type == MESSAGE_DEVICE && !run->device) {
        keep(&run->gpu, message);
        make_queue(crew);
    } else if (message->type == MESSAGE_PROBE) {
        keep(&run->probe, message);
        check_probe(run);
    } else if (message->type == MESSAGE_READY || message->type == MESSAGE_DONE) {
        crew->finished += member->state == WORKING;
        member->state = IDLE;
        if (message->worker_spoilt)
            dismiss(crew, member);
    } else if (member->state == WORKING) {
        store(member->result, message);
    } else if (message->type == MESSAGE_FAILURE) {
        failed_to_start(crew, member, message->texts[0]);
    }
}

static void attend(struct crew *crew, struct member *member, bool readable)
{
    if (readable && !inbox_fill(&member->inbox, member->socket))
        lose(crew, member, OUTCOME_CRASHED);
    for (struct message message; member->pid && inbox_take(&member->inbox, &message);
         message_release(&message))
        handle(crew, member, &message);
    if (member->pid && !readable && member->state != IDLE && seconds_now() > member->deadline)
        lose(crew, member, OUTCOME_TIMED_OUT);
}

static void step(struct crew *crew)
{
    struct pollfd waits[MOST_WORKERS];
    bool work_left =
        !crew->run->device || !crew->probe_sent || crew->next < crew->run->result_count;
    for (size_t i = 0; i < MOST_WORKERS; i++) {
        struct member *member = &crew->members[i];
        if (!member->pid && crew->alive < crew->wanted && work_left)
            hire(crew, member);
        if (member->pid && member->state == IDLE)
            assign(crew, member);
        waits[i] = (struct pollfd){member->pid ? member->socket : -1, POLLIN, 0};
    }
    poll(waits, MOST_WORKERS, 100);
    for (size_t i = 0; i < MOST_WORKERS; i++)
        attend(crew, &crew->members[i], waits[i].revents != 0);
}

void crew_run(struct run *run)
{
    const fatinspect_scan *scan = run->plan->scan;
    size_t fatbins = 0;
    for (size_t i = 0; !run->plan->kernel && i < fatinspect_scan_file_count(scan); i++)
        fatbins += fatinspect_file_fatbin_count(fatinspect_scan_file(scan, i));

    struct crew crew = {run, .wanted = workers_for(run->plan, fatbins, 0)};
    while (!run->probe.texts[0] || crew.finished < run->result_count) {
        step(&crew);
        progress_show("verifying", crew.finished, run->result_count, NULL);
    }
    progress_clear();
    for (size_t i = 0; i < MOST_WORKERS; i++) /* all at once, since each takes a while to end */
        if (crew.members[i].pid)
            kill(crew.members[i].pid, SIGKILL);
    for (size_t i = 0; i < MOST_WORKERS; i++)
        if (crew.members[i].pid)
            dismiss(&crew, &crew.members[i]);
    free(crew.queue);
}
