/* Lists the kernels that differ between two builds of a file. */
#include "core/image/name.h"
#include "core/index/known_libraries.h"
#include "core/kernel/catalog.h"
#include "core/kernel/stub.h"
#include "gate/diff.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

/* A list of the machine code that a file has for one kernel, with an item for each target. */
struct kernel_build {
    struct target target;
    struct figures figures;
    uint64_t devices; /* a bit for each that loads it */
    struct kernel_build *next;
};

static void keep_worst(struct figures *into, const struct figures *other)
{
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        bool is_larger = (uint32_t)other->values[i] > (uint32_t)into->values[i]; /* as -1 is */
        if (is_larger == (i < FATINSPECT_FIGURE_MAX_THREADS))
            into->values[i] = other->values[i];
    }
    into->code_hash = MAX(into->code_hash, other->code_hash);
    into->is_bounded &= other->is_bounded;
}

/* Where several fatbins have the kernel for one target, the worst of each figure counts. */
static bool add_build(struct kernel_build **list, struct kernel_build build, struct arena *arena,
                      fatinspect_error **error)
{
    while (*list && fatinspect_target_order((*list)->target, build.target) < 0)
        list = &(*list)->next;
    if (*list && fatinspect_target_order((*list)->target, build.target) == 0) {
        keep_worst(&(*list)->figures, &build.figures);
        (*list)->devices |= build.devices;
        return true;
    }
    struct kernel_build *added = fatinspect_arena_alloc(arena, 1, sizeof *added, error);
    if (added) {
        *added = build;
        added->next = *list;
        *list = added;
    }
    return added != NULL;
}

/* Sets the targets, figures and devices of `change`. False if no device sees a difference. */
static bool builds_differ(const struct kernel_build *before, const struct kernel_build *after,
                          fatinspect_change *change)
{
    change->devices = before->devices & after->devices;
    if (!change->devices ||
        (before->figures.code_hash == after->figures.code_hash &&
         memcmp(before->figures.values, after->figures.values, sizeof after->figures.values) == 0))
        return false;
    for (enum side side = BEFORE; side <= AFTER; side++) {
        const struct kernel_build *build = side == BEFORE ? before : after;
        change->sides[side] = build->figures;
        snprintf(change->targets[side], sizeof change->targets[side], "%.15s",
                 fatinspect_target_text(build->target).s);
    }
    return true;
}

struct comparison {
    struct file_pair *pair;
    enum side side;
    void *by_name; /* a tsearch() tree, by the name as it is */
    ARRAY(struct kernel_change *) kernels;
    struct arena arena;
    fatinspect_error **error;
};

static struct kernel_change *find_or_add(struct comparison *comparison,
                                         const fatinspect_kernel *kernel)
{
    fatinspect_error **error = comparison->error;
    struct arena *arena = &comparison->arena;
    struct kernel_change **found =
        tfind(&kernel->name, &comparison->by_name, fatinspect_compare_strings);
    if (found)
        return *found;
    struct kernel_change *known = fatinspect_arena_alloc(arena, 1, sizeof *known, error);
    bool ok = known && (known->name = fatinspect_arena_copy(arena, kernel->name, error)) &&
              (known->stable_name = fatinspect_name_stable(kernel->name, arena, error)) &&
              (known->family = fatinspect_arena_copy(arena, kernel->family, error)) &&
              PUSH(comparison->kernels, known, error) &&
              allocated(tsearch(known, &comparison->by_name, fatinspect_compare_strings), error) &&
              fatinspect_file_may_keep(kernel->image->fatbin->file, arena->total / 2, error);
    return ok ? known : NULL;
}

static bool is_linked_again(const fatinspect_catalog *catalog)
{
    for (size_t device = 0; device < catalog->device_count; device++)
        if (catalog->by_device[device].fatbin.links_again)
            return true;
    return false;
}

static void note_presence(struct presence *presence, const fatinspect_kernel *kernel)
{
    const fatinspect_catalog *catalog = kernel->catalog;
    for (size_t device = 0; device < catalog->device_count; device++) {
        if (catalog->by_device[device].fatbin.image != kernel->image || kernel->is_stub)
            continue;
        const fatinspect_answer *answer = fatinspect_kernel_answer(kernel, device);
        /* One that only waits for a link may load, and so can still be lost. */
        bool is_unlinked = answer->reason == FATINSPECT_REASON_NEEDS_LINKING;
        if (!runs(answer->verdict) && !is_unlinked)
            continue;
        presence->is_native_on |= (uint64_t)(answer->verdict != FATINSPECT_VERDICT_JIT) << device;
        presence->loads_on |= UINT64_C(1) << device;
        presence->works_on |= (uint64_t)(!is_unlinked && fatinspect_kernel_works(kernel)) << device;
    }
}

static bool note_build(struct comparison *comparison, struct presence *presence,
                       const fatinspect_kernel *kernel, const struct code *code)
{
    const struct file_pair *pair = comparison->pair;
    struct kernel_build build = {kernel->image->target};
    for (size_t device = 0; device < pair->device_count; device++)
        if (kernel->catalog->by_device[device].fatbin.image == kernel->image)
            build.devices |= UINT64_C(1) << device & pair->compared;
    if (!build.devices || build.target.kind != FATINSPECT_KIND_CUBIN)
        return true;
    build.figures =
        fatinspect_figures_of(kernel, code, pair->devices[__builtin_ctzll(build.devices)]->arch);
    return add_build(&presence->builds, build, &comparison->arena, comparison->error);
}

