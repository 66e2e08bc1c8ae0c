/* `fatinspect diff`: reports what a new release lost or gained, compared with an old release. */
#include "gate/diff.h"

#include "core/base/options.h"
#include "core/index/target_set.h"
#include "core/kernel/debug_info.h"
#include "gate/gate.h"
#include "package/scan.h"

#include <stdlib.h>

struct diff {
    fatinspect_report *report;
    fatinspect_policy policy;
    fatinspect_device known[MOST_COMPARED_GPUS]; /* for a policy that names no GPUs */
    const fatinspect_device *known_list[MOST_COMPARED_GPUS];
    struct growth max_growth;
    file_pairs pairs;
    struct gate gate;
};

/* A GPU given only as a compute capability is described by some of its products. */
static struct label machine_text(const fatinspect_device *device)
{
    const char *examples = fatinspect_device_examples(device);
    struct label label;
    struct text text = text_in(label.s, sizeof label.s);
    fatinspect_text_add(&text, "%s",
                        has_product_name(device) || !examples ? device->name : examples);
    if (device->driver.cuda)
        fatinspect_text_add(&text, " with %s", fatinspect_driver_text(device->driver.cuda).s);
    return label;
}

/* `finding` has its code and severity. */
static fatinspect_finding about_gpu(const struct diff *diff, fatinspect_finding finding,
                                    const fatinspect_answer *after, size_t index)
{
    finding.subject = after->device->target.s;
    finding.file = after->whole->file;
    finding.devices = UINT64_C(1) << index;
    finding.driver =
        fatinspect_telling_driver(diff->policy.devices, diff->policy.device_count, after->device);
    return finding;
}

/* The verdicts do not show this where a file has a gap, or needed JIT for other kernels before. */
static bool report_fall_to_jit(struct diff *diff, const struct file_pair *pair,
                               const fatinspect_answer *before, const fatinspect_answer *after,
                               size_t index, fatinspect_error **error)
{
    fatinspect_finding finding = {"native-to-jit",
                                  .remedy = "If that is not intended, run `fatinspect check --gpu "
                                            "--no-jit` on the new file to list the kernels."};
    bool is_told =
        before->verdict == FATINSPECT_VERDICT_NATIVE && after->verdict == FATINSPECT_VERDICT_JIT;
    return is_told || !(pair->fell_to_jit >> index & 1) ||
           fatinspect_report_add(diff->report, about_gpu(diff, finding, after, index), error,
                                 "On %s, kernels that had machine code now need JIT.",
                                 machine_text(after->device).s);
}

/* Orders the answers. Linker input for a GPU is more than nothing; any other doubt is not. */
static int promise_of(const fatinspect_answer *answer)
{
    if (answer->verdict >= FATINSPECT_VERDICT_PARTIAL)
        return (int)answer->verdict;
    return answer->reason == FATINSPECT_REASON_NEEDS_LINKING ? 1 : 0;
}

static bool compare_verdicts(struct diff *diff, const fatinspect_answer *before,
                             const fatinspect_answer *after, size_t index, fatinspect_error **error)
{
    fatinspect_finding unmet = {
        "wrong-host", FATINSPECT_SEVERITY_WARNING,
        .remedy = "Compare builds for aarch64, or name only the compute capability."};
    if (has_product_name(after->device) &&
        (before->blockers & after->blockers & BLOCKER(WRONG_HOST)))
        return fatinspect_report_add(diff->report, about_gpu(diff, unmet, after, index), error,
                                     "Neither release runs on %s, which has an Arm processor.",
                                     after->device->name);
    if (promise_of(before) == promise_of(after))
        return true;
    bool worse = promise_of(after) < promise_of(before);
    fatinspect_finding finding = {worse ? "gpu-lost" : "gpu-gained"};
    if (runs(before->verdict) && runs(after->verdict))
        finding.code = worse ? "native-to-jit" : "jit-to-native";
    if (worse && after->verdict == FATINSPECT_VERDICT_PARTIAL &&
        is_intended(after)) /* any kernel that it really lost is a finding of its own */
        finding.code = "gap-added";
    finding.allowed = is_excused(after);
    return fatinspect_report_add(diff->report, about_gpu(diff, finding, after, index), error,
                                 "%s went from %s to %s.", machine_text(after->device).s,
                                 fatinspect_verdict_name(before->verdict),
                                 fatinspect_verdict_name(after->verdict));
}

