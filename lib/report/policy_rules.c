/* The part of a check that finds the rules which select nothing, as after a typo or a rename. */
#include "index/fatbin_kernels.h"
#include "report/policy.h"
#include "scan/pattern.h"

#include <stdlib.h>

struct search {
    struct ruler ruler;
    bool *is_used; /* by rule */
    size_t unused, without_source;
};

static void try_rules(struct search *search, struct ruled_code code)
{
    const fatinspect_rules *rules = search->ruler.rules;
    for (size_t i = 0; i < rules->list.count; i++) {
        if (!search->is_used[i] &&
            fatinspect_rule_selects(&search->ruler, &rules->list.items[i], code)) {
            search->is_used[i] = true;
            search->unused--;
        }
    }
}

static bool needs_kernels(const struct search *search, const fatinspect_file *file)
{
    const fatinspect_rules *rules = search->ruler.rules;
    for (size_t i = 0; i < rules->list.count; i++) {
        const struct rule *rule = &rules->list.items[i];
        if (!search->is_used[i] && rule->kernels.first &&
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
}

static bool report_unused(struct check *check, const struct rule *rule, size_t without_source,
                          fatinspect_error **error)
{
    const char *pattern = rule->kernels.first ? rule->kernels.first : rule->sources.first;
    pattern = !pattern && rule->files ? *rule->files : pattern;
    fatinspect_finding finding = {
        "rule-unused", FATINSPECT_SEVERITY_WARNING, .subject = pattern,
        .remedy = "Correct or delete the rule. `fatinspect size --by file,source,template` lists "
                  "the names that there are."};
    if (rule->sources.first && without_source)
        return fatinspect_report_add(
            check->report, finding, error,
            "%s: this rule selects nothing. The source of %s is not known, as after stripping or a "
            "device link; select such code by its kernels.",
            rule->place, fatinspect_count_text(without_source, "fatbin").s);
    return fatinspect_report_add(check->report, finding, error, "%s: this rule selects nothing.",
                                 rule->place);
}

bool fatinspect_check_rules(struct check *check, fatinspect_error **error)
{
    const fatinspect_rules *rules = check->policy.rules;
    if (!has_rules(rules))
        return true;
    struct search search = {
        {rules}, allocated(calloc(rules->list.count, sizeof(bool)), error), rules->list.count};
    bool ok = search.is_used != NULL;
    FOR_EACH (file, check->scan->found.files) {
        for (size_t i = 0; ok && search.unused && i < (*file)->fatbins.count; i++)
            search_fatbin(&search, &(*file)->fatbins.items[i]);
        if (search.ruler.cause)
            ok = fatinspect_report_failure(check->report, *file, search.ruler.cause, error);
        search.ruler.cause = NULL;
    }
    for (size_t i = 0; ok && i < rules->list.count; i++)
        ok = search.is_used[i] ||
             report_unused(check, &rules->list.items[i], search.without_source, error);
    free(search.is_used);
    return fatinspect_ruler_finish(&search.ruler, error) && ok;
}
