#include "core/kernel/census.h"

#include "core/kernel/bundle.h"
#include "core/kernel/traits.h"

#include <stdlib.h>

struct marks {
    ARRAY(struct mark) list;
};

struct counting {
    const fatinspect_device *device;
    bool own_code_runs;
    size_t kernel_count;
    struct marks marks;
    struct marks own_running, own_failing, own_retargeted; /* families */
    struct decoder decoder;
};

static uint64_t key_of(enum mark_kind kind, uint64_t hash)
{
    return hash << 3 | kind;
}

static int compare_keys(const void *a, const void *b)
{
    return ORDER(((const struct mark *)a)->key, ((const struct mark *)b)->key);
}

static const struct mark *find(const struct mark *marks, size_t count, uint64_t key)
{
    return count ? bsearch(&(struct mark){key}, marks, count, sizeof *marks, compare_keys) : NULL;
}

const struct mark *fatinspect_census_find(const struct census *census, enum mark_kind kind,
                                          uint64_t hash)
{
    return find(census->marks, census->mark_count, key_of(kind, hash));
}

bool fatinspect_census_has(const struct census *census, enum mark_kind kind, const char *name)
{
    return fatinspect_census_find(census, kind, fatinspect_hash(name, strlen(name))) != NULL;
}

static uint64_t variant_of(const fatinspect_file *file)
{
    return file->bundle ? file->variant : fatinspect_variant_hash(file->path);
}

bool fatinspect_census_has_variant(const struct census *census, const fatinspect_file *file)
{
    uint64_t hash = variant_of(file);
    return hash && fatinspect_census_find(census, MARK_VARIANT, hash);
}

static bool add(struct marks *marks, enum mark_kind kind, uint64_t hash,
                const fatinspect_fatbin *fatbin, fatinspect_error **error)
{
    return !hash || PUSH(marks->list, ((struct mark){key_of(kind, hash), fatbin}), error);
}

static bool add_name(struct marks *marks, enum mark_kind kind, const char *name,
                     fatinspect_error **error)
{
    return add(marks, kind, fatinspect_hash(name, strlen(name)), NULL, error);
}

/* Of equal marks the first is kept, so the order must not depend on addresses. */
static int compare_marks(const void *first, const void *second)
{
    const fatinspect_fatbin *a = ((const struct mark *)first)->fatbin;
    const fatinspect_fatbin *b = ((const struct mark *)second)->fatbin;
    int order = compare_keys(first, second);
    if (order || !a || !b)
        return order;
    if (a->role != b->role)
        return ORDER(a->role, b->role);
    return a->file == b->file ? ORDER(a, b) : strcmp(a->file->path, b->file->path);
}

static void sort_and_drop_repeats(struct marks *marks)
{
    SORT(marks->list, compare_marks);
    size_t kept = 0;
    FOR_EACH (mark, marks->list)
        if (!kept || mark->key != marks->list.items[kept - 1].key)
            marks->list.items[kept++] = *mark;
    marks->list.count = kept;
}

static int count_majors(const fatinspect_fatbin *fatbin)
{
    uint64_t majors = 0;
    for (size_t i = 0; i < fatbin->image_count; i++)
        majors |= UINT64_C(1) << MIN(fatbin->images[i].target.arch / 10, 63U);
    return __builtin_popcountll(majors);
}

fatinspect_verdict fatinspect_general_code_verdict(const struct file_answer *whole)
{
    int widest = 0;
    fatinspect_verdict best = FATINSPECT_VERDICT_NONE;
    FOR_EACH (fatbin, whole->file->fatbins) {
        if (fatbin->role == FATINSPECT_ROLE_EMBEDDED || !decides(whole, fatbin))
            continue;
        int majors = count_majors(fatbin);
        fatinspect_verdict verdict = whole->fatbins[fatinspect_fatbin_index(fatbin)].verdict;
        if (majors > widest || (majors == widest && verdict > best))
            best = verdict;
        widest = MAX(widest, majors);
    }
    return best;
}

/* Such a library shows by kernels of its own that have machine code for the GPU. */
static bool has_static_library(const struct file_answer *whole)
{
    for (size_t i = 0; i < whole->file->fatbins.count; i++) {
        const struct traits *traits = whole->file->found->fatbins[i].traits;
        if (traits && traits->has_signature && decides(whole, whole->fatbins[i].fatbin) &&
            whole->fatbins[i].verdict == FATINSPECT_VERDICT_NATIVE)
            return true;
    }
    return false;
}

/* A source that is named for an arch may run in the place of one that is named for another. */
static bool count_named_source(struct counting *counting, const fatinspect_fatbin *fatbin,
                               const struct traits *traits, fatinspect_error **error)
{
    const char *source;
    if (!fatinspect_fatbin_find_source(fatbin, &counting->decoder, &source, error))
        return false;
    if (!source || !fatinspect_named_archs(source).first)
        return true;
    bool ok =
        add(&counting->marks, MARK_VARIANT, fatinspect_hash_without_variant(source), NULL, error);
    for (size_t i = 0; ok && i < traits->family_count; i++)
        ok = add(&counting->marks, MARK_VARIANT, traits->hashes[traits->kernel_count + i], NULL,
                 error);
    return ok;
}