/*
 * Finds the GPUs that both files serve, and with `report` set, tells of the verdicts that differ.
 */
static bool compare_gpus(struct diff *diff, struct file_pair *pair, bool report,
                         fatinspect_error **error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < diff->policy.device_count; i++) {
        fatinspect_answer *before =
            fatinspect_file_verdict(pair->before, diff->policy.devices[i], 0, error);
        bool needs_intent =
            report && before && (runs(before->verdict) || has_rules(diff->policy.rules));
        fatinspect_answer *after =
            (needs_intent ? fatinspect_file_answer : fatinspect_file_verdict)(
                pair->after, diff->policy.devices[i], 0, error);
        ok = before && after &&
             (!report || (fatinspect_rules_settle_gaps(diff->policy.rules, after, error) &&
                          compare_verdicts(diff, before, after, i, error) &&
                          report_fall_to_jit(diff, pair, before, after, i, error)));
        if (ok && promise_of(before) && promise_of(after))
            pair->compared |= UINT64_C(1) << i;
        fatinspect_answer_free(before);
        fatinspect_answer_free(after);
    }
    return ok;
}

/* Judged GPU by GPU, so that dropping an old GPU does not look like needing a newer driver. */
static bool compare_drivers(struct diff *diff, const struct file_pair *pair,
                            fatinspect_error **error)
{
    unsigned was = 0;
    unsigned now = 0;
    const fatinspect_device *where = NULL;
    for (size_t i = 0; i < diff->policy.device_count && now <= was; i++) {
        unsigned arch = diff->policy.devices[i]->arch;
        unsigned before;
        unsigned after;
        if (!(pair->compared >> i & 1))
            continue;
        if (!fatinspect_driver_needed_on(pair->before, arch, &before, error) ||
            !fatinspect_driver_needed_on(pair->after, arch, &after, error))
            return false;
        if (!before || !after) /* linker input tells no driver */
            continue;
        if (after > before || (after < before && !where)) {
            was = before;
            now = after;
            where = diff->policy.devices[i];
        }
    }
    if (!where)
        return true;
    struct label subject = fatinspect_version_text(now);
    fatinspect_finding finding = {now > was ? "driver-raised" : "driver-lowered",
                                  .subject = subject.s, .file = pair->after};
    return fatinspect_report_add(diff->report, finding, error,
                                 "On %s it now needs %s. Before, %s was %s.", where->target.s,
                                 fatinspect_driver_text(now).s, fatinspect_driver_text(was).s,
                                 now > was ? "enough" : "needed");
}

static bool has_debug_build(const fatinspect_file *file)
{
    FOR_EACH (fatbin, file->fatbins)
        if (fatinspect_is_flagged_as_debug(fatbin))
            return true;
    return false;
}

static bool compare_debug_builds(struct diff *diff, const struct file_pair *pair,
                                 fatinspect_error **error)
{
    fatinspect_finding finding = {
        "debug-build", .file = pair->after,
        .remedy = "Run `fatinspect check --no-debug` to list the source files."};
    return has_debug_build(pair->before) || !has_debug_build(pair->after) ||
           fatinspect_report_add(diff->report, finding, error,
                                 "It now has code that was built with nvcc -G.");
}

static uint64_t stored_for(const fatinspect_file *file, struct target target)
{
    uint64_t stored = 0;
    FOR_EACH (image, file->list.images)
        stored += fatinspect_target_order(image->target, target) ? 0 : image->stored_size;
    return stored;
}

