/* Checks that each file and each kernel runs on the policy's GPUs, and with the policy's driver. */
#include "core/index/decode.h"
#include "core/kernel/allow.h"
#include "core/kernel/catalog.h"
#include "core/verdict/advice.h"
#include "core/verdict/toolkits.h"
#include "gate/policy.h"
#include "report/troubles.h"

static bool add_answer(struct check *check, fatinspect_finding finding,
                       const fatinspect_answer *answer, fatinspect_error **error)
{
    char why[FATINSPECT_TEXT_SIZE];
    char advice[FATINSPECT_TEXT_SIZE];
    finding.subject = answer->device->arch ? answer->device->target.s : NULL;
    finding.code = fatinspect_gap_code(answer);
    if (answer->driver_helps)
        finding.driver = fatinspect_telling_driver(check->policy.devices,
                                                   check->policy.device_count, answer->device);
    if (!finding.gap_answer)
        finding.remedy = fatinspect_answer_advice(answer, advice, sizeof advice);
    return fatinspect_report_add(
        check->report, finding, error, "%s",
        finding.gap_answer ? "" : fatinspect_answer_why(answer, why, sizeof why));
}

/* `part` is the answer for the gap's first fatbin, or `file` if the whole file is the gap. */
static bool add_gap(struct check *check, const fatinspect_answer *file,
                    const fatinspect_answer *part, const fatinspect_gap *kernels,
                    fatinspect_error **error)
{
    bool fails = !is_intended(part) ||
                 fatinspect_list_names_gap(file, part, part->reason, check->policy.deny);
    fatinspect_finding finding = {
        .severity = fails ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_NOTE,
        .gap_answer = part,
        .kernels = kernels,
        .file = file->whole->file,
        .intent = part->intent,
        .evidence = part->evidence,
        .gap_reason = fatinspect_reason_name(part->reason),
        .whole_file = part == file,
        .allowed = fatinspect_gap_is_allowed(file, part, part->reason, check->policy.allow)};
    return add_answer(check, finding, part, error);
}

/* A file that runs nowhere is one finding; in a partial one, each gap is. */
static bool report_gaps(struct check *check, const fatinspect_answer *answer,
                        fatinspect_error **error)
{
    const struct file_answer *whole = answer->whole;
    if (!whole->has_kernels || !whole->gaps_named)
        return add_gap(check, answer, answer, NULL, error);
    if (answer->verdict == FATINSPECT_VERDICT_NONE || !whole->gaps.count) {
        const fatinspect_gap *all = whole->gaps.count == 1
                                        ? whole->gaps.items
                                        : fatinspect_gaps_merged(answer, FATINSPECT_INTENT_NO_GAP,
                                                                 &check->report->arena, error);
        return all && add_gap(check, answer, answer, all, error);
    }
    FOR_EACH (gap, whole->gaps)
        if (!add_gap(check, answer, gap->answer, gap, error))
            return false;
    return true;
}

/* `finding` has the kernels, and says whether a rule accepts them. */
static bool report_trouble(struct check *check, const fatinspect_answer *answer,
                           enum trouble trouble, fatinspect_finding finding,
                           fatinspect_error **error)
{
    static const struct {
        const char *message, *remedy;
    } words[] = {
        [NEEDS_JIT] = {"These kernels have no finished machine code for this GPU, so the driver "
                       "must compile or link them.",
                       "Add this GPU's arch to the build, and to its device link if it has one."},
        [IS_STUB] =
            {"These kernels look like stubs (this is a heuristic). On this GPU they write "
             "no memory. Each kernel either always traps, or does real work only on another GPU."},
        [IS_UNLINKED] = {"These kernels are in a cubin that was built with -rdc and not linked. "
                         "The driver may refuse them, unless the program links the cubin first.",
                         "If the program loads the cubin without linking, build it without -rdc, "
                         "or link it with `nvcc -dlink`."},
    };
    finding.file = answer->whole->file;
    if (trouble >= IS_MISSING) {
        fatinspect_answer failing = fatinspect_trouble_answer(trouble, answer->device);
        return add_answer(check, finding, &failing, error);
    }
    finding.code = fatinspect_trouble_code(trouble);
    finding.subject = answer->device->target.s;
    finding.remedy = trouble == IS_STUB ? finding.remedy : words[trouble].remedy;
    struct words both;
    if (trouble == NEEDS_JIT && fatinspect_precompiling_is_advised(answer)) {
        both = fatinspect_words("%s Or run `fatinspect precompile`, which needs no source code.",
                                finding.remedy);
        finding.remedy = both.s;
    }
    return fatinspect_report_add(check->report, finding, error, "%s", words[trouble].message);
}

