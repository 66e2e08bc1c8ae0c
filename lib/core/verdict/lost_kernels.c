/*
 * Finds the kernels that are lost because nvlink or the driver left an input out of a device link.
 * nvlink also removes kernels that no host code launches. Those do not count as lost.
 */
#include "core/index/fatbin_kernels.h"
#include "core/index/glance.h"
#include "core/index/image_symbols.h"
#include "core/verdict/relink.h"

#include <stdlib.h>

struct search {
    struct link_question question;
    struct link_outcome *outcome;
    struct decoder decoder;
    struct arena arena;
    bool loaded_known, linked_known;
    ARRAY(const char *)
    loaded, linked; /* sorted kernels: of the loaded code, of any linked image */
};

static size_t linked_image_count(const struct search *search)
{
    return MIN(search->question.link->linked->image_count, (size_t)MOST_SIBLINGS);
}

static bool is_in_some_linked_image(const struct search *search, const fatinspect_fatbin *input)
{
    for (size_t i = 0; i < linked_image_count(search); i++)
        if (fatinspect_nvlink_takes(input, search->question.link->linked->images[i].target, false))
            return true;
    return false;
}

static bool has_name(const char *const *names, size_t count, const char *name)
{
    return count && bsearch(&name, names, count, sizeof name, fatinspect_compare_strings);
}

#define HAS_NAME(names, name) has_name((names).items, (names).count, name)

static bool add_kernels(struct search *search, const fatinspect_image *image, bool is_loaded,
                        fatinspect_error **error)
{
    if (!image || !fatinspect_image_is_readable(image))
        return true;
    const struct image_symbols *symbols = fatinspect_image_symbols(image, error);
    if (!symbols)
        return false;
    FOR_EACH (name, symbols->kernels)
        if (!(is_loaded ? PUSH(search->loaded, *name, error) : PUSH(search->linked, *name, error)))
            return false;
    return true;
}

static bool list_linked_kernels(struct search *search, fatinspect_error **error)
{
    if (search->linked_known)
        return true;
    for (size_t i = 0; i < linked_image_count(search); i++)
        if (!add_kernels(search, &search->question.link->linked->images[i], false, error))
            return false;
    SORT(search->linked, fatinspect_compare_strings);
    return search->linked_known = true;
}

/* A linked cubin can be large, and its front has the names. */
static bool add_loaded_cubin(struct search *search, const fatinspect_image *cubin,
                             fatinspect_error **error)
{
    struct glance glance = {0};
    bool ok = fatinspect_image_glance(cubin, &search->decoder, GLANCE_KERNELS, &glance, error);
    FOR_EACH (name, glance.front.kernels) {
        const char *copy = ok ? fatinspect_arena_copy(&search->arena, *name, error) : NULL;
        ok = copy && PUSH(search->loaded, copy, error);
    }
    fatinspect_glance_release(&glance);
    return ok;
}

static bool list_loaded_kernels(struct search *search, fatinspect_error **error)
{
    if (search->loaded_known)
        return true;
    const fatinspect_image *module = search->outcome->module.image;
    bool ok = module && module->target.kind == FATINSPECT_KIND_CUBIN &&
                      fatinspect_image_is_readable(module)
                  ? add_loaded_cubin(search, module, error)
                  : add_kernels(search, module, true, error);
    FOR_EACH (input, search->question.link->inputs)
        if (ok && search->outcome->use == LINKS_AGAIN && link_is_known(*input))
            ok = add_kernels(search,
                             fatinspect_link_choose(search->question, (*input)->fatbin).image, true,
                             error);
    SORT(search->loaded, fatinspect_compare_strings);
    return search->loaded_known = ok;
}

/* A template may be in a linked image thanks to another input, so templates do not count. */
static bool shows_in_linked_images(const struct search *search, const fatinspect_fatbin *input,
                                   const struct image_symbols *symbols)
{
    bool has_lto = false;
    for (size_t i = 0; i < input->image_count; i++)
        has_lto |= input->images[i].target.kind == FATINSPECT_KIND_LTO_IR;
    FOR_EACH (symbol, symbols->table.symbols)
        if (symbol->is_kernel && (symbol->scope != SCOPE_WEAK || has_lto) &&
            HAS_NAME(search->linked, symbol->name))
            return true;
    return false;
}

/*
 * With `beyond_linked`, only kernels that are in no linked image count: the linked fatbin speaks
 * for the others.
 */
static bool add_lost(struct search *search, const fatinspect_fatbin *input,
                     const struct image_symbols *symbols, bool beyond_linked,
                     fatinspect_error **error)
{
    if (!symbols->kernels.count)
        return true;
    if (!list_loaded_kernels(search, error))
        return false;
    bool all_loaded = true;
    FOR_EACH (name, symbols->kernels)
        all_loaded &= HAS_NAME(search->loaded, *name);
    if (all_loaded)
        return true;
    if (!list_linked_kernels(search, error))
        return false;
    bool was_linked =
        is_in_some_linked_image(search, input) || shows_in_linked_images(search, input, symbols);
    FOR_EACH (name, symbols->kernels) {
        bool is_lost = HAS_NAME(search->linked, *name) ? !beyond_linked : !was_linked;
        if (is_lost && !HAS_NAME(search->loaded, *name) &&
            !PUSH(search->outcome->lost, ((struct lost_kernel){*name, input}), error))
            return false;
    }
    return true;
}

