/*
 * Which library an address lies in. This asks /proc and not dladdr(), which would wait for a thread
 * in dlopen() that may in turn be waiting for the CUDA runtime.
 */
#pragma once

#include "audit/log.h"

/* A saved frame pointer and a return address, as x86-64 and aarch64 lay them out. */
struct frame {
    const struct frame *outer;
    const void *return_address;
};

/* Call it whenever the loader adds or removes a library. */
void places_changed(void);
/* Its `file` is 0 if the address lies in no library or program. */
struct logged_frame place_of(const void *address);
/* The entry for the file at a path, which may be relative. */
entry_id file_at_path(const char *path);
/* Follows frame pointers, which the CUDA runtime keeps. Returns how many callers it found. */
size_t find_callers(const struct frame *frame, struct logged_frame callers[MOST_FRAMES]);
/* The first caller that is not the shared CUDA runtime, or 0. */
entry_id calling_library(const struct frame *frame);
