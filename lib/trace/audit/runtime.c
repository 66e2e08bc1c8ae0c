/*
 * Hooks for the shared CUDA runtime (libcudart). After a fatbin fails to load, the runtime refuses
 * its launches without calling the driver. Before CUDA 13, the runtime also does not tell the
 * driver which kernel it wanted.
 */
#include "trace/audit/events.h"

enum {
    INSUFFICIENT_DRIVER = 35,
    INVALID_DEVICE_FUNCTION = 98,
    FIRST_LOAD_ERROR = 200,
    LAST_LOAD_ERROR = 300
};

static void watch_fatbin(struct call *call)
{
    forward(call);
    handle_set(call->result, HANDLE_REGISTRATION, call->arguments[0]);
    handle_set(call->arguments[0], HANDLE_WATCHED_RECORD, true);
}

/* The arguments are the registration, the host's function, and twice the kernel's name. */
static void watch_kernel(struct call *call)
{
    forward(call);
    handle_set(call->arguments[1], HANDLE_HOST_FUNCTION, call->arguments[3]);
    handle_set(call->arguments[3], HANDLE_KERNEL_NAME,
               handle_meaning(call->arguments[0], HANDLE_REGISTRATION));
}

/* Any other error has come from the driver's own launch, and was recorded there. */
static bool is_refusal(int error)
{
    return error == INSUFFICIENT_DRIVER || error == INVALID_DEVICE_FUNCTION || error == NOT_FOUND ||
           (error >= FIRST_LOAD_ERROR && error <= LAST_LOAD_ERROR);
}

static void watch_refusal(struct call *call, enum stage stage)
{
    if (!is_refusal(forward(call)))
        return;
    uintptr_t name = handle_meaning(call->arguments[call->hook->handle_at], HANDLE_HOST_FUNCTION);
    uintptr_t record = handle_meaning(name, HANDLE_KERNEL_NAME);
    if (record && is_readable(pointer_to(name), 1))
        note_result(call, stage,
                    kernel_of_code(code_at(call, pointer_to(record)), pointer_to(name)));
}

static void watch_launch(struct call *call)
{
    watch_refusal(call, STAGE_LAUNCH);
}

static void watch_question(struct call *call)
{
    watch_refusal(call, STAGE_QUESTION);
}

const struct hook runtime_hooks[] = {
    {"__cudaRegisterFatBinary", watch_fatbin},
    {"__cudaRegisterFunction", watch_kernel},
    {"__cudaGetKernel", watch_launch, 1,
     .shortcut = IF_IT_SUCCEEDS}, /* from CUDA 13 on, <<<...>>> calls this first */
    {"cudaLaunchKernel", watch_launch, 0, .shortcut = IF_IT_SUCCEEDS},
    {"cudaLaunchKernelExC", watch_launch, 1, .shortcut = IF_IT_SUCCEEDS},
    {"cudaLaunchCooperativeKernel", watch_launch, 0, .shortcut = IF_IT_SUCCEEDS},
    {"cudaFuncGetAttributes", watch_question, 1, .shortcut = IF_IT_SUCCEEDS},
    {0},
};
