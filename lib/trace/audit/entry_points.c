#include "trace/audit/entry_points.h"

#include "trace/audit/driver.h"
#include "trace/audit/events.h"

#include <stdio.h>
#include <string.h>

static _Atomic entry_id last_modern_runtime;

static _Atomic entry_id last_refusal;

static entry_id note_failed_call(const struct call *call, const char *lead, const char *detail)
{
    char text[256];
    int size = snprintf(text, sizeof text, "%s%c%.96s%.96s", call->hook->name, '\0', lead, detail);
    struct log_key key = {LOGGED_CALL, .code = (int32_t)call->result,
                          .parent = calling_library(call->frame)};
    entry_id entry = log_entry_for(key, text, (size_t)size);
    log_count(entry, 1);
    return entry;
}

/*
 * Before it calls cuInit(), a runtime asks for every function that it knows, and does without those
 * that the driver refuses. So only the last refusal counts, and only if no cuInit() follows it.
 */
static void replace_refusal(entry_id entry)
{
    log_count(atomic_exchange(&last_refusal, entry), UINT64_MAX);
}

static void note_refusal(const struct call *call, const char *name, int version)
{
    char release[48];
    snprintf(release, sizeof release, " of CUDA %d.%d", version / 1000, version % 1000 / 10);
    replace_refusal(note_failed_call(call, name, release));
}

static void watch_call(struct call *call)
{
    if (forward(call))
        note_failed_call(call, "", "");
}

/* Programs set this variable as they run, so it is read now. */
static void watch_start_of_driver(struct call *call)
{
    replace_refusal(0);
    if (!forward(call))
        return;
    const char *visible = program_variable("CUDA_VISIBLE_DEVICES");
    note_failed_call(call, visible ? "CUDA_VISIBLE_DEVICES=" : "", visible ? visible : "");
}

/* The runtime, from 11.3 on, gets all other functions through this one. */
static void watch_request_for_function(struct call *call)
{
    const char *name = pointer_to(call->arguments[0]);
    uintptr_t *function = pointer_to(call->arguments[1]);
    int error = forward(call);
    if (error && error != NOT_FOUND && is_readable(name, 1))
        note_refusal(call, name, (int)call->arguments[2]);
    const struct hook *hook = error ? NULL : driver_hook(name);
    if (!hook || !*function)
        return;
    *function = thunk_for(hook, *function);
    if (strcmp(name, "cuLibraryLoadData") == 0)
        last_modern_runtime = place_of(call->frame->return_address).file;
}

/*
 * Runtimes before CUDA 12 load their fatbins through a table of the driver's that has no documents.
 * They check the address of that table, so its entries are replaced where they lie. The driver is
 * left as it is for later runtimes, which have asked for cuLibraryLoadData() by then.
 */
static void watch_request_for_table(struct call *call)
{
    static const unsigned char runtime_table[16] = {0x6b, 0xd5, 0xfb, 0x6c, 0x5b, 0xf4, 0xe7, 0x4a,
                                                    0x89, 0x87, 0xd9, 0x39, 0x12, 0xfd, 0x9d, 0xf9};
    static const struct {
        size_t index;
        struct hook hook;
    } loads[] = {
        {1, {"load", watch_load_of_all, 0, 1}},
        {6, {"load with options", watch_load_of_all, 0, 1}},
        {8, {"load of a bare fatbin", watch_load_of_all, 1, 0}},
    };
    if (forward(call) ||
        memcmp(pointer_to(call->arguments[1]), runtime_table, sizeof runtime_table) != 0 ||
        place_of(call->frame->return_address).file == last_modern_runtime)
        return;
    const uintptr_t *table = pointer_to(stored_in(call, 0));
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++) {
        const uintptr_t *entry = &table[loads[i].index];
        if (loads[i].index < table[0] / sizeof *table && *entry)
            overwrite_word(entry, thunk_for(&loads[i].hook, *entry));
    }
}

static const struct hook request_hooks[] = {
    {"cuGetProcAddress", watch_request_for_function},
    {"cuGetExportTable", watch_request_for_table},
    {"cuInit", watch_start_of_driver},
    {"cuDevicePrimaryCtxRetain", watch_call},
    {"cuCtxCreate", watch_call},
    {"cuLinkComplete", watch_call},
    {0},
};

static const struct hook *find_hook(const struct hook *hooks, const char *name, size_t length)
{
    for (; hooks->name; hooks++)
        if (strncmp(hooks->name, name, length) == 0 && !hooks->name[length])
            return hooks;
    return NULL;
}

const struct hook *driver_hook(const char *name)
{
    static const struct hook *const lists[] = {request_hooks, load_hooks, launch_hooks, wait_hooks,
                                               graph_hooks};
    const struct hook *hook = NULL;
    bool may_be_one = name[0] == 'c' && name[1] == 'u';
    for (size_t i = 0; may_be_one && !hook && i < sizeof lists / sizeof(struct hook *); i++)
        hook = find_hook(lists[i], name, strcspn(name, "_"));
    return hook;
}

const struct hook *c_library_hook(const char *name)
{
    return find_hook(program_hooks, name, strlen(name));
}

const struct hook *runtime_hook(const char *name)
{
    const char *per_thread = strstr(name, "_ptsz");
    return find_hook(runtime_hooks, name, per_thread ? (size_t)(per_thread - name) : strlen(name));
}
