/* Whether a gap matters, and the evidence for that. */
#include "suite.h"

/* The main code, which runs on a T4 and an A100. */
#define MAIN "sm_75:k=a,b,c,d sm_80:k=a,b,c,d | "
#define GEMM "_ZN5spark4gemm"

/* Such as "intended specific-targets"; "" for no gap. */
static const char *intent_of(const fatinspect_answer *answer)
{
    const char *intent = fatinspect_intent_name(fatinspect_answer_intent(answer));
    ck_assert(fatinspect_answer_is_specialised(answer) ==
              (fatinspect_answer_intent(answer) == FATINSPECT_INTENT_INTENDED));
    return intent ? kept_text("%s %s", intent,
                              fatinspect_evidence_name(fatinspect_answer_evidence(answer)))
                  : "";
}

static struct blob library_of(const char *code)
{
    return host_elf((struct host){fatbins(code)});
}

static const struct row {
    const char *code, *gpu, *intent;
} rows[] = {
    {MAIN "sm_80", "A100", ""},
    {MAIN "sm_90a", "A100", "intended specific-targets"},
    {MAIN "sm_100f sm_120a", "A100", "intended specific-targets"},
    {MAIN "sm_90 sm_90a", "A100", "intended specific-targets"},
    {MAIN "sm_80 sm_90a", "T4", "undecided none"},
    {MAIN "sm_80 sm_90", "T4", "undecided none"},
    {MAIN "sm_70 sm_90", "A100", "fault hole"},
    {MAIN "sm_70 sm_75", "A100", "fault ceiling"},
    {MAIN "sm_90a | sm_70:k=old", "A100", "fault ceiling"},
    {MAIN "sm_80:zstd", "A100", "fault blocked"},
    {MAIN "sm_90a:zstd", "A100", "intended specific-targets"},
    {MAIN "sm_52:k=_ZN3cub11EmptyKernelIvEEvv", "A100", "intended no-kernels"},

    /* Names count where at least half of the kernels have them, and the targets agree. */
    {MAIN "sm_90:k=gemm_sm90", "A100", "intended named-for-others"},
    {MAIN "sm_90:k=gemmSm90,helper", "A100", "intended named-for-others"},
    {MAIN "sm_90:k=gemmSm90,helper,other", "A100", "undecided none"},
    {MAIN "sm_90:k=prism90", "A100", "undecided none"},
    {MAIN "sm_70:k=gemm_sm70", "A100", "intended named-for-others"},
    {MAIN "sm_90:k=hopper_gemm", "A100", "intended named-for-others"},
    {MAIN "sm_75:k=turing_pattern", "A100", "fault ceiling"},
    {MAIN "sm_50:k=maxwell_solver sm_70:k=maxwell_solver", "A100", "fault ceiling"},
    {MAIN "sm_89:k=ada_grad", "A100", "undecided none"},
    {MAIN "sm_80:k=gemm_sm70 sm_90:k=gemm_sm70", "T4", "undecided none"},
    {MAIN "sm_86:k=ampere_gemm", "A100", "undecided none"},
    {MAIN "sm_70:k=gemm_sm70 sm_90:k=gemm_sm70", "A100", "fault hole"},

    /* The same kernels, but only in a copy for other GPUs alone. */
    {MAIN "sm_90:k=a,b", "A100", "intended same-kernels"},
    {MAIN "sm_90:k=a,more", "A100", "undecided none"},
    {MAIN "sm_80:k=a sm_90:k=a", "T4", "undecided none"},

    /* A namespace shares the evidence of most of its kernels, unless part of it runs. */
    {MAIN "sm_90:k=" GEMM "ILi1E4Sm90EEvv," GEMM "ILi2E4Sm90EEvv | sm_90:k=_ZN5spark4packEv",
     "A100", "intended same-component"},
    {MAIN "sm_90:k=" GEMM "ILi1E4Sm90EEvv," GEMM "ILi2E4Sm90EEvv | sm_90:k=_ZN5other4packEv",
     "A100", "undecided none"},
    {MAIN "sm_90:k=" GEMM "ILi1E4Sm90EEvv," GEMM
          "ILi2E4Sm90EEvv | sm_90:k=_ZN5spark4packEv | sm_80:k=_ZN5spark3addEv",
     "A100", "undecided none"},

    /* Names like those of cuBLAS count only where that is linked in. */
    {MAIN "sm_70:k=sgemm_nn", "A100", "fault ceiling"},
    {MAIN "sm_80:k=cublasScale | sm_70:k=sgemm_a,sgemm_b,sgemm_c,sgemm_d,sgemm_e,sgemm_f", "A100",
     "intended nvidia-library"},
    {MAIN "sm_80:k=cublasScale | sm_70:k=mine", "A100", "fault ceiling"},
    {"sm_80:k=cublasScale,cublasAdd | sm_90a:k=mine", "A100", "fault most-kernels"},

    /* More than half of the families outweighs all that; instances of a template count once. */
    {"sm_90a", "A100", "fault most-kernels"},
    {"sm_80:k=a,b | sm_90a:k=x,y", "A100", "intended specific-targets"},
    {"sm_80:k=a,b | sm_90a:k=x,y,z", "A100", "fault most-kernels"},
    {"sm_80 | sm_90a:k=" GEMM "ILi1EEEvv," GEMM "ILi2EEEvv", "A100", "intended specific-targets"},
    {"sm_80 | sm_90:k=" GEMM "ILi1EEEvv," GEMM "ILi2EEEvv", "A100", "fault most-kernels"},
    {"sm_80:k=ncclKernel_a,ncclKernel_b | sm_90a", "A100", "fault most-kernels"},
    {MAIN "sm_90a:k=ncclDevKernel_AllReduce", "A100", "fault essential-kernels"},
    {MAIN "sm_90a:k=ncclSymDevKernel_AllReduce", "A100", "intended specific-targets"},
};

