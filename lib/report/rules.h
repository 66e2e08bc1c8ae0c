/* The rules of a policy: settings that apply only to particular files, sources or kernels. */
#pragma once

#include "core/base/map.h"
#include "core/verdict/answer.h"

enum budget {
    REGISTER_BUDGET,
    STACK_BUDGET,
    SHARED_BUDGET,
    BLOCK_BUDGET, /* the only one that is a lower bound */
    BUDGET_COUNT
};

struct limit {
    bool is_set;
    uint64_t value;
};

struct arch_span {
    unsigned first, last;
};

/* A rule may list thousands of names, so the plain ones are looked up and not tried in turn. */
struct patterns {
    const char *const *all; /* as they were written; NULL if the rule does not select by these */
    struct map plain;
    ARRAY(const char *) others;
};

struct rule {
    const char *place; /* such as ".fatinspect.yaml: line 12" */
    /* Shell patterns. It selects what matches each list that it has. */
    const char *const *files;
    struct patterns sources, kernels;
    const struct arch_span *runs_on; /* NULL if it does not say */
    size_t runs_on_count;
    const char *const *allow;
    struct limit budgets[BUDGET_COUNT];
};

/* A rule that names one source has let a fault in this fatbin pass. */
struct excuse {
    const struct rule *rule;
    const char *source; /* without folders */
    const fatinspect_fatbin *fatbin;
};

typedef ARRAY(struct excuse) excuses;

/* Of those that select some code, the first that has a setting decides on that setting. */
struct fatinspect_rules {
    ARRAY(struct rule) list;
    bool has_driver;  /* their settings name one, so a check by them takes a GPU */
    excuses *excused; /* set in the copy that one check or diff uses; else NULL */
};

/* A kernel; or without `kernel` a fatbin, or without `source` too a file. */
struct ruled_code {
    const fatinspect_file *file;
    const char *source, *kernel, *family;
    const fatinspect_fatbin *fatbin; /* that gave the source */
};

enum ruling {
    NO_RULING,
    EXCUSED,
    DEMANDED,
    RULING_COUNT
};

/* Looks rules up for one thread. Set `rules`, which may be NULL, and leave the rest zero. */
struct ruler {
    const fatinspect_rules *rules;
    const fatinspect_fatbin *fatbin; /* the latest, and its source */
    const char *source;
    struct decoder decoder;
    fatinspect_error *cause; /* from here on, its results are not to be trusted */
};

static inline bool has_rules(const fatinspect_rules *rules)
{
    return rules && rules->list.count;
}

/* `list` ends with NULL and outlives the rule, or is NULL. */
bool fatinspect_patterns_set(struct patterns *patterns, const char *const *list,
                             fatinspect_error **error);
void fatinspect_rules_release(fatinspect_rules *rules);

/* Releases it, and fails if any of its work did. */
bool fatinspect_ruler_finish(struct ruler *ruler, fatinspect_error **error);
/* `kernel` may be NULL. */
struct ruled_code fatinspect_ruled_code(struct ruler *ruler, const fatinspect_fatbin *fatbin,
                                        const fatinspect_kernel *kernel);
bool fatinspect_rule_selects(struct ruler *ruler, const struct rule *rule, struct ruled_code code);
/* If the rule selects the code, stores in `used` each of its patterns that matches that. */
void fatinspect_rule_note_use(struct ruler *ruler, const struct rule *rule, struct ruled_code code,
                              struct map *used);
/* Remembers that the rule, which selects the code, has let a fault in it pass. */
void fatinspect_note_excuse(struct ruler *ruler, const struct rule *rule, struct ruled_code code);
/* On a finding about that code, on a GPU of `arch`; or with `arch` 0, on none in particular. */
enum ruling fatinspect_ruling_on(struct ruler *ruler, struct ruled_code code, const char *finding,
                                 unsigned arch);

/* Whether they excuse a finding that is about no GPU in particular. `kernel` may be NULL. */
static inline bool rules_excuse(struct ruler *ruler, const fatinspect_fatbin *fatbin,
                                const fatinspect_kernel *kernel, const char *finding)
{
    return fatinspect_ruling_on(ruler, fatinspect_ruled_code(ruler, fatbin, kernel), finding, 0) ==
           EXCUSED;
}

/* Sets the intent of the gaps that the rules speak of, in a file's answer whose gaps have no names
 * yet. */
bool fatinspect_rules_settle_gaps(const fatinspect_rules *rules, fatinspect_answer *answer,
                                  fatinspect_error **error);
