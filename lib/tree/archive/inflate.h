/* Deflate data and its CRC-32, through ISA-L where that is installed, and else through zlib. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

/* All zero is ready for use, and one can serve for many streams in turn. */
struct inflater {
    struct inflate_state *isal;
    struct z_stream_s *zlib;
    bool is_gzip, is_in_header;
    uint32_t crc; /* of all that has come out of raw data */
    bool ended;
};

enum deflate_form {
    RAW_DEFLATE,
    GZIP_PART /* its checksum and length are verified at its end */
};

bool fatinspect_inflate_start(struct inflater *inflater, enum deflate_form form,
                              fatinspect_error **error);
/* Takes what it uses off `input`. `*size` is the room in `out`, and then how much was put there. */
bool fatinspect_inflate(struct inflater *inflater, struct bytes *input, uint8_t *out, size_t *size,
                        fatinspect_error **error);
void fatinspect_inflater_release(struct inflater *inflater);

uint32_t fatinspect_crc32(uint32_t crc, const uint8_t *data, size_t size);