START_TEST(weighs_the_evidence_in_one_file)
{
    const struct row *row = &rows[_i];
    const fatinspect_answer *answer =
        answer_for(opened(library_of(row->code)), gpu(row->gpu, "535"), 0);
    char text[FATINSPECT_TEXT_SIZE];
    ck_assert_str_eq(intent_of(answer), row->intent);
    ck_assert(!!strstr(fatinspect_answer_advice(answer, text, sizeof text),
                       "no rebuild is needed") == fatinspect_answer_is_specialised(answer));
}
END_TEST

/* In the order of cubin/rebuild: the newest GPU that lacks the instruction, and the first that has
 * it. */
static const char *const instructions[][3] = {
    {"plain", NULL, "sm_60"}, {"wmma", "sm_61", "sm_70"}, {"mma", "sm_75"},     {"tf32", "sm_75"},
    {"copy", "sm_75"},        {"fp8", "sm_86"},           {"cluster", "sm_89"},
};

START_TEST(reads_instructions_in_cubins_and_in_ptx)
{
    struct blob code =
        fatbins("sm_60:k=a,b,c,d,e,f,g,h,i,j,k,l,m,n sm_70:k=a,b,c,d,e,f,g,h,i,j,k,l,m,n "
                "sm_80:k=a,b,c,d,e,f,g,h,i,j,k,l,m,n");
    const fatinspect_file *file = opened(joined(code, fixture("images/instructions.fatbin")));
    for (size_t has_it = 0; has_it < 2; has_it++) {
        const char *name = instructions[_i][1 + has_it];
        for (size_t is_ptx = 0; name && is_ptx < 2; is_ptx++)
            ck_assert_str_eq(
                intent_of(fatinspect_answer_fatbin(answer_for(file, gpu(name, NULL), 0),
                                                   1 + 2 * (size_t)_i + is_ptx)),
                has_it ? "undecided none" : "intended newer-instructions");
    }
}
END_TEST

/* Without a soname, a library goes by the name of its file. */
static struct blob nameless_library_of(const char *code)
{
    struct blob library = library_of(code);
    size_t entry = section_offset(library, ".dynamic");
    while (integer_at(library, entry, 8) != DT_SONAME)
        entry += sizeof(Elf64_Dyn);
    return patched(library, entry, DT_DEBUG, 8);
}

