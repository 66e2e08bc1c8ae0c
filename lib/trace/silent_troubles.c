/*
 * Reports problems that cause no error: stubs that were launched, time spent on JIT compilation,
 * and work that the trace could not see.
 */
#include "core/index/known_libraries.h"
#include "core/kernel/allow.h"
#include "core/verdict/advice.h"
#include "trace/kernel_group.h"

#include <stdlib.h>

enum {
    NOTICEABLE_NANOSECONDS = 1000000000
};

static bool report_stubs(struct judging *judging, const struct kernel_group *group)
{
    const struct logged *kernel = group->named[0];
    const struct insight *insight = insight_of(judging, kernel);
    const char *product = file_of(judging, kernel)->owner.product;
    const fatinspect_image *image = insight->answer.image;
    char names[FATINSPECT_TEXT_SIZE];
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(names, sizeof names);
    struct text advice = text_in(remedy, sizeof remedy);
    fatinspect_advise_on_stub(&insight->answer, product, &advice);
    fatinspect_finding finding = {"stub-launched", .subject = text_of(kernel), .remedy = remedy};
    return fatinspect_name_group(judging, group, &text) &&
           fatinspect_report_add(
               judging->trace->report, on_code(judging, kernel, finding), judging->error,
               "A kernel was launched %s, but is only a stub on %s: %s. Its code for that GPU (%s) "
               "writes no memory. If the kernel should do work, the results are wrong.",
               fatinspect_count_text(group->calls, "time").s, gpu_text(judging, kernel).s, names,
               image ? image->target_name : "linked");
}

static bool report_jit(struct judging *judging, const struct kernel_group *group)
{
    const struct logged *kernel = group->named[0];
    const struct insight *insight = insight_of(judging, kernel);
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text advice = text_in(remedy, sizeof remedy);
    bool is_noticeable = group->nanoseconds >= NOTICEABLE_NANOSECONDS;
    /* Some of NVIDIA's libraries have only PTX for any GPU, so no other build would help. */
    if (!is_from_memory(kernel->parent) &&
        (!fatinspect_nvidia_library(insight->answer.fatbin->file) ||
         predates_gpu(&insight->answer)))
        fatinspect_advise(&insight->answer, file_of(judging, kernel)->owner.product, &advice);
    else if (is_noticeable)
        SENTENCE(&advice, "Keep the driver's cache between runs (CUDA_CACHE_PATH), and make it "
                          "large enough (CUDA_CACHE_MAXSIZE).");
    fatinspect_finding finding = {
        "jit", is_noticeable ? FATINSPECT_SEVERITY_WARNING : FATINSPECT_SEVERITY_NOTE,
        .remedy = remedy};
    return fatinspect_report_add(
        judging->trace->report, on_code(judging, kernel, finding), judging->error,
        "The driver took %.3f s to %s for %s, or to fetch the result from its cache.",
        (double)group->nanoseconds / 1e9,
        is_from_memory(kernel->parent) ? "compile the PTX that this file loaded from memory"
        : insight->answer.links_again  ? "compile and link its code"
                                       : "compile its PTX",
        gpu_text(judging, kernel).s);
}

static int compare_times(const void *first, const void *second)
{
    const struct kernel_group *a = *(struct kernel_group *const *)first;
    const struct kernel_group *b = *(struct kernel_group *const *)second;
    return ORDER(b->nanoseconds, a->nanoseconds);
}

static bool is_launched_stub(const struct judging *judging, const struct logged *kernel)
{
    return kernel->count && insight_of(judging, kernel)->is_stub;
}

/* Refused PTX is a failure, and no cost. */
static bool was_compiled(const struct judging *judging, const struct logged *kernel)
{
    return is_compiled_by_driver(judging, kernel) &&
           (kernel->count || !insight_of(judging, kernel)->has_failed);
}

static bool report_each_file(struct judging *judging,
                             bool (*belongs)(const struct judging *, const struct logged *),
                             bool (*report)(struct judging *, const struct kernel_group *))
{
    struct kernel_groups groups = {0};
    bool ok = true;
    FOR_EACH_LOGGED (kernel, judging, LOGGED_KERNEL) {
        if (!ok || !belongs(judging, kernel))
            continue;
        struct kernel_group *group = fatinspect_group_kernel(judging, &groups, "", kernel);
        if ((ok = group != NULL)) {
            group->calls += kernel->count;
            group->nanoseconds += kernel->nanoseconds;
        }
    }
    SORT(groups.items, compare_times);
    FOR_EACH (group, groups.items)
        ok = ok && report(judging, *group);
    fatinspect_kernel_groups_release(&groups);
    return ok;
}

/* Code in a file that is gone, or at a place where the file shows none. */
static bool is_unjudged(const struct judging *judging, const struct logged *kernel)
{
    const struct logged *code = kernel->parent;
    return kernel->count && !insight_of(judging, code)->fatbin &&
           (!is_from_memory(code) || code->key.variety == ORIGIN_UNSEEN);
}

static bool report_unjudged(struct judging *judging, const struct kernel_group *group)
{
    const struct logged *code = group->named[0]->parent;
    const struct insight *file = insight_of(judging, code->parent);
    const char *why = "the file has no GPU code at the place that the program loaded";
    if (code->key.variety == ORIGIN_UNSEEN)
        why = "this file launched them, but the trace did not see their code being loaded";
    else if (file->is_gone)
        why = "the file was deleted or changed after it was loaded";
    else if (file->file && file->file->error)
        why = fatinspect_error_message(file->file->error);
    fatinspect_finding finding =
        on_code(judging, group->named[0], (fatinspect_finding){"not-judged"});
    return fatinspect_report_add(
        judging->trace->report, finding, judging->error,
        "%s ran, but could not be checked for stubs or JIT compilation, because %s.",
        fatinspect_count_text(group->count, "kernel").s, why);
}

