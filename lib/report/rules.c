#include "report/rules.h"

#include "core/image/name.h"
#include "core/index/fatbin_kernels.h"
#include "core/index/known_libraries.h"
#include "core/kernel/allow.h"
#include "core/kernel/intent.h"
#include "core/kernel/traits.h"
#include "core/verdict/evidence.h"
#include "tree/pattern.h"

#include <fnmatch.h>
#include <stdlib.h>

#define WHOLE_FILE_BLOCKERS (HOST_BLOCKERS | BLOCKER(STARTUP_FAILS))

bool fatinspect_patterns_set(struct patterns *patterns, const char *const *list,
                             fatinspect_error **error)
{
    bool ok = true;
    for (patterns->all = list; ok && list && *list; list++)
        ok = strpbrk(*list, "*?[\\<(")
                 ? PUSH(patterns->others, *list, error)
                 : fatinspect_map_set(&patterns->plain, *list, (void *)*list, error);
    return ok;
}

void fatinspect_rules_release(fatinspect_rules *rules)
{
    FOR_EACH (rule, rules->list) {
        fatinspect_map_release(&rule->sources.plain);
        fatinspect_map_release(&rule->kernels.plain);
        free(rule->sources.others.items);
        free(rule->kernels.others.items);
    }
    free(rules->list.items);
}

bool fatinspect_ruler_finish(struct ruler *ruler, fatinspect_error **error)
{
    fatinspect_decoder_release(&ruler->decoder);
    return !ruler->cause || PASS_ON(error, ruler->cause);
}

struct ruled_code fatinspect_ruled_code(struct ruler *ruler, const fatinspect_fatbin *fatbin,
                                        const fatinspect_kernel *kernel)
{
    const fatinspect_file *file = fatbin->file;
    if (has_rules(ruler->rules) && ruler->fatbin != fatbin) {
        ruler->fatbin = fatbin;
        ruler->source = NULL;
        fatinspect_fatbin_find_source(fatbin, &ruler->decoder, &ruler->source, &ruler->cause);
    }
    return (struct ruled_code){file, ruler->source, kernel ? kernel->name : NULL,
                               kernel ? kernel->family : NULL, fatbin};
}

/* Looks for one pattern that matches; or with `used`, for all, which it stores there. */
struct match {
    struct ruler *ruler;
    struct map *used;
    bool found;
};

static bool goes_on(const struct match *match)
{
    return !match->found || match->used;
}

/* `pattern` may be NULL. */
static void note_match(struct match *match, const char *pattern)
{
    if (pattern && match->used)
        fatinspect_map_set(match->used, pattern, (void *)pattern, &match->ruler->cause);
    match->found |= pattern != NULL;
}

static bool matches_source(struct match match, const struct patterns *patterns, const char *source)
{
    note_match(&match, fatinspect_map_find(&patterns->plain, source));
    FOR_EACH (pattern, patterns->others)
        if (goes_on(&match) && fnmatch(*pattern, source, 0) == 0)
            note_match(&match, *pattern);
    return match.found;
}

static bool matches_file(struct match match, const char *const *patterns, const char *path)
{
    for (; *patterns && goes_on(&match); patterns++)
        if (fatinspect_path_matches((const char *const[]){*patterns, NULL}, path))
            note_match(&match, *patterns);
    return match.found;
}

/* NULL if it is in no namespace. */
static const char *without_outer_namespace(const char *name)
{
    const char *colons = strstr(name, "::");
    return colons && colons < name + strcspn(name, "<") ? colons + strlen("::") : NULL;
}

/* The namespaces in front may be left out. */
static bool matches_name(const char *pattern, const char *name)
{
    while (name && fnmatch(pattern, name, 0) != 0)
        name = without_outer_namespace(name);
    return name != NULL;
}

/* The parameters at the end may be left out too. */
static bool matches_demangled(struct ruler *ruler, const char *pattern, const char *kernel)
{
    struct arena arena = {0};
    const char *name = fatinspect_name_to_show(kernel, &arena, &ruler->cause);
    const char *longer = fatinspect_arena_printf(&arena, &ruler->cause, "%s(*)", pattern);
    bool fits = name && longer && (matches_name(pattern, name) || matches_name(longer, name));
    fatinspect_arena_release(&arena);
    return fits;
}

static bool fits_kernel(struct ruler *ruler, const char *pattern, struct ruled_code code)
{
    if (strpbrk(pattern, "<("))
        return matches_demangled(ruler, pattern, code.kernel);
    return matches_name(pattern, code.family) ||
           (starts_with(pattern, "_Z") && fnmatch(pattern, code.kernel, 0) == 0);
}

static bool matches_kernel(struct match match, const struct patterns *patterns,
                           struct ruled_code code)
{
    note_match(&match, fatinspect_map_find(&patterns->plain, code.kernel));
    for (const char *name = code.family; name; name = without_outer_namespace(name))
        note_match(&match, fatinspect_map_find(&patterns->plain, name));
    FOR_EACH (pattern, patterns->others)
        if (goes_on(&match) && fits_kernel(match.ruler, *pattern, code))
            note_match(&match, *pattern);
    return match.found;
}

static bool matches_rule(struct match match, const struct rule *rule, struct ruled_code code)
{
    return (!rule->sources.all ||
            (code.source && matches_source(match, &rule->sources, base_name(code.source)))) &&
           (!rule->kernels.all || (code.kernel && matches_kernel(match, &rule->kernels, code))) &&
           (!rule->files || matches_file(match, rule->files, code.file->path));
}

bool fatinspect_rule_selects(struct ruler *ruler, const struct rule *rule, struct ruled_code code)
{
    return matches_rule((struct match){ruler}, rule, code);
}

