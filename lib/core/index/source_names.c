#include "core/index/source_names.h"

#include "core/host/elf_symbols.h"
#include "core/image/source_name.h"
#include "core/index/decode.h"
#include "core/index/module_ids.h"
#include "core/index/removed.h"

#include <stdlib.h>

struct naming {
    const fatinspect_file *file;
    const char **names; /* by fatbin */
    struct arena *arena;
};

/* The first name that a fatbin is given stays. */
static bool offer(struct naming *naming, const fatinspect_fatbin *fatbin, const char *name,
                  fatinspect_error **error)
{
    const char **kept = &naming->names[fatbin - naming->file->fatbins.items];
    return *kept || !*name || (*kept = fatinspect_arena_copy(naming->arena, name, error));
}

/* The identifier is a path, or for the output of a device link, a list of them. */
static bool offer_identifier(struct naming *naming, const fatinspect_image *image,
                             fatinspect_error **error)
{
    const char *path = image->identifier;
    if (!path || image->fatbin->is_linked || strchr(path, ' '))
        return true;
    const char *backslash = strrchr(path, '\\');
    return offer(naming, image->fatbin, base_name(backslash ? backslash + 1 : path), error);
}

static bool offer_removed(struct naming *naming, const fatinspect_fatbin *fatbin,
                          fatinspect_error **error)
{
    struct buffer buffer = {0};
    struct bytes list;
    struct removed_entry first;
    bool ok = fatinspect_removed_read(fatbin, &buffer, &list, error) &&
              (!fatinspect_removed_next(&list, &first) || first.kind != REMOVED_SOURCE ||
               offer(naming, fatbin, (const char *)first.name.data, error));
    free(buffer.data);
    return ok;
}

static bool offer_symbol(uint64_t offset, const char *object, void *data, fatinspect_error **error)
{
    struct naming *naming = data;
    const fatinspect_fatbin *fatbin = fatinspect_file_fatbin_at(naming->file, offset);
    return !fatbin || offer(naming, fatbin, fatinspect_source_in_file_symbol(object).s, error);
}

static bool offer_module_id(const fatinspect_fatbin *fatbin, const char *id, void *naming,
                            fatinspect_error **error)
{
    return offer(naming, fatbin, fatinspect_source_in_module_id(id).s, error);
}

static bool find_names(struct naming *naming, fatinspect_error **error)
{
    const fatinspect_file *file = naming->file;
    FOR_EACH (image, file->list.images)
        if (!offer_identifier(naming, image, error))
            return false;
    FOR_EACH (fatbin, file->fatbins)
        if (!fatbin->image_count && !offer_removed(naming, fatbin, error))
            return false;
    fatinspect_error *cause = NULL;
    if (!fatinspect_module_ids_each(file, offer_module_id, naming, &cause) ||
        !fatinspect_elf_each_fatbin_symbol(&file->source, &file->layout, offer_symbol, naming,
                                           &cause))
        return PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", file->path));
    return !is_object(file) || !file->member || file->fatbins.count != 1 ||
           offer(naming, file->fatbins.items, base_name(file->member), error);
}

bool fatinspect_fatbin_stated_source(const fatinspect_fatbin *fatbin, const char **name,
                                     fatinspect_error **error)
{
    const fatinspect_file *file = fatbin->file;
    struct found_facts *found = file->found;
    pthread_mutex_lock(&found->lock);
    if (!found->sources) {
        struct naming naming = {file, .arena = &found->arena};
        naming.names =
            fatinspect_arena_alloc(naming.arena, file->fatbins.count, sizeof(char *), error);
        if (naming.names && find_names(&naming, error))
            found->sources = naming.names;
    }
    bool ok = found->sources != NULL;
    *name = ok ? found->sources[fatbin - file->fatbins.items] : NULL;
    pthread_mutex_unlock(&found->lock);
    return ok;
}
