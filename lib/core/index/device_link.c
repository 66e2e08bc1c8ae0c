/*
 * A file does not list the inputs of each device link, because the program builds that list when it
 * starts. The module ids list the inputs of all links in one sequence, in the order of the links.
 * If the ids do not show where a link ends, symbols are used. An input belongs to a linked fatbin
 * if only those two define some symbol.
 */
#include "core/index/device_link.h"

#include "core/index/image_symbols.h"
#include "core/index/module_ids.h"

#include <stdlib.h>

enum {
    /* Inputs whose link stays open are listed under each that it may be. Only a crafted file has
     * more such entries than this, and then no link's inputs are known. */
    MOST_OPEN_PLACES = 1 << 16
};

/* The name comes first, so these can be ordered as strings are. */
struct definition {
    const char *name;
    bool in_input;
    size_t index; /* of the input, or else of the link */
};

struct finder {
    const fatinspect_file *file;
    struct device_links *found;
    struct module_ids ids;
    ARRAY(struct definition) definitions;
};

void fatinspect_device_links_free(struct device_links *links)
{
    if (!links)
        return;
    FOR_EACH (link, links->links)
        free(link->inputs.items);
    free(links->links.items);
    free(links->inputs.items);
    free(links->places);
    free(links);
}

/* Without records, as in an object, any fatbin that has only cubins may be a link's output. */
static bool may_be_linked(const struct finder *finder, const fatinspect_fatbin *fatbin)
{
    if (fatbin->role != FATINSPECT_ROLE_REGISTERED)
        return false;
    if (finder->file->records_known)
        return fatbin->is_linked;
    for (size_t i = 0; i < fatbin->image_count; i++)
        if (fatbin->images[i].target.kind != FATINSPECT_KIND_CUBIN)
            return false;
    return finder->ids.sources.count || (!is_object(finder->file) && finder->file->has_relocatable);
}

static bool list_links(struct finder *finder, fatinspect_error **error)
{
    FOR_EACH (fatbin, finder->file->fatbins) {
        struct device_link link = {fatbin, .has_unseen_inputs = !finder->file->records_known};
        if (may_be_linked(finder, fatbin) && !PUSH(finder->found->links, link, error))
            return false;
    }
    return true;
}

/*
 * Without module ids to go by, every relocatable fatbin is an input, and their order says nothing.
 */
static bool list_inputs(struct finder *finder, fatinspect_error **error)
{
    struct device_links *found = finder->found;
    size_t last_link = found->links.count - 1;
    if (finder->ids.match_fatbins) {
        FOR_EACH (source, finder->ids.sources) {
            struct link_input input = {source->fatbin, 0, last_link, source->is_device_runtime};
            if (!PUSH(found->inputs, input, error))
                return false;
        }
        return true;
    }
    FOR_EACH (fatbin, finder->file->fatbins)
        if (fatbin->role == FATINSPECT_ROLE_RELOCATABLE &&
            !PUSH(found->inputs, ((struct link_input){fatbin, 0, last_link}), error))
            return false;
    return true;
}

/* An input belongs to no earlier link than the one before it, and no later one than the next. */
static bool narrow_by_order(const struct finder *finder)
{
    struct link_input *inputs = finder->found->inputs.items;
    const struct linked_source *sources = finder->ids.sources.items;
    size_t count = finder->ids.match_fatbins ? finder->found->inputs.count : 0;
    for (size_t i = 1; i < count; i++) {
        size_t earliest = inputs[i - 1].first_link + sources[i].starts_link;
        inputs[i].first_link = MAX(inputs[i].first_link, earliest);
        if (inputs[i].first_link > inputs[i].last_link)
            return false;
    }
    for (size_t i = count; i-- > 1;) {
        size_t latest = inputs[i].last_link - sources[i].starts_link;
        inputs[i - 1].last_link = MIN(inputs[i - 1].last_link, latest);
    }
    return true;
}

static bool add_definitions(struct finder *finder, const struct image_symbols *symbols,
                            struct definition owner, fatinspect_error **error)
{
    FOR_EACH (symbol, symbols->table.symbols) {
        owner.name = symbol->name;
        if ((symbol->is_kernel || serves_other_images(symbol)) &&
            !PUSH(finder->definitions, owner, error))
            return false;
    }
    return true;
}

static bool gather_definitions(struct finder *finder, fatinspect_error **error)
{
    const struct device_links *found = finder->found;
    const struct image_symbols *symbols;
    for (size_t i = 0; i < found->inputs.count; i++) {
        const fatinspect_fatbin *fatbin = found->inputs.items[i].fatbin;
        if (fatbin && (!fatinspect_fatbin_symbols(fatbin, &symbols, error) ||
                       (symbols && !add_definitions(finder, symbols,
                                                    (struct definition){NULL, true, i}, error))))
            return false;
    }
    /* A source may be in only some of a link's images. */
    for (size_t i = 0; i < found->links.count; i++) {
        const fatinspect_fatbin *linked = found->links.items[i].linked;
        for (size_t j = 0; j < MIN(linked->image_count, (size_t)MOST_SIBLINGS); j++)
            if (fatinspect_image_is_readable(&linked->images[j]) &&
                (!(symbols = fatinspect_image_symbols(&linked->images[j], error)) ||
                 !add_definitions(finder, symbols, (struct definition){NULL, false, i}, error)))
                return false;
    }
    SORT(finder->definitions, fatinspect_compare_strings);
    return true;
}