static bool count_fatbin(struct counting *counting, const fatinspect_answer *answer,
                         bool beside_static_library, bool has_registered, fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = answer->fatbin;
    const struct traits *traits = fatinspect_fatbin_traits(fatbin, &counting->decoder, error);
    if (!traits)
        return false;
    bool does_run = runs(answer->verdict);
    bool ok = !does_run || (add(&counting->marks, MARK_SCOPE, traits->scope, NULL, error) &&
                            count_named_source(counting, fatbin, traits, error));
    for (size_t i = 0; ok && does_run && i < traits->kernel_count; i++)
        ok = add(&counting->marks, MARK_KERNEL,
                 fatinspect_kernel_key(fatbin->file, traits->hashes[i]), fatbin, error);
    if (traits->is_foreign ||
        (beside_static_library && (traits->has_signature || traits->resembles)))
        return ok;
    counting->kernel_count += traits->kernel_count;
    /* Beside registered code, there can be thousands of embedded kernels for each other GPU. */
    bool votes = fatbin->role != FATINSPECT_ROLE_EMBEDDED || !has_registered;
    struct marks *families = !votes     ? &counting->marks
                             : does_run ? &counting->own_running
                                        : &counting->own_failing;
    bool is_retargeted = votes && does_run && answer->image && was_retargeted(answer->image);
    for (size_t i = 0; ok && (votes || does_run) && i < traits->family_count; i++) {
        uint64_t family = traits->hashes[traits->kernel_count + i];
        ok = add(families, MARK_FAMILY, family, NULL, error) &&
             (!is_retargeted || add(&counting->own_retargeted, MARK_FAMILY, family, NULL, error));
    }
    return ok;
}

static bool count_own_file(struct counting *counting, const fatinspect_answer *answer,
                           fatinspect_error **error)
{
    const struct file_answer *whole = answer->whole;
    const fatinspect_file *file = whole->file;
    bool ok = fatinspect_file_read_traits(file, whole->roles, whole->counts_borrowed, error);
    bool has_registered = has_registered_code(file);
    bool has_static = ok && has_static_library(whole);
    ok = ok && (!has_static || add(&counting->marks, MARK_STATIC, (uintptr_t)file, NULL, error));
    for (size_t i = 0; ok && i < file->fatbins.count; i++)
        if (decides(whole, &file->fatbins.items[i]) &&
            whole->fatbins[i].verdict != FATINSPECT_VERDICT_UNKNOWN)
            ok = count_fatbin(counting, &whole->fatbins[i], has_static, has_registered, error);
    if (!runs_in_part(answer))
        return ok;
    FOR_EACH (name, file->layout.linkage.needed)
        ok = ok && add_name(&counting->marks, MARK_NEEDED, *name, error);
    return ok && add(&counting->marks, MARK_VARIANT, variant_of(file), NULL, error);
}

/* A file that is damaged or over a limit has its own error, which must not spoil the others. */
static bool may_go_on(fatinspect_error *cause, fatinspect_error **error)
{
    if (cause && !is_content_error(cause) && fatinspect_error_code(cause) != FATINSPECT_OVER_LIMIT)
        return PASS_ON(error, cause);
    fatinspect_error_free(cause);
    return true;
}

static bool has_own_kernels(const fatinspect_answer *answer)
{
    return answer && answer->whole->has_kernels && !fatinspect_nvidia_library(answer->whole->file);
}

/* A failure is ignored here, since it shows again when the file is counted. */
static void read_own_traits(void *answers, size_t index)
{
    const fatinspect_answer *answer = ((fatinspect_answer **)answers)[index];
    if (has_own_kernels(answer))
        fatinspect_file_read_traits(answer->whole->file, answer->whole->roles,
                                    answer->whole->counts_borrowed, NULL);
}

