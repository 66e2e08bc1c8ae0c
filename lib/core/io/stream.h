/* A stream supplies bytes that can be read only once and in order, as in a compressed package. */
#pragma once

#include "core/base/pool.h"
#include "core/io/source.h"

enum {
    CHUNK_SIZE = 128 * 1024
};

/* Put one first in a larger struct to give `read` its state. */
struct stream {
    /* Fills `chunk` with up to CHUNK_SIZE bytes. At the end it sets `*size` to 0. */
    bool (*read)(struct stream *stream, uint8_t *chunk, size_t *size, fatinspect_error **error);
    struct unpacking *unpacking; /* counts what comes out; NULL if nothing is expanded */
    struct buffer chunk;
    struct bytes unread; /* what was looked at and must be given again */
    bool ended, has_failed;
    /* Passes over `size` bytes or all, and returns how many. NULL if they must be read. */
    uint64_t (*skip)(struct stream *stream, uint64_t size);
};

/* What one package may still use up, however deeply things are nested in it. Threads share it. */
struct unpacking {
    const fatinspect_options *options;
    _Atomic uint64_t bytes, members;
    _Atomic bool exhausted;
};

/* `chunk` is valid until the next call, and empty at the end. */
bool fatinspect_stream_next(struct stream *stream, struct bytes *chunk, fatinspect_error **error);
/* The same into CHUNK_SIZE bytes of the caller's, once what was looked at has been taken. */
bool fatinspect_stream_fill(struct stream *stream, uint8_t *chunk, size_t *size,
                            fatinspect_error **error);
/* Before the first fatinspect_stream_next(): shows `size` bytes or all, with a NUL after them. */
bool fatinspect_stream_peek(struct stream *stream, size_t size, struct bytes *start,
                            fatinspect_error **error);
/* Reads to the end, so that checksums are verified. */
bool fatinspect_stream_finish(struct stream *stream, fatinspect_error **error);
/* The same, and sets `tail` to its last `size` bytes or all, which it keeps in `buffer`. */
bool fatinspect_stream_tail(struct stream *stream, size_t size, struct buffer *buffer,
                            struct bytes *tail, fatinspect_error **error);
void fatinspect_stream_release(struct stream *stream);

struct source_stream {
    struct stream stream;
    const struct source *source;
    uint64_t at;
    struct progress *progress; /* may be NULL */
};

struct source_stream fatinspect_source_stream(const struct source *source,
                                              struct progress *progress);

/* Receives the expanded form of a stream, or a member of a package. */
typedef bool (*stream_fn)(struct stream *stream, void *data, fatinspect_error **error);
