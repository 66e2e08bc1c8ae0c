#include "gate/growth.h"

#include "package/scan.h"

bool fatinspect_growth_parse(const char *text, struct growth *growth, fatinspect_error **error)
{
    *growth = (struct growth){text};
    return !text || fatinspect_size_from_words(text, &growth->bytes) ||
           fatinspect_read_percentage(text, &growth->percent) ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "max-growth takes a share or a size, such as 5%% or 10MB, not '%s'", text);
}

static uint64_t stored_code(const fatinspect_scan *scan)
{
    uint64_t stored = 0;
    FOR_EACH (file, scan->found.files)
        FOR_EACH (image, (*file)->list.images)
            stored += image->stored_size;
    return stored;
}

bool fatinspect_report_growth(fatinspect_report *report, const fatinspect_scan *before,
                              const fatinspect_scan *after, struct growth budget,
                              fatinspect_error **error)
{
    uint64_t was = report->code_sizes[BEFORE] = stored_code(before);
    uint64_t now = report->code_sizes[AFTER] = stored_code(after);
    report->has_code_sizes = true;
    if (!budget.text || now <= was ||
        (double)(now - was) <= (double)budget.bytes + (double)was * budget.percent / 100)
        return true;
    fatinspect_finding finding = {"growth-over-budget", .has_sizes = true, .subject = budget.text,

                                  .expected_size = was, .found_size = now};
    return fatinspect_report_add(
        report, finding, error,
        "The GPU code grew by %s, from %s to %s; the budget for growth is %s.",
        fatinspect_size_text(now - was).s, fatinspect_size_text(was).s, fatinspect_size_text(now).s,
        budget.text);
}
