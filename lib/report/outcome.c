#include "report/outcome.h"

#include "core/base/map.h"
#include "core/base/options.h"
#include "core/kernel/bundle_answer.h"
#include "package/scan.h"

#include <inttypes.h>
#include <stdlib.h>

static struct fitness worse_of(struct fitness a, struct fitness b)
{
    struct fitness worse = {fatinspect_works_worse(a.works, b.works),
                            .intent = MAX(a.intent, b.intent)};
    if (does_work(worse.works)) {
        worse.oldest_driver = MAX(a.oldest_driver, b.oldest_driver);
        worse.jit_size = a.jit_size + b.jit_size;
    }
    return worse;
}

static struct words variant_of(const fatinspect_outcome *file)
{
    uint64_t hash = file->file->variant;
    return hash ? fatinspect_words("%" PRIx64, hash) : (struct words){""};
}

/* Where another build of a file has machine code, the package need not compile this one. */
static bool add_up_files(fatinspect_outcome *package, fatinspect_error **error)
{
    struct map native_builds = {0};
    bool needs_jit = false;
    bool ok = true;
    for (size_t i = 0; i < package->part_count; i++)
        needs_jit |= package->parts[i].facts.works == FATINSPECT_WORKS_AFTER_JIT;
    for (size_t i = 0; ok && needs_jit && i < package->part_count; i++)
        if (package->parts[i].facts.works == FATINSPECT_WORKS_YES &&
            *variant_of(&package->parts[i]).s)
            ok = fatinspect_map_set(&native_builds, variant_of(&package->parts[i]).s, package,
                                    error);
    package->facts = (struct fitness){FATINSPECT_WORKS_NOT_NEEDED};
    for (size_t i = 0; i < package->part_count; i++) {
        struct fitness facts = package->parts[i].facts;
        if (facts.works == FATINSPECT_WORKS_AFTER_JIT &&
            fatinspect_map_find(&native_builds, variant_of(&package->parts[i]).s))
            facts =
                (struct fitness){FATINSPECT_WORKS_YES, facts.oldest_driver, .intent = facts.intent};
        package->facts = worse_of(package->facts, facts);
    }
    fatinspect_map_release(&native_builds);
    return ok;
}

/*
 * The next older driver that some files of a package need; or 0, unless all files that need a newer
 * one are named for a CUDA version or an arch.
 */
static unsigned older_driver_to_try(const fatinspect_outcome *package)
{
    unsigned older = 0;
    for (size_t i = 0; i < package->part_count; i++)
        if (package->parts[i].facts.oldest_driver < package->facts.oldest_driver)
            older = MAX(older, package->parts[i].facts.oldest_driver);
    for (size_t i = 0; older && i < package->part_count; i++)
        if (package->parts[i].facts.oldest_driver > older && !package->parts[i].file->variant)
            return 0;
    return older;
}

/* A package with a build for each CUDA version may work with an older driver than some of them. */
static bool lower_driver(fatinspect_outcome *package, fatinspect_device device,
                         fatinspect_error **error)
{
    if (!older_driver_to_try(package))
        return true;
    size_t size = package->part_count * sizeof *package;
    fatinspect_outcome trial = *package;
    bool ok =
        (trial.parts = allocated(malloc(size), error)) && memcpy(trial.parts, package->parts, size);
    for (unsigned older; ok && trial.facts.works == package->facts.works &&
                         (older = older_driver_to_try(&trial));) {
        device.driver = fatinspect_driver_of_cuda(older);
        for (fatinspect_outcome *part = trial.parts; ok && part < trial.parts + trial.part_count;
             part++) {
            if (part->facts.oldest_driver <= older)
                continue;
            fatinspect_answer *answer =
                fatinspect_file_answer(part->file, &device, FATINSPECT_QUICK, error);
            ok = answer != NULL;
            part->facts = answer ? fatinspect_fitness_of(answer) : part->facts;
            fatinspect_answer_free(answer);
        }
        ok = ok && add_up_files(&trial, error);
        if (!ok || trial.facts.works != package->facts.works || trial.facts.oldest_driver > older)
            break;
        package->facts.oldest_driver = trial.facts.oldest_driver;
    }
    free(trial.parts);
    return ok;
}

