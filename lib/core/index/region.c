#include "core/index/region.h"

#include "core/base/pool.h"
#include "core/index/add.h"
#include "core/index/embedded.h"

#include <stdlib.h>

static bool skip_padding(const struct source *source, uint64_t *at, uint64_t end,
                         fatinspect_error **error)
{
    uint8_t raw[256];
    for (struct bytes view; *at < end;) {
        if (!fatinspect_source_peek(source, *at, end, raw, sizeof raw, &view, error))
            return false;
        for (size_t i = 0; i < view.size; i++, ++*at)
            if (view.data[i])
                return true;
    }
    return true;
}

/* The driver takes a file that starts with an empty fatbin for just that, whatever else it has. */
static bool is_unread(const fatinspect_file *file, uint64_t at, bool *unread,
                      fatinspect_error **error)
{
    if (file->machine || file->fatbins.count != 1 || file->list.images.count)
        return true;
    uint8_t raw[4];
    struct bytes view;
    bool ok =
        fatinspect_source_peek(&file->source, at, file->source.size, raw, sizeof raw, &view, error);
    *unread = ok && !HAS_LITERAL(view, 0, FATBIN_START);
    return ok;
}

static bool read_fatbins(fatinspect_file *file, struct region region, fatinspect_error **error)
{
    uint64_t end = region.offset + region.size;
    size_t before = file->fatbins.count;
    for (uint64_t at = region.offset, size = 0;; at += size) {
        bool unread = false;
        if (!skip_padding(&file->source, &at, end, error) || !is_unread(file, at, &unread, error))
            return false;
        if (at == end || unread)
            break;
        if (!fatinspect_add_fatbin_at(file, region, at, &size, error))
            return false;
    }
    return file->fatbins.count > before || !region.size ||
           DAMAGED(error, region.offset, "a section for fatbins holds only zeros");
}

bool fatinspect_region_read(fatinspect_file *file, struct region region, fatinspect_error **error)
{
    if (region.role == FATINSPECT_ROLE_EMBEDDED)
        return fatinspect_search_data(file, region, error);
    return read_fatbins(file, region, error);
}

struct reading {
    fatinspect_file *file;
    ARRAY(struct region) regions;
};

/* Regions of data may overlap; each byte is searched once. */
static bool list_regions(struct reading *reading, fatinspect_error **error)
{
    uint64_t done = 0;
    FOR_EACH (region, reading->file->layout.regions) {
        uint64_t end = region->offset + region->size;
        if (region->offset < done && region->role != FATINSPECT_ROLE_EMBEDDED)
            return DAMAGED(error, region->offset, "a section for fatbins overlaps another");
        if (end <= done)
            continue;
        struct region unread = *region;
        unread.offset = MAX(region->offset, done);
        unread.size = end - unread.offset;
        done = end;
        if (!PUSH(reading->regions, unread, error))
            return false;
    }
    return true;
}

static void discard_part(void *part)
{
    fatinspect_file_release_index(part);
    free(part);
}

/* Indexes one region, as if it were all that its file has. */
static void *read_part(void *context, void *cache, size_t index, fatinspect_error **error)
{
    const struct reading *reading = context;
    const fatinspect_file *file = reading->file;
    struct source uncached = file->source;
    uncached.cache = NULL;
    fatinspect_file *part = allocated(malloc(sizeof *part), error);
    if (!part)
        return NULL;
    *part = (fatinspect_file){.machine = file->machine,
                              .options = file->options,
                              .source = fatinspect_source_cached(&uncached, cache),
                              .list = {.strings = &part->arena, .options = &part->options}};
    if (fatinspect_region_read(part, reading->regions.items[index], error))
        return part;
    discard_part(part);
    return NULL;
}

static bool adopt_part(void *context, size_t index, void *result, fatinspect_error **error)
{
    (void)index;
    fatinspect_file *file = ((struct reading *)context)->file;
    fatinspect_file *part = result;
    bool ok = true;
    fatinspect_arena_adopt(&file->arena, &part->arena);
    FOR_EACH (fatbin, part->fatbins) {
        for (size_t i = 0; i < fatbin->image_count; i++)
            ok = ok && fatinspect_image_list_add(
                           &file->list, part->list.images.items[fatbin->first_image + i], error);
        ok = ok && fatinspect_file_add_fatbin(file, *fatbin, error);
    }
    discard_part(result);
    return ok;
}

/* In a large library, searching the data takes about as long as walking the fatbins. */
static bool read_side_by_side(struct reading *reading, fatinspect_error **error)
{
    static const fatinspect_options no_callback = {0}; /* this may run on a thread of a scan */
    struct progress progress = PROGRESS(&no_callback, "reading", 0);
    struct pool_job job = {
        .count = reading->regions.count,
        .context = reading,
        .work = read_part,
        .deliver = adopt_part,
        .discard = discard_part,
        .scratch_size = sizeof(struct read_cache),
        .backlog = reading->regions.count, /* so that a long region delays no other */
        .progress = &progress,
        .threads = 2,
    };
    return fatinspect_pool_run(&job, error);
}

bool fatinspect_regions_read(fatinspect_file *file, fatinspect_error **error)
{
    enum {
        LARGE_FILE = 64 << 20
    };
    struct reading reading = {file};
    bool ok = list_regions(&reading, error);
    if (file->options.jobs > 1 && file->source.size >= LARGE_FILE)
        ok = ok && read_side_by_side(&reading, error);
    else
        FOR_EACH (region, reading.regions)
            ok = ok && fatinspect_region_read(file, *region, error);
    free(reading.regions.items);
    return ok;
}

bool fatinspect_bare_file_read(fatinspect_file *file, fatinspect_error **error)
{
    bool is_ptx = file->format == FATINSPECT_FORMAT_PTX;
    return fatinspect_add_bare(file, (struct region){.size = file->source.size},
                               is_ptx ? FATINSPECT_KIND_PTX : FATINSPECT_KIND_CUBIN, error);
}
