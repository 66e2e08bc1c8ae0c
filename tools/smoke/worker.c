#include "smoke/worker.h"

#include "smoke/message.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct worker {
    const struct plan *plan;
    FILE *out;
    const fatinspect_device *device;
    fatinspect_session *session;
    /* For the task in hand. */
    fatinspect_catalog **catalogs; /* of its fatbin, and then of the inputs of its device link */
    size_t catalog_count;
    fatinspect_module *module;
    const fatinspect_kernel **kernels; /* of all those, by name */
    size_t kernel_count;
    fatinspect_error *error;
};

static void send_now(struct worker *worker, struct message message)
{
    message_send(worker->out, &message);
    fflush(worker->out);
}

static void send_error(struct worker *worker, const fatinspect_error *error)
{
    send_now(worker, (struct message){MESSAGE_FAILURE, .status = fatinspect_error_code(error),
                                      .texts = {fatinspect_error_message(error)}});
}

static struct prediction prediction_of(const fatinspect_answer *answer,
                                       const fatinspect_fatbin *fatbin)
{
    return (struct prediction){fatinspect_answer_verdict(answer), fatinspect_answer_reason(answer),
                               fatinspect_answer_cuda_error(answer),
                               fatinspect_fatbin_index(fatbin)};
}

/* Sends and frees a trial. `kernel` is NULL for one that only the driver found. */
static void send_trial(struct worker *worker, const char *name, const fatinspect_kernel *kernel,
                       fatinspect_trial *trial, const char *buffers)
{
    if (!trial)
        return;
    const fatinspect_answer *answer = kernel ? fatinspect_kernel_answer(kernel, 0)
                                             : fatinspect_catalog_answer(worker->catalogs[0], 0);
    const fatinspect_fatbin *fatbin = kernel
                                          ? fatinspect_image_fatbin(fatinspect_kernel_image(kernel))
                                          : fatinspect_catalog_fatbin(worker->catalogs[0]);
    struct message message = {
        MESSAGE_KERNEL,
        .predicted = prediction_of(answer, fatbin),
        .stage = fatinspect_trial_stage(trial),
        .cuda_error = fatinspect_trial_cuda_error(trial),
        .is_stub = kernel && fatinspect_kernel_is_stub(kernel),
        .is_unforeseen = !kernel,
        .texts = {name, kernel ? fatinspect_kernel_demangled(kernel) : name, buffers},
    };
    for (unsigned i = 0; i < ATTRIBUTE_COUNT; i++)
        message.attributes[i] = fatinspect_trial_attribute(trial, i);
    message_send(worker->out, &message);
    fatinspect_trial_free(trial);
}

static void rehearse(struct worker *worker, const char *name, const fatinspect_kernel *kernel)
{
    send_trial(worker, name, kernel,
               fatinspect_module_rehearse(worker->module, name, kernel, &worker->error), NULL);
}

static void launch(struct worker *worker, const fatinspect_kernel *kernel)
{
    const fatinspect_launch *launch = &worker->plan->launch;
    fatinspect_trial *trial =
        fatinspect_module_launch(worker->module, kernel, launch, &worker->error);
    char *buffers = allocate(launch->argument_count + 1, 2 * SHOWN_BUFFER_BYTES + 1);
    char *end = buffers;
    for (size_t i = 0; trial && !fatinspect_trial_cuda_error(trial) && i < launch->argument_count;
         i++) {
        const fatinspect_argument *argument = &launch->arguments[i];
        for (size_t at = 0; at < argument->result_size; at++)
            end += snprintf(end, 4, "%s%02x", at || end == buffers ? "" : ",",
                            ((uint8_t *)argument->result)[at]);
    }
    send_trial(worker, fatinspect_kernel_name(kernel), kernel, trial, buffers);
    free(buffers);
}

static int compare_to_kernel(const void *name, const void *kernel)
{
    return strcmp(name, fatinspect_kernel_name(*(const fatinspect_kernel *const *)kernel));
}

static int compare_kernels(const void *a, const void *b)
{
    return compare_to_kernel(fatinspect_kernel_name(*(const fatinspect_kernel *const *)a), b);
}

