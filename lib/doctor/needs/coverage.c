/*
 * Reports GPU code that does not run on a GPU, or that runs only after JIT compilation. Intended
 * gaps are not reported as faults.
 */
#include "core/kernel/works.h"
#include "core/verdict/advice.h"
#include "core/verdict/evidence.h"
#include "core/verdict/words.h"
#include "doctor/explain/remedies.h"

enum {
    HEAVY_JIT = 16 << 20, /* bytes of PTX that take long enough to compile for a warning */
    LABELS_SHOWN = 3
};

/* One binary on one GPU. */
struct binary_on_gpu {
    struct diagnosis *diagnosis;
    struct binary *binary;
    size_t device;
    fatinspect_answer *answer;
};

static unsigned symptoms_of(const fatinspect_answer *answer)
{
    static const struct {
        reason_set blockers;
        unsigned symptoms;
    } causes[] = {
        {DOUBTS, SYMPTOM_NO_IMAGE},
        {LACK_OF_CODE | BLOCKER(CUBINS_IGNORED) | BLOCKER(LINK_TOO_NEW) | BLOCKER(NO_KERNELS) |
             BLOCKER(ENTRY_TOO_NEW) | BLOCKER(HEADER_MISMATCH) | BLOCKER(UNRESOLVED_SYMBOL),
         SYMPTOM_NO_IMAGE},
        {BLOCKER(PTX_TOO_NEW) | BLOCKER(JIT_DISABLED) | BLOCKER(IMAGE_DAMAGED) |
             BLOCKER(PTX_IS_32_BIT),
         SYMPTOM_PTX},
        {BLOCKER(ZSTD_UNSUPPORTED) | BLOCKER(TOOLKIT_TOO_NEW) | BLOCKER(IMAGE_DAMAGED) |
             BLOCKER(HEADER_MISMATCH) | BLOCKER(DRIVER_UNSETTLED) | BLOCKER(LINK_INCOMPLETE) |
             BLOCKER(LINK_UNSETTLED),
         SYMPTOM_BAD_IMAGE},
        {BLOCKER(TOOLKIT_TOO_NEW), SYMPTOM_OLD_DRIVER},
        {BLOCKER(DRIVER_PREDATES_GPU) | BLOCKER(DRIVER_DROPPED_GPU), SYMPTOM_NO_DRIVER},
    };
    unsigned symptoms = answer->verdict == FATINSPECT_VERDICT_JIT ? SYMPTOM_PTX : 0;
    if (answer->blockers & BLOCKER(STARTUP_FAILS))
        symptoms |= SYMPTOM_PTX | SYMPTOM_BAD_IMAGE;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        symptoms |= answer->blockers & causes[i].blockers ? causes[i].symptoms : 0;
    return symptoms;
}

/* Adds "This affects 12 kernels, such as foo, bar.", of the gaps that are as bad as the file. */
static bool name_kernels(const struct binary_on_gpu *pair, struct text *text,
                         const fatinspect_gap **group)
{
    const fatinspect_answer *answer = pair->answer;
    fatinspect_intent least = MIN(answer->intent, FATINSPECT_INTENT_UNDECIDED);
    const char *labels[LABELS_SHOWN + 1];
    size_t count = 0;
    FOR_EACH (gap, answer->whole->gaps) {
        bool is_new = answer->intent && gap->answer->intent >= least && gap->kernel_count;
        for (size_t i = 0; i < count; i++)
            is_new &= !equal(labels[i], gap->label);
        /* A library that is linked in fails in ways of its own, so it is worth a place. */
        if (is_new && count > LABELS_SHOWN && fatinspect_is_library_label(gap->label))
            labels[LABELS_SHOWN - 1] = gap->label;
        else if (is_new && count <= LABELS_SHOWN)
            labels[count++] = gap->label;
    }
    if (!count)
        return true;
    struct diagnosis *diagnosis = pair->diagnosis;
    if (!(*group =
              fatinspect_gaps_merged(answer, least, &diagnosis->report->arena, diagnosis->error)))
        return false;
    size_t kernels = (*group)->kernel_count;
    SENTENCE(text, "This affects %s%s", fatinspect_count_text(kernels, "kernel").s,
             kernels > count ? ", such as" : ":");
    for (size_t i = 0; i < MIN(count, (size_t)LABELS_SHOWN); i++)
        fatinspect_text_add(text, "%s %.100s", i ? "," : "", labels[i]);
    fatinspect_text_add(text, "%s.", kernels <= count && count > LABELS_SHOWN ? " and others" : "");
    return true;
}

