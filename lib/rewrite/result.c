#include "rewrite/result.h"

#include <stdlib.h>
#include <string.h>

#define OUTCOME(name) FATINSPECT_SLIM_OUTCOME_##name

static void free_results(struct results *all)
{
    FOR_EACH (slimmed, all->list) {
        free((*slimmed)->parts.items);
        fatinspect_error_free((*slimmed)->own_error);
    }
    free(all->list.items);
    free(all->warnings.items);
    free(all->compilers.items);
    free(all->outcomes.items);
    fatinspect_arena_release(&all->arena);
    free(all);
}

fatinspect_slimmed *fatinspect_slimmed_new(const fatinspect_slimmed *relative, const char *path,
                                           fatinspect_error **error)
{
    struct results *all = relative ? relative->all : allocated(calloc(1, sizeof *all), error);
    fatinspect_slimmed *slimmed =
        all ? fatinspect_arena_alloc(&all->arena, 1, sizeof *slimmed, error) : NULL;
    if (slimmed)
        *slimmed = (fatinspect_slimmed){fatinspect_arena_copy(&all->arena, path, error),
                                        .outcome = OUTCOME(UNCHANGED), .all = all};
    if (slimmed && slimmed->path && PUSH(all->list, slimmed, error))
        return slimmed;
    if (all && !relative)
        free_results(all);
    return NULL;
}

void fatinspect_slimmed_free(fatinspect_slimmed *slimmed)
{
    if (slimmed)
        free_results(slimmed->all);
}

void fatinspect_slimmed_reset(fatinspect_slimmed *slimmed)
{
    slimmed->new_size = slimmed->old_size;
    slimmed->needed_driver = 0;
    slimmed->is_estimate = false;
    memset(slimmed->amounts, 0, sizeof slimmed->amounts);
}

bool fatinspect_slimmed_stays(fatinspect_slimmed *slimmed, fatinspect_error *cause,
                              fatinspect_error **error)
{
    fatinspect_status code = fatinspect_error_code(cause);
    if (code == FATINSPECT_NO_MEMORY || code == FATINSPECT_STOPPED ||
        code == FATINSPECT_INVALID_ARGUMENT)
        return PASS_ON(error, cause);
    const char *why = fatinspect_error_after_path(cause, slimmed->path);
    slimmed->note = fatinspect_arena_copy(&slimmed->all->arena,
                                          why ? why : fatinspect_error_message(cause), error);
    slimmed->outcome = code == FATINSPECT_UNSUPPORTED ? OUTCOME(UNSAFE) : OUTCOME(FAILED);
    slimmed->parts.count = 0;
    fatinspect_slimmed_reset(slimmed);
    if (slimmed->outcome == OUTCOME(FAILED) && !slimmed->own_error)
        slimmed->error = slimmed->own_error =
            why ? cause : fatinspect_error_wrap(cause, NO_OFFSET, "%s", slimmed->path);
    else
        fatinspect_error_free(cause);
    return slimmed->note != NULL;
}

void fatinspect_slimmed_sum_up(fatinspect_slimmed *slimmed)
{
    FOR_EACH (item, slimmed->parts) {
        const fatinspect_slimmed *part = *item;
        if (!is_changed(slimmed))
            slimmed->outcome =
                is_changed(part) ? part->outcome : MAX(slimmed->outcome, part->outcome);
        slimmed->error = slimmed->error ? slimmed->error : part->error;
        slimmed->new_size += part->new_size;
        slimmed->new_size -= MIN(slimmed->new_size, part->old_size);
        for (size_t i = 0; i < AMOUNT_COUNT; i++)
            slimmed->amounts[i] += part->amounts[i];
        slimmed->closed_saving += part->closed_saving;
        slimmed->needed_driver = MAX(slimmed->needed_driver, part->needed_driver);
        slimmed->is_estimate |= part->is_estimate;
    }
}

const char *fatinspect_slim_outcome_name(fatinspect_slim_outcome outcome)
{
    static const char *const names[] = {"slimmed", "unchanged", "closed",
                                        "unsafe",  "failed",    "precompiled"};
    return NAME_IN(names, outcome);
}

const fatinspect_slimmed *fatinspect_slimmed_part(const fatinspect_slimmed *slimmed, size_t index)
{
    return index < slimmed->parts.count ? slimmed->parts.items[index] : NULL;
}

const char *fatinspect_slimmed_path(const fatinspect_slimmed *slimmed)
{
    return slimmed->path;
}

fatinspect_slim_outcome fatinspect_slimmed_outcome(const fatinspect_slimmed *slimmed)
{
    return slimmed->outcome;
}

const char *fatinspect_slimmed_note(const fatinspect_slimmed *slimmed)
{
    return slimmed->note;
}

const fatinspect_error *fatinspect_slimmed_error(const fatinspect_slimmed *slimmed)
{
    return slimmed->error;
}

uint64_t fatinspect_slimmed_old_size(const fatinspect_slimmed *slimmed)
{
    return slimmed->old_size;
}

uint64_t fatinspect_slimmed_new_size(const fatinspect_slimmed *slimmed)
{
    return slimmed->new_size;
}

uint64_t fatinspect_slimmed_closed_saving(const fatinspect_slimmed *slimmed)
{
    return slimmed->closed_saving;
}

bool fatinspect_slimmed_is_estimate(const fatinspect_slimmed *slimmed)
{
    return slimmed->is_estimate;
}

unsigned fatinspect_slimmed_needed_driver(const fatinspect_slimmed *slimmed)
{
    return slimmed->needed_driver;
}

const char *fatinspect_slimmed_warning(const fatinspect_slimmed *slimmed, size_t index)
{
    return index < slimmed->all->warnings.count ? slimmed->all->warnings.items[index] : NULL;
}

uint64_t fatinspect_slimmed_amount(const fatinspect_slimmed *slimmed, fatinspect_amount amount)
{
    return (size_t)amount < AMOUNT_COUNT ? slimmed->amounts[amount] : 0;
}

const char *fatinspect_slimmed_compiler(const fatinspect_slimmed *slimmed, size_t index)
{
    return index < slimmed->all->compilers.count ? slimmed->all->compilers.items[index] : NULL;
}

const fatinspect_outcome *fatinspect_slimmed_works(const fatinspect_slimmed *slimmed, size_t device)
{
    return device < slimmed->all->outcomes.count ? &slimmed->all->outcomes.items[device] : NULL;
}
