#include "io/copy.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    SHORT_STREAM = 8 << 20, /* not worth a thread */
    BLOCK_SIZE = 4 * CHUNK_SIZE,
    BACKLOG = 6,
    BLOCK_COUNT = BACKLOG + 1, /* one more is being written */
    /* A job has a fixed number of tasks, and a stream has no known length. */
    BLOCKS_PER_ROUND = 1024
};

struct block {
    size_t size;
    uint8_t data[BLOCK_SIZE];
};

struct copy {
    struct stream *stream;
    struct spool *spool;
    uint64_t limit, size;
    struct block *blocks;
};

static bool write_bytes(struct copy *copy, struct bytes bytes, fatinspect_error **error)
{
    copy->size += bytes.size;
    if (copy->size > copy->limit)
        return OVER_LIMIT(error, "its size", "max-member-size", copy->limit);
    return !bytes.size || fatinspect_spool_append(copy->spool, bytes.data, bytes.size, error);
}

static void *fill_block(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch;
    struct copy *copy = context;
    struct block *block = &copy->blocks[index % BLOCK_COUNT];
    block->size = 0;
    for (size_t size; !copy->stream->ended && BLOCK_SIZE - block->size >= CHUNK_SIZE;
         block->size += size)
        if (!fatinspect_stream_fill(copy->stream, block->data + block->size, &size, error))
            return NULL;
    return block;
}

static bool write_block(void *context, size_t index, void *result, fatinspect_error **error)
{
    (void)index;
    const struct block *block = result;
    return write_bytes(context, (struct bytes){block->data, block->size}, error);
}

bool fatinspect_copy_to_spool(struct stream *stream, struct spool *spool, uint64_t limit,
                              size_t threads, struct progress *progress, fatinspect_error **error)
{
    struct copy copy = {stream, spool, limit};
    for (struct bytes chunk; threads < 2 || copy.size < SHORT_STREAM;) {
        if (!fatinspect_stream_next(stream, &chunk, error) || !write_bytes(&copy, chunk, error))
            return false;
        if (!chunk.size)
            return true;
    }
    struct pool_job job = {
        .count = BLOCKS_PER_ROUND,
        .context = &copy,
        .work = fill_block,
        .deliver = write_block,
        .backlog = BACKLOG,
        .progress = progress,
        .threads = threads,
        .is_pipeline = true,
    };
    copy.blocks = allocated(malloc(BLOCK_COUNT * sizeof *copy.blocks), error);
    bool ok = copy.blocks != NULL;
    while (ok && !stream->ended)
        ok = fatinspect_pool_run(&job, error);
    free(copy.blocks);
    return ok;
}