static void gather_kernels(struct worker *worker, const fatinspect_catalog *catalog)
{
    const fatinspect_kernel *kernel;
    size_t image_count = fatinspect_fatbin_image_count(fatinspect_catalog_fatbin(catalog));
    for (size_t image = 0; image <= image_count; image++) {
        for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++) {
            if (!matches_any(kernel, worker->plan->args->match))
                continue;
            worker->kernels =
                grow(worker->kernels, worker->kernel_count, sizeof(fatinspect_kernel *));
            worker->kernels[worker->kernel_count++] = kernel;
        }
    }
}

/* Our own list serves any driver; one that has a list of its own may know more. */
static void rehearse_all(struct worker *worker)
{
    const char *last = NULL;
    for (size_t i = 0; i < worker->kernel_count; i++) {
        const char *name = fatinspect_kernel_name(worker->kernels[i]);
        if (!fatinspect_kernel_counts(worker->kernels[i], 0) || (last && !strcmp(last, name)))
            continue;
        rehearse(worker, name, worker->kernels[i]);
        last = name;
    }
    const char *name;
    for (size_t i = 0;
         !*worker->plan->args->match && (name = fatinspect_module_kernel(worker->module, i)); i++)
        if (!worker->kernel_count || !bsearch(name, worker->kernels, worker->kernel_count,
                                              sizeof(fatinspect_kernel *), compare_to_kernel))
            rehearse(worker, name, NULL);
}

static void try_fatbin(struct worker *worker, struct task task, const fatinspect_fatbin *fatbin)
{
    const fatinspect_answer *answer = fatinspect_catalog_answer(worker->catalogs[0], 0);
    const fatinspect_image *image = fatinspect_answer_image(answer);
    for (size_t i = 0; i < worker->catalog_count; i++)
        gather_kernels(worker, worker->catalogs[i]);
    if (worker->kernel_count)
        qsort(worker->kernels, worker->kernel_count, sizeof(fatinspect_kernel *), compare_kernels);
    if (*worker->plan->args->match && !worker->kernel_count && !fatinspect_answer_damage(answer))
        return;
    send_now(worker,
             (struct message){MESSAGE_PREDICTION, .predicted = prediction_of(answer, fatbin),
                              .image = image ? (int64_t)fatinspect_image_index(image) : -1});
    if (fatinspect_answer_damage(answer))
        send_error(worker, fatinspect_answer_damage(answer));

    worker->module = fatinspect_module_load(worker->session, fatbin, &worker->error);
    if (!worker->module)
        return;
    send_now(worker, (struct message){
                         MESSAGE_MODULE, .cuda_error = fatinspect_module_cuda_error(worker->module),
                         .kernel_count = fatinspect_module_kernel_count(worker->module),
                         .lacks_link = fatinspect_answer_links_again(answer) &&
                                       !fatinspect_session_can_link(worker->session),
                         .texts = {fatinspect_module_log(worker->module)}});
    if (task.type == TASK_LAUNCH)
        launch(worker, fatinspect_catalog_kernel(worker->catalogs[0], task.image, task.kernel));
    else
        rehearse_all(worker);
}

static bool add_catalog(struct worker *worker, const fatinspect_fatbin *fatbin)
{
    fatinspect_catalog *catalog = fatinspect_fatbin_kernels(
        fatbin, &worker->device, 1, FATINSPECT_DEMANGLE | depth_from(worker->plan->args),
        &worker->error);
    if (!catalog)
        return false;
    worker->catalogs = grow(worker->catalogs, worker->catalog_count, sizeof(fatinspect_catalog *));
    worker->catalogs[worker->catalog_count++] = catalog;
    return true;
}

/* Those that the driver links again, and those with kernels that the linked fatbin lacks. */
static bool add_link_inputs(struct worker *worker, const fatinspect_fatbin *fatbin)
{
    const fatinspect_file *file = fatinspect_fatbin_file(fatbin);
    fatinspect_answer *whole = NULL;
    const fatinspect_fatbin *input;
    const fatinspect_fatbin *linked;
    for (size_t i = 0; !worker->error && (input = fatinspect_file_fatbin(file, i)); i++) {
        if (fatinspect_fatbin_role(input) != FATINSPECT_ROLE_RELOCATABLE ||
            !fatinspect_fatbin_linked_into(input, &linked, &worker->error) || linked != fatbin)
            continue;
        if (!whole && !(whole = fatinspect_file_answer(file, worker->device, 0, &worker->error)))
            break;
        const fatinspect_answer *answer = fatinspect_answer_fatbin(whole, i);
        if (fatinspect_answer_counts_fatbin(whole, i) || fatinspect_answer_image(answer))
            add_catalog(worker, input);
    }
    fatinspect_answer_free(whole);
    return !worker->error;
}

