/* What a C program gets besides verdicts: the summary, and which gaps are accepted. */
#include "suite.h"

START_TEST(a_summary_has_every_known_gpu_once_with_its_own_verdict)
{
    const fatinspect_file *file = opened(fatbins("sm_61 sm_86 compute_90 | sm_60 sm_80"));
    fatinspect_summary *summary = fatinspect_file_summary(file, NULL, 0, NULL);
    size_t count = 0;
    const fatinspect_gpu_group *group;
    for (size_t i = 0; (group = fatinspect_summary_group(summary, i)); i++) {
        const fatinspect_device *device;
        for (size_t j = 0; (device = fatinspect_gpu_group_device(group, j)); j++, count++)
            ck_assert_int_eq(fatinspect_gpu_group_verdict(group),
                             fatinspect_answer_verdict(answer_for(file, device, 0)));
    }
    ck_assert_ptr_nonnull(fatinspect_known_gpu(count - 1));
    ck_assert_ptr_null(fatinspect_known_gpu(count));
    fatinspect_summary_free(summary);
}
END_TEST

static const struct row {
    const char *registered, *allow;
    bool accepted; /* the gap in the last fatbin, on an A100 */
} rows[] = {
    {"sm_80 | sm_60:k=old sm_70:k=old"},
    {"sm_80 | sm_60:k=old sm_70:k=old", .allow = "specialised"},
    {"sm_80 | sm_60:k=old sm_70:k=old", .allow = "no-image", .accepted = true},
    {"sm_80 | sm_60:k=old sm_70:k=old", .allow = "partial", .accepted = true},
    {"sm_70 | sm_70", .allow = "partial"},
    {"sm_80 | sm_90:k=late", .allow = "specialised"},
    {"sm_80 | sm_90:k=late", .allow = "undecided", .accepted = true},
    {"sm_80 | sm_70:k=old", .allow = "undecided"},
    {"sm_80 | sm_90a", .allow = "no-image", .accepted = true},
    {"sm_80 | sm_90a", .accepted = true},
    {"sm_80 | sm_90a", .allow = "specialised", .accepted = true},
};

START_TEST(a_gap_is_accepted_just_where_a_check_accepts_it)
{
    const struct row *row = &rows[_i];
    const fatinspect_scan *scan = scanned(fatbins(row->registered), NULL);
    const fatinspect_device *device = gpu("A100", NULL);
    const char *const allow[] = {row->allow, NULL};
    const fatinspect_answer *answer = answer_for(fatinspect_scan_file(scan, 0), device, 0);
    ck_assert(fatinspect_answer_accepts_gap(answer, 1, FATINSPECT_REASON_NO_IMAGE, allow) ==
              row->accepted);

    fatinspect_policy policy = {sizeof policy, 0, &device, 1, .allow = allow};
    fatinspect_report *report = fatinspect_check(scan, &policy, NULL);
    ck_assert(fatinspect_report_passed(report) == row->accepted);
    ck_assert_ptr_eq(fatinspect_finding_file(fatinspect_report_finding(report, 0)),
                     fatinspect_scan_file(scan, 0));
    fatinspect_report_accept_all(report);
    ck_assert(fatinspect_report_passed(report));
    fatinspect_report_free(report);
}
END_TEST

START_TEST(a_damaged_file_is_never_accepted)
{
    struct blob cut = fatbins("sm_80");
    cut.size -= 8;
    const fatinspect_device *device = gpu("A100", NULL);
    fatinspect_policy policy = {sizeof policy, 0, &device, 1};
    fatinspect_report *report = fatinspect_check(scanned(cut, NULL), &policy, NULL);
    fatinspect_report_accept_all(report);
    ck_assert(!fatinspect_report_passed(report));
    fatinspect_report_free(report);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_summary_has_every_known_gpu_once_with_its_own_verdict);
    ADD_ROWS(tests, a_gap_is_accepted_just_where_a_check_accepts_it, rows);
    tcase_add_test(tests, a_damaged_file_is_never_accepted);
}
