#include "cli/gate.h"

#include "cli/page_file.h"
#include "common/finding_groups.h"
#include "common/report_file.h"
#include "render/findings.h"
#include "render/markdown.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MISNAMED_CONFIG ".fatinspect.yml"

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

/* A policy that merely lay in the folder may be a stranger's, so it can only write its reports. */
static void refuse_to_do_harm(const char *option, const char *path)
{
    struct stat status;
    if (!path || same_text(path, "-"))
        return;
    bool exists = lstat(path, &status) == 0;
    if (!is_within_working_folder(path) || (exists && !S_ISREG(status.st_mode)))
        die(EXIT_USAGE,
            USUAL_CONFIG ": %s names %s, which is outside this folder, in .git, or no plain file; "
                         "to write there, give --config " USUAL_CONFIG,
            option, path);
    if (exists && !is_our_report(path))
        die(EXIT_USAGE,
            USUAL_CONFIG ": %s would replace %s, which is not a report of fatinspect; to replace "
                         "it, give --config " USUAL_CONFIG,
            option, path);
}

static bool was_typed(const struct args *args, const char *option)
{
    for (const char **name = args->typed; *name; name++)
        if (same_text(*name, option))
            return true;
    return false;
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
        die(EXIT_BAD_INPUT, USUAL_CONFIG " is no plain file");
    note("using the policy in " USUAL_CONFIG);
    return true;
}

fatinspect_config *open_policy(struct args *args)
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
        if (!was_typed(args, reports[i]))
            refuse_to_do_harm(reports[i],
                              fatinspect_config_value(policy, args->command->gate, reports[i], 0));
    return policy;
}

fatinspect_policy gate_policy(const struct args *args, const fatinspect_scan *scan,
                              struct gpus *gpus)
{
    fatinspect_error *error = NULL;
    const fatinspect_policy *made =
        fatinspect_config_policy_for(args->settings, args->command->gate, scan, &error);
    die_on(error);
    fatinspect_policy policy = *made;
    policy.baseline = args->write_baseline ? NULL : policy.baseline;
    *gpus = (struct gpus){policy.devices, policy.device_count};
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

void gate_take_report(const struct args *args, fatinspect_report *report)
{
    progress_clear();
    report_late_errors(report);
    if (args->write_baseline)
        write_baseline(report, args->write_baseline);
}

int gate_finish(const struct args *args, const fatinspect_report *report,
                const fatinspect_scan *scan, const struct gpus *gpus)
{
    struct report_file file;
    if (report_file_open(&file, args->junit)) {
        write_findings_junit(file.out, args->command->name, report, scan);
        report_file_close(&file);
    }
    if (report_file_open(&file, args->markdown)) {
        struct matrix matrix = matrix_new(args, scan, gpus, report);
        write_markdown(file.out, args->command->name, report, &matrix);
        matrix_release(&matrix);
        report_file_close(&file);
    }
    write_page_file(args, scan, gpus, report);
    if (has_finding(report, "no-gpu-code"))
        return EXIT_NO_GPU_CODE;
    return fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
}
