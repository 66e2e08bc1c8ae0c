/* The rules of the whole API: structs that grow, NULL handles, and errors. */
#include "suite.h"

START_TEST(an_older_struct_takes_defaults)
{
    fatinspect_options older = {offsetof(fatinspect_options, max_image_size), .max_image_size = 1};
    ck_assert_str_eq(contents_of(opened_with(fatbins("sm_80"), &older)), "sm_80");
}
END_TEST

START_TEST(a_newer_struct_must_set_nothing_new)
{
    struct {
        fatinspect_options options;
        uint64_t added;
    } newer = {{.size = sizeof newer}};
    ck_assert_str_eq(contents_of(opened_with(fatbins("sm_80"), &newer.options)), "sm_80");
    fatinspect_error *error = NULL;
    newer.added = 1;
    ck_assert_ptr_null(fatinspect_scan_new(&newer.options, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "does not know");
}
END_TEST

START_TEST(refuses_wrong_sizes_and_flags)
{
    fatinspect_error *error = NULL;
    ck_assert_ptr_null(fatinspect_scan_new(&(fatinspect_options){0}, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "set fatinspect_options.size");
    ck_assert_ptr_null(fatinspect_scan_new(&(fatinspect_options){SIZE_MAX}, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "set fatinspect_options.size");
    ck_assert_ptr_null(fatinspect_file_open("x", OPTIONS(.flags = 0x81), &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "flags 0x80");
    ck_assert_ptr_null(fatinspect_file_answer(opened(fatbins("sm_80")), gpu("T4", NULL),
                                              FATINSPECT_DEMANGLE, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "flags 0x2");
}
END_TEST

START_TEST(the_largest_limits_work)
{
    const fatinspect_file *file = opened_with(
        fatbins("sm_80:k=_Z1fv"), OPTIONS(.jobs = UINT32_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                          UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX));
    ck_assert(fatinspect_catalog_has_image(catalog_of(file, NULL, FATINSPECT_DEMANGLE), 0));
}
END_TEST

START_TEST(calls_chain_and_keep_the_first_error)
{
    fatinspect_error *error = NULL;
    fatinspect_file *file = fatinspect_file_open(fixture_path("absent"), NULL, &error);
    const fatinspect_device *device = fatinspect_device_new(NULL, &error);
    unsigned toolkit;
    size_t size;
    ck_assert(!file && !device);
    ck_assert(!fatinspect_file_answer(file, device, 0, &error));
    ck_assert(!fatinspect_fatbin_answer(NULL, device, 0, &error));
    ck_assert(!fatinspect_image_answer(NULL, device, 0, &error));
    ck_assert(!fatinspect_file_kernel_answer(file, "k", device, 0, &error));
    ck_assert(!fatinspect_fatbin_kernels(NULL, NULL, 0, 0, &error));
    ck_assert(!fatinspect_answer_name_gaps(NULL, &error));
    ck_assert(!fatinspect_file_toolkit(file, &toolkit, &error));
    ck_assert(!fatinspect_file_verify(file, &error));
    ck_assert(!fatinspect_image_read(NULL, &size, &error));
    ck_assert(!fatinspect_sizes_new((const fatinspect_file *[]){file}, 1, 0, &error));
    ck_assert(!fatinspect_device_set_driver(NULL, "580", &error));
    ck_assert(!fatinspect_scan_add_fd(NULL, 0, NULL, &error));
    ck_assert(!fatinspect_check(NULL, NULL, &error));
    ck_assert(!fatinspect_diff(NULL, NULL, NULL, 0, 0, &error));
    ck_assert_int_eq(fatinspect_error_offset(error), -1);
    take_error(&error, FATINSPECT_UNREADABLE, "absent: cannot open: No such file");
}
END_TEST

START_TEST(a_copy_outlives_its_error)
{
    struct blob bytes = patched(fatbins("sm_80"), FIRST_HEADER_SIZE, 0, 4);
    size_t before = kept_count();
    fatinspect_error *copy =
        fatinspect_error_copy(fatinspect_file_error(fatinspect_scan_file(scanned(bytes, NULL), 0)));
    release_kept(before);
    ck_assert_int_eq(fatinspect_error_offset(copy), 16);
    take_error(&copy, FATINSPECT_DAMAGED, "(at offset 16)");
    ck_assert_ptr_null(fatinspect_error_copy(fatinspect_file_error(opened(fatbins("sm_80")))));
}
END_TEST

START_TEST(names_values_that_it_does_not_know)
{
    ck_assert_str_eq(fatinspect_status_name(99), "unknown");
    ck_assert_str_eq(fatinspect_kind_name(99), "unknown");
    ck_assert_ptr_null(fatinspect_reason_name(99));
    ASSERT_CONTAINS(fatinspect_version(),
                    kept_text("%d.%d.", FATINSPECT_VERSION_MAJOR, FATINSPECT_VERSION_MINOR));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_older_struct_takes_defaults);
    tcase_add_test(tests, a_newer_struct_must_set_nothing_new);
    tcase_add_test(tests, refuses_wrong_sizes_and_flags);
    tcase_add_test(tests, the_largest_limits_work);
    tcase_add_test(tests, calls_chain_and_keep_the_first_error);
    tcase_add_test(tests, a_copy_outlives_its_error);
    tcase_add_test(tests, names_values_that_it_does_not_know);
}
