/* GPUs by name and by capability. */
#include "suite.h"

#include "core/target/device.h"

static const struct {
    unsigned arch;
    const char *spellings; /* between commas */
} gpus[] = {
    {90, "sm_90,SM90,9.0, 90 ,compute_90a,cc 9.0,H100,h100,NVIDIA H100 80GB HBM3,NVIDIA H100 PCIe,"
         "NVIDIA H200 NVL,NVIDIA GH200 480GB,NVIDIA H20-3e,h100sxm,Hopper"},
    {80, "A100,NVIDIA A100-SXM4-80GB,NVIDIA A100 80GB PCIe,A100-PCIE-40GB,NVIDIA A800,A30"},
    {86, "A10,NVIDIA A10G,A1000,NVIDIA RTX A1000 Laptop GPU,NVIDIA RTX A6000,A40,A400,A4000,A2,"
         "NVIDIA GeForce RTX 3090 Ti,rtx3080ti,3060,RTX 2050,NVIDIA GeForce RTX 3050 6GB"},
    {89, "L4,L40,NVIDIA L40S,NVIDIA GeForce RTX 4090 D,NVIDIA RTX 6000 Ada Generation,Ada,"
         "NVIDIA RTX 4000 SFF Ada Generation,NVIDIA GeForce RTX 4070 Ti SUPER,"
         "NVIDIA GeForce RTX 3050 A Laptop GPU"},
    {75, "T4,Tesla T4,T400,NVIDIA T1000 8GB,Quadro RTX 6000,NVIDIA TITAN RTX,GTX 1660 SUPER,"
         "NVIDIA GeForce RTX 2080 Ti,Turing"},
    {70, "Tesla V100-SXM2-16GB,Tesla V100S-PCIE-32GB,NVIDIA TITAN V,Quadro GV100"},
    {61, "P4,Tesla P40,Quadro P400,Quadro P4000,GeForce GTX 1070,NVIDIA TITAN Xp,NVIDIA TITAN X,"
         "TITAN X (Pascal)"},
    {60, "Tesla P100-PCIE-16GB"},
    {52, "GeForce GTX TITAN X,980,Quadro M4000,Quadro M4000M,Tesla M60,Tesla M4"},
    {50, "Quadro M2000M,GTX 960 Mobile,GTX 750 Ti,GeForce GTX 960M"},
    {37, "Tesla K80"},
    {35, "Tesla K40m,GeForce GTX TITAN,GTX TITAN Black"},
    {53, "Jetson Nano"},
    {72, "Jetson AGX Xavier,Xavier NX"},
    {87, "Orin,Jetson AGX Orin,Jetson Orin Nano,Orin Nano"},
    {100, "NVIDIA B200,GB200,10.0,sm_100f"},
    {103, "NVIDIA B300 SXM6 AC,GB300"},
    {107, "Rubin,sm_107"},
    {110, "NVIDIA Thor,Jetson T4000"},
    {120, "NVIDIA GeForce RTX 5090,NVIDIA RTX PRO 6000 Blackwell Server Edition,RTX PRO 4000"},
    {121, "NVIDIA GB10,DGX Spark"},
    {130, "sm_130,13.0"},

    {70, "Tesla V100-SXM2-32GB-LS"},
    {62, "NVIDIA Tegra X2"},
    {86, "compute capability 8.6"},
    {61, "EIZO Quadro MED-XN51LP"},

    /* As people type them, virtual GPUs, and what tools print around a name. */
    {89, "2 x RTX 4090,4060ti 16gb,A6000 Ada,NVIDIA L40G-2B,NVIDIA RTX5880-Ada-48Q,"
         "|   0  NVIDIA RTX 4000 SFF Ad...    Off |"},
    {80, "8xA100,GRID A100DX-1-10CME,NVIDIA PG506-232,NVIDIA-A100-SXM4-80GB-MIG-1g.10gb,"
         "|   0  NVIDIA A100-SXM...  On   | 00000000:07:00.0 Off |"},
    {75, "1660s,nvidia-tesla-t4,GRID RTX6000-4C,GeForce RTX 2070 Mobile / Max-Q Refresh,"
         "GPU 0: Tesla T4 (UUID: GPU-11111111-4090-2222-3333-444444444444)"},
    {35, "01:00.0 VGA compatible controller: NVIDIA Corporation GK208B [GeForce GT 730] (rev a1)"},
    {120, "RTX 6000 Pro,NVIDIA RTX Pro 6000 Blackwell DC-4-24A,"
          "|   0  NVIDIA RTX 6000 Blac...    On  |"},
};

