#include "trace/audit/waits.h"

#include "trace/audit/driver.h"
#include "trace/audit/events.h"

#include <unistd.h>

enum {
    NOT_READY = 600,
    WITHOUT_TIMING = 2,
    LONGEST_WAIT_MS = 500
};

_Atomic entry_id last_launched;
atomic_bool is_unawaited;
static _Atomic pid_t launcher;

/* The wait has a limit, since the program may have left a kernel that never ends. */
static void look_at_exit(void *unused)
{
    (void)unused;
    uintptr_t context = 0;
    uintptr_t event = 0;
    if (!is_unawaited || launcher != getpid() || !driver.cuCtxRecordEvent ||
        driver.cuCtxGetCurrent(&context) || !context)
        return;
    int error = driver.cuEventCreate(&event, WITHOUT_TIMING);
    error = error ? error : driver.cuCtxRecordEvent(context, event);
    for (int waited = 0; event && (error == NOT_READY || (!waited && !error)); waited++) {
        error = driver.cuEventQuery(event);
        if (error == NOT_READY && (waited == LONGEST_WAIT_MS || usleep(1000) != 0))
            break;
    }
    if (error)
        note_result(&(struct call){.result = (word)error}, STAGE_LATER, 0);
    else
        set_unawaited(false);
}

/* A handler that is added at the first launch runs before those that shut the driver down. */
void set_unawaited(bool value)
{
    if (!driver.cuEventQuery || atomic_exchange(&is_unawaited, value) == value)
        return;
    atomic_fetch_add(&the_log->unawaited, value ? 1 : UINT32_MAX);
    if (!launcher && !atomic_exchange(&launcher, getpid()))
        at_exit_of_program(look_at_exit);
}

static void watch_wait(struct call *call)
{
    if (forward(call))
        note_result(call, STAGE_LATER, 0);
    else if (is_unawaited)
        set_unawaited(false);
}

/* These need not wait, but give the error of a kernel that has failed. */
static void watch_error(struct call *call)
{
    note_result(call, STAGE_LATER, 0);
}

const struct hook wait_hooks[] = {
    {"cuCtxSynchronize", watch_wait},
    {"cuStreamSynchronize", watch_wait},
    {"cuEventSynchronize", watch_wait},
    {"cuStreamQuery", watch_wait},
    {"cuMemcpyDtoH", watch_wait},
#define ONLY_IF_IT_FAILS(name)                                                                     \
    {                                                                                              \
        name, watch_error, .shortcut = IF_IT_SUCCEEDS                                              \
    }
    ONLY_IF_IT_FAILS("cuEventQuery"),
    ONLY_IF_IT_FAILS("cuEventRecord"),
    ONLY_IF_IT_FAILS("cuMemAlloc"),
    ONLY_IF_IT_FAILS("cuMemFree"),
    ONLY_IF_IT_FAILS("cuMemcpy"),
    ONLY_IF_IT_FAILS("cuMemcpyAsync"),
    ONLY_IF_IT_FAILS("cuMemcpyDtoHAsync"),
    ONLY_IF_IT_FAILS("cuMemcpyHtoD"),
    ONLY_IF_IT_FAILS("cuMemcpyHtoDAsync"),
    ONLY_IF_IT_FAILS("cuMemcpy2D"),
    ONLY_IF_IT_FAILS("cuMemcpy2DUnaligned"),
    ONLY_IF_IT_FAILS("cuMemcpy3D"),
    {0},
};