/* `package` has room for the files of its bundle, and `judged` has an item for each. */
static bool judge_package(fatinspect_outcome *package, const fatinspect_bundle *bundle,
                          const struct judged_file *judged, fatinspect_error **error)
{
    const fatinspect_device *device = NULL;
    FOR_EACH (file, bundle->files) {
        if ((*file)->hidden_by)
            continue;
        const struct judged_file *found = &judged[file - bundle->files.items];
        device = found->file ? found->device : device;
        package->parts[package->part_count++] =
            (fatinspect_outcome){found->file ? found->facts : UNSURE_FITNESS, (*file)->path, *file};
    }
    return add_up_files(package, error) && (!device || lower_driver(package, *device, error));
}

static fatinspect_outcome *outcome_of(const fatinspect_scan *scan, const struct judged_file *judged,
                                      size_t file_count, fatinspect_error **error)
{
    size_t part_count = scan->bundles.bundles.count;
    FOR_EACH (file, scan->found.files)
        part_count += (*file)->error != NULL;
    fatinspect_outcome *whole =
        allocated(calloc(1 + part_count + file_count, sizeof *whole), error);
    if (!whole)
        return NULL;
    fatinspect_outcome *room = (whole->parts = whole + 1) + part_count;
    FOR_EACH (bundle, scan->bundles.bundles) {
        fatinspect_outcome *package = &whole->parts[whole->part_count++];
        *package = (fatinspect_outcome){.name = (*bundle)->name, .parts = room};
        room += (*bundle)->files.count;
        if (!judge_package(package, *bundle, judged, error)) {
            free(whole);
            return NULL;
        }
        judged += (*bundle)->files.count;
    }
    FOR_EACH (file, scan->found.files)
        if ((*file)->error)
            whole->parts[whole->part_count++] =
                (fatinspect_outcome){UNSURE_FITNESS, (*file)->path, *file};
    whole->facts.works = part_count ? FATINSPECT_WORKS_NOT_NEEDED : FATINSPECT_WORKS_UNSURE;
    for (size_t i = 0; i < part_count; i++)
        whole->facts = worse_of(whole->facts, whole->parts[i].facts);
    return whole;
}

static struct judged_file judged_by(const fatinspect_answer *answer)
{
    return answer ? (struct judged_file){answer->whole->file, answer->device,
                                         fatinspect_fitness_of(answer)}
                  : (struct judged_file){0};
}

static int compare_files(const void *a, const void *b)
{
    return ORDER((uintptr_t)((const struct judged_file *)a)->file,
                 (uintptr_t)((const struct judged_file *)b)->file);
}

/* Room for each file of each bundle, in their order. */
static struct judged_file *new_judged(const fatinspect_scan *scan, size_t *count,
                                      fatinspect_error **error)
{
    *count = 0;
    FOR_EACH (bundle, scan->bundles.bundles)
        *count += (*bundle)->files.count;
    return allocated(calloc(*count + 1, sizeof(struct judged_file)), error);
}

