#include "core/index/sniff.h"

#include "core/host/pe.h"
#include "core/image/cubin_elf.h"
#include "core/image/entry.h"
#include "core/image/ptx.h"

#include <stdlib.h>

#define SIGNATURE(literal) literal, sizeof(literal) - 1

static const struct {
    const char *bytes;
    size_t size, offset;
    enum content content;
} signatures[] = {
    {SIGNATURE(ELF_MAGIC), 0, CONTENT_ELF},
    {SIGNATURE(FATBIN_START), 0, CONTENT_FATBIN},
    {SIGNATURE("!<arch>\n"), 0, CONTENT_ARCHIVE},
    {SIGNATURE("!<thin>\n"), 0, CONTENT_THIN_ARCHIVE},
    {SIGNATURE("PK\x03\x04"), 0, CONTENT_ZIP},
    {SIGNATURE("PK\x05\x06"), 0, CONTENT_ZIP}, /* a zip with no members */
    {SIGNATURE("\x1f\x8b\x08"), 0, CONTENT_GZIP},
    {SIGNATURE("\xfd\x37zXZ\0"), 0, CONTENT_COMPRESSED},
    {SIGNATURE("\x28\xb5\x2f\xfd"), 0, CONTENT_COMPRESSED},
    {SIGNATURE("1AY&SY"), 4, CONTENT_COMPRESSED},       /* bzip2, after "BZh" and the block size */
    {SIGNATURE("\x17rE8P\x90"), 4, CONTENT_COMPRESSED}, /* the same, if its first stream is empty */
    {SIGNATURE("\x04\x22\x4d\x18"), 0, CONTENT_COMPRESSED}, /* LZ4 */
    {SIGNATURE("\x02\x21\x4c\x18"), 0, CONTENT_COMPRESSED}, /* its legacy form */
    {SIGNATURE("\x2a\x4d\x18"), 1, CONTENT_COMPRESSED},     /* a frame to skip, as pzstd writes */
    {SIGNATURE("LZIP\x01"), 0, CONTENT_COMPRESSED},
    {SIGNATURE("\x1f\x9d\x90"), 0, CONTENT_COMPRESSED}, /* compress */
    {SIGNATURE(RPM_MAGIC), 0, CONTENT_COMPRESSED},
    {SIGNATURE("\x89LZO\0\r\n"), 0, CONTENT_UNREAD_ARCHIVE},
    {SIGNATURE("7z\xbc\xaf\x27\x1c"), 0, CONTENT_UNREAD_ARCHIVE},
    {SIGNATURE("Rar!\x1a\x07"), 0, CONTENT_UNREAD_ARCHIVE},
    {SIGNATURE("MSCF\0\0\0\0"), 0, CONTENT_UNREAD_ARCHIVE},
    {SIGNATURE("hsqs"), 0, CONTENT_SQUASHFS},
    {SIGNATURE("SIF_MAGIC"), 32, CONTENT_SIF},
    {SIGNATURE("BC\xc0\xde"), 0, CONTENT_BITCODE},
    {SIGNATURE("\xed\x43\x4e\x7f"), 0, CONTENT_BITCODE}, /* bare LTO-IR */
    {SIGNATURE("\xcf\xfa\xed\xfe"), 0, CONTENT_FOREIGN}, /* Mach-O */
    {SIGNATURE("\xce\xfa\xed\xfe"), 0, CONTENT_FOREIGN},
    {SIGNATURE("\xfe\xed\xfa"), 0, CONTENT_FOREIGN},
    {SIGNATURE("\xca\xfe\xba"), 0, CONTENT_FOREIGN},
    {SIGNATURE("\0\x05\x16\x07"), 0, CONTENT_FOREIGN}, /* what macOS keeps in a file ._NAME */
    {SIGNATURE("\0asm"), 0, CONTENT_FOREIGN},
    {SIGNATURE("<bigaf>\n"), 0, CONTENT_FOREIGN}, /* AIX */
    {SIGNATURE("\x01\xf7\0"), 0, CONTENT_FOREIGN},
    {SIGNATURE("\x01\xdf\0"), 0, CONTENT_FOREIGN},
    {SIGNATURE("ustar\0"), 257, CONTENT_TAR},
    {SIGNATURE("ustar  \0"), 257, CONTENT_TAR},
};