/* Names are read only where they can matter: some of the own code runs, and some does not. */
static bool count_answers(struct counting *counting, const fatinspect_file *const *files,
                          fatinspect_answer **answers, size_t count, fatinspect_error **error)
{
    bool any_own_gap = false;
    for (size_t i = 0; i < count; i++) {
        if (has_own_kernels(answers[i])) {
            counting->own_code_runs |= runs_in_part(answers[i]);
            any_own_gap |= !runs(answers[i]->verdict);
        }
    }
    bool needs_names = any_own_gap && counting->own_code_runs;
    if (needs_names && !fatinspect_for_each_file(files, count, read_own_traits, answers, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct file_answer *whole = answers[i] ? answers[i]->whole : NULL;
        if (!whole || !whole->has_kernels)
            continue;
        const struct known_library *library = fatinspect_nvidia_library(whole->file);
        fatinspect_error *cause = NULL;
        if (library && fatinspect_general_code_verdict(whole) == FATINSPECT_VERDICT_NATIVE)
            add_name(&counting->marks, MARK_LIBRARY, library->name, &cause);
        else if (!library && needs_names)
            count_own_file(counting, answers[i], &cause);
        if (!may_go_on(cause, error))
            return false;
    }
    return true;
}

static struct census *conclude(struct counting *counting, fatinspect_error **error)
{
    sort_and_drop_repeats(&counting->own_running);
    sort_and_drop_repeats(&counting->own_failing);
    sort_and_drop_repeats(&counting->own_retargeted);
    size_t running = counting->own_running.list.count;
    size_t retargeted = counting->own_retargeted.list.count;
    size_t lost = 0;
    FOR_EACH (family, counting->own_failing.list)
        lost += !find(counting->own_running.list.items, running, family->key);

    FOR_EACH (family, counting->own_running.list)
        if (!PUSH(counting->marks.list, *family, error))
            return NULL;
    sort_and_drop_repeats(&counting->marks);
    struct census *census =
        allocated(malloc(sizeof *census + counting->marks.list.count * sizeof(struct mark)), error);
    if (census)
        *census = (struct census){*counting->device, counting->own_code_runs,
                                  .mostly_fails = !counting->own_code_runs || lost > running,
                                  .was_for_others = lost + 2 * retargeted > running,
                                  counting->kernel_count};
    FOR_EACH (mark, counting->marks.list)
        if (census)
            census->marks[census->mark_count++] = *mark;
    return census;
}

/* Either one for each file, of which some may be NULL, or just one. */
struct known_verdicts {
    fatinspect_answer *const *by_file;
    const fatinspect_answer *one;
};

static fatinspect_answer *known_for(struct known_verdicts known, const fatinspect_file *file,
                                    size_t index)
{
    if (known.by_file)
        return known.by_file[index];
    return known.one->whole->file == file ? (fatinspect_answer *)known.one : NULL;
}

/* A verdict that the caller has serves for its file, unless it found damage. */
static struct census *take_census(const fatinspect_file *const *files, size_t count,
                                  const fatinspect_device *device, struct known_verdicts known,
                                  fatinspect_error **error)
{
    struct counting counting = {device};
    fatinspect_answer **answers = allocated(calloc(count, sizeof(fatinspect_answer *)), error);
    bool ok = answers != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        fatinspect_error *cause = NULL;
        answers[i] = known_for(known, files[i], i);
        if (!answers[i] || answers[i]->damage)
            answers[i] = fatinspect_file_verdict(files[i], device, FATINSPECT_QUICK, &cause);
        ok = may_go_on(cause, error);
    }
    struct census *census = ok && count_answers(&counting, files, answers, count, error)
                                ? conclude(&counting, error)
                                : NULL;
    for (size_t i = 0; answers && i < count; i++)
        if (answers[i] != known_for(known, files[i], i))
            fatinspect_answer_free(answers[i]);
    free(answers);
    free(counting.marks.list.items);
    free(counting.own_running.list.items);
    free(counting.own_failing.list.items);
    free(counting.own_retargeted.list.items);
    fatinspect_decoder_release(&counting.decoder);
    return census;
}

static struct census *census_of(fatinspect_bundle *bundle, const fatinspect_device *device,
                                struct known_verdicts known, fatinspect_error **error)
{
    struct census *census = NULL;
    pthread_mutex_lock(&bundle->lock);
    FOR_EACH (kept, bundle->censuses)
        census = fatinspect_devices_are_alike(&(*kept)->device, device) ? *kept : census;
    if (!census &&
        (census = take_census(bundle->files.items, bundle->files.count, device, known, error)) &&
        !PUSH(bundle->censuses, census, error)) {
        free(census);
        census = NULL;
    }
    pthread_mutex_unlock(&bundle->lock);
    return census;
}

struct census *fatinspect_census_around(const fatinspect_answer *answer, fatinspect_error **error)
{
    const fatinspect_file *file = answer->whole->file;
    struct known_verdicts known = {.one = answer};
    return file->bundle ? census_of(file->bundle, answer->device, known, error)
                        : take_census(&file, 1, answer->device, known, error);
}

bool fatinspect_census_prepare(fatinspect_bundle *bundle, const fatinspect_device *device,
                               fatinspect_answer *const *verdicts, fatinspect_error **error)
{
    return census_of(bundle, device, (struct known_verdicts){verdicts}, error) != NULL;
}

bool fatinspect_scan_has_running_code(const fatinspect_answer *answer, bool *has,
                                      fatinspect_error **error)
{
    const fatinspect_bundle *own = answer->whole->file->bundle;
    *has = false;
    for (size_t i = 0; own && !*has && i < own->set->bundles.count; i++) {
        const struct census *census = census_of(own->set->bundles.items[i], answer->device,
                                                (struct known_verdicts){.one = answer}, error);
        if (!census)
            return false;
        *has = census->own_code_runs;
    }
    return true;
}
