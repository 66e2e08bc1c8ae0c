/* Chooses the fatbins to load on a GPU, or finds the kernel that --launch names. */
#include "smoke/results.h"

#include <stdlib.h>
#include <string.h>

struct search {
    const struct run *run;
    size_t file;
    struct task task;
    char *name; /* the mangled one, once found */
};

static void add_result(struct run *run, struct task task)
{
    run->results = grow(run->results, run->result_count, sizeof *run->results);
    run->results[run->result_count++] = (struct fatbin_result){
        run->plan, task,
        fatinspect_file_fatbin(fatinspect_scan_file(run->plan->scan, task.file), task.fatbin),
        run->answers[task.file], fatinspect_answer_fatbin(run->answers[task.file], task.fatbin)};
}

static bool is_to_be_tried(const struct run *run, size_t file, const fatinspect_fatbin *fatbin)
{
    fatinspect_role role = fatinspect_fatbin_role(fatbin);
    if (role == FATINSPECT_ROLE_EMBEDDED)
        return run->plan->args->embedded ||
               fatinspect_answer_counts_fatbin(run->answers[file], fatinspect_fatbin_index(fatbin));
    return role == FATINSPECT_ROLE_REGISTERED;
}

/* An input of a device link is tried with the link's output. */
static const fatinspect_fatbin *loaded_as(const fatinspect_fatbin *fatbin)
{
    const fatinspect_fatbin *linked = NULL;
    fatinspect_error *error = NULL;
    fatinspect_fatbin_linked_into(fatbin, &linked, &error);
    die_on(error);
    return linked ? linked : fatbin;
}

static void consider(struct search *search, const fatinspect_kernel *kernel, struct task task)
{
    const struct plan *plan = search->run->plan;
    const char *name = fatinspect_kernel_name(kernel);
    if (strcmp(plan->kernel, name) != 0 &&
        strcmp(plan->kernel, fatinspect_kernel_demangled(kernel)) != 0 &&
        strcmp(plan->kernel, fatinspect_kernel_family(kernel)) != 0)
        return;
    if (search->name && strcmp(search->name, name) != 0)
        die(EXIT_USAGE, "'%s' names several kernels, such as %s and %s; give one of those names",
            plan->kernel, search->name, name);
    if (search->name)
        return;
    fatinspect_error *error = NULL;
    fatinspect_launch_check(&plan->launch, kernel, &error);
    die_on(error);
    search->name = copy_text(name, strlen(name));
    search->task = task;
}

static bool look_in(const fatinspect_catalog *catalog, void *data)
{
    struct search *search = data;
    const fatinspect_fatbin *fatbin = fatinspect_catalog_fatbin(catalog);
    const fatinspect_kernel *kernel;
    struct task task = {TASK_LAUNCH, search->file, fatinspect_fatbin_index(fatbin)};
    for (; is_to_be_tried(search->run, search->file, loaded_as(fatbin)) &&
           task.image < fatinspect_fatbin_image_count(fatbin);
         task.image++)
        for (task.kernel = 0;
             (kernel = fatinspect_catalog_kernel(catalog, task.image, task.kernel)); task.kernel++)
            if (fatinspect_kernel_counts(kernel, 0))
                consider(search, kernel, task);
    return true;
}

static void add_launch(struct run *run)
{
    const fatinspect_device *device = run->device;
    struct search search = {run};
    fatinspect_error *error = NULL;
    for (; search.file < fatinspect_scan_file_count(run->plan->scan); search.file++)
        fatinspect_file_walk_kernels(fatinspect_scan_file(run->plan->scan, search.file), &device, 1,
                                     FATINSPECT_DEMANGLE | depth_from(run->plan->args), look_in,
                                     &search, &error);
    die_on(error);
    if (!search.name)
        die(EXIT_USAGE, "no kernel is named '%s'; `fatinspect kernels` lists them",
            run->plan->kernel);
    add_result(run, search.task);
    free(search.name);
}

void run_prepare(struct run *run)
{
    const fatinspect_scan *scan = run->plan->scan;
    fatinspect_error *error = NULL;
    run->device = fatinspect_device_new(run->gpu.texts[1], &error);
    fatinspect_device_set_driver(run->device, version_text(run->gpu.driver).s, &error);
    die_on(error);
    fatinspect_device_set_jit(run->device, run->gpu.jit);

    run->answers = allocate(fatinspect_scan_file_count(scan), sizeof(fatinspect_answer *));
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        run->answers[i] = fatinspect_file_answer(file, run->device, 0, &error);
        die_on(error);
        for (size_t j = 0; !run->plan->kernel && j < fatinspect_file_fatbin_count(file); j++) {
            const fatinspect_fatbin *fatbin = fatinspect_file_fatbin(file, j);
            if (is_to_be_tried(run, i, fatbin))
                add_result(run, (struct task){TASK_VERIFY, i, j});
            else if (loaded_as(fatbin) == fatbin)
                run->apart++;
        }
    }
    if (run->plan->kernel)
        add_launch(run);
}

void run_release(struct run *run)
{
    for (size_t i = 0; i < run->result_count; i++) {
        struct fatbin_result *result = &run->results[i];
        for (size_t j = 0; j < result->kernel_count; j++)
            message_release(&result->kernels[j]);
        message_release(&result->prediction);
        message_release(&result->module);
        message_release(&result->failure);
        free(result->kernels);
    }
    for (size_t i = 0; i < fatinspect_scan_file_count(run->plan->scan); i++)
        fatinspect_answer_free(run->answers[i]);
    message_release(&run->gpu);
    message_release(&run->probe);
    fatinspect_device_free(run->device);
    free(run->answers);
    free(run->results);
}
