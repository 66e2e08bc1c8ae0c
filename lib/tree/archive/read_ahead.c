#include "tree/archive/read_ahead.h"

#include "core/base/array.h"
#include "core/base/error.h"

#include <stdlib.h>

enum {
    SHORT_STREAM = 8 << 20,
    BLOCK_SIZE = 4 * CHUNK_SIZE,
    BACKLOG = 16,
    BLOCK_COUNT = BACKLOG + 1 /* one more is in use */
};

struct read_ahead_block {
    size_t size;
    uint8_t data[BLOCK_SIZE];
};

static void *fill_block(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch;
    struct read_ahead *ahead = context;
    struct stream *input = ahead->input;
    struct read_ahead_block *block = &ahead->blocks[index % BLOCK_COUNT];
    block->size = 0;
    while (!input->ended && !input->has_failed && BLOCK_SIZE - block->size >= CHUNK_SIZE) {
        size_t size;
        if (!fatinspect_stream_fill(input, block->data + block->size, &size, error))
            return NULL;
        block->size += size;
    }
    return block;
}

static bool start_thread(struct read_ahead *ahead, fatinspect_error **error)
{
    ahead->job.context = ahead;
    if (!ahead->blocks)
        ahead->blocks = allocated(malloc(BLOCK_COUNT * sizeof *ahead->blocks), error);
    return ahead->blocks && (ahead->pool = fatinspect_pool_start(&ahead->job, error));
}

bool fatinspect_read_ahead_next(struct read_ahead *ahead, struct bytes *block,
                                fatinspect_error **error)
{
    if (ahead->job.threads < 2 || ahead->size < SHORT_STREAM) {
        if (!fatinspect_stream_next(ahead->input, block, error))
            return false;
        ahead->size += block->size;
        return true;
    }
    const struct read_ahead_block *next =
        ahead->pool || start_thread(ahead, error) ? fatinspect_pool_next(ahead->pool, error) : NULL;
    if (!next)
        return false;
    *block = (struct bytes){next->data, next->size};
    return fatinspect_progress_may_go_on(ahead->job.progress, error);
}

static bool read_chunk(struct stream *stream, uint8_t *chunk, size_t *size,
                       fatinspect_error **error)
{
    struct read_ahead *ahead = (struct read_ahead *)stream;
    struct bytes piece;
    if (!ahead->left.size && !fatinspect_read_ahead_next(ahead, &ahead->left, error)) {
        ahead->left.size = 0;
        return false;
    }
    *size = MIN(ahead->left.size, (size_t)CHUNK_SIZE);
    if (*size && bytes_take(&ahead->left, *size, &piece))
        memcpy(chunk, piece.data, piece.size);
    return true;
}

struct read_ahead fatinspect_read_ahead(struct stream *input, size_t threads,
                                        struct progress *progress)
{
    struct pool_job job = {
        .count = SIZE_MAX,
        .work = fill_block,
        .backlog = BACKLOG,
        .progress = progress,
        .threads = threads,
        .is_pipeline = true,
    };
    return (struct read_ahead){{.read = read_chunk}, input, job};
}

void fatinspect_read_ahead_release(struct read_ahead *ahead)
{
    fatinspect_pool_stop(ahead->pool);
    free(ahead->blocks);
    fatinspect_stream_release(&ahead->stream);
}
