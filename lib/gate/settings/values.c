/* Parses and checks the value of a key. It may come from a file, the command line or Python. */
#include "core/base/path.h"
#include "core/target/driver_text.h"
#include "gate/diff.h"
#include "gate/policy.h"
#include "gate/settings/keys.h"
#include "tree/wildcards.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define LIST_SEPARATORS ",;\r\n\"'"
#define SPACES " \t"

bool fatinspect_arch_span_parse(const char *text, struct arch_span *span, fatinspect_error **error)
{
    *span = (struct arch_span){0, UINT_MAX};
    if (strcasecmp(text, "all") == 0)
        return true;
    bool is_open = ends_with(text, "+");
    struct words name = fatinspect_words("%.*s", (int)(strlen(text) - is_open), text);
    const char *rest = name.s + (starts_with(name.s, "sm_") ? strlen("sm_") : 0);
    struct target target = {0};
    if (!fatinspect_target_read(&rest, &target) || *rest || !target.suffix)
        target = (struct target){.arch = fatinspect_arch_of_gpu_named(name.s, error)};
    span->first = target.arch;
    if (!is_open)
        span->last = target.suffix == 'f' ? target.arch / 10 * 10 + 9 : target.arch;
    return target.arch != 0;
}

static bool is_number(const char *text, uint64_t least, uint64_t most)
{
    if (!*text || strlen(text) > 18 || text[strspn(text, "0123456789")])
        return false;
    uint64_t number = strtoull(text, NULL, 10);
    return number >= least && (!most || number <= most);
}

struct reading {
    const struct key *key;
    struct value_source source;
    ARRAY(const char *) values;
};

static bool is_sound(const struct reading *reading, const char *text, fatinspect_error **error)
{
    const struct key *key = reading->key;
    uint64_t size = 0;
    const char *wanted = NULL;
    switch (key->kind) {
    case A_NUMBER:
        wanted = is_number(text, 0, 0) ? NULL : "a whole number";
        break;
    case A_COUNT:
        if (key->most && !is_number(text, 1, key->most))
            return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                        "%s takes a whole number from 1 to %" PRIu64 ", not '%.200s'",
                        reading->source.name, key->most, text);
        wanted = is_number(text, 1, 0) ? NULL : "a whole number of at least 1";
        break;
    case A_SIZE:
    case A_SIZE_OR_ZERO:
        wanted = fatinspect_size_from_words(text, &size) && (size || key->kind == A_SIZE_OR_ZERO)
                     ? NULL
                     : "a size such as 64, 48KiB or 500MB";
        break;
    case LOCAL_GPUS:
        wanted = is_number(text, 0, INT32_MAX - 1) || equal(text, "all")
                     ? NULL
                     : "the number of a GPU, or all";
        break;
    case A_GROWTH:
        return fatinspect_growth_parse(text, &(struct growth){0}, error);
    case A_DRIVER:
        return fatinspect_driver_parse(text, &(struct driver){0}, error);
    case A_GPU:
    case GPUS:
        return (key->kind == GPUS && equal(text, "all")) ||
               fatinspect_arch_of_gpu_named(text, error);
    case GPU_SPANS:
        return fatinspect_arch_span_parse(text, &(struct arch_span){0}, error);
    case ALLOWED_CODES:
    case DENIED_CODES:
        return fatinspect_code_is_known(text, key->kind == DENIED_CODES ? "denied" : "allowed",
                                        error);
    default: /* a script may give a pattern from a variable that is empty */
        wanted = *text || (key->kind == PATTERNS && !reading->source.folder) ? NULL : "some text";
    }
    return !wanted || FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s takes %s, not '%.200s'",
                           reading->source.name, wanted, text);
}

static bool add_copy(const char *text, void *data, fatinspect_error **error)
{
    struct reading *reading = data;
    const char *copy = fatinspect_arena_copy(reading->source.arena, text, error);
    return copy && PUSH(reading->values, copy, error);
}

static bool add_path(struct reading *reading, const char *text, fatinspect_error **error)
{
    const char *folder = *text == '/' || equal(text, "-") ? "" : reading->source.folder;
    struct path path = fatinspect_path("%s%s", folder, text);
    if (!*path.s)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "the path is too long");
    size_t count = reading->values.count;
    if (reading->key->kind == WILD_PATHS && strpbrk(text, "*?[") && access(path.s, F_OK) != 0 &&
        !fatinspect_expand_wildcards(folder, text, add_copy, reading, error))
        return false;
    /* As in a shell, a pattern that matches nothing stays as it is. */
    return reading->values.count > count || add_copy(path.s, reading, error);
}

static bool add_switch(struct reading *reading, const char *text, fatinspect_error **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    reading->values.count = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2 == 0 || PUSH(reading->values, "true", error);
    return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s takes true or false, not '%.200s'",
                reading->source.name, text);
}

