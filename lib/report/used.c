#include "report/used.h"

#include "core/image/name.h"
#include "core/kernel/seek.h"
#include "core/verdict/advice.h"
#include "report/stable_name.h"

#include <stdlib.h>

enum {
    TROUBLES_NAMED = 4
};

/* ---- Which file is which ---- */

static const char *stable_path(const char *path, struct arena *arena, fatinspect_error **error)
{
    char *copy = fatinspect_arena_printf(arena, error, "/%s", path);
    for (char *mark = copy; mark && (mark = strchr(mark, '!'));)
        *mark = '/';
    if (copy)
        fatinspect_make_name_stable(copy);
    return copy;
}

/* How many components two paths have in common at their ends. */
static size_t common_ending(const char *a, const char *b)
{
    size_t count = 0;
    for (size_t i = strlen(a), j = strlen(b); i && j && a[--i] == b[--j];)
        count += a[i] == '/';
    return count;
}

static bool has_reached_kernel(const fatinspect_traced_file *traced)
{
    FOR_EACH (kernel, traced->kernels)
        if (kernel->is_reached)
            return true;
    return false;
}

/* `paths` has the stable path of each file of the scan, or NULL for one without GPU code. */
static bool pair_with_best(const fatinspect_traced_file *traced, const char *path,
                           const fatinspect_scan *scan, const char **paths, struct used_files *used,
                           fatinspect_error **error)
{
    size_t first = used->pairs.count;
    size_t best = 1;
    for (size_t i = 0; i < scan->found.files.count; i++) {
        size_t common = paths[i] ? common_ending(path, paths[i]) : 0;
        if (common > best)
            used->pairs.count = first;
        best = MAX(best, common);
        if (common == best &&
            !PUSH(used->pairs, ((struct used_file){scan->found.files.items[i], traced}), error))
            return false;
    }
    return true;
}

bool fatinspect_find_used_files(const fatinspect_trace *trace, const fatinspect_scan *scan,
                                struct used_files *used, fatinspect_error **error)
{
    struct arena arena = {0};
    size_t count = scan->found.files.count;
    const char **paths = fatinspect_arena_alloc(&arena, count + 1, sizeof *paths, error);
    bool ok = paths != NULL;
    for (size_t i = 0; ok && i < count; i++)
        if (scan->found.files.items[i]->fatbins.count)
            ok = (paths[i] = stable_path(scan->found.files.items[i]->path, &arena, error)) != NULL;
    FOR_EACH (traced, trace->files) {
        if (!ok || !traced->path || traced->is_run_time || !has_reached_kernel(traced))
            continue;
        const char *path = stable_path(traced->path, &arena, error);
        ok = path && pair_with_best(traced, path, scan, paths, used, error);
    }
    fatinspect_arena_release(&arena);
    return ok;
}

static bool has_reached_gap(const fatinspect_traced_file *traced)
{
    FOR_EACH (kernel, traced->kernels)
        if (kernel->is_reached && kernel->cuda_error && !runs(kernel->verdict))
            return true;
    return false;
}

/* Whether judging the files again tells all that a finding of the run does. */
static bool is_weighed(const struct used_files *used, const fatinspect_finding *finding)
{
    if (finding->severity == FATINSPECT_SEVERITY_NOTE || equal(finding->code, "jit"))
        return true;
    if (!finding->path || equal(finding->code, "kernel-failed"))
        return false;
    FOR_EACH (pair, used->pairs)
        if (equal(pair->traced->path, finding->path) &&
            (equal(finding->code, "stub-launched") || has_reached_gap(pair->traced)))
            return true;
    return false;
}

