/* `fatinspect check` */
#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/judged.h"
#include "common/answer_json.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"no-jit", NULL, "the GPUs must not need PTX"},
    {"no-stubs", NULL, "no kernel may be a stub on the GPUs"},
    {"archs", "LIST", "each file must be built for these targets"},
    {"dialect", "NAME", "read LIST as torch, torch-build, cmake, nvcc, tensorflow"},
    {"no-surplus", NULL, "and for no others"},
    {"together", NULL, "hold all files as one against LIST"},
    {"newest-ptx", NULL, "there must be PTX for the newest arch"},
    {"floor", "ARCH", "the highest of the files' lowest archs must be ARCH"},
    {"max-driver", "VERSION", "no file may need a newer driver"},
    {"max-size", "SIZE", "budget for each PATH, such as a wheel"},
    {"max-code-size", "SIZE", "budget for the stored GPU code of each file"},
    {"allow", "CODES", "accept these findings: specialised, unknown, ..."},
    {"baseline", "FILE", "accept the findings in FILE"},
    {"write-baseline", "FILE", "accept today's findings, and write them to FILE"},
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

static const fatinspect_error *error_in(const fatinspect_report *report,
                                        const fatinspect_file *file)
{
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++)
        if (fatinspect_finding_error(finding) &&
            strcmp(fatinspect_finding_path(finding), fatinspect_file_path(file)) == 0)
            return fatinspect_finding_error(finding);
    return NULL;
}

static void json_check(const fatinspect_scan *scan, const struct gpus *gpus,
                       const fatinspect_report *report)
{
    const fatinspect_answer **answers = allocate(gpus->count, sizeof(fatinspect_answer *));
    json_start();
    json_gpus(gpus);
    json_array("files");
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        for (size_t gpu = 0; gpu < gpus->count; gpu++)
            answers[gpu] = fatinspect_report_answer(report, i, gpu);
        struct judged judged = {file, gpus, answers, .later = error_in(report, file)};
        json_file(&judged);
        fatinspect_error_free(judged.failure);
    }
    json_end();
    json_scan_notes(scan);
    json_findings(report);
    json_end();
    free(answers);
}

static void print_verdicts(const fatinspect_scan *scan, const struct gpus *gpus,
                           const fatinspect_report *report)
{
    for (size_t gpu = 0; gpu < gpus->count; gpu++) {
        size_t counts[FATINSPECT_VERDICT_NATIVE + 1] = {0};
        for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++) {
            const fatinspect_answer *answer = fatinspect_report_answer(report, i, gpu);
            if (fatinspect_file_status(fatinspect_scan_file(scan, i)) != FATINSPECT_NO_GPU_CODE)
                counts[answer ? fatinspect_answer_verdict(answer) : FATINSPECT_VERDICT_UNKNOWN]++;
        }
        print_verdict_counts(gpus->items[gpu], counts);
    }
}

static void print_check(const fatinspect_scan *scan, const struct gpus *gpus,
                        const fatinspect_report *report)
{
    size_t count;
    free(files_with_code(scan, &count));
    print_findings(report);
    if (count)
        print_verdicts(scan, gpus, report);
    bool passed = fatinspect_report_passed(report);
    print_styled(passed ? STYLE_GOOD : STYLE_BAD, passed ? "Passed" : "Failed", 0);
    printf(": checked %s with GPU code.\n", count_text(count, "file").s);
}

static bool has_finding(const fatinspect_report *report, const char *code)
{
    for (size_t i = 0; fatinspect_report_finding(report, i); i++)
        if (strcmp(fatinspect_finding_code(fatinspect_report_finding(report, i)), code) == 0)
            return true;
    return false;
}

static fatinspect_report *check(const struct args *args, const fatinspect_scan *scan,
                                fatinspect_policy *policy)
{
    const char *baseline = args_value(args, "write-baseline");
    fatinspect_error *error = NULL;
    fatinspect_report *report = fatinspect_check(scan, policy, &error);
    die_on(error);
    report_late_errors(report, scan, NULL);
    if (!baseline)
        return report;
    if (input_was_bad() || has_finding(report, "no-gpu-code")) {
        note("%s was not written, since the check was not complete", baseline);
        return report;
    }
    fatinspect_report_write_baseline(report, baseline, &error);
    fatinspect_report_free(report);
    policy->baseline = baseline;
    report = error ? NULL : fatinspect_check(scan, policy, &error);
    die_on(error);
    note("wrote %s", baseline);
    return report;
}

static int run(const struct args *args)
{
    bool quiet = args_stdout_taken(args);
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
        .baseline = args_has(args, "write-baseline") ? NULL : args_value(args, "baseline"),
    };
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *scan = scan_operands(args);
    size_t with_code;
    free(files_with_code(scan, &with_code));
    if (!gpus.count && with_code && (needs_gpus(&policy) || args_has(args, "driver")))
        gpus = gpus_from(args, LOCAL_GPUS);
    if (!gpus.count)
        policy.flags &= ~(uint64_t)(FATINSPECT_POLICY_NO_JIT |
                                    FATINSPECT_POLICY_NO_STUBS); /* no code to judge */
    policy.devices = gpus.items;
    policy.device_count = gpus.count;

    fatinspect_report *report = check(args, scan, &policy);
    progress_clear();
    if (args_has(args, "json"))
        json_check(scan, &gpus, report);
    else if (!quiet)
        print_check(scan, &gpus, report);
    write_reports(args, report, scan);
    int code = fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
    code = has_finding(report, "no-gpu-code") ? EXIT_NO_GPU_CODE : code;
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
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
    .options = {gpu_options, deep_option, options, report_options, input_options},
    .run = run,
};