/* A file needs JIT even if its PTX holds no kernel. */
static bool note_jit_without_kernels(struct check *check, const fatinspect_answer *answer,
                                     struct troubles *troubles, fatinspect_error **error)
{
    static const struct kernel_list none;
    const fatinspect_gap **kernels = &troubles->kernels[NO_RULING][NEEDS_JIT];
    return *kernels || troubles->kernels[EXCUSED][NEEDS_JIT] ||
           answer->verdict != FATINSPECT_VERDICT_JIT ||
           !(check->policy.flags & FATINSPECT_POLICY_NO_JIT) ||
           (*kernels = fatinspect_kernel_list_group(&none, &check->report->arena, error));
}

static bool report_troubles(struct check *check, const fatinspect_answer *answer,
                            const struct troubles *troubles, fatinspect_error **error)
{
    fatinspect_format format = answer->whole->file->format;
    bool is_loose = format == FATINSPECT_FORMAT_CUBIN || format == FATINSPECT_FORMAT_FATBIN;
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text advice = text_in(remedy, sizeof remedy);
    fatinspect_advise_on_stub(&(fatinspect_answer){answer->device, .image = troubles->stub_image},
                              NULL, &advice);
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        bool lacks_link = trouble == IS_UNLINKED || trouble == IS_UNRESOLVED;
        for (enum ruling ruling = 0; ruling < RULING_COUNT; ruling++) {
            bool fails = !may_be_meant(trouble) || ruling == DEMANDED || (is_loose && lacks_link) ||
                         (check->policy.flags & FATINSPECT_DEEP);
            fatinspect_finding finding = {.severity = fails ? FATINSPECT_SEVERITY_ERROR
                                                            : FATINSPECT_SEVERITY_WARNING,
                                          .allowed = ruling == EXCUSED,
                                          .remedy = remedy,
                                          .kernels = troubles->kernels[ruling][trouble]};
            if (finding.kernels && !report_trouble(check, answer, trouble, finding, error))
                return false;
        }
    }
    return true;
}

static bool report_slimmed(struct check *check, const fatinspect_answer *answer,
                           fatinspect_error **error)
{
    const fatinspect_file *file = answer->whole->file;
    fatinspect_finding finding = {"not-compared", .subject = answer->device->target.s, .file = file,
                                  .remedy = "Slim the original file again."};
    return !file->slim_mark || !file->slim_mark->lacks_lists ||
           is_slimmed_for_others(file, answer->device->arch) ||
           fatinspect_report_add(check->report, finding, error,
                                 "fatinspect 1.1 slimmed this file, and did not list the kernels "
                                 "that it removed. So missing kernels cannot be found, and each "
                                 "kernel that does nothing counts as a stub.");
}

static bool check_kernels(struct check *check, const fatinspect_answer *answer,
                          fatinspect_error **error)
{
    struct troubles troubles;
    fatinspect_finding uncompared = {"not-compared", .subject = answer->device->target.s,
                                     .file = answer->whole->file};
    return fatinspect_find_troubles(answer, check->policy.flags, check->policy.rules,
                                    &check->report->arena, &troubles, error) &&
           note_jit_without_kernels(check, answer, &troubles, error) &&
           report_troubles(check, answer, &troubles, error) &&
           report_slimmed(check, answer, error) &&
           (!troubles.uncompared || answer->damage ||
            fatinspect_report_add(
                check->report, uncompared, error,
                "In %s, an image is damaged, or there are more than %d images. So a kernel may be "
                "missing from the chosen image without being reported.",
                fatinspect_count_text(troubles.uncompared, "fatbin").s, MOST_SIBLINGS));
}

/* Names would add little to these, and take long to find in a large file. */
static bool does_without_names(const struct check *check, const fatinspect_answer *answer)
{
    return (check->policy.flags & FATINSPECT_QUICK) &&
           (is_intended(answer) ||
            (!runs_in_part(answer) && answer->whole->file->fatbins.count > 1));
}

static bool check_answer(struct check *check, fatinspect_answer *answer, fatinspect_error **error)
{
    if (!answer->whole->file->fatbins.count)
        return true;
    return fatinspect_rules_settle_gaps(check->policy.rules, answer, error) &&
           fatinspect_weigh_use(&check->used, answer, NULL, &check->report->arena,
                                fatinspect_add_used_finding, check->report, error) &&
           (runs(answer->verdict) ||
            ((does_without_names(check, answer) || fatinspect_answer_name_gaps(answer, error)) &&
             report_gaps(check, answer, error))) &&
           ((check->policy.flags & FATINSPECT_QUICK) || check_kernels(check, answer, error)) &&
           (!answer->damage || PASS_ON(error, fatinspect_error_copy(answer->damage)));
}

/* What a GPU itself needs is no demand of the file, so with none given, any GPU will do. */
static bool find_driver_for_any_gpu(const fatinspect_file *file, unsigned *floor,
                                    fatinspect_error **error)
{
    fatinspect_summary *summary = fatinspect_file_summary(file, NULL, 0, error);
    if (!summary)
        return false;
    *floor = fatinspect_summary_oldest_driver(summary);
    fatinspect_summary_free(summary);
    return true;
}

