#include "core/index/open.h"

#include "core/base/options.h"
#include "core/host/elf.h"
#include "core/host/pe.h"
#include "core/index/device_link.h"
#include "core/index/image_symbols.h"
#include "core/index/lone_images.h"
#include "core/index/region.h"
#include "core/index/registration.h"
#include "core/index/sniff.h"
#include "core/io/spool.h"

#include <stdlib.h>
#include <unistd.h>

static int compare_costs(const void *first, const void *second)
{
    const struct fatbin_cost *a = first;
    const struct fatbin_cost *b = second;
    return a->cost != b->cost ? ORDER(a->cost, b->cost) : ORDER(a->fatbin, b->fatbin);
}

static bool sort_by_cost(fatinspect_file *file, fatinspect_error **error)
{
    struct fatbin_cost *costs = allocated(calloc(file->fatbins.count + 1, sizeof *costs), error);
    if (!costs)
        return false;
    for (size_t i = 0; i < file->fatbins.count; i++) {
        const fatinspect_image *cheapest = fatinspect_next_cheapest(&file->fatbins.items[i], NULL);
        costs[i] =
            (struct fatbin_cost){cheapest ? cheapest->payload.size : 0, &file->fatbins.items[i]};
    }
    qsort(costs, file->fatbins.count, sizeof *costs, compare_costs);
    file->found->by_cost = costs;
    return true;
}

/* Call it once all fatbins have been added, since the arrays move while they grow. */
static bool finish_index(fatinspect_file *file, fatinspect_error **error)
{
    FOR_EACH (fatbin, file->fatbins) {
        fatinspect_image *images = file->list.images.items;
        fatbin->images = fatbin->image_count ? &images[fatbin->first_image] : NULL;
        for (size_t i = 0; i < fatbin->image_count; i++)
            images[fatbin->first_image + i].fatbin = fatbin;
    }
    size_t size = sizeof *file->found + file->fatbins.count * sizeof(struct fatbin_facts);
    file->found = allocated(calloc(1, size), error);
    if (!file->found)
        return false;
    pthread_mutex_init(&file->found->lock, NULL);
    file->found->toolkits =
        allocated(calloc(file->list.images.count + 1, sizeof *file->found->toolkits), error);
    return file->found->toolkits && sort_by_cost(file, error);
}

static void free_found_facts(fatinspect_file *file)
{
    struct found_facts *found = file->found;
    if (!found)
        return;
    pthread_mutex_destroy(&found->lock);
    for (size_t i = 0; found->symbols && i < file->list.images.count; i++)
        fatinspect_image_symbols_free(found->symbols[i]);
    fatinspect_device_links_free(found->links);
    for (size_t i = 0; i < file->fatbins.count; i++) {
        if (found->fatbins[i].names)
            fatinspect_code_release(found->fatbins[i].names);
        free(found->fatbins[i].names);
        free(found->fatbins[i].traits);
    }
    fatinspect_arena_release(&found->arena);
    free(found->host_names.items);
    free(found->symbols);
    free(found->toolkits);
    free(found->by_cost);
    free(found);
}

fatinspect_file *fatinspect_file_new(const char *path, const fatinspect_options *options,
                                     fatinspect_error **error)
{
    fatinspect_file *file = allocated(calloc(1, sizeof *file), error);
    if (!file)
        return NULL;
    file->owned_fd = -1;
    file->options = *options;
    file->options.include = file->options.exclude = NULL; /* these may not outlive the call */
    file->options.platform = file->options.tag = NULL;
    file->list = (struct image_list){.strings = &file->arena, .options = &file->options};
    file->path = fatinspect_arena_copy(&file->arena, path, error);
    if (!file->path) {
        free(file);
        return NULL;
    }
    file->inner_path = base_name(file->path);
    return file;
}

void fatinspect_file_close(fatinspect_file *file)
{
    if (!file)
        return;
    if (file->owned_fd >= 0)
        close(file->owned_fd);
    free_found_facts(file);
    fatinspect_error_free(file->error);
    fatinspect_layout_release(&file->layout);
    fatinspect_file_release_index(file);
    free(file);
}

