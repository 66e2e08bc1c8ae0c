#include "gate/settings/keys.h"

#include "core/base/path.h"
#include "core/target/driver_text.h"
#include "gate/acceptance.h"
#include "gate/growth.h"
#include "tree/wildcards.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

static const struct key keys[] = {
    {"paths", PATHS, FOR_CHECK},
    {"gpu", GPUS, FOR_BOTH},
    {"driver", A_DRIVER, FOR_BOTH},
    {"fleet", A_PATH, FOR_BOTH},
    {"device", LOCAL_GPUS, FOR_BOTH},
    {"force-jit", A_SWITCH, FOR_BOTH},
    {"disable-jit", A_SWITCH, FOR_BOTH},
    {"deep", A_SWITCH, FOR_BOTH},
    {"allow", ALLOWED_CODES, FOR_BOTH | IN_RULE},
    {"deny", DENIED_CODES, FOR_BOTH},
    {"baseline", A_PATH, FOR_EACH_GATE},
    {"used", A_PATH, FOR_CHECK},
    {"no-jit", A_SWITCH, FOR_CHECK},
    {"no-stubs", A_SWITCH, FOR_CHECK},
    {"no-debug", A_SWITCH, FOR_CHECK},
    {"no-lineinfo", A_SWITCH, FOR_CHECK},
    {"archs", AN_ARCH_LIST, FOR_CHECK},
    {"no-surplus", A_SWITCH, FOR_CHECK},
    {"together", A_SWITCH, FOR_CHECK},
    {"dialect", A_TEXT, FOR_CHECK},
    {"newest-ptx", A_SWITCH, FOR_CHECK},
    {"floor", A_GPU, FOR_CHECK},
    {"max-driver", A_DRIVER, FOR_CHECK},
    {"max-size", A_SIZE, FOR_CHECK},
    {"max-code-size", A_SIZE, FOR_CHECK},
    {"max-registers", A_COUNT, FOR_CHECK | IN_RULE},
    {"max-stack", A_SIZE_OR_ZERO, FOR_CHECK | IN_RULE},
    {"max-shared", A_SIZE_OR_ZERO, FOR_CHECK | IN_RULE},
    {"min-block", A_COUNT, FOR_CHECK | IN_RULE},
    {"max-growth", A_GROWTH, FOR_BOTH},
    {"top", A_NUMBER, FOR_BOTH},
    {"json", A_SWITCH, FOR_EACH_GATE},
    {"junit", A_PATH, FOR_EACH_GATE},
    {"markdown", A_PATH, FOR_EACH_GATE},
    {"html", A_PATH, FOR_EACH_GATE},
    {"include", PATTERNS, FOR_BOTH},
    {"exclude", PATTERNS, FOR_BOTH},
    {"tag", A_TEXT, FOR_BOTH},
    {"platform", A_TEXT, FOR_BOTH},
    {"jobs", A_COUNT, FOR_BOTH},
    {"max-image-size", A_SIZE, FOR_BOTH},
    {"max-total-size", A_SIZE, FOR_BOTH},
    {"max-member-size", A_SIZE, FOR_BOTH},
    {"max-entries", A_COUNT, FOR_BOTH},
    {"max-depth", A_COUNT, FOR_BOTH},
    {"max-name-length", A_SIZE, FOR_BOTH},
    {"max-demangled-size", A_SIZE, FOR_BOTH},
    {"file", PATTERNS, IN_RULE},
    {"source", PATTERNS, IN_RULE},
    {"kernel", PATTERNS, IN_RULE},
    {"runs-on", GPU_SPANS, IN_RULE},
};

const struct key *fatinspect_key_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (equal(keys[i].name, name))
            return &keys[i];
    return NULL;
}

bool fatinspect_arch_span_parse(const char *text, struct arch_span *span, fatinspect_error **error)
{
    *span = (struct arch_span){0, UINT_MAX};
    if (strcasecmp(text, "all") == 0)
        return true;
    bool is_open = ends_with(text, "+");
    struct path name = fatinspect_path("%.*s", (int)(strlen(text) - is_open), text);
    const char *rest = name.s + (starts_with(name.s, "sm_") ? strlen("sm_") : 0);
    struct target target = {0};
    if (!fatinspect_target_read(&rest, &target) || *rest || !target.suffix) {
        fatinspect_device *device = fatinspect_device_new(name.s, error);
        target = (struct target){.arch = device ? device->arch : 0};
        fatinspect_device_free(device);
    }
    span->first = target.arch;
    if (!is_open)
        span->last = target.suffix == 'f' ? target.arch / 10 * 10 + 9 : target.arch;
    return target.arch != 0;
}

static bool is_gpu(const char *text, fatinspect_error **error)
{
    fatinspect_device *device = fatinspect_device_new(text, error);
    fatinspect_device_free(device);
    return device != NULL;
}

static bool is_number(const char *text)
{
    return *text && strlen(text) < 19 && !text[strspn(text, "0123456789")];
}

