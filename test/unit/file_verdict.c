/* A file's verdict from its fatbins: roles, and the names of gaps. */
#include "suite.h"

static struct blob maybe(const char *code)
{
    return code ? fatbins(code) : (struct blob){0};
}

static const struct row {
    const char *gist; /* on an A100 */
    const char *registered, *relocatable, *embedded;
    bool is_object;
    const char *why;
} rows[] = {
    {"native cubin-fits 0", "sm_80 | sm_70 sm_80", .why = "Each fatbin that contains kernels"},
    {"jit ptx-fits 0", "sm_80 | compute_70", .why = "such as compute_70"},
    {"partial no-image 209", "sm_80 | sm_70", .why = "Some of its fatbins"},
    {"partial no-image 209", "compute_70 | sm_70 | unknown_80", .why = "Some of its fatbins"},
    {"none no-image 209", "sm_70 | sm_90", .why = "only sm_70, sm_90."},
    {"unknown undecoded-entry -1", "sm_80 | unknown_80", .why = "cannot judge"},
    {"unknown undecoded-entry -1", "sm_70 | unknown_80", .why = "cannot judge"},
    {"unknown no-gpu-code -1", .why = "holds no GPU code"},

    /* Fatbins with no kernel count only where there are no others. */
    {"native cubin-fits 0", "sm_70:k= | sm_80", .why = "Each fatbin that contains kernels"},
    {"none no-image 209", "sm_80:k= | sm_70", .why = "no code for sm_80"},
    {"native cubin-fits 0", "sm_80:k=", .why = "holds no kernels"},
    {"unknown no-kernels -1", "sm_70:k=", .why = "no kernels that could fail"},
    {"partial no-image 209", "sm_80 | sm_70:k= sm_75", .why = "Some of its fatbins"},

    /* Linker input that is in no device link counts only in an object: see device_link.c. */
    {"unknown needs-linking -1", NULL, "sm_80:rdc", .why = "not linked yet"},
    {"native cubin-fits 0", NULL, "sm_80:rdc", .is_object = true, "once it is linked"},
    {"unknown needs-linking -1", NULL, "lto_80", .is_object = true, "depends on the link"},
    {"none no-image 209", NULL, "lto_90", .is_object = true, "only lto_90"},

    /* A file's own embedded code counts. NVIDIA's does only where nothing else has kernels. */
    {"partial no-image 209", "sm_80", NULL, "sm_70", .why = "look intended"},
    {"partial no-image 209", "sm_70", NULL, "sm_80", .why = "That is a fault"},
    {"jit ptx-fits 0", "sm_80", NULL, "sm_70:k=own compute_70:k=own", .why = "compiles"},
    {"native cubin-fits 0", "sm_80", NULL, "compute_70:k=regular_fft | lto_70",
     .why = "machine code"},
    {"native cubin-fits 0", "sm_80", NULL, "sm_70:k=prime_fft | sm_70:k=other | sm_70:k=vector_fft",
     .why = "machine code"},
    {"partial no-image 209", "sm_80", NULL, "sm_70:k=prime_fft | sm_70:k=other",
     .why = "Some of its fatbins"},
    {"jit ptx-fits 0", "sm_70:k=", NULL, "compute_70:k=regular_fft", .why = "embedded in data"},
    {"native cubin-fits 0", "sm_70:k=", NULL, "sm_80", .why = "embedded in data"},
    {"native cubin-fits 0", NULL, NULL, "sm_80:k=", .why = "embedded in data"},
};

START_TEST(judges_by_the_fatbins_that_count)
{
    const struct row *row = &rows[_i];
    const fatinspect_file *file =
        opened(host_elf((struct host){maybe(row->registered), maybe(row->relocatable),
                                      maybe(row->embedded), .is_object = row->is_object}));
    for (unsigned flags = 0; flags <= FATINSPECT_DEEP; flags += FATINSPECT_DEEP) {
        const fatinspect_answer *answer = answer_for(file, gpu("A100", NULL), flags);
        char text[FATINSPECT_TEXT_SIZE];
        ck_assert_str_eq(gist(answer), row->gist);
        ASSERT_CONTAINS(fatinspect_answer_why(answer, text, sizeof text), row->why);
        ck_assert_ptr_null(fatinspect_answer_image(answer));
    }
}
END_TEST

START_TEST(answers_for_fatbins_that_do_not_count_too)
{
    const fatinspect_file *file = opened(
        host_elf((struct host){fatbins("sm_70"), fatbins("compute_70"), .unlinked_count = 1}));
    const fatinspect_answer *answer = answer_for(file, gpu("A100", NULL), 0);
    ck_assert_str_eq(gist(fatinspect_answer_fatbin(answer, 1)), "jit ptx-fits 0");
    ck_assert_ptr_null(fatinspect_answer_fatbin(answer, 2));
    ck_assert(fatinspect_answer_has_kernels(answer));
    ck_assert(fatinspect_answer_counts_role(answer, FATINSPECT_ROLE_REGISTERED));
    ck_assert(!fatinspect_answer_counts_role(answer, FATINSPECT_ROLE_RELOCATABLE));
}
END_TEST