static const struct package {
    const char *first_name, *first, *second_name, *second;
    const char *intent; /* of the second, on an A100 with driver 535 */
} packages[] = {
    {"p/main.so", MAIN "sm_80", "p/extra.so", "sm_90a:k=x", "intended specific-targets"},
    {"p/main.so", MAIN "sm_80", "p/extra.so", "sm_90:k=x", "undecided none"},
    {"p/main.so", MAIN "sm_80", "p/extra.so", "sm_90:k=a", "undecided none"},
    {"p/main.so", MAIN "sm_80", "p/extra.so", "sm_70:k=x", "fault ceiling"},
    {"p/main.so", MAIN "sm_80", "p/sm90/extra.so", "sm_90:k=x", "intended named-for-others"},
    {"p/main.so", MAIN "sm_80", "p/extra.so", "sm_90:k=z | sm_90a:k=x,y", "intended optional-part"},
    {"p/main.so", MAIN "sm_80", "p/build-sm70/extra.so", "sm_70:k=x", "fault ceiling"},
    {"p/main.so", "sm_70", "p/extra.so", "sm_90a:k=x", "fault most-kernels"},
    {"site-packages/p/main.so", MAIN "sm_80", "site-packages/q/extra.so", "sm_90a:k=x",
     "fault most-kernels"},
    {"site-packages/p/main.so", MAIN "sm_80", "site-packages/p.libs/extra.so", "sm_90a:k=x",
     "intended specific-targets"},

    {"libk_cuda118.so", "sm_80", "libk_cuda130.so", "sm_80:zstd", "intended alternative-build"},
    {"libk_cuda118_plain.so", "sm_80", "libk_cuda118.so", "sm_70", "intended alternative-build"},
    {"cuda_v12/libk.so", "sm_80", "cuda_v11/libk.so", "sm_70", "intended alternative-build"},
    {"libk_cuda118.so", "sm_70", "libk_cuda130.so", "sm_80:zstd", "fault blocked"},
    {"libk_cuda118.so", "sm_80", "libk_cuda130.so", "sm_80:zstd:k=other", "fault blocked"},
    {"libk1.so", "sm_80", "libk2.so", "sm_70", "fault ceiling"},

    {"a.so", "sm_80", "libcudnn.so.9", "sm_80 | sm_70:k=x,y,z", "intended nvidia-library"},
    {"a.so", "sm_80", "libcublas-0123abcd.so.12", "sm_80 | compute_80:v8.8",
     "intended nvidia-library"},
    {"a.so", "sm_80", "nvidia/new/lib/libnew.so", "sm_80 | sm_70:k=x", "intended nvidia-library"},
    {"a.so", "sm_80", "libcudnn_myplugin.so", "sm_80 | sm_70:k=x", "fault ceiling"},
    {"libcudnn_ops.so.9", "sm_80", "libcudnn_cnn.so.9", "sm_70", "intended nvidia-library"},
    {"libcublas.so.12", "sm_80", "libcudnn.so.9", "sm_70", "fault most-kernels"},
    {"a.so", "sm_80", "libcudnn.so.9", "compute_70 | sm_70", "undecided none"},
    {"a.so", "sm_80", "libcublas.so.13", "sm_80 | sm_90 sm_100", "fault most-kernels"},
    {"a.so", "sm_80", "libcudnn.so.9", "compute_70 sm_90 | sm_90", "fault most-kernels"},
    {"a.so", "sm_80", "libnccl.so.2", "sm_80 | sm_70:k=ncclKernel_a", "fault essential-kernels"},
    {"a.so", "sm_80", "libcusparseLt.so.0", "sm_90", "intended optional-part"},
    {"a.so", "sm_70", "libcusparseLt.so.0", "sm_90", "fault most-kernels"},
    {"libcublas.so.12", MAIN "sm_80", "a.so", "sm_90a", "fault most-kernels"},
};

START_TEST(judges_a_package_as_a_whole)
{
    const struct package *row = &packages[_i];
    const fatinspect_scan *scan =
        scanned(MEMBERS(tar_of, {row->first_name, nameless_library_of(row->first)},
                        {row->second_name, nameless_library_of(row->second)}),
                NULL);
    const fatinspect_file *file = fatinspect_scan_file(scan, 1);
    const fatinspect_answer *answer = answer_for(file, gpu("A100", "535"), 0);
    ck_assert_str_eq(intent_of(answer), row->intent);
    fatinspect_intent worst;
    ck_assert(
        fatinspect_bundle_intent(fatinspect_file_bundle(file), gpu("A100", "535"), &worst, NULL));
    ck_assert_int_ge(worst, fatinspect_answer_intent(answer));
}
END_TEST

START_TEST(embedded_code_speaks_only_for_its_own_file)
{
    struct blob embedding = host_elf((struct host){.data = fatbins("compute_52 | sm_90")});
    const fatinspect_scan *scan = scanned(MEMBERS(tar_of, {"nvidia/dnn/lib/a.so", embedding},
                                                  {"nvidia/dnn/lib/b.so", library_of("sm_75")}),
                                          NULL);
    const fatinspect_device *device = gpu("V100", NULL);
    ck_assert_str_eq(intent_of(answer_for(fatinspect_scan_file(scan, 0), device, 0)),
                     "intended nvidia-library");
    ck_assert_str_eq(intent_of(answer_for(fatinspect_scan_file(scan, 1), device, 0)),
                     "fault most-kernels");
}
END_TEST

