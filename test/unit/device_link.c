/* Device links, in files made to show one thing each. runtime_truth.c has real compiler output. */
#include "suite.h"

static const struct row {
    const char *gist; /* on an A100 with driver 550 */
    const char *linked, *inputs, *module_ids;
    const char *why;
    unsigned jit;
} rows[] = {
    {"native cubin-fits 0", "sm_80", "sm_80:rdc compute_70", .why = "machine code"},
    {"jit relinked 0", "sm_70", "sm_70:rdc compute_70", .why = "compiles 104 B of PTX"},
    {"jit relinked 0", "sm_70", "sm_70:rdc sm_80:rdc", .why = "at load time."},
    {"none no-image 500", "sm_70", "sm_70:rdc", .why = "only sm_70. That code was compiled sep"},
    {"none no-image 500", "sm_70", "lto_70", .why = "only sm_70."},
    {"partial no-image 500", "sm_70:k=a,b", "compute_70:k=a | sm_70:rdc:k=b", .why = "Some of"},
    {"partial no-image 500", "sm_70:k=a,b", "compute_70:k=a | lto_70", .why = "Some of"},
    {"jit relinked 0", "sm_70:k=a", "compute_70:k=a | lto_70", .why = "links it again"},
    /* A template that a lost input shares, and a kernel that nvlink removed as unused. */
    {"jit relinked 0", "sm_70:k=a", "compute_70:k=a | sm_70:rdc:k=a,unused", .why = "again"},

    {"none link-incomplete 300", "sm_70", "compute_70:c=f | sm_70:rdc:k=", .why = "defines f."},
    {"jit relinked 0", "sm_70", "compute_70:c=f | compute_70:k=:f=f | sm_70:rdc:k=", .why = "PTX"},
    {"none ptx-too-new 222", "sm_70", "sm_70:rdc sm_80:rdc | compute_70:v8.5:k=", .why = "8.5"},
    {"none link-too-new 209", "sm_70", "sm_70:rdc sm_80:rdc:v12.6", .why = "from CUDA 12.6"},
    {"jit relinked 0", "sm_70", "sm_70:rdc sm_80:rdc:v12.4", .why = "again"},

    /* What nvlink left out. */
    {"partial kernel-missing 500", "sm_80:k=a", "sm_80:rdc:k=a | sm_70:rdc:k=b", .why = "left out"},
    {"none kernel-missing 500", "sm_70 sm_80:k=", "sm_70:rdc", .why = "left out"},
    {"native cubin-fits 0", "sm_80:k=a", "sm_80:rdc:k=a | sm_70:rdc:k=", .why = "machine code"},
    {"unknown link-unsettled -1", "sm_80:k=a", "sm_80:rdc:k=a | lto_90", .why = "does not show"},

    /* The switches. */
    {"jit jit-forced 0", "sm_80", "sm_80:rdc compute_70", NULL, "FORCE", FATINSPECT_JIT_FORCED},
    {"none cubins-ignored 500", "sm_80", "sm_80:rdc", NULL, "FORCE", FATINSPECT_JIT_FORCED},
    {"none jit-disabled 223", "sm_70", "compute_70", NULL, "DISABLE", FATINSPECT_JIT_DISABLED},
    {"jit relinked 0", "sm_70", "sm_70:rdc sm_80:rdc", NULL, "again", FATINSPECT_JIT_DISABLED},

    /* Several links, told apart by their module ids, by their symbols, or not at all. */
    {"partial no-image 500", "sm_70:k=a | sm_70:k=b", "compute_70:k=a | sm_70:rdc:k=b",
     "x,def x,y,def y", "Some of"},
    {"partial ptx-too-new 222", "sm_70:k=a | sm_70:k=b", "compute_70:k=a | compute_70:v8.5:k=b",
     "x,y,def x,def y", "8.5"},
    {"partial ptx-too-new 222", "sm_70:k=a | sm_70:k=b", "compute_70:k=a | compute_70:v8.5:k=b",
     .why = "8.5"},
    {"unknown link-unsettled -1", "sm_70:k=a | sm_70:k=b",
     "compute_70:k=a | compute_70:v8.5:k= | compute_70:k=b", "x,y,z,def x,def y,def z",
     "does not show"},
    {"jit relinked 0", "sm_70:k=a | sm_70:k=b", "compute_70:k=a | compute_70:k= | compute_70:k=b",
     "x,y,z,def x,def y,def z", "again"},
    {"unknown link-unsettled -1", "sm_70:k=a | sm_70:k=b", "compute_70:k=b | compute_70:k=a",
     "x,y,def x,def y", "does not show"},

    /* An input in another file, and the device runtime, whose kernels are not the program's. */
    {"unknown link-unsettled -1", "sm_70", "compute_70", "x,def x,def elsewhere", "does not show"},
    {"native cubin-fits 0", "sm_80", "compute_70", "x,def x,def elsewhere", "machine code"},
    {"none no-image 500", "sm_70:k=a,memset",
     "sm_70:rdc:k=a | sm_70:rdc:k=memset sm_80:rdc:k=memset",
     "x,_cuda_device_runtime_cu,def x,def _cuda_device_runtime_cu", "only sm_70."},
};