static void advise(const struct binary_on_gpu *pair, const fatinspect_answer *reported,
                   struct text *text)
{
    const struct binary *binary = pair->binary;
    const struct package *package = binary->package;
    bool fails = !is_intended(reported) && !runs(reported->verdict);
    if (fails && binary->intrusion.entry) {
        SENTENCE(text, "%s Then the installed %s is used.",
                 fatinspect_step_off_variable(pair->diagnosis, binary->intrusion.through,
                                              binary->intrusion.entry)
                     .s,
                 binary->intrusion.bundled->shown);
        return;
    }
    if (fails && strstr(binary->path, "/torch_extensions/")) {
        SENTENCE(
            text,
            "Clear PyTorch's cache of extensions, so that PyTorch builds this extension again.");
        return;
    }
    fatinspect_advise(reported, product_of(binary), text);
    if (!fails || !(reported->blockers & BLOCKER(NO_IMAGE)) || slimmed_for_others(reported))
        return;
    if (reported->blockers == BLOCKER(NO_IMAGE) && package && !is_nvidia_library(binary))
        SENTENCE(text, "Another CUDA base image will not help either, because the package contains "
                       "its own kernels.");
    if (package && package->framework && !predates_gpu(reported))
        SENTENCE(text, "If the program can work without %s, turn off the feature that uses it.",
                 package->name);
    if (pair->diagnosis->request.pid || (binary->has_failed && !package))
        SENTENCE(text, "This is the file that the process really loaded. If you built another "
                       "copy, the process does not use it.");
}

/* Says what lies behind an answer that fails. */
static void find_cause(const struct binary_on_gpu *pair, const fatinspect_answer *reported,
                       struct finding_details *details)
{
    struct diagnosis *diagnosis = pair->diagnosis;
    const char *owner = owner_label(pair->binary);
    struct label gpu = fatinspect_device_text(reported->device);
    bool is_all = pair->answer->verdict == FATINSPECT_VERDICT_NONE &&
                  (!pair->binary->package || pair->binary->package->main == pair->binary);
    if (is_intended(reported))
        return;
    if (!runs(reported->verdict) && slimmed_for_others(reported)) {
        details->cause = CAUSE_NO_CODE;
        details->headline = DIAGNOSIS_TEXT(diagnosis, "%s was slimmed for %s, and not for %s.",
                                           owner, slimmed_for_others(reported), gpu.s);
    } else if (runs(reported->verdict)) {
        details->cause = predates_gpu(reported) ? CAUSE_NO_CODE : CAUSE_ALIKE;
    } else if (reported->blockers & BLOCKER(NO_IMAGE)) {
        details->cause = CAUSE_NO_CODE;
        details->headline =
            predates_gpu(reported)
                ? DIAGNOSIS_TEXT(diagnosis, "%s was built with CUDA %s, which is too old for %s.",
                                 owner, fatinspect_version_text(reported->toolkit).s, gpu.s)
                : DIAGNOSIS_TEXT(diagnosis, "%s has %sno code for %s.", owner,
                                 is_all ? "" : "kernels with ", gpu.s);
    } else if (reported->driver_helps) {
        details->cause = CAUSE_OLD_DRIVER;
        details->driver = reported->oldest_driver;
        details->headline =
            DIAGNOSIS_TEXT(diagnosis, "%s needs a newer driver on %s than %s.", owner, gpu.s,
                           fatinspect_driver_text(reported->device->driver.cuda).s);
    }
}

