/*
 * Computes new hashes and sizes for changed files, and writes them into pip's and conda's records.
 */
#pragma once

#include "rewrite/job.h"

struct digest {
    uint8_t sha256[32];
    uint64_t size;
};

bool fatinspect_digest_of(struct rewrite_job *job, const struct source *source,
                          struct digest *digest, fatinspect_error **error);

/* Gives the new digest of a file that a record lists under this path; or NULL to leave its line. */
typedef const struct digest *(*digest_fn)(const char *path, void *data);

/* Sets `updated` to a RECORD with the new digests. It is allocated in the arena. */
bool fatinspect_python_record_update(struct bytes record, digest_fn digest_of, void *data,
                                     struct arena *arena, struct bytes *updated,
                                     fatinspect_error **error);

/* As fatinspect_python_record_update(). In conda-meta, the hash of the packaged file stays. */
bool fatinspect_conda_record_update(struct bytes record, digest_fn digest_of, void *data,
                                    struct arena *arena, struct bytes *updated,
                                    fatinspect_error **error);
