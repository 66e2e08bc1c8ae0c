/*
 * Finds the library that contains an address, by reading /proc. dladdr() could deadlock: it waits
 * for any thread in dlopen(), and that thread may be waiting for the CUDA runtime.
 */
#pragma once

#include "trace/audit/log.h"

/* A saved frame pointer and a return address, as x86-64 and aarch64 lay them out. */
struct frame {
    const struct frame *outer;
    const void *return_address;
};

struct place {
    entry_id file; /* 0 if the address is in no library or program */
    uint64_t offset;
    uintptr_t start, end; /* of the mapping around it, */
    uint64_t file_offset; /* and where that starts in the file */
};

/* Call it whenever the loader adds or removes a library. */
void places_changed(void);
struct place place_of(const void *address);
/* The entry for the file at a path, which may be relative. */
entry_id file_at_path(const char *path);
/* Follows frame pointers, which the CUDA runtime keeps, as far as they stay in one file. */
struct logged_stack describe_stack(const struct frame *frame, bool with_pointers);
/* The first caller that is not the shared CUDA runtime, or 0. */
entry_id calling_library(const struct frame *frame);
