/* Predicts whether a file will work after it is precompiled. Nothing is compiled. */
#include "core/kernel/works.h"
#include "rewrite/precompile/plan.h"

#include <stdlib.h>

/* By fatbin: the unit whose cubin the device will load in its place. NULL on failure. */
static const struct unit **units_for(const struct plan *plan, const fatinspect_answer *answer,
                                     fatinspect_error **error)
{
    const fatinspect_file *file = answer->whole->file;
    const struct unit **units = calloc(file->fatbins.count, sizeof(struct unit *));
    if (!units)
        return allocated(NULL, error);
    FOR_EACH_UNIT (unit, plan) {
        if (fatinspect_target_fit(unit->addition.entry.target, answer->device->arch, 0) != FIT_YES)
            continue;
        units[fatinspect_fatbin_index(unit->fatbin)] = unit;
        FOR_EACH_INGREDIENT (ingredient, unit)
            units[fatinspect_fatbin_index(ingredient->image->fatbin)] = unit;
    }
    return units;
}

/* Turns the fitness with a driver that compiles anything into that with the cubins. */
static void count_cubins(fatinspect_answer *answer, const struct unit *const *units)
{
    struct file_answer *whole = answer->whole;
    struct fitness *running = &whole->running;
    const struct arch_facts *facts = answer->device->facts;
    bool any_left = false;
    running->oldest_driver = MAX(whole->toolkit_floor, facts ? facts->first_driver : 0);
    FOR_EACH (fatbin, whole->file->fatbins) {
        const fatinspect_answer *part = &whole->fatbins[fatinspect_fatbin_index(fatbin)];
        const struct unit *unit = units[fatinspect_fatbin_index(fatbin)];
        if (!decides(whole, fatbin) || !runs(part->verdict))
            continue;
        unsigned driver = part->oldest_driver;
        if (unit) {
            const struct program *ptxas = unit->compiler.ptxas;
            driver = fatinspect_toolkit_floor(MAX(part->toolkit, ptxas ? ptxas->release : 0));
            running->jit_size -= MIN(running->jit_size, part->jit_size);
        }
        any_left |= !unit && part->verdict == FATINSPECT_VERDICT_JIT &&
                    fatbin->role != FATINSPECT_ROLE_EMBEDDED;
        running->oldest_driver = MAX(running->oldest_driver, driver);
    }
    if (running->works == FATINSPECT_WORKS_AFTER_JIT && !running->jit_size && !any_left)
        running->works = FATINSPECT_WORKS_YES;
}

bool fatinspect_forecast(const fatinspect_file *file, const struct plan *plan,
                         const fatinspect_device *device, fatinspect_answer **answer,
                         fatinspect_error **error)
{
    *answer = fatinspect_file_answer(file, device, FATINSPECT_QUICK, error);
    if (!*answer || !plan || !plan->units || (device->jit & FATINSPECT_JIT_FORCED))
        return *answer != NULL;
    const struct unit **units = units_for(plan, *answer, error);
    bool is_open = false;
    bool stays_blocked = false;
    for (size_t i = 0; units && i < file->fatbins.count; i++) {
        const fatinspect_answer *part = &(*answer)->whole->fatbins[i];
        is_open |= units[i] && is_retargeted(units[i]);
        stays_blocked |= !units[i] && decides((*answer)->whole, &file->fatbins.items[i]) &&
                         (part->blockers & (DRIVER_BLOCKERS | BLOCKER(JIT_DISABLED))) &&
                         !(part->blockers & LACK_OF_CODE) && !is_intended(part);
    }
    if (stays_blocked) {
        free(units);
        return true;
    }
    is_open &= fatinspect_answer_works(*answer) < FATINSPECT_WORKS_NOT_NEEDED;
    fatinspect_device ideal = *device;
    ideal.driver = (struct driver){0};
    ideal.jit = 0;
    fatinspect_answer_free(*answer);
    *answer =
        units && !is_open ? fatinspect_file_answer(file, &ideal, FATINSPECT_QUICK, error) : NULL;
    if (*answer)
        count_cubins(*answer, units);
    free(units);
    return *answer || is_open;
}
