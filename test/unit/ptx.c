/* Bare PTX text. */
#include "suite.h"

#include <elf.h>

#define HEADER ".version 8.0\n.target sm_80\n"

/* The driver took CRLF and refused a byte order mark. */
static const char *const texts[][2] = {
    {HEADER ".entry k() {}", "jit ptx-fits 0"},
    {".version 8.0\r\n.target sm_80\r\n.entry k()\r\n{\r\n}\r\n", "jit ptx-fits 0"},
    {"\xef\xbb\xbf" HEADER ".entry k() {}", "none ptx-has-bom 200"},
    {".version 8.0\r.target sm_80\r.address_size 64\r.entry k() {}\r", "jit ptx-fits 0"},
    {"// note\r.version 8.0\r.target sm_80\r.entry k() {}\r", "none ptx-has-cr 200"},
    {"// note\r\n.version 8.0\r\n.target sm_80\r\n.entry k() {}\r\n", "jit ptx-fits 0"},
    {"// .version 9.9\n/* .target sm_120 */\n\n" HEADER ".entry k() {}", "jit ptx-fits 0"},
    {".version 8.0\n.target texmode_unified, sm_80, debug\n.entry k() {}", "jit ptx-fits 0"},
    {HEADER ".file 1 \"{.cu\"\n.entry declared();\n.global .b8 g[1] = {0};\n"
            ".entry k .pragma \"x\"; { { /* } */ } // }\n .pragma \"}\"; }",
     "jit ptx-fits 0"},
    {HEADER ".address_size 32\n.entry k() {}", "none ptx-is-32-bit 218"},

    /* A missing function fails the whole text, even if no kernel calls that function. */
    {HEADER ".extern .func f();\n.entry k() { call f, (); }", "none unresolved-symbol 218"},
    {HEADER ".extern .func f();\n.func g() { call f, (); }\n.entry k() {}",
     "none unresolved-symbol 218"},
    {HEADER ".extern .func f();\n.global .u64 p = f;\n.entry k() {}", "none unresolved-symbol 218"},
    {HEADER ".extern .func f();\n.entry k() {}", "jit ptx-fits 0"},
    {HEADER ".extern .global .u32 v;\n.entry k() { st.global.u32 [v], 1; }", "jit ptx-fits 0"},
    {HEADER ".extern .func cudaGraphSetConditional();\n"
            ".entry k() { call cudaGraphSetConditional, (); }",
     "jit ptx-fits 0"},
};

START_TEST(reads_it_as_people_save_it)
{
    const fatinspect_file *file = opened(text_blob(texts[_i][0]));
    ck_assert_int_eq(fatinspect_file_format(file), FATINSPECT_FORMAT_PTX);
    ck_assert_str_eq(contents_of(file), "compute_80");
    ck_assert_uint_eq(fatinspect_image_ptx_version(image_at(file, 0, 0)), 8000);
    ck_assert_str_eq(gist(answer_for(file, gpu("H200", "580.178.04"), 0)), texts[_i][1]);
    const fatinspect_catalog *catalog = catalog_of(file, NULL, 0);
    ck_assert_str_eq(fatinspect_kernel_name(fatinspect_catalog_kernel(catalog, 0, 0)), "k");
    ck_assert_ptr_null(fatinspect_catalog_kernel(catalog, 0, 1));
}
END_TEST

START_TEST(only_new_gpus_refuse_32_bit_code)
{
    const fatinspect_file *text = opened(text_blob(HEADER ".address_size 32\n.entry k() {}"));
    const fatinspect_file *host =
        opened(host_elf((struct host){fatbins("compute_50"), .machine = EM_386}));
    ck_assert_str_eq(gist(answer_for(text, gpu("RTX 4090", NULL), 0)), "jit ptx-fits 0");
    ck_assert_str_eq(gist(answer_for(host, gpu("RTX 4090", NULL), 0)), "jit ptx-fits 0");
    ck_assert_str_eq(gist(answer_for(host, gpu("RTX 5090", NULL), 0)), "none ptx-is-32-bit 218");
}
END_TEST

START_TEST(looks_past_a_long_comment)
{
    struct blob text = {0};
    for (int i = 0; i < 5000; i++)
        add_text(&text, "// a long licence\n");
    ck_assert_str_eq(files_in(scanned(text, NULL)), "sample unsupported");
    add_text(&text, HEADER);
    ck_assert_str_eq(contents_of(opened(text)), "compute_80");
    ck_assert_str_eq(files_in(scanned(gzipped(text), NULL)), "sample ok");
}
END_TEST

static const char *const faults[][2] = {
    {".version 8\n.target sm_80\n", "has a bad .version at line 1"},
    {".version 8.0\n.entry k() {}", "has no .target at line 2"},
    {".version 8.0\n.target gfx90a\n.entry k() {}", "has a bad .target"},
    {HEADER ".entry () {}", "has an .entry without a name at line 3"},
    {HEADER ".entry k(.param .u64 a; ) {}", "has a bad parameter list"},
    {HEADER ".entry k() {}\n}\n", "has a stray } at line 4"},
    {HEADER ".entry k() { ret;", "is cut short"},
    {HEADER ".global .u32 g", "is cut short"},
};

START_TEST(says_which_line_is_wrong)
{
    assert_refused(text_blob(faults[_i][0]), NULL, FATINSPECT_DAMAGED, faults[_i][1]);
}
END_TEST

START_TEST(lays_out_parameters)
{
    static const uint32_t expected[][2] = {{0, 1}, {8, 8}, {16, 24}, {40, 8}, {48, 4}, {56, 8}};
    const fatinspect_file *file = opened(
        text_blob(HEADER ".entry k(.param.u8 a, .param .u64 .ptr .global .align 128 b,\n"
                         ".param .align 16 .b8 c[0x18], .param .v2 .f32 d, .param .bf16x2 e,\n"
                         ".param .texref f) .reqntid 8, 4 {}"));
    const fatinspect_kernel *kernel = kernel_named(catalog_of(file, NULL, 0), 0, "k");
    uint32_t found[LENGTH(expected)][2];
    for (size_t i = 0; i < LENGTH(expected); i++)
        ck_assert(fatinspect_kernel_parameter(kernel, i, &found[i][0], &found[i][1]));
    ck_assert_mem_eq(found, expected, sizeof expected);
    ck_assert_int_eq(fatinspect_kernel_property(kernel, FATINSPECT_KERNEL_BLOCK_Y), 4);
    ck_assert_int_eq(fatinspect_kernel_property(kernel, FATINSPECT_KERNEL_BLOCK_Z), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, reads_it_as_people_save_it, texts);
    tcase_add_test(tests, only_new_gpus_refuse_32_bit_code);
    tcase_add_test(tests, looks_past_a_long_comment);
    ADD_ROWS(tests, says_which_line_is_wrong, faults);
    tcase_add_test(tests, lays_out_parameters);
}
