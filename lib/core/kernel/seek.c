#include "core/kernel/seek.h"

#include "core/base/map.h"
#include "core/image/name.h"
#include "core/kernel/catalog.h"

#include <stdlib.h>

struct search {
    const fatinspect_answer *answer;
    struct map by_name;
    bool *is_wanted; /* by fatbin */
    bool wants_all;
    fatinspect_error *cause;
};

static const fatinspect_answer *answer_of(const struct search *search,
                                          const fatinspect_fatbin *fatbin)
{
    return fatinspect_answer_fatbin(search->answer, fatinspect_fatbin_index(fatbin));
}

static bool is_wanted(const fatinspect_fatbin *fatbin, const void *data)
{
    const struct search *search = data;
    return search->wants_all || search->is_wanted[fatinspect_fatbin_index(fatbin)];
}

/* The file's answer for a fatbin knows the intent of a gap, which the catalog's does not. */
static fatinspect_answer answer_for_kernel(const struct search *search,
                                           const fatinspect_kernel *kernel)
{
    const fatinspect_answer *of_fatbin = answer_of(search, kernel->image->fatbin);
    fatinspect_answer answer = *fatinspect_kernel_answer(kernel, 0);
    if (answer.verdict == of_fatbin->verdict)
        return *of_fatbin;
    answer.device = of_fatbin->device;
    answer.fatbin = of_fatbin->fatbin;
    answer.damage = NULL;
    answer.undefined_symbol = NULL;
    return answer;
}

static int merit(const fatinspect_answer *answer, bool is_stub)
{
    return runs(answer->verdict) ? 3 - is_stub : answer->verdict == FATINSPECT_VERDICT_UNKNOWN;
}

static void offer(const struct search *search, struct sought_kernel *sought,
                  const fatinspect_kernel *kernel)
{
    const fatinspect_fatbin *fatbin = kernel->image->fatbin;
    fatinspect_answer answer = answer_for_kernel(search, kernel);
    bool is_better = !sought->is_found ||
                     merit(&answer, kernel->is_stub) > merit(&sought->answer, sought->is_stub);
    if (sought->fatbin ? sought->fatbin != fatbin : !is_better)
        return;
    sought->is_found = true;
    sought->is_stub = kernel->is_stub && runs(answer.verdict);
    sought->answer = answer;
    sought->answer.fatbin = fatbin;
}

static bool receive(const fatinspect_catalog *catalog, void *data)
{
    struct search *search = data;
    struct arena names = {0};
    for (size_t i = 0; i < reading_count(catalog); i++) {
        FOR_EACH (kernel, catalog->readings[i].code.kernels) {
            bool counts = search->is_wanted[fatinspect_fatbin_index(catalog->fatbin)]
                              ? fatinspect_kernel_is_primary(kernel, 0)
                              : fatinspect_kernel_counts(kernel, 0);
            const char *name =
                counts ? fatinspect_name_stable(kernel->name, &names, &search->cause) : NULL;
            for (struct sought_kernel *sought = name ? fatinspect_map_find(&search->by_name, name)
                                                     : NULL;
                 sought; sought = sought->next_of_name)
                offer(search, sought, kernel);
        }
    }
    fatinspect_arena_release(&names);
    return !search->cause;
}

static bool add(struct search *search, struct sought_kernel *sought)
{
    if (sought->fatbin)
        sought->answer = *answer_of(search, sought->fatbin);
    if (!sought->name) {
        sought->is_found = sought->fatbin != NULL;
        return true;
    }
    const char *name =
        fatinspect_name_stable(sought->name, &search->by_name.entries, &search->cause);
    void **slot = name ? fatinspect_map_slot(&search->by_name, name, &search->cause) : NULL;
    if (!slot)
        return false;
    sought->next_of_name = *slot;
    *slot = sought;
    if (sought->fatbin)
        search->is_wanted[fatinspect_fatbin_index(sought->fatbin)] = true;
    search->wants_all |= !sought->fatbin;
    return true;
}

bool fatinspect_seek_kernels(const fatinspect_answer *answer, struct sought_kernel *kernels,
                             size_t count, fatinspect_error **error)
{
    const fatinspect_file *file = answer->whole->file;
    struct search search = {answer};
    search.is_wanted = allocated(calloc(file->fatbins.count + 1, sizeof(bool)), &search.cause);
    bool ok = search.is_wanted != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = add(&search, &kernels[i]);
    ok = ok && fatinspect_walk_wanted(file, &answer->device, 1, 0, is_wanted, receive, &search,
                                      &search.cause);
    for (size_t i = 0; ok && i < count; i++)
        if (kernels[i].is_found)
            kernels[i].fatbin = kernels[i].answer.fatbin;
    fatinspect_map_release(&search.by_name);
    free(search.is_wanted);
    return ok || PASS_ON(error, search.cause);
}
