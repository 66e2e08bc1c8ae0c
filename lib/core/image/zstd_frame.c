#include "core/image/zstd_frame.h"

#include "core/base/array.h"
#include "core/base/error.h"

#include <zstd.h>
#include <zstd_errors.h>

enum {
    PIECE = 4096
};

struct expansion {
    ZSTD_DCtx *zstd;
    const struct source *source;
    uint8_t stored[PIECE];
    ZSTD_inBuffer in;
    bool ended;
};

/* Expands until the frame has `size` bytes, or ends. */
static bool expand_to(struct expansion *job, struct zstd_frame *frame, size_t size,
                      fatinspect_error **error)
{
    if (!fatinspect_buffer_reserve(&frame->expanded, size, error))
        return false;
    while (frame->size < size && !job->ended) {
        struct bytes piece;
        if (job->in.pos == job->in.size) {
            if (!fatinspect_source_peek(job->source, frame->stored_size, job->source->size,
                                        job->stored, PIECE, &piece, error))
                return false;
            job->in = (ZSTD_inBuffer){piece.data, piece.size, 0};
        }
        ZSTD_outBuffer out = {frame->expanded.data, size, frame->size};
        size_t used = job->in.pos;
        size_t result = ZSTD_decompressStream(job->zstd, &out, &job->in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            return allocated(NULL, error);
        if (ZSTD_isError(result) || (job->in.pos == used && out.pos == frame->size))
            return DAMAGED(error, NO_OFFSET, "the zstd frame is corrupt or cut short");
        frame->stored_size += job->in.pos - used;
        frame->size = out.pos;
        job->ended = !result;
    }
    frame->expanded.data[frame->size] = '\0';
    return true;
}

bool fatinspect_zstd_frame_expand(const struct source *source, uint64_t limit,
                                  bool (*is_wanted)(struct bytes start), struct zstd_frame *frame,
                                  fatinspect_error **error)
{
    struct expansion job = {allocated(ZSTD_createDCtx(), error), source};
    bool ok = job.zstd && expand_to(&job, frame, PIECE, error) &&
              (is_wanted((struct bytes){frame->expanded.data, frame->size}) ||
               FAIL(error, FATINSPECT_UNSUPPORTED, "the zstd frame holds other data"));
    while (ok && !job.ended && frame->size <= limit)
        ok = expand_to(&job, frame, (size_t)MIN(2 * (uint64_t)frame->size, limit + 1), error);
    ZSTD_freeDCtx(job.zstd);
    return ok && (frame->size <= limit ||
                  OVER_LIMIT(error, "the size of an image", "max-image-size", limit));
}
