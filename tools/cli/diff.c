/* `fatinspect diff` */
#include "cli/commands.h"
#include "cli/reports.h"
#include "render/gates.h"

static int run(const struct args *args, struct page *page)
{
    bool quiet = check_report_files(args);
    struct gpus gpus = gpus_from(args, KNOWN_GPUS);
    fatinspect_scan *before = scan_paths(args, &args->operands[0], 1, 0);
    fatinspect_scan *after = scan_paths(args, &args->operands[1], 1, 0);
    fatinspect_error *error = NULL;
    fatinspect_report *report =
        fatinspect_diff(before, after, gpus.items, gpus.count, depth_from(args), &error);
    die_on(error);
    progress_clear();
    report_late_errors(report);
    if (args_has(args, "json"))
        write_diff_json(stdout, before, after, &gpus, report);
    else if (!quiet)
        print_diff(page, report, !input_was_bad());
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
    .details = "Compares two files, folders or packages, on every known GPU or on those given.\n"
               "It shows the GPUs and kernels that were lost or gained, the GPUs that must now\n"
               "compile PTX, and changes in size and in the driver needed.\n"
               "Exits with 1 if support shrank.\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {gpu_options, deep_option, report_options, input_options},
    .run = run,
};