START_TEST(knows_each_spelling)
{
    char *rest = kept_text("%s", gpus[_i].spellings);
    for (const char *name; (name = strsep(&rest, ","));)
        ck_assert_str_eq(kept_text("%s: %u", name, fatinspect_device_arch(gpu(name, NULL))),
                         kept_text("%s: %u", name, gpus[_i].arch));
}
END_TEST

static const char *const refusals[][2] = {
    {"RTX 6000", "sm_120 (RTX PRO 6000 Blackwell), sm_89 (RTX 6000 Ada), sm_75 (Quadro RTX 6000)"},
    {"TITAN X", "sm_61 (NVIDIA TITAN X Pascal), sm_52 (GeForce GTX TITAN X Maxwell)"},
    {"GT 730", "sm_35 (GT 730), sm_21 (GT 730)"},
    {"GTX 860M", "sm_50 (GTX 860M), sm_30 (GTX 860M)"},
    {"Nano", "sm_87 (Orin Nano), sm_53 (Jetson Nano)"},
    {"Blackwell", "sm_100 (B200), sm_103 (B300), sm_120 (RTX 5090), sm_121 (DGX Spark)"},
    {"Ampere", "sm_80 (A100), sm_86 (RTX 3090)"},
    {"A10000", "unknown GPU 'A10000'"},
    {"H10", "unknown GPU"},
    {"Radeon RX 7900", "unknown GPU"},
    {"sm_9", "unknown GPU"},
    {"8.66", "unknown GPU"},
    {"91", "unknown GPU"},
    {"", "unknown GPU"},
    {"Apple M4", "unknown GPU"},
    {"M4", "unknown GPU"},
    {"Intel Arc Pro A40", "unknown GPU"},
    {"H100:535", "unknown GPU"},
    {"H100-535", "unknown GPU"},
    {"L4/H100", "unknown GPU"},
    {"A100 or H100", "unknown GPU"},
    {"Hopper A100", "unknown GPU"},
    {"RTX 3090 4090", "unknown GPU"},
    {"|   0  NVIDIA A10...  On |", "unknown GPU"},
    {"GPU 0: Tesla T4 (UUID: GPU-1) GPU 1: NVIDIA L4 (UUID: GPU-2)", "unknown GPU"},
    {"H100@latest", "is not a driver version"},
};

