#include "core/image/code.h"

#include "core/image/name.h"
#include "core/target/occupancy.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

fatinspect_kernel *fatinspect_code_add_kernel(struct code *code, struct bytes name,
                                              const fatinspect_options *limits,
                                              fatinspect_error **error)
{
    if (name.size > limits->max_name_length) {
        (void)OVER_LIMIT(error, "a kernel's name", "max-name-length", limits->max_name_length);
        return NULL;
    }
    if (code->kernels.count >= limits->max_entries) {
        (void)OVER_LIMIT(error, "the number of kernels", "max-entries", limits->max_entries);
        return NULL;
    }
    fatinspect_kernel kernel = {0};
    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        kernel.properties[i] = -1;
    kernel.properties[FATINSPECT_KERNEL_NEEDS_CLUSTER] = 0;
    kernel.demangled = kernel.name =
        fatinspect_arena_string(&code->arena, name.data, name.size, error);
    if (!kernel.name ||
        !(kernel.family = fatinspect_name_family(kernel.name, &code->arena, error)) ||
        !PUSH(code->kernels, kernel, error))
        return NULL;
    return &code->kernels.items[code->kernels.count - 1];
}

/* A kernel starts with its name, so kernels can be ordered as strings are. */
void fatinspect_code_sort(struct code *code)
{
    SORT(code->kernels, fatinspect_compare_strings);
}

fatinspect_kernel *fatinspect_code_find(const struct code *code, const char *name)
{
    if (!code->kernels.count)
        return NULL;
    return bsearch(&name, code->kernels.items, code->kernels.count, sizeof(fatinspect_kernel),
                   fatinspect_compare_strings);
}

void fatinspect_code_release(struct code *code)
{
    free(code->kernels.items);
    fatinspect_arena_release(&code->arena);
    *code = (struct code){0};
}

void fatinspect_kernel_set_shape(fatinspect_kernel *kernel, fatinspect_property first,
                                 const uint32_t shape[3])
{
    for (size_t i = 0; i < 3; i++)
        kernel->properties[first + i] = shape[i];
}

int64_t fatinspect_shape_volume(const uint32_t shape[3])
{
    uint64_t area = MIN((uint64_t)shape[0] * shape[1], (uint64_t)INT32_MAX);
    return (int64_t)(area * shape[2]);
}

int64_t fatinspect_kernel_property(const fatinspect_kernel *kernel, fatinspect_property property)
{
    return (size_t)property < PROPERTY_COUNT ? kernel->properties[property] : -1;
}

bool fatinspect_kernel_parameter(const fatinspect_kernel *kernel, size_t index, uint32_t *offset,
                                 uint32_t *size)
{
    if (index >= kernel->parameter_count)
        return false;
    *offset = kernel->parameters[index].offset;
    *size = kernel->parameters[index].size;
    return true;
}

bool fatinspect_kernel_matches(const fatinspect_kernel *kernel, const char *pattern)
{
    const char *names[] = {kernel->name, kernel->demangled, kernel->family};
    char anywhere[1024];
    bool wild = strpbrk(pattern, "*?[") &&
                (size_t)snprintf(anywhere, sizeof anywhere, "*%s*", pattern) < sizeof anywhere;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasestr(names[i], pattern) || (wild && !fnmatch(anywhere, names[i], FNM_CASEFOLD)))
            return true;
    return false;
}

const char *fatinspect_kernel_name(const fatinspect_kernel *kernel)
{
    return kernel->name;
}

const char *fatinspect_kernel_demangled(const fatinspect_kernel *kernel)
{
    return kernel->demangled;
}

const char *fatinspect_kernel_family(const fatinspect_kernel *kernel)
{
    return kernel->family;
}

const fatinspect_image *fatinspect_kernel_image(const fatinspect_kernel *kernel)
{
    return kernel->image;
}

bool fatinspect_kernel_is_stub(const fatinspect_kernel *kernel)
{
    return kernel->is_stub;
}

const char *fatinspect_kernel_unresolved(const fatinspect_kernel *kernel)
{
    return kernel->unresolved;
}

/* All zero if it requires none. */
static void required_shape(const fatinspect_kernel *kernel, fatinspect_property first,
                           uint32_t shape[3])
{
    for (size_t i = 0; i < 3; i++)
        shape[i] = (uint32_t)MAX(kernel->properties[first + i], 0);
}

int64_t fatinspect_required_volume(const fatinspect_kernel *kernel, fatinspect_property first)
{
    uint32_t shape[3];
    required_shape(kernel, first, shape);
    return fatinspect_shape_volume(shape);
}

bool fatinspect_shape_is_demanding(const uint32_t shape[3], bool is_cluster)
{
    int64_t volume = fatinspect_shape_volume(shape);
    return is_cluster ? volume > LARGEST_CLUSTER
                      : volume > BLOCK_THAT_ALWAYS_FITS || shape[2] > DEEPEST_BLOCK;
}

bool fatinspect_kernel_is_demanding(const fatinspect_kernel *kernel)
{
    uint32_t block[3];
    uint32_t cluster[3];
    required_shape(kernel, FATINSPECT_KERNEL_BLOCK_X, block);
    required_shape(kernel, FATINSPECT_KERNEL_CLUSTER_X, cluster);
    return fatinspect_shape_is_demanding(block, false) ||
           fatinspect_shape_is_demanding(cluster, true);
}
