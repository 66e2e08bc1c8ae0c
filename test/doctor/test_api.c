/* The contract of fatinspect_diagnose(). The command-line tests cover what it finds. */
#include <fatinspect.h>

#include <check.h>
#include <stdlib.h>
#include <unistd.h>

static void assert_refused(const fatinspect_diagnosis *diagnosis)
{
    fatinspect_error *error = NULL;
    const fatinspect_survey *survey = (const void *)diagnosis;
    ck_assert_ptr_null(fatinspect_diagnose(diagnosis, &survey, &error));
    ck_assert_ptr_null(survey);
    ck_assert_int_eq(fatinspect_error_code(error), FATINSPECT_INVALID_ARGUMENT);
    fatinspect_error_free(error);
    ck_assert_ptr_null(fatinspect_diagnose(diagnosis, NULL, NULL));
}

START_TEST(refuses_what_makes_no_sense)
{
    const size_t size = sizeof(fatinspect_diagnosis);
    const fatinspect_device *none = NULL;
    const uint64_t self = (uint64_t)getpid();
    assert_refused(&(fatinspect_diagnosis){size, .flags = UINT64_C(1) << 40, .pid = self});
    assert_refused(&(fatinspect_diagnosis){size, .prefix = ".", .pid = self});
    assert_refused(&(fatinspect_diagnosis){size, .prefix = ""});
    assert_refused(&(fatinspect_diagnosis){size, .pid = self, .device_count = 1});
    assert_refused(&(fatinspect_diagnosis){size, .pid = self, .devices = &none, .device_count = 1});
}
END_TEST

START_TEST(the_survey_outlives_the_request)
{
    fatinspect_device *gpu = fatinspect_device_new("A100", NULL);
    const fatinspect_device *gpus[] = {gpu};
    fatinspect_diagnosis diagnosis = {sizeof diagnosis, .pid = (uint64_t)getpid(), .devices = gpus,
                                      .device_count = 1, .error_text = "out of memory"};
    const fatinspect_survey *survey;
    fatinspect_report *report = fatinspect_diagnose(&diagnosis, &survey, NULL);
    fatinspect_device_free(gpu);

    ck_assert_ptr_nonnull(report);
    ck_assert_str_eq(fatinspect_device_target(fatinspect_survey_device(survey, 0)), "sm_80");
    ck_assert_ptr_null(fatinspect_survey_device(survey, 1));
    ck_assert_uint_eq(fatinspect_survey_cause_count(survey), 0);
    ck_assert_ptr_null(fatinspect_survey_headline(survey));
    const fatinspect_fact *fact = fatinspect_survey_fact(survey, 0);
    ck_assert_str_eq(fatinspect_topic_name(fatinspect_fact_topic(fact)), "environment");
    ck_assert_int_eq(fatinspect_fact_verdict(fact, 0), FATINSPECT_VERDICT_UNKNOWN);
    ck_assert_ptr_null(fatinspect_survey_fact(survey, SIZE_MAX));
    fatinspect_report_free(report);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("doctor");
    TCase *cases = tcase_create("api");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, refuses_what_makes_no_sense);
    tcase_add_test(cases, the_survey_outlives_the_request);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
