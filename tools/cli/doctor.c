/* `fatinspect doctor` */
#include "cli/commands.h"
#include "cli/findings.h"
#include "common/answer_json.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_LOG = 64 << 20,
    PIPE_WAIT_MS = 200,
    /* These keep the report short enough to paste. */
    MOST_GROUPS = 6,
    MOST_PACKAGES = 12,
    MOST_NAMES = 6
};

static const struct option_spec doctor_options[] = {
    {"pid", "N", "examine what running process N has loaded", 'p'},
    {"error", "TEXT", "put first what can cause this error; - reads a log from standard input",
     'e'},
    {"all", NULL, "print every finding in full", 'a'},
    {0},
};

struct view {
    const fatinspect_report *report;
    const fatinspect_survey *survey;
    const char *prefix; /* that paths are shown without */
    bool all;
};

/* Names on one line. */
struct names {
    char text[1024];
    size_t count;
};

/* A pipe that was merely inherited may never end, so one that stays silent is left alone. */
static bool log_is_waiting(void)
{
    struct stat status;
    struct pollfd input = {STDIN_FILENO, POLLIN};
    if (fstat(STDIN_FILENO, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
        return false;
    if (poll(&input, 1, PIPE_WAIT_MS) > 0)
        return true;
    note("nothing has come on standard input; to wait for a log there, use --error -");
    return false;
}

static char *read_log(void)
{
    char *log = allocate(LONGEST_LOG + 1, 1);
    size_t size = fread(log, 1, LONGEST_LOG, stdin);
    if (ferror(stdin))
        die(EXIT_BAD_INPUT, "cannot read standard input: %s", strerror(errno));
    if (size == LONGEST_LOG)
        die(EXIT_BAD_INPUT, "the log on standard input is over 64 MiB; pass its end (tail)");
    for (size_t i = 0; i < size; i++)
        log[i] = log[i] ? log[i] : ' ';
    return log;
}

/* With no option about GPUs the library finds them, since a process may see others than we do. */
static struct gpus named_gpus(const struct args *args)
{
    struct gpus gpus = gpus_from(args, NO_GPUS);
    bool adjusted =
        args_has(args, "driver") || args_has(args, "force-jit") || args_has(args, "disable-jit");
    if (!gpus.count && adjusted && fatinspect_device_local_count(NULL))
        return gpus_from(args, LOCAL_GPUS);
    return gpus;
}

static bool same(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const char *short_path(const struct view *view, const char *path)
{
    size_t length = strlen(view->prefix);
    if (strncmp(path, view->prefix, length) != 0 || path[length] != '/')
        return path;
    const char *site = strstr(path + length, "/site-packages/");
    return site ? site + strlen("/site-packages/") : path + length + 1;
}

static void names_add(struct names *names, const char *name, size_t most)
{
    size_t length = strlen(names->text);
    if (names->count++ < most)
        snprintf(names->text + length, sizeof names->text - length, "%s%s", length ? ", " : "",
                 name);
}

static void names_print(struct names *names, const char *lead, size_t most)
{
    size_t length = strlen(names->text);
    if (names->count > most)
        snprintf(names->text + length, sizeof names->text - length, " and %zu more",
                 names->count - most);
    if (names->count)
        print_wrapped(lead, names->text);
}

/* The next fact on a topic, from `*index` on. */
static const fatinspect_fact *next_fact(const struct view *view, fatinspect_topic topic,
                                        size_t *index)
{
    const fatinspect_fact *fact;
    while ((fact = fatinspect_survey_fact(view->survey, (*index)++)) &&
           fatinspect_fact_topic(fact) != topic)
        continue;
    return fact;
}

static void print_setting(struct view *view)
{
    const fatinspect_fact *fact;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_ENVIRONMENT, &i));) {
        view->prefix = fatinspect_fact_path(fact);
        printf("Examined: %s (%s)\n", plain(view->prefix), plain(fatinspect_fact_note(fact)));
    }
    const fatinspect_device *device;
    for (size_t i = 0; (device = fatinspect_survey_device(view->survey, i)); i++)
        printf("GPU:      %s\n", device_text(device).s);
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_COMPILER, &i));) {
        unsigned version = fatinspect_fact_toolkit(fact);
        printf("nvcc:     %s, %s (%s)\n", version ? version_text(version).s : "version unknown",
               plain(fatinspect_fact_path(fact)), fatinspect_fact_note(fact));
    }
}

static bool is_first_of_its_target(const struct view *view, size_t index)
{
    unsigned arch = fatinspect_device_arch(fatinspect_survey_device(view->survey, index));
    for (size_t i = 0; i < index; i++)
        if (fatinspect_device_arch(fatinspect_survey_device(view->survey, i)) == arch)
            return false;
    return true;
}

