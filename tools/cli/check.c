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
    {"write-config", "FILE", "write a first policy file from this build, and check by it"},
    {"used", "FILE", "fail on a gap or stub that the run recorded in FILE reached"},
    {"no-jit", NULL, "fail if a GPU would have to compile PTX", .section = HELP_RULES},
    {"no-stubs", NULL, "fail if a kernel is a stub on a GPU", .section = HELP_RULES},
    {"no-debug", NULL, "fail on code that was built with nvcc -G", .section = HELP_RULES},
    {"no-lineinfo", NULL, "fail on code that was built with nvcc -lineinfo", .section = HELP_RULES},
    {"archs", "LIST", "each file must be built for these targets", .section = HELP_RULES},
    {"no-surplus", NULL, "with --archs: fail on targets that LIST does not name",
     .section = HELP_RULES},
    {"together", NULL, "with --archs: the files together must cover LIST, not each one",
     .section = HELP_RULES},
    {"dialect", "NAME", "the syntax of LIST: torch, torch-build, cmake, nvcc or tensorflow",
     .section = HELP_RULES},
    {"newest-ptx", NULL, "there must be PTX for the newest arch", .section = HELP_RULES},
    {"floor", "ARCH", "the oldest arch that all files are built for must be ARCH",
     .section = HELP_RULES},
    {"max-driver", "VERSION", "fail if a file needs a newer driver than this",
     .section = HELP_RULES},
    {"max-size", "SIZE", "fail if a PATH, such as a wheel, is larger", .section = HELP_RULES},
    {"max-code-size", "SIZE", "fail if a file stores more GPU code", .section = HELP_RULES},
    {"max-registers", "N", "fail if a kernel uses more registers", .section = HELP_RULES},
    {"max-stack", "SIZE", "fail if a kernel has more stack; 0 rules out spills",
     .section = HELP_RULES},
    {"max-shared", "SIZE", "fail if a kernel has more static shared memory", .section = HELP_RULES},
    {"min-block", "N", "fail if a kernel's registers rule out a block of N threads",
     .section = HELP_RULES},
    {0},
};

static uint64_t flags_from(const struct args *args)
{
    static const struct {
        const char *option;
        uint64_t flag;
    } flags[] = {
        {"no-jit", FATINSPECT_POLICY_NO_JIT},           {"no-stubs", FATINSPECT_POLICY_NO_STUBS},
        {"no-surplus", FATINSPECT_POLICY_NO_SURPLUS},   {"together", FATINSPECT_POLICY_TOGETHER},
        {"newest-ptx", FATINSPECT_POLICY_NEWEST_PTX},   {"no-debug", FATINSPECT_POLICY_NO_DEBUG},
        {"no-lineinfo", FATINSPECT_POLICY_NO_LINEINFO},
    };
    uint64_t all = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        all |= args_has(args, flags[i].option) ? flags[i].flag : 0;
    return all;
}

/* A policy that asks for something else should not come out differently on a machine with a GPU. */
static bool needs_gpus(const fatinspect_policy *policy)
{
    return (policy->flags & (FATINSPECT_POLICY_NO_JIT | FATINSPECT_POLICY_NO_STUBS)) ||
           !(policy->archs || policy->dialect || policy->floor || policy->max_driver ||
             policy->max_size || policy->max_code_size || policy->max_registers ||
             policy->max_stack || policy->max_shared || policy->min_block ||
             (policy->flags & ~(uint64_t)FATINSPECT_DEEP));
}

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

static fatinspect_policy policy_from(const struct gate *gate)
{
    const struct args *args = &gate->args;
    fatinspect_policy policy = gate_policy(gate);
    policy.flags |= flags_from(args);
    policy.archs = args_value(args, "archs");
    policy.dialect = args_value(args, "dialect");
    policy.floor = args_value(args, "floor");
    policy.max_driver = args_value(args, "max-driver");
    policy.max_size = args_size(args, "max-size", 0);
    policy.max_code_size = args_size(args, "max-code-size", 0);
    policy.max_registers = args_number(args, "max-registers", 1, INT32_MAX, 0);
    policy.max_stack = args_value(args, "max-stack");
    policy.max_shared = args_value(args, "max-shared");
    policy.min_block = args_number(args, "min-block", 1, 1024, 0);
    return policy;
}

