#include "core/index/toolkit.h"

#include "core/base/pool.h"
#include "core/index/glance.h"

#include <stdlib.h>

enum {
    WAS_READ = 1 << 30, /* beside the version, in found_facts.toolkits */
    QUICK_CUBINS = 16   /* the most that fatinspect_file_quick_toolkit() reads */
};

static _Atomic unsigned *place_of(const fatinspect_image *image)
{
    const fatinspect_file *file = image->fatbin->file;
    return &file->found->toolkits[image - file->list.images.items];
}

unsigned fatinspect_image_toolkit(const fatinspect_image *image)
{
    unsigned toolkit = *place_of(image) & ~(unsigned)WAS_READ;
    return toolkit ? toolkit : image->least_toolkit;
}

static bool needs_decoding(const fatinspect_image *image)
{
    return image->target.kind == FATINSPECT_KIND_CUBIN && !image->knows_toolkit &&
           can_be_expanded(image);
}

bool fatinspect_toolkit_is_unread(const fatinspect_image *image)
{
    return needs_decoding(image) && !*place_of(image);
}

void fatinspect_toolkit_note(const fatinspect_image *image, unsigned toolkit)
{
    if (needs_decoding(image))
        *place_of(image) = WAS_READ | toolkit;
}

bool fatinspect_toolkit_read(const fatinspect_image *image, struct decoder *decoder,
                             fatinspect_error **error)
{
    if (!fatinspect_toolkit_is_unread(image))
        return true;
    struct glance glance = {0};
    bool ok = fatinspect_image_glance(image, decoder, GLANCE_NOTES, &glance, error);
    fatinspect_glance_release(&glance);
    return ok;
}

struct reading {
    const fatinspect_image *const *images;
    struct progress progress;
};

static void *read_one(void *context, void *decoder, size_t index, fatinspect_error **error)
{
    struct reading *reading = context;
    fatinspect_progress_add(&reading->progress, 1);
    return fatinspect_toolkit_read(reading->images[index], decoder, error) ? reading : NULL;
}

bool fatinspect_toolkits_read(const fatinspect_image *const *images, size_t count,
                              fatinspect_error **error)
{
    if (!count)
        return true;
    struct reading reading = {
        images, PROGRESS(&images[0]->fatbin->file->options, "reading toolkits", count)};
    struct pool_job job = {
        .count = count,
        .context = &reading,
        .work = read_one,
        .scratch_size = sizeof(struct decoder),
        .release_scratch = fatinspect_decoder_release,
        .backlog = count,
        .progress = &reading.progress,
    };
    return fatinspect_pool_run(&job, error);
}

/*
 * A cubin names its toolkit, while PTX only bounds it. Embedded code may come from anywhere, and
 * what precompiling added says nothing of the host code.
 */
static unsigned rank_of(const fatinspect_image *image)
{
    if (image->made_by)
        return 0;
    return (image->fatbin->role == FATINSPECT_ROLE_EMBEDDED ? 1U : 3U) +
           (image->target.kind == FATINSPECT_KIND_CUBIN);
}

/* Uses only the images of the highest rank that give a toolkit. Rank 0 is never used. */
static unsigned newest_toolkit(const fatinspect_file *file, bool *is_exact)
{
    unsigned best_rank = 1;
    unsigned newest = 0;
    FOR_EACH (image, file->list.images) {
        unsigned toolkit = fatinspect_image_toolkit(image);
        if (toolkit &&
            (rank_of(image) > best_rank || (rank_of(image) == best_rank && toolkit > newest))) {
            best_rank = rank_of(image);
            newest = toolkit;
        }
    }
    *is_exact = true;
    FOR_EACH (image, file->list.images)
        *is_exact &= rank_of(image) < best_rank || !fatinspect_toolkit_is_unread(image);
    return newest;
}

static bool read_all(const fatinspect_file *file, bool embedded, fatinspect_error **error)
{
    ARRAY(const fatinspect_image *) unread = {0};
    bool ok = true;
    FOR_EACH (image, file->list.images)
        if ((image->fatbin->role == FATINSPECT_ROLE_EMBEDDED) == embedded &&
            fatinspect_toolkit_is_unread(image))
            ok = ok && PUSH(unread, image, error);
    ok = ok && fatinspect_toolkits_read(unread.items, unread.count, error);
    free(unread.items);
    return ok;
}

bool fatinspect_file_toolkit(const fatinspect_file *file, unsigned *version,
                             fatinspect_error **error)
{
    bool is_exact;
    if (!given(file && version, error) || !read_all(file, false, error))
        return false;
    *version = newest_toolkit(file, &is_exact);
    if (!is_exact && !read_all(file, true, error))
        return false;
    *version = newest_toolkit(file, &is_exact);
    return true;
}

/* Picks the cubins that need decoding if they are few, and else the one that tells most cheaply. */
static size_t pick_few(const fatinspect_file *file, const fatinspect_image *picked[QUICK_CUBINS])
{
    const fatinspect_image *best = NULL;
    size_t count = 0;
    FOR_EACH (image, file->list.images) {
        if (!needs_decoding(image))
            continue;
        if (!best || (rank_of(image) == rank_of(best) ? is_cheaper(image, best)
                                                      : rank_of(image) > rank_of(best)))
            best = image;
        if (count < QUICK_CUBINS)
            picked[count] = image;
        count++;
    }
    if (count <= QUICK_CUBINS)
        return count;
    picked[0] = best;
    return 1;
}

bool fatinspect_file_quick_toolkit(const fatinspect_file *file, unsigned *version, bool *is_exact,
                                   fatinspect_error **error)
{
    if (!given(file && version && is_exact, error))
        return false;
    const fatinspect_image *picked[QUICK_CUBINS];
    size_t count = pick_few(file, picked);
    struct decoder decoder = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = fatinspect_toolkit_read(picked[i], &decoder, error);
    fatinspect_decoder_release(&decoder);
    *version = newest_toolkit(file, is_exact);
    return ok;
}
