/* Reports the calls that failed in a traced run: what each call was for, and whether it matters. */
#include "core/image/name.h"
#include "core/index/known_libraries.h"
#include "core/target/cuda_error.h"
#include "core/verdict/advice.h"
#include "trace/kernel_group.h"

/* What the program wanted when the call failed. */
enum purpose {
    TO_LAUNCH,
    TO_LAUNCH_OR_ASK, /* the runtime did one of the two, and nothing tells which */
    TO_RUN_CUB,       /* CUB asks about an empty kernel first, and gives up if that fails */
    TO_USE,           /* to set a kernel up, or to reach a variable */
    TO_ASK,           /* about a kernel, or to try a load of its own */
    TO_CHOOSE,        /* the same, and then it launched other code of that file */
    TO_START,         /* without lazy loading, the runtime's first call loads all code */
    TO_START_WATCHED, /* the same, where a launch that needed the code would have been seen */
    IT_RAN,
    SOMETHING_RAN
};

#define NOTE FATINSPECT_SEVERITY_NOTE
#define WARNING FATINSPECT_SEVERITY_WARNING
#define ERROR FATINSPECT_SEVERITY_ERROR

/* Each pair is for a program that ended well, and for one that did not. */
static const struct {
    fatinspect_severity usual[2], of_intended_gap[2];
} severities[] = {
    [TO_LAUNCH] = {{ERROR, ERROR}, {ERROR, ERROR}},
    [TO_LAUNCH_OR_ASK] = {{ERROR, ERROR}, {NOTE, WARNING}},
    [TO_RUN_CUB] = {{ERROR, ERROR}, {NOTE, WARNING}},
    [TO_USE] = {{WARNING, ERROR}, {NOTE, WARNING}},
    [TO_ASK] = {{NOTE, ERROR}, {NOTE, NOTE}},
    [TO_CHOOSE] = {{NOTE, WARNING}, {NOTE, NOTE}},
    [TO_START] = {{WARNING, ERROR}, {NOTE, NOTE}},
    [TO_START_WATCHED] = {{NOTE, WARNING}, {NOTE, NOTE}},
    [IT_RAN] = {{ERROR, ERROR}, {ERROR, ERROR}},
    [SOMETHING_RAN] = {{ERROR, ERROR}, {ERROR, ERROR}},
};

struct failure {
    const struct logged *entry;
    enum purpose purpose;
    fatinspect_severity severity;
    const char *caller;
};

static enum code_origin origin_of(const struct logged *failure)
{
    return failure->parent ? failure->parent->parent->key.variety : ORIGIN_UNSEEN;
}

static bool is_probe_of_cub(struct judging *judging, const struct logged *kernel)
{
    const char *name = insight_of(judging, kernel)->name;
    const char *family =
        name ? fatinspect_name_family(name, &judging->arena, judging->error) : NULL;
    return family && fatinspect_is_empty_by_design(family);
}

static bool has_launched_from_its_file(const struct judging *judging, const struct logged *kernel)
{
    return kernel && kernel->parent->parent && file_of(judging, kernel)->has_launches;
}

static enum purpose purpose_of(struct judging *judging, const struct logged *entry,
                               const char *caller)
{
    enum stage stage = entry->key.variety;
    bool is_watched = origin_of(entry) == ORIGIN_WATCHED;
    if (stage >= STAGE_RUN)
        return stage == STAGE_RUN ? IT_RAN : SOMETHING_RAN;
    if (stage == STAGE_LAUNCH || (is_launch(caller) && insight_of(judging, entry->parent)->name))
        return TO_LAUNCH;
    if (stage != STAGE_LOAD_OF_ALL && equal(caller, "cudaFuncGetAttributes") &&
        is_probe_of_cub(judging, entry->parent))
        return TO_RUN_CUB;
    if ((!is_watched && origin_of(entry) != ORIGIN_REGISTERED) ||
        equal(caller, "cudaFuncGetAttributes") || equal(caller, "cudaGetKernel"))
        return has_launched_from_its_file(judging, entry->parent) ? TO_CHOOSE : TO_ASK;
    if (!is_watched && stage != STAGE_LOAD_OF_ALL && (!*caller || is_launch(caller)))
        return TO_LAUNCH_OR_ASK;
    if (strstr(caller, "Symbol") || (is_about_one_kernel(caller) && !is_launch(caller)))
        return TO_USE;
    return is_watched ? TO_START_WATCHED : TO_START;
}

static bool is_about_code(int error)
{
    return (error >= CUDA_INVALID_IMAGE && error <= CUDA_INVALID_SOURCE &&
            error != CUDA_CONTAINED) ||
           error == CUDA_NOT_FOUND || error == CUDA_INVALID_DEVICE_FUNCTION;
}

