/* Kernel by kernel on a device: stubs, kernels that the chosen image lacks, missing symbols. */
#include "suite.h"

static const char *stubs_in(const fatinspect_catalog *catalog, size_t image)
{
    ck_assert(fatinspect_catalog_has_image(catalog, image));
    const char *text = "";
    const fatinspect_kernel *kernel;
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++)
        if (fatinspect_kernel_is_stub(kernel))
            text = kept_text("%s%s ", text, fatinspect_kernel_name(kernel));
    return text;
}

START_TEST(finds_stubs_in_compiler_output)
{
    const fatinspect_file *file = opened(fixture("images/stubs.fatbin"));
    ck_assert_str_eq(contents_of(file), "compute_75 sm_75 sm_80");
    ck_assert_str_eq(stubs_in(catalog_of(file, gpu("T4", NULL), 0), 1), "empty prints traps ");
    ck_assert_str_eq(stubs_in(catalog_of(file, gpu("A100", NULL), 0), 2), "");
    ck_assert_str_eq(stubs_in(catalog_of(file, gpu("H100", NULL), 0), 0), "empty prints traps ");
    ck_assert_str_eq(stubs_in(catalog_of(file, NULL, 0), 1), "empty prints traps ");
}
END_TEST

/* The stubs of the first image. */
static const char *const witnesses[][2] = {
    {"sm_75:k=-a,b sm_80:k=a,b", "a "},
    {"sm_75:k=-a compute_80:k=a", "a "},
    {"sm_75:k=-a sm_80:k=-a compute_80:k=a", ""}, /* the compiler found the PTX to be dead */
    {"sm_75:k=-a compute_75:k=a", ""},
    {"sm_75:k=-a sm_80:k=b", ""},
    {"sm_75:k=-a sm_60:k=a", ""}, /* old machine code this small proves nothing */
    {"sm_60:k=-a sm_80:k=a", ""},
};

START_TEST(a_stub_must_be_real_elsewhere)
{
    ck_assert_str_eq(stubs_in(catalog_of(opened(fatbins(witnesses[_i][0])), NULL, 0), 0),
                     witnesses[_i][1]);
}
END_TEST

static const char *gist_of_kernel(const fatinspect_file *file, const char *name, const char *device)
{
    return gist(kept_answer(fatinspect_file_kernel_answer(file, name, gpu(device, NULL), 0, NULL)));
}

static const char *const needs[][2] = {
    {"sound", NULL},
    {"calls", "_Z16missing_functioni"},
    {"calls_indirectly", "_Z16missing_functioni"},
    {"reads", "missing_variable"},
};

START_TEST(a_missing_symbol_fails_its_users_and_leaves_the_rest_open)
{
    struct blob cubin = fixture("images/unresolved_90.cubin");
    const fatinspect_file *file = opened(cubin);
    const char *name = needs[_i][0];
    ck_assert_pstr_eq(
        fatinspect_kernel_unresolved(kernel_named(catalog_of(file, NULL, 0), 0, name)),
        needs[_i][1]);
    ck_assert_str_eq(gist_of_kernel(file, name, "H200"),
                     needs[_i][1] ? "none unresolved-symbol 500" : "unknown needs-linking -1");

    file = opened(host_elf((struct host){.data = cubin}));
    ck_assert_str_eq(gist_of_kernel(file, name, "H200"), "unknown needs-linking -1");

    struct blob unlinked = fatbin_of(&(struct entry){KIND_CUBIN, 90, 1, 8, 0, cubin}, 1);
    file = opened(host_elf((struct host){.relocatable = unlinked, .is_object = true}));
    ck_assert_str_eq(gist_of_kernel(file, name, "H200"), "native cubin-fits 0");
}
END_TEST

START_TEST(an_unlinked_cubin_with_data_is_left_open)
{
    const fatinspect_file *prints = opened(fixture("images/calls.fatbin"));
    ck_assert_str_eq(gist_of_kernel(prints, "stub_prints", "H200"), "unknown needs-linking -1");
    const fatinspect_file *plain = opened(fixture("driver-truth/images/cubin-rdc_90.fatbin"));
    ck_assert_str_eq(gist_of_kernel(plain, "probe", "H200"), "native cubin-fits 0");
}
END_TEST

