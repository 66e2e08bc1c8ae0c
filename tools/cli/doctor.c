/* `fatinspect doctor`: finds out why a program fails on the GPU, or does not use it. */
#include "cli/child.h"
#include "cli/commands.h"
#include "common/report_file.h"
#include "render/bug_report.h"
#include "render/diagnosis.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_LOG = 64 << 20,
    PIPE_WAIT_MS = 200
};

static const struct option_spec doctor_options[] = {
    {"pid", "N", "examine the files that the running process N has loaded", 'p'},
    {"python", "FILE", "examine the packages of this Python (in the container image, if given)"},
    {"error", "TEXT", "explain this error message; - reads a log from standard input", 'e'},
    {"used", "FILE", "use this record from `fatinspect trace` as evidence"},
    {"markdown", "FILE", "also write a text for a bug report; - is standard output"},
    {"all", NULL, "print every finding in full", 'a'},
    GPU_OPTIONS,
    {.group = "deep"},
    INPUT_OPTIONS,
    {0},
};

/* A pipe that was merely inherited may never end, so one that stays silent is left alone. */
static bool log_is_waiting(void)
{
    struct stat status;
    struct pollfd input = {STDIN_FILENO, POLLIN};
    if (fstat(STDIN_FILENO, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
        return false;
    if (poll(&input, 1, PIPE_WAIT_MS) > 0)
        return true;
    note("standard input has no data yet; to wait for a log there, use --error -");
    return false;
}

static char *read_log(void)
{
    char *log = allocate(LONGEST_LOG + 1, 1);
    size_t size = fread(log, 1, LONGEST_LOG, stdin);
    if (ferror(stdin))
        die(EXIT_BAD_INPUT, "cannot read standard input: %s", strerror(errno));
    if (size == LONGEST_LOG)
        die(EXIT_BAD_INPUT,
            "the log on standard input is over 64 MiB; pass only its end, for example with tail");
    for (size_t i = 0; i < size; i++)
        log[i] = log[i] ? log[i] : ' ';
    return log;
}

/* With no option about GPUs the library finds them, since a process may see others than we do. */
static bool needs_local_gpus(const struct args *args)
{
    bool adjusted = args->driver || args->force_jit || args->disable_jit;
    return adjusted && fatinspect_start_cuda(NULL);
}

static fatinspect_trace *watch(const struct args *args, const fatinspect_options *options,
                               bool needs_stdout)
{
    fatinspect_error *error = NULL;
    int status;
    if (args->pid || args->used)
        die(EXIT_USAGE, "--pid and --used cannot be used with a command to run");
    /* A run can take hours, so what would stop its diagnosis is found before it starts. */
    struct stat prefix;
    if (args->operand_count && (stat(*args->operands, &prefix) != 0 || !S_ISDIR(prefix.st_mode)))
        die(EXIT_USAGE,
            "%s is not a folder; with a command to run, PREFIX must be the folder of an "
            "environment",
            *args->operands);
    check_writable(args->markdown);
    fatinspect_recorder *recorder = fatinspect_recorder_new(args->to_run, &error);
    die_on(error);
    bool has_run = run_program(args->to_run, recorder,
                               KEEP_ERROR_OUTPUT | (needs_stdout ? OUTPUT_TO_STDERR : 0), &status);
    fatinspect_trace *trace =
        has_run ? fatinspect_recorder_finish(recorder, status, options, &error) : NULL;
    fatinspect_recorder_free(recorder);
    die_on(error);
    if (!trace)
        exit(program_finish(EXIT_BAD_INPUT));
    return trace;
}

static int run(const struct args *args, struct page *page)
{
    const char *text = args->error;
    bool needs_stdout = check_report_files(args);
    if (args->to_run && same_text(text, "-"))
        die(EXIT_USAGE, "the command uses standard input, so --error cannot read it");
    if (args->device && *args->device)
        fatinspect_start_cuda(NULL); /* so that a driver which does not start shows */
    struct gpus gpus = gpus_from(args, NO_GPUS);
    if (!gpus.count && needs_local_gpus(args))
        gpus = gpus_from(args, LOCAL_GPUS);
    fatinspect_options options = options_from(args, 0);
    fatinspect_trace *trace = args->to_run ? watch(args, &options, needs_stdout) : NULL;
    fatinspect_diagnosis diagnosis = {
        .size = sizeof diagnosis,
        .flags = depth_from(args),
        .prefix = args->operand_count ? args->operands[0] : NULL,
        .pid = args->pid ? parse_number("pid", args->pid, 1, INT32_MAX) : 0,
        .devices = gpus.items,
        .device_count = gpus.count,
        .options = &options,
        .used = fatinspect_config_policy(args->settings, FATINSPECT_GATE_CHECK, NULL)->used,
        .python = args->python,
        .run = trace,
    };
    bool may_have_log = !text && !trace && !same_text(diagnosis.prefix, "-");
    char *log = same_text(text, "-") || (may_have_log && log_is_waiting()) ? read_log() : NULL;
    diagnosis.error_text = log && (*log || text) ? log : text;

    fatinspect_error *error = NULL;
    const fatinspect_survey *survey = NULL;
    fatinspect_report *report = fatinspect_diagnose(&diagnosis, &survey, &error);
    progress_clear();
    die_on(error);
    if (args->json)
        write_diagnosis_json(stdout, report, survey);
    if (!needs_stdout) {
        print(page, "%s", trace ? "\n" : "");
        print_diagnosis(page, report, survey, args->all);
    }
    struct report_file markdown;
    if (report_file_open(&markdown, args->markdown)) {
        write_bug_report(markdown.out, report, survey, &diagnosis);
        report_file_close(&markdown);
    }
    report_late_errors(report);

    int code = fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
    code = fatinspect_survey_device(survey, 0) ? code : EXIT_NO_GPU;
    fatinspect_report_free(report);
    fatinspect_trace_free(trace);
    free(log);
    return code;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[PREFIX] [-- COMMAND...]",
    .summary = "Find out why a program fails on the GPU, or does not use it",
    .details =
        "With a COMMAND, doctor runs it, watches what loads and what fails, and names the "
        "cause:\n\n"
        "  fatinspect doctor -- python train.py\n\n"
        "Without a COMMAND, doctor reads the files of PREFIX, which is an environment, a folder\n"
        "or a container image. The default is the active virtualenv or conda environment. If none\n"
        "is active, doctor reads the packages of the python3 on PATH.\n\n"
        "Exit status: 1 if something cannot work, 5 if no GPU was named or found.\n",
    .takes_command = true,
    .most_operands = 1,
    .options = doctor_options,
    .run = run,
};
