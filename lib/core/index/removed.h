/*
 * Reads the kernels and stubs that were known only from images that `slim` removed. The mark of a
 * slimmed file lists them, so the kernels get the same verdicts as before.
 */
#pragma once

#include "core/image/code.h"
#include "core/index/file.h"

/* A list has entries of one such byte, a name and a NUL. */
enum {
    REMOVED_KERNEL = 1, /* no image that stays is known to have it */
    REMOVED_SOURCE = 2, /* the source file of a fatbin that became empty */
    STUB_IN_IMAGE = 128 /* plus the index of the image in which this kernel is a stub */
};

struct removed_entry {
    uint8_t kind;
    struct bytes name; /* with a NUL after it */
};

/* Expands a fatbin's list into `buffer`. It is empty where there is none. */
bool fatinspect_removed_read(const fatinspect_fatbin *fatbin, struct buffer *buffer,
                             struct bytes *list, fatinspect_error **error);
/* Takes the first entry off a list. False at its end. */
bool fatinspect_removed_next(struct bytes *list, struct removed_entry *entry);
/*
 * Adds each kernel of the fatbin that none of its images has, by its name and family alone, and
 * sorts `code`: those that were removed, and those that never got any code.
 */
bool fatinspect_removed_add_kernels(const fatinspect_fatbin *fatbin, struct code *code,
                                    fatinspect_error **error);
