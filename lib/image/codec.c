#include "image/codec.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static bool expand_lz4(struct decoder *decoder, struct bytes stored, size_t size,
                       fatinspect_error **error)
{
    enum {
        BEST_RATIO = 255
    };
    if (stored.size > INT32_MAX || size > INT32_MAX || size / BEST_RATIO > stored.size)
        return DAMAGED(error, NO_OFFSET, "its LZ4 data cannot expand to the size in its header");
    if (!fatinspect_buffer_reserve(&decoder->expanded, size, error))
        return false;
    int got = LZ4_decompress_safe((const char *)stored.data, (char *)decoder->expanded.data,
                                  (int)stored.size, (int)size);
    return got == (int)size || DAMAGED(error, NO_OFFSET, "its LZ4 data is corrupt");
}

static bool zstd_error(size_t result, fatinspect_error **error)
{
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return allocated(NULL, error);
    return DAMAGED(error, NO_OFFSET, "its zstd data is corrupt (%s)", ZSTD_getErrorName(result));
}

static bool expand_zstd(struct decoder *decoder, struct bytes stored, size_t size,
                        fatinspect_error **error)
{
    size_t frame = ZSTD_findFrameCompressedSize(stored.data, stored.size);
    if (ZSTD_isError(frame))
        return zstd_error(frame, error);
    unsigned long long claimed = ZSTD_getFrameContentSize(stored.data, frame);
    if (claimed == ZSTD_CONTENTSIZE_UNKNOWN || claimed == size) {
        if (!decoder->zstd)
            decoder->zstd = allocated(ZSTD_createDCtx(), error);
        if (!decoder->zstd || !fatinspect_buffer_reserve(&decoder->expanded, size, error))
            return false;
        size_t got =
            ZSTD_decompressDCtx(decoder->zstd, decoder->expanded.data, size, stored.data, frame);
        if (ZSTD_isError(got))
            return zstd_error(got, error);
        if (got == size)
            return true;
    }
    return DAMAGED(error, NO_OFFSET, "its zstd data does not expand to the size in its header");
}

static bool expand(struct decoder *decoder, const struct source *source,
                   const struct payload *payload, fatinspect_error **error)
{
    bool raw = payload->compression == FATINSPECT_COMPRESSION_NONE;
    struct bytes stored;
    if (!fatinspect_source_load(source, payload->offset, payload->stored_size,
                                raw ? &decoder->expanded : &decoder->stored, &stored, error) ||
        !fatinspect_source_unchanged(source, error))
        return false;
    switch (payload->compression) {
    case FATINSPECT_COMPRESSION_NONE:
        return true;
    case FATINSPECT_COMPRESSION_LZ4:
        return expand_lz4(decoder, stored, (size_t)payload->size, error);
    case FATINSPECT_COMPRESSION_ZSTD:
        decoder->zstd_failed = !expand_zstd(decoder, stored, (size_t)payload->size, error);
        return !decoder->zstd_failed;
    default:
        return FAIL(error, FATINSPECT_UNSUPPORTED, "its compression is not known");
    }
}

bool fatinspect_decode(struct decoder *decoder, const struct source *source,
                       const fatinspect_image *image, struct bytes *view, fatinspect_error **error)
{
    decoder->zstd_failed = false;
    if (image->flags & FLAG_OBFUSCATED)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "its payload is obfuscated");
    if (image->concat_offset && image->concat_offset == decoder->concat_offset) {
        *decoder->terminator = decoder->overwritten;
    } else {
        decoder->concat_offset = 0;
        if (!expand(decoder, source, &image->payload, error))
            return false;
        decoder->concat_offset = image->concat_offset;
        decoder->expanded.data[image->payload.size] = '\0';
    }
    *view = (struct bytes){decoder->expanded.data + image->start, (size_t)image->size};
    decoder->terminator = decoder->expanded.data + image->start + image->size;
    decoder->overwritten = *decoder->terminator;
    *decoder->terminator = '\0';
    return true;
}

void fatinspect_decoder_release(void *decoder)
{
    struct decoder *self = decoder;
    ZSTD_freeDCtx(self->zstd);
    free(self->stored.data);
    free(self->expanded.data);
}
