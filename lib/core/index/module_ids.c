#include "core/index/module_ids.h"

#include <stdlib.h>

#define LINKED_PREFIX "def "

/* The id comes first, so these can be ordered as strings are. */
struct compiled_source {
    const char *id;
    const fatinspect_fatbin *fatbin;
    bool is_linked;
};

struct compiled_sources {
    ARRAY(struct compiled_source) list;
};

/* Takes the next string off `rest`, which has a NUL after it. NULL at the end. */
static const char *next_id(struct bytes *rest)
{
    struct bytes taken = {0};
    while (rest->size && !*rest->data)
        bytes_take(rest, 1, &taken);
    bytes_take(rest, string_at(*rest, 0).size, &taken);
    return taken.size ? (const char *)taken.data : NULL;
}

static const char *next_compiled_id(struct bytes *rest)
{
    const char *id = next_id(rest);
    while (id && starts_with(id, LINKED_PREFIX))
        id = next_id(rest);
    return id;
}

static bool pair_with_fatbins(const fatinspect_file *file, struct bytes rest,
                              struct compiled_sources *compiled, bool *all_paired,
                              fatinspect_error **error)
{
    *all_paired = false;
    FOR_EACH (fatbin, file->fatbins) {
        if (fatbin->role != FATINSPECT_ROLE_RELOCATABLE)
            continue;
        struct compiled_source source = {next_compiled_id(&rest), fatbin};
        if (!source.id)
            return true;
        if (!PUSH(compiled->list, source, error))
            return false;
    }
    *all_paired = !next_compiled_id(&rest);
    SORT(compiled->list, fatinspect_compare_strings);
    return true;
}

static bool list_linked(const fatinspect_file *file, struct bytes rest,
                        const struct compiled_sources *compiled, struct module_ids *ids,
                        fatinspect_error **error)
{
    bool after_compiled = false;
    for (const char *id; (id = next_id(&rest));) {
        if (!starts_with(id, LINKED_PREFIX)) {
            after_compiled = true;
            continue;
        }
        if (ids->sources.count >= file->options.max_entries)
            return OVER_LIMIT(error, "the number of linked sources", "max-entries",
                              file->options.max_entries);
        id += strlen(LINKED_PREFIX);
        struct compiled_source *found =
            ids->match_fatbins && compiled->list.count
                ? bsearch(&id, compiled->list.items, compiled->list.count, sizeof *found,
                          fatinspect_compare_strings)
                : NULL;
        struct linked_source source = {found ? found->fatbin : NULL,
                                       after_compiled && ids->sources.count,
                                       strstr(id, "_cuda_device_runtime_") != NULL};
        if (found) {
            ids->match_fatbins = !found->is_linked;
            found->is_linked = true;
        }
        after_compiled = false;
        if (!PUSH(ids->sources, source, error))
            return false;
    }
    return true;
}

static bool load_section(const fatinspect_file *file, struct buffer *buffer, struct bytes *section,
                         fatinspect_error **error)
{
    struct mapping place = file->layout.module_ids;
    uint64_t limit = file->options.max_image_size;
    return (place.size <= limit || OVER_LIMIT(error, "__nv_module_id", "max-image-size", limit)) &&
           fatinspect_source_load(&file->source, place.offset, place.size, buffer, section, error);
}

bool fatinspect_module_ids_read(const fatinspect_file *file, struct module_ids *ids,
                                fatinspect_error **error)
{
    if (!file->layout.module_ids.size)
        return true;
    struct buffer buffer = {0};
    struct compiled_sources compiled = {0};
    struct bytes section = {0};
    fatinspect_error *cause = NULL;
    bool ok = load_section(file, &buffer, &section, &cause) &&
              pair_with_fatbins(file, section, &compiled, &ids->match_fatbins, &cause) &&
              list_linked(file, section, &compiled, ids, &cause);
    free(compiled.list.items);
    free(buffer.data);
    return ok || PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", file->path));
}

bool fatinspect_module_ids_each(const fatinspect_file *file, module_id_fn receive, void *data,
                                fatinspect_error **error)
{
    if (!file->layout.module_ids.size)
        return true;
    struct buffer buffer = {0};
    struct compiled_sources compiled = {0};
    struct bytes section = {0};
    bool all_paired = false;
    bool ok = load_section(file, &buffer, &section, error) &&
              pair_with_fatbins(file, section, &compiled, &all_paired, error);
    FOR_EACH (source, compiled.list)
        ok = ok && (!all_paired || receive(source->fatbin, source->id, data, error));
    free(compiled.list.items);
    free(buffer.data);
    return ok;
}
