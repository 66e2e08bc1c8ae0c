#include "render/findings.h"

#include "common/finding_groups.h"
#include "render/answer_json.h"
#include "render/answer_text.h"
#include "render/junit.h"

#include <stdlib.h>
#include <string.h>

/* The texts that were printed lately. Many files often share one fault. */
struct recent_texts {
    const char *texts[32];
    size_t count;
};

static void json_gpu_indexes(struct json *json, const fatinspect_finding *finding, size_t gpu_count)
{
    json_open_array(json, "gpus");
    for (size_t gpu = 0; gpu < gpu_count; gpu++)
        if (fatinspect_finding_is_on_device(finding, gpu))
            json_add_number(json, NULL, gpu);
    json_close(json);
}

void json_findings(struct json *json, const fatinspect_report *report, size_t gpu_count)
{
    json_add_bool(json, "passed", fatinspect_report_passed(report));
    json_open_array(json, "findings");
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        uint64_t expected;
        uint64_t found;
        json_open_object(json, NULL);
        json_add_string(json, "code", fatinspect_finding_code(finding));
        json_add_string(json, "severity",
                        fatinspect_severity_name(fatinspect_finding_severity(finding)));
        json_add_bool(json, "accepted", fatinspect_finding_is_accepted(finding));
        json_add_string(json, "path", fatinspect_finding_path(finding));
        json_layer(json, "layer", fatinspect_finding_layer(finding));
        json_add_string(json, "package", fatinspect_finding_package(finding));
        json_add_string(json, "subject", fatinspect_finding_subject(finding));
        json_add_string(json, "message", fatinspect_finding_message(finding));
        json_add_string(json, "remedy", fatinspect_finding_remedy(finding));
        if (gpu_count)
            json_gpu_indexes(json, finding, gpu_count);
        if (fatinspect_finding_root(finding) >= 0)
            json_add_number(json, "root", (uint64_t)fatinspect_finding_root(finding));
        if (fatinspect_finding_intent(finding))
            json_intent(json, fatinspect_finding_intent(finding),
                        fatinspect_finding_evidence(finding));
        if (fatinspect_finding_sizes(finding, &expected, &found)) {
            json_add_number(json, "expected_size", expected);
            json_add_number(json, "found_size", found);
        }
        if (fatinspect_finding_kernels(finding))
            json_gap(json, fatinspect_finding_kernels(finding));
        json_close(json);
    }
    json_close(json);
}

static bool is_repeated(struct recent_texts *recent, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(recent->texts); i++)
        if (same_text(recent->texts[i], text))
            return true;
    recent->texts[recent->count++ % COUNT_OF(recent->texts)] = text;
    return false;
}

static void print_finding(struct page *page, const struct finding_group *group,
                          struct recent_texts *recent)
{
    const fatinspect_finding *finding = group->first;
    const char *subject = group->subjects.s;
    const char *message = fatinspect_finding_message(finding);
    const char *remedy = fatinspect_finding_remedy(finding);
    struct label kernels = kernels_text(finding);
    bool brief = !*kernels.s && strlen(message) < 64;
    print_severity(page, fatinspect_finding_severity(finding));
    print(page, "%s%s%s%s%s\n", fatinspect_finding_code(finding), *subject ? " " : "",
          plain(page, subject), *kernels.s || brief ? ": " : "",
          plain(page, brief ? message : kernels.s));
    if (!brief && !is_repeated(recent, message))
        print_wrapped(page, "          ", message);
    print_short_list(page, fatinspect_finding_kernels(finding), "          ");
    if (*sources_text(finding).s)
        print_wrapped(page, "          Source: ", sources_text(finding).s);
    if (*remedy && !is_repeated(recent, remedy))
        print_wrapped(page, "          Do: ", remedy);
}