/* Such as the system's NCCL, which CuPy has a module for. */
static bool is_optional_extra(const struct binary *binary)
{
    const struct known_library *library = fatinspect_library_named(base_name(binary->path));
    bool is_optional = !binary->installed && library && library->is_extra;
    for (const struct user_list *link = binary->users; link; link = link->next)
        is_optional &= is_optional_module(link->user);
    return is_optional && binary->users;
}

static struct finding_details classify(const struct binary_on_gpu *pair)
{
    const fatinspect_answer *answer = pair->answer;
    fatinspect_severity severity = answer->intent == FATINSPECT_INTENT_FAULT
                                       ? FATINSPECT_SEVERITY_ERROR
                                       : FATINSPECT_SEVERITY_WARNING;
    switch (answer->verdict) {
    case FATINSPECT_VERDICT_NONE:
        return (struct finding_details){"cannot-run", severity, .error_if_cause = true};
    case FATINSPECT_VERDICT_PARTIAL:
        return (struct finding_details){"partial", severity, .error_if_cause = true};
    case FATINSPECT_VERDICT_JIT:
        return (struct finding_details){"jit", answer->jit_size < HEAVY_JIT
                                                   ? FATINSPECT_SEVERITY_NOTE
                                                   : FATINSPECT_SEVERITY_WARNING};
    default:
        return (struct finding_details){"unsettled", FATINSPECT_SEVERITY_WARNING};
    }
}

/*
 * Naming decodes, which is not worth it where all of NVIDIA's code fails or the driver is at fault.
 */
static bool wants_names(const struct binary_on_gpu *pair)
{
    const fatinspect_answer *answer = pair->answer;
    if (answer->verdict == FATINSPECT_VERDICT_PARTIAL)
        return true;
    return answer->verdict == FATINSPECT_VERDICT_NONE && !(answer->blockers & DRIVER_BLOCKERS) &&
           !is_nvidia_library(pair->binary);
}

/* The worst gap of a partial file says more than the file does, unless the driver is in the way. */
static const char *why_not(const fatinspect_answer *answer, char *buffer, size_t size)
{
    const fatinspect_gap *worst = fatinspect_answer_gap(answer, 0);
    return worst && answer->verdict == FATINSPECT_VERDICT_PARTIAL && worst->source_count &&
                   !(answer->blockers & ~LACK_OF_CODE)
               ? fatinspect_gap_why(worst, buffer, size)
               : fatinspect_answer_why(answer, buffer, size);
}

/* A file can fail for several reasons, of which the error tells the one that was met. */
static void keep_to_reason_of_error(const struct binary_on_gpu *pair, fatinspect_answer *reported)
{
    unsigned symptoms = pair->diagnosis->told.symptoms;
    const fatinspect_answer *met = NULL;
    bool has_others = false;
    if (runs(reported->verdict) || !(symptoms_of(reported) & symptoms))
        return;
    FOR_EACH (fatbin, pair->binary->file->fatbins) {
        const fatinspect_answer *answer =
            fatinspect_answer_fatbin(pair->answer, fatinspect_fatbin_index(fatbin));
        if (runs(answer->verdict) || !decides(reported->whole, fatbin))
            continue;
        has_others |= !(symptoms_of(answer) & symptoms);
        if ((symptoms_of(answer) & symptoms) &&
            (!met || answer->oldest_driver > met->oldest_driver))
            met = answer;
    }
    if (!met || !has_others)
        return;
    fatinspect_intent intent = reported->intent;
    *reported = *met;
    reported->intent = intent;
}

