/* Driver versions, why code fails on each version, and the advice. */
#include "suite.h"

static const struct {
    const char *text;
    unsigned cuda; /* 0 if it is refused */
} versions[] = {
    {"535.104.05", 12020},
    {"570", 12080},
    {"R550", 12040},
    {"572.61", 12080},
    {"528.33", 12000},
    {"445.87", 11000},
    {"12.4", 12040},
    {" CUDA 11.8 ", 11080},
    {"13", 13000},
    {"22.04", 0},
    {"25.08", 0},
    {"16.2", 0},
    {"1080", 0},
    {"999", 0},
    {"CUDA 16.2", 16020},
    {"620.70.06", 13050},
    {"31.0.15.3623", 12020},
    {"30.0.14.9649", 11050},
    {"Driver Version: 535.104.05", 12020},
    {"nvidia-driver-535-server-open", 12020},
    {"535.183.01-0ubuntu0.22.04.1", 12020},
    {"3:550.54.15-1.el9", 12040},
    {"12020", 12020},
    {"| NVIDIA-SMI 535.104.05   Driver Version: 535.104.05   CUDA Version: 12.2 |", 12020},
    {"| NVIDIA-SMI 535.104.05   Driver Version: 535.104.05   CUDA Version: 12.8 |", 12080},
    {"| NVIDIA-SMI 550.54   Driver Version: 535.104.05   CUDA Version: N/A |", 12020},
    {"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.26  Release Build", 12080},
    {"JetPack 6.2", 12060},
    {"jp5.1.2", 11040},
    {"L4T R36.3", 12020},
    {"32.7.1", 10020},
    {"# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic", 12060},
    {"Driver Version: 535.104.05 Driver Version: 550.54.14", 0},
    {"535-550", 0},
    {"535 or later", 0},
    {"31.0.101.4502", 0}, /* Intel's */
    {"JetPack 3.3", 0},
    {"", 0},
    {"latest", 0},
    {"340.108", 0},
    {"7.5", 0},
    {"535.104.05x", 0},
    {"12.40", 0},
};

START_TEST(reads_a_version)
{
    fatinspect_device *device = gpu("A100", NULL);
    fatinspect_error *error = NULL;
    if (!fatinspect_device_set_driver(device, versions[_i].text, &error))
        take_error(&error, FATINSPECT_INVALID_ARGUMENT, "is not a driver version");
    ck_assert_uint_eq(fatinspect_device_driver(device), versions[_i].cuda);
}
END_TEST

START_TEST(names_branches_and_errors)
{
    ck_assert_uint_eq(fatinspect_driver_branch(13000), 580);
    ck_assert_uint_eq(fatinspect_driver_branch(11090), 0);
    ck_assert_str_eq(fatinspect_cuda_error_text(209),
                     "no kernel image is available for execution on the device");
    ck_assert_ptr_null(fatinspect_cuda_error_text(12345));
}
END_TEST