static void verify(struct worker *worker, struct task task)
{
    const fatinspect_fatbin *fatbin =
        fatinspect_file_fatbin(fatinspect_scan_file(worker->plan->scan, task.file), task.fatbin);
    if (add_catalog(worker, fatbin) &&
        (task.type == TASK_LAUNCH || add_link_inputs(worker, fatbin)))
        try_fatbin(worker, task, fatbin);
    if (worker->error)
        send_error(worker, worker->error);
    fatinspect_error_free(worker->error);
    fatinspect_module_free(worker->module);
    for (size_t i = 0; i < worker->catalog_count; i++)
        fatinspect_catalog_free(worker->catalogs[i]);
    free(worker->catalogs);
    free(worker->kernels);
    *worker = (struct worker){worker->plan, worker->out, worker->device, worker->session};
}

/* Makes `name` the bytes of a file in cubin/probe, and `name##_end` their end. */
#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" PROBE_FOLDER "/" file        \
            "\"\n" #name "_end:\n.popsection");                                                    \
    extern const char name[] __attribute__((visibility("hidden"))), /* NOLINT: a declaration */    \
        name##_end[] __attribute__((visibility("hidden")))

/* Our own kernel, which shows whether the GPU and its JIT compiler work at all. */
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
    return label_of("passed");
}

/* Returns "passed" or "failed: why". The two probes can also return "skipped: why". */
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
static struct label probe_cubin(fatinspect_session *session, const fatinspect_device *device)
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
    struct label outcome = label_of("skipped: the probe has no cubin for this GPU and driver");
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

static struct label probe_ptx(fatinspect_session *session, const fatinspect_device *device)
{
    if (fatinspect_device_jit(device) & FATINSPECT_JIT_DISABLED)
        return label_of("skipped: JIT is disabled");
    return run_image(session, probe_text, (size_t)(probe_text_end - probe_text), NULL);
}

static bool start(struct worker *worker, int device_number)
{
    /* Eager loading would refuse a whole module for the fault of one kernel. */
    setenv("CUDA_MODULE_LOADING", "LAZY", 1);
    /* A context with one work queue, which is all we use, is made and ended in half the time. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    const fatinspect_device *device = worker->device =
        fatinspect_start_cuda(&worker->error)
            ? fatinspect_device_local(device_number, &worker->error)
            : NULL;
    if (device) {
        send_now(worker,
                 (struct message){
                     MESSAGE_DEVICE, .device_count = fatinspect_device_local_count(NULL),
                     .driver = fatinspect_device_driver(device),
                     .jit = fatinspect_device_jit(device),
                     .texts = {fatinspect_device_name(device), fatinspect_device_target(device)}});
        worker->session = fatinspect_session_open(device_number, &worker->error);
    }
    if (worker->session)
        send_now(worker, (struct message){MESSAGE_READY});
    else
        send_error(worker, worker->error);
    return worker->session != NULL;
}

void worker_main(const struct plan *plan, int device_number, int socket)
{
    struct worker worker = {plan, fdopen(socket, "w")};
    bool sound = worker.out && start(&worker, device_number);
    for (struct task task; sound && recv(socket, &task, sizeof task, MSG_WAITALL) == sizeof task;) {
        if (task.type == TASK_PROBE) {
            struct label cubin = probe_cubin(worker.session, worker.device);
            struct label ptx = probe_ptx(worker.session, worker.device);
            send_now(&worker, (struct message){MESSAGE_PROBE, .texts = {cubin.s, ptx.s}});
        } else {
            verify(&worker, task);
        }
        sound = fatinspect_session_is_sound(worker.session);
        send_now(&worker, (struct message){MESSAGE_DONE, .context_is_broken = !sound});
    }
    _exit(0); /* the system releases a context sooner than the driver would */
}
