/* Sets the keys of a configuration, and decides which value is used if a key has several. */
#include "gate/settings/config.h"

#include "core/kernel/allow.h"
#include "report/kinds.h"

#include <stdlib.h>

fatinspect_config *fatinspect_config_new(fatinspect_error **error)
{
    return allocated(calloc(1, sizeof(fatinspect_config)), error);
}

void fatinspect_devices_release(device_list *devices)
{
    FOR_EACH (device, *devices)
        fatinspect_device_free(*device);
    CLEAR(*devices);
}

void fatinspect_config_free(fatinspect_config *config)
{
    if (!config)
        return;
    for (size_t gate = 0; gate < COUNT_OF(config->derived); gate++) {
        struct derived *derived = &config->derived[gate];
        for (size_t i = 0; i < COUNT_OF(derived->devices); i++)
            fatinspect_devices_release(&derived->devices[i]);
        fatinspect_trace_free(derived->used);
    }
    fatinspect_devices_release(&config->given);
    free(config->top.items);
    free(config->diff.items);
    free(config->set.items);
    fatinspect_rules_release(&config->rules);
    fatinspect_arena_release(&config->arena);
    free(config);
}

struct setting *fatinspect_setting_in(const settings *list, const char *key)
{
    FOR_EACH (setting, *list)
        if (equal(setting->key->name, key))
            return setting;
    return NULL;
}

/* What a key that is set forbids, the file cannot allow. */
static void withdraw_allowances(const fatinspect_config *config, const settings *of_file)
{
    const struct setting *allow = fatinspect_setting_in(of_file, "allow");
    const char **kept = allow ? allow->values : NULL;
    for (const char **code = kept; code && *code; code++) {
        bool is_forbidden = false;
        FOR_EACH (set, config->set)
            is_forbidden |= set->key->kind == DENIED_CODES
                                ? fatinspect_list_has(set->values, *code)
                                : *set->values && (set->key->flag & fatinspect_flag_to_seek(*code));
        if (!is_forbidden)
            *kept++ = *code;
    }
    if (kept)
        *kept = NULL;
}

static bool names_gpus(const char *key)
{
    return equal(key, "gpu") || equal(key, "fleet") || equal(key, "device");
}

/* Finds or adds the key in `set`. GPUs keep their order, so their keys can be there twice. */
static struct setting *setting_to_change(fatinspect_config *config, const char *spelled,
                                         fatinspect_error **error)
{
    struct words name = fatinspect_words("%s", spelled + (starts_with(spelled, "--") ? 2 : 0));
    for (char *c = name.s; (c = strchr(c, '_'));)
        *c = '-';
    const struct key *key = fatinspect_key_named(name.s);
    struct setting added = {key, fatinspect_arena_alloc(&config->arena, 1, sizeof(char *), error)};
    if (!added.values)
        return NULL;
    if (!key || !(key->places & AT_TOP) || config->is_in_use) {
        (void)FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                   config->is_in_use ? "set %.100s before the settings are used"
                                     : "'%.100s' is not a known key",
                   spelled);
        return NULL;
    }
    for (size_t i = config->set.count; i--;) {
        struct setting *earlier = &config->set.items[i];
        if (earlier->key == key)
            return earlier;
        if (names_gpus(key->name) && names_gpus(earlier->key->name))
            break;
    }
    return PUSH(config->set, added, error) ? &config->set.items[config->set.count - 1] : NULL;
}

bool fatinspect_config_set(fatinspect_config *config, const char *key, const char *value,
                           fatinspect_error **error)
{
    if (!given(config && key && value, error))
        return false;
    size_t count = config->set.count;
    struct setting *setting = setting_to_change(config, key, error);
    if (!setting ||
        !fatinspect_setting_add(setting, &(struct node){NODE_TEXT, .text = value},
                                (struct value_source){key, NULL, &config->arena}, error)) {
        config->set.count = count;
        return false;
    }
    withdraw_allowances(config, &config->top);
    withdraw_allowances(config, &config->diff);
    return true;
}

bool fatinspect_config_add_device(fatinspect_config *config, const fatinspect_device *device,
                                  fatinspect_error **error)
{
    struct setting *setting =
        given(config && device, error) ? setting_to_change(config, "gpu", error) : NULL;
    size_t count = 0;
    while (setting && setting->values[count])
        count++;
    const char **values =
        setting ? fatinspect_arena_alloc(&config->arena, count + 2, sizeof *values, error) : NULL;
    fatinspect_device *copy = values ? fatinspect_device_copy(device, error) : NULL;
    if (!copy || !PUSH(config->given, copy, error)) {
        fatinspect_device_free(copy);
        return false;
    }
    setting->values = memcpy(values, setting->values, count * sizeof *values);
    values[count] = "";
    return true;
}

bool fatinspect_config_use_trace(fatinspect_config *config, const fatinspect_trace *trace,
                                 fatinspect_error **error)
{
    if (!given(trace, error) || !fatinspect_config_set(config, "used", "a record", error))
        return false;
    config->trace = trace;
    return true;
}

/* Each of the keys that name GPUs replaces all three. */
static bool decides_on(const settings *list, const char *key)
{
    FOR_EACH (setting, *list)
        if (equal(setting->key->name, key) || (names_gpus(key) && names_gpus(setting->key->name)))
            return true;
    return false;
}

const settings *fatinspect_deciding_list(const fatinspect_config *config, fatinspect_gate gate,
                                         const char *key)
{
    const struct key *known = fatinspect_key_named(key);
    if (decides_on(&config->set, key))
        return &config->set;
    bool is_shared = known && (known->places & FOR_BOTH) && !decides_on(&config->diff, key);
    return gate == FATINSPECT_GATE_CHECK || is_shared ? &config->top : &config->diff;
}

const char *const *fatinspect_config_values(const fatinspect_config *config, fatinspect_gate gate,
                                            const char *key)
{
    static const char *const none[] = {NULL};
    const struct setting *setting =
        fatinspect_setting_in(fatinspect_deciding_list(config, gate, key), key);
    return setting ? setting->values : none;
}

const char *fatinspect_config_value(const fatinspect_config *config, fatinspect_gate gate,
                                    const char *key, size_t index)
{
    FOR_EACH (setting, *fatinspect_deciding_list(config, gate, key))
        for (const char **value = setting->values; *value && equal(setting->key->name, key);
             value++)
            if (!index--)
                return *value;
    return NULL;
}

const fatinspect_rules *fatinspect_config_rules(const fatinspect_config *config)
{
    return &config->rules;
}