static const struct row {
    const char *code, *gpu, *driver, *gist;
    unsigned oldest_driver;
    bool driver_helps;
    const char *why, *advice;
} rows[] = {
    {"sm_80", "RTX 3090", NULL, "native cubin-fits 0", 11010, false, "machine code for sm_86", ""},
    {"sm_70 compute_70:v7.5", "A100", NULL, "jit ptx-fits 0", 11050, false, "(compute_70)",
     "arch=compute_80,code=sm_80, or TORCH_CUDA_ARCH_LIST=8.0"},
    {"sm_70:v10.2", "H100", NULL, "none no-image 209", 0, false, "no code for sm_90, only sm_70.",
     "CUDA 11.8 or later. A newer driver or system CUDA toolkit will not help."},
    {"sm_80:v12.9", "V100", NULL, "none no-image 209", 0, false, "only sm_80",
     "CUDA 12.9 or earlier"},
    {"compute_90a", "B200", NULL, "none no-image 209", 0, false, "exactly that compute", "sm_100"},
    {"compute_100f", "sm_120", NULL, "none no-image 209", 0, false, "its own family", "sm_120"},
    {"sm_100f", "Rubin", NULL, "native cubin-fits 0", 13040, false, "sm_107", ""},
    {"lto_80", "A100", NULL, "none lto-only 209", 0, false, "only LTO-IR", "nvcc -dlto"},

    /* Minor-version compatibility covers cubins, but neither PTX nor zstd. */
    {"sm_80:v12.8", "A100", "525.60.13", "native cubin-fits 0", 12000, false, "sm_80", ""},
    {"sm_80:v12.1", "A100", "527.41", "native cubin-fits 0", 12000, false, "sm_80", ""},
    {"sm_80:v12.4", "A100", "527.41", "none toolkit-too-new 35", 12000, true, "early", "last rel"},
    {"sm_80:v12.8", "A100", "528.33", "native cubin-fits 0", 12000, false, "sm_80", ""},
    {"compute_80:v9.0", "A100", "535", "none toolkit-too-new 35", 13000, true, "CUDA 13.0",
     "any CUDA 12.x that has machine code for sm_80, and no zstd compression. On Linux, you can "
     "install NVIDIA's cuda-compat package for CUDA 13.0"},
    {"sm_80:v11.8", "A100", "450.51.05", "none toolkit-too-new 35", 11000, true, "early release",
     "Upgrade to the last release of driver 450"},
    {"sm_80:v12.1", "A100", "470", "none toolkit-too-new 35", 12000, true, "CUDA 12.1",
     "Upgrade to driver 525 (CUDA 12.0) or later. Or use a build made with any CUDA 11.x"},
    {"sm_70:v10.2", "V100", "418", "none toolkit-too-new 35", 10020, true, "CUDA 10.2", "440"},
    {"compute_80:v8.7", "H100", "535", "none ptx-too-new 222", 12080, true,
     "PTX of version 8.7, but driver 535 (CUDA 12.2) compiles only up to 8.2", "driver 570"},
    {"compute_80:v8.5", "H100", "12.5", "jit ptx-fits 0", 12050, false, "compiles", "first start"},
    {"compute_80:v8.6", "H100", "12.6", "none ptx-too-new 222", 12070, true, "8.6", "driver 565"},
    {"sm_80:v12.8:zstd", "A100", "535", "none zstd-unsupported 200", 12040, true, "zstd",
     "--compress-mode=speed"},
    {"sm_80:v12.8:lz4", "A100", "535", "native cubin-fits 0", 12000, false, "sm_80", ""},

    /* The GPU itself. */
    {"compute_70", "RTX 5090", "550", "none driver-predates-gpu 100", 12080, true,
     "GPU is too new for driver 550", "Upgrade to driver 570"},
    {"sm_70", "RTX 5090", "550", "none driver-predates-gpu 100", 0, false, "no code for sm_120",
     "The GPU itself needs driver 570"},
    {"sm_70", "V100", "590", "none driver-dropped-gpu 100", 9000, false, "no longer supported",
     "Go back to driver 580"},
    {"compute_35:v8.0", "K40", NULL, "none toolkit-too-new 35", 12000, false, "up to 7.4",
     "A newer driver will not help: driver 470 (CUDA 11.4) is the last"},

    /* What the facts leave open. */
    {"sm_80", "sm_87", NULL, "unknown rule-unsettled -1", 0, false, "closely related", "smoke"},
    {"sm_80", "sm_87", "12.6", "unknown rule-unsettled -1", 0, false, "closely related", "smoke"},
    {"sm_87", "sm_89", "580", "none no-image 209", 0, false, "only sm_87", "sm_89"},
    {"sm_87", "sm_89", "595", "unknown rule-unsettled -1", 0, false, "closely related", "smoke"},
    {"compute_80:v8.3", "sm_87", "540.4.0", "jit ptx-fits 0", 12030, false, "compute_80", "sm_87"},
    {"compute_80:v8.5", "sm_87", "540.4.0", "unknown driver-unsettled -1", 12050, false,
     "not known", "smoke"},
    {"compute_80:v8.7", "sm_87", "540.4.0", "none ptx-too-new 222", 12080, true, "8.7",
     "a JetPack with CUDA 12.8"},
    {"compute_80:v8.5", "sm_87", "JetPack 6", "unknown driver-unsettled -1", 12050, false,
     "not known", "smoke"},
    {"sm_80 compute_80", "sm_87", NULL, "jit ptx-fits 0", 11040, false, "compute_80", "sm_87"},
    {"sm_100f", "sm_109", NULL, "unknown rule-unsettled -1", 0, false, "closely related", "smoke"},
    {"compute_103", "sm_101", NULL, "unknown rule-unsettled -1", 0, false, "closely related",
     "smoke"},
    {"compute_90:v9.9", "H100", "700", "unknown driver-unsettled -1", 13060, false, "not known",
     "smoke"},
    {"unknown_90", "H100", NULL, "unknown undecoded-entry -1", 0, false, "cannot judge", "smoke"},
    {"unknown_90 sm_90", "H100", NULL, "native cubin-fits 0", 11080, false, "sm_90", ""},
    {"compute_90:v9.0", "sm_130", NULL, "jit ptx-fits 0", 13000, false, "compute_90", "sm_130"},
};