/* Takes over `scan`. If that is NULL, the operands are read. */
static int run_gate(const struct args *typed, fatinspect_scan *scan, struct page *page)
{
    struct gate gate = gate_open(typed, FATINSPECT_GATE_CHECK);
    const struct args *args = &gate.args;
    fatinspect_policy policy = policy_from(&gate);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_trace *used = used_from(args, &gpus);
    scan = scan ? scan : scan_operands(args);
    if (!gpus.count && count_files_with_code(scan) &&
        (needs_gpus(&policy) || used || args_has(args, "driver")))
        gpus = gpus_from(args, LOCAL_GPUS);
    if (!gpus.count) /* so there is no code to judge */
        policy.flags &= ~(uint64_t)(FATINSPECT_POLICY_NO_JIT | FATINSPECT_POLICY_NO_STUBS);
    policy.used = gpus.count ? used : NULL;
    policy.devices = gpus.items;
    policy.device_count = gpus.count;

    fatinspect_error *error = NULL;
    fatinspect_report *report = fatinspect_check(scan, &policy, &error);
    die_on(error);
    gate_take_report(&gate, report);
    if (args_has(args, "json"))
        check_as_json(scan, &gpus, report);
    else if (!gate.is_quiet)
        print_check(page, args, scan, &gpus, report);
    int code = gate_finish(&gate, report, scan, &gpus);
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
    fatinspect_trace_free(used);
    gpus_release(&gpus);
    gate_release(&gate);
    return code;
}

static void refuse_options_that_would_be_lost(const struct args *args)
{
    static const char *const kept[] = {"write-config", "gpu",     "driver",  "fleet",
                                       "device",       "include", "exclude", "jobs"};
    for (size_t i = 0; i < args->given_count; i++) {
        size_t found = 0;
        while (found < COUNT_OF(kept) && !same_text(kept[found], args->given[i].name))
            found++;
        if (found == COUNT_OF(kept))
            die(EXIT_USAGE, "--%s cannot go with --write-config; add it to the file afterwards",
                args->given[i].name);
    }
}

static int write_first_policy(const struct args *args, struct page *page)
{
    const char *path = args_value(args, "write-config");
    refuse_options_that_would_be_lost(args);
    if (!args->operand_count)
        die_of_usage("fatinspect", args->command);
    if (args_has(args, "driver") && !args_has(args, "gpu") && !args_has(args, "fleet") &&
        !args_has(args, "device"))
        die(EXIT_USAGE, "with --write-config, --driver needs --gpu");
    bool is_quiet = check_report_files(args);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *scan = scan_operands(args);
    if (input_was_bad() || !count_files_with_code(scan))
        die(input_was_bad() ? EXIT_BAD_INPUT : EXIT_NO_GPU_CODE, "%s was not written, since %s",
            path, input_was_bad() ? "an input could not be read" : "no input holds GPU code");
    fatinspect_error *error = NULL;
    fatinspect_config_write_first(scan, gpus.items, gpus.count, is_quiet ? "/dev/stdout" : path,
                                  &error);
    die_on(error);
    gpus_release(&gpus);
    if (is_quiet) {
        fatinspect_scan_free(scan);
        return EXIT_PASSED;
    }
    note("wrote %s; read its rules before you commit it", path);
    struct args by_policy = {args->command, &(struct given){"config", path}, 1, args->operands,
                             args->operand_count};
    return run_gate(&by_policy, scan, page);
}

static int run(const struct args *args, struct page *page)
{
    return args_has(args, "write-config") ? write_first_policy(args, page)
                                          : run_gate(args, NULL, page);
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
    .options = {gpu_options, gate_options, html_option, options, deep_option, input_options},
    .run = run,
};