START_TEST(judges_an_image_alone_and_adds_up_ptx)
{
    const fatinspect_file *file = opened(fatbins("sm_80 compute_70 | compute_70 | compute_75:k=a"));
    const fatinspect_device *device = gpu("A100", NULL);
    ck_assert_str_eq(
        gist(kept_answer(fatinspect_image_answer(image_at(file, 0, 1), device, 0, NULL))),
        "jit ptx-fits 0");
    ck_assert_uint_eq(fatinspect_answer_jit_size(answer_for(file, device, 0)),
                      fatinspect_image_size(image_at(file, 1, 0)) +
                          fatinspect_image_size(image_at(file, 2, 0)));
}
END_TEST

/* Each gap reads LABEL KERNELS/FATBINS. */
static const char *const gaps[][2] = {
    {"sm_80", ""},
    {"sm_70:k=ncclAllReduce,ncclBroadcast | sm_70:k=_Z10ncclReducev", "NCCL 3/2; "},
    {"sm_90:k=_ZN6marlin6MarlinILi1EEEvv,_ZN6marlin6MarlinILi2EEEvv", "marlin::Marlin 2/1; "},
    {"sm_90:k=_ZN2at6native3addEv,_ZN2at6native3mulEv", "at::native::* 2/1; "},
    {"sm_90:k=sm90_xmma_gemm,sm90_xmma_grad", "sm90_xmma_* 2/1; "},
    {"sm_90:k=_ZN3cub11EmptyKernelIvEEvv,softmax", "softmax 2/1; "},
    {"sm_90:k=one | sm_90:k=twoA,twoB | sm_90:k=", "two* 2/1; one 1/1; "},
    {"sm_70:k=twoA | sm_60:k=twoB", "twoA 1/1; twoB 1/1; "}, /* other targets */
    {"sm_80:k=a,b,c | sm_90a:k=fastA,fastB | sm_60:k=old sm_70:k=old", "old 1/1; fast* 2/1; "},
    {"lto_80", "(no kernel names) 0/1; "},
};

START_TEST(names_gaps_by_their_kernels)
{
    fatinspect_answer *answer = answer_for(opened(fatbins(gaps[_i][0])), gpu("A100", NULL), 0);
    ck_assert_ptr_null(fatinspect_answer_gap(answer, 0));
    ck_assert(fatinspect_answer_name_gaps(answer, NULL));
    ck_assert(fatinspect_answer_name_gaps(answer, NULL)); /* which adds nothing */
    const char *text = "";
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++) {
        text = kept_text("%s%s %zu/%zu; ", text, fatinspect_gap_label(gap),
                         fatinspect_gap_kernel_count(gap), fatinspect_gap_fatbin_count(gap));
        for (size_t j = 0; j < fatinspect_gap_kernel_count(gap); j++)
            ASSERT_CONTAINS(gaps[_i][0], fatinspect_gap_kernel(gap, j));
        ck_assert_int_eq(fatinspect_answer_cuda_error(fatinspect_gap_answer(gap)), 209);
    }
    ck_assert_str_eq(text, gaps[_i][1]);
}
END_TEST

START_TEST(a_file_that_was_not_read_is_unknown)
{
    const fatinspect_scan *scan = scanned(blob_of(fatbins("sm_80").data, 40), NULL);
    ck_assert_str_eq(gist(answer_for(fatinspect_scan_file(scan, 0), gpu("A100", NULL), 0)),
                     "unknown file-not-read -1");
}
END_TEST

START_TEST(a_long_list_of_targets_is_shortened)
{
    const char *code = "";
    for (int arch = 100; arch < 220; arch++)
        code = kept_text("%s sm_%d", code, arch);
    char text[FATINSPECT_TEXT_SIZE];
    const fatinspect_answer *answer = answer_for(opened(fatbins(code)), gpu("T4", NULL), 0);
    ASSERT_CONTAINS(fatinspect_answer_why(answer, text, sizeof text), "sm_123 and more.");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, judges_by_the_fatbins_that_count, rows);
    tcase_add_test(tests, answers_for_fatbins_that_do_not_count_too);
    tcase_add_test(tests, judges_an_image_alone_and_adds_up_ptx);
    ADD_ROWS(tests, names_gaps_by_their_kernels, gaps);
    tcase_add_test(tests, a_file_that_was_not_read_is_unknown);
    tcase_add_test(tests, a_long_list_of_targets_is_shortened);
}
