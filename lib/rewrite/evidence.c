/*
 * Keeps slimming from hiding a fault. Stubs and missing kernels are found by comparing the images
 * of a fatbin, so these functions preserve what that comparison needs.
 */
#include "core/index/removed.h"
#include "core/index/source_names.h"
#include "core/kernel/catalog.h"
#include "rewrite/selection.h"

#include <stdlib.h>
#include <zstd.h>

struct listing_job {
    struct selection *selection;
    bool *witnesses; /* by image; apart from the selection, which other threads are reading */
    struct arena *arena;
    struct buffer text; /* the list of the fatbin in hand */
    size_t size;
    ZSTD_CCtx *zstd;
    fatinspect_error *cause;
};

static bool stays(const struct selection *selection, const fatinspect_fatbin *fatbin, size_t image)
{
    return image < fatbin->image_count && selection->keeps[fatbin->first_image + image];
}

/* Its catalog is needed only if it has lost or will lose an image. */
static bool is_affected(const fatinspect_fatbin *fatbin, const void *data)
{
    const struct listing_job *job = data;
    for (size_t i = 0; i < fatbin->image_count; i++)
        if (!stays(job->selection, fatbin, i))
            return true;
    return has_lost_images(fatbin);
}

static bool find_witnesses(const fatinspect_catalog *catalog, void *data)
{
    const struct listing_job *job = data;
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    bool is_loaded = false;
    for (size_t i = 0; i < catalog->device_count; i++)
        is_loaded |= catalog->by_device[i].fatbin.image != NULL;
    for (size_t i = 0; is_loaded && i < fatbin->image_count; i++) {
        bool has_own_kernel = false;
        FOR_EACH (kernel, catalog->readings[i].code.kernels)
            for (size_t device = 0; device < catalog->device_count; device++)
                has_own_kernel |= chosen_code(catalog, device) &&
                                  !fatinspect_code_find(chosen_code(catalog, device), kernel->name);
        job->witnesses[fatbin->first_image + i] =
            has_own_kernel || catalog->readings[i].shows_stubs;
    }
    return true;
}

static bool walk(const struct rewrite_job *job, const fatinspect_file *file,
                 fatinspect_catalog_fn receive, struct listing_job *listing,
                 fatinspect_error **error)
{
    return fatinspect_walk_wanted(file, job->devices, job->device_count, 0, is_affected, receive,
                                  listing, &listing->cause) ||
           PASS_ON(error, listing->cause);
}

bool fatinspect_keep_witnesses(const struct rewrite_job *job, const fatinspect_file *file,
                               struct selection *selection, fatinspect_error **error)
{
    size_t count = file->list.images.count;
    struct listing_job listing = {selection, allocated(calloc(count + 1, sizeof(bool)), error)};
    bool ok = listing.witnesses && walk(job, file, find_witnesses, &listing, error);
    for (size_t i = 0; ok && i < count; i++) {
        selection->keeps_witnesses |= listing.witnesses[i] && !selection->keeps[i];
        selection->keeps[i] |= listing.witnesses[i];
    }
    free(listing.witnesses);
    return ok;
}

static bool add_entry(struct listing_job *job, size_t kind, const char *name)
{
    size_t end = job->size + strlen(name) + 2;
    if (end > job->text.capacity && !fatinspect_buffer_reserve(&job->text, 2 * end, &job->cause))
        return false;
    job->text.data[job->size] = (uint8_t)kind;
    memcpy(job->text.data + job->size + 1, name, strlen(name) + 1);
    job->size = end;
    return true;
}

/* Whether an image that stays has the kernel, or it has been listed for an earlier image. */
static bool is_accounted_for(const struct listing_job *job, const fatinspect_catalog *catalog,
                             size_t image, const char *name)
{
    for (size_t i = 0; i < catalog->fatbin->image_count; i++)
        if ((i < image || stays(job->selection, catalog->fatbin, i)) &&
            fatinspect_code_find(&catalog->readings[i].code, name))
            return true;
    return false;
}

static bool add_entries(struct listing_job *job, const fatinspect_catalog *catalog)
{
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    const char *source = NULL;
    size_t staying = 0;
    for (size_t i = 0; i < fatbin->image_count; i++)
        staying += stays(job->selection, fatbin, i);
    bool ok = staying || (fatinspect_fatbin_stated_source(fatbin, &source, &job->cause) &&
                          (!source || add_entry(job, REMOVED_SOURCE, source)));
    for (size_t i = 0, new_index = 0; i < reading_count(catalog); i++) {
        bool is_kept = stays(job->selection, fatbin, i);
        FOR_EACH (kernel, catalog->readings[i].code.kernels) {
            if (is_kept && kernel->is_stub && new_index < MOST_SIBLINGS)
                ok = ok && add_entry(job, STUB_IN_IMAGE + new_index, kernel->name);
            else if (!is_kept && !is_accounted_for(job, catalog, i, kernel->name))
                ok = ok && add_entry(job, REMOVED_KERNEL, kernel->name);
        }
        new_index += is_kept;
    }
    return ok;
}

static bool make_list(const fatinspect_catalog *catalog, void *data)
{
    struct listing_job *job = data;
    job->size = 0;
    if (!add_entries(job, catalog) || !job->size)
        return !job->cause;
    size_t room = ZSTD_compressBound(job->size);
    job->zstd = job->zstd ? job->zstd : ZSTD_createCCtx();
    if (!allocated(job->zstd, &job->cause) ||
        !fatinspect_buffer_reserve(&job->text, job->size + room, &job->cause))
        return false;
    uint8_t *frame = job->text.data + job->size;
    size_t size =
        ZSTD_compressCCtx(job->zstd, frame, room, job->text.data, job->size, ZSTD_CLEVEL_DEFAULT);
    const char *copy = ZSTD_isError(size)
                           ? allocated(NULL, &job->cause)
                           : fatinspect_arena_string(job->arena, frame, size, &job->cause);
    job->selection->mark.lists[fatinspect_fatbin_index(catalog->fatbin)] =
        (struct removed_list){(uint32_t)size, (uint32_t)job->size, .frame = (const uint8_t *)copy};
    return copy != NULL;
}

bool fatinspect_list_removed(const struct rewrite_job *job, const fatinspect_file *file,
                             struct selection *selection, struct arena *arena,
                             fatinspect_error **error)
{
    struct listing_job listing = {selection, .arena = arena};
    selection->mark.lists =
        fatinspect_arena_alloc(arena, file->fatbins.count, sizeof(struct removed_list), error);
    bool ok = selection->mark.lists && walk(job, file, make_list, &listing, error);
    ZSTD_freeCCtx(listing.zstd);
    free(listing.text.data);
    return ok;
}
