/* Checks the registers, stack and shared memory of each kernel against the policy's budgets. */
#include "core/image/name.h"
#include "core/kernel/allow.h"
#include "core/kernel/catalog.h"
#include "gate/policy.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct budget_kind {
    const char *code, *what;
    fatinspect_figure figure;
} kinds[BUDGET_COUNT] = {
    {"registers-over-budget", "registers", FATINSPECT_FIGURE_REGISTERS},
    {"stack-over-budget", "bytes of stack", FATINSPECT_FIGURE_STACK},
    {"shared-over-budget", "bytes of static shared memory", FATINSPECT_FIGURE_SHARED},
    {"block-too-small", "threads in a block", FATINSPECT_FIGURE_MAX_THREADS},
};

/* Why a budget could not be held against a kernel. */
enum obstacle {
    NO_OBSTACLE,
    IS_ONLY_PTX,
    IS_NOT_LINKED,
    HAS_NO_SOURCE
};

static const struct {
    const char *message, *remedy;
} obstacles[] = {
    [IS_ONLY_PTX] = {"These kernels exist only as PTX here. Their resources are not known until "
                     "the driver compiles them, so the budgets were not checked.",
                     "Add this arch to the build, or allow not-measured."},
    [IS_NOT_LINKED] =
        {"These kernels were built with -rdc and are not linked yet. The functions that they call "
         "add registers and stack, so the kernels may exceed a budget after linking.",
         "Check the linked result, or allow not-measured."},
    [HAS_NO_SOURCE] =
        {"The source file of these kernels is not known. Stripping or a device link can cause "
         "that. So the budgets of rules that select by source were not checked.",
         "Check the file before it is stripped, or select the kernels by name."},
};

/* The kernels that miss one budget on one device; or with no devices, in one target. */
struct misses {
    enum budget budget;
    enum obstacle obstacle; /* in place of a budget */
    size_t device;
    struct label target;
    struct kernel_list kernels;
    const char *worst;
    int64_t found; /* for that one */
    uint64_t limit, excess;
};

struct audit {
    struct check *check;
    struct ruler ruler;
    ARRAY(struct misses) all;
    fatinspect_error *cause;
};

static bool is_stricter(struct limit limit, struct limit than, enum budget budget)
{
    return limit.is_set && (!than.is_set || (budget == BLOCK_BUDGET ? limit.value > than.value
                                                                    : limit.value < than.value));
}

static bool might_select(struct ruler *ruler, const struct rule *rule, struct ruled_code code)
{
    struct rule for_any_source = *rule;
    for_any_source.sources.all = NULL;
    return !code.source && fatinspect_rule_selects(ruler, &for_any_source, code);
}

/* An open stack is the worst. */
static uint64_t excess_of(struct figures figures, enum budget budget, struct limit limit)
{
    int64_t found = figures.values[kinds[budget].figure];
    if (!limit.is_set)
        return 0;
    if (budget == BLOCK_BUDGET)
        return found >= 0 && !figures.is_bounded && (uint64_t)found < limit.value
                   ? limit.value - (uint64_t)found
                   : 0;
    return (uint64_t)found > limit.value ? (uint64_t)found - limit.value : 0;
}

/* Sets `needs_source` if a stricter rule might select the kernel, were its source known. */
static struct limit limit_for(struct audit *audit, const fatinspect_kernel *kernel,
                              struct figures figures, enum budget budget, bool *needs_source)
{
    struct ruler *ruler = &audit->ruler;
    FOR_EACH (rule, ruler->rules->list) {
        bool is_lifted = fatinspect_list_has(rule->allow, kinds[budget].code);
        if (!is_lifted && !rule->budgets[budget].is_set)
            continue;
        struct ruled_code code = fatinspect_ruled_code(ruler, kernel->image->fatbin, kernel);
        if (fatinspect_rule_selects(ruler, rule, code)) {
            struct limit usual = audit->check->budgets[budget];
            struct limit own = is_lifted ? (struct limit){false} : rule->budgets[budget];
            if (kernel->image->target.kind == FATINSPECT_KIND_CUBIN &&
                excess_of(figures, budget, usual) && !excess_of(figures, budget, own))
                fatinspect_note_excuse(ruler, rule, code);
            return own;
        }
        *needs_source |=
            is_stricter(rule->budgets[budget], audit->check->budgets[budget], budget) &&
            might_select(ruler, rule, code);
    }
    return audit->check->budgets[budget];
}

