#include "cli/findings.h"

#include "common/answer_json.h"
#include "common/junit.h"

#include <stdlib.h>
#include <string.h>

const struct option_spec report_options[] = {
    {"junit", "FILE", "also write JUnit XML; - for standard output"},
    {"markdown", "FILE", "also write a Markdown table; - for standard output"},
    {0},
};

static bool same(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool fails(const fatinspect_finding *finding)
{
    return fatinspect_finding_severity(finding) == FATINSPECT_SEVERITY_ERROR &&
           !fatinspect_finding_is_accepted(finding);
}

/* Such as "NCCL, 88 kernels", or "". */
static struct label kernels_text(const fatinspect_finding *finding)
{
    const fatinspect_gap *gap = fatinspect_finding_kernels(finding);
    if (!gap || !fatinspect_gap_kernel_count(gap))
        return (struct label){""};
    return label_of("%.150s, %s", fatinspect_gap_label(gap),
                    count_text(fatinspect_gap_kernel_count(gap), "kernel").s);
}

void json_findings(const fatinspect_report *report)
{
    json_bool("passed", fatinspect_report_passed(report));
    json_array("findings");
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        uint64_t expected;
        uint64_t found;
        json_object(NULL);
        json_string("code", fatinspect_finding_code(finding));
        json_string("severity", fatinspect_severity_name(fatinspect_finding_severity(finding)));
        json_bool("accepted", fatinspect_finding_is_accepted(finding));
        json_string("path", fatinspect_finding_path(finding));
        json_string("package", fatinspect_finding_package(finding));
        json_string("subject", fatinspect_finding_subject(finding));
        json_string("message", fatinspect_finding_message(finding));
        json_string("remedy", fatinspect_finding_remedy(finding));
        if (fatinspect_finding_sizes(finding, &expected, &found)) {
            json_number("expected_size", expected);
            json_number("found_size", found);
        }
        if (fatinspect_finding_kernels(finding))
            json_gap(fatinspect_finding_kernels(finding));
        json_end();
    }
    json_end();
}

/* Whether a text was printed lately; many files often share one fault. */
static bool is_repeated(const char *text)
{
    static const char *recent[32];
    static size_t count;
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        if (same(recent[i], text))
            return true;
    recent[count++ % COUNT_OF(recent)] = text;
    return false;
}

static void print_finding(const fatinspect_finding *finding)
{
    static const enum style styles[] = {STYLE_DIM, STYLE_CAUTION, STYLE_BAD};
    fatinspect_severity severity = fatinspect_finding_severity(finding);
    const char *subject = fatinspect_finding_subject(finding);
    const char *message = fatinspect_finding_message(finding);
    const char *remedy = fatinspect_finding_remedy(finding);
    struct label kernels = kernels_text(finding);
    bool brief = !*kernels.s && strlen(message) < 64;
    fputs("  ", stdout);
    print_styled(styles[severity], fatinspect_severity_name(severity), 8);
    printf("%s%s%s%s%s\n", fatinspect_finding_code(finding), subject ? " " : "",
           plain(or_empty(subject)), *kernels.s || brief ? ": " : "",
           plain(brief ? message : kernels.s));
    if (!brief && !is_repeated(message))
        print_wrapped("          ", message);
    if (*remedy && !is_repeated(remedy))
        print_wrapped("          Do: ", remedy);
}

static const fatinspect_finding *next_shown(const fatinspect_report *report, size_t *index)
{
    const fatinspect_finding *finding;
    while ((finding = fatinspect_report_finding(report, (*index)++)) &&
           fatinspect_finding_is_accepted(finding))
        continue;
    return finding;
}

void print_findings(const fatinspect_report *report)
{
    size_t index = 0;
    size_t shown = 0;
    const char *path = NULL;
    for (const fatinspect_finding *finding; (finding = next_shown(report, &index));) {
        if (!shown++ || !same(path, fatinspect_finding_path(finding))) {
            path = fatinspect_finding_path(finding);
            printf("%s%s%s\n", style(STYLE_BOLD), path ? plain(path) : "Overall",
                   style(STYLE_PLAIN));
        }
        print_finding(finding);
    }
    size_t accepted = index - 1 - shown;
    if (accepted)
        printf("Accepted: %s, which --json lists.\n", count_text(accepted, "finding").s);
}

