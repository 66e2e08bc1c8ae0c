/*
 * Adds entries to the log. There are no locks, so any thread of any process may do so at any time.
 */
#pragma once

#include "trace/audit/log_format.h"

#include <stdbool.h>
#include <stddef.h>

/* NULL if this process cannot record. */
extern struct log_header *the_log;

bool log_open(void);
/* Finds the entry with this key and text, or adds it. 0 if there is no room. */
entry_id log_entry_for(struct log_key key, const void *text, size_t size);
/* The same for a string. */
entry_id log_entry_named(struct log_key key, const char *name);
void log_blind_spot(enum blind_spot why, const char *name);

static inline struct log_entry *entry_at(entry_id id)
{
    return (struct log_entry *)((char *)the_log + id);
}

static inline void log_count(entry_id id, uint64_t amount)
{
    if (id)
        atomic_fetch_add_explicit(&entry_at(id)->count, amount, memory_order_relaxed);
}

static inline void log_time(entry_id id, uint64_t nanoseconds)
{
    if (id)
        atomic_fetch_add_explicit(&entry_at(id)->nanoseconds, nanoseconds, memory_order_relaxed);
}

static inline void log_loss(void)
{
    atomic_fetch_add(&the_log->lost, 1);
}
