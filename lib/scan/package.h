/* Tar, compressors other than gzip, and the rarer methods of zip, through libarchive, which is
 * loaded when first needed. */
#pragma once

#include "io/stream.h"

struct member {
    const char *name;
    uint64_t size;           /* as the package claims it; 0 if it does not */
    struct stream *contents; /* NULL for a link or another special file */
    const char *link_target; /* or NULL */
    bool is_hard_link;
};

/* Returns false, with an error, to end the walk. */
typedef bool (*member_fn)(const struct member *member, void *data, fatinspect_error **error);

/* Expands the zip member whose local header the stream starts with. */
bool fatinspect_unzip_first(struct stream *zip, struct unpacking *unpacking, stream_fn receive,
                            void *data, fatinspect_error **error);
bool fatinspect_tar_walk(struct stream *tar, struct unpacking *unpacking, member_fn receive,
                         void *data, fatinspect_error **error);
bool fatinspect_expand(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error);
