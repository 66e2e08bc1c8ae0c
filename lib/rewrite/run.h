/*
 * Slims or precompiles one file or folder. It first selects the images for all files, and then
 * writes the files one by one.
 */
#pragma once

#include "rewrite/install.h"
#include "rewrite/item.h"
#include "rewrite/output.h"

/* With `job.method` set, all zero is ready to start. */
struct run {
    struct rewrite_job job;
    const char *path; /* as it was given */
    fatinspect_scan *scan;
    struct tree tree;
    struct item_tree items;
    struct output output;
    struct destination destination;
    struct batch batch;
    struct map cached; /* the files in caches, by their paths within the input */
};

/* Checks what both kinds of request have. `flags` are those that only this kind knows. */
bool fatinspect_run_check(const struct run *run, const fatinspect_slimming *request, unsigned flags,
                          fatinspect_error **error);
/* Reads the input, and selects the images of each binary. */
bool fatinspect_run_start(struct run *run, const fatinspect_slimming *request,
                          fatinspect_error **error);
/* Gives each file the result that a dry run would, and writes nothing. */
bool fatinspect_run_rehearse(struct run *run, fatinspect_error **error);
/* Makes the new files, proves them, and puts them in their places. */
bool fatinspect_run_write(struct run *run, fatinspect_error **error);
/* Opens what has been written, with the same files left out. NULL on failure. */
fatinspect_scan *fatinspect_run_scan_result(struct run *run, fatinspect_error **error);
/* Releases the run. Returns its result if it went `ok`, and else NULL. */
fatinspect_slimmed *fatinspect_run_end(struct run *run, bool ok);
