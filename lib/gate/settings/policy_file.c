/* Reads a policy file, and checks its keys and rules. */
#include "gate/settings/config.h"

#include "core/io/text_file.h"
#include "core/target/arch_list.h"

#include <stdlib.h>

struct reader {
    fatinspect_config *config;
    const char *path, *folder;
    fatinspect_error **error;
};

static const char *const *values_in(const settings *list, const char *name)
{
    const struct setting *setting = fatinspect_setting_in(list, name);
    return setting ? setting->values : NULL;
}

static bool refuse_key(const struct node *name, const struct key *key, unsigned place,
                       fatinspect_error **error)
{
    if (place == IN_RULE)
        return WRONG_AT(error, name->line,
                        "'%.100s' is not a key of a rule; a rule can have file, source, kernel, "
                        "runs-on, allow, max-registers, max-stack, max-shared and min-block",
                        name->text);
    if (key)
        return WRONG_AT(error, name->line, "%s belongs %s", key->name,
                        key->places == IN_RULE ? "in a rule, under `rules`"
                                               : "at the top level, because only `check` uses it");
    if (starts_with(name->text, "write-") || equal(name->text, "config") ||
        equal(name->text, "no-config"))
        return WRONG_AT(error, name->line, "%.100s can only be given on the command line",
                        name->text);
    return WRONG_AT(
        error, name->line,
        "'%.100s' is not a known key; the keys are %sthe long options in `fatinspect %s --help`",
        name->text, place == IN_DIFF ? "" : "version, paths, rules, diff and ",
        place == IN_DIFF ? "diff" : "check");
}

static bool is_section(const char *name)
{
    return equal(name, "version") || equal(name, "rules") || equal(name, "diff");
}

static bool read_settings(struct reader *reader, const struct node *map, unsigned place,
                          settings *list)
{
    for (const struct node *name = map->first; name; name = name->next->next) {
        for (const struct node *earlier = map->first; earlier != name;
             earlier = earlier->next->next)
            if (equal(earlier->text, name->text))
                return WRONG_AT(reader->error, name->line, "%s was given on line %zu already",
                                name->text, earlier->line);
        if (place == AT_TOP && is_section(name->text))
            continue;
        struct setting setting = {fatinspect_key_named(name->text), .line = name->line};
        if (!setting.key || !(setting.key->places & place))
            return refuse_key(name, setting.key, place, reader->error);
        if (!fatinspect_setting_add(
                &setting, name->next,
                (struct value_source){name->text, reader->folder, &reader->config->arena},
                reader->error) ||
            !PUSH(*list, setting, reader->error))
            return false;
    }
    return true;
}

static bool read_gpus_of_rule(struct reader *reader, const char *const *gpus, struct rule *rule)
{
    while (gpus[rule->runs_on_count])
        rule->runs_on_count++;
    struct arch_span *spans = fatinspect_arena_alloc(
        &reader->config->arena, rule->runs_on_count + 1, sizeof *spans, reader->error);
    for (size_t i = 0; spans && i < rule->runs_on_count; i++)
        if (!fatinspect_arch_span_parse(gpus[i], &spans[i], reader->error))
            return false;
    return (rule->runs_on = spans) != NULL;
}

static const char *const budget_keys[BUDGET_COUNT] = {"max-registers", "max-stack", "max-shared",
                                                      "min-block"};

static bool check_patterns(const struct setting *setting, fatinspect_error **error)
{
    if (setting->key->kind == PATTERNS && !*setting->values) /* it would select everything */
        return WRONG_AT(error, setting->line, "%s is empty", setting->key->name);
    for (size_t i = 0; equal(setting->key->name, "source") && setting->values[i]; i++)
        if (strchr(setting->values[i], '/'))
            return WRONG_AT(error, setting->line,
                            "a binary does not record the folders of its sources, so '%.200s' "
                            "cannot match; give only the file name",
                            setting->values[i]);
    return true;
}

/* The key of a setting of `later` that `earlier` decides for all code; or NULL. */
static const char *outweighed_key(const struct rule *earlier, const struct rule *later)
{
    if (earlier->files || earlier->sources.all || earlier->kernels.all)
        return NULL;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++)
        if (earlier->budgets[budget].is_set && later->budgets[budget].is_set)
            return budget_keys[budget];
    return earlier->runs_on && later->runs_on ? "runs-on" : NULL;
}

static bool can_decide(const struct reader *reader, const struct rule *rule, size_t line)
{
    FOR_EACH (earlier, reader->config->rules.list)
        if (outweighed_key(earlier, rule))
            return WRONG_AT(reader->error, line,
                            "an earlier rule sets %s for all code, so this rule would have no "
                            "effect; put this rule first",
                            outweighed_key(earlier, rule));
    return true;
}

