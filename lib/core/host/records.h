/*
 * Reads the records in .nvFatBinSegment. A record has a u32 magic number, a u32 version, a pointer
 * to a fatbin, and a second pointer.
 */
#pragma once

#include "core/host/layout.h"

enum {
    RECORD_MAGIC = 0x466243b1,
    PLAIN_RECORD = 1,
    DEVICE_LINK_RECORD = 2 /* it also points to a list of the link's inputs */
};

/* Where sections give the fatbins their roles, a bad record is damage only on request. */
static inline bool records_must_be_sound(const struct layout *layout,
                                         const fatinspect_options *options)
{
    return !layout->has_fatbin_section || (options->flags & FATINSPECT_CHECK_RECORDS);
}

/* Gathers the records of a 64-bit file. If it sets `records_resolved`, relocate them next. */
bool fatinspect_records_find(struct host_reader *host, fatinspect_error **error);
/* The record whose pointer has this address, or NULL. */
struct record *fatinspect_record_at(const struct layout *layout, uint64_t pointer_address);
