#include "core/kernel/catalog.h"

#include "core/image/name.h"
#include "core/image/stack.h"
#include "core/index/fatbin_kernels.h"
#include "core/index/glance.h"
#include "core/index/host_names.h"
#include "core/index/removed.h"
#include "core/index/toolkit.h"
#include "core/kernel/stub.h"
#include "core/target/cuda_error.h"
#include "core/verdict/toolkits.h"

#include <stdlib.h>

void fatinspect_kernel_reader_release(void *reader)
{
    struct kernel_reader *self = reader;
    fatinspect_decoder_release(&self->decoder);
    fatinspect_code_release(&self->remembered);
    free(self->demangled.data);
}

void fatinspect_reading_release(struct reading *reading)
{
    fatinspect_code_release(&reading->code);
    fatinspect_error_free(reading->error);
}

struct load_plan **fatinspect_plans_new(const fatinspect_file *file,
                                        const fatinspect_device *const *devices, size_t count,
                                        unsigned flags, fatinspect_error **error)
{
    struct load_plan **plans = allocated(calloc(count + 1, sizeof(struct load_plan *)), error);
    for (size_t i = 0; plans && i < count; i++) {
        if (!(plans[i] = fatinspect_plan_new(file, devices[i], NULL, flags, error))) {
            fatinspect_plans_free(plans);
            return NULL;
        }
    }
    return plans;
}

void fatinspect_plans_free(struct load_plan **plans)
{
    for (size_t i = 0; plans && plans[i]; i++)
        fatinspect_plan_free(plans[i]);
    free(plans);
}

fatinspect_catalog *fatinspect_catalog_new(const fatinspect_fatbin *fatbin,
                                           struct load_plan *const *plans, size_t device_count,
                                           unsigned flags, fatinspect_error **error)
{
    fatinspect_catalog *catalog = allocated(calloc(1, sizeof *catalog), error);
    if (!catalog)
        return NULL;
    struct arena *arena = &catalog->arena;
    catalog->fatbin = fatbin;
    catalog->flags = flags;
    catalog->readings =
        fatinspect_arena_alloc(arena, reading_count(catalog), sizeof(struct reading), error);
    catalog->by_device =
        fatinspect_arena_alloc(arena, device_count, sizeof(struct device_answers), error);
    if (!catalog->readings || !catalog->by_device) {
        fatinspect_catalog_free(catalog);
        return NULL;
    }
    catalog->device_count = device_count;
    for (size_t i = 0; i < device_count; i++)
        catalog->by_device[i].plan = plans[i];
    return catalog;
}

void fatinspect_catalog_free(fatinspect_catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; catalog->readings && i < reading_count(catalog); i++)
        fatinspect_reading_release(&catalog->readings[i]);
    for (size_t i = 0; catalog->by_device && i < catalog->device_count; i++)
        fatinspect_error_free(catalog->by_device[i].fatbin.damage);
    fatinspect_plans_free(catalog->own_plans);
    fatinspect_arena_release(&catalog->arena);
    free(catalog);
}

