/* `fatinspect diff` */
#include "cli/commands.h"
#include "cli/gate.h"
#include "common/report_file.h"
#include "render/gates.h"

static int run(const struct args *args, struct page *page)
{
    bool is_quiet = check_report_files(args);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *before = scan_paths(args, &args->operands[0], 1, 0);
    fatinspect_scan *after = scan_paths(args, &args->operands[1], 1, 0);
    fatinspect_policy policy = gate_policy(args, after, &gpus);
    fatinspect_error *error = NULL;
    fatinspect_report *report = fatinspect_diff_with_policy(before, after, &policy, &error);
    die_on(error);
    gate_take_report(args, report);
    if (args->json)
        write_diff_json(stdout, before, after, &gpus, report);
    else if (!is_quiet)
        print_diff(page, report, !input_was_bad(), top_from(args, 10));
    int code = gate_finish(args, report, after, &gpus);
    fatinspect_report_free(report);
    fatinspect_scan_free(after);
    fatinspect_scan_free(before);
    return code;
}

static const struct option_spec options[] = {
    GPU_OPTIONS, GATE_OPTIONS, {.group = "diff"}, {.group = "deep"}, INPUT_OPTIONS, {0},
};

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Show what a release lost, gained or changed",
    .details = "Compares two files, folders or packages, on every known GPU or on those given.\n"
               "It shows the GPUs and kernels that were lost or gained, the GPUs that must now\n"
               "compile PTX, the kernels whose code or resources changed, and changes in size and\n"
               "in the driver needed. Exits with 1 if support shrank, or the policy is not met.\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = options,
    .gate = FATINSPECT_GATE_DIFF,
    .open_policy = open_policy,
    .run = run,
};