fatinspect_outcome *fatinspect_outcome_new(const fatinspect_scan *scan,
                                           const fatinspect_answer **answers, size_t count,
                                           fatinspect_error **error)
{
    size_t file_count;
    struct judged_file *judged = new_judged(scan, &file_count, error);
    struct judged_file *sorted =
        judged ? allocated(calloc(count + 1, sizeof *sorted), error) : NULL;
    if (!sorted) {
        free(judged);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = judged_by(answers[i]);
    qsort(sorted, count, sizeof *sorted, compare_files);
    struct judged_file *next = judged;
    FOR_EACH (bundle, scan->bundles.bundles) {
        FOR_EACH (file, (*bundle)->files) {
            const struct judged_file *found =
                bsearch(&(struct judged_file){*file}, sorted, count, sizeof *sorted, compare_files);
            *next++ = found ? *found : (struct judged_file){0};
        }
    }
    fatinspect_outcome *outcome = outcome_of(scan, judged, file_count, error);
    free(sorted);
    free(judged);
    return outcome;
}

fatinspect_outcome *fatinspect_scan_outcome(const fatinspect_scan *scan,
                                            const fatinspect_device *device, unsigned flags,
                                            fatinspect_error **error)
{
    if (!given(scan && device, error) ||
        !fatinspect_flags_check(flags, FATINSPECT_DEEP | FATINSPECT_QUICK, error))
        return NULL;
    size_t count;
    struct judged_file *judged = new_judged(scan, &count, error);
    bool ok = judged != NULL;
    count = 0;
    FOR_EACH (bundle, scan->bundles.bundles) {
        ok = ok && fatinspect_bundle_judge(*bundle, device, flags, judged + count, error);
        count += (*bundle)->files.count;
    }
    fatinspect_error *trouble = NULL; /* the first with one file; it spoils no other */
    for (size_t i = 0; judged && i < count; i++) {
        if (judged[i].cause && fatinspect_error_code(judged[i].cause) > FATINSPECT_UNREADABLE)
            ok = PASS_ON(error, judged[i].cause);
        else
            fatinspect_error_pass(&trouble, judged[i].cause);
    }
    fatinspect_outcome *outcome = ok ? outcome_of(scan, judged, count, error) : NULL;
    if (outcome)
        outcome->error = trouble;
    else
        fatinspect_error_free(trouble);
    free(judged);
    return outcome;
}

bool fatinspect_bundle_intent(const fatinspect_bundle *bundle, const fatinspect_device *device,
                              fatinspect_intent *intent, fatinspect_error **error)
{
    if (!given(bundle && intent, error))
        return false;
    *intent = FATINSPECT_INTENT_NO_GAP;
    for (size_t i = 0; i < bundle->files.count && *intent != FATINSPECT_INTENT_FAULT; i++) {
        fatinspect_answer *answer =
            fatinspect_file_answer(bundle->files.items[i], device, FATINSPECT_QUICK, error);
        if (!answer) {
            *intent = FATINSPECT_INTENT_UNDECIDED;
            return false;
        }
        *intent = MAX(*intent, answer->intent);
        fatinspect_answer_free(answer);
    }
    return true;
}

void fatinspect_outcome_free(fatinspect_outcome *outcome)
{
    if (outcome)
        fatinspect_error_free(outcome->error);
    free(outcome);
}

fatinspect_works fatinspect_outcome_works(const fatinspect_outcome *outcome)
{
    return outcome->facts.works;
}

unsigned fatinspect_outcome_works_from(const fatinspect_outcome *outcome)
{
    return outcome->facts.oldest_driver;
}

uint64_t fatinspect_outcome_jit_size(const fatinspect_outcome *outcome)
{
    return outcome->facts.jit_size;
}

fatinspect_intent fatinspect_outcome_intent(const fatinspect_outcome *outcome)
{
    return outcome->facts.intent;
}

const fatinspect_outcome *fatinspect_outcome_part(const fatinspect_outcome *outcome, size_t index)
{
    return index < outcome->part_count ? &outcome->parts[index] : NULL;
}

const char *fatinspect_outcome_name(const fatinspect_outcome *outcome)
{
    return outcome->name;
}

const fatinspect_file *fatinspect_outcome_file(const fatinspect_outcome *outcome)
{
    return outcome->file;
}

const fatinspect_error *fatinspect_outcome_error(const fatinspect_outcome *outcome)
{
    return outcome->error;
}