static bool is_sound(const struct key *key, const char *text, fatinspect_error **error)
{
    uint64_t size = 0;
    const char *wanted = NULL;
    switch (key->kind) {
    case A_NUMBER:
        wanted = is_number(text) ? NULL : "a whole number";
        break;
    case A_COUNT:
        wanted = is_number(text) && text[strspn(text, "0")] ? NULL : "a whole number from 1 on";
        break;
    case A_SIZE:
    case A_SIZE_OR_ZERO:
        wanted = fatinspect_size_from_words(text, &size) && (size || key->kind == A_SIZE_OR_ZERO)
                     ? NULL
                     : "a size such as 64, 48KiB or 500MB";
        break;
    case LOCAL_GPUS:
        wanted = (is_number(text) && strlen(text) < 9) || equal(text, "all")
                     ? NULL
                     : "the number of a GPU, or all";
        break;
    case A_GROWTH:
        return fatinspect_growth_parse(text, &(struct growth){0}, error);
    case A_DRIVER:
        return fatinspect_driver_parse(text, &(struct driver){0}, error);
    case A_GPU:
    case GPUS:
        return (key->kind == GPUS && equal(text, "all")) || is_gpu(text, error);
    case GPU_SPANS:
        return fatinspect_arch_span_parse(text, &(struct arch_span){0}, error);
    case ALLOWED_CODES:
    case DENIED_CODES:
        return fatinspect_code_is_known(text, key->kind == DENIED_CODES ? "denied" : "allowed",
                                        error);
    default:
        wanted = *text ? NULL : "some text";
    }
    return !wanted || FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s takes %s, not '%.200s'",
                           key->name, wanted, text);
}

struct reading {
    const struct key *key;
    const char *folder;
    struct arena *arena;
    ARRAY(const char *) values;
};

static bool add_copy(struct reading *reading, const char *text, fatinspect_error **error)
{
    const char *copy = fatinspect_arena_copy(reading->arena, text, error);
    return copy && PUSH(reading->values, copy, error);
}

static bool add_match(const char *path, void *reading, fatinspect_error **error)
{
    return add_copy(reading, path, error);
}

static bool add_path(struct reading *reading, const char *text, fatinspect_error **error)
{
    const char *folder = *text == '/' || equal(text, "-") ? "" : reading->folder;
    struct path path = fatinspect_path("%s%s", folder, text);
    if (!*path.s)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "the path is too long");
    size_t count = reading->values.count;
    if (reading->key->kind == PATHS && strpbrk(text, "*?[") && access(path.s, F_OK) != 0 &&
        !fatinspect_expand_wildcards(folder, text, add_match, reading, error))
        return false;
    /* As in a shell, a pattern that matches nothing stays as it is. */
    return reading->values.count > count || add_copy(reading, path.s, error);
}

static bool add_switch(struct reading *reading, const char *text, fatinspect_error **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2 == 0 || PUSH(reading->values, "true", error);
    return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s takes true or false, not '%.200s'",
                reading->key->name, text);
}

static bool add_words(struct reading *reading, const char *text, fatinspect_error **error)
{
    do {
        text += strspn(text, ", ");
        size_t length = strcspn(text, ",");
        const char *word = text;
        for (text += length; length && word[length - 1] == ' ';)
            length--;
        word = fatinspect_arena_string(reading->arena, word, length, error);
        if (!word || !is_sound(reading->key, word, error) || !PUSH(reading->values, word, error))
            return false;
    } while (*text);
    return true;
}

static bool add_value(struct reading *reading, const struct node *node, fatinspect_error **error)
{
    const struct key *key = reading->key;
    if (node->kind == NODE_NULL)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s has no value", key->name);
    if (node->kind != NODE_TEXT)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s takes %s", key->name,
                    key->kind >= AN_ARCH_LIST ? "a value, or a list of plain values" : "one value");
    if (key->kind == A_SWITCH)
        return add_switch(reading, node->text, error);
    if (key->kind >= GPUS)
        return add_words(reading, node->text, error);
    return is_sound(key, node->text, error) &&
           (key->kind == A_PATH || key->kind == PATHS ? add_path(reading, node->text, error)
                                                      : PUSH(reading->values, node->text, error));
}

static bool join_values(struct reading *reading, fatinspect_error **error)
{
    size_t size = 1;
    FOR_EACH (value, reading->values)
        size += strlen(*value) + 1;
    char *joined = fatinspect_arena_alloc(reading->arena, size, 1, error);
    if (!joined)
        return false;
    struct text text = text_in(joined, size);
    FOR_EACH (value, reading->values)
        fatinspect_text_join(&text, ";", "%s", *value);
    reading->values.count = 0;
    return PUSH(reading->values, joined, error);
}

bool fatinspect_setting_read(struct setting *setting, const struct node *value, const char *folder,
                             struct arena *arena, fatinspect_error **error)
{
    struct reading reading = {setting->key, folder, arena};
    bool is_list = value->kind == NODE_LIST && setting->key->kind >= AN_ARCH_LIST;
    fatinspect_error *cause = NULL;
    for (const struct node *node = is_list ? value->first : value; node && !cause;
         node = is_list ? node->next : NULL)
        if (!add_value(&reading, node, &cause))
            cause = fatinspect_error_wrap(cause, NO_OFFSET, "line %zu",
                                          is_list ? node->line : setting->line);
    bool ok = (!cause || PASS_ON(error, cause)) &&
              (setting->key->kind != AN_ARCH_LIST || join_values(&reading, error)) &&
              (setting->values =
                   fatinspect_arena_alloc(arena, reading.values.count + 1, sizeof(char *), error));
    for (size_t i = 0; ok && i < reading.values.count; i++)
        setting->values[i] = reading.values.items[i];
    free(reading.values.items);
    return ok;
}
