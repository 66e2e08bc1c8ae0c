/* `fatinspect diff` */
#include "cli/commands.h"
#include "cli/findings.h"
#include "common/answer_json.h"

static void json_side(const char *key, const fatinspect_scan *scan)
{
    const fatinspect_file *file;
    json_object(key);
    json_array("files");
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        json_object(NULL);
        json_string("path", fatinspect_file_path(file));
        json_status(file, NULL);
        json_end();
    }
    json_end();
    json_scan_notes(scan);
    json_end();
}

static void print_diff(const fatinspect_report *report)
{
    print_findings(report);
    if (input_was_bad())
        print_styled(STYLE_BAD, "The comparison is not complete.", 0);
    else if (!fatinspect_report_passed(report))
        print_styled(STYLE_BAD, "Support shrank.", 0);
    else
        print_styled(STYLE_GOOD,
                     fatinspect_report_finding(report, 0) ? "Nothing was lost." : "No difference.",
                     0);
    putchar('\n');
}

static int run(const struct args *args)
{
    bool quiet = args_stdout_taken(args);
    struct gpus gpus = gpus_from(args, KNOWN_GPUS);
    fatinspect_scan *before = scan_paths(args, &args->operands[0], 1, 0);
    fatinspect_scan *after = scan_paths(args, &args->operands[1], 1, 0);
    fatinspect_error *error = NULL;
    fatinspect_report *report =
        fatinspect_diff(before, after, gpus.items, gpus.count, depth_from(args), &error);
    die_on(error);
    progress_clear();
    report_late_errors(report, before, after);
    if (args_has(args, "json")) {
        json_start();
        json_gpus(&gpus);
        json_side("old", before);
        json_side("new", after);
        json_findings(report);
        json_end();
    } else if (!quiet) {
        print_diff(report);
    }
    write_reports(args, report, after);
    int code = fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
    fatinspect_report_free(report);
    fatinspect_scan_free(after);
    fatinspect_scan_free(before);
    gpus_release(&gpus);
    return code;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Show what a release lost or gained",
    .details = "Compares files, folders or packages on every known GPU, or on those given: GPUs\n"
               "lost or gained, native turned JIT, kernels, bytes per arch and the driver needed.\n"
               "Exits with 1 if support shrank.\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {gpu_options, deep_option, report_options, input_options},
    .run = run,
};