START_TEST(refuses_to_guess)
{
    fatinspect_error *error = NULL;
    ck_assert_ptr_null(fatinspect_device_new(refusals[_i][0], &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, refusals[_i][1]);
}
END_TEST

START_TEST(describes_a_gpu)
{
    const fatinspect_device *orin = gpu(" Jetson Orin\n", NULL);
    ck_assert_str_eq(fatinspect_device_name(orin), "Jetson Orin");
    ck_assert_str_eq(fatinspect_device_target(orin), "sm_87");
    ck_assert_str_eq(fatinspect_device_generation(orin), "Ampere");
    ck_assert_str_eq(fatinspect_device_text(orin).s, "Jetson Orin (sm_87)");
    ck_assert(fatinspect_device_is_jetson(orin));
    ck_assert_int_eq(fatinspect_device_number(orin), -1);
    ck_assert_uint_eq(fatinspect_device_driver(orin), 0);

    const fatinspect_device *future = gpu("13.0", NULL);
    ck_assert_str_eq(fatinspect_device_name(future), "sm_130");
    ck_assert_ptr_null(fatinspect_device_generation(future));
    ck_assert_ptr_null(fatinspect_device_examples(future));
    ck_assert(!fatinspect_device_is_jetson(future));
}
END_TEST

START_TEST(a_name_can_bring_a_driver_and_a_host)
{
    const fatinspect_device *device = gpu("GH200 @ 535.104.05", NULL);
    ck_assert_str_eq(fatinspect_device_name(device), "GH200");
    ck_assert_uint_eq(fatinspect_device_driver(device), 12020);
    ck_assert_str_eq(fatinspect_device_machine(device), "aarch64");
    ck_assert_ptr_null(fatinspect_device_machine(gpu("T4 GPU", NULL)));
}
END_TEST

START_TEST(each_example_has_the_capability_that_it_stands_for)
{
    size_t count = 0;
    for (const char *target; (target = fatinspect_known_gpu(count)); count++) {
        char *rest = kept_text("%s", fatinspect_device_examples(gpu(target, NULL)));
        for (const char *name; (name = strsep(&rest, ","));)
            ck_assert_str_eq(fatinspect_device_target(gpu(name, NULL)), target);
    }
    ck_assert_str_eq(fatinspect_known_gpu(0), "sm_30");
    ck_assert_uint_ge(count, 24);
}
END_TEST

static const char *look_up(const char *name, const void *environment)
{
    for (const char *const *pair = environment; *pair; pair += 2)
        if (strcmp(*pair, name) == 0)
            return pair[1];
    return NULL;
}

static const struct {
    unsigned flags;
    const char *environment[5];
} switches[] = {
    {FATINSPECT_JIT_FORCED, {"CUDA_FORCE_PTX_JIT", "1"}},
    {FATINSPECT_JIT_DISABLED, {"CUDA_DISABLE_JIT", "1"}},
    {0, {"CUDA_FORCE_PTX_JIT", "0", "CUDA_FORCE_JIT", "1"}},
    {0, {"CUDA_DISABLE_PTX_JIT", "yes"}},
};

START_TEST(reads_the_jit_switches)
{
    ck_assert_uint_eq(fatinspect_jit_switches(look_up, switches[_i].environment),
                      switches[_i].flags);
    fatinspect_device *device = gpu("T4", NULL);
    fatinspect_device_set_jit(device, switches[_i].flags | 0x100);
    ck_assert_uint_eq(fatinspect_device_jit(device), switches[_i].flags);
}
END_TEST

START_TEST(describes_a_gpu_by_numbers)
{
    fatinspect_device *device = fatinspect_device_from_numbers(8, 6, 12040, NULL);
    ck_assert_str_eq(fatinspect_device_name(device), "sm_86");
    ck_assert_str_eq(fatinspect_device_generation(device), "Ampere");
    ck_assert_uint_eq(fatinspect_device_driver(device), 12040);
    ck_assert_int_eq(fatinspect_device_number(device), -1);
    ck_assert_str_eq(gist(answer_for(opened(fatbins("compute_80:v8.4")), device, 0)),
                     gist(answer_for(opened(fatbins("compute_80:v8.4")), gpu("8.6", "12.4"), 0)));
    ck_assert_int_eq(
        fatinspect_answer_cuda_error(answer_for(opened(fatbins("compute_80:v8.5")), device, 0)),
        222);
    fatinspect_device_free(device);

    device = fatinspect_device_from_numbers(13, 0, 0, NULL); /* a GPU of the future */
    ck_assert_uint_eq(fatinspect_device_arch(device), 130);
    ck_assert_uint_eq(fatinspect_device_driver(device), 0);
    fatinspect_device_free(device);
}
END_TEST

static const struct {
    int major, minor, driver;
    const char *message;
} bad_numbers[] = {
    {0, 0, 0, "0.0 is not a compute capability"},
    {-9, 0, 0, "-9.0 is not a compute capability"},
    {100, 0, 0, "100.0 is not a compute capability"},
    {9, -1, 0, "9.-1 is not a compute capability"},
    {8, 10, 0, "8.10 is not a compute capability"},
    {9, 0, 580, "580 is not the CUDA version"},
    {9, 0, -1, "-1 is not the CUDA version"},
    {9, 0, 100000, "100000 is not the CUDA version"},
};

START_TEST(refuses_bad_numbers)
{
    fatinspect_error *error = NULL;
    ck_assert_ptr_null(fatinspect_device_from_numbers(bad_numbers[_i].major, bad_numbers[_i].minor,
                                                      bad_numbers[_i].driver, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, bad_numbers[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, knows_each_spelling, gpus);
    ADD_ROWS(tests, refuses_to_guess, refusals);
    tcase_add_test(tests, describes_a_gpu);
    tcase_add_test(tests, a_name_can_bring_a_driver_and_a_host);
    tcase_add_test(tests, each_example_has_the_capability_that_it_stands_for);
    ADD_ROWS(tests, reads_the_jit_switches, switches);
    tcase_add_test(tests, describes_a_gpu_by_numbers);
    ADD_ROWS(tests, refuses_bad_numbers, bad_numbers);
}
