/* Many inputs, read in parallel into one list of files. */
#pragma once

#include "input/file.h"
#include "input/folder.h"

struct fatinspect_scan {
    fatinspect_options options;
    struct listing listing;
    ARRAY(fatinspect_file *) files;
    size_t others;
    ARRAY(int) descriptors;
    struct spool spools[]; /* one for each thread */
};
