/*
 * Passes the catalogs of a file to the caller in order. Threads read the next catalogs meanwhile.
 */
#include "core/base/options.h"
#include "core/base/pool.h"
#include "core/kernel/catalog.h"

#include <stdlib.h>

enum {
    BACKLOG = 16
};

struct walk {
    const fatinspect_file *file;
    struct load_plan **plans; /* by device */
    size_t device_count;
    unsigned flags;
    fatinspect_catalog_fn receive;
    void *data;
    fatbin_filter_fn wants; /* or NULL */
    struct progress progress;
    /* With no devices, a task is one image, so that a single large fatbin is shared out too. */
    fatinspect_catalog *filling;
    size_t next_fatbin;
};

static bool check_arguments(const fatinspect_file *file, const fatinspect_device *const *devices,
                            size_t device_count, unsigned flags, fatinspect_error **error)
{
    for (size_t i = 0; i < device_count; i++)
        if (!given(devices && devices[i], error))
            return false;
    return given(file, error) &&
           fatinspect_flags_check(
               flags, FATINSPECT_DEEP | FATINSPECT_DEMANGLE | FATINSPECT_ONLY_FAILING, error);
}

static fatinspect_catalog *read_catalog(const struct walk *walk, const fatinspect_fatbin *fatbin,
                                        struct kernel_reader *reader, fatinspect_error **error)
{
    fatinspect_catalog *catalog =
        fatinspect_catalog_new(fatbin, walk->plans, walk->device_count, walk->flags, error);
    if (catalog && fatinspect_catalog_finish(catalog, reader, error))
        return catalog;
    fatinspect_catalog_free(catalog);
    return NULL;
}

fatinspect_catalog *fatinspect_fatbin_kernels(const fatinspect_fatbin *fatbin,
                                              const fatinspect_device *const *devices,
                                              size_t device_count, unsigned flags,
                                              fatinspect_error **error)
{
    if (!check_arguments(fatbin ? fatbin->file : NULL, devices, device_count, flags, error) ||
        !fatbin)
        return NULL;
    struct walk walk = {.plans =
                            fatinspect_plans_new(fatbin->file, devices, device_count, flags, error),
                        .device_count = device_count,
                        .flags = flags};
    struct kernel_reader reader = {0};
    fatinspect_catalog *catalog = walk.plans ? read_catalog(&walk, fatbin, &reader, error) : NULL;
    fatinspect_kernel_reader_release(&reader);
    if (catalog)
        catalog->own_plans = walk.plans;
    else
        fatinspect_plans_free(walk.plans);
    return catalog;
}

static bool is_wanted(const struct walk *walk, const fatinspect_fatbin *fatbin)
{
    return !walk->wants || walk->wants(fatbin, walk->data);
}

static void *read_fatbin(void *context, void *reader, size_t index, fatinspect_error **error)
{
    const struct walk *walk = context;
    const fatinspect_fatbin *fatbin = &walk->file->fatbins.items[index];
    if (!is_wanted(walk, fatbin))
        return fatinspect_catalog_new(fatbin, NULL, 0, 0, error);
    return read_catalog(walk, fatbin, reader, error);
}

static void discard_catalog(void *catalog)
{
    fatinspect_catalog_free(catalog);
}

static bool deliver_catalog(void *context, size_t index, void *catalog, fatinspect_error **error)
{
    struct walk *walk = context;
    bool go_on =
        !is_wanted(walk, &walk->file->fatbins.items[index]) || walk->receive(catalog, walk->data);
    fatinspect_progress_add(&walk->progress, walk->file->fatbins.items[index].size);
    fatinspect_catalog_free(catalog);
    return go_on || FAIL(error, FATINSPECT_STOPPED, "stopped by the caller");
}

static void discard_reading(void *reading)
{
    fatinspect_reading_release(reading);
    free(reading);
}

static void *read_image(void *context, void *reader, size_t index, fatinspect_error **error)
{
    const struct walk *walk = context;
    struct reading *reading = allocated(calloc(1, sizeof *reading), error);
    ((struct kernel_reader *)reader)->remembers = true;
    if (reading && !fatinspect_reading_list(reading, &walk->file->list.images.items[index],
                                            walk->flags, reader, error)) {
        discard_reading(reading);
        return NULL;
    }
    return reading;
}

/* Delivers the fatbins whose images are all among the first `read`, and starts on the next. */
static bool deliver_filled(struct walk *walk, size_t read, fatinspect_error **error)
{
    for (; walk->next_fatbin < walk->file->fatbins.count; walk->next_fatbin++) {
        const fatinspect_fatbin *fatbin = &walk->file->fatbins.items[walk->next_fatbin];
        if (!walk->filling &&
            !(walk->filling = fatinspect_catalog_new(fatbin, NULL, 0, walk->flags, error)))
            return false;
        if (fatbin->first_image + fatbin->image_count > read)
            break;
        if (!fatinspect_catalog_finish(walk->filling, NULL, error))
            return false;
        fatinspect_catalog *filled = walk->filling;
        walk->filling = NULL;
        if (!deliver_catalog(walk, walk->next_fatbin, filled, error))
            return false;
    }
    return true;
}

static bool deliver_reading(void *context, size_t index, void *reading, fatinspect_error **error)
{
    struct walk *walk = context;
    size_t image = index - walk->filling->fatbin->first_image;
    walk->filling->readings[image] = *(struct reading *)reading;
    free(reading);
    return fatinspect_catalog_weigh(walk->filling, image, error) &&
           deliver_filled(walk, index + 1, error);
}

static uint64_t weigh_image(void *context, size_t index)
{
    return bytes_to_decode(&((const struct walk *)context)->file->list.images.items[index]);
}