/* Given all definitions of one name. False if they contradict what is known. */
static bool narrow_by_name(struct device_links *found, const struct definition *definitions,
                           size_t count)
{
    const struct definition *in_input = NULL;
    const struct definition *in_link = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct definition **seen = definitions[i].in_input ? &in_input : &in_link;
        if (*seen && (*seen)->index != definitions[i].index)
            return true;
        *seen = &definitions[i];
    }
    if (!in_input || !in_link)
        return true;
    struct link_input *input = &found->inputs.items[in_input->index];
    if (in_link->index < input->first_link || in_link->index > input->last_link)
        return false;
    input->first_link = input->last_link = in_link->index;
    return true;
}

static bool narrow_by_symbols(const struct finder *finder)
{
    const struct definition *definitions = finder->definitions.items;
    size_t count = finder->definitions.count;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && equal(definitions[start].name, definitions[end].name))
            end++;
        if (!narrow_by_name(finder->found, definitions + start, end - start))
            return false;
    }
    return true;
}

static uint64_t open_places(const struct device_links *found)
{
    uint64_t count = 0;
    FOR_EACH (input, found->inputs)
        count += input->last_link - input->first_link;
    return count;
}

static bool assign_inputs(struct finder *finder, fatinspect_error **error)
{
    struct device_links *found = finder->found;
    bool consistent = narrow_by_order(finder);
    if (consistent && open_places(found)) {
        if (!gather_definitions(finder, error))
            return false;
        consistent = narrow_by_symbols(finder) && narrow_by_order(finder);
    }
    if (!consistent || open_places(found) > MOST_OPEN_PLACES) {
        found->inputs.count = 0;
        FOR_EACH (link, found->links)
            link->has_unseen_inputs = true;
    }
    return true;
}

static bool add_to_links(struct device_links *found, const struct link_input *input,
                         fatinspect_error **error)
{
    for (size_t i = input->first_link; i <= input->last_link; i++)
        if (!PUSH(found->links.items[i].inputs, input, error))
            return false;
    return true;
}

static bool fill_places(const struct finder *finder, fatinspect_error **error)
{
    struct device_links *found = finder->found;
    size_t count = finder->file->fatbins.count;
    found->places = allocated(calloc(count, sizeof *found->places), error);
    if (!found->places)
        return false;
    FOR_EACH (link, found->links)
        found->places[fatinspect_fatbin_index(link->linked)].output_of = link;
    FOR_EACH (input, found->inputs) {
        if (input->fatbin)
            found->places[fatinspect_fatbin_index(input->fatbin)].input = input;
        for (size_t i = input->first_link; !input->fatbin && i <= input->last_link; i++)
            found->links.items[i].has_unseen_inputs = true;
    }
    for (size_t i = 0; i < count; i++)
        if (found->places[i].input && !add_to_links(found, found->places[i].input, error))
            return false;
    return true;
}

static bool find_links(struct finder *finder, fatinspect_error **error)
{
    if (!fatinspect_module_ids_read(finder->file, &finder->ids, error) ||
        !list_links(finder, error))
        return false;
    if (!finder->found->links.count)
        return true;
    if (finder->file->records_known &&
        (!list_inputs(finder, error) || !assign_inputs(finder, error)))
        return false;
    return fill_places(finder, error);
}

const struct device_links *fatinspect_file_links(const fatinspect_file *file,
                                                 fatinspect_error **error)
{
    static const struct device_links none;
    if (!file->fatbins.count || !may_have_device_links(file))
        return &none;
    struct device_links *kept = atomic_load(&file->found->links);
    if (kept)
        return kept;

    struct finder finder = {file, allocated(calloc(1, sizeof *finder.found), error)};
    bool ok = finder.found && find_links(&finder, error);
    free(finder.ids.sources.items);
    free(finder.definitions.items);
    /* Another thread may have found the same meanwhile. */
    if (ok && atomic_compare_exchange_strong(&file->found->links, &kept, finder.found))
        return finder.found;
    fatinspect_device_links_free(finder.found);
    return kept;
}

const struct device_link *fatinspect_link_of(const struct device_links *links,
                                             const fatinspect_fatbin *fatbin)
{
    struct link_place place = place_of_fatbin(links, fatbin);
    return place.input && link_is_known(place.input) ? &links->links.items[place.input->first_link]
                                                     : place.output_of;
}

bool fatinspect_fatbin_linked_into(const fatinspect_fatbin *fatbin,
                                   const fatinspect_fatbin **linked, fatinspect_error **error)
{
    const struct device_links *links =
        given(fatbin && linked, error) ? fatinspect_file_links(fatbin->file, error) : NULL;
    if (!links)
        return false;
    const struct device_link *link = fatinspect_link_of(links, fatbin);
    *linked = link && link->linked != fatbin ? link->linked : NULL;
    return true;
}

void fatinspect_link_add_ptx(const struct device_link *link, struct target_set *set)
{
    struct target_set common = {0};
    bool is_first = true;
    FOR_EACH (input, link->inputs) {
        if ((*input)->is_device_runtime || !(*input)->fatbin)
            continue;
        struct target_set its = {0};
        fatinspect_target_set_add_fatbin(&its, (*input)->fatbin);
        struct target_set before = is_first ? its : common;
        common.count = 0;
        for (size_t i = 0; i < before.count; i++)
            if (before.items[i].kind == FATINSPECT_KIND_PTX &&
                fatinspect_target_set_has(&its, before.items[i]))
                common.items[common.count++] = before.items[i];
        is_first = false;
    }
    for (size_t i = 0; i < common.count; i++)
        fatinspect_target_set_add(set, common.items[i]);
}