static bool report(const struct binary_on_gpu *pair, const char *excuse, fatinspect_error **cause)
{
    char message[2 * FATINSPECT_TEXT_SIZE];
    char remedy[2 * FATINSPECT_TEXT_SIZE];
    char why[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(message, sizeof message);
    struct text advice = text_in(remedy, sizeof remedy);
    struct finding_details details =
        excuse ? (struct finding_details){"intended-gap"} : classify(pair);
    if (is_optional_extra(pair->binary))
        details.severity = FATINSPECT_SEVERITY_NOTE;
    details.binary = pair->binary;
    details.subject = pair->answer->device->target.s;
    details.remedy = remedy;
    details.gap = pair->answer;

    fatinspect_answer reported = *pair->answer;
    if (!fatinspect_leave_out_intended_gaps(&reported, cause) ||
        (wants_names(pair) && !fatinspect_answer_name_gaps(pair->answer, cause)))
        return true;
    keep_to_reason_of_error(pair, &reported);
    details.symptoms = symptoms_of(&reported);
    details.is_seen = pair->binary->has_failed;
    SENTENCE(&text, "%s", why_not(&reported, why, sizeof why));
    if (!pair->binary->installed && pair->binary->users)
        SENTENCE(&text, "This file is outside the environment, and %s loads it.",
                 owner_label(pair->binary->users->user));
    size_t repeats = pair->binary->results[pair->device].repeats;
    if (repeats)
        SENTENCE(&text, "The same is true for %s of this package.",
                 fatinspect_count_text(repeats, "more standalone file").s);
    advise(pair, &reported, &advice);
    find_cause(pair, &reported, &details);
    if (!name_kernels(pair, &text, &details.kernels))
        return false;
    if (reported.verdict == FATINSPECT_VERDICT_PARTIAL && reported.jit_size && !excuse)
        SENTENCE(&text, "For the other kernels, the driver compiles %s of PTX.",
                 fatinspect_size_text(reported.jit_size).s);
    return fatinspect_diagnosis_add_finding(pair->diagnosis, details, "%s", message);
}

/* For a file whose gaps pass, but whose other kernels are not all machine code. */
static bool report_jit(const struct binary_on_gpu *pair)
{
    fatinspect_answer reported = *pair->answer;
    FOR_EACH (fatbin, pair->binary->file->fatbins) {
        const fatinspect_answer *answer =
            fatinspect_answer_fatbin(pair->answer, fatinspect_fatbin_index(fatbin));
        if (answer->verdict == FATINSPECT_VERDICT_JIT && decides(reported.whole, fatbin))
            reported = (fatinspect_answer){reported.device,
                                           fatbin,
                                           answer->image,
                                           answer->verdict,
                                           answer->reason,
                                           .jit_size = reported.jit_size,
                                           .links_again = answer->links_again,
                                           .link_part = answer->link_part,
                                           .whole = reported.whole};
    }
    return report(&(struct binary_on_gpu){pair->diagnosis, pair->binary, pair->device, &reported},
                  NULL, NULL);
}

static bool report_unless_repeated(const struct binary_on_gpu *pair, const char *excuse,
                                   fatinspect_error **cause)
{
    const struct device_result *result = &pair->binary->results[pair->device];
    return result->is_repeated || report(pair, excuse, cause);
}

static bool judge(const struct binary_on_gpu *pair, fatinspect_error **cause)
{
    struct binary *binary = pair->binary;
    fatinspect_answer *answer = pair->answer;
    if (answer->damage)
        *cause = fatinspect_error_copy(answer->damage);
    if (*cause || answer->verdict == FATINSPECT_VERDICT_NATIVE)
        return true;
    bool needs_jit = fatinspect_answer_works(answer) == FATINSPECT_WORKS_AFTER_JIT;
    if (runs(answer->verdict) && !needs_jit)
        return true;
    if (!is_intended(answer)) {
        if (answer->blockers & BLOCKER(TOOLKIT_TOO_NEW))
            blame_driver(binary);
        return report_unless_repeated(pair, NULL, cause);
    }
    const char *excuse = binary->excuse = fatinspect_evidence_text(answer->evidence);
    if (needs_jit && !report_jit(pair))
        return false;
    /* Once the error has been seen, a gap that only looks intended is a suspect again. */
    bool is_suspect = (symptoms_of(answer) & pair->diagnosis->told.symptoms) &&
                      answer->whole->has_kernels && !is_nvidia_library(binary);
    return !is_suspect || report_unless_repeated(pair, excuse, cause);
}

static bool answer_for(struct diagnosis *diagnosis, struct binary *binary)
{
    binary->results = fatinspect_diagnosis_alloc(diagnosis, diagnosis->devices.count + 1,
                                                 sizeof *binary->results);
    fatinspect_error *cause = NULL;
    for (size_t i = 0; binary->results && i < diagnosis->devices.count && !cause; i++)
        if (fatinspect_first_alike(diagnosis, i) == i)
            binary->results[i].answer = fatinspect_file_answer(
                binary->file, &diagnosis->devices.items[i],
                (unsigned)diagnosis->request.flags & FATINSPECT_DEEP, &cause);
    return cause ? fatinspect_diagnosis_failure(diagnosis, binary->shown, binary, cause)
                 : binary->results != NULL;
}

/* A package can have thousands of loose cubins, so the first of each kind speaks for the rest. */
static bool find_repeats(struct diagnosis *diagnosis, size_t device)
{
    struct map firsts = {0};
    FOR_EACH (item, diagnosis->binaries) {
        const struct binary *binary = *item;
        if (!has_gpu_code(binary) || binary->file->machine || !binary->results[device].answer)
            continue;
        struct device_result *result = &binary->results[device];
        struct words kind = fatinspect_words("%p %d %d", (void *)binary->file->bundle,
                                             result->answer->reason, result->answer->intent);
        struct device_result *first =
            fatinspect_diagnosis_keep_first(diagnosis, &firsts, kind.s, result);
        if (!first)
            break;
        result->is_repeated = first != result;
        first->repeats += result->is_repeated;
    }
    fatinspect_map_release(&firsts);
    return !*diagnosis->error;
}

bool fatinspect_find_answers(struct diagnosis *diagnosis)
{
    FOR_EACH (binary, diagnosis->binaries)
        if (has_gpu_code(*binary) && !answer_for(diagnosis, *binary))
            return false;
    return true;
}

/* Programs seldom call the optional extras, so a gap in one is only a note, and no part of this. */
static bool add_outcome(struct diagnosis *diagnosis, size_t device)
{
    const fatinspect_answer **answers = fatinspect_diagnosis_alloc(
        diagnosis, diagnosis->binaries.count + 1, sizeof(fatinspect_answer *));
    size_t count = 0;
    FOR_EACH (binary, diagnosis->binaries) {
        fatinspect_answer *answer =
            has_gpu_code(*binary) ? answer_on(diagnosis, *binary, device) : NULL;
        if (answer && answer->intent && is_optional_extra(*binary))
            answer->intent = FATINSPECT_INTENT_INTENDED;
        if (answers)
            answers[count++] = answer;
    }
    return answers && fatinspect_report_add_outcome(diagnosis->report, diagnosis->scan, answers,
                                                    count, diagnosis->error);
}

bool fatinspect_judge_coverage(struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->devices.count; i++)
        if (!find_repeats(diagnosis, i))
            return false;
    FOR_EACH (binary, diagnosis->binaries) {
        fatinspect_error *cause = NULL;
        for (size_t i = 0; has_gpu_code(*binary) && i < diagnosis->devices.count && !cause; i++) {
            struct binary_on_gpu pair = {diagnosis, *binary, i, (*binary)->results[i].answer};
            if (pair.answer && !judge(&pair, &cause))
                return false;
        }
        if (cause && !fatinspect_diagnosis_failure(diagnosis, (*binary)->shown, *binary, cause))
            return false;
    }
    for (size_t i = 0; i < diagnosis->devices.count; i++)
        if (!add_outcome(diagnosis, i))
            return false;
    return true;
}
