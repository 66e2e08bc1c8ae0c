/* `fatinspect trace`: runs a program, records its GPU calls, and reports what failed. */
#include "render/trace.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "common/report_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct option_spec options[] = {
    {"output", "FILE", "also write the record as JSON, for --used and --show", 'o'},
    {"all", NULL, "list every file and kernel that was used", 'a'},
    {"show", "FILE", "run nothing, and print the report for a saved record"},
    {0},
};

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
    if (!recorder)
        note("the program runs without a trace: %s", fatinspect_error_message(error));
    int status;
    bool has_run = run_program(args->operands, recorder,
                               args->output || args->json ? KEEP_ERROR_OUTPUT : 0, &status);
    if (has_run && recorder && !report(args, recorder, status, limits, &error)) {
        note("%s", fatinspect_error_message(error));
        note("the log was kept; read it with `fatinspect trace --show %s`",
             fatinspect_recorder_path(recorder));
        _exit(program_finish(end_like(status ? status : EXIT_BAD_INPUT)));
    }
    bool record_is_lost = !(recorder && has_run) && (args->output || args->json);
    if (record_is_lost && args->output)
        note("no record was written; %s is unchanged", args->output);
    fatinspect_recorder_free(recorder);
    fatinspect_error_free(error);
    return end_like(!status && record_is_lost ? EXIT_BAD_INPUT : status);
}

static int run(const struct args *args, struct page *page)
{
    if (!!args->show == (args->operand_count > 0))
        die(EXIT_USAGE,
            "give either a command to run or --show FILE; see 'fatinspect trace --help'");
    check_report_files(args);
    check_writable(args->output);
    fatinspect_options limits = {
        .size = sizeof limits, .jobs = fatinspect_default_jobs(), .progress = progress_show};
    return args->show ? show(args, page, &limits) : record(args, &limits);
}

const struct command trace_command = {
    .name = "trace",
    .operands = "[--] COMMAND...",
    .summary = "Run a program, and show which kernel of which library failed",
    .details =
        "The program runs unchanged, with its child processes. Afterwards, trace prints a report\n"
        "on standard error. It shows the failures, the launched kernels that do no real work\n"
        "(stubs), the time spent compiling PTX, and the files that were used. trace exits with\n"
        "the exit status of the program.\n\n"
        "  fatinspect trace -o run.json -- python train.py\n"
        "  fatinspect doctor --used run.json --gpu B200\n",
    .most_operands = SIZE_MAX,
    .options_come_first = true,
    .options = options,
    .run = run,
};
