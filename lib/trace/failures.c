/* Findings about the calls that failed: what each was for, and whether it matters. */
#include "kernel/known_libraries.h"
#include "target/cuda_error.h"
#include "trace/kernel_group.h"
#include "verdict/advice.h"

#include <stdio.h>

/* What the program wanted when the call failed. */
enum purpose {
    TO_LAUNCH,
    TO_ASK,           /* about a kernel, or to try a load of its own */
    TO_LAUNCH_OR_ASK, /* the runtime did one of the two, and its file has no symbols */
    TO_PREPARE,       /* the runtime loaded the code, and it was not for a launch */
    IT_RAN,
    SOMETHING_RAN
};

struct failure {
    const struct logged *entry;
    enum purpose purpose;
    fatinspect_severity severity;
    const char *caller;
};

static bool is_launch(const char *caller)
{
    /* From CUDA 13 on, the code for <<<...>>> looks its kernel up through the latter. */
    return strstr(caller, "Launch") || equal(caller, "__cudaGetKernel") ||
           starts_with(caller, "cudaGraph");
}

static enum purpose purpose_of(const struct logged *entry, const char *caller)
{
    enum stage stage = entry->key.variety;
    if (stage >= STAGE_RUN)
        return stage == STAGE_RUN ? IT_RAN : SOMETHING_RAN;
    /* Without lazy loading, the first call of any kind loads all code. */
    bool is_of_kernel = stage != STAGE_LOAD;
    if (stage == STAGE_LAUNCH || is_launch(caller))
        return TO_LAUNCH;
    if (!entry->parent || entry->parent->parent->key.variety != ORIGIN_REGISTERED)
        return TO_ASK;
    if (!is_of_kernel)
        return TO_PREPARE;
    return *caller ? TO_ASK : TO_LAUNCH_OR_ASK;
}

static bool is_about_code(int error)
{
    return (error >= CUDA_INVALID_IMAGE && error <= CUDA_INVALID_SOURCE) || error == CUDA_NOT_FOUND;
}

/* A launch of no known kernel shows that the program went on with the result of a failed call. */
static bool has_ended_badly(const struct judging *judging)
{
    FOR_EACH_LOGGED(entry, judging, LOGGED_FAILURE)
    if (entry->key.variety == STAGE_LAUNCH && !entry->parent)
        return true;
    return !judging->trace->has_status || judging->trace->status != 0;
}

static fatinspect_severity severity_of(const struct judging *judging, const struct failure *failure,
                                       bool ended_badly)
{
    const struct insight *kernel = insight_of(judging, failure->entry->parent);
    bool is_expected = kernel->has_answer && is_intended(&kernel->answer);
    switch (failure->purpose) {
    case TO_LAUNCH: /* tuners try launches that may be too large */
        return ended_badly || is_about_code(failure->entry->key.code) ? FATINSPECT_SEVERITY_ERROR
                                                                      : FATINSPECT_SEVERITY_WARNING;
    case TO_LAUNCH_OR_ASK:
        if (is_expected)
            return ended_badly && !fatinspect_nvidia_library(kernel->answer.fatbin->file)
                       ? FATINSPECT_SEVERITY_WARNING
                       : FATINSPECT_SEVERITY_NOTE;
        return FATINSPECT_SEVERITY_ERROR;
    case TO_PREPARE:
    case TO_ASK:
        if (is_expected)
            return FATINSPECT_SEVERITY_NOTE;
        if (ended_badly)
            return FATINSPECT_SEVERITY_ERROR;
        return failure->purpose == TO_PREPARE ? FATINSPECT_SEVERITY_WARNING
                                              : FATINSPECT_SEVERITY_NOTE;
    default:
        return FATINSPECT_SEVERITY_ERROR;
    }
}

static bool weigh(struct judging *judging, struct failure *failure, bool ended_badly)
{
    const struct logged *entry = failure->entry;
    if (!(failure->caller = fatinspect_runtime_caller(judging, entry)))
        return false;
    failure->purpose = purpose_of(entry, failure->caller);
    failure->severity = severity_of(judging, failure, ended_badly);
    struct insight *kernel = insight_of(judging, entry->parent);
    if (!entry->parent || failure->purpose == SOMETHING_RAN)
        return true;
    if (!kernel->cuda_error || failure->severity > kernel->severity) {
        kernel->cuda_error = entry->key.code;
        kernel->severity = failure->severity;
    }
    kernel->is_reached |=
        failure->purpose == TO_LAUNCH ||
        (failure->purpose == TO_LAUNCH_OR_ASK && failure->severity == FATINSPECT_SEVERITY_ERROR);
    return true;
}

