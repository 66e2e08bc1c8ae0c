/*
 * A temporary folder that keeps each cubin until the files are written, so that a stopped run can
 * continue. Each user has one folder for each input. Several runs may share the folder, and the
 * last run that succeeds removes it.
 */
#pragma once

#include "core/base/path.h"

struct cubin_store {
    struct path path;
    int lock; /* -1 until it is open */
};

/* Only names the folder. `input` is a resolved path. */
struct cubin_store fatinspect_store_for(const char *input);
bool fatinspect_store_open(struct cubin_store *store, fatinspect_error **error);
/* Returns whether it still holds cubins for a later run. */
bool fatinspect_store_close(struct cubin_store *store, bool is_done);
