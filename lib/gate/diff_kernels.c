/* Reports the kernels that a new release lost, gained, moved or changed. */
#include "gate/diff.h"
#include "report/rules.h"

static const char *const codes[] = {[LOST] = "kernels-lost",
                                    [GAINED] = "kernels-gained",
                                    [CHANGED] = "kernels-changed",
                                    [MOVED] = "kernels-moved"};

/* The kernels of one finding. */
struct group {
    struct kernel_list kernels;
    uint64_t devices;
    const fatinspect_file *moved_to;
    bool moved_to_several;
    const fatinspect_change *worst;
};

/* Whether the rules accept a finding about a kernel on each of some devices. */
static bool is_excused_on(struct ruler *ruler, const struct file_pair *pair,
                          struct ruled_code kernel, const char *code, uint64_t devices)
{
    for (size_t i = 0; i < pair->device_count; i++)
        if ((devices >> i & 1) &&
            fatinspect_ruling_on(ruler, kernel, code, pair->devices[i]->arch) != EXCUSED)
            return false;
    return devices || fatinspect_ruling_on(ruler, kernel, code, 0) == EXCUSED;
}

/* Into the second group go those that a rule excuses. */
static bool gather(struct ruler *ruler, const struct file_pair *pair, enum fate fate,
                   struct group groups[2], fatinspect_error **error)
{
    FOR_EACH (change, pair->changes) {
        /* A move is told where the kernel came from. */
        if (change->fate != fate || (fate == MOVED && !change->moved_to))
            continue;
        struct ruled_code kernel = {pair->after, change->source, change->name, change->family,
                                    change->fatbin};
        struct group *group = &groups[is_excused_on(ruler, pair, kernel, codes[fate],
                                                    fate == LOST ? change->devices : 0)];
        group->devices |= change->devices;
        group->moved_to_several |= group->moved_to && group->moved_to != change->moved_to;
        group->moved_to = group->moved_to ? group->moved_to : change->moved_to;
        if (!fatinspect_kernel_list_add_name(&group->kernels,
                                             (struct kernel_name){change->name, change->family},
                                             change->source, error))
            return false;
    }
    return true;
}