/* The oldest tars have no magic number, and a volume label has none, but all have a checksum. */
static bool is_tar_header(struct bytes start)
{
    enum {
        HEADER_SIZE = 512,
        AT_CHECKSUM = 148,
        CHECKSUM_SIZE = 8
    };
    char digits[CHECKSUM_SIZE + 1] = "";
    if (start.size < HEADER_SIZE)
        return false;
    memcpy(digits, start.data + AT_CHECKSUM, CHECKSUM_SIZE);
    unsigned long claimed = strtoul(digits, NULL, 8);
    unsigned long sum = 0;
    for (size_t i = 0; claimed && i < HEADER_SIZE; i++)
        sum += i >= AT_CHECKSUM && i < AT_CHECKSUM + CHECKSUM_SIZE ? ' ' : start.data[i];
    return claimed && sum == claimed;
}

/* The usual settings, a dictionary of a round size, and a length that is unknown or believable. */
static bool is_lzma(struct bytes start)
{
    uint32_t dictionary = u32_at(start, 1);
    uint64_t length = u64_at(start, 5);
    return HAS_LITERAL(start, 0, "\x5d\0\0") && dictionary && !(dictionary & (dictionary - 1)) &&
           (length == UINT64_MAX || (length && length < UINT64_C(1) << 38));
}

static bool is_cpio(struct bytes start)
{
    return HAS_LITERAL(start, 0, "07070") &&
           strspn((const char *)start.data, "0123456789abcdefABCDEF") >= 76 &&
           string_at(start, 0).size < start.size;
}

enum content fatinspect_sniff(struct bytes start)
{
    if (fatinspect_is_cubin(start))
        return CONTENT_CUBIN;
    if (is_appimage(start))
        return u8_at(start, 10) == 2 ? CONTENT_APPIMAGE : CONTENT_UNREAD_ARCHIVE;
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (bytes_match(start, signatures[i].offset, signatures[i].bytes, signatures[i].size))
            return signatures[i].content;
        if (!signatures[i].offset && start.size < signatures[i].size &&
            bytes_match(start, 0, signatures[i].bytes, start.size))
            return CONTENT_FRAGMENT;
    }
    if (is_tar_header(start))
        return CONTENT_TAR;
    if (is_lzma(start))
        return CONTENT_COMPRESSED;
    if (is_cpio(start))
        return CONTENT_CPIO;
    if (HAS_LITERAL(start, 0, "07070X0")) /* RPM's own cpio, whose names are in the RPM's header */
        return CONTENT_UNREAD_ARCHIVE;
    if (fatinspect_is_pe(start))
        return CONTENT_PE;
    if (fatinspect_is_coff(start))
        return CONTENT_COFF;

    enum ptx_sign sign = fatinspect_ptx_sniff((const char *)start.data);
    if (sign == PTX_YES)
        return CONTENT_PTX;
    bool all_text = string_at(start, 0).size == start.size;
    return sign == PTX_UNDECIDED && all_text ? CONTENT_COMMENTS : CONTENT_OTHER;
}

bool fatinspect_sniff_source(const struct source *source, enum content *content,
                             fatinspect_error **error)
{
    struct buffer buffer = {0};
    bool ok = true;
    *content = CONTENT_COMMENTS;
    for (uint64_t size = SNIFF_SIZE; ok && *content == CONTENT_COMMENTS; size *= 4) {
        struct bytes start;
        ok = fatinspect_source_load(source, 0, MIN(size, source->size), &buffer, &start, error);
        if (ok)
            *content = fatinspect_sniff(start);
        if (*content == CONTENT_COMMENTS && (size >= source->size || size >= LONG_SNIFF_SIZE))
            *content = CONTENT_OTHER;
    }
    free(buffer.data);
    return ok;
}

bool fatinspect_sniff_stream(struct stream *stream, enum content *content, struct bytes *start,
                             fatinspect_error **error)
{
    if (!fatinspect_stream_peek(stream, SNIFF_SIZE, start, error))
        return false;
    *content = fatinspect_sniff(*start);
    if (*content != CONTENT_COMMENTS)
        return true;
    if (!fatinspect_stream_peek(stream, LONG_SNIFF_SIZE, start, error))
        return false;
    *content = fatinspect_sniff(*start);
    return true;
}
