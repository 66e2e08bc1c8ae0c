/* Reads and decompresses the payload of an image, either completely or only its start. */
#pragma once

#include "core/image/entry.h"

/* One thread's buffers, for the images of one file. All zero is ready for use. */
struct decoder {
    struct buffer stored, expanded;
    struct source held; /* see fatinspect_source_hold() */
    struct ZSTD_DCtx_s *zstd;
    bool zstd_failed;       /* on the last image */
    uint64_t concat_offset; /* the concatenated entry in `expanded`, or 0 */
    uint8_t *terminator;    /* a NUL that we put in the midst of it, */
    uint8_t overwritten;    /* and the byte that was there */
    struct decoded_front {
        const fatinspect_image *image; /* whose first bytes are in `expanded`, or NULL */
        size_t size;
        size_t stored_read, stored_used; /* bytes that are in `stored`, and that zstd has had */
        size_t zstd_wants;               /* for its next block */
    } front;
};

/* Sets `view` to the image, with a NUL after it, until the decoder is next used. */
bool fatinspect_decode(struct decoder *decoder, const struct source *source,
                       const fatinspect_image *image, struct bytes *view, fatinspect_error **error);
/*
 * Sets `view` to at least the first `size` bytes of an image, or to all of it. A call for more of
 * the same image goes on where the last one stopped, and leaves the bytes in their place.
 */
bool fatinspect_decode_front(struct decoder *decoder, const struct source *source,
                             const fatinspect_image *image, size_t size, struct bytes *view,
                             fatinspect_error **error);
void fatinspect_decoder_release(void *decoder);

/* Expands what it can of the first few bytes of a payload, and returns how much. Not for zstd,
 * which gives nothing before a whole block. */
size_t fatinspect_decode_start(fatinspect_compression compression, struct bytes stored,
                               uint8_t *start, size_t size);