static void junit_finding(struct junit *junit, const fatinspect_finding *finding)
{
    const char *path = fatinspect_finding_path(finding);
    const char *message = fatinspect_finding_message(finding);
    struct label name =
        label_of("%s %s %s", fatinspect_finding_code(finding),
                 or_empty(fatinspect_finding_subject(finding)), kernels_text(finding).s);
    for (size_t end = strlen(name.s); name.s[end - 1] == ' ';)
        name.s[--end] = '\0';
    struct junit_case test = {path ? path : "overall",          name.s,  JUNIT_PASSED,
                              fatinspect_finding_code(finding), message, message};
    if (fatinspect_finding_severity(finding) == FATINSPECT_SEVERITY_ERROR) {
        test.outcome = fatinspect_finding_error(finding) ? JUNIT_ERROR : JUNIT_FAILED;
        test.outcome = fails(finding) ? test.outcome : JUNIT_SKIPPED;
        test.details = fatinspect_finding_remedy(finding);
    }
    junit_add(junit, test);
}

static bool any_fails_in(const fatinspect_report *report, const char *path)
{
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++)
        if (fails(finding) && same(path, fatinspect_finding_path(finding)))
            return true;
    return false;
}

static void write_junit(FILE *out, const char *command, const fatinspect_report *report,
                        const fatinspect_scan *scan)
{
    struct junit junit;
    junit_start(&junit);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        if (fatinspect_file_status(file) == FATINSPECT_OK &&
            !any_fails_in(report, fatinspect_file_path(file)))
            junit_add(&junit, (struct junit_case){fatinspect_file_path(file), command});
    for (size_t i = 0; fatinspect_report_finding(report, i); i++)
        junit_finding(&junit, fatinspect_report_finding(report, i));
    junit_finish(&junit, label_of("fatinspect %s", command).s, out);
}

/* Whatever could start markup, a link or a mention becomes a character reference. */
static void put_cell(FILE *out, const char *text)
{
    fputc(' ', out);
    for (text = plain(or_empty(text)); *text; text++) {
        bool links = strncmp(text, "://", 3) == 0 || strncmp(text, "www.", 4) == 0;
        if (links || strchr("\\`*_[]<>&|~@#$", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
    fputs(" |", out);
}

static void write_markdown(FILE *out, const char *command, const fatinspect_report *report)
{
    fprintf(out, "### fatinspect %s: %s\n\n", command,
            fatinspect_report_passed(report) ? "passed" : "failed");
    fputs("| Severity | Code | File | Subject | Kernels | Finding | Remedy "
          "|\n|---|---|---|---|---|---|---|\n",
          out);
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        fputc('|', out);
        put_cell(out, fatinspect_finding_is_accepted(finding)
                          ? "accepted"
                          : fatinspect_severity_name(fatinspect_finding_severity(finding)));
        put_cell(out, fatinspect_finding_code(finding));
        put_cell(out, fatinspect_finding_path(finding));
        put_cell(out, fatinspect_finding_subject(finding));
        put_cell(out, kernels_text(finding).s);
        put_cell(out, fatinspect_finding_message(finding));
        put_cell(out, fatinspect_finding_remedy(finding));
        fputc('\n', out);
    }
}

void write_reports(const struct args *args, const fatinspect_report *report,
                   const fatinspect_scan *scan)
{
    FILE *out;
    if ((out = args_output(args, "junit"))) {
        write_junit(out, args->command->name, report, scan);
        args_output_close(args, "junit", out);
    }
    if ((out = args_output(args, "markdown"))) {
        write_markdown(out, args->command->name, report);
        args_output_close(args, "markdown", out);
    }
}

static bool failed_to_open(const fatinspect_scan *scan, const char *path)
{
    const fatinspect_file *file;
    for (size_t i = 0; scan && (file = fatinspect_scan_file(scan, i)); i++)
        if (fatinspect_file_error(file) && same(fatinspect_file_path(file), path))
            return true;
    return false;
}

void report_late_errors(const fatinspect_report *report, const fatinspect_scan *scan,
                        const fatinspect_scan *other)
{
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        const char *path = fatinspect_finding_path(finding);
        if (fatinspect_finding_error(finding) && !failed_to_open(scan, path) &&
            !failed_to_open(other, path))
            report_input(fatinspect_finding_error(finding));
    }
}