static void add_error(struct text *text, int error)
{
    const char *words = fatinspect_cuda_error_text(error);
    fatinspect_text_add(text, "error %d%s%s", error, words ? ", " : "", words ? words : "");
    if (!words || !ends_with(words, "."))
        fatinspect_text_add(text, ".");
}

static bool tell_what_happened(struct judging *judging, const struct kernel_group *group,
                               struct text *text)
{
    static const char *const leads[] = {[STAGE_LOAD] = "Loading ",
                                        [STAGE_LOOK_UP] = "Looking up ",
                                        [STAGE_LAUNCH] = "Launching ",
                                        [STAGE_RUN] = "Running "};
    const struct failure *failure = group->detail;
    const struct logged *kernel = group->named[0];
    enum stage stage = failure->entry->key.variety;
    if (failure->purpose == SOMETHING_RAN) {
        fatinspect_text_add(text, "A kernel failed as it ran: ");
        add_error(text, failure->entry->key.code);
        SENTENCE(text, "%s", kernel ? "The last one launched before that was " : "");
        bool ok = !kernel || fatinspect_name_group(judging, group, text);
        fatinspect_text_add(text, "%s", kernel ? ", which need not be the one." : "");
        return ok;
    }
    bool is_for_launch = failure->purpose == TO_LAUNCH && stage != STAGE_LOAD;
    fatinspect_text_add(text, "%s", leads[is_for_launch ? STAGE_LAUNCH : stage]);
    if (!fatinspect_name_group(judging, group, text))
        return false;
    fatinspect_text_add(text, "%s on %s gave ",
                        failure->purpose == TO_LAUNCH && !is_for_launch ? " for a launch" : "",
                        gpu_text(judging, kernel).s);
    add_error(text, failure->entry->key.code);
    return true;
}

static void tell_purpose(const struct failure *failure, struct text *text)
{
    bool is_note = failure->severity == FATINSPECT_SEVERITY_NOTE;
    if (failure->purpose == TO_LAUNCH_OR_ASK && !is_note)
        SENTENCE(text, "That was for a launch, unless the program only asked about the kernel; "
                       "its file has no symbols that would tell.");
    else if (failure->purpose == TO_PREPARE && !is_note)
        SENTENCE(text, "No launch was seen to need it, but a runtime that has met this error "
                       "refuses later launches without asking the driver.");
    else if (failure->purpose == TO_ASK && *failure->caller)
        SENTENCE(text, "The program asked through %s.", failure->caller);
}

static const char *advice_on_error(const struct failure *failure)
{
    if (failure->purpose == SOMETHING_RAN)
        return "Trace it again with CUDA_LAUNCH_BLOCKING=1, which names the kernel.";
    if (failure->purpose == IT_RAN)
        return "The code for this GPU is there, so look at the kernel and its arguments, for "
               "instance with compute-sanitizer.";
    switch (failure->entry->key.code) {
    case 2:
        return "Free some of the GPU's memory.";
    case 701:
        return "Launch it with fewer threads in a block, or build it to use fewer registers "
               "(__launch_bounds__).";
    case CUDA_NOT_FOUND:
        return "Check the kernel's name; a C++ kernel goes by its mangled one.";
    case CUDA_INVALID_PTX:
        return "Run ptxas on that PTX for this GPU, which names the line at fault.";
    default:
        return failure->purpose == TO_LAUNCH && failure->entry->parent &&
                       !is_about_code(failure->entry->key.code)
                   ? "Check the launch: its block, grid, cluster and shared memory."
                   : "";
    }
}

