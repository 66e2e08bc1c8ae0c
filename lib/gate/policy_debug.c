/* Finds code that was built with nvcc -G or -lineinfo by accident. */
#include "core/index/known_libraries.h"
#include "core/kernel/debug_info.h"
#include "gate/policy.h"

static const struct debug_kind {
    const char *code, *how, *cost;
} kinds[] = {
    [LINE_INFO] = {"line-info", "-lineinfo", "Its line tables use"},
    [FULL_DEBUG_INFO] =
        {"debug-build",
         "-G. That option turns optimisation off, so the code can be many times slower",
         "Its debug information uses"},
};

/* The fatbins of a file that were built in one way, and on which the rules agree. */
struct debug_group {
    struct kernel_list kernels;
    uint64_t information, total; /* stored bytes */
};

static bool is_excused_by_rule(struct ruler *ruler, const fatinspect_fatbin *fatbin,
                               const struct debug_use *use)
{
    const char *code = kinds[use->level].code;
    FOR_EACH (kernel, use->code.kernels)
        if (!rules_excuse(ruler, fatbin, kernel, code))
            return false;
    return use->code.kernels.count || rules_excuse(ruler, fatbin, NULL, code);
}

static bool add_fatbin(struct debug_group *group, const fatinspect_fatbin *fatbin,
                       const struct debug_use *use, struct arena *arena, fatinspect_error **error)
{
    group->information += use->stored;
    group->total += fatbin->size;
    FOR_EACH (kernel, use->code.kernels)
        if (!fatinspect_kernel_list_add(&group->kernels, arena, kernel, error))
            return false;
    return fatinspect_file_may_keep(fatbin->file, arena->total / 4, error);
}

static bool report_group(struct check *check, fatinspect_finding finding,
                         const struct debug_kind *kind, const struct debug_group *group,
                         fatinspect_error **error)
{
    finding.code = kind->code;
    if (check->policy.flags & fatinspect_kind_of(kind->code)->flag)
        finding.severity = FATINSPECT_SEVERITY_ERROR;
    finding.kernels = fatinspect_kernel_list_group(&group->kernels, &check->report->arena, error);
    char cost[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(cost, sizeof cost);
    if (group->information) /* it is not measured in PTX */
        fatinspect_text_add(&text, " %s about %s of its %s.", kind->cost,
                            fatinspect_size_text(group->information).s,
                            fatinspect_size_text(group->total).s);
    return finding.kernels &&
           fatinspect_report_add(check->report, finding, error,
                                 "This code was built with nvcc %s.%s", kind->how, cost);
}

bool fatinspect_check_debug_info(struct check *check, const fatinspect_file *file,
                                 fatinspect_error **error)
{
    uint64_t flags = check->policy.flags;
    struct debug_group groups[COUNT_OF(kinds)][2] = {0};
    struct ruler ruler = {check->policy.rules};
    bool ok = true;
    for (size_t i = 0; ok && !fatinspect_nvidia_library(file) && i < file->fatbins.count; i++) {
        const fatinspect_fatbin *fatbin = &file->fatbins.items[i];
        bool decodes = flags & (FATINSPECT_POLICY_NO_LINEINFO | FATINSPECT_POLICY_NO_DEBUG);
        struct debug_use use;
        ok = fatinspect_find_debug_info(fatbin, decodes, &ruler.decoder, &use, error);
        if (ok && (use.level == FULL_DEBUG_INFO ||
                   (use.level && (flags & FATINSPECT_POLICY_NO_LINEINFO))))
            ok = add_fatbin(&groups[use.level][is_excused_by_rule(&ruler, fatbin, &use)], fatbin,
                            &use, &check->report->arena, error);
        fatinspect_code_release(&use.code);
    }
    ok = fatinspect_ruler_finish(&ruler, error) && ok;
    for (enum debug_info level = LINE_INFO; level <= FULL_DEBUG_INFO; level++) {
        for (size_t allowed = 0; allowed < 2; allowed++) {
            struct debug_group *group = &groups[level][allowed];
            ok = ok && (!group->total ||
                        report_group(check, (fatinspect_finding){.allowed = allowed, .file = file},
                                     &kinds[level], group, error));
            fatinspect_kernel_list_release(&group->kernels);
        }
    }
    return ok;
}