/* Python starts these with an environment of their own, to find a library. ldd starts the loader.
 */
static bool has_no_use_for_gpu(const char *program)
{
    static const char *const tools[] = {"ldconfig", "ldconfig.real", "gcc", "cc",
                                        "ld",       "objdump",       NULL};
    return fatinspect_list_has(tools, program) || starts_with(program, "ld-linux");
}

/* These ask a service to start a program, which then has none of our variables. */
static bool hands_work_on(const char *program)
{
    static const char *const tools[] = {"docker", "podman", "kubectl",     "ssh",
                                        "srun",   "sbatch", "systemd-run", NULL};
    return fatinspect_list_has(tools, program);
}

static bool is_blind_spot(const struct logged *spot)
{
    return !has_no_use_for_gpu(text_of(spot)) && (spot->key.variety != BLIND_UNLESS_IT_REPORTS ||
                                                  spot->count || hands_work_on(text_of(spot)));
}

static bool report_blind_spots(struct judging *judging, enum blind_spot kind)
{
    static const struct {
        const char *message, *remedy;
    } words[] = {
        [BLIND_VARIABLES_DROPPED] = {"These programs were started with their own environment "
                                     "variables, and so were not traced: ",
                                     "If they use the GPU, pass LD_AUDIT and " LOG_VARIABLE
                                     " on to them."},
        [BLIND_PRIVILEGED] = {"These programs switch to another user, and so were not traced: ",
                              "If they start work on the GPU, run `fatinspect trace` inside them."},
        [BLIND_DIRECT_BINDING] = {"The trace may have missed calls of these driver functions, "
                                  "because /proc/self/mem cannot be written: "},
        [BLIND_GRAPH_PART] = {"Some launches in graphs were not counted: the driver does not list "
                              "the kernels of a conditional node, of a replaced child graph, or of "
                              "a capture for graphics"},
        [BLIND_UNLESS_IT_REPORTS] =
            {"The work of these programs was not traced: ",
             "If they use the GPU, run `fatinspect trace` inside them. A program is not traced if "
             "it is linked statically, runs as another user, has a limit on its address space, "
             "hands its work to a service, or is killed as it starts."},
    };
    char names[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(names, sizeof names);
    bool any = false;
    FOR_EACH_LOGGED (spot, judging, LOGGED_BLIND_SPOT) {
        if (spot->key.variety != kind || !is_blind_spot(spot))
            continue;
        fatinspect_text_join(&text, ", ", "%.100s", text_of(spot));
        any = true;
    }
    fatinspect_finding finding = {"not-seen", .remedy = words[kind].remedy};
    return !any || fatinspect_report_add(judging->trace->report, finding, judging->error, "%s%s.",
                                         words[kind].message, names);
}

static const char *why_nothing_was_seen(const struct judging *judging)
{
    if (!judging->log->processes)
        return "The program could not be traced. It is linked statically, is set-user-ID, or does "
               "not use glibc's loader.";
    FOR_EACH_LOGGED (kernel, judging, LOGGED_KERNEL)
        return NULL;
    if (!judging->log->drivers)
        return "No traced process loaded the CUDA driver. Commands such as docker, ssh and srun "
               "pass their work to another service, which is not traced. If the driver is missing, "
               "`fatinspect doctor` says so.";
    FOR_EACH (call, judging->trace->calls)
        if (!asks_for_function(call))
            return NULL;
    return "The program loaded the CUDA driver, but gave it no code. `fatinspect doctor -- "
           "COMMAND` looks for the cause.";
}

static bool report_what_is_missing(struct judging *judging)
{
    fatinspect_report *report = judging->trace->report;
    fatinspect_finding finding = {"not-seen"};
    const char *why = why_nothing_was_seen(judging);
    fatinspect_finding nothing = {"not-seen",
                                  .subject = judging->log->processes ? DRIVER_NAME : NULL};
    bool ok = !why || fatinspect_report_add(report, nothing, judging->error, "%s", why);
    for (enum blind_spot kind = 0; kind <= LAST_BLIND_SPOT; kind++)
        ok = ok && report_blind_spots(judging, kind);
    finding.remedy = "Point TMPDIR to a disk with room.";
    return ok &&
           (!judging->log->lost ||
            fatinspect_report_add(report, finding, judging->error,
                                  "The log or its disk was full, so %s could not be recorded.",
                                  fatinspect_count_text(judging->log->lost, "event").s));
}

static bool report_unawaited(struct judging *judging)
{
    FOR_EACH_LOGGED (failure, judging, LOGGED_FAILURE)
        if (failure->key.variety >= STAGE_RUN)
            return true;
    fatinspect_finding finding = {"not-awaited"};
    return !judging->log->unawaited ||
           fatinspect_report_add(judging->trace->report, finding, judging->error,
                                 "A process did not wait for its last kernels, so it is not known "
                                 "whether they failed while running.");
}

bool fatinspect_report_silent_troubles(struct judging *judging)
{
    return report_each_file(judging, is_launched_stub, report_stubs) &&
           report_each_file(judging, was_compiled, report_jit) &&
           report_each_file(judging, is_unjudged, report_unjudged) && report_unawaited(judging) &&
           report_what_is_missing(judging);
}
