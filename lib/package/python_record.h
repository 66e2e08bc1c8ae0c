/*
 * Reads the RECORD file of a Python package. Each CSV line has the path, hash and size of one file.
 */
#pragma once

#include "core/base/bytes.h"
#include "core/base/path.h"

struct record_line {
    struct path path;
    size_t start, end; /* of what follows the path, up to the end of the line */
    int64_t size;      /* of the file; -1 if it is not given */
};

/* Reads the line after `line`, whose `end` is 0 at first. False after the last. */
bool fatinspect_next_record_line(struct bytes record, struct record_line *line);