static struct misses *add_miss(struct audit *audit, struct misses key,
                               const fatinspect_kernel *kernel)
{
    struct misses *misses = NULL;
    FOR_EACH (other, audit->all)
        if (other->budget == key.budget && other->obstacle == key.obstacle &&
            other->device == key.device && equal(other->target.s, key.target.s))
            misses = other;
    if (!misses && PUSH(audit->all, key, &audit->cause))
        misses = &audit->all.items[audit->all.count - 1];
    struct arena *arena = &audit->check->report->arena;
    return misses && fatinspect_kernel_list_add(&misses->kernels, arena, kernel, &audit->cause) &&
                   fatinspect_file_may_keep(kernel->image->fatbin->file, arena->total / 4,
                                            &audit->cause)
               ? misses
               : NULL;
}

static enum obstacle obstacle_to(const struct code *code, bool has_limit, bool needs_source)
{
    if (has_limit && code->target.kind != FATINSPECT_KIND_CUBIN)
        return IS_ONLY_PTX;
    if (has_limit && code->relocatable)
        return IS_NOT_LINKED;
    return needs_source ? HAS_NO_SOURCE : NO_OBSTACLE;
}

static bool measure(struct audit *audit, const fatinspect_kernel *kernel, const struct code *code,
                    struct misses key, unsigned arch)
{
    struct figures figures = fatinspect_figures_of(kernel, code, arch);
    bool has_limit = false;
    bool needs_source = false;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++) {
        struct limit limit = limit_for(audit, kernel, figures, budget, &needs_source);
        has_limit |= limit.is_set;
        key.budget = budget;
        uint64_t excess =
            code->target.kind == FATINSPECT_KIND_CUBIN ? excess_of(figures, budget, limit) : 0;
        if (!excess)
            continue;
        struct misses *misses = add_miss(audit, key, kernel);
        if (!misses)
            return false;
        struct kernel_name *added = &misses->kernels.names.items[misses->kernels.names.count - 1];
        added->amount = (uint64_t)figures.values[kinds[budget].figure];
        if (excess > misses->excess) {
            misses->worst = added->name;
            misses->found = figures.values[kinds[budget].figure];
            misses->limit = limit.value;
            misses->excess = excess;
        }
    }
    key.obstacle = obstacle_to(code, has_limit, needs_source);
    return !key.obstacle ||
           rules_excuse(&audit->ruler, kernel->image->fatbin, kernel, "not-measured") ||
           add_miss(audit, key, kernel);
}

static bool measure_image(struct audit *audit, const fatinspect_catalog *catalog, size_t index,
                          size_t device)
{
    const struct reading *reading = &catalog->readings[index];
    const fatinspect_device *gpu =
        catalog->device_count ? audit->check->policy.devices[device] : NULL;
    struct target target = catalog->fatbin->images[index].target;
    struct misses key = {.device = device,
                         .target = gpu ? gpu->target : fatinspect_target_text(target)};
    if (reading->error)
        return PASS_ON(&audit->cause, fatinspect_error_copy(reading->error));
    FOR_EACH (kernel, reading->code.kernels)
        if (reading->listed &&
            !measure(audit, kernel, &reading->code, key, gpu ? gpu->arch : target.arch))
            return false;
    return true;
}