/* A launch of no known kernel shows that the program went on with the result of a failed call. */
static bool has_ended_badly(const struct judging *judging)
{
    FOR_EACH_LOGGED (entry, judging, LOGGED_FAILURE)
        if (entry->key.variety == STAGE_LAUNCH && !entry->parent)
            return true;
    return !judging->trace->has_status || judging->trace->status != 0;
}

static fatinspect_severity severity_of(const struct judging *judging, const struct failure *failure,
                                       bool ended_badly)
{
    const struct insight *kernel = insight_of(judging, failure->entry->parent);
    int error = failure->entry->key.code;
    /* Tuners try launches that may be too large. */
    if (failure->purpose == TO_LAUNCH && !ended_badly && failure->entry->parent &&
        !is_about_code(error) && error != CUDA_INSUFFICIENT_DRIVER)
        return WARNING;
    if (!kernel->has_answer || !is_intended(&kernel->answer))
        return severities[failure->purpose].usual[ended_badly];
    /* NVIDIA's libraries try kernels for other GPUs in every run, however that ends. */
    ended_badly &= kernel->answer.evidence != FATINSPECT_EVIDENCE_NVIDIA_LIBRARY;
    return severities[failure->purpose].of_intended_gap[ended_badly];
}

static bool weigh(struct judging *judging, struct failure *failure, bool ended_badly)
{
    const struct logged *entry = failure->entry;
    if (!(failure->caller = fatinspect_runtime_caller(judging, entry)))
        return false;
    failure->purpose = purpose_of(judging, entry, failure->caller);
    failure->severity = severity_of(judging, failure, ended_badly);
    if (*judging->error)
        return false;
    struct insight *kernel = insight_of(judging, entry->parent);
    if (!entry->parent || failure->purpose == SOMETHING_RAN)
        return true;
    if (!kernel->cuda_error || failure->severity > kernel->severity) {
        kernel->cuda_error = entry->key.code;
        kernel->severity = failure->severity;
    }
    struct insight *code = insight_of(judging, entry->parent->parent);
    if (entry->parent->text.size)
        code->worst_named = MAX(code->worst_named, 1 + (int)failure->severity);
    kernel->is_reached |=
        failure->purpose == TO_LAUNCH || (failure->purpose <= TO_ASK && failure->severity == ERROR);
    return true;
}

static void add_error(struct text *text, int error)
{
    const char *words = fatinspect_cuda_error_text(error);
    fatinspect_text_add(text, "error %d%s%s", error, words ? ", " : "", words ? words : "");
    if (!words || !ends_with(words, "."))
        fatinspect_text_add(text, ".");
}

static enum stage stage_to_tell(const struct judging *judging, const struct failure *failure)
{
    enum stage stage = failure->entry->key.variety;
    if (failure->purpose == TO_LAUNCH)
        return STAGE_LAUNCH;
    if (stage > STAGE_LOAD_OF_ALL)
        return stage;
    return insight_of(judging, failure->entry->parent)->name ? STAGE_LOOK_UP : STAGE_LOAD;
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
    if (failure->purpose == SOMETHING_RAN) {
        fatinspect_text_add(text, "A kernel failed while it was running: ");
        add_error(text, failure->entry->key.code);
        SENTENCE(text, "%s", kernel ? "The last kernel launched before that was " : "");
        bool ok = !kernel || fatinspect_name_group(judging, group, text);
        fatinspect_text_add(text, "%s",
                            kernel ? ". The kernel that failed may be a different one." : "");
        return ok;
    }
    fatinspect_text_add(text, "%s", leads[stage_to_tell(judging, failure)]);
    if (!fatinspect_name_group(judging, group, text))
        return false;
    fatinspect_text_add(text, " on %s gave ", gpu_text(judging, kernel).s);
    add_error(text, failure->entry->key.code);
    return true;
}

static void tell_purpose(const struct judging *judging, const struct failure *failure,
                         struct text *text)
{
    const struct insight *kernel = insight_of(judging, failure->entry->parent);
    bool is_expected = kernel->has_answer && is_intended(&kernel->answer);
    if (failure->purpose == TO_LAUNCH_OR_ASK && failure->severity != NOTE)
        SENTENCE(text, "With this CUDA runtime, a launch looks the same as a query about the "
                       "kernel. fatinspect assumes a launch.");
    else if (failure->purpose == TO_RUN_CUB)
        SENTENCE(text,
                 "Thrust and CUB ask about this kernel first, and run nothing if that fails.");
    else if (failure->purpose == TO_START || failure->purpose == TO_START_WATCHED)
        SENTENCE(text,
                 "The runtime loaded all code as it started, and no launch of this code was seen.");
    else if (failure->purpose >= TO_USE && failure->purpose <= TO_CHOOSE && *failure->caller)
        SENTENCE(text, "The call came from %s().", failure->caller);
    if (failure->purpose >= TO_USE && failure->purpose < IT_RAN && !is_expected &&
        origin_of(failure->entry) == ORIGIN_REGISTERED)
        SENTENCE(text, "A later launch would fail, but the trace would not show it. After this "
                       "error, the static CUDA runtime no longer calls the driver for this code.");
}

