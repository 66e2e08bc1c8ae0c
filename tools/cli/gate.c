/* `fatinspect check` and `fatinspect diff`, which share the policy file, baselines and reports. */
#include "cli/commands.h"
#include "common/finding_groups.h"
#include "common/report_file.h"
#include "render/findings.h"
#include "render/gates.h"
#include "render/markdown.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define USUAL_CONFIG ".fatinspect.yaml"
#define MISNAMED_CONFIG ".fatinspect.yml"

/* clang-format off */
#define GATE_OPTIONS                                                                               \
    {"config", "FILE", "the policy file (default: " USUAL_CONFIG ", if it exists)"},               \
    {"no-config", NULL, "read no policy file", .section = HELP_RARE},                              \
    {.group = "gate"},                                                                             \
    {"write-baseline", "FILE", "accept the current findings, and write them to FILE or -"},        \
    {"all", NULL, "also list intended gaps and accepted findings", 'a'},                           \
    {.group = "html"}
/* clang-format on */

static bool is_within_working_folder(const char *path)
{
    char here[PATH_MAX];
    char folder[PATH_MAX];
    char real[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    if (!realpath(".", here) || !realpath(folder, real))
        return true; /* it cannot be written either */
    size_t length = strlen(here) - same_text(here, "/");
    if (strncmp(real, here, length) != 0 || (real[length] && real[length] != '/'))
        return false;
    /* Git obeys even a new file in its own folder. */
    for (char *rest = real + length; rest;)
        if (strcasecmp(strsep(&rest, "/"), ".git") == 0)
            return false;
    return strcasecmp(basename(path), ".git") != 0;
}

/* A policy that was found in the folder may not be trusted, so it can only write its reports. */
static void refuse_to_do_harm(const char *option, const char *path)
{
    struct stat status;
    if (!path || same_text(path, "-"))
        return;
    bool exists = lstat(path, &status) == 0;
    if (!is_within_working_folder(path) || (exists && !S_ISREG(status.st_mode)))
        die(EXIT_USAGE,
            USUAL_CONFIG ": %s names %s, which is outside this folder, is in .git, or is not a "
                         "regular file; to write there, give --config " USUAL_CONFIG,
            option, path);
    if (exists && !is_our_report(path))
        die(EXIT_USAGE,
            USUAL_CONFIG ": %s would replace %s, which is not a report of fatinspect; to replace "
                         "it, give --config " USUAL_CONFIG,
            option, path);
}

/* `names` is ended by NULL. */
static bool is_among(const char *name, const char *const *names)
{
    while (*names && !same_text(*names, name))
        names++;
    return *names != NULL;
}

static bool has_usual_policy(void)
{
    struct stat status;
    if (lstat(USUAL_CONFIG, &status) != 0) {
        if (lstat(MISNAMED_CONFIG, &status) == 0)
            die(EXIT_USAGE,
                "rename " MISNAMED_CONFIG " to " USUAL_CONFIG ", or give --config or --no-config");
        return false;
    }
    if (stat(USUAL_CONFIG, &status) == 0 && !S_ISREG(status.st_mode))
        die(EXIT_BAD_INPUT, USUAL_CONFIG " is not a regular file");
    note("using the policy in " USUAL_CONFIG);
    return true;
}

/* The file that --config names, or else the usual one; or NULL. */
static fatinspect_config *open_policy(struct args *args)
{
    static const char *const reports[] = {"junit", "markdown", "html"};
    if (args->config && args->no_config)
        die(EXIT_USAGE, "--config and --no-config cannot both be given");
    bool is_found = !args->config && !args->no_config && !args->write_config && has_usual_policy();
    args->config = is_found ? USUAL_CONFIG : args->config;
    if (!args->config || args->write_config)
        return NULL;
    fatinspect_error *error = NULL;
    fatinspect_config *policy = fatinspect_config_open(args->config, &error);
    die_on(error);
    for (size_t i = 0; is_found && i < COUNT_OF(reports); i++)
        if (!is_among(reports[i], args->typed))
            refuse_to_do_harm(reports[i],
                              fatinspect_config_value(policy, args->command->gate, reports[i], 0));
    return policy;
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

static void write_reports(const struct args *args, const fatinspect_report *report,
                          const fatinspect_scan *scan, const struct gpus *gpus)
{
    struct report_file file;
    if (report_file_open(&file, args->junit)) {
        write_findings_junit(file.out, args->command->name, report, scan, gpus);
        report_file_close(&file);
    }
    if (report_file_open(&file, args->markdown)) {
        struct matrix matrix = matrix_for_command(args, scan, gpus, report);
        write_markdown(file.out, args->command->name, report, &matrix);
        matrix_release(&matrix);
        report_file_close(&file);
    }
    write_page_file(args, scan, gpus, report);
}

/* `before` is NULL for a check. `gpus` is set to the devices of the policy. */
static fatinspect_report *judge(const struct args *args, const fatinspect_scan *before,
                                const fatinspect_scan *scan, struct gpus *gpus)
{
    fatinspect_error *error = NULL;
    const fatinspect_policy *made =
        fatinspect_config_policy_for(args->settings, args->command->gate, scan, &error);
    die_on(error);
    fatinspect_policy policy = *made;
    policy.baseline = args->write_baseline ? NULL : policy.baseline;
    *gpus = (struct gpus){policy.devices, policy.device_count};
    fatinspect_report *report = before ? fatinspect_diff_with_policy(before, scan, &policy, &error)
                                       : fatinspect_check(scan, &policy, &error);
    die_on(error);
    progress_clear();
    return report;
}

/* Takes over `scan`. If that is NULL, the operands are read. */
static int run_gate(const struct args *args, struct page *page, fatinspect_scan *scan)
{
    bool is_quiet = check_report_files(args);
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *before = NULL;
    if (args->command->gate == FATINSPECT_GATE_DIFF) {
        before = scan_paths(args, &args->operands[0], 1, 0);
        scan = scan_paths(args, &args->operands[1], 1, 0);
    } else if (!scan) {
        scan = scan_operands(args);
    }
    fatinspect_report *report = judge(args, before, scan, &gpus);
    report_late_errors(report);
    if (args->write_baseline)
        write_baseline(report, args->write_baseline);

    if (args->json && before)
        write_diff_json(stdout, before, scan, &gpus, report);
    else if (args->json)
        write_check_json(stdout, scan, &gpus, report);
    else if (!is_quiet && before)
        print_diff(page, report, !input_was_bad(), args->all, top_from(args, 10));
    else if (!is_quiet)
        print_check(page, args, scan, &gpus, report);
    write_reports(args, report, scan, &gpus);

    int code = fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
    code = has_finding(report, "no-gpu-code") ? EXIT_NO_GPU_CODE : code;
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
    fatinspect_scan_free(before);
    return code;
}

static const struct option_spec check_options[] = {
    GPU_OPTIONS,
    GATE_OPTIONS,
    {"write-config", "FILE", "write a first policy file from this build, then check with it"},
    {.group = "used"},
    {.group = "check", .section = HELP_RULES},
    {.group = "deep"},
    INPUT_OPTIONS,
    {0},
};

static void refuse_options_that_would_be_lost(const struct args *args)
{
    static const char *const kept[] = {"write-config", "gpu",     "driver", "fleet", "device",
                                       "include",      "exclude", "jobs",   "all",   NULL};
    for (const char **name = args->typed; *name; name++)
        if (!is_among(*name, kept))
            die(EXIT_USAGE,
                "--%s cannot be used with --write-config; add it to the file afterwards", *name);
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
    int code = run_gate(&by_policy, page, scan);
    args_release(&by_policy);
    return code;
}

static int run_check(const struct args *args, struct page *page)
{
    if (!args->operand_count)
        die_of_usage("fatinspect", args->command);
    return args->write_config ? write_first_policy(args, page) : run_gate(args, page, NULL);
}

const struct command check_command = {
    .name = "check",
    .operands = "PATH...",
    .summary = "Gate a build: exit with 0 only if it works on the GPUs and meets a policy",
    .details =
        "The check passes if all the code loads on each GPU, as machine code or after JIT. Code\n"
        "that does not load is a gap. A gap that looks intended passes, unless you give\n"
        "--deny specialised. A single kernel that is missing for a GPU is a warning. Without\n"
        "--driver, the result names the oldest driver that works. No code is run, so code that a\n"
        "program compiles at run time is not checked.\n\n"
        "A policy file can hold the paths, the options, and rules for single sources and kernels.\n"
        "If you give no GPU and no other rule, the local GPUs are used. Write the LIST of --archs\n"
        "as for TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or nvcc.\n\n"
        "  fatinspect check build/ --write-config .fatinspect.yaml\n"
        "  fatinspect check dist/*.whl --gpu T4,A100,H100 --driver 535 --no-jit\n"
        "  fatinspect check build/ --archs '8.0;9.0+PTX' --no-surplus\n\n"
        "Exit status: 0 passed, 1 failed, 2 wrong usage, 3 bad input, 4 no GPU code,\n"
        "5 no GPU or driver.\n",
    .most_operands = SIZE_MAX,
    .options = check_options,
    .open_policy = open_policy,
    .run = run_check,
};

static int run_diff(const struct args *args, struct page *page)
{
    return run_gate(args, page, NULL);
}

static const struct option_spec diff_options[] = {
    GPU_OPTIONS, GATE_OPTIONS, {.group = "diff"}, {.group = "deep"}, INPUT_OPTIONS, {0},
};

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Show what a release lost, gained or changed",
    .details = "Compares two files, folders or packages, on the GPUs that you give or on every\n"
               "known GPU. The report shows the GPUs and kernels that were lost or gained, and\n"
               "the GPUs that must now compile PTX. It also shows changes in kernels, in size,\n"
               "and in the driver that is needed.\n\n"
               "Exits with 1 if NEW supports less than OLD, or if the policy is not met.\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = diff_options,
    .gate = FATINSPECT_GATE_DIFF,
    .open_policy = open_policy,
    .run = run_diff,
};