START_TEST(the_driver_does_not_fall_back_for_a_kernel)
{
    const fatinspect_file *file = opened(fatbins("compute_80:k=both,old sm_90:k=both sm_70:k=old"));
    const fatinspect_catalog *catalog = catalog_of(file, gpu("H100", NULL), 0);
    const fatinspect_kernel *old = kernel_named(catalog, 0, "old");
    ck_assert_str_eq(gist(fatinspect_catalog_answer(catalog, 0)), "native cubin-fits 0");
    ck_assert_str_eq(gist(fatinspect_kernel_answer(old, 0)), "none kernel-missing 500");
    ck_assert_ptr_null(fatinspect_kernel_answer(old, 1));
    ck_assert(fatinspect_catalog_is_complete(catalog));
    ck_assert(!fatinspect_catalog_has_image(catalog, 2));
    ck_assert(fatinspect_kernel_is_primary(old, 0));
    ck_assert(fatinspect_kernel_is_primary(kernel_named(catalog, 1, "both"), 0));
    ck_assert(!fatinspect_kernel_is_primary(kernel_named(catalog, 0, "both"), 0));
    ck_assert_str_eq(gist_of_kernel(file, "both", "T4"), "none kernel-missing 500");
    ck_assert_str_eq(gist_of_kernel(file, "both", "P100"), "none no-image 209");
}
END_TEST

START_TEST(a_kernel_that_always_traps_needs_no_witness)
{
    const fatinspect_catalog *catalog = catalog_of(opened(fixture("images/traps.fatbin")), NULL, 0);
    for (size_t image = 0; image < 2; image++)
        ck_assert_str_eq(stubs_in(catalog, image),
                         "stub_asserts stub_breaks stub_prints_once stub_traps ");
}
END_TEST

START_TEST(a_kernel_that_works_through_a_call_is_no_stub)
{
    const fatinspect_catalog *catalog = catalog_of(opened(fixture("images/calls.fatbin")), NULL, 0);
    ck_assert_str_eq(stubs_in(catalog, 1), "stub_prints ");
}
END_TEST

/* A cubin whose one kernel has this much code, all of it instructions that do nothing. */
static struct entry sized_kernel(unsigned arch, size_t size)
{
    struct blob cubin = cubin_of(arch, "-a", 0, false);
    size_t header = integer_at(cubin, offsetof(Elf64_Ehdr, e_shoff), 8) + sizeof(Elf64_Shdr);
    set_integer(cubin, header + offsetof(Elf64_Shdr, sh_offset), cubin.size, 8);
    set_integer(cubin, header + offsetof(Elf64_Shdr, sh_size), size, 8);
    return (struct entry){KIND_CUBIN, arch, 1, 7, 0, joined(cubin, blob_of(NULL, size))};
}

/* Code before Volta is judged by its size: small here, and both large and much larger there. */
static const struct {
    size_t here, there;
    const char *stubs;
} sizes[] = {{512, 65536, "a "}, {520, 65536, ""},  {64, 2048, "a "},
             {64, 2040, ""},     {256, 5120, "a "}, {256, 5112, ""}};

START_TEST(old_machine_code_is_judged_by_its_size)
{
    struct entry entries[] = {sized_kernel(50, sizes[_i].here), sized_kernel(60, sizes[_i].there)};
    ck_assert_str_eq(stubs_in(catalog_of(opened(fatbin_of(entries, 2)), NULL, 0), 0),
                     sizes[_i].stubs);
}
END_TEST

START_TEST(old_code_shows_a_stub_only_if_it_is_larger)
{
    for (size_t old = 4080; old <= 4096; old += 16) {
        struct entry entries[] = {sized_kernel(75, 4096), sized_kernel(60, old)};
        ck_assert_str_eq(stubs_in(catalog_of(opened(fatbin_of(entries, 2)), NULL, 0), 0),
                         old == 4096 ? "a " : "");
    }
}
END_TEST

START_TEST(a_stub_can_be_of_any_size)
{
    struct entry entries[] = {sized_kernel(75, 1 << 20),
                              {KIND_CUBIN, 80, 1, 7, 0, cubin_of(80, "a", 0, false)}};
    ck_assert_str_eq(stubs_in(catalog_of(opened(fatbin_of(entries, 2)), NULL, 0), 0), "a ");
}
END_TEST

START_TEST(images_are_compared_whatever_their_sizes)
{
    struct blob padding = blob_of(NULL, 1 << 20);
    struct entry entries[] = {
        {KIND_CUBIN, 90, 1, 7, 0, joined(cubin_of(90, "both", 0, false), padding)},
        {KIND_CUBIN, 100, 1, 7, 0, joined(cubin_of(100, "both,new", 0, false), padding)},
    };
    const fatinspect_catalog *catalog = catalog_of(opened(fatbin_of(entries, 2)), gpu("H100", NULL),
                                                   _i ? FATINSPECT_ONLY_FAILING : 0);
    ck_assert(fatinspect_catalog_is_complete(catalog));
    ck_assert_str_eq(gist(fatinspect_kernel_answer(kernel_named(catalog, 1, "new"), 0)),
                     "none kernel-missing 500");
}
END_TEST

