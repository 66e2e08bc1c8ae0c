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

#define USUAL_CONFIG ".fatinspect.yaml"
#define MISNAMED_CONFIG ".fatinspect.yml"

const struct option_spec gate_options[] = {
    {"config", "FILE", "the policy file (default: " USUAL_CONFIG ", if it is here)"},
    {"no-config", NULL, "read no policy file", .section = HELP_RARE},
    {"allow", "CODES", "accept findings with these codes: specialised, unknown, ..."},
    {"deny", "CODES", "fail on the warnings and notes with these codes"},
    {"baseline", "FILE", "accept the findings that FILE lists"},
    {"write-baseline", "FILE", "accept today's findings, and list them in FILE or -"},
    {"junit", "FILE", "also write JUnit XML; - for standard output"},
    {"markdown", "FILE", "also write Markdown for a pull request; - for standard output"},
    {0},
};

static bool names_gpus(const char *option)
{
    return same_text(option, "gpu") || same_text(option, "fleet") || same_text(option, "device");
}

static bool was_typed(const struct args *typed, const char *option)
{
    for (size_t i = 0; i < typed->given_count; i++)
        if (same_text(typed->given[i].name, option) ||
            (names_gpus(option) && names_gpus(typed->given[i].name)))
            return true;
    return false;
}

/* Whether an option that was typed forbids the findings of a code that the file allows. */
static bool is_forbidden(const struct args *typed, const char *code)
{
    static const char *const switches[][2] = {{"jit", "no-jit"},
                                              {"stub", "no-stubs"},
                                              {"debug-build", "no-debug"},
                                              {"line-info", "no-lineinfo"}};
    bool forbidden = false;
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        forbidden |= same_text(code, switches[i][0]) && was_typed(typed, switches[i][1]);
    char **denied = args_list(typed, "deny");
    for (size_t i = 0; denied[i]; i++)
        forbidden |= same_text(code, denied[i]);
    free_list(denied);
    return forbidden;
}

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

static void add_settings(struct gate *gate, const struct args *typed, fatinspect_gate which)
{
    static const struct option_spec json = {"json"};
    static const char *const reports[] = {"junit", "markdown", "html"};
    const char *value;
    for (const struct option_spec *const *list = typed->command->options; *list; list++)
        for (const struct option_spec *spec = *list; spec->name; spec++)
            for (size_t i = 0;
                 !was_typed(typed, spec->name) &&
                 (value = fatinspect_config_value(gate->config, which, spec->name, i));
                 i++)
                if (!same_text(spec->name, "allow") || !is_forbidden(typed, value))
                    args_add(&gate->args, spec, spec->argument ? value : NULL);
    if (fatinspect_config_value(gate->config, which, json.name, 0))
        args_add(&gate->args, &json, NULL);
    for (size_t i = 0; !args_has(typed, "config") && i < COUNT_OF(reports); i++)
        if (!args_has(typed, reports[i]))
            refuse_to_do_harm(reports[i], args_value(&gate->args, reports[i]));
    for (size_t i = 0; !typed->operand_count &&
                       (value = fatinspect_config_value(gate->config, which, "paths", i));
         i++) {
        gate->paths = grow(gate->paths, i, sizeof *gate->paths);
        gate->paths[gate->args.operand_count++] = value;
        gate->args.operands = gate->paths;
    }
}

static const char *config_path(const struct args *typed)
{
    struct stat status;
    const char *path = args_value(typed, "config");
    if (path && args_has(typed, "no-config"))
        die(EXIT_USAGE, "--config and --no-config cannot both be given");
    if (path)
        return same_text(path, "-") ? "/dev/stdin" : path;
    if (args_has(typed, "no-config"))
        return NULL;
    if (lstat(USUAL_CONFIG, &status) != 0) {
        if (lstat(MISNAMED_CONFIG, &status) == 0)
            die(EXIT_USAGE,
                "rename " MISNAMED_CONFIG " to " USUAL_CONFIG ", or give --config or --no-config");
        return NULL;
    }
    if (stat(USUAL_CONFIG, &status) == 0 && !S_ISREG(status.st_mode))
        die(EXIT_BAD_INPUT, USUAL_CONFIG " is no plain file");
    note("using the policy in " USUAL_CONFIG);
    return USUAL_CONFIG;
}

struct gate gate_open(const struct args *typed, fatinspect_gate which)
{
    struct gate gate = {
        {typed->command, .operands = typed->operands, .operand_count = typed->operand_count}};
    for (size_t i = 0; i < typed->given_count; i++) {
        struct given given = typed->given[i];
        args_add(&gate.args, &(struct option_spec){given.name, .section = given.section},
                 given.value);
    }
    const char *path = config_path(typed);
    fatinspect_error *error = NULL;
    gate.config = path ? fatinspect_config_open(path, &error) : NULL;
    die_on(error);
    if (gate.config)
        add_settings(&gate, typed, which);
    if (gate.config && !args_has(typed, "config")) /* so that no report replaces it */
        args_add(&gate.args, gate_options, path);
    if (!gate.args.operand_count)
        die_of_usage("fatinspect", typed->command);
    gate.allow = args_list(&gate.args, "allow");
    gate.deny = args_list(&gate.args, "deny");
    gate.is_quiet = check_report_files(&gate.args);
    return gate;
}

fatinspect_policy gate_policy(const struct gate *gate)
{
    const char *baseline =
        args_has(&gate->args, "write-baseline") ? NULL : args_value(&gate->args, "baseline");
    return (fatinspect_policy){
        .size = sizeof(fatinspect_policy),
        .flags = depth_from(&gate->args),
        .allow = (const char *const *)gate->allow,
        .deny = (const char *const *)gate->deny,
        .baseline = same_text(baseline, "-") ? "/dev/stdin" : baseline,
        .rules = gate->config ? fatinspect_config_rules(gate->config) : NULL,
    };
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

void gate_take_report(const struct gate *gate, fatinspect_report *report)
{
    progress_clear();
    report_late_errors(report);
    if (args_has(&gate->args, "write-baseline"))
        write_baseline(report, args_value(&gate->args, "write-baseline"));
}

int gate_finish(const struct gate *gate, const fatinspect_report *report,
                const fatinspect_scan *scan, const struct gpus *gpus)
{
    const struct args *args = &gate->args;
    struct report_file file;
    if (report_file_open(&file, args, "junit")) {
        write_findings_junit(file.out, args->command->name, report, scan);
        report_file_close(&file);
    }
    if (report_file_open(&file, args, "markdown")) {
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

void gate_release(struct gate *gate)
{
    args_release(&gate->args);
    free(gate->paths);
    free_list(gate->allow);
    free_list(gate->deny);
    fatinspect_config_free(gate->config);
}
