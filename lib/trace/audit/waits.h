/*
 * Hooks for the calls that wait for the GPU. Only such a call shows that a running kernel failed.
 */
#pragma once

#include "trace/audit/log.h"

/* The kernel that this process launched last; 0 if that was a graph. */
extern _Atomic entry_id last_launched;
/* Whether it has launched any since it last waited with success. */
extern atomic_bool is_unawaited;

void set_unawaited(bool value);

static inline void log_launch(entry_id kernel)
{
    log_count(kernel, 1);
    atomic_store_explicit(&last_launched, kernel, memory_order_relaxed);
    if (!atomic_load_explicit(&is_unawaited, memory_order_relaxed))
        set_unawaited(true);
}