static bool count_catalog(const fatinspect_catalog *catalog, void *data)
{
    struct comparison *comparison = data;
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    /* An input of a link also has the kernels that nvlink removed as unused, which are no loss. */
    bool is_input = is_link_input(fatbin);
    if (is_input && !is_linked_again(catalog))
        return true;
    const char *source = NULL;
    if (!fatinspect_fatbin_source(fatbin, 0, &source, comparison->error))
        return false;
    for (size_t i = 0; i < reading_count(catalog); i++) {
        const struct code *code = &catalog->readings[i].code;
        if (fatinspect_catalog_error(catalog, i))
            return PASS_ON(comparison->error,
                           fatinspect_error_copy(fatinspect_catalog_error(catalog, i)));
        FOR_EACH (kernel, code->kernels) {
            if (fatinspect_is_empty_by_design(kernel->family))
                continue;
            struct kernel_change *known = find_or_add(comparison, kernel);
            if (!known)
                return false;
            struct presence *presence = &known->sides[comparison->side];
            known->source = source ? source : known->source;
            known->fatbin = source ? fatbin : known->fatbin;
            presence->is_there |= !is_input;
            note_presence(presence, kernel);
            if (!is_input && kernel->image && !note_build(comparison, presence, kernel, code))
                return false;
        }
    }
    return true;
}

static bool count_side(struct comparison *comparison, enum side side, unsigned flags)
{
    const struct file_pair *pair = comparison->pair;
    const fatinspect_file *file = side == BEFORE ? pair->before : pair->after;
    comparison->side = side;
    return !file || fatinspect_walk_all(file, pair->devices, pair->device_count,
                                        flags | HASH_CODE | FIND_OPEN_STACKS, count_catalog,
                                        comparison, comparison->error);
}

static int compare_by_family(const void *first, const void *second)
{
    const struct kernel_change *a = *(struct kernel_change *const *)first;
    const struct kernel_change *b = *(struct kernel_change *const *)second;
    int order = strcmp(a->family, b->family);
    order = order ? order : strcmp(a->stable_name, b->stable_name);
    return order ? order : strcmp(a->name, b->name);
}

static bool merge(struct comparison *comparison, struct kernel_change *into,
                  const struct kernel_change *copy)
{
    into->fatbin = into->source ? into->fatbin : copy->fatbin;
    into->source = into->source ? into->source : copy->source;
    into->name =
        copy->sides[AFTER].is_there && !into->sides[AFTER].is_there ? copy->name : into->name;
    for (enum side side = BEFORE; side <= AFTER; side++) {
        into->sides[side].is_there |= copy->sides[side].is_there;
        into->sides[side].loads_on |= copy->sides[side].loads_on;
        into->sides[side].is_native_on |= copy->sides[side].is_native_on;
        into->sides[side].works_on |= copy->sides[side].works_on;
        for (const struct kernel_build *build = copy->sides[side].builds; build;
             build = build->next)
            if (!add_build(&into->sides[side].builds, *build, &comparison->arena,
                           comparison->error))
                return false;
    }
    return true;
}

static bool keep_if_rebuilt(struct file_pair *pair, const struct kernel_change *kernel,
                            struct arena *arena, fatinspect_error **error)
{
    fatinspect_change change = {pair->after, .source = kernel->source, .fatbin = kernel->fatbin};
    for (const struct kernel_build *after = kernel->sides[AFTER].builds; after;
         after = after->next) {
        for (const struct kernel_build *before = kernel->sides[BEFORE].builds; before;
             before = before->next) {
            if (!builds_differ(before, after, &change))
                continue;
            bool has_names =
                change.kernel ||
                ((change.kernel = fatinspect_arena_copy(arena, kernel->name, error)) &&
                 (change.family = fatinspect_arena_copy(arena, kernel->family, error)) &&
                 (change.demangled = fatinspect_name_to_show(change.kernel, arena, error)));
            if (!has_names || !PUSH(pair->rebuilt, change, error))
                return false;
        }
    }
    return true;
}

static bool keep_if_changed(struct file_pair *pair, struct kernel_change kernel,
                            struct arena *arena, fatinspect_error **error)
{
    const struct presence *before = &kernel.sides[BEFORE];
    const struct presence *after = &kernel.sides[AFTER];
    uint64_t differing =
        (before->loads_on ^ after->loads_on) | (before->works_on ^ after->works_on);
    if (before->is_there == after->is_there && (!before->is_there || !(differing & pair->compared)))
        return true;
    return keep_copy(arena, &kernel.stable_name, error) && keep_copy(arena, &kernel.name, error) &&
           keep_copy(arena, &kernel.family, error) && PUSH(pair->changes, kernel, error);
}

bool fatinspect_find_kernel_changes(struct file_pair *pair, unsigned flags, struct arena *arena,
                                    fatinspect_error **error)
{
    struct comparison comparison = {pair, .error = error};
    bool ok = count_side(&comparison, BEFORE, flags) && count_side(&comparison, AFTER, flags);
    SORT(comparison.kernels, compare_by_family);
    struct kernel_change *const *kernels = comparison.kernels.items;
    for (size_t start = 0, end = 0; ok && start < comparison.kernels.count; start = end) {
        struct kernel_change kernel = *kernels[start];
        for (end++; ok && end < comparison.kernels.count &&
                    equal(kernel.stable_name, kernels[end]->stable_name);
             end++)
            ok = merge(&comparison, &kernel, kernels[end]);
        pair->fell_to_jit |= pair->compared & kernel.sides[BEFORE].is_native_on &
                             kernel.sides[AFTER].loads_on & ~kernel.sides[AFTER].is_native_on;
        ok = ok && keep_if_rebuilt(pair, &kernel, arena, error) &&
             keep_if_changed(pair, kernel, arena, error);
    }
    tdestroy(comparison.by_name, fatinspect_arena_keep);
    free(comparison.kernels.items);
    fatinspect_arena_release(&comparison.arena);
    return ok;
}
