#include "report/figures.h"

#include "core/kernel/launch.h"

#include <stdio.h>

static int32_t narrow(int64_t value)
{
    return (int32_t)MIN(value, INT32_MAX);
}

struct figures fatinspect_figures_of(const fatinspect_kernel *kernel, const struct code *code,
                                     unsigned arch)
{
    const int64_t *properties = kernel->properties;
    int32_t stack = kernel->has_open_stack ? -1 : narrow(properties[FATINSPECT_KERNEL_STACK]);
    struct occupancy occupancy;
    bool is_settled = fatinspect_kernel_occupancy(kernel, code, arch, &occupancy);
    return (struct figures){
        {narrow(properties[FATINSPECT_KERNEL_CODE_SIZE]),
         narrow(properties[FATINSPECT_KERNEL_REGISTERS]),
         stack < 0 ? -1 : narrow((int64_t)stack + narrow(properties[FATINSPECT_KERNEL_LOCAL])),
         narrow((int64_t)fatinspect_own_shared(kernel, code)),
         is_settled ? (int32_t)occupancy.max_threads : -1,
         is_settled ? (int32_t)occupancy.blocks_per_sm : -1},
        kernel->code_hash,
        properties[FATINSPECT_KERNEL_MAX_THREADS] > 0 || properties[FATINSPECT_KERNEL_BLOCK_X] > 0};
}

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

bool fatinspect_builds_add(struct kernel_build **list, struct kernel_build build,
                           struct arena *arena, fatinspect_error **error)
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

bool fatinspect_builds_differ(const struct kernel_build *before, const struct kernel_build *after,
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

const char *fatinspect_figure_name(fatinspect_figure figure)
{
    static const char *const names[FIGURE_COUNT] = {"code_size", "registers",   "stack",
                                                    "shared",    "max_threads", "blocks_per_sm"};
    return (size_t)figure < FIGURE_COUNT ? names[figure] : NULL;
}

const fatinspect_file *fatinspect_change_file(const fatinspect_change *change)
{
    return change->file;
}

const char *fatinspect_change_kernel(const fatinspect_change *change)
{
    return change->kernel;
}

const char *fatinspect_change_demangled(const fatinspect_change *change)
{
    return change->demangled;
}

const char *fatinspect_change_source(const fatinspect_change *change)
{
    return change->source;
}

const char *fatinspect_change_old_target(const fatinspect_change *change)
{
    return change->targets[BEFORE];
}

const char *fatinspect_change_new_target(const fatinspect_change *change)
{
    return change->targets[AFTER];
}

int64_t fatinspect_change_old(const fatinspect_change *change, fatinspect_figure figure)
{
    return (size_t)figure < FIGURE_COUNT ? change->sides[BEFORE].values[figure] : -1;
}

int64_t fatinspect_change_new(const fatinspect_change *change, fatinspect_figure figure)
{
    return (size_t)figure < FIGURE_COUNT ? change->sides[AFTER].values[figure] : -1;
}
