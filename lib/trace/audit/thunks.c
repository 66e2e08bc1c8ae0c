#include "trace/audit/thunks.h"

#include "trace/audit/driver.h"
#include "trace/audit/handles.h"
#include "trace/audit/waits.h"

#include <time.h>

/* Applies X to the octal numbers from 000 to 377. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define THIRTY_TWO(X, a, b, c, d) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c) EIGHT(X, d)
#define SIXTY_FOUR(X, n) THIRTY_TWO(X, n##0, n##1, n##2, n##3) THIRTY_TWO(X, n##4, n##5, n##6, n##7)
#define EACH_THUNK(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03)

enum {
    THUNK_COUNT = 256
};

static struct slot {
    const struct hook *_Atomic hook;
    _Atomic(any_function) real;
} slots[THUNK_COUNT];
static atomic_size_t slots_taken;

static inline __attribute__((always_inline)) word carry_out(struct call *call)
{
    const struct hook *hook = call->hook;
    entry_id kernel = hook->shortcut == IF_LAUNCHED_BEFORE && !captures && !gpus_differ
                          ? kernel_launched_before(call->arguments[hook->handle_at])
                          : 0;
    if (kernel || hook->shortcut == IF_IT_SUCCEEDS) {
        if (!forward(call)) {
            if (kernel)
                log_launch(kernel);
            return call->result;
        }
        call->is_made = true;
    }
    hook->watch(call);
    return call->result;
}

#define DEFINE_THUNK(number)                                                                       \
    static word thunk_##number(word a, word b, word c, word d, word e, word f, word g, word h,     \
                               word i, word j, word k)                                             \
    {                                                                                              \
        return carry_out(&(struct call){{a, b, c, d, e, f, g, h, i, j, k},                         \
                                        slots[number].hook,                                        \
                                        slots[number].real,                                        \
                                        __builtin_frame_address(0)});                              \
    }
EACH_THUNK(DEFINE_THUNK)

#define NAME_THUNK(number) thunk_##number,
static const any_function thunks[THUNK_COUNT] = {EACH_THUNK(NAME_THUNK)};

uintptr_t thunk_for(const struct hook *hook, uintptr_t real)
{
    for (size_t i = 0; i < slots_taken && i < THUNK_COUNT; i++)
        if ((uintptr_t)thunks[i] == real ||
            ((uintptr_t)slots[i].real == real && slots[i].hook == hook))
            return (uintptr_t)thunks[i];
    size_t taken = slots_taken++;
    if (taken >= THUNK_COUNT) {
        log_loss();
        return real;
    }
    slots[taken].hook = hook;
    slots[taken].real = (any_function)real; /* NOLINT(performance-no-int-to-ptr) */
    return (uintptr_t)thunks[taken];
}

static uint64_t nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int forward_timed(struct call *call)
{
    uint64_t start = nanoseconds_now();
    int error = forward(call);
    call->nanoseconds = nanoseconds_now() - start;
    return error;
}
