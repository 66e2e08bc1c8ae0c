#include "core/image/codec.h"

#include <lz4.h>
#include <stdlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>
#include <zstd_errors.h>

static bool lz4_can_give(uint64_t stored_size, uint64_t size)
{
    enum {
        BEST_RATIO = 255
    };
    return stored_size <= INT32_MAX && size <= INT32_MAX && size / BEST_RATIO <= stored_size;
}

static bool zstd_can_give(struct bytes frame, uint64_t size)
{
    unsigned long long claimed = ZSTD_getFrameContentSize(frame.data, frame.size);
    return claimed == ZSTD_CONTENTSIZE_UNKNOWN || claimed == size;
}

static bool expand_lz4(struct decoder *decoder, struct bytes stored, size_t size,
                       fatinspect_error **error)
{
    if (!lz4_can_give(stored.size, size))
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
    if (zstd_can_give(stored, size)) {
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
    if (!(source = fatinspect_source_hold(source, &decoder->held, error)) ||
        !fatinspect_source_load(source, payload->offset, payload->stored_size,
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
    decoder->front.image = NULL;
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

size_t fatinspect_decode_start(fatinspect_compression compression, struct bytes stored,
                               uint8_t *start, size_t size)
{
    if (compression == FATINSPECT_COMPRESSION_NONE) {
        memcpy(start, stored.data, MIN(size, stored.size));
        return MIN(size, stored.size);
    }
    if (compression != FATINSPECT_COMPRESSION_LZ4 || stored.size > INT32_MAX || size > INT32_MAX)
        return 0;
    int got = LZ4_decompress_safe_partial((const char *)stored.data, (char *)start,
                                          (int)stored.size, (int)size, (int)size);
    return got > 0 ? (size_t)got : 0;
}

/* Reads on until `buffer` holds the first `size` bytes of the payload as it is stored, or all. */
static bool read_stored(struct decoder *decoder, const struct source *source, struct buffer *buffer,
                        size_t size, fatinspect_error **error)
{
    enum {
        SMALLEST_READ = 8 * 1024
    };
    struct decoded_front *front = &decoder->front;
    const struct payload *payload = &front->image->payload;
    size_t start = front->stored_read;
    if (size <= start || start == payload->stored_size)
        return true;
    front->stored_read = (size_t)MIN(MAX(size, start + SMALLEST_READ), payload->stored_size);
    return (source = fatinspect_source_hold(source, &decoder->held, error)) &&
           fatinspect_buffer_reserve(buffer, front->stored_read, error) &&
           fatinspect_source_read(source, payload->offset + start, buffer->data + start,
                                  front->stored_read - start, error) &&
           fatinspect_source_unchanged(source, error);
}

/* LZ4 cannot go on where it stopped, so each call at least doubles what there is. */
static bool extend_lz4(struct decoder *decoder, const struct source *source, size_t size,
                       fatinspect_error **error)
{
    enum {
        USUAL_RATIO = 8 /* of a table of names */
    };
    struct decoded_front *front = &decoder->front;
    const struct payload *payload = &front->image->payload;
    size_t wanted = (size_t)MIN(MAX(size, 2 * front->size), payload->size);
    for (size_t stored = MAX(wanted / USUAL_RATIO, front->stored_read) + 1; front->size < size;
         stored = 2 * front->stored_read) {
        if (!read_stored(decoder, source, &decoder->stored, stored, error))
            return false;
        front->size = fatinspect_decode_start(
            FATINSPECT_COMPRESSION_LZ4, (struct bytes){decoder->stored.data, front->stored_read},
            decoder->expanded.data, wanted);
        if (front->size < size && front->stored_read == payload->stored_size)
            return DAMAGED(error, NO_OFFSET, "its LZ4 data is corrupt");
    }
    return true;
}

/* zstd expands all that it is given, so it gets one block at a time. */
static bool extend_zstd(struct decoder *decoder, const struct source *source, size_t size,
                        fatinspect_error **error)
{
    struct decoded_front *front = &decoder->front;
    ZSTD_outBuffer out = {decoder->expanded.data, (size_t)front->image->payload.size, front->size};
    while (out.pos < size) {
        size_t end = front->stored_used + front->zstd_wants;
        if (!read_stored(decoder, source, &decoder->stored, end, error))
            return false;
        ZSTD_inBuffer in = {decoder->stored.data, MIN(end, front->stored_read), front->stored_used};
        if (in.pos == in.size)
            return DAMAGED(error, NO_OFFSET,
                           "its zstd data does not expand to the size in its header");
        front->zstd_wants = ZSTD_decompressStream(decoder->zstd, &out, &in);
        if (ZSTD_isError(front->zstd_wants))
            return zstd_error(front->zstd_wants, error);
        front->stored_used = in.pos;
    }
    front->size = out.pos;
    return true;
}

static bool begin_zstd(struct decoder *decoder, const struct source *source,
                       fatinspect_error **error)
{
    if (!read_stored(decoder, source, &decoder->stored, 1, error))
        return false;
    if (!zstd_can_give((struct bytes){decoder->stored.data, decoder->front.stored_read},
                       decoder->front.image->size))
        return DAMAGED(error, NO_OFFSET, "its zstd data does not expand to the size in its header");
    if (!decoder->zstd && !(decoder->zstd = allocated(ZSTD_createDCtx(), error)))
        return false;
    ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only);
    /* This saves a copy. A libzstd that refuses it gives the same bytes. */
    ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_stableOutBuffer, 1);
    return true;
}

static bool begin_front(struct decoder *decoder, const struct source *source,
                        const fatinspect_image *image, fatinspect_error **error)
{
    const struct payload *payload = &image->payload;
    decoder->concat_offset = 0;
    decoder->front = (struct decoded_front){image, .zstd_wants = 1};
    if (payload->compression == FATINSPECT_COMPRESSION_LZ4 &&
        !lz4_can_give(payload->stored_size, payload->size))
        return DAMAGED(error, NO_OFFSET, "its LZ4 data cannot expand to the size in its header");
    if (payload->compression == FATINSPECT_COMPRESSION_ZSTD && !begin_zstd(decoder, source, error))
        return false;
    /* Pages that are never written take no memory. */
    return fatinspect_buffer_reserve(&decoder->expanded, payload->size, error);
}

static bool extend_front(struct decoder *decoder, const struct source *source, size_t size,
                         fatinspect_error **error)
{
    struct decoded_front *front = &decoder->front;
    if (front->image->payload.compression == FATINSPECT_COMPRESSION_ZSTD)
        return extend_zstd(decoder, source, size, error);
    if (front->image->payload.compression == FATINSPECT_COMPRESSION_LZ4)
        return extend_lz4(decoder, source, size, error);
    bool ok = read_stored(decoder, source, &decoder->expanded, MAX(size, 2 * front->size), error);
    front->size = front->stored_read;
    return ok;
}

bool fatinspect_decode_front(struct decoder *decoder, const struct source *source,
                             const fatinspect_image *image, size_t size, struct bytes *view,
                             fatinspect_error **error)
{
    if (image->concat_offset || !can_be_expanded(image))
        return fatinspect_decode(decoder, source, image, view, error);
    size = (size_t)MIN(size, image->size);
    bool ok = (decoder->front.image == image || begin_front(decoder, source, image, error)) &&
              (size <= decoder->front.size || extend_front(decoder, source, size, error));
    *view = (struct bytes){decoder->expanded.data, ok ? decoder->front.size : 0};
    if (!ok)
        decoder->front.image = NULL;
    return ok;
}

void fatinspect_decoder_release(void *decoder)
{
    struct decoder *self = decoder;
    fatinspect_source_let_go(&self->held);
    ZSTD_freeDCtx(self->zstd);
    free(self->stored.data);
    free(self->expanded.data);
}
