#include "render/gates.h"

#include "common/finding_groups.h"
#include "render/answer_text.h"
#include "render/changes.h"
#include "render/file_json.h"
#include "render/findings.h"
#include "render/matrix_text.h"

#include <stdlib.h>

static void print_verdicts(struct page *page, const fatinspect_scan *scan, const struct gpus *gpus,
                           const fatinspect_report *report)
{
    for (size_t gpu = 0; gpu < gpus->count; gpu++) {
        size_t counts[FATINSPECT_VERDICT_NATIVE + 1] = {0};
        for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++) {
            const fatinspect_answer *answer = fatinspect_report_answer(report, i, gpu);
            if (fatinspect_file_status(fatinspect_scan_file(scan, i)) != FATINSPECT_NO_GPU_CODE)
                counts[answer ? fatinspect_answer_verdict(answer) : FATINSPECT_VERDICT_UNKNOWN]++;
        }
        print_verdict_counts(page, gpus->items[gpu], counts);
    }
}

void print_check(struct page *page, const struct args *args, const fatinspect_scan *scan,
                 const struct gpus *gpus, const fatinspect_report *report)
{
    size_t count = count_files_with_code(scan);
    print_findings(page, report);
    if (count && is_fleet(gpus)) {
        struct matrix matrix = matrix_new(args, scan, gpus, report);
        print_matrix(page, &matrix);
        matrix_release(&matrix);
    } else if (count) {
        print_verdicts(page, scan, gpus, report);
    }
    bool passed = fatinspect_report_passed(report);
    print_styled(page, passed ? STYLE_GOOD : STYLE_BAD, passed ? "Passed" : "Failed", 0);
    print(page, ": checked %s with GPU code.\n", count_text(count, "file").s);
}

static bool has_loss(const fatinspect_report *report, bool is_accepted)
{
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++)
        if (fatinspect_finding_is_accepted(finding) == is_accepted && has_topic(finding, "loss"))
            return true;
    return false;
}

void print_diff(struct page *page, const fatinspect_report *report, bool is_complete, size_t top)
{
    bool has_findings = fatinspect_report_finding(report, 0) != NULL;
    bool differs = has_findings || fatinspect_report_change(report, 0);
    print_findings(page, report);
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
        print_styled(page, STYLE_GOOD, "All that was lost is accepted.", 0);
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
    json_findings(&json, report, gpus->count);
    json_close(&json);
}