/* Takes the next item off a list, without the spaces around it. False after the last. */
static bool next_item(const char **list, const char *separators, struct path *item)
{
    *list += strspn(*list, LIST_SEPARATORS SPACES);
    size_t length = strcspn(*list, separators);
    const char *start = *list;
    for (*list += length; length && is_space(start[length - 1]);)
        length--;
    *item = fatinspect_path("%.*s", (int)MIN(length, sizeof item->s - 1), start);
    return *start;
}

/* As in "8.0 8.6" or "T4 A100". Beside a name, a bare 80 could as well be a memory size. */
static bool is_list_of_gpus(const struct reading *reading, const char *text)
{
    bool any_name = false;
    bool any_bare_capability = false;
    if (is_sound(reading, text, NULL))
        return false;
    for (struct path word; next_item(&text, SPACES, &word);) {
        if (!is_sound(reading, word.s, NULL))
            return false;
        any_name |= is_letter(*word.s);
        any_bare_capability |= is_number(word.s, 0, 999);
    }
    return !any_name || !any_bare_capability;
}

static bool add_items(struct reading *reading, const char *text, fatinspect_error **error)
{
    enum value_kind kind = reading->key->kind;
    size_t count = reading->values.count;
    for (struct path item; next_item(&text, LIST_SEPARATORS, &item);) {
        const char *separators =
            kind >= LOCAL_GPUS || is_list_of_gpus(reading, item.s) ? SPACES : "";
        const char *rest = item.s;
        for (struct path word; next_item(&rest, separators, &word);) {
            const char *value = strcasecmp(word.s, "all") == 0 ? "all" : word.s;
            if (!is_sound(reading, value, error) || !add_copy(value, reading, error))
                return false;
        }
    }
    return reading->values.count > count || kind > LOCAL_GPUS ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s names no GPU", reading->source.name);
}

static bool add_value(struct reading *reading, const struct node *node, fatinspect_error **error)
{
    enum value_kind kind = reading->key->kind;
    if (node->kind == NODE_NULL)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s has no value", reading->source.name);
    if (node->kind != NODE_TEXT)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s takes %s", reading->source.name,
                    kind >= AN_ARCH_LIST ? "a value, or a list of plain values" : "one value");
    if (kind == A_SWITCH)
        return add_switch(reading, node->text, error);
    if (kind >= GPUS)
        return add_items(reading, node->text, error);
    bool is_path =
        reading->source.folder && (kind == A_PATH || kind == FILES || kind == WILD_PATHS);
    return is_sound(reading, node->text, error) &&
           (is_path ? add_path(reading, node->text, error) : add_copy(node->text, reading, error));
}

static bool join_values(struct reading *reading, fatinspect_error **error)
{
    size_t size = 1;
    FOR_EACH (value, reading->values)
        size += strlen(*value) + 1;
    char *joined = fatinspect_arena_alloc(reading->source.arena, size, 1, error);
    if (!joined)
        return false;
    struct text text = text_in(joined, size);
    FOR_EACH (value, reading->values)
        fatinspect_text_join(&text, ";", "%s", *value);
    reading->values.count = 0;
    return PUSH(reading->values, joined, error);
}

/* Of two values for a limit or the like, the last counts. Any other must not be dropped. */
static bool keep_one_value(struct reading *reading, fatinspect_error **error)
{
    const struct key *key = reading->key;
    const char **values = reading->values.items;
    if (key->kind > AN_ARCH_LIST || reading->values.count < 2)
        return true;
    if (!equal(values[0], values[1]) && !equal(key->group, "limits") &&
        !equal(key->group, "inputs"))
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                    "%s takes one value, but has both '%.200s' and '%.200s'%s",
                    reading->source.name, values[0], values[1],
                    equal(key->name, "driver")
                        ? "; to give each GPU its own driver, write A100@535,H100@580"
                        : "");
    values[0] = values[--reading->values.count];
    return true;
}

bool fatinspect_setting_add(struct setting *setting, const struct node *value,
                            struct value_source source, fatinspect_error **error)
{
    struct reading reading = {setting->key, source};
    bool is_list = value->kind == NODE_LIST && setting->key->kind >= AN_ARCH_LIST;
    fatinspect_error *cause = NULL;
    for (const char **old = setting->values; old && *old && !cause; old++)
        (void)PUSH(reading.values, *old, &cause);
    for (const struct node *node = is_list ? value->first : value; node && !cause;
         node = is_list ? node->next : NULL)
        if (!add_value(&reading, node, &cause) && source.folder)
            cause = fatinspect_error_wrap(cause, NO_OFFSET, "line %zu",
                                          is_list ? node->line : setting->line);
    const char **values = NULL;
    bool ok = (!cause || PASS_ON(error, cause)) &&
              (is_list && setting->key->kind == AN_ARCH_LIST ? join_values
                                                             : keep_one_value)(&reading, error) &&
              (values = fatinspect_arena_alloc(source.arena, reading.values.count + 1,
                                               sizeof(char *), error));
    for (size_t i = 0; ok && i < reading.values.count; i++)
        values[i] = reading.values.items[i];
    setting->values = ok ? values : setting->values;
    free(reading.values.items);
    return ok;
}
