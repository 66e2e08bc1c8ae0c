/* Recognises the format of an input by its first bytes. */
#pragma once

#include "core/image/cubin_elf.h"
#include "core/io/stream.h"

#define RPM_MAGIC "\xed\xab\xee\xdb"

enum content {
    CONTENT_OTHER,
    CONTENT_FRAGMENT, /* empty, or so short that it may be the start of something */
    CONTENT_COMMENTS, /* nothing but comments so far, so more bytes may show PTX */
    CONTENT_FOREIGN,  /* a binary for a system without CUDA, such as macOS */
    CONTENT_BITCODE,  /* of LLVM, or NVIDIA's LTO-IR */
    CONTENT_ELF,
    CONTENT_PE,
    CONTENT_COFF,
    CONTENT_FATBIN,
    CONTENT_CUBIN,
    CONTENT_PTX,
    CONTENT_ARCHIVE,
    CONTENT_THIN_ARCHIVE,
    CONTENT_UNREAD_ARCHIVE, /* such as 7z */
    CONTENT_ZIP,
    CONTENT_SQUASHFS,
    CONTENT_SIF,
    CONTENT_APPIMAGE, /* a program that is followed by a SquashFS */
    CONTENT_TAR,
    CONTENT_CPIO,
    CONTENT_GZIP,
    CONTENT_COMPRESSED /* bzip2, xz, zstd, the rarer kinds that tar reads, and RPM */
};

enum {
    SNIFF_SIZE = 1024,
    LONG_SNIFF_SIZE = 1024 * 1024 /* how far we look for the end of leading comments */
};

/* `start` has a NUL after it. */
enum content fatinspect_sniff(struct bytes start);
/* Never gives CONTENT_COMMENTS. */
bool fatinspect_sniff_source(const struct source *source, enum content *content,
                             fatinspect_error **error);
/* Before anything is taken from the stream. Sets `start` as fatinspect_stream_peek() does. */
bool fatinspect_sniff_stream(struct stream *stream, enum content *content, struct bytes *start,
                             fatinspect_error **error);

static inline bool is_binary(enum content content)
{
    return content >= CONTENT_ELF && content <= CONTENT_PTX;
}

static inline bool is_bundle(enum content content)
{
    return content >= CONTENT_ARCHIVE;
}

/* Its type follows the mark: 2, or 1 for the old kind that holds an ISO image. */
static inline bool is_appimage(struct bytes start)
{
    return HAS_LITERAL(start, 0, ELF_MAGIC) && HAS_LITERAL(start, 8, "AI");
}

static inline bool is_file_system(enum content content)
{
    return content >= CONTENT_SQUASHFS && content <= CONTENT_APPIMAGE;
}
