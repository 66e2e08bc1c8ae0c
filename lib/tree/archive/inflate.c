#include "tree/archive/inflate.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

static bool corrupt(const struct inflater *inflater, fatinspect_error **error)
{
    return DAMAGED(error, NO_OFFSET, "its %s data is corrupt",
                   inflater->is_gzip ? "gzip" : "compressed");
}

#if HAVE_ISAL

#include "core/base/optional_library.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

static struct {
    POINTER_TO(isal_inflate_init, start)
    POINTER_TO(isal_inflate, inflate)
    POINTER_TO(crc32_gzip_refl, crc32)
} isal;

static struct optional_library libisal = OPTIONAL_LIBRARY(
    "libisal.so.2", OPTIONAL_SYMBOL(isal, start, isal_inflate_init, LINK_ISAL)
                        OPTIONAL_SYMBOL(isal, inflate, isal_inflate, LINK_ISAL)
                            OPTIONAL_SYMBOL(isal, crc32, crc32_gzip_refl, LINK_ISAL));

static bool has_isal(void)
{
    return !fatinspect_load_library(&libisal);
}

static bool start_isal(struct inflater *inflater, fatinspect_error **error)
{
    if (!inflater->isal && !(inflater->isal = allocated(calloc(1, sizeof *inflater->isal), error)))
        return false;
    isal.start(inflater->isal);
    inflater->isal->crc_flag = inflater->is_gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_GZIP_NO_HDR;
    return true;
}

static bool run_isal(struct inflater *inflater, struct bytes *input, uint8_t *out, size_t *size,
                     fatinspect_error **error)
{
    struct inflate_state *state = inflater->isal;
    state->next_in = (uint8_t *)input->data;
    state->avail_in = (uint32_t)input->size;
    state->next_out = out;
    state->avail_out = (uint32_t)*size;
    if (isal.inflate(state) != ISAL_DECOMP_OK)
        return corrupt(inflater, error);
    *input = (struct bytes){state->next_in, state->avail_in};
    *size -= state->avail_out;
    inflater->crc = state->crc;
    inflater->ended = state->block_state == ISAL_BLOCK_FINISH;
    return true;
}

#endif

uint32_t fatinspect_crc32(uint32_t crc, const uint8_t *data, size_t size)
{
#if HAVE_ISAL
    if (has_isal())
        return isal.crc32(crc, data, size);
#endif
    return (uint32_t)crc32_z(crc, data, size);
}

static bool start_zlib(struct inflater *inflater, fatinspect_error **error)
{
    enum {
        WITH_GZIP_HEADER = 16
    };
    int form = inflater->is_gzip ? MAX_WBITS + WITH_GZIP_HEADER : -MAX_WBITS;
    if (inflater->zlib)
        return inflateReset2(inflater->zlib, form) == Z_OK || allocated(NULL, error);
    inflater->zlib = allocated(calloc(1, sizeof *inflater->zlib), error);
    if (inflater->zlib && inflateInit2(inflater->zlib, form) == Z_OK)
        return true;
    free(inflater->zlib);
    inflater->zlib = NULL;
    return allocated(NULL, error);
}

/* zlib reads every gzip header, since ISA-L loses its place in one that comes in two pieces. */
bool fatinspect_inflate_start(struct inflater *inflater, enum deflate_form form,
                              fatinspect_error **error)
{
    inflater->crc = 0;
    inflater->ended = false;
    inflater->is_gzip = inflater->is_in_header = form == GZIP_PART;
#if HAVE_ISAL
    if (has_isal())
        return start_isal(inflater, error) && (!inflater->is_gzip || start_zlib(inflater, error));
#endif
    return start_zlib(inflater, error);
}

bool fatinspect_inflate(struct inflater *inflater, struct bytes *input, uint8_t *out, size_t *size,
                        fatinspect_error **error)
{
    enum {
        BEFORE_A_BLOCK = 128 /* in zlib's `data_type` */
    };
#if HAVE_ISAL
    if (inflater->isal && !inflater->is_in_header)
        return run_isal(inflater, input, out, size, error);
#endif
    z_stream *zlib = inflater->zlib;
    zlib->next_in = input->data;
    zlib->avail_in = (uInt)input->size;
    zlib->next_out = out;
    zlib->avail_out = (uInt)*size;
    int result = inflate(zlib, inflater->is_in_header ? Z_BLOCK : Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        return allocated(NULL, error);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return corrupt(inflater, error);
    *input = (struct bytes){zlib->next_in, zlib->avail_in};
    *size -= zlib->avail_out;
    inflater->is_in_header &= !(zlib->data_type & BEFORE_A_BLOCK);
    if (!inflater->is_gzip)
        inflater->crc = fatinspect_crc32(inflater->crc, out, *size);
    inflater->ended = result == Z_STREAM_END;
    return true;
}

void fatinspect_inflater_release(struct inflater *inflater)
{
    if (inflater->zlib)
        inflateEnd(inflater->zlib);
    free(inflater->zlib);
    free(inflater->isal);
}
