/*
 * Reads the stack of a failed call, to find which kernel it was about and whether it was a launch.
 * The driver cannot show that: it gets the same calls for a launch as for a query, and before CUDA
 * 13 it is not told the kernel.
 */
#include "core/host/elf.h"
#include "core/host/elf_symbols.h"
#include "core/image/name.h"
#include "core/index/fatbin_kernels.h"
#include "trace/judge.h"

#include <inttypes.h>
#include <unistd.h>

/* The functions at some offsets of one file. */
struct lookup {
    struct judging *judging;
    uint64_t offsets[MOST_POINTERS];
    const char *names[MOST_POINTERS]; /* NULL where no symbol tells */
    size_t count;
    bool only_starts;
};

static bool keep_name(size_t index, bool is_start, const char *name, void *data,
                      fatinspect_error **error)
{
    struct lookup *lookup = data;
    return (lookup->only_starts && !is_start) ||
           (lookup->names[index] = fatinspect_arena_copy(&lookup->judging->arena, name, error));
}

/* A file that cannot be read only costs names. */
static bool look_up(struct lookup *lookup, const struct logged *file)
{
    struct judging *judging = lookup->judging;
    if (!file || insight_of(judging, file)->is_gone || !lookup->count)
        return true;
    fatinspect_error *cause = NULL;
    struct source source;
    struct layout layout = {0};
    struct host_reader host = {&source, &judging->options, &judging->arena, &layout};
    int fd = fatinspect_open_for_reading(text_of(file), &cause);
    if (fd >= 0 && fatinspect_source_of_fd(&source, fd, &cause) &&
        fatinspect_elf_read(&host, &cause))
        fatinspect_elf_functions_at(&source, &layout, lookup->offsets, lookup->count, keep_name,
                                    lookup, &cause);
    fatinspect_layout_release(&layout);
    if (fd >= 0)
        close(fd);
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY)
        return PASS_ON(judging->error, cause);
    fatinspect_error_free(cause);
    return true;
}

static struct logged_stack stack_of(const struct logged *failure)
{
    struct logged_stack stack = {0};
    memcpy(&stack, failure->text.data, MIN(failure->text.size, sizeof stack));
    return stack;
}

/* Such as "cudaLaunchKernel" or "__cudaGetKernel", but not the runtime's inner "cudart::...". */
static bool is_runtime_function(const char *name)
{
    name += strspn(name, "_");
    return starts_with(name, "cuda") && name[4] >= 'A' && name[4] <= 'Z';
}

static const char *find_runtime_caller(struct judging *judging, const struct logged_stack *stack)
{
    struct lookup lookup = {judging};
    /* A return address lies just past its call. */
    for (; lookup.count < MOST_CALLERS && stack->callers[lookup.count]; lookup.count++)
        lookup.offsets[lookup.count] = stack->callers[lookup.count] - 1;
    if (!look_up(&lookup, fatinspect_log_find(judging->log, stack->file, LOGGED_FILE)))
        return NULL;
    for (size_t i = 0; i < lookup.count; i++)
        if (lookup.names[i] && is_runtime_function(lookup.names[i]))
            return lookup.names[i];
    return "";
}

/* An old runtime can fail on a thousand fatbins from one place. */
const char *fatinspect_runtime_caller(struct judging *judging, const struct logged *failure)
{
    /* That call was watched itself, so it is not on the stack. */
    if (failure->key.variety == STAGE_QUESTION)
        return "cudaFuncGetAttributes";
    struct logged_stack stack = stack_of(failure);
    struct words key = fatinspect_words(
        "%" PRIx64, fatinspect_hash(&stack, offsetof(struct logged_stack, pointers)));
    void **slot = fatinspect_map_slot(&judging->caller_names, key.s, judging->error);
    if (slot && !*slot)
        *slot = (void *)find_runtime_caller(judging, &stack);
    return slot ? *slot : NULL;
}

/* The host's function for a kernel has the kernel's name, but marks a static one with an L. */
static bool is_function_for(struct judging *judging, const char *function, const char *kernel)
{
    const char *a = fatinspect_name_stable(function, &judging->arena, judging->error);
    const char *b = fatinspect_name_stable(kernel, &judging->arena, judging->error);
    if (!a || !b)
        return false;
    for (; *a && *a == *b; a++)
        b++;
    return equal(a + (*a == 'L' && is_digit(a[1])), b);
}

/* The runtime was given the address of the host's function, which thus lies on the stack. */
static bool find_on_stack(struct judging *judging, const struct logged *failure,
                          const struct code *code, const char **name)
{
    struct logged_stack stack = stack_of(failure);
    struct lookup lookup = {judging, .only_starts = true};
    for (; lookup.count < MOST_POINTERS && stack.pointers[lookup.count]; lookup.count++)
        lookup.offsets[lookup.count] = stack.pointers[lookup.count];
    if (!look_up(&lookup, fatinspect_log_find(judging->log, stack.file, LOGGED_FILE)))
        return false;
    for (size_t i = 0; i < lookup.count && !*name; i++) {
        const char *family =
            lookup.names[i]
                ? fatinspect_name_family(lookup.names[i], &judging->arena, judging->error)
                : NULL;
        FOR_EACH (kernel, code->kernels)
            if (family && equal(family, kernel->family) &&
                is_function_for(judging, lookup.names[i], kernel->name))
                *name = kernel->name;
    }
    return !*judging->error;
}

bool fatinspect_infer_kernel(struct judging *judging, const struct logged *failure)
{
    struct insight *kernel = insight_of(judging, failure->parent);
    const fatinspect_fatbin *fatbin = insight_of(judging, failure->parent->parent)->fatbin;
    const char *caller = fatinspect_runtime_caller(judging, failure);
    if (!caller || !fatbin || kernel->name)
        return caller != NULL;
    struct decoder decoder = {0};
    struct code code = {0};
    const char *name = NULL;
    bool ok = fatinspect_fatbin_name_kernels(fatbin, &decoder, &code, judging->error) &&
              (!is_about_one_kernel(caller) || find_on_stack(judging, failure, &code, &name));
    kernel->sibling_count = code.kernels.count;
    if (ok && name)
        ok = (kernel->name = fatinspect_arena_copy(&judging->arena, name, judging->error)) != NULL;
    else if (ok && code.kernels.count)
        ok = (kernel->example = fatinspect_arena_copy(&judging->arena, code.kernels.items->name,
                                                      judging->error)) != NULL;
    fatinspect_code_release(&code);
    fatinspect_decoder_release(&decoder);
    return ok;
}
