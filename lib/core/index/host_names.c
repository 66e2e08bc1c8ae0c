#include "core/index/host_names.h"

#include "core/base/map.h"
#include "core/image/name.h"
#include "core/index/glance.h"

#include <stdlib.h>

enum {
    WINDOW = 1 << 20 /* no longer name is found */
};

/* `text` starts at the first "_Z" of a string, and has a NUL after it. */
typedef bool (*string_fn)(struct bytes text, void *data, fatinspect_error **error);

static bool search_range(const fatinspect_file *file, uint64_t at, uint64_t end, string_fn receive,
                         void *data, fatinspect_error **error)
{
    struct buffer buffer = {0};
    bool ok = true;
    while (ok && at + 1 < end) {
        struct bytes view;
        ok = fatinspect_source_load(&file->source, at, MIN(end - at, (uint64_t)WINDOW), &buffer,
                                    &view, error);
        size_t done = ok ? view.size - 1 : 0;
        for (const uint8_t *start = view.data;
             ok && (start = memmem(start, (size_t)(view.data + view.size - start), "_Z", 2));) {
            struct bytes text = string_at(view, (size_t)(start - view.data));
            if (start + text.size == view.data + view.size) { /* the next window starts with it */
                done = start > view.data ? (size_t)(start - view.data) : view.size;
                break;
            }
            ok = receive(text, data, error);
            start += text.size;
        }
        at += done;
    }
    free(buffer.data);
    return ok;
}

/* GPU code that is embedded in the data has names too, so it is left out. */
static bool search_data(const fatinspect_file *file, string_fn receive, void *data,
                        fatinspect_error **error)
{
    uint64_t at = 0;
    size_t next = 0;
    FOR_EACH (region, file->layout.regions) {
        uint64_t end = region->offset + region->size;
        for (at = MAX(at, region->offset); region->role == FATINSPECT_ROLE_EMBEDDED && at < end;) {
            const fatinspect_fatbin *fatbin =
                next < file->fatbins.count && file->fatbins.items[next].offset < end
                    ? &file->fatbins.items[next++]
                    : NULL;
            if (!search_range(file, at, fatbin ? fatbin->offset : end, receive, data, error))
                return false;
            at = fatbin ? MAX(at, fatbin->offset + fatbin->size) : end;
        }
    }
    return true;
}

/* Names are hashed from their ends, since a linker stores one string as the end of another. */
static uint64_t hash_step(uint64_t hash, uint8_t character)
{
    return (hash ^ character) * UINT64_C(0x100000001b3);
}

static bool note_endings(struct bytes text, void *data, fatinspect_error **error)
{
    const fatinspect_file *file = data;
    uint64_t hash = 0;
    for (size_t i = text.size; i-- > 0;) {
        hash = hash_step(hash, text.data[i]);
        if (HAS_LITERAL(text, i, "_Z") && !PUSH(file->found->host_names, hash, error))
            return false;
    }
    return fatinspect_file_may_keep(file, file->found->host_names.count * sizeof hash, error);
}

static int compare_hashes(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool fatinspect_host_has_name(const fatinspect_file *file, const char *name, bool *has,
                              fatinspect_error **error)
{
    struct found_facts *found = file->found;
    size_t length = strlen(name);
    *has = true;
    if (!starts_with(name, "_Z") || length >= WINDOW)
        return true;
    uint64_t hash = 0;
    while (length--)
        hash = hash_step(hash, (uint8_t)name[length]);
    pthread_mutex_lock(&found->lock);
    if (!found->has_host_names) {
        found->host_names.count = 0;
        found->has_host_names = search_data(file, note_endings, (void *)file, error);
        SORT(found->host_names, compare_hashes);
    }
    bool ok = found->has_host_names;
    *has = found->host_names.count && bsearch(&hash, found->host_names.items,
                                              found->host_names.count, sizeof hash, compare_hashes);
    pthread_mutex_unlock(&found->lock);
    return ok;
}

struct codeless_search {
    const fatinspect_file *file;
    struct map known; /* the kernels of all images, and those that were added */
    struct code *code;
};

static bool note_known_kernels(struct codeless_search *search, fatinspect_error **error)
{
    struct decoder decoder = {0};
    struct glance glance = {0};
    bool ok = true;
    FOR_EACH (image, search->file->list.images) {
        if (!ok || !fatinspect_image_is_readable(image))
            continue;
        ok = fatinspect_image_glance(image, &decoder, GLANCE_KERNELS, &glance, error);
        FOR_EACH (name, glance.front.kernels)
            ok = ok && fatinspect_map_set(&search->known, *name, search, error) &&
                 fatinspect_file_may_keep(search->file, search->known.entries.total, error);
    }
    fatinspect_glance_release(&glance);
    fatinspect_decoder_release(&decoder);
    return ok;
}

/* The host code registers variables too, and their names have no parameters. */
static bool add_if_codeless(struct bytes text, void *data, fatinspect_error **error)
{
    struct codeless_search *search = data;
    const char *name = (const char *)text.data;
    if (text.size > search->file->options.max_name_length || !fatinspect_name_may_be_kernel(name) ||
        fatinspect_map_find(&search->known, name))
        return true;
    return fatinspect_map_set(&search->known, name, search, error) &&
           fatinspect_file_may_keep(search->file, search->known.entries.total, error) &&
           fatinspect_code_add_kernel(search->code, text, &search->file->options, error);
}

/* Tile IR, and the images that slimming removed, have kernels whose names cannot be compared. */
static bool stands_for_codeless_kernels(const fatinspect_fatbin *fatbin)
{
    const fatinspect_file *file = fatbin->file;
    if (fatbin->image_count || !file->layout.has_tile_records || file->slim_mark)
        return false;
    FOR_EACH (other, file->fatbins)
        if (other < fatbin && !other->image_count)
            return false;
    FOR_EACH (other, file->fatbins)
        if (other->image_count && !fatinspect_next_cheapest(other, NULL))
            return false;
    return true;
}

bool fatinspect_add_codeless_kernels(const fatinspect_fatbin *fatbin, struct code *code,
                                     fatinspect_error **error)
{
    if (!stands_for_codeless_kernels(fatbin))
        return true;
    struct codeless_search search = {fatbin->file, .code = code};
    bool ok = note_known_kernels(&search, error) &&
              search_data(fatbin->file, add_if_codeless, &search, error);
    fatinspect_map_release(&search.known);
    fatinspect_code_sort(code);
    return ok;
}