/* The run has settled whether the gap matters, so the answer's guess at that is left out. */
static void explain(const struct judging *judging, const struct failure *failure, struct text *why,
                    struct text *advice)
{
    const struct logged *entry = failure->entry->parent;
    const struct insight *kernel = insight_of(judging, entry);
    bool is_note = failure->severity == FATINSPECT_SEVERITY_NOTE;
    bool is_explained = kernel->has_answer && !runs(kernel->answer.verdict) &&
                        is_about_code(failure->entry->key.code);
    fatinspect_answer answer = kernel->answer;
    char words[FATINSPECT_TEXT_SIZE];
    if (!is_note || !is_intended(&answer))
        answer.intent = FATINSPECT_INTENT_NO_GAP;
    if (is_explained)
        SENTENCE(why, "Verdict: %s. %s", fatinspect_verdict_name(answer.verdict),
                 fatinspect_answer_why(&answer, words, sizeof words));
    else if (kernel->has_answer && is_about_code(failure->entry->key.code) &&
             failure->entry->key.code != CUDA_NOT_FOUND)
        SENTENCE(why, "Its headers promise that it loads; `fatinspect check --deep` looks closer.");
    else if (kernel->is_stub && failure->purpose >= IT_RAN)
        SENTENCE(why, "It is a stub on this GPU, and a stub may trap.");
    if (is_note || (kernel->is_stub && failure->purpose >= IT_RAN))
        return;
    if (!is_explained)
        SENTENCE(advice, "%s", advice_on_error(failure));
    else
        fatinspect_advise(&answer, insight_of(judging, entry->parent->parent)->owner.product,
                          advice);
}

static bool report_group(struct judging *judging, const struct kernel_group *group)
{
    static const char *const codes[] = {"load-failed", "look-up-failed", "launch-failed",
                                        "kernel-failed", "kernel-failed"};
    const struct failure *failure = group->detail;
    const struct logged *kernel = group->named[0];
    char message[2 * FATINSPECT_TEXT_SIZE];
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(message, sizeof message);
    struct text advice = text_in(remedy, sizeof remedy);
    if (!tell_what_happened(judging, group, &text))
        return false;
    tell_purpose(failure, &text);
    explain(judging, failure, &text, &advice);
    fatinspect_finding finding = finding_on_code(judging, kernel);
    finding.code =
        codes[failure->purpose == TO_LAUNCH ? STAGE_LAUNCH : failure->entry->key.variety];
    finding.severity = failure->severity;
    finding.subject = kernel && kernel->text.size ? text_of(kernel) : NULL;
    finding.remedy = remedy;
    return fatinspect_report_add(judging->trace->report, finding, judging->error, "%s", message);
}

/* Failures go together if all but the names of their kernels would read the same. */
static bool add_to_group(struct judging *judging, struct kernel_groups *groups,
                         const struct failure *failure)
{
    char key[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(key, sizeof key);
    struct log_key logged = failure->entry->key;
    fatinspect_text_add(&text, "%d %d %d %d", logged.code, logged.variety, failure->purpose,
                        failure->severity);
    explain(judging, failure, &text, &text);
    struct kernel_group *group =
        fatinspect_group_kernel(judging, groups, key, failure->entry->parent);
    if (group && !group->detail)
        group->detail = failure;
    return group != NULL;
}

/* A look-up that comes before a failed launch of the same kernel adds nothing. */
static bool is_outdone(const struct judging *judging, const struct failure *failure)
{
    return failure->entry->parent && failure->purpose < IT_RAN &&
           failure->severity < insight_of(judging, failure->entry->parent)->severity;
}

bool fatinspect_report_failures(struct judging *judging)
{
    struct failure *failures = fatinspect_arena_alloc(
        &judging->arena, judging->log->entries.count + 1, sizeof *failures, judging->error);
    bool ended_badly = has_ended_badly(judging);
    bool ok = failures != NULL;
    size_t count = 0;
    FOR_EACH_LOGGED(entry, judging, LOGGED_FAILURE)
    {
        if (ok)
            failures[count].entry = entry;
        ok = ok && weigh(judging, &failures[count++], ended_badly);
    }
    struct kernel_groups groups = {0};
    for (size_t i = 0; ok && i < count; i++)
        ok = is_outdone(judging, &failures[i]) || add_to_group(judging, &groups, &failures[i]);
    for (int severity = FATINSPECT_SEVERITY_ERROR; severity >= 0; severity--)
        FOR_EACH (group, groups.items)
            if (ok && (int)((const struct failure *)(*group)->detail)->severity == severity)
                ok = report_group(judging, *group);
    fatinspect_kernel_groups_release(&groups);
    return ok;
}
