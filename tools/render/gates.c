#include "render/gates.h"

#include "common/finding_groups.h"
#include "render/answer_text.h"
#include "render/changes.h"
#include "render/file_json.h"
#include "render/findings.h"
#include "render/matrix_text.h"
#include "render/works_json.h"

#include <stdlib.h>
#include <string.h>

/* As " 2 warnings, about 5 kernels that a GPU lacks." */
static void print_warning_count(struct page *page, const fatinspect_report *report)
{
    struct finding_groups groups = finding_groups_of(report);
    size_t warnings = 0;
    size_t missing = 0;
    for (size_t i = 0; i < groups.count; i++) {
        const fatinspect_finding *finding = groups.items[i].first;
        if (fatinspect_finding_severity(finding) != FATINSPECT_SEVERITY_WARNING ||
            fatinspect_finding_is_accepted(finding))
            continue;
        warnings++;
        if (same_text(fatinspect_finding_code(finding), "kernel-missing"))
            missing += fatinspect_gap_kernel_count(fatinspect_finding_kernels(finding));
    }
    if (warnings)
        print(page, " %s", count_text(warnings, "warning").s);
    if (missing)
        print(page, ": %s %s missing on a GPU", count_text(missing, "single kernel").s,
              missing == 1 ? "is" : "are");
    print(page, "%s", warnings ? "." : "");
    free(groups.items);
}

/* A whole file that does not run is the likeliest of the intended gaps to be a mistake. */
static void print_files_not_needed(struct page *page, const struct matrix *matrix)
{
    enum {
        MOST_NAMED = 4
    };
    struct label names = {""};
    size_t count = 0;
    for (size_t row = 0; row < matrix->row_count; row++) {
        bool is_not_needed = false;
        for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++)
            is_not_needed |= fatinspect_outcome_works(matrix->rows[row].cells[gpu].outcome) ==
                             FATINSPECT_WORKS_NOT_NEEDED;
        if (is_not_needed && count++ < MOST_NAMED)
            label_append(&names, ", ", label_of("%.40s", basename(matrix->rows[row].name)).s);
    }
    if (count && matrix->row_count > 1)
        print_wrapped(
            page, "Optional files that do not run on every GPU: ",
            label_of("%s%s", names.s,
                     count > MOST_NAMED ? label_of(" and %zu more", count - MOST_NAMED).s : "")
                .s);
}

void print_check(struct page *page, const struct args *args, const fatinspect_scan *scan,
                 const struct gpus *gpus, const fatinspect_report *report)
{
    size_t count = count_files_with_code(scan);
    struct matrix matrix = matrix_new(scan, *gpus, report, WITH_ERRORS);
    print_headlines(page, &matrix);
    print_findings(page, report, args->all ? ALL_FINDINGS : USUAL_FINDINGS);
    if (matrix.row_count > 1 && is_fleet(gpus))
        print_matrix(page, &matrix);
    matrix_release(&matrix);
    matrix = matrix_new(scan, *gpus, report, BY_FILE);
    print_files_not_needed(page, &matrix);
    matrix_release(&matrix);
    bool passed = fatinspect_report_passed(report);
    print_styled(page, passed ? STYLE_GOOD : STYLE_BAD, passed ? "Passed" : "Failed", 0);
    print(page, ": checked %s with GPU code.", count_text(count, "file").s);
    print_warning_count(page, report);
    print(page, "\n");
}

static bool has_loss(const fatinspect_report *report, bool is_accepted)
{
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++)
        if (fatinspect_finding_is_accepted(finding) == is_accepted && has_topic(finding, "loss"))
            return true;
    return false;
}

void print_diff(struct page *page, const fatinspect_report *report, bool is_complete, bool all,
                size_t top)
{
    bool has_findings = fatinspect_report_finding(report, 0) != NULL;
    bool differs = has_findings || fatinspect_report_change(report, 0);
    print_findings(page, report, all ? ALL_FINDINGS : USUAL_FINDINGS);
    if (differs)
        print_changes(page, report, top);
    if (!is_complete)
        print_styled(page, STYLE_BAD, "The comparison is not complete.", 0);
    else if (has_finding(report, "no-gpu-code"))
        print_styled(page, STYLE_BAD, "There was nothing to compare.", 0);
    else if (!fatinspect_report_passed(report))
        print_styled(page, STYLE_BAD,
                     has_loss(report, false) ? "Support shrank." : "The policy is not met.", 0);
    else if (has_loss(report, true))
        print_styled(page, STYLE_GOOD, "All losses are accepted.", 0);
    else
        print_styled(page, STYLE_GOOD, differs ? "Nothing was lost." : "No difference.", 0);
    print(page, "\n");
}

static void json_side(struct json *json, const char *key, const fatinspect_scan *scan)
{
    const fatinspect_file *file;
    json_open_object(json, key);
    json_open_array(json, "files");
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        json_open_object(json, NULL);
        json_add_string(json, "path", fatinspect_file_path(file));
        json_status(json, file, NULL);
        json_close(json);
    }
    json_close(json);
    json_scan_notes(json, scan);
    json_close(json);
}

void write_diff_json(FILE *out, const fatinspect_scan *before, const fatinspect_scan *after,
                     const struct gpus *gpus, const fatinspect_report *report)
{
    struct json json;
    json_start(&json, out);
    json_gpus(&json, gpus);
    json_side(&json, "old", before);
    json_side(&json, "new", after);
    json_findings(&json, report, gpus->count);
    json_changes(&json, report);
    json_close(&json);
}

static bool has_error(const fatinspect_finding *finding)
{
    return fatinspect_finding_error(finding) != NULL;
}

void write_check_json(FILE *out, const fatinspect_scan *scan, const struct gpus *gpus,
                      const fatinspect_report *report)
{
    struct json json;
    json_files_start(&json, out, gpus);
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
    json_report_outcomes(&json, gpus, report);
    json_findings(&json, report, gpus->count);
    json_close(&json);
}
