#include "smoke/probe.h"

#include <stdlib.h>

/* Makes `name` the bytes of a file in cubin/probe, and `name##_end` their end. */
#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" PROBE_FOLDER "/" file        \
            "\"\n" #name "_end:\n.popsection");                                                    \
    extern const char name[] __attribute__((visibility("hidden"))), /* NOLINT: a declaration */    \
        name##_end[] __attribute__((visibility("hidden")))

EMBED(probe_fatbin, "probe.fatbin");
EMBED(probe_text, "probe.ptx");

enum {
    THREADS = 32,
    SEED = 0x01234567
};

static struct label judge_run(const fatinspect_module *module, const fatinspect_trial *trial,
                              const uint32_t *results)
{
    if (fatinspect_trial_stage(trial) != FATINSPECT_STAGE_LAUNCHED)
        return label_of("failed: %s%s%s", cuda_error_text(fatinspect_trial_cuda_error(trial)).s,
                        *fatinspect_module_log(module) ? "; " : "", fatinspect_module_log(module));
    for (uint32_t i = 0; i < THREADS; i++)
        if (results[i] != (uint32_t)SEED * (i + 1))
            return label_of("failed: it ran, but gave a wrong result");
    return label_of(PROBE_PASSED);
}

static struct label run_image(fatinspect_session *session, const void *data, size_t size,
                              fatinspect_error *error)
{
    uint32_t seed = SEED;
    uint32_t results[THREADS] = {0};
    const fatinspect_argument arguments[] = {{NULL, sizeof results, results, sizeof results},
                                             {&seed, sizeof seed}};
    fatinspect_launch launch = {sizeof launch, .block = {THREADS}, .arguments = arguments,
                                .argument_count = 2};

    fatinspect_file *file = fatinspect_file_open_memory(data, size, "the probe", NULL, &error);
    const fatinspect_fatbin *fatbin = file ? fatinspect_file_fatbin(file, 0) : NULL;
    fatinspect_catalog *catalog = fatinspect_fatbin_kernels(fatbin, NULL, 0, 0, &error);
    fatinspect_module *module = fatinspect_module_load(session, fatbin, &error);
    fatinspect_trial *trial = fatinspect_module_launch(
        module, catalog ? fatinspect_catalog_kernel(catalog, 0, 0) : NULL, &launch, &error);
    struct label outcome = trial ? judge_run(module, trial, results)
                                 : label_of("failed: %s", fatinspect_error_message(error));
    fatinspect_trial_free(trial);
    fatinspect_module_free(module);
    fatinspect_catalog_free(catalog);
    fatinspect_file_close(file);
    fatinspect_error_free(error);
    return outcome;
}

/* The cubin goes to the driver bare, which also works under CUDA_FORCE_PTX_JIT. */
struct label probe_cubin(fatinspect_session *session, const fatinspect_device *device)
{
    fatinspect_error *error = NULL;
    fatinspect_file *file = fatinspect_file_open_memory(
        probe_fatbin, (size_t)(probe_fatbin_end - probe_fatbin), NULL, NULL, &error);
    fatinspect_device *plain_device =
        fatinspect_device_new(fatinspect_device_target(device), &error);
    fatinspect_device_set_driver(plain_device, version_text(fatinspect_device_driver(device)).s,
                                 &error);
    fatinspect_answer *answer = fatinspect_fatbin_answer(
        file ? fatinspect_file_fatbin(file, 0) : NULL, plain_device, 0, &error);
    struct label outcome = label_of("skipped: we have no cubin for this GPU and driver");
    if (!answer || fatinspect_answer_runs(answer)) {
        size_t size = 0;
        void *cubin =
            fatinspect_image_read(answer ? fatinspect_answer_image(answer) : NULL, &size, &error);
        outcome = run_image(session, cubin, size, error);
        free(cubin);
    }
    fatinspect_answer_free(answer);
    fatinspect_device_free(plain_device);
    fatinspect_file_close(file);
    return outcome;
}

struct label probe_ptx(fatinspect_session *session, const fatinspect_device *device)
{
    if (fatinspect_device_jit(device) & FATINSPECT_JIT_DISABLED)
        return label_of("skipped: JIT is disabled");
    return run_image(session, probe_text, (size_t)(probe_text_end - probe_text), NULL);
}