void fatinspect_file_fail(fatinspect_file *file, fatinspect_error *cause)
{
    fatinspect_error_pass(&file->error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", file->path));
    file->fatbins.count = 0;
    file->list.images.count = 0;
}

static bool read_slim_mark(fatinspect_file *file, fatinspect_error **error)
{
    struct mapping place = file->layout.slim_mark;
    if (!place.size)
        return true;
    struct slim_mark *mark = fatinspect_arena_alloc(&file->arena, 1, sizeof *mark, error);
    if (!mark)
        return false;
    mark->fatbin_count = file->fatbins.count;
    mark->is_of_object = is_object(file);
    bool ok = fatinspect_slim_mark_read(&file->source, (struct extent){place.offset, place.size},
                                        mark, &file->arena, error);
    uint64_t total = 0;
    for (size_t i = 0; ok && mark->lists && i < mark->fatbin_count; i++)
        total += mark->lists[i].size;
    ok = ok && (total <= file->options.max_image_size ||
                OVER_LIMIT(error, "the mark that `slim` left in it", "max-image-size",
                           file->options.max_image_size));
    file->slim_mark = ok ? mark : NULL;
    return ok;
}

static bool read_host(fatinspect_file *file, enum content content, fatinspect_error **error)
{
    struct host_reader host = {&file->source, &file->options, &file->arena, &file->layout};
    bool ok = content == CONTENT_ELF ? fatinspect_elf_read(&host, error)
                                     : fatinspect_pe_read(&host, error);
    file->format = host.format;
    file->machine = host.machine;
    return ok && fatinspect_regions_read(file, error) && finish_index(file, error) &&
           read_slim_mark(file, error) && fatinspect_match_records(file, error);
}

static bool read_by_content(fatinspect_file *file, fatinspect_error **error)
{
    enum content content;
    if (!fatinspect_sniff_source(&file->source, &content, error))
        return false;
    switch (content) {
    case CONTENT_ELF:
    case CONTENT_PE:
    case CONTENT_COFF:
        return read_host(file, content, error);
    case CONTENT_FATBIN:
        file->format = FATINSPECT_FORMAT_FATBIN;
        return fatinspect_region_read(file, (struct region){.size = file->source.size}, error) &&
               finish_index(file, error) && fatinspect_mark_lone_images(file, error);
    case CONTENT_CUBIN:
    case CONTENT_PTX:
        file->format = content == CONTENT_PTX ? FATINSPECT_FORMAT_PTX : FATINSPECT_FORMAT_CUBIN;
        return fatinspect_bare_file_read(file, error) && finish_index(file, error) &&
               (content == CONTENT_CUBIN || fatinspect_mark_lone_images(file, error));
    case CONTENT_FRAGMENT:
        return DAMAGED(error, file->source.size, "the file is %s",
                       file->source.size ? "cut short" : "empty");
    default:
        if (is_bundle(content))
            return FAIL(error, FATINSPECT_UNSUPPORTED,
                        "is a package or static archive, not a single binary; open it as a scan");
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "not a format that holds CUDA code (ELF, PE, fatbin, cubin, PTX, or a package "
                    "of them)");
    }
}

void fatinspect_file_read(fatinspect_file *file, const struct source *source)
{
    fatinspect_error *cause = NULL;
    fatinspect_error *change = NULL;
    struct read_cache cache;
    file->source = fatinspect_source_cached(source, &cache);
    bool ok = read_by_content(file, &cause);
    file->source.cache = NULL;
    /* A file that changed meanwhile can look damaged, or sound, without being so. */
    if (!fatinspect_source_unchanged(source, &change))
        fatinspect_file_fail(file, change);
    if (!ok)
        fatinspect_file_fail(file, cause);
    if (!file->fatbins.count)
        fatinspect_layout_release_tables(&file->layout);
}

static fatinspect_file *begin(const char *name, const fatinspect_options *options,
                              fatinspect_error **error)
{
    fatinspect_options resolved;
    return fatinspect_options_resolve(&resolved, options, error)
               ? fatinspect_file_new(name, &resolved, error)
               : NULL;
}

/* Reads `source` unless `cause` says why there is none, and fails with the file's error. */
static fatinspect_file *finish(fatinspect_file *file, const struct source *source,
                               fatinspect_error *cause, fatinspect_error **error)
{
    if (cause)
        fatinspect_file_fail(file, cause);
    else
        fatinspect_file_read(file, source);
    if (!file->error)
        return file;
    fatinspect_error_pass(error, file->error);
    file->error = NULL;
    fatinspect_file_close(file);
    return NULL;
}

fatinspect_file *fatinspect_file_open(const char *path, const fatinspect_options *options,
                                      fatinspect_error **error)
{
    fatinspect_file *file = given(path, error) ? begin(path, options, error) : NULL;
    if (!file)
        return NULL;
    fatinspect_error *cause = NULL;
    struct source source;
    file->owned_fd = fatinspect_open_for_reading(path, &cause);
    if (file->owned_fd >= 0)
        fatinspect_source_of_fd(&source, file->owned_fd, &cause);
    return finish(file, &source, cause, error);
}

fatinspect_file *fatinspect_file_open_fd(int fd, const char *name,
                                         const fatinspect_options *options,
                                         fatinspect_error **error)
{
    fatinspect_file *file = begin(name ? name : "(descriptor)", options, error);
    if (!file)
        return NULL;
    fatinspect_error *cause = NULL;
    struct source source;
    fatinspect_spool_or_duplicate(fd, &file->options, &file->owned_fd, &source, &cause);
    return finish(file, &source, cause, error);
}

fatinspect_file *fatinspect_file_open_memory(const void *data, size_t size, const char *name,
                                             const fatinspect_options *options,
                                             fatinspect_error **error)
{
    fatinspect_file *file =
        given(data || !size, error) ? begin(name ? name : "(memory)", options, error) : NULL;
    struct source source = fatinspect_source_of_memory(data, size);
    return file ? finish(file, &source, NULL, error) : NULL;
}

fatinspect_file *fatinspect_file_open_callback(fatinspect_read_fn read, void *data, uint64_t size,
                                               const char *name, const fatinspect_options *options,
                                               fatinspect_error **error)
{
    fatinspect_file *file = fatinspect_callback_check(read, size, error)
                                ? begin(name ? name : "(callback)", options, error)
                                : NULL;
    struct source source = fatinspect_source_of_callback(read, data, size);
    return file ? finish(file, &source, NULL, error) : NULL;
}
