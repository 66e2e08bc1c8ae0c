/* The file RECORD of a Python package: a line of CSV with the hash and size of each of its files.
 */
#pragma once

#include "slim/job.h"

struct digest {
    uint8_t sha256[32];
    uint64_t size;
};

bool fatinspect_digest_of(struct slim_job *job, const struct source *source, struct digest *digest,
                          fatinspect_error **error);

struct record_line {
    char path[4096];
    size_t start, end; /* of what follows the path, up to the end of the line */
};

/* Reads the line after `line`, which is all zero at first. False if there is none. */
bool fatinspect_record_next(struct bytes record, struct record_line *line);
/* Gives the lines for `path` this digest. `*record` then lies in the arena. */
bool fatinspect_record_update(struct bytes *record, const char *path, const struct digest *digest,
                              struct arena *arena, fatinspect_error **error);
