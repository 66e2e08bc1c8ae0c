/*
 * Compresses a zip member on all cores. Blocks have a fixed size, so the result does not depend on
 * the number of cores.
 */
#include "rewrite/zip_writer.h"
#include "tree/archive/inflate.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 20,
    WINDOW_SIZE = 1 << MAX_WBITS, /* each block may refer to this much of the one before */
    ROOM = BLOCK_SIZE + BLOCK_SIZE / 64
};

struct packing {
    struct workshop *shop;
    struct source contents;
    struct new_member *member;
    struct progress progress;
};

struct block {
    uint32_t crc;
    size_t size, packed_size;
    uint8_t plain[WINDOW_SIZE + BLOCK_SIZE], packed[ROOM];
};

static bool deflate_block(struct block *block, size_t window, bool is_last)
{
    z_stream stream = {.next_in = block->plain + window,
                       .avail_in = (uInt)block->size,
                       .next_out = block->packed,
                       .avail_out = ROOM};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    deflateSetDictionary(&stream, block->plain, (uInt)window);
    int result = deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
    block->packed_size = stream.total_out;
    deflateEnd(&stream);
    return result == (is_last ? Z_STREAM_END : Z_OK) && stream.avail_out;
}

static void *pack_block(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch;
    const struct packing *job = context;
    uint64_t start = (uint64_t)index * BLOCK_SIZE;
    size_t window = index ? WINDOW_SIZE : 0;
    struct block *block = allocated(malloc(sizeof *block), error);
    if (!block)
        return NULL;
    block->size = MIN(job->contents.size - start, (uint64_t)BLOCK_SIZE);
    block->packed_size = 0;
    if (!fatinspect_source_read(&job->contents, start - window, block->plain, window + block->size,
                                error) ||
        !(job->member->method == ZIP_STORED ||
          deflate_block(block, window, start + block->size == job->contents.size) ||
          allocated(NULL, error))) {
        free(block);
        return NULL;
    }
    block->crc = fatinspect_crc32(0, block->plain + window, block->size);
    return block;
}

/* A dry run needs only the size. */
static bool take_block(void *context, size_t index, void *result, fatinspect_error **error)
{
    (void)index;
    struct packing *job = context;
    struct workshop *shop = job->shop;
    struct block *block = result;
    bool is_kept = block->packed_size && !(shop->job->flags & FATINSPECT_SLIM_DRY_RUN);
    fatinspect_patchwork_add(&job->member->stored, is_kept ? &shop->spooled : NULL,
                             shop->spool.size, block->packed_size);
    job->member->crc = (uint32_t)crc32_combine(job->member->crc, block->crc, (z_off_t)block->size);
    bool ok = !is_kept || workshop_keep(shop, block->packed, block->packed_size, error);
    fatinspect_progress_add(&job->progress, block->size);
    free(block);
    return ok;
}

bool fatinspect_zip_pack(struct workshop *shop, const struct zip_entry *old,
                         const struct patchwork *contents, struct new_member *member,
                         fatinspect_error **error)
{
    *member = (struct new_member){{&shop->arena},
                                  contents->size,
                                  .method = old->method == ZIP_STORED ? ZIP_STORED : ZIP_DEFLATED};
    struct packing job = {shop, fatinspect_patchwork_source(contents), member,
                          PROGRESS(&shop->job->options, "packing", contents->size)};
    struct pool_job pool = {
        .count = (contents->size + BLOCK_SIZE - 1) / BLOCK_SIZE,
        .context = &job,
        .work = pack_block,
        .deliver = take_block,
        .discard = free,
        .backlog = 2,
        .progress = &job.progress,
    };
    if (member->method == ZIP_STORED)
        patchwork_add_all(&member->stored, contents);
    return fatinspect_pool_run(&pool, error);
}