static bool find_driver_floor(const fatinspect_policy *policy, const fatinspect_file *file,
                              unsigned *floor, fatinspect_error **error)
{
    if (!policy->device_count)
        return find_driver_for_any_gpu(file, floor, error);
    *floor = 0;
    for (size_t i = 0; i < policy->device_count; i++) {
        unsigned needed;
        if (!fatinspect_driver_needed_on(file, policy->devices[i]->arch, &needed, error))
            return false;
        *floor = MAX(*floor, needed);
    }
    return true;
}

static bool note_large_parameters(const fatinspect_catalog *catalog, void *floor)
{
    for (size_t i = 0; i < catalog->fatbin->image_count; i++) {
        FOR_EACH (kernel, catalog->readings[i].code.kernels) {
            bool is_used = !catalog->device_count;
            for (size_t device = 0; device < catalog->device_count; device++)
                is_used |= catalog->by_device[device].fatbin.image == kernel->image;
            if (is_used && has_large_parameters(kernel))
                *(unsigned *)floor = LARGE_PARAMETERS_DRIVER;
        }
    }
    return true;
}

/*
 * Only a kernel itself shows the size of its parameters, so this decodes where that could matter.
 */
static bool raise_floor_for_kernels(const struct check *check, const fatinspect_file *file,
                                    unsigned *floor, fatinspect_error **error)
{
    unsigned toolkit = 0;
    if (*floor > check->max_driver.cuda || check->max_driver.cuda >= LARGE_PARAMETERS_DRIVER)
        return true;
    return fatinspect_file_toolkit(file, &toolkit, error) &&
           (toolkit < LARGE_PARAMETERS_DRIVER ||
            fatinspect_file_walk_kernels(file, check->policy.devices, check->policy.device_count, 0,
                                         note_large_parameters, floor, error));
}

static bool check_driver(struct check *check, const fatinspect_file *file, fatinspect_error **error)
{
    unsigned floor;
    if (!check->max_driver.cuda || !file->fatbins.count)
        return true;
    if (!find_driver_floor(&check->policy, file, &floor, error) ||
        !raise_floor_for_kernels(check, file, &floor, error))
        return false;
    struct label needed = fatinspect_version_text(floor);
    fatinspect_finding finding = {"needs-newer-driver", .subject = needed.s, .file = file};
    return floor <= check->max_driver.cuda ||
           fatinspect_report_add(
               check->report, finding, error, "It needs %s, but the policy allows at most %s.",
               fatinspect_driver_text(floor).s, fatinspect_driver_text(check->max_driver.cuda).s);
}

/* A library that no program can load fails whatever the policy asks for. */
static bool check_loading(struct check *check, const fatinspect_file *file,
                          fatinspect_error **error)
{
    fatinspect_device any_gpu = {.number = -1};
    fatinspect_answer answer = {&any_gpu};
    fatinspect_answer_block(&answer, BLOCKER(NOT_DEVICE_LINKED));
    return !file->layout.lacks_device_link || !file->fatbins.count ||
           add_answer(check,
                      (fatinspect_finding){.severity = FATINSPECT_SEVERITY_ERROR, .file = file},
                      &answer, error);
}

bool fatinspect_check_devices(struct check *check, const fatinspect_file *file,
                              fatinspect_error **error)
{
    const fatinspect_policy *policy = &check->policy;
    unsigned depth = policy->flags & (FATINSPECT_DEEP | FATINSPECT_QUICK);
    size_t first = check->report->findings.count;
    fatinspect_error *cause = NULL; /* the first trouble with this file; it spoils no other */
    for (size_t i = 0; !depth && i < policy->device_count; i++)
        FOR_EACH (fatbin, file->fatbins)
            fatinspect_expect_choice(fatbin, policy->devices[i]);
    for (size_t i = 0; i < policy->device_count; i++) {
        fatinspect_error *trouble = NULL;
        fatinspect_answer *answer =
            fatinspect_file_answer(file, policy->devices[i], depth, &trouble);
        size_t next = check->report->findings.count;
        if (!PUSH(check->report->answers, answer, &trouble))
            fatinspect_answer_free(answer);
        else if (answer)
            check_answer(check, answer, &trouble);
        for (; next < check->report->findings.count; next++) {
            check->report->findings.items[next].first_device = i;
            check->report->findings.items[next].devices = 1;
        }
        if (trouble && fatinspect_error_code(trouble) == FATINSPECT_NO_MEMORY) {
            fatinspect_error_free(cause);
            return PASS_ON(error, trouble);
        }
        fatinspect_error_pass(&cause, trouble);
    }
    if (!fatinspect_word_gaps(check->report, first, error)) {
        fatinspect_error_free(cause);
        return false;
    }
    if ((depth & FATINSPECT_DEEP) && !policy->device_count)
        fatinspect_file_verify(file, &cause);
    if (!cause && !policy->device_count)
        check_loading(check, file, &cause);
    if (!cause && check_driver(check, file, &cause) &&
        fatinspect_check_budgets(check, file, &cause))
        fatinspect_check_debug_info(check, file, &cause);
    return !cause || fatinspect_report_failure(check->report, file, cause, error);
}