/* Four words at a time, since a diff goes through gigabytes of code. */
static uint32_t hash_code(struct bytes code)
{
    uint64_t lanes[4] = {code.size};
    size_t at = 0;
    for (uint64_t words[4]; code.size - at >= sizeof words; at += sizeof words) {
        memcpy(words, code.data + at, sizeof words);
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            lanes[i] = (lanes[i] ^ lanes[i] >> 32 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    lanes[0] += fatinspect_hash(code.data + at, code.size - at);
    return (uint32_t)(fatinspect_hash(lanes, sizeof lanes) >> 24);
}

static bool fill_reading(struct reading *reading, const fatinspect_image *image, unsigned flags,
                         struct kernel_reader *reader, fatinspect_error **error)
{
    if (reading->done || !fatinspect_image_is_readable(image))
        return true;
    reading->done = true;
    bool sound = fatinspect_image_parse(image, &reader->decoder, &reading->code, &reading->error);
    fatinspect_error *cause = NULL;
    if (sound && (flags & FIND_OPEN_STACKS) && !fatinspect_find_open_stacks(&reading->code, &cause))
        return fatinspect_image_failed(image, cause, error);
    reading->zstd_failed = reader->decoder.zstd_failed;
    if (sound)
        fatinspect_toolkit_note(image, reading->code.toolkit);
    fatinspect_stubs_mark_alone(&reading->code);
    FOR_EACH (kernel, reading->code.kernels)
        if ((flags & HASH_CODE) && kernel->instructions.size)
            kernel->code_hash = hash_code(kernel->instructions);
    return sound || is_content_error(reading->error) ||
           PASS_ON(error, fatinspect_error_copy(reading->error));
}

static bool demangle(fatinspect_kernel *kernel, struct arena *arena, struct kernel_reader *reader,
                     fatinspect_error **error)
{
    const fatinspect_image *image = kernel->image;
    const fatinspect_kernel *known = fatinspect_code_find(&reader->remembered, kernel->name);
    fatinspect_error *cause = NULL;
    kernel->demangled = known ? fatinspect_arena_copy(arena, known->demangled, &cause)
                              : fatinspect_name_demangle(kernel->name, arena, &reader->demangled,
                                                         &image->fatbin->file->options, &cause);
    return kernel->demangled || fatinspect_image_failed(image, cause, error);
}

static bool remember(struct kernel_reader *reader, const struct code *code,
                     fatinspect_error **error)
{
    struct code *memory = &reader->remembered;
    fatinspect_code_release(memory);
    FOR_EACH (kernel, code->kernels) {
        fatinspect_kernel copy = {fatinspect_arena_copy(&memory->arena, kernel->name, error),
                                  fatinspect_arena_copy(&memory->arena, kernel->demangled, error)};
        if (!copy.name || !copy.demangled || !PUSH(memory->kernels, copy, error))
            return false;
    }
    return true;
}

bool fatinspect_reading_list(struct reading *reading, const fatinspect_image *image, unsigned flags,
                             struct kernel_reader *reader, fatinspect_error **error)
{
    if (reading->listed || !fatinspect_image_is_readable(image))
        return true;
    if (!fill_reading(reading, image, flags, reader, error))
        return false;
    reading->listed = true;
    FOR_EACH (kernel, reading->code.kernels) {
        kernel->image = image;
        if (((flags & FATINSPECT_DEMANGLE) &&
             !demangle(kernel, &reading->code.arena, reader, error)) ||
            !fatinspect_file_may_keep(image->fatbin->file, reading->code.arena.total, error))
            return false;
    }
    if (!(flags & FATINSPECT_DEMANGLE) || !reader->remembers ||
        reader->remembered_for == image->fatbin)
        return true;
    reader->remembered_for = image->fatbin;
    return remember(reader, &reading->code, error);
}

bool fatinspect_catalog_weigh(fatinspect_catalog *catalog, size_t image, fatinspect_error **error)
{
    struct reading *reading = &catalog->readings[image];
    catalog->kept -= reading->counted;
    reading->counted =
        reading->code.arena.total + reading->code.kernels.count * sizeof(fatinspect_kernel);
    catalog->kept += reading->counted;
    return fatinspect_file_may_keep(catalog->fatbin->file, catalog->kept, error);
}

static bool read_image(fatinspect_catalog *catalog, size_t index, struct kernel_reader *reader,
                       fatinspect_error **error)
{
    return fill_reading(&catalog->readings[index], &catalog->fatbin->images[index], catalog->flags,
                        reader, error) &&
           fatinspect_catalog_weigh(catalog, index, error);
}

static bool list_image(fatinspect_catalog *catalog, size_t index, struct kernel_reader *reader,
                       fatinspect_error **error)
{
    return fatinspect_reading_list(&catalog->readings[index], &catalog->fatbin->images[index],
                                   catalog->flags, reader, error) &&
           fatinspect_catalog_weigh(catalog, index, error);
}

/*
 * Where a device chooses nothing, the cheapest image shows what is lost, and the others add to it.
 */
static bool list_cheapest(fatinspect_catalog *catalog, struct kernel_reader *reader,
                          fatinspect_error **error)
{
    const fatinspect_image *image = fatinspect_next_cheapest(catalog->fatbin, NULL);
    return !image || list_image(catalog, fatinspect_image_index(image), reader, error);
}

static bool choose_for_device(const fatinspect_catalog *catalog, struct device_answers *answers,
                              unsigned flags, struct kernel_reader *reader,
                              fatinspect_error **error)
{
    struct question question = {.fatbin = catalog->fatbin, .device = &answers->plan->device};
    if (!fatinspect_read_and_choose(question, flags, &reader->decoder, &answers->fatbin, error))
        return false;
    answers->fatbin = fatinspect_plan_apply(answers->plan, answers->fatbin);
    return true;
}

static void set_demand_answers(struct device_answers *answers)
{
    for (enum unmet_demand demand = DEMANDS_IMPOSSIBLE_BLOCK; demand < DEMAND_COUNT; demand++) {
        answers->unmet[demand] = answers->fatbin;
        fatinspect_answer_block(&answers->unmet[demand], demand == DEMANDS_LARGE_CLUSTER
                                                             ? BLOCKER(CLUSTER_TOO_LARGE)
                                                             : BLOCKER(BLOCK_TOO_LARGE));
    }
    answers->unmet[DEMANDS_IMPOSSIBLE_BLOCK].cuda_error = CUDA_INVALID_VALUE;
}

static bool judge_device(fatinspect_catalog *catalog, struct device_answers *answers,
                         struct kernel_reader *reader, fatinspect_error **error)
{
    const struct load_plan *plan = answers->plan;
    struct question question = {.fatbin = catalog->fatbin, .device = &plan->device};
    fatinspect_answer *answer = &answers->fatbin;
    /* The likely choice is decoded first, which also gives its toolkit. */
    if (!choose_for_device(catalog, answers, FATINSPECT_QUICK, reader, error) ||
        (answer->image &&
         !read_image(catalog, fatinspect_image_index(answer->image), reader, error)) ||
        !choose_for_device(catalog, answers, 0, reader, error))
        return false;
    if (!answer->image || !fatinspect_image_is_readable(answer->image))
        return list_cheapest(catalog, reader, error);

    size_t index = fatinspect_image_index(answer->image);
    struct reading *reading = &catalog->readings[index];
    if (!list_image(catalog, index, reader, error) ||
        !fatinspect_answer_correct(
            answer, question,
            (struct inspection){&reading->code, reading->error, reading->zstd_failed}, error))
        return false;
    *answer = fatinspect_plan_apply(plan, *answer);
    answers->missing = answers->unresolved = answers->unlinked = answers->large_parameters =
        *answer;
    set_demand_answers(answers);
    fatinspect_answer_block(&answers->missing, BLOCKER(KERNEL_MISSING));
    fatinspect_answer_block(&answers->unresolved, BLOCKER(UNRESOLVED_SYMBOL));
    fatinspect_answer_block(&answers->unlinked, BLOCKER(NEEDS_LINKING));
    fatinspect_answer_require(&answers->large_parameters, LARGE_PARAMETERS_DRIVER,
                              BLOCKER(PARAMETERS_TOO_LARGE));
    answers->large_parameters.driver_helps =
        fatinspect_newer_driver_lifts(&answers->large_parameters);
    return true;
}

static bool any_suspect(const struct code *code)
{
    FOR_EACH (kernel, code->kernels)
        if (fatinspect_stub_suspected(kernel))
            return true;
    return false;
}

/* Newer archs come later in a fatbin, and are the likelier to have the real body. */
static bool find_stubs(fatinspect_catalog *catalog, size_t index, bool may_read,
                       struct kernel_reader *reader, fatinspect_error **error)
{
    const fatinspect_image *images = catalog->fatbin->images;
    struct code *code = &catalog->readings[index].code;
    for (size_t other = compared_count(catalog->fatbin); other-- > 0 && any_suspect(code);) {
        if (!fatinspect_stub_witness(&images[index], &images[other]))
            continue;
        if (may_read && !read_image(catalog, other, reader, error))
            return false;
        if (fatinspect_stubs_mark(code, &catalog->readings[other].code))
            catalog->readings[other].shows_stubs = true;
    }
    return true;
}

/* Looks at the front of an image that has not been read whole. */
static bool has_unlisted_kernel(fatinspect_catalog *catalog, size_t index,
                                struct kernel_reader *reader, bool *has, fatinspect_error **error)
{
    struct reading *reading = &catalog->readings[index];
    size_t count = compared_count(catalog->fatbin);
    struct glance glance = {0};
    bool ok =
        reading->done || fatinspect_image_glance(&catalog->fatbin->images[index], &reader->decoder,
                                                 GLANCE_KERNELS, &glance, error);
    *has = false;
    FOR_EACH (kernel, reading->code.kernels)
        *has = *has || !is_listed(catalog, count, kernel->name);
    FOR_EACH (name, glance.front.kernels)
        *has = *has || (ok && !is_listed(catalog, count, *name));
    if (*has && !reading->done && (catalog->flags & CHOSEN_IMAGE_ONLY)) {
        reading->done = true;
        FOR_EACH (name, glance.front.kernels)
            ok = ok && fatinspect_code_add_kernel(
                           &reading->code, (struct bytes){(const uint8_t *)*name, strlen(*name)},
                           &catalog->fatbin->file->options, error);
    }
    fatinspect_glance_release(&glance);
    return ok;
}

static bool compare_images(fatinspect_catalog *catalog, struct kernel_reader *reader,
                           struct comparison *comparison, fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    if (catalog->flags & FATINSPECT_DEEP) {
        *comparison = (struct comparison){.complete = fatbin->image_count <= MOST_SIBLINGS};
        for (size_t i = 0; i < compared_count(fatbin); i++)
            if (!read_image(catalog, i, reader, error))
                return false;
    } else if (!fatinspect_fatbin_compare(fatbin, &reader->decoder, comparison, error)) {
        return false;
    }
    catalog->complete = comparison->complete;
    catalog->unread_ptx = (size_t)__builtin_popcountll(comparison->repeated_ptx);
    for (size_t i = 0; i < compared_count(fatbin); i++)
        catalog->complete &= !catalog->readings[i].error;
    return true;
}

/* Lists each other image that has a kernel which no listed one has. */
static bool list_missing(fatinspect_catalog *catalog, struct kernel_reader *reader,
                         fatinspect_error **error)
{
    struct comparison comparison;
    if (!compare_images(catalog, reader, &comparison, error))
        return false;
    for (size_t i = 0;
         !(comparison.all_alike && catalog->complete) && i < compared_count(catalog->fatbin); i++) {
        bool has = false;
        if (is_compared(catalog->fatbin, comparison, i) && !catalog->readings[i].listed &&
            (!has_unlisted_kernel(catalog, i, reader, &has, error) ||
             (has && !list_image(catalog, i, reader, error))))
            return false;
    }
    return true;
}

/* Whether a kernel could fail for what only its own part of the chosen image shows. */
static bool may_fail_singly(const struct device_answers *answers, struct comparison comparison)
{
    const fatinspect_answer *answer = &answers->fatbin;
    unsigned driver = judged_driver(answer->device).cuda;
    bool may_be_unresolved =
        comparison.any_relocatable && answer->fatbin->role != FATINSPECT_ROLE_RELOCATABLE;
    return may_be_unresolved || fatinspect_plan_may_lose_kernels(answers->plan, answer->fatbin) ||
           (driver && driver < LARGE_PARAMETERS_DRIVER &&
            answer->toolkit >= LARGE_PARAMETERS_DRIVER);
}

static bool lacks_no_kernel(const struct device_answers *answers, struct comparison comparison)
{
    const fatinspect_image *chosen = answers->fatbin.image;
    size_t index = chosen ? fatinspect_image_index(chosen) : MOST_SIBLINGS;
    return comparison.all_alike ||
           (index < MOST_SIBLINGS && (comparison.with_all_kernels >> index & 1));
}

/* Tells from the fronts of the images whether every kernel runs on every device. */
static bool all_kernels_run(fatinspect_catalog *catalog, struct kernel_reader *reader,
                            bool *all_run, fatinspect_error **error)
{
    struct comparison comparison;
    for (size_t i = 0; i < catalog->device_count; i++)
        fatinspect_expect_choice(catalog->fatbin, &catalog->by_device[i].plan->device);
    if (!compare_images(catalog, reader, &comparison, error))
        return false;
    *all_run = (comparison.all_alike || comparison.with_all_kernels) && comparison.complete;
    for (size_t i = 0; *all_run && i < catalog->device_count; i++) {
        struct device_answers *answers = &catalog->by_device[i];
        if (!choose_for_device(catalog, answers, FATINSPECT_QUICK, reader, error))
            return false;
        *all_run = runs(answers->fatbin.verdict) && lacks_no_kernel(answers, comparison) &&
                   !may_fail_singly(answers, comparison);
    }
    for (size_t i = 0; *all_run && i < catalog->device_count; i++) {
        const fatinspect_image *chosen = catalog->by_device[i].fatbin.image;
        bool may_be_demanding = false;
        if (chosen && !fatinspect_image_may_be_demanding(chosen, comparison, &reader->decoder,
                                                         &may_be_demanding, error))
            return false;
        *all_run = !may_be_demanding;
    }
    for (size_t i = 0; *all_run && i < catalog->device_count; i++)
        if (catalog->by_device[i].fatbin.image)
            catalog->readings[fatinspect_image_index(catalog->by_device[i].fatbin.image)].listed =
                true;
    return true;
}

static bool list_removed(fatinspect_catalog *catalog, fatinspect_error **error)
{
    size_t index = catalog->fatbin->image_count;
    struct reading *reading = &catalog->readings[index];
    catalog->removed =
        (fatinspect_image){catalog->fatbin, .target_name = "removed", .is_removed = true};
    if (!fatinspect_removed_add_kernels(catalog->fatbin, &reading->code, error))
        return false;
    reading->listed = reading->code.kernels.count;
    FOR_EACH (kernel, reading->code.kernels) {
        kernel->image = &catalog->removed;
        if ((catalog->flags & FATINSPECT_DEMANGLE) &&
            !(kernel->demangled =
                  fatinspect_name_to_show(kernel->name, &reading->code.arena, error)))
            return false;
    }
    return fatinspect_catalog_weigh(catalog, index, error);
}

/* Marks the stubs that only the removed images showed. */
static bool recall_stubs(fatinspect_catalog *catalog, fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    struct buffer buffer = {0};
    struct bytes list;
    bool ok = fatinspect_removed_read(fatbin, &buffer, &list, error);
    for (struct removed_entry entry; ok && fatinspect_removed_next(&list, &entry);) {
        size_t index = (size_t)entry.kind - STUB_IN_IMAGE;
        fatinspect_kernel *kernel = index < fatbin->image_count
                                        ? fatinspect_code_find(&catalog->readings[index].code,
                                                               (const char *)entry.name.data)
                                        : NULL;
        if (kernel)
            kernel->is_stub = true;
    }
    free(buffer.data);
    for (size_t i = 0; has_lost_evidence(fatbin) && i < fatbin->image_count; i++)
        fatinspect_stubs_mark_inert(&catalog->readings[i].code);
    return ok;
}

/*
 * The host code is compiled once, so it may never register a kernel that only some images have.
 * That is known only where its data does name the kernels of the chosen image.
 */
static bool mark_unregistered(fatinspect_catalog *catalog, const struct code *chosen,
                              fatinspect_error **error)
{
    const fatinspect_file *file = catalog->fatbin->file;
    for (size_t i = 0; i < reading_count(catalog); i++) {
        FOR_EACH (kernel, catalog->readings[i].code.kernels) {
            bool is_named =
                !catalog->readings[i].listed || fatinspect_code_find(chosen, kernel->name);
            if (!is_named && !fatinspect_host_has_name(file, kernel->name, &is_named, error))
                return false;
            for (size_t j = 0; !is_named && !kernel->is_unregistered && j < chosen->kernels.count;
                 j++) {
                const char *name = chosen->kernels.items[j].name;
                if (starts_with(name, "_Z") &&
                    !fatinspect_host_has_name(file, name, &kernel->is_unregistered, error))
                    return false;
            }
            if (!is_named && !kernel->is_unregistered)
                return true;
        }
    }
    return true;
}

static bool read_for_devices(fatinspect_catalog *catalog, struct kernel_reader *reader,
                             fatinspect_error **error)
{
    bool all_run = false;
    if (!list_removed(catalog, error))
        return false;
    if ((catalog->flags & FATINSPECT_ONLY_FAILING) && !(catalog->flags & FATINSPECT_DEEP) &&
        !catalog->readings[catalog->fatbin->image_count].listed &&
        !all_kernels_run(catalog, reader, &all_run, error))
        return false;
    if (all_run)
        return true;
    for (size_t i = 0; i < catalog->device_count; i++) {
        if (!judge_device(catalog, &catalog->by_device[i], reader, error))
            return false;
        const fatinspect_image *chosen = catalog->by_device[i].fatbin.image;
        if (chosen_code(catalog, i) && !(catalog->flags & CHOSEN_IMAGE_ONLY) &&
            !find_stubs(catalog, fatinspect_image_index(chosen), true, reader, error))
            return false;
    }
    bool ok = list_missing(catalog, reader, error);
    for (size_t i = 0;
         catalog->fatbin->role != FATINSPECT_ROLE_EMBEDDED && i < catalog->device_count; i++)
        ok = ok && (!chosen_code(catalog, i) ||
                    mark_unregistered(catalog, chosen_code(catalog, i), error));
    return ok;
}

bool fatinspect_catalog_finish(fatinspect_catalog *catalog, struct kernel_reader *reader,
                               fatinspect_error **error)
{
    size_t count = catalog->fatbin->image_count;
    catalog->complete = true;
    for (size_t i = 0; !catalog->device_count && i < count; i++)
        if (!list_image(catalog, i, reader, error))
            return false;
    if (catalog->device_count && !read_for_devices(catalog, reader, error))
        return false;
    for (size_t i = 0; i < compared_count(catalog->fatbin); i++)
        if (catalog->readings[i].listed && !find_stubs(catalog, i, false, reader, error))
            return false;
    if (!recall_stubs(catalog, error))
        return false;
    for (size_t i = 0; i < reading_count(catalog); i++) {
        if (!catalog->readings[i].listed)
            fatinspect_code_release(&catalog->readings[i].code);
        FOR_EACH (kernel, catalog->readings[i].code.kernels)
            kernel->catalog = catalog;
    }
    return true;
}

bool fatinspect_catalog_has_image(const fatinspect_catalog *catalog, size_t image)
{
    return image < reading_count(catalog) && catalog->readings[image].listed &&
           !catalog->readings[image].error;
}

const fatinspect_kernel *fatinspect_catalog_kernel(const fatinspect_catalog *catalog, size_t image,
                                                   size_t index)
{
    if (!fatinspect_catalog_has_image(catalog, image))
        return NULL;
    const struct code *code = &catalog->readings[image].code;
    return index < code->kernels.count ? &code->kernels.items[index] : NULL;
}

const fatinspect_error *fatinspect_catalog_error(const fatinspect_catalog *catalog, size_t image)
{
    bool listed = image < catalog->fatbin->image_count && catalog->readings[image].listed;
    return listed ? catalog->readings[image].error : NULL;
}

const fatinspect_fatbin *fatinspect_catalog_fatbin(const fatinspect_catalog *catalog)
{
    return catalog->fatbin;
}

const fatinspect_answer *fatinspect_catalog_answer(const fatinspect_catalog *catalog, size_t device)
{
    return device < catalog->device_count ? &catalog->by_device[device].fatbin : NULL;
}

bool fatinspect_catalog_is_complete(const fatinspect_catalog *catalog)
{
    return catalog->complete;
}

size_t fatinspect_catalog_unread_ptx(const fatinspect_catalog *catalog)
{
    return catalog->unread_ptx;
}