START_TEST(where_all_kernels_run_none_need_be_listed)
{
    const fatinspect_catalog *catalog = catalog_of(opened(fatbins("sm_80:k=a,b sm_90:k=b,a")),
                                                   gpu("H100", NULL), FATINSPECT_ONLY_FAILING);
    ck_assert(fatinspect_catalog_is_complete(catalog) && fatinspect_catalog_has_image(catalog, 1));
    ck_assert_ptr_null(fatinspect_catalog_kernel(catalog, 1, 0));
    ck_assert_str_eq(gist(fatinspect_catalog_answer(catalog, 0)), "native cubin-fits 0");
}
END_TEST

START_TEST(a_gap_has_the_kernels_of_all_its_images)
{
    fatinspect_answer *answer =
        answer_for(opened(fatbins("sm_70:k=a sm_75:k=a,b compute_90:k=c")), gpu("A100", NULL), 0);
    ck_assert(fatinspect_answer_name_gaps(answer, NULL));
    ck_assert_uint_eq(fatinspect_gap_kernel_count(fatinspect_answer_gap(answer, 0)), 3);
}
END_TEST

START_TEST(large_parameters_need_driver_530)
{
    static const char *const rows[][2] = {{"4096", "jit ptx-fits 0"},
                                          {"4097", "none parameters-too-large 801"}};
    const fatinspect_file *file = opened(text_blob(kept_text(
        ".version 8.0\n.target sm_90\n.entry k(.param .b8 p[%s])\n{\nret;\n}\n", rows[_i][0])));
    fatinspect_answer *old =
        kept_answer(fatinspect_file_kernel_answer(file, "k", gpu("H100", "525"), 0, NULL));
    ck_assert_str_eq(gist(old), rows[_i][1]);
    ck_assert(fatinspect_answer_driver_helps(old) == (_i == 1));
    fatinspect_answer *later =
        kept_answer(fatinspect_file_kernel_answer(file, "k", gpu("H100", "530"), 0, NULL));
    ck_assert_str_eq(gist(later), "jit ptx-fits 0");
    ck_assert_uint_eq(fatinspect_answer_oldest_driver(later), _i ? 12010 : 12000);
}
END_TEST

START_TEST(the_worst_registered_copy_counts)
{
    struct blob copies = fatbins("sm_90 | sm_70");
    ck_assert_str_eq(gist_of_kernel(opened(copies), "probe", "H100"), "none no-image 209");
    ck_assert_str_eq(
        gist_of_kernel(opened(host_elf((struct host){.data = copies})), "probe", "H100"),
        "native cubin-fits 0");
    struct blob both = host_elf((struct host){fatbins("sm_70"), .data = fatbins("sm_90")});
    ck_assert_str_eq(gist_of_kernel(opened(both), "probe", "H100"), "none no-image 209");
}
END_TEST

START_TEST(a_damaged_image_hides_no_other)
{
    const fatinspect_file *file = opened(patched(fatbins("sm_80 sm_90"), 16 + 64, 0, 1));
    const fatinspect_catalog *catalog = catalog_of(file, NULL, 0);
    assert_error(fatinspect_catalog_error(catalog, 0), FATINSPECT_DAMAGED, "the sm_80 image");
    ck_assert(!fatinspect_catalog_has_image(catalog, 0));
    ck_assert(fatinspect_catalog_has_image(catalog, 1));
    ck_assert(!fatinspect_catalog_is_complete(catalog_of(file, gpu("H100", NULL), 0)));
    ck_assert_str_eq(gist_of_kernel(file, "probe", "A100"), "none image-damaged 200");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, finds_stubs_in_compiler_output);
    ADD_ROWS(tests, a_stub_must_be_real_elsewhere, witnesses);
    ADD_ROWS(tests, a_missing_symbol_fails_its_users_and_leaves_the_rest_open, needs);
    tcase_add_test(tests, an_unlinked_cubin_with_data_is_left_open);
    tcase_add_test(tests, the_driver_does_not_fall_back_for_a_kernel);
    tcase_add_test(tests, a_kernel_that_always_traps_needs_no_witness);
    tcase_add_test(tests, a_kernel_that_works_through_a_call_is_no_stub);
    ADD_ROWS(tests, old_machine_code_is_judged_by_its_size, sizes);
    tcase_add_test(tests, old_code_shows_a_stub_only_if_it_is_larger);
    tcase_add_test(tests, a_stub_can_be_of_any_size);
    tcase_add_loop_test(tests, images_are_compared_whatever_their_sizes, 0, 2);
    tcase_add_test(tests, where_all_kernels_run_none_need_be_listed);
    tcase_add_test(tests, a_gap_has_the_kernels_of_all_its_images);
    tcase_add_loop_test(tests, large_parameters_need_driver_530, 0, 2);
    tcase_add_test(tests, the_worst_registered_copy_counts);
    tcase_add_test(tests, a_damaged_image_hides_no_other);
}
