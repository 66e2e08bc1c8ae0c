/* `fatinspect check` */
#include "cli/commands.h"
#include "cli/reports.h"
#include "common/finding_index.h"
#include "render/file_json.h"
#include "render/findings.h"
#include "render/gates.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"allow", "CODES", "accept findings with these codes: specialised, unknown, ..."},
    {"baseline", "FILE", "accept the findings that FILE lists"},
    {"write-baseline", "FILE", "accept today's findings, and list them in FILE or -"},
    {"used", "FILE", "fail on a gap or stub that the run recorded in FILE reached"},
    {"no-jit", NULL, "fail if a GPU would have to compile PTX", .section = HELP_RULES},
    {"no-stubs", NULL, "fail if a kernel is a stub on a GPU", .section = HELP_RULES},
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
    {0},
};

static uint64_t flags_from(const struct args *args)
{
    static const struct {
        const char *option;
        uint64_t flag;
    } flags[] = {
        {"no-jit", FATINSPECT_POLICY_NO_JIT},         {"no-stubs", FATINSPECT_POLICY_NO_STUBS},
        {"no-surplus", FATINSPECT_POLICY_NO_SURPLUS}, {"together", FATINSPECT_POLICY_TOGETHER},
        {"newest-ptx", FATINSPECT_POLICY_NEWEST_PTX}, {"deep", FATINSPECT_DEEP},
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
             policy->max_size || policy->max_code_size ||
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
    json_findings(&json, report);
    json_close(&json);
}

static bool has_finding(const fatinspect_report *report, const char *code)
{
    for (size_t i = 0; fatinspect_report_finding(report, i); i++)
        if (strcmp(fatinspect_finding_code(fatinspect_report_finding(report, i)), code) == 0)
            return true;
    return false;
}

static void write_baseline(fatinspect_report *report, const char *path)
{
    if (input_was_bad() || has_finding(report, "no-gpu-code")) {
        note("%s was not written, since the check was not complete", path);
        return;
    }
    fatinspect_error *error = NULL;
    fatinspect_report_write_baseline(report, same_text(path, "-") ? "/dev/stdout" : path, &error);
    die_on(error);
    fatinspect_report_accept_all(report);
    if (!same_text(path, "-"))
        note("wrote %s", path);
}

static const char *baseline_from(const struct args *args)
{
    const char *path = args_value(args, "baseline");
    if (args_has(args, "write-baseline"))
        return NULL;
    return same_text(path, "-") ? "/dev/stdin" : path;
}

static int run(const struct args *args, struct page *page)
{
    bool quiet = check_report_files(args);
    char **allow = args_list(args, "allow");
    fatinspect_policy policy = {
        .size = sizeof policy,
        .flags = flags_from(args),
        .archs = args_value(args, "archs"),
        .dialect = args_value(args, "dialect"),
        .floor = args_value(args, "floor"),
        .max_driver = args_value(args, "max-driver"),
        .max_size = args_size(args, "max-size", 0),
        .max_code_size = args_size(args, "max-code-size", 0),
        .allow = (const char *const *)allow,
        .baseline = baseline_from(args),
    };
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_trace *used = used_from(args, &gpus);
    fatinspect_scan *scan = scan_operands(args);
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
    progress_clear();
    report_late_errors(report);
    if (args_has(args, "write-baseline"))
        write_baseline(report, args_value(args, "write-baseline"));
    if (args_has(args, "json"))
        check_as_json(scan, &gpus, report);
    else if (!quiet)
        print_check(page, scan, &gpus, report);
    write_reports(args, report, scan);
    int code = fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
    code = has_finding(report, "no-gpu-code") ? EXIT_NO_GPU_CODE : code;
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
    fatinspect_trace_free(used);
    gpus_release(&gpus);
    free_list(allow);
    return code;
}

const struct command check_command = {
    .name = "check",
    .operands = "PATH...",
    .summary = "Gate a build: exit with 0 only if it runs on the GPUs and meets a policy",
    .details = "With no GPU and no other rule given, the local GPUs are judged. LIST is written\n"
               "as for TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or nvcc.\n\n"
               "  fatinspect check dist/*.whl --gpu T4,A100,H100 --driver 535 --no-jit\n"
               "  fatinspect check build/ --archs '8.0;9.0+PTX' --no-surplus\n\n"
               "Exit status: 0 passed, 1 failed, 2 wrong usage, 3 bad input, 4 no GPU code,\n"
               "5 no GPU or driver.\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = {gpu_options, options, deep_option, report_options, input_options},
    .run = run,
};