static bool may_be_left_out(const struct search *search, const struct link_input *input)
{
    const struct link_outcome *outcome = search->outcome;
    if (outcome->use == LOADS_NOTHING || !link_is_known(input))
        return !is_in_some_linked_image(search, input->fatbin);
    if (outcome->use == LINKS_AGAIN)
        return !fatinspect_link_choose(search->question, input->fatbin).image;
    return !fatinspect_nvlink_takes(input->fatbin, outcome->module.image->target, false);
}

static int compare_lost(const void *first, const void *second)
{
    const struct lost_kernel *a = first;
    const struct lost_kernel *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : ORDER(a->owner, b->owner);
}

/* LTO-IR cannot be read, so what such an input held is known only from the linked images. */
static bool add_lost_in_lto(struct search *search, const fatinspect_fatbin *owner,
                            fatinspect_error **error)
{
    struct link_outcome *outcome = search->outcome;
    if (!list_loaded_kernels(search, error) || !list_linked_kernels(search, error))
        return false;
    size_t owned = outcome->lost.count;
    FOR_EACH (name, search->linked) {
        struct lost_kernel kernel = {*name, owner};
        bool is_owned = owned && bsearch(&kernel, outcome->lost.items, owned, sizeof kernel,
                                         fatinspect_compare_strings);
        if (!is_owned && !HAS_NAME(search->loaded, *name) && !PUSH(outcome->lost, kernel, error))
            return false;
    }
    SORT(outcome->lost, compare_lost);
    return true;
}

static bool read_runtime(struct search *search, fatinspect_error **error)
{
    const struct image_symbols **runtime = &search->outcome->runtime;
    FOR_EACH (input, search->question.link->inputs)
        if (!*runtime && (*input)->is_device_runtime &&
            !fatinspect_fatbin_symbols((*input)->fatbin, runtime, error))
            return false;
    return true;
}

bool fatinspect_link_has_runtime_kernel(const struct link_outcome *outcome, const char *name)
{
    return outcome->runtime && HAS_NAME(outcome->runtime->kernels, name);
}

/* The device runtime's kernels may be all that is left in a linked image. */
static bool note_if_all_lost(struct search *search, fatinspect_error **error)
{
    if (!read_runtime(search, error))
        return false;
    search->outcome->lost_all = true;
    FOR_EACH (name, search->loaded)
        search->outcome->lost_all &= fatinspect_link_has_runtime_kernel(search->outcome, *name);
    return true;
}

static bool search_inputs(struct search *search, fatinspect_error **error)
{
    struct link_outcome *outcome = search->outcome;
    const fatinspect_fatbin *unread = NULL;
    FOR_EACH (item, search->question.link->inputs) {
        const struct link_input *input = *item;
        const struct image_symbols *symbols;
        unread = fatinspect_next_cheapest(input->fatbin, NULL) ? unread : input->fatbin;
        bool may_lose = may_be_left_out(search, input);
        if (may_lose &&
            !fatinspect_fatbin_has_kernels(input->fatbin, &search->decoder, &may_lose, error))
            return false;
        if (!may_lose)
            continue;
        bool beyond_linked = outcome->use == LOADS_NOTHING || !link_is_known(input);
        if (!fatinspect_fatbin_symbols(input->fatbin, &symbols, error) ||
            (symbols && !add_lost(search, input->fatbin, symbols, beyond_linked, error)))
            return false;
        unread = symbols ? unread : input->fatbin;
    }
    SORT(outcome->lost, compare_lost);
    if (outcome->use == LOADS_NOTHING)
        return read_runtime(search, error);
    if (outcome->use == LINKS_AGAIN)
        return !unread || add_lost_in_lto(search, search->question.link->linked, error);
    if (outcome->lost.count && !note_if_all_lost(search, error))
        return false;
    /* Precompiling links what the driver would, so it leaves LTO-IR out too. */
    return !unread || !outcome->module.image->made_by || add_lost_in_lto(search, unread, error);
}

bool fatinspect_link_find_lost(struct link_question question, struct link_outcome *outcome,
                               fatinspect_error **error)
{
    struct search search = {question, outcome};
    bool ok = search_inputs(&search, error);
    fatinspect_decoder_release(&search.decoder);
    fatinspect_arena_release(&search.arena);
    free(search.loaded.items);
    free(search.linked.items);
    return ok;
}

const struct lost_kernel *fatinspect_link_lost_kernel(const struct link_outcome *outcome,
                                                      const char *name,
                                                      const fatinspect_fatbin *owner)
{
    struct lost_kernel wanted = {name, owner};
    if (!outcome->lost.count)
        return NULL;
    const struct lost_kernel *own =
        bsearch(&wanted, outcome->lost.items, outcome->lost.count, sizeof wanted, compare_lost);
    return own ? own
               : bsearch(&wanted, outcome->lost.items, outcome->lost.count, sizeof wanted,
                         fatinspect_compare_strings);
}