void fatinspect_rule_note_use(struct ruler *ruler, const struct rule *rule, struct ruled_code code,
                              struct map *used)
{
    if (fatinspect_rule_selects(ruler, rule, code))
        matches_rule((struct match){ruler, used}, rule, code);
}

void fatinspect_note_excuse(struct ruler *ruler, const struct rule *rule, struct ruled_code code)
{
    excuses *list = ruler->rules->excused;
    if (!list || rule->kernels.all || !code.source ||
        !fatinspect_map_find(&rule->sources.plain, base_name(code.source)))
        return;
    const struct excuse *last = list->count ? &list->items[list->count - 1] : NULL;
    if (!last || last->rule != rule || last->fatbin != code.fatbin)
        (void)PUSH(*list, ((struct excuse){rule, base_name(code.source), code.fatbin}),
                   &ruler->cause);
}

static bool applies(struct ruler *ruler, const struct rule *rule, struct ruled_code code,
                    enum ruling ruling)
{
    if (!ruling || !fatinspect_rule_selects(ruler, rule, code))
        return false;
    if (ruling == EXCUSED)
        fatinspect_note_excuse(ruler, rule, code);
    return true;
}

static enum ruling by_gpus(const struct rule *rule, unsigned arch)
{
    for (size_t i = 0; i < rule->runs_on_count; i++)
        if (rule->runs_on[i].first <= arch && arch <= rule->runs_on[i].last)
            return DEMANDED;
    return rule->runs_on && arch ? EXCUSED : NO_RULING;
}

enum ruling fatinspect_ruling_on(struct ruler *ruler, struct ruled_code code, const char *finding,
                                 unsigned arch)
{
    for (size_t i = 0; ruler->rules && i < ruler->rules->list.count; i++) {
        const struct rule *rule = &ruler->rules->list.items[i];
        enum ruling ruling =
            fatinspect_list_has(rule->allow, finding) ? EXCUSED : by_gpus(rule, arch);
        if (applies(ruler, rule, code, ruling))
            return ruling;
    }
    return NO_RULING;
}

static enum ruling ruling_on_gap(struct ruler *ruler, struct ruled_code code,
                                 const fatinspect_answer *file, const fatinspect_answer *part)
{
    FOR_EACH (rule, ruler->rules->list) {
        enum ruling ruling = fatinspect_gap_is_allowed(file, part, part->reason, rule->allow)
                                 ? EXCUSED
                                 : by_gpus(rule, file->device->arch);
        if (applies(ruler, rule, code, ruling))
            return ruling;
    }
    return NO_RULING;
}

/* A fatbin fails as a whole, so one kernel that must run decides for the whole fatbin. */
static enum ruling ruling_on_fatbin(struct ruler *ruler, const fatinspect_answer *file,
                                    const fatinspect_answer *part)
{
    struct code names = {0};
    size_t counts[RULING_COUNT] = {0};
    bool goes_by_kernels = false;
    FOR_EACH (rule, ruler->rules->list)
        goes_by_kernels |= rule->kernels.all != NULL;
    if (goes_by_kernels)
        fatinspect_fatbin_name_kernels(part->fatbin, &ruler->decoder, &names, &ruler->cause);
    FOR_EACH (kernel, names.kernels)
        if (!fatinspect_is_empty_by_design(kernel->family))
            counts[ruling_on_gap(ruler, fatinspect_ruled_code(ruler, part->fatbin, kernel), file,
                                 part)]++;
    fatinspect_code_release(&names);
    if (counts[DEMANDED] || counts[NO_RULING])
        return counts[DEMANDED] ? DEMANDED : NO_RULING;
    return counts[EXCUSED]
               ? EXCUSED
               : ruling_on_gap(ruler, fatinspect_ruled_code(ruler, part->fatbin, NULL), file, part);
}

static void settle(fatinspect_answer *answer, enum ruling ruling)
{
    bool is_sure = answer->verdict != FATINSPECT_VERDICT_UNKNOWN &&
                   answer->evidence != FATINSPECT_EVIDENCE_NO_KERNELS;
    if (ruling == EXCUSED)
        answer->evidence = FATINSPECT_EVIDENCE_RULE_EXCUSES;
    if (ruling == DEMANDED && is_sure && answer->evidence != FATINSPECT_EVIDENCE_BLOCKED)
        answer->evidence = FATINSPECT_EVIDENCE_RULE_DEMANDS;
    answer->intent = fatinspect_intent_of(answer->evidence);
}

bool fatinspect_rules_settle_gaps(const fatinspect_rules *rules, fatinspect_answer *answer,
                                  fatinspect_error **error)
{
    const struct file_answer *whole = answer->whole;
    struct ruler ruler = {rules};
    if (!has_rules(rules) || !answer->intent)
        return true;
    /* Where the file fails as a whole, only a rule for the whole file can excuse it. */
    if (!whole->has_kernels || !answer->fatbin || (answer->blockers & WHOLE_FILE_BLOCKERS)) {
        enum ruling ruling =
            ruling_on_gap(&ruler, (struct ruled_code){whole->file}, answer, answer);
        for (size_t i = 0; i < whole->file->fatbins.count; i++)
            if (whole->fatbins[i].intent)
                settle(&whole->fatbins[i], ruling);
        settle(answer, ruling);
        return fatinspect_ruler_finish(&ruler, error);
    }
    for (size_t i = 0; i < whole->file->fatbins.count; i++)
        if (whole->fatbins[i].intent)
            settle(&whole->fatbins[i], ruling_on_fatbin(&ruler, answer, &whole->fatbins[i]));
    fatinspect_intent_sum_up(answer, &ruler.decoder, &ruler.cause);
    return fatinspect_ruler_finish(&ruler, error);
}
