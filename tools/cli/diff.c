/* `fatinspect diff` */
#include "cli/commands.h"
#include "cli/gate.h"
#include "cli/page_file.h"
#include "render/gates.h"

static int run(const struct args *typed, struct page *page)
{
    struct gate gate = gate_open(typed, FATINSPECT_GATE_DIFF);
    const struct args *args = &gate.args;
    struct gpus gpus = gpus_from(args, KNOWN_GPUS);
    fatinspect_policy policy = gate_policy(&gate);
    policy.devices = gpus.items;
    policy.device_count = gpus.count;
    policy.max_growth = args_value(args, "max-growth");
    fatinspect_scan *before = scan_paths(args, &args->operands[0], 1, 0);
    fatinspect_scan *after = scan_paths(args, &args->operands[1], 1, 0);
    fatinspect_error *error = NULL;
    fatinspect_report *report = fatinspect_diff_with_policy(before, after, &policy, &error);
    die_on(error);
    gate_take_report(&gate, report);
    if (args_has(args, "json"))
        write_diff_json(stdout, before, after, &gpus, report);
    else if (!gate.is_quiet)
        print_diff(page, report, !input_was_bad(),
                   (size_t)args_number(args, "top", 0, SIZE_MAX, 10));
    int code = gate_finish(&gate, report, after, &gpus);
    fatinspect_report_free(report);
    fatinspect_scan_free(after);
    fatinspect_scan_free(before);
    gpus_release(&gpus);
    gate_release(&gate);
    return code;
}

static const struct option_spec options[] = {
    {"max-growth", "AMOUNT", "fail if all GPU code grew by more: 5% or 10MB"},
    {"top", "N", "changed kernels to show; 0 for all (default: 10)"},
    {0},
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
    .options = {gpu_options, gate_options, html_option, options, deep_option, input_options},
    .run = run,
};
