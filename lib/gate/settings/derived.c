/* Turns settings into the GPUs, options and policy that the library's functions need. */
#include "core/cuda/local.h"
#include "gate/policy.h"
#include "gate/settings/config.h"

#include <stdlib.h>

struct view {
    fatinspect_config *config;
    fatinspect_gate gate;
    struct derived *derived;
    fatinspect_error **error;
};

static struct view view_of(fatinspect_config *config, fatinspect_gate gate,
                           fatinspect_error **error)
{
    config->is_in_use = true;
    return (struct view){config, gate, &config->derived[gate != FATINSPECT_GATE_CHECK], error};
}

static const char *text_at(struct view view, const char *key)
{
    return *fatinspect_config_values(view.config, view.gate, key);
}

static const fatinspect_trace *trace_of(struct view view)
{
    return view.config->trace ? view.config->trace : view.derived->used;
}

/* ---- GPUs ---- */

/* Takes over `device`, which may be NULL, and applies the keys. A named driver stays. */
static bool add_device(struct view view, device_list *list, fatinspect_device *device)
{
    if (!device || !PUSH(*list, device, view.error)) {
        fatinspect_device_free(device);
        return false;
    }
    device->jit |= (text_at(view, "force-jit") ? FATINSPECT_JIT_FORCED : 0U) |
                   (text_at(view, "disable-jit") ? FATINSPECT_JIT_DISABLED : 0U);
    return !text_at(view, "driver") || (device->driver.cuda && device->number < 0) ||
           fatinspect_device_set_driver(device, text_at(view, "driver"), view.error);
}

static bool add_by_name(struct view view, device_list *list, const char *name)
{
    if (!equal(name, "all"))
        return add_device(view, list, fatinspect_device_new(name, view.error));
    for (size_t i = 0; fatinspect_known_gpu(i); i++)
        if (!add_device(view, list, fatinspect_device_new(fatinspect_known_gpu(i), view.error)))
            return false;
    return true;
}

static bool add_local(struct view view, device_list *list, const char *which)
{
    int first = (int)strtol(which, NULL, 10);
    int end = equal(which, "all") ? fatinspect_device_local_count(view.error) : first + 1;
    for (int number = first; number < end; number++)
        if (!add_device(view, list, fatinspect_device_local(number, view.error)))
            return false;
    return end > 0;
}

static bool add_fleet(struct view view, device_list *list, const char *path)
{
    fatinspect_fleet *fleet = fatinspect_fleet_open(path, view.error);
    bool ok = fleet != NULL;
    for (size_t i = 0; ok && fatinspect_fleet_device(fleet, i); i++)
        ok = add_device(view, list,
                        fatinspect_device_copy(fatinspect_fleet_device(fleet, i), view.error));
    fatinspect_fleet_free(fleet);
    return ok;
}

/* The key `driver` is meant for these too, though each has the driver of its run. */
static bool add_traced(struct view view, device_list *list)
{
    const fatinspect_device *traced;
    for (size_t i = 0; (traced = fatinspect_trace_device(trace_of(view), i)); i++) {
        fatinspect_device *device = fatinspect_device_copy(traced, view.error);
        if (device && text_at(view, "driver"))
            device->driver = (struct driver){0};
        if (!add_device(view, list, device))
            return false;
    }
    return true;
}

static bool add_named(struct view view, device_list *list)
{
    struct derived *derived = view.derived;
    fatinspect_device *const *given = view.config->given.items;
    bool ok = !text_at(view, "used") || trace_of(view) ||
              (derived->used = fatinspect_trace_open(text_at(view, "used"), NULL, view.error));
    FOR_EACH (setting, *fatinspect_deciding_list(view.config, view.gate, "gpu")) {
        enum value_kind kind = setting->key->kind;
        for (const char **value = setting->values; ok && *value; value++)
            if (kind == GPUS)
                ok = **value ? add_by_name(view, list, *value)
                             : add_device(view, list, fatinspect_device_copy(*given++, view.error));
            else if (kind == LOCAL_GPUS)
                ok = add_local(view, list, *value);
            else if (equal(setting->key->name, "fleet"))
                ok = add_fleet(view, list, *value);
    }
    return ok && (list->count || !trace_of(view) || add_traced(view, list));
}

static bool add_known(struct view view, device_list *list)
{
    for (size_t i = 0; fatinspect_known_gpu(i); i++)
        if (!add_device(view, list, fatinspect_device_of_known_gpu(i, view.error)))
            return false;
    return true;
}

/* NULL on failure. */
static const device_list *devices_of(struct view view, fatinspect_gpus which)
{
    device_list *list = &view.derived->devices[which];
    if (list->items)
        return list;
    if ((which == FATINSPECT_GPUS_NAMED   ? add_named(view, list)
         : which == FATINSPECT_GPUS_KNOWN ? add_known(view, list)
                                          : add_local(view, list, "all")) &&
        PUSH(*list, NULL, view.error)) {
        list->count--;
        return list;
    }
    fatinspect_devices_release(list);
    return NULL;
}