static struct words describe(const struct file_pair *pair, enum fate fate,
                             const struct group *group)
{
    size_t count = group->kernels.names.count;
    if (fate == CHANGED)
        return fatinspect_words("%s changed: the name is the same, but the template arguments or "
                                "parameters are different.",
                                fatinspect_count_text(count, "kernel").s);
    if (fate == MOVED)
        return fatinspect_words("%s moved to %.1000s%s.", fatinspect_count_text(count, "kernel").s,
                                group->moved_to->inner_path,
                                group->moved_to_several ? " and other files" : "");
    char gpus[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(gpus, sizeof gpus);
    for (size_t i = 0; group->devices != pair->compared && i < pair->device_count; i++)
        if (group->devices >> i & 1)
            fatinspect_text_join(&text, ", ", "%s", pair->devices[i]->target.s);
    return fatinspect_words("It %s %s%s%s.", fate == LOST ? "lost" : "gained",
                            fatinspect_count_text(count, "working kernel").s, *gpus ? " on " : "",
                            gpus);
}

static bool report_group(fatinspect_report *report, fatinspect_finding finding,
                         const struct group *group, const char *message, fatinspect_error **error)
{
    finding.devices = group->devices;
    finding.kernels = fatinspect_kernel_list_group(&group->kernels, &report->arena, error);
    return finding.kernels && fatinspect_report_add(report, finding, error, "%s", message);
}

static bool report_fate(fatinspect_report *report, struct ruler *ruler,
                        const struct file_pair *pair, enum fate fate, fatinspect_error **error)
{
    struct group groups[2] = {0};
    bool ok = gather(ruler, pair, fate, groups, error);
    for (size_t allowed = 0; allowed < 2; allowed++) {
        struct group *group = &groups[allowed];
        fatinspect_finding finding = {codes[fate], .file = pair->after, .allowed = allowed};
        if (ok && group->kernels.names.count)
            ok = report_group(report, finding, group, describe(pair, fate, group).s, error);
        fatinspect_kernel_list_release(&group->kernels);
    }
    return ok;
}

/* A kernel whose source bounds its block was changed on purpose. */
static uint32_t loss_of(const fatinspect_change *change, fatinspect_figure figure)
{
    uint32_t before = (uint32_t)change->sides[BEFORE].values[figure];
    uint32_t after = (uint32_t)change->sides[AFTER].values[figure]; /* -1 is the largest */
    if (figure == FATINSPECT_FIGURE_STACK)
        return after > before ? after - before : 0;
    return before <= INT32_MAX && after < before && !change->sides[AFTER].is_bounded
               ? before - after
               : 0;
}

static struct words describe_loss(const struct group *group, fatinspect_figure figure)
{
    const fatinspect_change *worst = group->worst;
    int before = worst->sides[BEFORE].values[figure];
    int after = worst->sides[AFTER].values[figure];
    struct words kernel =
        fatinspect_words("%s %s, %s", group->kernels.names.count > 1 ? "At worst, on" : "On",
                         worst->targets[AFTER], shortened(worst->demangled).s);
    if (figure == FATINSPECT_FIGURE_MAX_THREADS)
        return fatinspect_words(
            "%s went from %d registers to %d. So its largest block went from %d threads to %d.",
            kernel.s, worst->sides[BEFORE].values[FATINSPECT_FIGURE_REGISTERS],
            worst->sides[AFTER].values[FATINSPECT_FIGURE_REGISTERS], before, after);
    if (after < 0)
        return fatinspect_words("%s now has a stack with no known limit. Recursion, alloca or a "
                                "call through a pointer can cause that.",
                                kernel.s);
    return fatinspect_words("%s went from %d bytes of stack to %d.", kernel.s, before, after);
}

static bool report_loss(fatinspect_report *report, struct ruler *ruler,
                        const struct file_pair *pair, fatinspect_figure figure,
                        fatinspect_error **error)
{
    bool is_stack = figure == FATINSPECT_FIGURE_STACK;
    fatinspect_finding finding = {is_stack ? "stack-grew" : "block-limit-fell",
                                  .less_is_worse = !is_stack, .file = pair->after};
    struct group groups[2] = {0};
    bool ok = true;
    FOR_EACH (change, pair->rebuilt) {
        if (!ok || !loss_of(change, figure))
            continue;
        struct ruled_code kernel = {pair->after, change->source, change->kernel, change->family,
                                    change->fatbin};
        struct group *group =
            &groups[is_excused_on(ruler, pair, kernel, finding.code, change->devices)];
        size_t count = group->kernels.names.count;
        group->devices |= change->devices;
        if (!group->worst || loss_of(change, figure) > loss_of(group->worst, figure))
            group->worst = change;
        struct kernel_name name = {change->kernel, change->family,
                                   (uint64_t)change->sides[AFTER].values[figure]};
        struct kernel_name *last = count ? &group->kernels.names.items[count - 1] : NULL;
        if (last && last->name == name.name) /* it has changed for another target too */
            last->amount = worse_amount(&finding, last->amount, name.amount);
        else
            ok = fatinspect_kernel_list_add_name(&group->kernels, name, change->source, error);
    }
    for (size_t allowed = 0; allowed < 2; allowed++) {
        struct group *group = &groups[allowed];
        finding.allowed = allowed;
        if (ok && group->worst) {
            finding.measured = fatinspect_kernel_list_keep(&group->kernels, &report->arena, error);
            ok = finding.measured &&
                 report_group(report, finding, group, describe_loss(group, figure).s, error);
        }
        fatinspect_kernel_list_release(&group->kernels);
    }
    return ok;
}

bool fatinspect_report_kernel_changes(fatinspect_report *report, const struct file_pair *pair,
                                      const fatinspect_rules *rules, fatinspect_error **error)
{
    struct ruler ruler = {rules};
    bool ok = true;
    for (enum fate fate = LOST; ok && fate <= MOVED; fate++)
        ok = report_fate(report, &ruler, pair, fate, error);
    ok = ok && report_loss(report, &ruler, pair, FATINSPECT_FIGURE_MAX_THREADS, error) &&
         report_loss(report, &ruler, pair, FATINSPECT_FIGURE_STACK, error);
    FOR_EACH (change, pair->rebuilt)
        ok = ok && PUSH(report->changes, *change, error);
    return fatinspect_ruler_finish(&ruler, error) && ok;
}
