/* Reads a stream on its own thread, while the caller works on the earlier bytes. */
#pragma once

#include "core/io/stream.h"

/* It must not move once it is read. Until it is released, its input is its own. */
struct read_ahead {
    struct stream stream;
    struct stream *input;
    struct pool_job job;
    struct pool *pool; /* NULL while the stream is too short to be worth a thread */
    struct read_ahead_block *blocks;
    uint64_t size;     /* of what was handed on */
    struct bytes left; /* of the latest block */
};

/* With fewer than two threads, it only hands the input on. */
struct read_ahead fatinspect_read_ahead(struct stream *input, size_t threads,
                                        struct progress *progress);
/* In place of fatinspect_stream_next(), which copies: a block of any size. */
bool fatinspect_read_ahead_next(struct read_ahead *ahead, struct bytes *block,
                                fatinspect_error **error);
void fatinspect_read_ahead_release(struct read_ahead *ahead);