const fatinspect_device *const *fatinspect_config_devices(fatinspect_config *config,
                                                          fatinspect_gate gate,
                                                          fatinspect_gpus which,
                                                          fatinspect_error **error)
{
    static const fatinspect_device *const none[] = {NULL};
    if (!given(config && (unsigned)which <= FATINSPECT_GPUS_LOCAL_IF_ANY, error))
        return NULL;
    if (which == FATINSPECT_GPUS_LOCAL_IF_ANY && fatinspect_machine_lacks_gpu())
        return none;
    const device_list *list =
        devices_of(view_of(config, gate, error), MIN(which, FATINSPECT_GPUS_LOCAL));
    return list ? (const fatinspect_device *const *)list->items : NULL;
}

/* ---- Options and policy ---- */

static void store(struct fields *fields, const struct key *key, const char *const *values)
{
    char *field = (char *)fields + key->field;
    uint64_t number = 0;
    if (*values)
        fields->policy.flags |= key->flag;
    if (!key->field)
        return;
    if (key->kind >= PATTERNS)
        memcpy(field, (const void *)&values, sizeof values);
    else if (key->kind >= A_TEXT)
        memcpy(field, (const void *)values, sizeof *values);
    else if (*values && fatinspect_size_from_words(*values, &number))
        memcpy(field, &number, sizeof number);
}

static struct fields *fields_of(struct view view)
{
    struct fields *fields = &view.derived->fields;
    const struct key *key;
    if (fields->policy.size)
        return fields;
    for (size_t i = 0; (key = fatinspect_key_at(i)); i++)
        store(fields, key, fatinspect_config_values(view.config, view.gate, key->name));
    fields->policy.size = sizeof fields->policy;
    fields->policy.rules = &view.config->rules;
    fields->options.size = sizeof fields->options;
    fields->options.jobs = (uint32_t)fields->jobs;
    if (fields->policy.flags & FATINSPECT_DEEP)
        fields->options.flags = FATINSPECT_CHECK_RECORDS | FATINSPECT_SEARCH_COMPRESSED;
    view.config->rules.has_driver |= view.gate == FATINSPECT_GATE_CHECK && text_at(view, "driver");
    return fields;
}

const fatinspect_options *fatinspect_config_options(fatinspect_config *config, fatinspect_gate gate)
{
    struct view view = view_of(config, gate, NULL);
    fatinspect_options *options = &fields_of(view)->options;
    /* A local GPU is not opened for this, since its host is this machine. */
    const device_list *named =
        text_at(view, "device") ? NULL : devices_of(view, FATINSPECT_GPUS_NAMED);
    if (named)
        options->flags |= fatinspect_flags_for_hosts((const fatinspect_device *const *)named->items,
                                                     named->count);
    return options;
}

static const fatinspect_policy *policy_on(struct view view, const device_list *devices)
{
    fatinspect_policy *policy = &fields_of(view)->policy;
    if (!devices)
        return NULL;
    policy->devices = (const fatinspect_device *const *)devices->items;
    policy->device_count = devices->count;
    policy->used = trace_of(view);
    return policy;
}

const fatinspect_policy *fatinspect_config_policy(fatinspect_config *config, fatinspect_gate gate,
                                                  fatinspect_error **error)
{
    if (!given(config, error))
        return NULL;
    struct view view = view_of(config, gate, error);
    return policy_on(view, devices_of(view, FATINSPECT_GPUS_NAMED));
}

/* A policy that asks only for other things must not come out differently on a machine with a GPU.
 */
static bool needs_gpus(struct view view)
{
    const fatinspect_policy *policy = &fields_of(view)->policy;
    uint64_t flags = policy->flags | fatinspect_flags_to_seek(policy->deny);
    bool asks_for_more = flags & ~(uint64_t)FATINSPECT_DEEP;
    const struct key *key;
    for (size_t i = 0; (key = fatinspect_key_at(i)); i++)
        asks_for_more |= key->group && equal(key->group, "check") && text_at(view, key->name);
    return !asks_for_more || (flags & DEVICE_FLAGS) || text_at(view, "used") ||
           text_at(view, "driver");
}

const fatinspect_policy *fatinspect_config_policy_for(fatinspect_config *config,
                                                      fatinspect_gate gate,
                                                      const fatinspect_scan *scan,
                                                      fatinspect_error **error)
{
    const fatinspect_policy *policy =
        given(scan, error) ? fatinspect_config_policy(config, gate, error) : NULL;
    if (!policy || policy->device_count)
        return policy;
    struct view view = view_of(config, gate, error);
    if (gate != FATINSPECT_GATE_CHECK)
        return policy_on(view, devices_of(view, FATINSPECT_GPUS_KNOWN));
    if (!fatinspect_scan_bundle(scan, 0) || !needs_gpus(view))
        return policy;
    fatinspect_error *cause = NULL;
    view.error = &cause;
    policy = policy_on(view, devices_of(view, FATINSPECT_GPUS_LOCAL));
    if (cause)
        fatinspect_error_pass(
            error,
            fatinspect_error_wrap(cause, NO_OFFSET,
                                  "no GPU is named with --gpu, and no local GPU can be used"));
    return policy;
}