static const char *advice_on_error(const struct failure *failure)
{
    if (failure->purpose == SOMETHING_RAN)
        return "Trace the program again with CUDA_LAUNCH_BLOCKING=1, to find out which kernel "
               "fails.";
    if (failure->purpose == IT_RAN)
        return "The file has code for this GPU, so look at the kernel and its arguments, for "
               "instance with compute-sanitizer.";
    switch (failure->entry->key.code) {
    case 2:
        return "Free some of the GPU's memory.";
    case CUDA_INSUFFICIENT_DRIVER:
        return "`fatinspect doctor` shows which driver this runtime needs.";
    case 701:
        return "Launch it with fewer threads in a block, or build it to use fewer registers "
               "(__launch_bounds__).";
    case CUDA_NOT_FOUND:
        return "Check the kernel's name. For a C++ kernel, use the mangled name.";
    case CUDA_INVALID_PTX:
        return "Run ptxas on that PTX for this GPU. ptxas shows which line is wrong.";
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
        SENTENCE(why, "Its verdict on that GPU is `%s`. %s",
                 fatinspect_verdict_name(answer.verdict),
                 fatinspect_answer_why(&answer, words, sizeof words));
    else if (entry && file_of(judging, entry)->is_gone)
        SENTENCE(
            why,
            "The file was deleted or changed after it was loaded, so its code was not checked.");
    else if (entry && kernel->has_answer && !is_from_memory(entry->parent) &&
             is_about_code(failure->entry->key.code) && failure->entry->key.code != CUDA_NOT_FOUND)
        SENTENCE(why, "According to its headers, the code should load. Run `fatinspect check "
                      "--deep` for a closer check.");
    else if (kernel->is_stub && failure->purpose >= IT_RAN)
        SENTENCE(why, "The kernel is a stub on this GPU, and a stub may trap.");
    if ((is_note && (!is_explained || is_intended(&answer))) ||
        (kernel->is_stub && failure->purpose >= IT_RAN))
        return;
    if (is_note)
        SENTENCE(advice, "Do nothing unless the program needs this code.");
    if (!is_explained)
        SENTENCE(advice, "%s", advice_on_error(failure));
    else
        fatinspect_advise(&answer, file_of(judging, entry)->owner.product, advice);
}

static bool report_group(struct judging *judging, const struct kernel_group *group)
{
    static const char *const codes[] = {[STAGE_LOAD] = "load-failed",
                                        [STAGE_LOOK_UP] = "look-up-failed",
                                        [STAGE_LAUNCH] = "launch-failed",
                                        [STAGE_RUN] = "kernel-failed",
                                        [STAGE_LATER] = "kernel-failed"};
    const struct failure *failure = group->detail;
    const struct logged *kernel = group->named[0];
    char message[2 * FATINSPECT_TEXT_SIZE];
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(message, sizeof message);
    struct text advice = text_in(remedy, sizeof remedy);
    if (!tell_what_happened(judging, group, &text))
        return false;
    tell_purpose(judging, failure, &text);
    explain(judging, failure, &text, &advice);
    fatinspect_finding finding = {codes[stage_to_tell(judging, failure)], failure->severity,
                                  .subject = insight_of(judging, kernel)->name, .remedy = remedy};
    return fatinspect_report_add(judging->trace->report, on_code(judging, kernel, finding),
                                 judging->error, "%s", message);
}

/* Failures are grouped if their messages would differ only in the names of the kernels. */
static bool add_to_group(struct judging *judging, struct kernel_groups *groups,
                         const struct failure *failure)
{
    char key[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(key, sizeof key);
    fatinspect_text_add(&text, "%d %d %d %d", failure->entry->key.code,
                        stage_to_tell(judging, failure), failure->purpose, failure->severity);
    explain(judging, failure, &text, &text);
    struct kernel_group *group =
        fatinspect_group_kernel(judging, groups, key, failure->entry->parent);
    if (group && !group->detail)
        group->detail = failure;
    return group != NULL;
}

/* A load or a look-up that comes before a failed launch of the same kernel adds nothing. */
static bool is_outdone(const struct judging *judging, const struct failure *failure)
{
    const struct logged *kernel = failure->entry->parent;
    return kernel && failure->purpose < IT_RAN &&
           (failure->severity < insight_of(judging, kernel)->severity ||
            is_told_by_name(judging, kernel));
}

bool fatinspect_report_failures(struct judging *judging)
{
    struct failure *failures = fatinspect_arena_alloc(
        &judging->arena, judging->log->entries.count + 1, sizeof *failures, judging->error);
    bool ended_badly = has_ended_badly(judging);
    bool ok = failures != NULL;
    size_t count = 0;
    FOR_EACH_LOGGED (entry, judging, LOGGED_FAILURE) {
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
