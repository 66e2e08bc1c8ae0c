/* The options and the policy that the settings of a file stand for. */
#include "gate/settings/config.h"

#include <stdlib.h>

struct view {
    const fatinspect_config *config;
    fatinspect_gate gate;
};

static const char *const *list_at(struct view view, const char *key)
{
    static const char *const none[] = {NULL};
    const char *const *values = fatinspect_config_values(view.config, view.gate, key);
    return values ? values : none;
}

static const char *text_at(struct view view, const char *key)
{
    return *list_at(view, key);
}

static uint64_t number_at(struct view view, const char *key)
{
    uint64_t number = 0;
    return text_at(view, key) && fatinspect_size_from_words(text_at(view, key), &number) ? number
                                                                                         : 0;
}

static unsigned flag_at(struct view view, const char *key, unsigned flag)
{
    return text_at(view, key) ? flag : 0;
}

const fatinspect_options *fatinspect_config_options(fatinspect_config *config, fatinspect_gate gate)
{
    struct view view = {config, gate};
    fatinspect_options *options = &config->gates[gate != FATINSPECT_GATE_CHECK].options;
    *options = (fatinspect_options){
        .size = sizeof *options,
        .flags = flag_at(view, "deep", FATINSPECT_CHECK_RECORDS | FATINSPECT_SEARCH_COMPRESSED),
        .jobs = (uint32_t)MIN(number_at(view, "jobs"), 1024U),
        .max_image_size = number_at(view, "max-image-size"),
        .max_total_size = number_at(view, "max-total-size"),
        .max_member_size = number_at(view, "max-member-size"),
        .max_entries = number_at(view, "max-entries"),
        .max_depth = number_at(view, "max-depth"),
        .max_name_length = number_at(view, "max-name-length"),
        .max_demangled_size = number_at(view, "max-demangled-size"),
        .include = list_at(view, "include"),
        .exclude = list_at(view, "exclude"),
        .platform = text_at(view, "platform"),
        .tag = text_at(view, "tag"),
    };
    return options;
}

/* Takes over `device`, which is NULL after a failure. A GPU named with a driver keeps that. */
static bool add_device(struct view view, struct gate *gate, fatinspect_device *device,
                       fatinspect_error **error)
{
    if (!device || !PUSH(gate->devices, device, error)) {
        fatinspect_device_free(device);
        return false;
    }
    device->jit |= flag_at(view, "force-jit", FATINSPECT_JIT_FORCED) |
                   flag_at(view, "disable-jit", FATINSPECT_JIT_DISABLED);
    return !text_at(view, "driver") || (device->driver.cuda && device->number < 0) ||
           fatinspect_device_set_driver(device, text_at(view, "driver"), error);
}

static bool add_named(struct view view, struct gate *gate, const char *name,
                      fatinspect_error **error)
{
    if (!equal(name, "all"))
        return add_device(view, gate, fatinspect_device_new(name, error), error);
    for (size_t i = 0; fatinspect_known_gpu(i); i++)
        if (!add_device(view, gate, fatinspect_device_new(fatinspect_known_gpu(i), error), error))
            return false;
    return true;
}

static bool add_local(struct view view, struct gate *gate, const char *which,
                      fatinspect_error **error)
{
    int first = (int)strtol(which, NULL, 10);
    int end = equal(which, "all") ? fatinspect_device_local_count(error) : first + 1;
    for (int number = first; number < end; number++)
        if (!add_device(view, gate, fatinspect_device_local(number, error), error))
            return false;
    return end > 0;
}

static bool add_fleet(struct view view, struct gate *gate, const char *path,
                      fatinspect_error **error)
{
    fatinspect_fleet *fleet = fatinspect_fleet_open(path, error);
    bool ok = fleet != NULL;
    for (size_t i = 0; ok && fatinspect_fleet_device(fleet, i); i++)
        ok = add_device(view, gate,
                        fatinspect_device_copy(fatinspect_fleet_device(fleet, i), error), error);
    fatinspect_fleet_free(fleet);
    return ok;
}

static bool find_devices(struct view view, struct gate *gate, fatinspect_error **error)
{
    while (gate->devices.count) /* of a call that failed */
        fatinspect_device_free(gate->devices.items[--gate->devices.count]);
    bool ok = !text_at(view, "used") || gate->used ||
              (gate->used = fatinspect_trace_open(text_at(view, "used"), NULL, error));
    for (const char *const *name = list_at(view, "gpu"); ok && *name; name++)
        ok = add_named(view, gate, *name, error);
    ok = ok && (!text_at(view, "fleet") || add_fleet(view, gate, text_at(view, "fleet"), error));
    for (const char *const *which = list_at(view, "device"); ok && *which; which++)
        ok = add_local(view, gate, *which, error);
    bool are_named = gate->devices.count != 0;
    for (size_t i = 0; ok && !are_named && gate->used && fatinspect_trace_device(gate->used, i);
         i++)
        ok = add_device(view, gate,
                        fatinspect_device_copy(fatinspect_trace_device(gate->used, i), error),
                        error);
    return ok;
}

const fatinspect_policy *fatinspect_config_policy(fatinspect_config *config, fatinspect_gate gate,
                                                  fatinspect_error **error)
{
    if (!given(config, error))
        return NULL;
    struct view view = {config, gate};
    struct gate *made = &config->gates[gate != FATINSPECT_GATE_CHECK];
    if (made->policy.size)
        return &made->policy;
    if (!find_devices(view, made, error))
        return NULL;
    made->policy = (fatinspect_policy){
        .size = sizeof made->policy,
        .flags = flag_at(view, "deep", FATINSPECT_DEEP) |
                 flag_at(view, "no-jit", FATINSPECT_POLICY_NO_JIT) |
                 flag_at(view, "no-stubs", FATINSPECT_POLICY_NO_STUBS) |
                 flag_at(view, "no-surplus", FATINSPECT_POLICY_NO_SURPLUS) |
                 flag_at(view, "newest-ptx", FATINSPECT_POLICY_NEWEST_PTX) |
                 flag_at(view, "together", FATINSPECT_POLICY_TOGETHER) |
                 flag_at(view, "no-debug", FATINSPECT_POLICY_NO_DEBUG) |
                 flag_at(view, "no-lineinfo", FATINSPECT_POLICY_NO_LINEINFO),
        .devices = (const fatinspect_device *const *)made->devices.items,
        .device_count = made->devices.count,
        .archs = text_at(view, "archs"),
        .dialect = text_at(view, "dialect"),
        .floor = text_at(view, "floor"),
        .max_driver = text_at(view, "max-driver"),
        .max_size = number_at(view, "max-size"),
        .max_code_size = number_at(view, "max-code-size"),
        .allow = list_at(view, "allow"),
        .baseline = text_at(view, "baseline"),
        .deny = list_at(view, "deny"),
        .max_registers = number_at(view, "max-registers"),
        .max_stack = text_at(view, "max-stack"),
        .max_shared = text_at(view, "max-shared"),
        .min_block = number_at(view, "min-block"),
        .max_growth = text_at(view, "max-growth"),
        .used = made->used,
        .rules = &config->rules,
    };
    return &made->policy;
}
