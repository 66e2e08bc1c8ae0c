/* Windows images and objects. */
#include "suite.h"

#define CHECKING OPTIONS(.flags = FATINSPECT_CHECK_RECORDS)

static const struct {
    struct host host;
    const char *format, *machine, *section;
} forms[] = {
    {{.machine = 0x8664}, "pe", "x86-64", ".nv_fatb"},
    {{.machine = 0xaa64}, "pe", "aarch64", ".nv_fatb"},
    {{.machine = 0x14c}, "pe", "x86", ".nv_fatb"},
    {{.is_object = true}, "coff-object", "x86-64", ".nv_fatbin"},
    {{.is_big_object = true}, "coff-object", "x86-64", ".nv_fatbin"},
};

START_TEST(reads_each_form)
{
    struct host host = forms[_i].host;
    ck_assert_int_eq(fatinspect_file_status(opened(host_pe(host))), FATINSPECT_NO_GPU_CODE);

    host.registered = fatbins("sm_80 | sm_90");
    host.relocatable = fatbins("compute_80");
    host.data = fatbins("sm_70");
    host.code = fatbins("sm_60");
    const fatinspect_file *file = opened_with(host_pe(host), CHECKING);
    ck_assert_str_eq(fatinspect_format_name(fatinspect_file_format(file)), forms[_i].format);
    ck_assert_str_eq(fatinspect_file_machine(file), forms[_i].machine);
    ck_assert_str_eq(contents_of(file), "embedded sm_70 | sm_80 | sm_90 | relocatable compute_80");
    ck_assert_str_eq(fatinspect_fatbin_section(fatinspect_file_fatbin(file, 1)), forms[_i].section);
}
END_TEST

START_TEST(checks_records_when_asked)
{
    struct blob pe = host_pe((struct host){fatbins("sm_80")});
    set_integer(pe, pe.size - 16, 0x1234, 8);
    ck_assert_str_eq(contents_of(opened(pe)), "sm_80");
    assert_refused(pe, CHECKING, FATINSPECT_DAMAGED, "does not point to");
}
END_TEST

START_TEST(sees_a_cut_in_whatever_comes_last)
{
    struct blob pe = host_pe((struct host){fatbins("sm_80")});
    assert_refused(blob_of(pe.data, pe.size - 1), NULL, FATINSPECT_DAMAGED, "section .nvFatBi");

    size_t certificates = offset_of(pe, "PE") + 24 + 144;
    set_integer(pe, certificates, UINT64_C(100) << 32 | pe.size, 8);
    ck_assert_str_eq(contents_of(opened(joined(pe, blob_of(NULL, 100)))), "sm_80");
    assert_refused(joined(pe, blob_of(NULL, 99)), NULL, FATINSPECT_DAMAGED, "its signature");

    struct blob object = host_pe((struct host){fatbins("sm_80"), .is_object = true});
    assert_refused(blob_of(object.data, object.size - 1), NULL, FATINSPECT_DAMAGED, "its names");
}
END_TEST

START_TEST(text_that_starts_like_it_is_no_pe)
{
    assert_refused(text_blob("MZ is also how a line of text can start.\n"), NULL,
                   FATINSPECT_UNSUPPORTED, "not a format");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, reads_each_form, forms);
    tcase_add_test(tests, checks_records_when_asked);
    tcase_add_test(tests, sees_a_cut_in_whatever_comes_last);
    tcase_add_test(tests, text_that_starts_like_it_is_no_pe);
}
