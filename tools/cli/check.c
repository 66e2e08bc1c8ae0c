/* `fatinspect check` */
#include "cli/commands.h"
#include "cli/gate.h"
#include "cli/page_file.h"
#include "common/finding_index.h"
#include "common/report_file.h"
#include "render/file_json.h"
#include "render/findings.h"
#include "render/gates.h"

#include <stdlib.h>

static const struct option_spec options[] = {
    GPU_OPTIONS,
    GATE_OPTIONS,
    {"write-config", "FILE", "write a first policy file from this build, and check by it"},
    {.group = "used"},
    {.group = "check", .section = HELP_RULES},
    {.group = "deep"},
    INPUT_OPTIONS,
    {0},
};

static bool has_error(const fatinspect_finding *finding)
{
    return fatinspect_finding_error(finding) != NULL;
}

static void check_as_json(const fatinspect_scan *scan, const struct gpus *gpus,
                          const fatinspect_report *report)
{
    struct json json;
    json_files_start(&json, stdout, gpus);
    struct finding_index failed = finding_index_of(report, has_error);
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++) {
        const fatinspect_finding *failure = finding_on(&failed, fatinspect_scan_file(scan, i));
        struct file_result result = file_result_of_check(
            report, scan, i, gpus, failure ? fatinspect_finding_error(failure) : NULL,
            WITH_JSON_FACTS);
        json_file(&json, &result);
        file_result_release(&result);
    }
    free(failed.items);
    json_files_end(&json, scan);
    json_findings(&json, report, gpus->count);
    json_close(&json);
}

/* Takes over `scan`. If that is NULL, the operands are read. */
static int run_gate(const struct args *args, fatinspect_scan *scan, struct page *page)
{
    bool is_quiet = check_report_files(args);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    scan = scan ? scan : scan_operands(args);
    fatinspect_policy policy = gate_policy(args, scan, &gpus);
    fatinspect_error *error = NULL;
    fatinspect_report *report = fatinspect_check(scan, &policy, &error);
    die_on(error);
    gate_take_report(args, report);
    if (args->json)
        check_as_json(scan, &gpus, report);
    else if (!is_quiet)
        print_check(page, args, scan, &gpus, report);
    int code = gate_finish(args, report, scan, &gpus);
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
    return code;
}

static void refuse_options_that_would_be_lost(const struct args *args)
{
    static const char *const kept[] = {"write-config", "gpu",     "driver",  "fleet",
                                       "device",       "include", "exclude", "jobs"};
    for (size_t i = 0; args->typed[i]; i++) {
        size_t found = 0;
        while (found < COUNT_OF(kept) && !same_text(kept[found], args->typed[i]))
            found++;
        if (found == COUNT_OF(kept))
            die(EXIT_USAGE, "--%s cannot go with --write-config; add it to the file afterwards",
                args->typed[i]);
    }
}

static int write_first_policy(const struct args *args, struct page *page)
{
    const char *path = args->write_config;
    refuse_options_that_would_be_lost(args);
    bool is_quiet = check_report_files(args);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    if (args->driver && !gpus.count)
        die(EXIT_USAGE, "with --write-config, --driver needs --gpu");
    fatinspect_scan *scan = scan_operands(args);
    if (input_was_bad() || !count_files_with_code(scan))
        die(input_was_bad() ? EXIT_BAD_INPUT : EXIT_NO_GPU_CODE, "%s was not written, since %s",
            path, input_was_bad() ? "an input could not be read" : "no input holds GPU code");
    fatinspect_error *error = NULL;
    fatinspect_config_write_first(scan, gpus.items, gpus.count, is_quiet ? "/dev/stdout" : path,
                                  &error);
    die_on(error);
    if (is_quiet) {
        fatinspect_scan_free(scan);
        return EXIT_PASSED;
    }
    note("wrote %s; read its rules before you commit it", path);
    struct args by_policy = args_of_policy(args, path);
    int code = run_gate(&by_policy, scan, page);
    args_release(&by_policy);
    return code;
}

static int run(const struct args *args, struct page *page)
{
    if (!args->operand_count)
        die_of_usage("fatinspect", args->command);
    return args->write_config ? write_first_policy(args, page) : run_gate(args, NULL, page);
}

const struct command check_command = {
    .name = "check",
    .operands = "PATH...",
    .summary = "Gate a build: exit with 0 only if it runs on the GPUs and meets a policy",
    .details = "A policy file can hold the paths and options, and rules for single sources and\n"
               "kernels. With no GPU and no other rule given, the local GPUs are judged. LIST is\n"
               "written as for TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or nvcc.\n\n"
               "  fatinspect check build/ --write-config .fatinspect.yaml\n"
               "  fatinspect check dist/*.whl --gpu T4,A100,H100 --driver 535 --no-jit\n"
               "  fatinspect check build/ --archs '8.0;9.0+PTX' --no-surplus\n\n"
               "Exit status: 0 passed, 1 failed, 2 wrong usage, 3 bad input, 4 no GPU code,\n"
               "5 no GPU or driver.\n",
    .most_operands = SIZE_MAX,
    .options = options,
    .open_policy = open_policy,
    .run = run,
};