/* A gap that was let through is worth a look, unless it is NVIDIA's or a rule names it. */
static void print_accepted_gaps(struct page *page, const struct finding_groups *groups)
{
    enum {
        MOST_SHOWN = 20
    };
    size_t count = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const fatinspect_finding *finding = groups->items[i].first;
        const fatinspect_gap *gap = fatinspect_finding_kernels(finding);
        fatinspect_evidence evidence = fatinspect_finding_evidence(finding);
        if (!gap || !fatinspect_finding_is_accepted(finding) ||
            !fatinspect_finding_intent(finding) || evidence == FATINSPECT_EVIDENCE_NVIDIA_LIBRARY ||
            evidence == FATINSPECT_EVIDENCE_RULE_EXCUSES || count++ >= MOST_SHOWN)
            continue;
        print(page, "  %s", plain(page, fatinspect_finding_path(finding)));
        print(page, " on %s: %s, %s (%s)\n", groups->items[i].subjects.s,
              plain(page, gap_name(gap)), count_text(fatinspect_gap_kernel_count(gap), "kernel").s,
              evidence ? fatinspect_evidence_name(evidence) : "undecided");
    }
    if (count > MOST_SHOWN)
        print(page, "  and %s\n", count_text(count - MOST_SHOWN, "more gap").s);
}

void print_findings(struct page *page, const fatinspect_report *report)
{
    struct finding_groups groups = finding_groups_of(report);
    struct recent_texts recent = {0};
    const char *path = NULL;
    for (size_t i = 0, shown = 0; i < groups.count; i++) {
        const fatinspect_finding *finding = groups.items[i].first;
        if (fatinspect_finding_is_accepted(finding))
            continue;
        if (!shown++ || !same_text(path, fatinspect_finding_path(finding))) {
            path = fatinspect_finding_path(finding);
            print(page, "%s%s%s", style(page, STYLE_BOLD), path ? plain(page, path) : "Overall",
                  style(page, STYLE_PLAIN));
            print_from_layer(page, fatinspect_finding_layer(finding));
            print(page, "\n");
        }
        print_finding(page, &groups.items[i], &recent);
    }
    size_t accepted = 0;
    for (size_t i = 0; fatinspect_report_finding(report, i); i++)
        accepted += fatinspect_finding_is_accepted(fatinspect_report_finding(report, i));
    if (accepted)
        print(page, "Accepted: %s, which --json lists.\n", count_text(accepted, "finding").s);
    print_accepted_gaps(page, &groups);
    free(groups.items);
}

static void junit_finding(struct junit *junit, const fatinspect_finding *finding)
{
    const char *path = fatinspect_finding_path(finding);
    const char *message = fatinspect_finding_message(finding);
    const char *subject = fatinspect_finding_subject(finding);
    struct label name = label_of("%s %s %s", fatinspect_finding_code(finding),
                                 subject ? subject : "", kernels_text(finding).s);
    struct label sources = sources_text(finding);
    for (size_t end = strlen(name.s); name.s[end - 1] == ' ';)
        name.s[--end] = '\0';
    struct junit_case test = {path ? path : "overall",          name.s,  JUNIT_PASSED,
                              fatinspect_finding_code(finding), message, message};
    if (fatinspect_finding_severity(finding) == FATINSPECT_SEVERITY_ERROR) {
        test.outcome = fatinspect_finding_error(finding) ? JUNIT_ERROR : JUNIT_FAILED;
        test.outcome = finding_fails(finding) ? test.outcome : JUNIT_SKIPPED;
        test.details = fatinspect_finding_remedy(finding);
    }
    char *longer = *sources.s ? text_of("%s Source: %s", message, sources.s) : NULL;
    test.message = longer ? longer : message;
    junit_add(junit, test);
    free(longer);
}

void write_findings_junit(FILE *out, const char *command, const fatinspect_report *report,
                          const fatinspect_scan *scan)
{
    struct junit junit;
    junit_start(&junit);
    struct finding_index failing = finding_index_of(report, finding_fails);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        if (fatinspect_file_status(file) == FATINSPECT_OK && !finding_on(&failing, file))
            junit_add(&junit, (struct junit_case){fatinspect_file_path(file), command});
    for (size_t i = 0; fatinspect_report_finding(report, i); i++)
        junit_finding(&junit, fatinspect_report_finding(report, i));
    free(failing.items);
    junit_finish(&junit, label_of("fatinspect %s", command).s, out);
}
