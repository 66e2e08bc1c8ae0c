/*
 * Reads tar, cpio and RPM, all compression except gzip, and the rarer methods of zip. It uses
 * libarchive, which is loaded when first needed.
 */
#pragma once

#include "core/base/error.h"
#include "core/io/stream.h"

struct member {
    const char *name;
    uint64_t size;           /* as the package claims it; 0 if it does not */
    struct stream *contents; /* NULL for a link or another special file */
    const char *link_target; /* or NULL */
    bool is_hard_link;
    const char *first_name; /* of a hard link that brings the bytes, as in a cpio; else NULL */
    mode_t mode;
    uint64_t offset; /* of its contents in a tar; NO_OFFSET if they are not in one piece */
};

enum member_format {
    WHOLE_TAR, /* all of it, also past an end marker */
    LAYER_TAR, /* up to the first end marker, as container runtimes read it */
    CPIO
};

/* Returns false, with an error, to end the walk. */
typedef bool (*member_fn)(const struct member *member, void *data, fatinspect_error **error);

/* Expands the zip member whose local header the stream starts with. */
bool fatinspect_unzip_first(struct stream *zip, struct unpacking *unpacking, stream_fn receive,
                            void *data, fatinspect_error **error);
bool fatinspect_walk_members(struct stream *archive, enum member_format format,
                             struct unpacking *unpacking, member_fn receive, void *data,
                             fatinspect_error **error);
/* Of an RPM, this gives the payload, which is compressed in turn. The stream was looked at. */
bool fatinspect_expand(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error);
