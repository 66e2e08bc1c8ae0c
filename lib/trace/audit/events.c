#include "trace/audit/events.h"

#include "trace/audit/driver.h"

#include <string.h>

enum {
    DRIVER_IS_SHUTTING_DOWN = 4
};

static _Atomic int last_lasting_error;

entry_id kernel_of_code(entry_id code, const char *name)
{
    struct log_key key = {LOGGED_KERNEL, .parent = code, .gpu = current_gpu()};
    return code ? log_entry_named(key, name) : 0;
}

entry_id code_of_module(const struct call *call, uintptr_t module)
{
    entry_id code = (entry_id)handle_meaning(module, HANDLE_MODULE);
    if (code)
        return code;
    struct log_key key = {LOGGED_CODE, ORIGIN_UNSEEN, .parent = calling_library(call->frame)};
    return log_entry_named(key, "");
}

entry_id kernel_on_current_gpu(entry_id kernel)
{
    return kernel && gpus_differ && entry_at(kernel)->key.gpu != current_gpu()
               ? kernel_of_code(entry_at(kernel)->key.parent, entry_at(kernel)->text)
               : kernel;
}

entry_id kernel_of_handle(const struct call *call, uintptr_t handle)
{
    entry_id kernel = (entry_id)handle_meaning(handle, HANDLE_KERNEL);
    if (kernel)
        return kernel_on_current_gpu(kernel);
    const char *name = NULL;
    uintptr_t module = 0;
    if (driver.cuFuncGetName && !driver.cuFuncGetName(&name, handle) && driver.cuFuncGetModule)
        driver.cuFuncGetModule(&module, handle);
    if (!name && driver.cuKernelGetName)
        driver.cuKernelGetName(&name, handle);
    kernel = kernel_of_code(code_of_module(call, module), name ? name : "");
    handle_set(handle, HANDLE_KERNEL, kernel);
    return kernel;
}

/* These come from a kernel that failed as it ran, and every later call gives them too. */
static bool is_lasting(int error)
{
    return error == 226 || error == 700 || error == 702 || error == 710 ||
           (error >= 714 && error <= 719) || error == 721 || error == 911;
}

static bool launches_wait(void)
{
    const char *value = program_variable("CUDA_LAUNCH_BLOCKING");
    return value && strcmp(value, "1") == 0;
}

static void note_lasting_error(int error, enum stage stage, entry_id kernel)
{
    if (atomic_exchange(&last_lasting_error, error) == error)
        return;
    bool is_its_own = stage == STAGE_LAUNCH && kernel && launches_wait();
    if (is_its_own)
        log_launch(kernel);
    struct log_key key = {LOGGED_FAILURE, is_its_own ? STAGE_RUN : STAGE_LATER, error,
                          last_launched};
    log_count(log_entry_named(key, ""), 1);
}

void note_result(const struct call *call, enum stage stage, entry_id kernel)
{
    int error = (int)call->result;
    if (is_lasting(error)) {
        note_lasting_error(error, stage, kernel);
    } else if (error && error != DRIVER_IS_SHUTTING_DOWN && stage != STAGE_LATER) {
        /* Stale words would make each entry a new one, but a runtime tries a load only once. */
        bool lacks_name = stage <= STAGE_LOAD_OF_ALL && kernel &&
                          entry_at(entry_at(kernel)->key.parent)->key.variety == ORIGIN_REGISTERED;
        struct logged_stack stack = describe_stack(call->frame, lacks_name);
        struct log_key key = {LOGGED_FAILURE, (uint16_t)stage, error, kernel};
        size_t size = lacks_name ? sizeof stack : offsetof(struct logged_stack, pointers);
        log_count(log_entry_for(key, &stack, size), 1);
    }
}
