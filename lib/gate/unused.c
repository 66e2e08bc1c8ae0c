/* Reports the rules and include patterns that select nothing. A typo or a rename can cause that. */
#include "core/index/fatbin_kernels.h"
#include "gate/gate.h"
#include "package/scan.h"
#include "tree/pattern.h"

#include <stdlib.h>

/* Of one rule. */
struct use {
    struct map patterns; /* those that have matched */
    const char *unused;  /* the first that has not; or NULL */
};

struct search {
    struct ruler ruler;
    struct use *uses;
    size_t open_rules; /* that have an unused pattern */
    size_t without_source;
};

static const char *first_unused(const struct rule *rule, const struct map *used)
{
    const char *const *lists[] = {rule->kernels.all, rule->sources.all, rule->files};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *pattern = lists[i]; pattern && *pattern; pattern++)
            if (!fatinspect_map_find(used, *pattern))
                return *pattern;
    return NULL;
}

static void update_uses(struct search *search)
{
    const fatinspect_rules *rules = search->ruler.rules;
    search->open_rules = 0;
    for (size_t i = 0; i < rules->list.count; i++) {
        struct use *use = &search->uses[i];
        if (use->unused && fatinspect_map_find(&use->patterns, use->unused))
            use->unused = first_unused(&rules->list.items[i], &use->patterns);
        search->open_rules += use->unused != NULL;
    }
}

static void try_rules(struct search *search, struct ruled_code code)
{
    const fatinspect_rules *rules = search->ruler.rules;
    for (size_t i = 0; i < rules->list.count; i++)
        if (search->uses[i].unused)
            fatinspect_rule_note_use(&search->ruler, &rules->list.items[i], code,
                                     &search->uses[i].patterns);
}

static bool needs_kernels(const struct search *search, const fatinspect_file *file)
{
    const fatinspect_rules *rules = search->ruler.rules;
    for (size_t i = 0; i < rules->list.count; i++) {
        const struct rule *rule = &rules->list.items[i];
        if (search->uses[i].unused && rule->kernels.all &&
            (!rule->files || fatinspect_path_matches(rule->files, file->path)))
            return true;
    }
    return false;
}

static void search_fatbin(struct search *search, const fatinspect_fatbin *fatbin)
{
    struct ruler *ruler = &search->ruler;
    struct ruled_code whole = fatinspect_ruled_code(ruler, fatbin, NULL);
    struct code names = {0};
    search->without_source += !whole.source;
    try_rules(search, whole);
    if (needs_kernels(search, fatbin->file))
        fatinspect_fatbin_name_kernels(fatbin, &ruler->decoder, &names, &ruler->cause);
    FOR_EACH (kernel, names.kernels)
        try_rules(search, fatinspect_ruled_code(ruler, fatbin, kernel));
    fatinspect_code_release(&names);
    update_uses(search);
}

static bool report_rule(fatinspect_report *report, const struct rule *rule, const struct use *use,
                        size_t without_source, fatinspect_error **error)
{
    fatinspect_finding finding = {"rule-unused", .subject = use->unused,
                                  .remedy =
                                      "Correct or delete it. `fatinspect size --by "
                                      "file,source,template` lists the names that you can use."};
    const char *what = use->patterns.tree ? "this pattern of the rule" : "this rule";
    if (rule->sources.all && without_source) {
        finding.remedy =
            "Compile each source with `-Xfatbin=-ident=NAME`, which survives stripping. "
            "docs/guides/gate-a-release.md shows how. Or select the code by its kernels.";
        return fatinspect_report_add(report, finding, error,
                                     "%s: %s selects nothing. The source of %s is not known. "
                                     "Stripping or a device link can cause that.",
                                     rule->place, what,
                                     fatinspect_count_text(without_source, "fatbin").s);
    }
    return fatinspect_report_add(report, finding, error, "%s: %s selects nothing.", rule->place,
                                 what);
}

static bool report_includes(fatinspect_report *report, const struct inclusion *inclusion,
                            fatinspect_error **error)
{
    for (size_t i = 0; i < inclusion->count; i++) {
        fatinspect_finding finding = {"rule-unused", .subject = inclusion->patterns[i].text};
        if (!inclusion->patterns[i].has_matched &&
            !fatinspect_report_add(report, finding, error, "This include pattern selects nothing."))
            return false;
    }
    return true;
}

bool fatinspect_report_unused(struct gate *gate, fatinspect_error **error)
{
    fatinspect_report *report = gate->report;
    const fatinspect_scan *scan = report->checked;
    const fatinspect_rules *rules = &gate->rules;
    if (!report_includes(report, &scan->inclusion, error))
        return false;
    if (!has_rules(rules))
        return true;
    struct search search = {{rules},
                            allocated(calloc(rules->list.count, sizeof(struct use)), error)};
    if (!search.uses)
        return false;
    for (size_t i = 0; i < rules->list.count; i++)
        search.uses[i].unused = first_unused(&rules->list.items[i], &search.uses[i].patterns);
    update_uses(&search);
    bool ok = true;
    FOR_EACH (file, scan->found.files) {
        for (size_t i = 0; ok && search.open_rules && i < (*file)->fatbins.count; i++)
            search_fatbin(&search, &(*file)->fatbins.items[i]);
        if (search.ruler.cause)
            ok = fatinspect_report_failure(report, *file, search.ruler.cause, error);
        search.ruler.cause = NULL;
    }
    for (size_t i = 0; i < rules->list.count; i++) {
        ok = ok &&
             (!search.uses[i].unused || report_rule(report, &rules->list.items[i], &search.uses[i],
                                                    search.without_source, error));
        fatinspect_map_release(&search.uses[i].patterns);
    }
    free(search.uses);
    return fatinspect_ruler_finish(&search.ruler, error) && ok;
}
