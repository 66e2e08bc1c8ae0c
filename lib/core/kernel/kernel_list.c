#include "core/kernel/kernel_list.h"

#include "core/image/name.h"
#include "core/kernel/label.h"

#include <stdlib.h>

static bool add_source(struct kernel_list *kernels, const char *source, fatinspect_error **error)
{
    size_t count = kernels->sources.count;
    kernels->unnamed_count += !source;
    return !source || (count && kernels->sources.items[count - 1] == source) ||
           PUSH(kernels->sources, source, error);
}

bool fatinspect_kernel_list_add(struct kernel_list *kernels, struct arena *arena,
                                const fatinspect_kernel *kernel, fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = kernel->image->fatbin;
    const char *source = NULL;
    if (kernels->last != fatbin) {
        kernels->fatbin_count++;
        kernels->last = fatbin;
        if (!fatinspect_fatbin_source(fatbin, 0, &source, error) ||
            !add_source(kernels, source, error))
            return false;
    }
    struct kernel_name copy = {fatinspect_arena_copy(arena, kernel->name, error),
                               fatinspect_arena_copy(arena, kernel->family, error)};
    return copy.name && copy.family && PUSH(kernels->names, copy, error);
}

bool fatinspect_kernel_list_add_name(struct kernel_list *kernels, struct kernel_name name,
                                     const char *source, fatinspect_error **error)
{
    return PUSH(kernels->names, name, error) && add_source(kernels, source, error);
}

void fatinspect_kernel_list_release(struct kernel_list *kernels)
{
    free(kernels->names.items);
    free(kernels->sources.items);
}

const struct kernel_name *fatinspect_kernel_list_keep(const struct kernel_list *kernels,
                                                      struct arena *arena, fatinspect_error **error)
{
    struct kernel_name *copy =
        fatinspect_arena_alloc(arena, kernels->names.count, sizeof *copy, error);
    return copy ? memcpy(copy, kernels->names.items, kernels->names.count * sizeof *copy) : NULL;
}

static bool write_short_list(fatinspect_gap *gap, struct arena *arena, fatinspect_error **error)
{
    const char *list = "";
    for (size_t i = 0; list && i < gap->kernel_count; i++) {
        const char *name = fatinspect_name_to_show(gap->kernels[i], arena, error);
        bool is_copy = false; /* of a kernel that is in several fatbins */
        for (size_t j = 0; j < i; j++)
            is_copy |= equal(gap->kernels[i], gap->kernels[j]);
        list = !name ? NULL
               : is_copy
                   ? list
                   : fatinspect_arena_printf(arena, error, "%s%s%s", list, i ? "; " : "", name);
    }
    return (gap->short_list = list) != NULL;
}

bool fatinspect_gap_finish(fatinspect_gap *gap, struct arena *arena, fatinspect_error **error)
{
    enum {
        LONGEST_SHORT_LIST = 6
    };
    size_t count = gap->source_count;
    if (count)
        qsort((void *)gap->sources, count, sizeof *gap->sources, fatinspect_compare_strings);
    gap->source_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || !equal(gap->sources[i], gap->sources[gap->source_count - 1]))
            gap->sources[gap->source_count++] = gap->sources[i];
    return !gap->kernel_count || gap->kernel_count > LONGEST_SHORT_LIST ||
           write_short_list(gap, arena, error);
}

const fatinspect_gap *fatinspect_kernel_list_group(const struct kernel_list *kernels,
                                                   struct arena *arena, fatinspect_error **error)
{
    size_t count = kernels->names.count;
    fatinspect_gap *gap = fatinspect_arena_alloc(arena, 1, sizeof *gap, error);
    const char **names = fatinspect_arena_alloc(arena, 2 * count, sizeof(const char *), error);
    if (!gap || !names)
        return NULL;
    *gap = (fatinspect_gap){"(no kernel names)", NULL, kernels->fatbin_count, count, names,
                            names + count};
    if (!count)
        return gap;
    for (size_t i = 0; i < count; i++) {
        gap->kernels[i] = kernels->names.items[i].name;
        gap->families[i] = kernels->names.items[i].family;
    }
    struct bytes stem = {0};
    if (!fatinspect_main_stem(gap->families, count, &stem, error))
        return NULL;
    bool mixed = bytes_order(fatinspect_family_stem(gap->families[0]),
                             fatinspect_family_stem(gap->families[count - 1])) != 0;
    gap->label = fatinspect_stem_label(stem, gap->families, count, arena, error);
    if (gap->label && mixed)
        gap->label = fatinspect_arena_printf(arena, error, "%s and others", gap->label);
    gap->sources = fatinspect_arena_alloc(arena, kernels->sources.count + 1, sizeof(char *), error);
    FOR_EACH (source, kernels->sources)
        if (gap->sources)
            gap->sources[gap->source_count++] = *source;
    gap->unnamed_count = kernels->unnamed_count;
    return gap->label && gap->sources && fatinspect_gap_finish(gap, arena, error) ? gap : NULL;
}

static bool add_gap(struct kernel_list *kernels, const fatinspect_gap *gap,
                    fatinspect_error **error)
{
    bool ok = true;
    kernels->fatbin_count += gap->fatbin_count;
    kernels->unnamed_count += gap->unnamed_count;
    for (size_t i = 0; ok && i < gap->source_count; i++)
        ok = PUSH(kernels->sources, gap->sources[i], error);
    for (size_t i = 0; ok && i < gap->kernel_count; i++)
        ok = PUSH(kernels->names, ((struct kernel_name){gap->kernels[i], gap->families[i]}), error);
    return ok;
}

const fatinspect_gap *fatinspect_gaps_merged(const fatinspect_answer *answer,
                                             fatinspect_intent least, struct arena *arena,
                                             fatinspect_error **error)
{
    struct kernel_list kernels = {0};
    bool ok = true;
    FOR_EACH (gap, answer->whole->gaps)
        if (ok && gap->answer->intent >= least && (is_excused(answer) || !is_excused(gap->answer)))
            ok = add_gap(&kernels, gap, error);
    const fatinspect_gap *merged = ok ? fatinspect_kernel_list_group(&kernels, arena, error) : NULL;
    fatinspect_kernel_list_release(&kernels);
    return merged;
}