static bool measure_catalog(const fatinspect_catalog *catalog, void *audit)
{
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    if (is_link_input(fatbin))
        return true;
    for (size_t i = 0; i < catalog->device_count; i++) {
        const fatinspect_answer *answer = &catalog->by_device[i].fatbin;
        if (answer->image && answer->verdict != FATINSPECT_VERDICT_NONE &&
            !measure_image(audit, catalog, fatinspect_image_index(answer->image), i))
            return false;
    }
    bool has_cubin = false;
    for (size_t i = 0; i < fatbin->image_count; i++)
        has_cubin |= fatbin->images[i].target.kind == FATINSPECT_KIND_CUBIN;
    for (size_t i = 0; !catalog->device_count && i < fatbin->image_count; i++)
        if ((!has_cubin || fatbin->images[i].target.kind == FATINSPECT_KIND_CUBIN) &&
            !measure_image(audit, catalog, i, 0))
            return false;
    return true;
}

static bool report_misses(struct check *check, const fatinspect_file *file,
                          const struct misses *misses, fatinspect_error **error)
{
    fatinspect_report *report = check->report;
    fatinspect_finding finding = {
        "not-measured",
        .subject = misses->target.s,
        .remedy = obstacles[misses->obstacle].remedy,
        .kernels = fatinspect_kernel_list_group(&misses->kernels, &report->arena, error),
        .file = file,
        .first_device = misses->device,
        .devices = check->policy.device_count != 0};
    if (!finding.kernels || misses->obstacle)
        return finding.kernels && fatinspect_report_add(report, finding, error, "%s",
                                                        obstacles[misses->obstacle].message);
    const struct budget_kind *kind = &kinds[misses->budget];
    const char *name = fatinspect_name_to_show(misses->worst, &report->arena, error);
    finding.code = kind->code;
    finding.measured = fatinspect_kernel_list_keep(&misses->kernels, &report->arena, error);
    finding.less_is_worse = misses->budget == BLOCK_BUDGET;
    if (!name || !finding.measured)
        return false;
    struct words worst = misses->kernels.names.count > 1
                             ? fatinspect_words("The worst of these, %s,", shortened(name).s)
                             : shortened(name);
    if (misses->found < 0) {
        finding.remedy = "Remove the recursion, alloca or pointer call. If it is intended, give "
                         "the kernel a rule with `allow: [stack-over-budget]`.";
        return fatinspect_report_add(report, finding, error,
                                     "%s has a stack with no known limit. Recursion, alloca or a "
                                     "call through a pointer can cause that. The budget is %" PRIu64
                                     " bytes.",
                                     worst.s, misses->limit);
    }
    finding.has_sizes = true;
    finding.expected_size = misses->limit;
    finding.found_size = (uint64_t)misses->found;
    bool is_floor = finding.less_is_worse;
    return fatinspect_report_add(
        report, finding, error, "%s %s %" PRId64 " %s; the %s is %" PRIu64 ".", worst.s,
        is_floor ? "has registers for only" : "uses", misses->found, kind->what,
        is_floor ? "required minimum" : "budget", misses->limit);
}

static bool has_budgets(const struct check *check)
{
    bool has = false;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++) {
        has |= check->budgets[budget].is_set;
        FOR_EACH (rule, check->policy.rules->list)
            has |= rule->budgets[budget].is_set;
    }
    return has;
}

bool fatinspect_check_budgets(struct check *check, const fatinspect_file *file,
                              fatinspect_error **error)
{
    const fatinspect_policy *policy = &check->policy;
    if (!file->fatbins.count || !has_budgets(check))
        return true;
    struct audit audit = {check, {policy->rules}};
    bool ok = fatinspect_walk_all(file, policy->devices, policy->device_count,
                                  FIND_OPEN_STACKS | (policy->device_count ? CHOSEN_IMAGE_ONLY : 0),
                                  measure_catalog, &audit, &audit.cause) ||
              PASS_ON(error, audit.cause);
    ok = fatinspect_ruler_finish(&audit.ruler, error) && ok;
    FOR_EACH (misses, audit.all) {
        ok = ok && report_misses(check, file, misses, error);
        fatinspect_kernel_list_release(&misses->kernels);
    }
    free(audit.all.items);
    return ok;
}