static const fatinspect_answer *in_library(const char *code, const fatinspect_device *device)
{
    return answer_for(opened(host_elf((struct host){fatbins(code)})), device, 0);
}

START_TEST(answers_and_advises)
{
    const struct row *row = &rows[_i];
    const fatinspect_answer *answer = in_library(row->code, gpu(row->gpu, row->driver));
    char text[FATINSPECT_TEXT_SIZE];
    ck_assert_str_eq(gist(answer), row->gist);
    ck_assert_uint_eq(fatinspect_answer_oldest_driver(answer), row->oldest_driver);
    ck_assert_int_eq(fatinspect_answer_driver_helps(answer), row->driver_helps);
    ASSERT_CONTAINS(fatinspect_answer_why(answer, text, sizeof text), row->why);
    ASSERT_CONTAINS(fatinspect_answer_advice(answer, text, sizeof text), row->advice);
    ck_assert_int_eq(!*text, !*row->advice);
}
END_TEST

static const char *advice_for(const char *code, const char *name, const char *driver)
{
    return fatinspect_answer_advice(in_library(code, gpu(name, driver)),
                                    kept_memory(FATINSPECT_TEXT_SIZE), FATINSPECT_TEXT_SIZE);
}

START_TEST(offers_only_what_can_work)
{
    ck_assert_ptr_null(strstr(advice_for("compute_80:v9.0", "RTX 3090", "535"), "cuda-compat"));
    ck_assert_ptr_null(strstr(advice_for("compute_80:v9.0", "A100", "537.13"), "cuda-compat"));
    ck_assert_ptr_null(strstr(advice_for("compute_70", "B200", "535"), "cuda-compat"));
    const char *for_k80 = advice_for("compute_35:v8.1", "K80", NULL);
    ASSERT_CONTAINS(for_k80, "any CUDA 11.x");
    ck_assert_ptr_null(strstr(for_k80, "or earlier"));
}
END_TEST

START_TEST(only_the_runtime_gives_error_35)
{
    const fatinspect_file *bare = opened(fatbins("sm_90:v12.4"));
    ck_assert_str_eq(gist(answer_for(bare, gpu("H100", "520"), 0)), "none toolkit-too-new 200");
}
END_TEST

