/* Expanding payloads. */
#pragma once

#include "image/entry.h"

/* One thread's buffers, for the images of one file. All zero is ready for use. */
struct decoder {
    struct buffer stored, expanded;
    struct ZSTD_DCtx_s *zstd;
    bool zstd_failed;       /* on the last image */
    uint64_t concat_offset; /* the concatenated entry in `expanded`, or 0 */
    uint8_t *terminator;    /* a NUL that we put in the midst of it, */
    uint8_t overwritten;    /* and the byte that was there */
};

/* Sets `view` to the image, with a NUL after it, until the decoder is next used. */
bool fatinspect_decode(struct decoder *decoder, const struct source *source,
                       const fatinspect_image *image, struct bytes *view, fatinspect_error **error);
void fatinspect_decoder_release(void *decoder);
