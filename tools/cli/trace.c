/* `fatinspect trace` */
#include "render/trace.h"
#include "cli/commands.h"
#include "common/report_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct option_spec options[] = {
    {"output", "FILE", "also write the record as JSON, for --used and --show", 'o'},
    {"all", NULL, "list every file and kernel that was used", 'a'},
    {"show", "FILE", "run nothing, and print the report of a record"},
    {0},
};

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

/*
 * Runs a program as if it had been started in our place, waits for it, and passes on the signals
 * that other processes send us. `variables` is a NULL-ended list of NAME=VALUE to add. `*status` is
 * its exit status, or minus its signal. False, after a message, if it could not be started; the
 * status is then a shell's.
 */
static bool run_program(const char *const *command, const char *const *variables, int *status)
{
    struct inheritance inherited = {.parent = getpid()};
    sigset_t signals = signals_to_pass();
    int ends[2];
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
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
    sigaddset(&inherited.mask, SIGPIPE); /* nor must a reader of our output who has left */
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    if (failure)
        note("cannot run %s: %s", *command, strerror(failure));
    return !failure;
}

/* Returns an exit status, or ends this process by the signal. */
static int end_like(int status)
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

/* A run can take hours, so what would lose its record is found before it starts. */
static void check_output(const struct args *args)
{
    const char *path = args->output;
    check_report_files(args);
    if (!path || same_text(path, "-"))
        return;
    struct stat status;
    char *copy = copy_text(path, strlen(path));
    bool exists = stat(path, &status) == 0;
    errno = EISDIR;
    if ((exists && S_ISDIR(status.st_mode)) || access(exists ? path : dirname(copy), W_OK) != 0)
        die(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    free(copy);
}

static bool write_record(const struct args *args, const fatinspect_trace *trace,
                         fatinspect_error **error)
{
    const char *path = args->output;
    bool to_stdout = args->json || same_text(path, "-");
    if (!path && !to_stdout)
        return true;
    char *json = fatinspect_trace_json(trace, error);
    if (!json)
        return false;
    size_t size = strlen(json) + 1;
    json[size - 1] = '\n';
    if (to_stdout)
        fwrite(json, 1, size, stdout);
    bool ok = !path || same_text(path, "-") || fatinspect_save(path, json, size, 0, error);
    free(json);
    return ok;
}

static int show(const struct args *args, struct page *page, const fatinspect_options *limits)
{
    fatinspect_error *error = NULL;
    fatinspect_trace *trace = fatinspect_trace_open(args->show, limits, &error);
    progress_clear();
    die_on(error);
    if (!args->json && !same_text(args->output, "-"))
        print_trace(page, trace, args->all);
    write_record(args, trace, &error);
    die_on(error);
    int code = fatinspect_report_passed(fatinspect_trace_report(trace)) ? EXIT_PASSED : EXIT_NO;
    fatinspect_trace_free(trace);
    return code;
}

static bool report(const struct args *args, const fatinspect_recorder *recorder, int status,
                   const fatinspect_options *limits, fatinspect_error **error)
{
    fatinspect_trace *trace = fatinspect_recorder_finish(recorder, status, limits, error);
    progress_clear();
    if (!trace)
        return false;
    bool ok = write_record(args, trace, error);
    if (!args->json) {
        struct page page = page_open(stderr);
        print(&page, "\n");
        print_trace(&page, trace, args->all);
        page_close(&page);
    }
    fatinspect_trace_free(trace);
    return ok;
}

/* The program runs whether or not it can be recorded. */
static int record(const struct args *args, const fatinspect_options *limits)
{
    fatinspect_error *error = NULL;
    fatinspect_recorder *recorder = fatinspect_recorder_new(args->operands, &error);
    const char *variables[8] = {0};
    for (size_t i = 0; recorder && i + 1 < COUNT_OF(variables); i++)
        variables[i] = fatinspect_recorder_variable(recorder, i);
    if (!recorder)
        note("the program runs without a trace: %s", fatinspect_error_message(error));
    int status;
    bool has_run = run_program(args->operands, variables, &status);
    if (has_run && recorder && !report(args, recorder, status, limits, &error)) {
        note("%s", fatinspect_error_message(error));
        note("the log stays, for `fatinspect trace --show %s`", fatinspect_recorder_path(recorder));
        _exit(program_finish(end_like(status ? status : EXIT_BAD_INPUT)));
    }
    bool record_is_lost = !(recorder && has_run) && (args->output || args->json);
    if (record_is_lost && args->output)
        note("no record was written; %s is as it was", args->output);
    fatinspect_recorder_free(recorder);
    fatinspect_error_free(error);
    return end_like(!status && record_is_lost ? EXIT_BAD_INPUT : status);
}

static int run(const struct args *args, struct page *page)
{
    if (!!args->show == (args->operand_count > 0))
        die(EXIT_USAGE,
            "give either a command to run or --show FILE; see 'fatinspect trace --help'");
    check_output(args);
    fatinspect_options limits = {
        .size = sizeof limits, .jobs = fatinspect_default_jobs(), .progress = progress_show};
    return args->show ? show(args, page, &limits) : record(args, &limits);
}

const struct command trace_command = {
    .name = "trace",
    .operands = "[--] COMMAND...",
    .summary = "Run a program, and tell which kernel of which library failed",
    .details =
        "The program runs unchanged, with its child processes. Afterwards a report on standard\n"
        "error names failures, launched stubs, time spent compiling PTX, and what was used.\n"
        "The exit status is the program's.\n\n"
        "  fatinspect trace -o run.json -- python train.py\n"
        "  fatinspect doctor --used run.json --gpu B200\n",
    .most_operands = SIZE_MAX,
    .options_come_first = true,
    .options = options,
    .run = run,
};
