/* Hooks for the launch of a single kernel. */
#include "trace/audit/events.h"

/* The starts of CUlaunchConfig and CUDA_LAUNCH_PARAMS. */
struct launch_config {
    unsigned sizes[7];
    uintptr_t stream;
};

struct launch_on_device {
    uintptr_t function;
    struct launch_config config;
    void **parameters;
};

/* The first launch of a kernel may load or compile it, so only that one is timed. */
static void launch(struct call *call, uintptr_t function, const uintptr_t *stream)
{
    struct handle *handle = handle_find(function);
    bool is_first = !handle || handle->kind != HANDLE_LAUNCHED_KERNEL;
    if (is_first ? forward_timed(call) : forward(call)) {
        entry_id kernel = (entry_id)handle_meaning(function, HANDLE_KERNEL);
        note_result(call, STAGE_LAUNCH, kernel_on_current_gpu(kernel));
        return;
    }
    entry_id kernel = is_first ? kernel_of_handle(call, function)
                               : kernel_on_current_gpu((entry_id)handle->meaning);
    if (is_first) {
        log_time(kernel, call->nanoseconds);
        if ((handle = handle_find(function)))
            handle->kind = HANDLE_LAUNCHED_KERNEL;
    }
    if (!stream || !is_capturing(*stream))
        log_launch(kernel);
}

static void watch_launch(struct call *call)
{
    size_t stream_at = call->hook->other_at;
    launch(call, call->arguments[0], stream_at ? &call->arguments[stream_at] : NULL);
}

static void watch_launch_with_config(struct call *call)
{
    const struct launch_config *config = pointer_to(call->arguments[0]);
    launch(call, call->arguments[1], config ? &config->stream : NULL);
}

static void watch_launch_on_devices(struct call *call)
{
    const struct launch_on_device *launches = pointer_to(call->arguments[0]);
    int error = forward(call);
    for (unsigned i = 0; !error && i < (unsigned)call->arguments[1]; i++)
        log_launch(kernel_of_handle(call, launches[i].function));
    if (error && is_readable(launches, sizeof *launches))
        note_result(call, STAGE_LAUNCH,
                    (entry_id)handle_meaning(launches->function, HANDLE_KERNEL));
}

const struct hook launch_hooks[] = {
    {"cuLaunchKernel", watch_launch, 0, 8, IF_LAUNCHED_BEFORE},
    {"cuLaunchCooperativeKernel", watch_launch, 0, 8, IF_LAUNCHED_BEFORE},
    {"cuLaunchGridAsync", watch_launch, .other_at = 3},
    {"cuLaunchGrid", watch_launch},
    {"cuLaunch", watch_launch},
    {"cuLaunchKernelEx", watch_launch_with_config, 1, 0, IF_LAUNCHED_BEFORE},
    {"cuLaunchCooperativeKernelMultiDevice", watch_launch_on_devices},
    {0},
};
