#include "render/findings.h"

#include "common/finding_groups.h"
#include "render/answer_json.h"
#include "render/answer_text.h"
#include "render/junit.h"

#include <stdlib.h>
#include <string.h>

/* The texts that were printed lately, and how often. Many files often share one fault. */
struct recent_texts {
    const char *texts[32];
    size_t times[32];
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

/* Returns how often it came before. */
static size_t note_text(struct recent_texts *recent, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(recent->texts); i++)
        if (same_text(recent->texts[i], text))
            return recent->times[i]++;
    size_t oldest = recent->count++ % COUNT_OF(recent->texts);
    recent->texts[oldest] = text;
    recent->times[oldest] = 1;
    return 0;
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
    print(page, "%s%s%s%s%s%s\n", fatinspect_finding_code(finding), *subject ? " " : "",
          plain(page, subject), fatinspect_finding_is_accepted(finding) ? " (accepted)" : "",
          *kernels.s || brief ? ": " : "", plain(page, brief ? message : kernels.s));
    bool shows_message = !brief && !note_text(recent, message);
    if (shows_message)
        print_wrapped(page, "          ", message);
    print_short_list(page, fatinspect_finding_kernels(finding), "          ");
    if (*sources_text(finding).s && !(shows_message && message_names_sources(finding)))
        print_wrapped(page, "          Source: ", sources_text(finding).s);
    if (*remedy && !note_text(recent, remedy))
        print_wrapped(page, "          Do: ", remedy);
}

/* What print_findings() leaves out unless all are wanted. */
struct left_out {
    size_t intended, accepted, further;
};

/* One cause can give each of many files a finding, or one file many. */
static bool is_one_too_many(const fatinspect_finding *finding, bool is_first_of_file,
                            struct recent_texts *seen)
{
    enum {
        MOST_ALIKE = 10,
        MOST_WITH_ONE_REMEDY = 5
    };
    return note_text(seen, fatinspect_finding_message(finding)) >= MOST_ALIKE ||
           (fatinspect_finding_intent(finding) &&
            note_text(seen + 1, fatinspect_finding_remedy(finding)) >= MOST_WITH_ONE_REMEDY &&
            !is_first_of_file);
}

static void print_left_out(struct page *page, struct left_out counts, enum detail detail)
{
    struct label list = {""};
    if (counts.further)
        label_append(&list, ", ",
                     label_of("%s%s", count_text(counts.further, "more finding").s,
                              detail == FIRST_FAULTS ? "" : " like those above")
                         .s);
    if (counts.intended && detail != FIRST_FAULTS)
        label_append(&list, ", ", count_text(counts.intended, "intended gap").s);
    if (counts.accepted)
        label_append(&list, ", ", count_text(counts.accepted, "accepted finding").s);
    if (*list.s)
        print(page, "Not shown: %s; %s--all lists them.\n", list.s,
              detail == FIRST_FAULTS ? "`fatinspect check` with " : "");
}

/* Faults come before undecided gaps, and larger files before smaller ones. */
static int compare_worst_first(const void *first, const void *second)
{
    const fatinspect_finding *a = ((const struct finding_group *)first)->first;
    const fatinspect_finding *b = ((const struct finding_group *)second)->first;
    int order = (int)fatinspect_finding_intent(b) - (int)fatinspect_finding_intent(a);
    if (!order && fatinspect_finding_intent(a)) {
        uint64_t a_size = fatinspect_file_size(fatinspect_finding_file(a));
        uint64_t b_size = fatinspect_file_size(fatinspect_finding_file(b));
        order = (a_size < b_size) - (a_size > b_size);
    }
    return order ? order : (a > b) - (a < b);
}

void print_findings(struct page *page, const fatinspect_report *report, enum detail detail)
{
    enum {
        FIRST_FEW = 3
    };
    struct finding_groups groups = finding_groups_of(report);
    struct recent_texts recent = {0};
    struct recent_texts seen[2] = {0}; /* messages, and remedies */
    struct left_out counts = {0};
    const char *path = NULL;
    if (detail == FIRST_FAULTS && groups.count)
        qsort(groups.items, groups.count, sizeof *groups.items, compare_worst_first);
    for (size_t i = 0, shown = 0; i < groups.count; i++) {
        const fatinspect_finding *finding = groups.items[i].first;
        if (detail == FIRST_FAULTS && !fatinspect_finding_intent(finding))
            continue;
        bool is_first_of_file = !shown || !same_text(path, fatinspect_finding_path(finding));
        size_t *count =
            detail == ALL_FINDINGS                    ? NULL
            : is_intended_note(finding)               ? &counts.intended
            : fatinspect_finding_is_accepted(finding) ? &counts.accepted
            : (detail == FIRST_FAULTS ? shown == FIRST_FEW
                                      : is_one_too_many(finding, is_first_of_file, seen))
                ? &counts.further
                : NULL;
        if (count) {
            ++*count;
            continue;
        }
        if (!shown && detail == FIRST_FAULTS)
            print(page, "\n");
        shown++;
        if (is_first_of_file) {
            path = fatinspect_finding_path(finding);
            print(page, "%s%s%s", style(page, STYLE_BOLD), path ? plain(page, path) : "Overall",
                  style(page, STYLE_PLAIN));
            print_from_layer(page, fatinspect_finding_layer(finding));
            print(page, "\n");
        }
        print_finding(page, &groups.items[i], &recent);
    }
    print_left_out(page, counts, detail);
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
                          const fatinspect_scan *scan, const struct gpus *gpus)
{
    struct junit junit;
    junit_start(&junit);
    for (size_t gpu = 0; fatinspect_report_outcome(report, gpu); gpu++)
        junit_add_property(&junit, label_of("works on %s", device_text(gpus->items[gpu]).s).s,
                           fatinspect_works_name(
                               fatinspect_outcome_works(fatinspect_report_outcome(report, gpu))));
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