static bool make_rule(struct reader *reader, const settings *list, size_t line)
{
    struct rule rule = {fatinspect_arena_printf(&reader->config->arena, reader->error,
                                                "%s: line %zu", reader->path, line),
                        values_in(list, "file"), .allow = values_in(list, "allow")};
    FOR_EACH (setting, *list)
        if (!check_patterns(setting, reader->error))
            return false;
    const char *const *gpus = values_in(list, "runs-on");
    bool says_anything = gpus || rule.allow;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++) {
        const char *const *limit = values_in(list, budget_keys[budget]);
        rule.budgets[budget].is_set =
            limit && fatinspect_size_from_words(*limit, &rule.budgets[budget].value);
        says_anything |= limit != NULL;
    }
    if (!says_anything)
        return WRONG_AT(reader->error, line, "%s",
                        "this rule has no setting; give it runs-on, allow or a budget");
    fatinspect_rules *rules = &reader->config->rules;
    if (!rule.place || (gpus && !read_gpus_of_rule(reader, gpus, &rule)) ||
        !can_decide(reader, &rule, line) || !PUSH(rules->list, rule, reader->error))
        return false;
    struct rule *added = &rules->list.items[rules->list.count - 1];
    return fatinspect_patterns_set(&added->sources, values_in(list, "source"), reader->error) &&
           fatinspect_patterns_set(&added->kernels, values_in(list, "kernel"), reader->error);
}

static bool read_rules(struct reader *reader, const struct node *rules)
{
    bool ok = rules->kind == NODE_NULL || rules->kind == NODE_LIST ||
              WRONG_AT(reader->error, rules->line, "%s",
                       "rules takes a list, whose items each start with \"- \"");
    for (const struct node *item = rules->first; ok && item; item = item->next) {
        settings list = {0};
        ok =
            (item->kind == NODE_MAP || WRONG_AT(reader->error, item->line, "%s",
                                                "a rule takes keys, such as source and runs-on")) &&
            read_settings(reader, item, IN_RULE, &list) && make_rule(reader, &list, item->line);
        free(list.items);
    }
    return ok;
}

static const struct node *value_of(const struct node *map, const char *key)
{
    for (const struct node *name = map->kind == NODE_MAP ? map->first : NULL; name;
         name = name->next->next)
        if (equal(name->text, key))
            return name->next;
    return NULL;
}

/* It comes first, since a later version may have other keys. */
static bool check_version(const struct node *version, fatinspect_error **error)
{
    const char *rest = version ? version->text : "";
    size_t line = version ? version->line : 1;
    unsigned number = 0;
    if (!fatinspect_read_dotted(&rest, &number, 1) || *rest || !number)
        return WRONG_AT(error, line, "a policy needs the line \"version: %d\"", CONFIG_VERSION);
    return number <= CONFIG_VERSION ||
           FAIL(error, FATINSPECT_UNSUPPORTED,
                "line %zu: version %u needs a newer fatinspect; this one reads version %d", line,
                number, CONFIG_VERSION);
}

static bool check_archs(const settings *top, fatinspect_error **error)
{
    const struct setting *archs = fatinspect_setting_in(top, "archs");
    const char *const *dialect = values_in(top, "dialect");
    fatinspect_error *cause = NULL;
    return !archs ||
           fatinspect_arch_list_parse(*archs->values, dialect ? *dialect : NULL,
                                      &(struct arch_list){0}, &cause) ||
           PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "line %zu", archs->line));
}

static bool read_document(struct reader *reader, const struct node *top)
{
    fatinspect_config *config = reader->config;
    const struct node *diff = value_of(top, "diff");
    const struct node *rules = value_of(top, "rules");
    if (!check_version(value_of(top, "version"), reader->error) ||
        !read_settings(reader, top, AT_TOP, &config->top))
        return false;
    if (diff && diff->kind != NODE_MAP && diff->kind != NODE_NULL)
        return WRONG_AT(reader->error, diff->line, "%s", "diff takes keys, such as max-growth");
    return check_archs(&config->top, reader->error) &&
           (!diff || read_settings(reader, diff, IN_DIFF, &config->diff)) &&
           (!rules || read_rules(reader, rules));
}

fatinspect_config *fatinspect_config_parse(struct bytes text, const char *path,
                                           fatinspect_error **error)
{
    fatinspect_config *config = fatinspect_config_new(error);
    if (!config)
        return NULL;
    size_t folder_length = starts_with(path, "/dev/") ? 0 : (size_t)(base_name(path) - path);
    struct reader reader = {
        config, path, fatinspect_arena_string(&config->arena, path, folder_length, error), error};
    const struct node *top =
        reader.folder ? fatinspect_yaml_parse(text, &config->arena, error) : NULL;
    if (top && read_document(&reader, top))
        return config;
    fatinspect_config_free(config);
    return NULL;
}

fatinspect_config *fatinspect_config_open(const char *path, fatinspect_error **error)
{
    if (!given(path, error))
        return NULL;
    fatinspect_error *cause = NULL;
    char *text = fatinspect_read_text_file(path, LARGEST_CONFIG, &cause);
    fatinspect_config *config =
        text ? fatinspect_config_parse((struct bytes){(uint8_t *)text, strlen(text)}, path, &cause)
             : NULL;
    free(text);
    if (!config)
        fatinspect_error_pass(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", path));
    return config;
}