static bool compare_sizes(struct diff *diff, const struct file_pair *pair, fatinspect_error **error)
{
    struct target_set set = fatinspect_targets_of_file(pair->before, ~0U);
    FOR_EACH (fatbin, pair->after->fatbins)
        fatinspect_target_set_add_fatbin(&set, fatbin);
    for (size_t i = 0; i < set.count; i++) {
        struct label name = fatinspect_target_text(set.items[i]);
        uint64_t was = stored_for(pair->before, set.items[i]);
        uint64_t now = stored_for(pair->after, set.items[i]);
        fatinspect_finding finding = {"size-changed",       .subject = name.s, .has_sizes = true,
                                      .expected_size = was, .found_size = now, .file = pair->after};
        if (was != now &&
            !fatinspect_report_add(diff->report, finding, error, "%s to %s (%c%s)",
                                   fatinspect_size_text(was).s, fatinspect_size_text(now).s,
                                   now > was ? '+' : '-',
                                   fatinspect_size_text(MAX(was, now) - MIN(was, now)).s))
            return false;
    }
    return true;
}

bool fatinspect_growth_parse(const char *text, struct growth *growth, fatinspect_error **error)
{
    *growth = (struct growth){0};
    return !text || fatinspect_size_from_words(text, &growth->bytes) ||
           fatinspect_read_percentage(text, &growth->percent) ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "max-growth takes a percentage or a size, such as 5%% or 10MB, not '%s'", text);
}

static uint64_t stored_code(const fatinspect_scan *scan)
{
    uint64_t stored = 0;
    FOR_EACH (file, scan->found.files)
        FOR_EACH (image, (*file)->list.images)
            stored += image->stored_size;
    return stored;
}

static bool compare_code_sizes(struct diff *diff, const fatinspect_scan *before,
                               const fatinspect_scan *after, fatinspect_error **error)
{
    const char *budget = diff->policy.max_growth;
    uint64_t was = diff->report->code_sizes[BEFORE] = stored_code(before);
    uint64_t now = diff->report->code_sizes[AFTER] = stored_code(after);
    diff->report->has_code_sizes = true;
    double allowed = (double)diff->max_growth.bytes + (double)was * diff->max_growth.percent / 100;
    if (!budget || now <= was || (double)(now - was) <= allowed)
        return true;
    fatinspect_finding finding = {"growth-over-budget", .has_sizes = true, .subject = budget,
                                  .expected_size = was, .found_size = now};
    return fatinspect_report_add(
        diff->report, finding, error,
        "The GPU code grew by %s, from %s to %s; the budget for growth is %s.",
        fatinspect_size_text(now - was).s, fatinspect_size_text(was).s, fatinspect_size_text(now).s,
        budget);
}

static bool report_pair(struct diff *diff, struct file_pair *pair, fatinspect_error **error)
{
    const fatinspect_file *before = pair->before;
    const fatinspect_file *after = pair->after;
    fatinspect_error *cause = pair->error;
    pair->error = NULL;
    if (!cause && (!before || !after)) {
        fatinspect_finding finding = {before ? "file-lost" : "file-gained",
                                      .file = before ? before : after};
        return fatinspect_report_add(diff->report, finding, error,
                                     "The %s release has no GPU code under this name.",
                                     before ? "new" : "old");
    }
    if (!cause && compare_gpus(diff, pair, true, &cause) && compare_drivers(diff, pair, &cause) &&
        fatinspect_report_kernel_changes(diff->report, pair, diff->policy.rules, &cause) &&
        compare_debug_builds(diff, pair, &cause) && compare_sizes(diff, pair, &cause))
        return true;
    bool in_old = before && fatinspect_error_after_path(cause, before->path);
    return fatinspect_report_failure(diff->report, in_old || !after ? before : after, cause, error);
}

static bool any_kernel_went(const struct file_pair *pair)
{
    FOR_EACH (change, pair->changes)
        if (!change->sides[AFTER].is_there)
            return true;
    return false;
}

static void find_changes(struct diff *diff, struct file_pair *pair)
{
    bool has_both = pair->before && pair->after;
    if ((has_both && !compare_gpus(diff, pair, false, &pair->error)) ||
        !fatinspect_find_kernel_changes(pair, diff->policy.flags & FATINSPECT_DEEP,
                                        &diff->report->arena, &pair->error))
        pair->changes.count = pair->rebuilt.count = 0;
}