START_TEST(lists_every_blocker_at_once)
{
    const fatinspect_answer *answer = in_library("compute_80:v9.0:zstd", gpu("B200", "535"));
    const char *blockers = "";
    for (fatinspect_reason reason = 0; fatinspect_reason_name(reason); reason++)
        if (fatinspect_answer_has_blocker(answer, reason))
            blockers = kept_text("%s %s", blockers, fatinspect_reason_name(reason));
    ck_assert_str_eq(blockers, " ptx-too-new toolkit-too-new zstd-unsupported driver-predates-gpu");
    ck_assert_str_eq(gist(answer), "none driver-predates-gpu 100");
    ck_assert_uint_eq(fatinspect_answer_oldest_driver(answer), 13000);
}
END_TEST

/* The oldest driver is the first of all branches on which the file runs. */
START_TEST(the_oldest_driver_is_the_threshold)
{
    static const char *const codes[] = {"sm_80:v12.8:zstd", "sm_80:v11.3", "compute_75:v8.7",
                                        "sm_80:v12.2 | compute_80:v8.4"};
    for (size_t i = 0; i < LENGTH(codes); i++) {
        unsigned oldest = fatinspect_answer_oldest_driver(in_library(codes[i], gpu("A100", NULL)));
        for (unsigned cuda = 9000; cuda < 14000; cuda += 10) {
            if (!fatinspect_driver_branch(cuda))
                continue;
            const char *branch = kept_text("%u", fatinspect_driver_branch(cuda));
            ck_assert_int_eq(fatinspect_answer_runs(in_library(codes[i], gpu("A100", branch))),
                             cuda >= oldest);
        }
    }
}
END_TEST

static const struct {
    const char *code;
    unsigned jit;
    const char *gist, *advice;
} switched[] = {
    {"sm_90 compute_90", FATINSPECT_JIT_FORCED, "jit jit-forced 0", "Unset CUDA_FORCE_PTX_JIT"},
    {"sm_90", FATINSPECT_JIT_FORCED, "none cubins-ignored 209", "Unset CUDA_FORCE_PTX_JIT"},
    {"compute_90", FATINSPECT_JIT_DISABLED, "none jit-disabled 223", "Unset CUDA_DISABLE_PTX_JIT"},
    {"sm_90 compute_90", FATINSPECT_JIT_FORCED | FATINSPECT_JIT_DISABLED, "none jit-disabled 223",
     "A newer driver will not help"},
    {"sm_90", FATINSPECT_JIT_FORCED | FATINSPECT_JIT_DISABLED, "none cubins-ignored 209", "Unset"},
};

START_TEST(follows_the_jit_switches)
{
    fatinspect_device *device = gpu("H200", "580.178.04");
    fatinspect_device_set_jit(device, switched[_i].jit);
    const fatinspect_answer *answer = in_library(switched[_i].code, device);
    char text[FATINSPECT_TEXT_SIZE];
    ck_assert_str_eq(gist(answer), switched[_i].gist);
    ASSERT_CONTAINS(fatinspect_answer_why(answer, text, sizeof text), "_PTX_JIT");
    ASSERT_CONTAINS(fatinspect_answer_advice(answer, text, sizeof text), switched[_i].advice);
}
END_TEST

START_TEST(cuts_a_text_to_its_buffer)
{
    const fatinspect_answer *answer = in_library("sm_70", gpu("H100", NULL));
    ck_assert_str_eq(fatinspect_answer_why(answer, kept_memory(7), 7), "It has");
    ck_assert_ptr_null(fatinspect_answer_advice(answer, NULL, 0));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, reads_a_version, versions);
    tcase_add_test(tests, names_branches_and_errors);
    ADD_ROWS(tests, answers_and_advises, rows);
    tcase_add_test(tests, offers_only_what_can_work);
    tcase_add_test(tests, only_the_runtime_gives_error_35);
    tcase_add_test(tests, lists_every_blocker_at_once);
    tcase_add_test(tests, the_oldest_driver_is_the_threshold);
    ADD_ROWS(tests, follows_the_jit_switches, switched);
    tcase_add_test(tests, cuts_a_text_to_its_buffer);
}
