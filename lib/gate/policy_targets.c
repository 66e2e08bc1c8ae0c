/* Checks the targets that the files were built for against the policy's arch list and floor. */
#include "core/index/device_link.h"
#include "gate/policy.h"

static struct target_set targets_of(const fatinspect_file *file)
{
    struct target_set set = fatinspect_targets_of_file(file, own_roles(file));
    return set.count ? set : fatinspect_targets_of_file(file, 1U << FATINSPECT_ROLE_EMBEDDED);
}

/* Only that of archs which were linked: the rest is no choice of this build, and so no surplus. */
static bool add_ptx_of_links(const fatinspect_file *file, struct target_set *set,
                             fatinspect_error **error)
{
    const struct device_links *links = fatinspect_file_links(file, error);
    if (!links)
        return false;
    struct target_set ptx = {0};
    for (size_t i = 0; i < links->links.count; i++)
        fatinspect_link_add_ptx(&links->links.items[i], &ptx);
    for (size_t i = 0; i < ptx.count; i++)
        if (fatinspect_target_set_has(set, (struct target){FATINSPECT_KIND_CUBIN, ptx.items[i].arch,
                                                           ptx.items[i].suffix}))
            fatinspect_target_set_add(set, ptx.items[i]);
    return true;
}

static bool is_listed(const struct arch_list *list, struct target target)
{
    /* PTX comes with nearly every build, so it is surplus only for an arch that is not listed. */
    for (size_t i = 0; i < list->count; i++)
        if (target.kind == FATINSPECT_KIND_CUBIN
                ? fatinspect_target_order(list->targets[i], target) == 0
                : list->targets[i].arch == target.arch)
            return true;
    return false;
}

static bool report_missing(struct check *check, const fatinspect_file *file,
                           const struct target_set *set, const char *code, struct target target,
                           fatinspect_error **error)
{
    char found[FATINSPECT_TEXT_SIZE];
    struct text list = text_in(found, sizeof found);
    struct label name = fatinspect_target_text(target);
    fatinspect_target_set_write(set, &list);
    struct words remedy = fatinspect_words("Add it to the build: -gencode arch=compute_%s,code=%s.",
                                           strchr(name.s, '_') + 1, name.s);
    fatinspect_finding finding = {code, .subject = name.s, .remedy = remedy.s, .file = file,
                                  .lacked_arch = target.arch};
    return fatinspect_report_add(check->report, finding, error, "%s is missing; there is only %s.",
                                 name.s, set->count ? found : "an empty fatbin");
}

/* Only PTX without a suffix serves later GPUs. */
static bool check_newest_ptx(struct check *check, const fatinspect_file *file,
                             const struct target_set *set, fatinspect_error **error)
{
    const struct target *targets = check->archs.count ? check->archs.targets : set->items;
    size_t count = check->archs.count ? check->archs.count : set->count;
    struct target newest = {FATINSPECT_KIND_PTX, 0, '\0'};
    for (size_t i = 0; i < count; i++)
        newest.arch = MAX(newest.arch, targets[i].arch);
    return !count || fatinspect_target_set_has(set, newest) ||
           report_missing(check, file, set, "ptx-missing", newest, error);
}

/* `file` is NULL where `set` stands for all files. */
static bool check_set(struct check *check, const fatinspect_file *file,
                      const struct target_set *set, fatinspect_error **error)
{
    const struct arch_list *list = &check->archs;
    for (size_t i = 0; i < list->count; i++)
        if (!fatinspect_target_set_has(set, list->targets[i]) &&
            !report_missing(check, file, set, "arch-missing", list->targets[i], error))
            return false;
    for (size_t i = 0; (check->policy.flags & FATINSPECT_POLICY_NO_SURPLUS) && i < set->count;
         i++) {
        struct label name = fatinspect_target_text(set->items[i]);
        fatinspect_finding finding = {"arch-surplus", .subject = name.s, .file = file};
        if (!is_listed(list, set->items[i]) &&
            !fatinspect_report_add(check->report, finding, error, "%s is not in the arch list.",
                                   name.s))
            return false;
    }
    return !(check->policy.flags & FATINSPECT_POLICY_NEWEST_PTX) ||
           check_newest_ptx(check, file, set, error);
}

static unsigned lowest_arch(const struct target_set *set)
{
    unsigned lowest = 0;
    for (size_t i = 0; i < set->count; i++)
        lowest = i ? MIN(lowest, set->items[i].arch) : set->items[i].arch;
    return lowest;
}

static bool report_floor(struct check *check, const fatinspect_file *file, unsigned lowest,
                         fatinspect_error **error)
{
    struct label found =
        fatinspect_target_text((struct target){FATINSPECT_KIND_CUBIN, lowest, '\0'});
    fatinspect_finding finding = {file ? "floor-too-high" : "floor-too-low", .subject = found.s,
                                  .file = file, .lacked_arch = check->floor};
    return fatinspect_report_add(
        check->report, finding, error, "%s %s, but the declared floor is sm_%u.",
        file ? "Its oldest target is" : "Every file has code for targets as old as", found.s,
        check->floor);
}

bool fatinspect_check_targets(struct check *check, fatinspect_error **error)
{
    fatinspect_finding doubt = {"ambiguous-list"};
    if (check->archs.doubt &&
        !fatinspect_report_add(check->report, doubt, error,
                               "Build systems read this arch list differently. %s",
                               check->archs.doubt))
        return false;

    bool together = check->policy.flags & FATINSPECT_POLICY_TOGETHER;
    struct target_set all = {0};
    unsigned floor = 0;
    FOR_EACH (file, check->scan->found.files) {
        if (!(*file)->fatbins.count)
            continue;
        struct target_set set = targets_of(*file);
        fatinspect_error *cause = NULL;
        bool asks_for_ptx =
            check->archs.count || (check->policy.flags & FATINSPECT_POLICY_NEWEST_PTX);
        if (asks_for_ptx && !add_ptx_of_links(*file, &set, &cause) &&
            !fatinspect_report_failure(check->report, *file, cause, error))
            return false;
        unsigned lowest = lowest_arch(&set);
        floor = MAX(floor, lowest);
        for (size_t i = 0; i < set.count; i++)
            fatinspect_target_set_add(&all, set.items[i]);
        if ((!together && !check_set(check, *file, &set, error)) ||
            (check->floor && lowest > check->floor && !report_floor(check, *file, lowest, error)))
            return false;
    }
    return (!together || check_set(check, NULL, &all, error)) &&
           (!floor || floor >= check->floor || report_floor(check, NULL, floor, error));
}
