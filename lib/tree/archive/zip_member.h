/* The contents of one member of a zip, with its size and checksum verified at the end. */
#pragma once

#include "core/io/stream.h"
#include "tree/archive/inflate.h"
#include "tree/archive/zip_directory.h"

/* One thread's buffers, for many members in turn. All zero is ready for use. */
struct zip_reader {
    struct inflater inflater;
    struct buffer stored, expanded;
};

struct zip_member {
    const struct source *zip; /* with no cache, if threads share it */
    const struct zip_entry *entry;
    struct unpacking *unpacking;
    struct progress *progress; /* may be NULL */
};

bool fatinspect_zip_member_read(struct zip_member member, struct zip_reader *reader,
                                stream_fn receive, void *data, fatinspect_error **error);
void fatinspect_zip_reader_release(void *reader);