static const fatinspect_file *linked_file(const char *linked, const char *inputs, const char *ids)
{
    return opened(host_elf((struct host){fatbins(linked), fatbins(inputs), .module_ids = ids}));
}

START_TEST(judges_a_link_as_the_driver_does)
{
    const struct row *row = &rows[_i];
    struct host host = {fatbins(row->linked), fatbins(row->inputs), .module_ids = row->module_ids};
    fatinspect_device *device = gpu("A100", "550");
    fatinspect_device_set_jit(device, row->jit);
    const struct blob files[] = {host_elf(host), host_pe(host)};
    for (size_t i = 0; i < LENGTH(files); i++) {
        for (unsigned flags = 0; flags <= FATINSPECT_DEEP; flags += FATINSPECT_DEEP) {
            const fatinspect_answer *answer = answer_for(opened(files[i]), device, flags);
            char text[FATINSPECT_TEXT_SIZE];
            ck_assert_str_eq(gist(answer), row->gist);
            ASSERT_CONTAINS(fatinspect_answer_why(answer, text, sizeof text), row->why);
        }
    }
}
END_TEST

START_TEST(says_which_copy_counts_and_what_the_link_needs)
{
    const fatinspect_file *file =
        linked_file("sm_70", "sm_70:rdc compute_70:v8.0 | compute_70:v8.4:k=", NULL);
    const fatinspect_answer *again = answer_for(file, gpu("A100", NULL), 0);
    ck_assert(fatinspect_answer_links_again(again));
    ck_assert_uint_eq(fatinspect_answer_oldest_driver(again), 12040);
    ck_assert_uint_eq(fatinspect_answer_jit_size(again),
                      fatinspect_image_size(image_at(file, 1, 1)) +
                          fatinspect_image_size(image_at(file, 2, 0)));
    ck_assert(!fatinspect_answer_counts_fatbin(again, 0) &&
              fatinspect_answer_counts_fatbin(again, 1));
    ck_assert(fatinspect_answer_counts_role(again, FATINSPECT_ROLE_RELOCATABLE));
    ck_assert_ptr_null(fatinspect_answer_image(fatinspect_answer_fatbin(again, 0)));
    ck_assert_ptr_eq(fatinspect_answer_image(fatinspect_answer_fatbin(again, 1)),
                     image_at(file, 1, 1));

    const fatinspect_answer *native = answer_for(file, gpu("V100", NULL), 0);
    ck_assert(!fatinspect_answer_links_again(native));
    ck_assert(fatinspect_answer_counts_fatbin(native, 0) &&
              !fatinspect_answer_counts_fatbin(native, 1));
    ck_assert(!fatinspect_answer_counts_role(native, FATINSPECT_ROLE_RELOCATABLE));

    const fatinspect_fatbin *linked = fatinspect_file_fatbin(file, 0);
    ck_assert_str_eq(
        gist(kept_answer(fatinspect_fatbin_answer(linked, gpu("A100", "525"), 0, NULL))),
        "none ptx-too-new 222");
    ck_assert(fatinspect_answer_driver_helps(answer_for(file, gpu("A100", "525"), 0)));
    const fatinspect_kernel *copy =
        kernel_named(catalog_of(file, gpu("A100", NULL), 0), 0, "probe");
    ck_assert_str_eq(gist(fatinspect_kernel_answer(copy, 0)), "jit relinked 0");
    ck_assert(fatinspect_kernel_is_primary(copy, 0) && !fatinspect_kernel_counts(copy, 0));
}
END_TEST

START_TEST(finds_the_link_of_each_input)
{
    const fatinspect_file *file = linked_file(
        "sm_70:k=a | sm_70:k=b", "sm_70:rdc:k=b | sm_70:rdc:k= | sm_70:rdc:k=a | sm_70:rdc:k=",
        "b,open,a,unlinked,def a,def open,def b");
    const fatinspect_fatbin *expected[] = {
        NULL, NULL, fatinspect_file_fatbin(file, 1), NULL, fatinspect_file_fatbin(file, 0), NULL};
    for (size_t i = 0; i < LENGTH(expected); i++) {
        const fatinspect_fatbin *linked = NULL;
        ck_assert(fatinspect_fatbin_linked_into(fatinspect_file_fatbin(file, i), &linked, NULL));
        ck_assert_ptr_eq(linked, expected[i]);
    }
}
END_TEST

START_TEST(names_only_the_kernels_that_are_lost)
{
    const fatinspect_file *file =
        linked_file("sm_70:k=kept,lost,shared",
                    "compute_70:k=kept,shared | sm_70:rdc:k=lost,shared,unused", NULL);
    fatinspect_answer *answer = answer_for(file, gpu("A100", NULL), 0);
    ck_assert(fatinspect_answer_name_gaps(answer, NULL));
    const fatinspect_gap *gap = fatinspect_answer_gap(answer, 0);
    ck_assert_uint_eq(fatinspect_gap_kernel_count(gap), 1);
    ck_assert_str_eq(fatinspect_gap_kernel(gap, 0), "lost");
    ck_assert_ptr_null(fatinspect_answer_gap(answer, 1));
    ck_assert_str_eq(gist(kept_answer(fatinspect_file_kernel_answer(file, "shared",
                                                                    gpu("A100", NULL), 0, NULL))),
                     "jit relinked 0");
}
END_TEST