START_TEST(a_profiler_that_is_linked_in_is_optional)
{
    const char *const codes[][2] = {{"compute_90:k=WaitNs", "intended optional-part"},
                                    {"compute_90:k=mine", "undecided none"}};
    for (size_t i = 0; i < LENGTH(codes); i++) {
        struct blob embedding = host_elf((struct host){.data = fatbins(codes[i][0])});
        const fatinspect_scan *scan =
            scanned(MEMBERS(tar_of, {"cpu.so", embedding}, {"gpu.so", library_of("sm_80")}), NULL);
        ck_assert_str_eq(intent_of(answer_for(fatinspect_scan_file(scan, 0), gpu("A100", NULL), 0)),
                         codes[i][1]);
    }
}
END_TEST

static const struct {
    const char *gpu;
    bool is_arm;
} hosts[] = {
    {"DGX Spark", true},
    {"NVIDIA GB10", true},
    {"GH200 480GB", true},
    {"NVIDIA GB200 NVL72", true},
    {"Jetson AGX Orin", true},
    {"H200"},
    {"B200"},
    {"sm_121"},
    {"8.7"},
};

START_TEST(minds_the_host)
{
    const fatinspect_device *device = gpu(hosts[_i].gpu, NULL);
    struct blob code = fatbins("compute_80");
    ck_assert(!!fatinspect_device_machine(device) == hosts[_i].is_arm);
    ck_assert_str_eq(gist(answer_for(opened(host_elf((struct host){code})), device, 0)),
                     hosts[_i].is_arm ? "none wrong-host -1" : "jit ptx-fits 0");
    struct blob for_arm = host_elf((struct host){code, .machine = EM_AARCH64});
    ck_assert_str_eq(gist(answer_for(opened(for_arm), device, 0)), "jit ptx-fits 0");
    ck_assert_str_eq(gist(answer_for(opened(code), device, 0)), "jit ptx-fits 0");
}
END_TEST

static const char *source_of(const fatinspect_file *file, unsigned flags)
{
    const char *name = NULL;
    ck_assert(fatinspect_fatbin_source(fatinspect_file_fatbin(file, 0), flags, &name, NULL));
    return name ? name : "";
}

START_TEST(finds_the_source_file)
{
    struct entry entry = {KIND_CUBIN,
                          80,
                          1,
                          7,
                          .payload = cubin_of(80, "k", 124, false),
                          .identifier = "/src/ops/gemm.cu"};
    ck_assert_str_eq(source_of(opened(fatbin_of(&entry, 1)), FATINSPECT_QUICK), "gemm.cu");

    struct host separate = {.relocatable = fatbins("sm_80:rdc"),
                            .module_ids = "_fc4cf48c_9_my_ops_cu_0cc5922c"};
    ck_assert_str_eq(source_of(opened(host_elf(separate)), FATINSPECT_QUICK), "my_ops.cu");
    separate.module_ids = "_51_tmpxft_00001a2b_00000000_14_relu_compute_86_cpp1_ii_0cc5922c";
    ck_assert_str_eq(source_of(opened(host_elf(separate)), FATINSPECT_QUICK), "relu.cu");

    struct blob object = host_elf((struct host){fatbins("sm_80"), .is_object = true});
    const fatinspect_scan *scan = scanned(MEMBERS(archive_of, {"scan.o", object}), NULL);
    ck_assert_str_eq(source_of(fatinspect_scan_file(scan, 0), FATINSPECT_QUICK), "scan.o");

    const fatinspect_file *file =
        opened(fatbins("sm_80:k=_ZN38_GLOBAL__N__17609a07_6_top_cu_22d956514sortEv"));
    ck_assert_str_eq(source_of(file, FATINSPECT_QUICK), "");
    ck_assert_str_eq(source_of(file, 0), "top.cu");
    ck_assert_str_eq(source_of(opened(fatbins("sm_80")), 0), "");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, weighs_the_evidence_in_one_file, rows);
    ADD_ROWS(tests, reads_instructions_in_cubins_and_in_ptx, instructions);
    ADD_ROWS(tests, judges_a_package_as_a_whole, packages);
    tcase_add_test(tests, embedded_code_speaks_only_for_its_own_file);
    tcase_add_test(tests, a_profiler_that_is_linked_in_is_optional);
    ADD_ROWS(tests, minds_the_host, hosts);
    tcase_add_test(tests, finds_the_source_file);
}
