/* Copying a stream to a spool. */
#pragma once

#include "core/io/spool.h"
#include "core/io/stream.h"

/*
 * With more than one thread, a long stream is expanded on a second one while the first writes.
 * `limit` is max-member-size.
 */
bool fatinspect_copy_to_spool(struct stream *stream, struct spool *spool, uint64_t limit,
                              size_t threads, struct progress *progress, fatinspect_error **error);