static uint64_t weigh_fatbin(void *context, size_t index)
{
    const fatinspect_fatbin *fatbin = &((const struct walk *)context)->file->fatbins.items[index];
    uint64_t largest = 0;
    for (size_t i = 0; i < fatbin->image_count; i++)
        largest = MAX(largest, bytes_to_decode(&fatbin->images[i]));
    return largest;
}

static bool run_walk(struct walk walk, const fatinspect_device *const *devices,
                     fatinspect_error **error)
{
    const fatinspect_file *file = walk.file;
    size_t device_count = walk.device_count;
    walk.plans = fatinspect_plans_new(file, devices, device_count, walk.flags, error);
    walk.progress = PROGRESS(&file->options, "reading kernels", 0);
    FOR_EACH (fatbin, file->fatbins)
        walk.progress.total += fatbin->size;
    struct pool_job job = {
        .count = device_count ? file->fatbins.count : file->list.images.count,
        .context = &walk,
        .work = device_count ? read_fatbin : read_image,
        .deliver = device_count ? deliver_catalog : deliver_reading,
        .discard = device_count ? discard_catalog : discard_reading,
        .scratch_size = sizeof(struct kernel_reader),
        .release_scratch = fatinspect_kernel_reader_release,
        .backlog = BACKLOG,
        .weigh = device_count ? weigh_fatbin : weigh_image,
        .progress = &walk.progress,
    };
    bool ok = walk.plans && (device_count || deliver_filled(&walk, 0, error)) &&
              fatinspect_pool_run(&job, error);
    fatinspect_catalog_free(walk.filling);
    fatinspect_plans_free(walk.plans);
    return ok;
}

bool fatinspect_file_walk_kernels(const fatinspect_file *file,
                                  const fatinspect_device *const *devices, size_t device_count,
                                  unsigned flags, fatinspect_catalog_fn receive, void *data,
                                  fatinspect_error **error)
{
    return check_arguments(file, devices, device_count, flags, error) && given(receive, error) &&
           fatinspect_walk_all(file, devices, device_count, flags, receive, data, error);
}

bool fatinspect_walk_all(const fatinspect_file *file, const fatinspect_device *const *devices,
                         size_t device_count, unsigned flags, fatinspect_catalog_fn receive,
                         void *data, fatinspect_error **error)
{
    return run_walk((struct walk){file, NULL, device_count, flags, receive, data}, devices, error);
}

bool fatinspect_walk_wanted(const fatinspect_file *file, const fatinspect_device *const *devices,
                            size_t device_count, unsigned flags, fatbin_filter_fn wants,
                            fatinspect_catalog_fn receive, void *data, fatinspect_error **error)
{
    return run_walk((struct walk){file, NULL, device_count, flags, receive, data, wants}, devices,
                    error);
}

static bool is_sound(const fatinspect_catalog *catalog, void *error)
{
    for (size_t i = 0; i < catalog->fatbin->image_count; i++) {
        const struct reading *reading = &catalog->readings[i];
        if (reading->error)
            return PASS_ON(error, fatinspect_error_copy(reading->error));
        const fatinspect_image *image = &catalog->fatbin->images[i];
        if (reading->done && image->target.kind == FATINSPECT_KIND_CUBIN &&
            reading->code.target.arch != image->target.arch)
            return fatinspect_image_mislabelled(image, &reading->code, error);
    }
    return true;
}

bool fatinspect_file_verify(const fatinspect_file *file, fatinspect_error **error)
{
    return fatinspect_file_walk_kernels(file, NULL, 0, 0, is_sound, error, error);
}

struct search {
    const char *name;
    const fatinspect_device *device;
    fatinspect_answer found; /* its `fatbin` is NULL until one is */
    bool counts;             /* or else another copy of the kernel may stand for it */
};

/*
 * Registered copies are all loaded, so the worst counts; of embedded ones the host picks the best.
 */
static bool outweighs(const fatinspect_answer *answer, const fatinspect_answer *found)
{
    if (counted_role(answer) != counted_role(found))
        return counted_role(answer) < counted_role(found);
    return answer->fatbin->role == FATINSPECT_ROLE_EMBEDDED ? answer->verdict > found->verdict
                                                            : answer->verdict < found->verdict;
}

static bool look_for_kernel(const fatinspect_catalog *catalog, void *data)
{
    struct search *search = data;
    for (size_t i = 0; i < reading_count(catalog); i++) {
        const fatinspect_kernel *kernel =
            fatinspect_code_find(&catalog->readings[i].code, search->name);
        const fatinspect_answer *answer = kernel ? fatinspect_kernel_answer(kernel, 0) : NULL;
        if (!answer || !fatinspect_kernel_is_primary(kernel, 0))
            continue;
        bool counts = fatinspect_kernel_counts(kernel, 0);
        if (!search->found.fatbin ||
            (counts && (!search->counts || outweighs(answer, &search->found)))) {
            search->counts = counts;
            search->found = *answer;
            search->found.device = search->device;
            search->found.damage = NULL;
        }
    }
    return true;
}

fatinspect_answer *fatinspect_file_kernel_answer(const fatinspect_file *file, const char *name,
                                                 const fatinspect_device *device, unsigned flags,
                                                 fatinspect_error **error)
{
    struct search search = {.name = name, .device = device};
    if (!given(name, error) ||
        !fatinspect_flags_check(flags, FATINSPECT_DEEP | FATINSPECT_DEMANGLE, error) ||
        !fatinspect_file_walk_kernels(file, &device, 1, flags, look_for_kernel, &search, error))
        return NULL;
    if (search.found.fatbin)
        return fatinspect_answer_own(search.found, error);
    (void)FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s: no kernel is named %s", file->path, name);
    return NULL;
}
