#include "core/io/stream.h"

#include "core/base/array.h"
#include "core/base/error.h"

#include <stdlib.h>

enum {
    READ_AHEAD = 8 * CHUNK_SIZE
};

bool fatinspect_stream_fill(struct stream *stream, uint8_t *chunk, size_t *size,
                            fatinspect_error **error)
{
    *size = 0;
    if (!stream->ended && !stream->read(stream, chunk, size, error)) {
        stream->has_failed = true;
        return false;
    }
    stream->ended = !*size;
    struct unpacking *unpacking = stream->unpacking;
    if (!unpacking)
        return true;
    unpacking->bytes += *size;
    if (unpacking->bytes <= unpacking->options->max_total_size)
        return true;
    unpacking->exhausted = true;
    return OVER_LIMIT(error, "the unpacked size", "max-total-size",
                      unpacking->options->max_total_size);
}

bool fatinspect_stream_next(struct stream *stream, struct bytes *chunk, fatinspect_error **error)
{
    *chunk = stream->unread;
    stream->unread.size = 0;
    if (chunk->size)
        return true;
    if (!fatinspect_buffer_reserve(&stream->chunk, CHUNK_SIZE, error))
        return false;
    chunk->data = stream->chunk.data;
    return fatinspect_stream_fill(stream, stream->chunk.data, &chunk->size, error);
}

bool fatinspect_stream_peek(struct stream *stream, size_t size, struct bytes *start,
                            fatinspect_error **error)
{
    if (!fatinspect_buffer_reserve(&stream->chunk, size + CHUNK_SIZE, error))
        return false;
    stream->unread.data = stream->chunk.data;
    for (size_t got; stream->unread.size < size && !stream->ended; stream->unread.size += got)
        if (!fatinspect_stream_fill(stream, stream->chunk.data + stream->unread.size, &got, error))
            return false;
    stream->chunk.data[stream->unread.size] = '\0';
    *start = stream->unread;
    return true;
}

bool fatinspect_stream_finish(struct stream *stream, fatinspect_error **error)
{
    for (struct bytes chunk; !stream->ended;)
        if (!fatinspect_stream_next(stream, &chunk, error))
            return false;
    return true;
}

bool fatinspect_stream_tail(struct stream *stream, size_t size, struct buffer *buffer,
                            struct bytes *tail, fatinspect_error **error)
{
    *tail = (struct bytes){0};
    for (struct bytes chunk; fatinspect_stream_next(stream, &chunk, error);) {
        if (!chunk.size)
            return true;
        size_t added = MIN(chunk.size, size);
        size_t kept = MIN(tail->size, size - added);
        if (!fatinspect_buffer_reserve(buffer, kept + added, error))
            return false;
        memmove(buffer->data, buffer->data + tail->size - kept, kept);
        memcpy(buffer->data + kept, chunk.data + chunk.size - added, added);
        *tail = (struct bytes){buffer->data, kept + added};
    }
    return false;
}

void fatinspect_stream_release(struct stream *stream)
{
    free(stream->chunk.data);
}

static bool read_source(struct stream *stream, uint8_t *chunk, size_t *size,
                        fatinspect_error **error)
{
    struct source_stream *self = (struct source_stream *)stream;
    struct bytes view;
    if (self->at % READ_AHEAD < CHUNK_SIZE)
        fatinspect_source_expect(self->source, self->at + CHUNK_SIZE, 2 * (uint64_t)READ_AHEAD);
    if (!fatinspect_source_peek(self->source, self->at, self->source->size, chunk, CHUNK_SIZE,
                                &view, error))
        return false;
    *size = view.size;
    self->at += view.size;
    if (!self->progress)
        return true;
    fatinspect_progress_add(self->progress, view.size);
    return fatinspect_progress_may_go_on(self->progress, error);
}

static uint64_t skip_source(struct stream *stream, uint64_t size)
{
    struct source_stream *self = (struct source_stream *)stream;
    size = MIN(size, self->source->size - self->at);
    self->at += size;
    if (self->progress)
        fatinspect_progress_add(self->progress, size);
    return size;
}

struct source_stream fatinspect_source_stream(const struct source *source,
                                              struct progress *progress)
{
    return (struct source_stream){{.read = read_source, .skip = skip_source}, source, 0, progress};
}