static void print_packages(const struct view *view)
{
    const fatinspect_fact *fact;
    size_t count = 0;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_PACKAGE, &i));) {
        if (count++ >= MOST_PACKAGES && !view->all)
            continue;
        unsigned toolkit = fatinspect_fact_toolkit(fact);
        printf("Package:  %s", plain(fatinspect_fact_package(fact)));
        if (toolkit)
            printf(", built with CUDA %s", version_text(toolkit).s);
        const fatinspect_device *device;
        for (size_t j = 0; (device = fatinspect_survey_device(view->survey, j)); j++) {
            if (!is_first_of_its_target(view, j))
                continue;
            printf("%s %s ", j ? "," : ":", fatinspect_device_target(device));
            print_verdict(fatinspect_fact_verdict(fact, j), 0);
        }
        putchar('\n');
    }
    if (count > MOST_PACKAGES && !view->all)
        printf("          and %zu more, which --all lists\n", count - MOST_PACKAGES);
}

static const fatinspect_finding *finding_at(const struct view *view, size_t index)
{
    return fatinspect_report_finding(view->report, index);
}

static bool is_missing_library(const fatinspect_finding *finding)
{
    return same(fatinspect_finding_code(finding), "missing-library");
}

/* What tells a finding from those that are like it. */
static const char *mark_of(const fatinspect_finding *finding)
{
    return is_missing_library(finding) ? fatinspect_finding_subject(finding)
                                       : fatinspect_finding_path(finding);
}

/* Findings that differ only in their file, or in the library that is missing, are printed as one.
 */
static bool are_alike(const struct view *view, const fatinspect_finding *a,
                      const fatinspect_finding *b)
{
    return !view->all && !fatinspect_finding_error(a) && mark_of(b) &&
           !same(mark_of(a), mark_of(b)) &&
           same(fatinspect_finding_code(a), fatinspect_finding_code(b)) &&
           (is_missing_library(a) ||
            same(fatinspect_finding_subject(a), fatinspect_finding_subject(b))) &&
           same(fatinspect_finding_remedy(a), fatinspect_finding_remedy(b)) &&
           fatinspect_finding_severity(a) == fatinspect_finding_severity(b);
}

static void print_finding(const struct view *view, size_t index, size_t end)
{
    static const enum style styles[] = {STYLE_DIM, STYLE_CAUTION, STYLE_BAD};
    const fatinspect_finding *finding = finding_at(view, index);
    fatinspect_severity severity = fatinspect_finding_severity(finding);
    const char *subject = fatinspect_finding_subject(finding);
    const char *path = fatinspect_finding_path(finding);
    fputs("  ", stdout);
    print_styled(styles[severity], fatinspect_severity_name(severity), 8);
    printf("%s%s%s%s%s\n", fatinspect_finding_code(finding), subject ? " " : "",
           subject ? plain(subject) : "", path ? ": " : "",
           path ? plain(short_path(view, path)) : "");
    print_wrapped("          ", fatinspect_finding_message(finding));

    struct names others = {""};
    for (size_t i = index + 1; i < end; i++)
        if (are_alike(view, finding, finding_at(view, i)))
            names_add(&others, basename(mark_of(finding_at(view, i))), MOST_NAMES);
    names_print(&others, "          Likewise: ", MOST_NAMES);
}

static bool is_shown(const struct view *view, size_t start, size_t index)
{
    for (size_t i = start; i < index; i++)
        if (are_alike(view, finding_at(view, i), finding_at(view, index)))
            return false;
    return true;
}

/* A remedy that serves several findings in a row follows the last of them. */
static void print_group(const struct view *view, size_t start, size_t end)
{
    const char *package = fatinspect_finding_package(finding_at(view, start));
    printf("\n%s%s%s\n", style(STYLE_BOLD), package ? plain(package) : "Outside any package",
           style(STYLE_PLAIN));
    for (size_t i = start, next; i < end; i = next) {
        for (next = i + 1; next < end && !is_shown(view, start, next);)
            next++;
        const char *remedy = fatinspect_finding_remedy(finding_at(view, i));
        print_finding(view, i, end);
        if (*remedy &&
            (next == end || !same(remedy, fatinspect_finding_remedy(finding_at(view, next)))))
            print_wrapped("          Do: ", remedy);
    }
}

/* Whether a group is about NVIDIA's libraries, and asks for nothing that an earlier one did not. */
static bool is_echo(const struct view *view, size_t start)
{
    const fatinspect_finding *finding = finding_at(view, start);
    const char *package = fatinspect_finding_package(finding);
    const fatinspect_fact *fact;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_PACKAGE, &i));)
        if (same(package, fatinspect_fact_package(fact)))
            return false;
    for (size_t i = 0; package && i < start; i++)
        if (same(fatinspect_finding_remedy(finding),
                 fatinspect_finding_remedy(finding_at(view, i))))
            return true;
    return false;
}

