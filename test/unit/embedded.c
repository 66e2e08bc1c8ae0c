/* GPU code in a host file's ordinary data. */
#include "suite.h"

static struct blob with_data(struct blob data)
{
    return host_elf((struct host){.data = data});
}

START_TEST(finds_fatbins_cubins_and_ptx)
{
    struct blob data = text_blob("odd");
    struct blob cubin = fixture("driver-truth/images/cubin_90a.cubin");
    struct blob ptx = joined(text_blob("// made by hand\n"), ptx_of("sm_75", "probe", "7.0"));
    add_blob(&data, fatbins("sm_80 compute_80"));
    add_string(&data, "x");
    add_blob(&data, cubin);
    add_string(&data, "");
    add_blob(&data, ptx);
    add_string(&data, "");
    const fatinspect_file *file = opened(with_data(data));
    ck_assert_str_eq(contents_of(file),
                     "embedded sm_80 compute_80 | embedded sm_90a | embedded compute_75");
    ck_assert_str_eq(fatinspect_fatbin_section(fatinspect_file_fatbin(file, 0)), ".rodata");
    ck_assert(fatinspect_fatbin_is_bare(fatinspect_file_fatbin(file, 1)));
    ck_assert_uint_eq(fatinspect_image_size(image_at(file, 1, 0)), cubin.size);
    ck_assert_uint_eq(fatinspect_image_size(image_at(file, 2, 0)), ptx.size);
    ck_assert(fatinspect_file_verify(file, NULL));

    file = opened_with(with_data(data), OPTIONS(.flags = FATINSPECT_SKIP_EMBEDDED));
    ck_assert_int_eq(fatinspect_file_status(file), FATINSPECT_NO_GPU_CODE);
}
END_TEST

START_TEST(finds_code_across_the_edge_of_a_window)
{
    const struct blob codes[] = {fatbins("sm_80"), cubin_of(80, "probe", 0, false),
                                 ptx_of("sm_80", "probe", "7.0")};
    for (size_t skip = 4096 - 70; skip <= 4096 + 2; skip++)
        ck_assert_str_eq(contents_of(opened(with_data(joined(blob_of(NULL, skip), codes[_i])))),
                         _i == 2 ? "embedded compute_80" : "embedded sm_80");
}
END_TEST

START_TEST(forgets_chance_matches)
{
    struct blob data = blob_of(fatbins("sm_70").data, 12);
    add_bytes(&data, cubin_of(70, "probe", 0, false).data, 40);
    add_string(&data, ".version 2 of this program");
    add_blob(&data, ptx_of("sm_70", "", "7.0"));
    add_string(&data, "");
    add_blob(&data, fatbins("sm_80"));
    ck_assert_str_eq(contents_of(opened(with_data(data))), "embedded sm_80");
}
END_TEST

START_TEST(does_not_search_instructions)
{
    ck_assert_str_eq(contents_of(opened(host_elf((struct host){.code = fatbins("sm_80")}))), "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, finds_fatbins_cubins_and_ptx);
    tcase_add_loop_test(tests, finds_code_across_the_edge_of_a_window, 0, 3);
    tcase_add_test(tests, forgets_chance_matches);
    tcase_add_test(tests, does_not_search_instructions);
}