static const char *with_managed(const char *registered, const char *inputs, const char *ids)
{
    struct host host = {fatbins(registered), inputs ? fatbins(inputs) : (struct blob){0},
                        .unlinked_count = 1, .module_ids = ids, .has_managed_data = true};
    const fatinspect_answer *answer = answer_for(opened(host_elf(host)), gpu("A100", "580"), 0);
    return gist(fatinspect_answer_fatbin(answer, 0));
}

START_TEST(managed_variables_that_fail_to_load_stop_the_runtime_of_cuda_13)
{
    ck_assert_str_eq(with_managed("sm_80:v13.0 | compute_80:v9.2:managed", NULL, NULL),
                     "none startup-fails 222");
    ck_assert_str_eq(with_managed("sm_80:v12.9 | compute_80:v9.2:managed", NULL, NULL),
                     "native cubin-fits 0");
    ck_assert_str_eq(with_managed("sm_80:v13.0 | compute_80:v9.2", NULL, NULL),
                     "native cubin-fits 0");
    ck_assert_str_eq(with_managed("sm_80:v13.0 | compute_90:managed", NULL, NULL),
                     "native cubin-fits 0");
    ck_assert_str_eq(with_managed("sm_80:v13.0 | sm_70:k=a | sm_70:k=b",
                                  "compute_70:k=a:managed | compute_70:v9.2:k= | compute_70:k=b",
                                  "x,y,z,def x,def y,def z"),
                     "unknown link-unsettled -1");
}
END_TEST

START_TEST(the_object_of_a_device_link_is_not_the_whole_story)
{
    const fatinspect_file *file =
        opened(host_elf((struct host){fatbins("sm_70"), .module_ids = "def x", .is_object = true}));
    ck_assert_str_eq(gist(answer_for(file, gpu("V100", NULL), 0)), "native cubin-fits 0");
    ck_assert_str_eq(gist(answer_for(file, gpu("A100", NULL), 0)), "unknown link-unsettled -1");
}
END_TEST

static const char *loss_of(const fatinspect_file *file, size_t target)
{
    fatinspect_sizes *sizes = fatinspect_sizes_new(&file, 1, FATINSPECT_SIZE_LOSSES, NULL);
    const char *note = kept_text(
        "%s", fatinspect_size_row_note(fatinspect_sizes_row(sizes, FATINSPECT_BY_TARGET, target)));
    fatinspect_sizes_free(sizes);
    return note;
}

START_TEST(dropping_a_target_costs_what_the_link_can_no_longer_give)
{
    const fatinspect_file *file = linked_file("sm_90", "sm_90:rdc compute_90", NULL);
    ck_assert_str_eq(loss_of(file, 0), "needs JIT on sm_90");
    ASSERT_CONTAINS(loss_of(file, 1), "loses sm_100");
}
END_TEST

static const char *diff_codes(struct host before, struct host after)
{
    const fatinspect_device *device = gpu("A100", NULL);
    fatinspect_report *report = fatinspect_diff(
        scanned(host_elf(before), NULL), scanned(host_elf(after), NULL), &device, 1, 0, NULL);
    const char *codes = "";
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++)
        if (strcmp(fatinspect_finding_code(finding), "size-changed") != 0)
            codes = kept_text("%s%s ", codes, fatinspect_finding_code(finding));
    fatinspect_report_free(report);
    return codes;
}

START_TEST(a_diff_follows_kernels_from_the_linked_fatbin_to_its_inputs)
{
    struct host native = {fatbins("sm_80:k=a,b"),
                          fatbins("compute_70:k=a,unused | compute_70:k=b")};
    struct host again = {fatbins("sm_70:k=a,b"), native.relocatable};
    struct host lossy = {again.registered, fatbins("compute_70:k=a,unused | sm_70:rdc:k=b")};
    ck_assert_str_eq(diff_codes(native, again), "native-to-jit ");
    ck_assert_str_eq(diff_codes(again, native), "jit-to-native ");
    ck_assert_str_eq(diff_codes(again, lossy), "gpu-lost kernels-lost ");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, judges_a_link_as_the_driver_does, rows);
    tcase_add_test(tests, says_which_copy_counts_and_what_the_link_needs);
    tcase_add_test(tests, finds_the_link_of_each_input);
    tcase_add_test(tests, names_only_the_kernels_that_are_lost);
    tcase_add_test(tests, managed_variables_that_fail_to_load_stop_the_runtime_of_cuda_13);
    tcase_add_test(tests, the_object_of_a_device_link_is_not_the_whole_story);
    tcase_add_test(tests, dropping_a_target_costs_what_the_link_can_no_longer_give);
    tcase_add_test(tests, a_diff_follows_kernels_from_the_linked_fatbin_to_its_inputs);
}