static void print_groups(const struct view *view, size_t start, size_t end)
{
    struct names rest = {""};
    size_t count = 0;
    for (size_t next = start; start < end; start = next) {
        const fatinspect_finding *first = finding_at(view, start);
        const char *package = fatinspect_finding_package(first);
        while (next < end && same(package, fatinspect_finding_package(finding_at(view, next))))
            next++;
        if (view->all || (!is_echo(view, start) && count++ < MOST_GROUPS))
            print_group(view, start, next);
        else
            names_add(&rest,
                      label_of("%s (%s)", package ? package : "other files",
                               fatinspect_finding_code(first))
                          .s,
                      MOST_PACKAGES);
    }
    if (rest.count)
        putchar('\n');
    names_print(&rest, "More with --all: ", MOST_PACKAGES);
}

static void print_report(struct view *view)
{
    size_t causes = fatinspect_survey_cause_count(view->survey);
    size_t count = 0;
    while (finding_at(view, count))
        count++;
    print_setting(view);
    print_packages(view);
    if (causes)
        puts("\nCan cause the error:");
    print_groups(view, 0, causes);
    if (causes && count > causes)
        puts("\nCannot cause it:");
    print_groups(view, causes, count);

    putchar('\n');
    const fatinspect_fact *fact;
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_INTENDED, &i));)
        print_wrapped("No fault: ", fatinspect_fact_note(fact));
    for (size_t i = 0; (fact = next_fact(view, FATINSPECT_TOPIC_UNCHECKED, &i));)
        print_wrapped("Skipped:  ", fatinspect_fact_note(fact));
    print_wrapped("Result:   ", fatinspect_survey_conclusion(view->survey));
}

static void json_fact(const struct view *view, const fatinspect_fact *fact)
{
    fatinspect_topic topic = fatinspect_fact_topic(fact);
    json_object(NULL);
    json_string("topic", fatinspect_topic_name(topic));
    json_string("path", fatinspect_fact_path(fact));
    json_string("package", fatinspect_fact_package(fact));
    json_version("toolkit", fatinspect_fact_toolkit(fact));
    json_string("note", fatinspect_fact_note(fact));
    if (topic == FATINSPECT_TOPIC_PACKAGE || topic == FATINSPECT_TOPIC_BINARY) {
        const fatinspect_device *device;
        json_array("verdicts");
        for (size_t i = 0; (device = fatinspect_survey_device(view->survey, i)); i++) {
            json_inline_object();
            json_string("gpu", fatinspect_device_target(device));
            json_string("verdict", fatinspect_verdict_name(fatinspect_fact_verdict(fact, i)));
            json_end();
        }
        json_end();
    }
    json_end();
}

static void json_report(const struct view *view, bool has_error_text)
{
    json_start();
    json_array("gpus");
    for (size_t i = 0; fatinspect_survey_device(view->survey, i); i++) {
        json_object(NULL);
        json_device(fatinspect_survey_device(view->survey, i));
        json_end();
    }
    json_end();
    json_string("conclusion", fatinspect_survey_conclusion(view->survey));
    json_optional("cause_count",
                  has_error_text ? (int64_t)fatinspect_survey_cause_count(view->survey) : -1);
    json_findings(view->report);
    json_array("facts");
    for (size_t i = 0; fatinspect_survey_fact(view->survey, i); i++)
        json_fact(view, fatinspect_survey_fact(view->survey, i));
    json_end();
    json_end();
}

static int run(const struct args *args)
{
    const char *text = args_value(args, "error");
    struct gpus gpus = named_gpus(args);
    fatinspect_options options = options_from(args, 0);
    fatinspect_diagnosis diagnosis = {
        .size = sizeof diagnosis,
        .flags = depth_from(args),
        .prefix = args->operand_count ? args->operands[0] : NULL,
        .pid = args_number(args, "pid", 1, INT32_MAX, 0),
        .devices = gpus.items,
        .device_count = gpus.count,
        .options = &options,
    };
    char *log = same(text, "-") || (!text && log_is_waiting()) ? read_log() : NULL;
    diagnosis.error_text = log && (*log || text) ? log : text;

    fatinspect_error *error = NULL;
    struct view view = {.prefix = "", .all = args_has(args, "all")};
    fatinspect_report *report = fatinspect_diagnose(&diagnosis, &view.survey, &error);
    progress_clear();
    die_on(error);
    view.report = report;
    if (args_has(args, "json"))
        json_report(&view, diagnosis.error_text != NULL);
    else
        print_report(&view);
    report_late_errors(report, NULL, NULL);

    int code = fatinspect_report_passed(report) ? EXIT_PASSED : EXIT_NO;
    code = fatinspect_survey_device(view.survey, 0) ? code : EXIT_NO_GPU;
    fatinspect_report_free(report);
    options_release(&options);
    gpus_release(&gpus);
    free(log);
    return code;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[PREFIX]",
    .summary = "Find the package at fault in an environment or a process",
    .details =
        "Examines PREFIX (an environment, a folder or an unpacked container), else the active\n"
        "virtualenv or conda environment, else the python3 on PATH. It imports and runs nothing.\n"
        "Exits with 1 if something cannot work, and with 5 if no GPU was named or found.\n",
    .most_operands = 1,
    .options = {doctor_options, gpu_options, deep_option, input_options},
    .run = run,
};
