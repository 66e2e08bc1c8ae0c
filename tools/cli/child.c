#include "cli/child.h"

#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128
};

/* How signals were set up for us, which is how the program must find them. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    pid_t parent;
    int output, error_output; /* the descriptors that become the program's */
};

/* Those of job control stay as they are, so that Ctrl-Z stops both processes. */
static sigset_t signals_to_pass(void)
{
    static const int own[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sigdelset(&set, own[i]);
    return set;
}

/* SIGKILL cannot be passed on, so the kernel is asked to send it when we die. */
static _Noreturn void become(const char *const *command, const char *const *variables,
                             const struct inheritance *inherited, int failure_pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != inherited->parent)
        raise(SIGKILL);
    for (; *variables; variables++)
        putenv((char *)*variables);
    dup2(inherited->error_output, STDERR_FILENO);
    dup2(inherited->output, STDOUT_FILENO);
    program_restore_signals();
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(*command, (char *const *)command);
    int failure = errno;
    _exit(write(failure_pipe, &failure, sizeof failure) > 0 && failure == ENOENT ? EXIT_NOT_FOUND
                                                                                 : EXIT_CANNOT_RUN);
}

/* What the terminal sends, such as Ctrl-C, has reached the program as well. */
static bool is_for_program(const siginfo_t *info, pid_t child)
{
    bool is_from_process = info->si_code <= 0;
    bool is_hangup_of_session = info->si_signo == SIGHUP && getsid(0) == getpid();
    return is_from_process ? info->si_pid != child : is_hangup_of_session;
}

static int wait_for(pid_t child, const sigset_t *signals)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(signals, &info) > 0 && is_for_program(&info, child))
            kill(child, info.si_signo);
    }
    /* One that was meant for the program must not cut the report short. */
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
        continue;
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

bool run_program(const char *const *command, fatinspect_recorder *recorder, unsigned how,
                 int *status)
{
    struct inheritance inherited = {.parent = getpid()};
    const char *variables[8] = {0};
    for (size_t i = 0; recorder && i + 1 < COUNT_OF(variables); i++)
        variables[i] = fatinspect_recorder_variable(recorder, i);
    sigset_t signals = signals_to_pass();
    int ends[2];
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
    struct relay relay = {.in = STDERR_FILENO};
    if (recorder && (how & KEEP_ERROR_OUTPUT))
        relay = relay_start();
    inherited.error_output = relay.in;
    inherited.output = how & OUTPUT_TO_STDERR ? relay.in : STDOUT_FILENO;
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    int failure = child < 0 ? errno : 0;
    if (child == 0)
        become(command, variables, &inherited, ends[1]);
    *status = EXIT_CANNOT_RUN;
    if (child > 0) {
        close(ends[1]);
        if (read(ends[0], &failure, sizeof failure) != sizeof failure)
            failure = 0;
        close(ends[0]);
        *status = wait_for(child, &signals);
    }
    relay_finish(&relay, recorder);
    sigaddset(&inherited.mask, SIGPIPE); /* nor must a reader of our output who has left */
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    if (failure)
        note("cannot run %s: %s", *command, strerror(failure));
    return !failure;
}

int end_like(int status)
{
    if (status >= 0)
        return status;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, -status);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0); /* the program has left its own core */
    signal(-status, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(-status);
    return EXIT_BY_SIGNAL - status;
}