/* A kernel may have moved to any file, so all are read before any is reported. */
static bool compare_pairs(struct diff *diff, fatinspect_error **error)
{
    bool any_went = false;
    FOR_EACH (pair, diff->pairs) {
        pair->devices = diff->policy.devices;
        pair->device_count = diff->policy.device_count;
        if (pair->before && pair->after)
            find_changes(diff, pair);
        any_went |= any_kernel_went(pair);
    }
    FOR_EACH (pair, diff->pairs)
        if (any_went && !pair->before)
            find_changes(diff, pair);
    bool ok = fatinspect_settle_kernel_changes(&diff->pairs, error);
    FOR_EACH (pair, diff->pairs)
        ok = ok && report_pair(diff, pair, error);
    return ok;
}

static bool report_failures(fatinspect_report *report, const fatinspect_scan *scan,
                            fatinspect_error **error)
{
    FOR_EACH (file, scan->found.files)
        if ((*file)->error &&
            !fatinspect_report_failure(report, *file, fatinspect_error_copy((*file)->error), error))
            return false;
    return true;
}

static bool choose_devices(struct diff *diff, fatinspect_error **error)
{
    fatinspect_policy *policy = &diff->policy;
    if (policy->device_count > MOST_COMPARED_GPUS)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "a diff compares at most %d GPUs",
                    MOST_COMPARED_GPUS);
    if (policy->device_count)
        return are_devices_given(policy, error);
    const struct arch_facts *facts;
    for (size_t i = 0; (facts = fatinspect_arch_of_product(i)); i++) {
        diff->known[i] = fatinspect_device_of_products(facts, NULL);
        diff->known_list[policy->device_count++] = &diff->known[i];
    }
    policy->devices = diff->known_list;
    return true;
}

static bool compare_scans(struct diff *diff, const fatinspect_scan *before,
                          const fatinspect_scan *after, fatinspect_error **error)
{
    if (!fatinspect_scan_has_code(before) && !fatinspect_scan_has_code(after))
        return fatinspect_report_no_code(diff->report, after, error);
    return report_failures(diff->report, before, error) &&
           report_failures(diff->report, after, error) &&
           fatinspect_pair_files(before, after, &diff->pairs, error) &&
           compare_pairs(diff, error) && fatinspect_report_namesakes(&diff->gate, error) &&
           fatinspect_report_unused(&diff->gate, error) &&
           compare_code_sizes(diff, before, after, error);
}

fatinspect_report *fatinspect_diff_with_policy(const fatinspect_scan *before,
                                               const fatinspect_scan *after,
                                               const fatinspect_policy *policy,
                                               fatinspect_error **error)
{
    struct diff diff = {0};
    bool ok = given(before && after, error) &&
              fatinspect_sized_copy(&diff.policy, sizeof diff.policy, policy, "fatinspect_policy",
                                    error) &&
              fatinspect_growth_parse(diff.policy.max_growth, &diff.max_growth, error) &&
              choose_devices(&diff, error) &&
              (diff.report = fatinspect_gate_start(&diff.gate, &diff.policy, after, error)) &&
              compare_scans(&diff, before, after, error);
    FOR_EACH (pair, diff.pairs) {
        free(pair->changes.items);
        free(pair->rebuilt.items);
        fatinspect_error_free(pair->error);
    }
    free(diff.pairs.items);
    return fatinspect_gate_finish(&diff.gate, ok, error);
}

fatinspect_report *fatinspect_diff(const fatinspect_scan *before, const fatinspect_scan *after,
                                   const fatinspect_device *const *devices, size_t device_count,
                                   unsigned flags, fatinspect_error **error)
{
    fatinspect_policy policy = {sizeof policy, flags, devices, device_count};
    return fatinspect_flags_check(flags, FATINSPECT_DEEP, error)
               ? fatinspect_diff_with_policy(before, after, &policy, error)
               : NULL;
}