bool fatinspect_tell_unweighed(const fatinspect_trace *trace, const struct used_files *used,
                               used_finding_fn receive, void *data, fatinspect_error **error)
{
    char troubles[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(troubles, sizeof troubles);
    size_t count = 0;
    SENTENCE(&text, "The traced run had problems that these files do not explain:");
    FOR_EACH (finding, trace->report->findings)
        if (!is_weighed(used, finding) && ++count <= TROUBLES_NAMED)
            fatinspect_text_add(&text, "%s %s%s%.100s", count > 1 ? "," : "", finding->code,
                                finding->path ? " in " : "",
                                finding->path ? base_name(finding->path) : "");
    if (count > TROUBLES_NAMED)
        fatinspect_text_add(&text, " and %zu more", count - TROUBLES_NAMED);
    fatinspect_text_add(&text, ".");
    const fatinspect_finding other = {"used-other-trouble", .message = troubles};
    const fatinspect_finding elsewhere = {
        "used-elsewhere", .message = "The traced run launched no kernel of these files, so the "
                                     "trace says nothing about them."};
    return (used->pairs.count || receive(elsewhere, data, error)) &&
           (!count || receive(other, data, error));
}

/* ---- What becomes of the kernels ---- */

enum fate {
    FAILS_AS_TRACED, /* on a GPU like that of the run */
    FAILS_ELSEWHERE, /* on another, by a fault */
    MAY_BE_AVOIDED,  /* on another, where the gap may be intended */
    IS_UNSETTLED,
    STUB_AS_TRACED,
    STUB_ELSEWHERE,
    IS_GONE,
    FATE_COUNT,
    IS_FINE = FATE_COUNT
};

#define OTHER_CHOICE                                                                               \
    " Libraries may choose other kernels on this GPU. Trace a run on this GPU to find out."

static const struct {
    const char *code;
    fatinspect_severity severity;
    const char *words, *more;
} fates[FATE_COUNT] = {
    {"used-kernel-fails", FATINSPECT_SEVERITY_ERROR, "cannot run on", ""},
    {"used-kernel-fails", FATINSPECT_SEVERITY_ERROR, "would fail on", OTHER_CHOICE},
    {"used-kernel-fails", FATINSPECT_SEVERITY_WARNING, "would fail on", OTHER_CHOICE},
    {"used-kernel-unsettled", FATINSPECT_SEVERITY_WARNING, "may or may not run on", ""},
    {"used-stub", FATINSPECT_SEVERITY_ERROR, "would do nothing, or trap, on", ""},
    {"used-stub", FATINSPECT_SEVERITY_WARNING, "would do nothing, or trap, on", OTHER_CHOICE},
    {"used-kernel-gone", FATINSPECT_SEVERITY_WARNING,
     "could not be found in this build, and so could not be checked for", ""},
};

struct weighing {
    fatinspect_answer *answer;
    const char *product;
    struct arena *arena;
    fatinspect_error **error;
    ARRAY(struct sought_kernel) sought;
    ARRAY(const fatinspect_traced_kernel *) traced; /* in the same order */
    struct kernel_list lists[FATE_COUNT];
    const fatinspect_answer *examples[FATE_COUNT];
};

/* An offset holds only for the very file that ran. In another build the name must do. */
static bool add_kernels(struct weighing *weighing, const struct used_file *pair)
{
    bool is_same_file = pair->traced->fingerprint == fatinspect_file_fingerprint(pair->file);
    FOR_EACH (kernel, pair->traced->kernels) {
        struct sought_kernel sought = {
            kernel->name,
            is_same_file ? fatinspect_file_fatbin_at(pair->file, kernel->fatbin_offset) : NULL};
        if (kernel->is_reached && !(PUSH(weighing->sought, sought, weighing->error) &&
                                    PUSH(weighing->traced, kernel, weighing->error)))
            return false;
    }
    return true;
}

static enum fate fate_of(const struct weighing *weighing, size_t index)
{
    const struct sought_kernel *sought = &weighing->sought.items[index];
    const fatinspect_device *traced = weighing->traced.items[index]->device;
    bool is_as_traced = traced && traced->arch == weighing->answer->device->arch;
    if (!sought->fatbin)
        return IS_GONE;
    if (sought->is_stub)
        return is_as_traced ? STUB_AS_TRACED : STUB_ELSEWHERE;
    if (runs(sought->answer.verdict))
        return IS_FINE;
    if (sought->answer.verdict == FATINSPECT_VERDICT_UNKNOWN)
        return IS_UNSETTLED;
    if (is_as_traced)
        return FAILS_AS_TRACED;
    return sought->answer.intent == FATINSPECT_INTENT_FAULT ? FAILS_ELSEWHERE : MAY_BE_AVOIDED;
}

static void settle_as_reached(fatinspect_answer *file, const fatinspect_fatbin *fatbin)
{
    fatinspect_answer *part = &file->whole->fatbins[fatinspect_fatbin_index(fatbin)];
    if (!part->intent || part->intent == FATINSPECT_INTENT_FAULT)
        return;
    part->intent = FATINSPECT_INTENT_FAULT;
    part->evidence = FATINSPECT_EVIDENCE_REACHED;
    if (file->intent == FATINSPECT_INTENT_FAULT)
        return;
    file->intent = part->intent;
    file->evidence = part->evidence;
    file->fatbin = fatbin;
    file->reason = part->reason;
    file->cuda_error = part->cuda_error;
}

static bool note_fate(struct weighing *weighing, size_t index)
{
    const struct sought_kernel *sought = &weighing->sought.items[index];
    const fatinspect_traced_kernel *traced = weighing->traced.items[index];
    enum fate fate = fate_of(weighing, index);
    if (fate == IS_FINE)
        return true;
    if (fate == FAILS_AS_TRACED)
        settle_as_reached(weighing->answer, sought->fatbin);
    if (!weighing->examples[fate])
        weighing->examples[fate] = &sought->answer;
    struct kernel_list *list = &weighing->lists[fate];
    list->fatbin_count += list->last != sought->fatbin;
    list->last = sought->fatbin;
    struct kernel_name name = {traced->name ? traced->name
                                            : "(a kernel that the driver was not told of)"};
    const char *source = traced->source;
    return keep_copy(weighing->arena, &name.name, weighing->error) &&
           keep_copy(weighing->arena, &source, weighing->error) &&
           (name.family = fatinspect_name_family(name.name, weighing->arena, weighing->error)) &&
           fatinspect_kernel_list_add_name(list, name, source, weighing->error);
}

static bool hand_over(struct weighing *weighing, enum fate fate, used_finding_fn receive,
                      void *data)
{
    fatinspect_answer example = *weighing->examples[fate];
    const fatinspect_device *device = weighing->answer->device;
    char message[2 * FATINSPECT_TEXT_SIZE];
    char why[FATINSPECT_TEXT_SIZE] = "";
    char remedy[FATINSPECT_TEXT_SIZE] = "";
    example.intent = FATINSPECT_INTENT_NO_GAP;
    if (fate <= IS_UNSETTLED)
        fatinspect_answer_why(&example, why, sizeof why);
    struct text advice = text_in(remedy, sizeof remedy);
    if (fate <= FAILS_ELSEWHERE)
        fatinspect_advise(&example, weighing->product, &advice);
    if (fate == STUB_AS_TRACED)
        fatinspect_advise_on_stub(&example, weighing->product, &advice);
    struct text text = text_in(message, sizeof message);
    fatinspect_text_add(&text, "The traced run used %s of this file, and ",
                        fatinspect_count_text(weighing->sought.count, "kernel").s);
    if (weighing->sought.count > 1)
        fatinspect_text_add(&text, "%zu of them", weighing->lists[fate].names.count);
    fatinspect_text_add(&text, "%s %s %s.%s%s%s", weighing->sought.count > 1 ? "" : "it",
                        fates[fate].words, device->target.s, *why ? " " : "", why,
                        fates[fate].more);
    bool is_proven = fate == FAILS_AS_TRACED || fate == STUB_AS_TRACED;
    fatinspect_finding finding = {
        fates[fate].code,
        fates[fate].severity,
        .subject = device->target.s,
        .message = message,
        .remedy = remedy,
        .kernels =
            fatinspect_kernel_list_group(&weighing->lists[fate], weighing->arena, weighing->error),
        .file = weighing->answer->whole->file,
        .intent = is_proven ? FATINSPECT_INTENT_FAULT : FATINSPECT_INTENT_NO_GAP,
        .evidence = is_proven ? FATINSPECT_EVIDENCE_REACHED : FATINSPECT_EVIDENCE_NONE,
    };
    return finding.kernels && receive(finding, data, weighing->error);
}

bool fatinspect_weigh_use(const struct used_files *used, fatinspect_answer *answer,
                          const char *product, struct arena *arena, used_finding_fn receive,
                          void *data, fatinspect_error **error)
{
    struct weighing weighing = {answer, product, arena, error};
    bool ok = true;
    FOR_EACH (pair, used->pairs)
        ok = ok && (pair->file != answer->whole->file || add_kernels(&weighing, pair));
    ok = ok && (!weighing.sought.count || fatinspect_seek_kernels(answer, weighing.sought.items,
                                                                  weighing.sought.count, error));
    for (size_t i = 0; ok && i < weighing.sought.count; i++)
        ok = note_fate(&weighing, i);
    for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
        ok = ok && (!weighing.examples[fate] || hand_over(&weighing, fate, receive, data));
        fatinspect_kernel_list_release(&weighing.lists[fate]);
    }
    free(weighing.sought.items);
    free(weighing.traced.items);
    return ok;
}

bool fatinspect_add_used_finding(fatinspect_finding finding, void *report, fatinspect_error **error)
{
    return fatinspect_report_add(report, finding, error, "%s", finding.message);
}
