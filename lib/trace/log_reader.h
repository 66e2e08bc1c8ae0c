/* Reads the audit module's log. The traced program can write to the log, so nothing is trusted. */
#pragma once

#include "core/base/array.h"
#include "core/io/source.h"
#include "trace/audit/log_format.h"

/* One entry, with its references checked. audit/log_format.h gives the meaning of each field. */
struct logged {
    entry_id id;
    struct log_key key;
    uint64_t count, nanoseconds;
    struct bytes text; /* with a NUL after it */
    struct logged *parent, *gpu;
};

/* All zero is empty. */
struct log {
    struct buffer bytes;
    uint32_t lost, processes, drivers, unawaited;
    struct bytes command;
    ARRAY(struct logged) entries; /* oldest first, so each follows those that it refers to */
};

bool fatinspect_is_log(struct bytes start);
bool fatinspect_log_read(const struct source *source, struct log *log, fatinspect_error **error);
/* The entry with this id, if it is of this kind; else NULL. */
struct logged *fatinspect_log_find(const struct log *log, uint64_t id, enum entry_kind kind);
void fatinspect_log_release(struct log *log);

static inline const char *text_of(const struct logged *entry)
{
    return (const char *)entry->text.data;
}
