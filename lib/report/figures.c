#include "report/figures.h"

#include "core/kernel/launch.h"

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
