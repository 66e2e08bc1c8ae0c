/* Reads the central directory of a zip file, which gives the offset of each member. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/io/source.h"

enum {
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8,
    ZIP_TAIL_SIZE = 20 + 22 + UINT16_MAX /* holds the records at the end, and the longest comment */
};

struct zip_entry {
    const char *name;
    uint64_t offset;    /* of its local header */
    uint64_t listed_at; /* the offset of its entry in the directory */
    uint64_t stored_size, size;
    uint32_t crc;
    uint16_t method;
    bool is_encrypted, is_folder;
    bool may_be_link; /* by its mode bits */
};

/* All zero is empty. */
struct zip_directory {
    ARRAY(struct zip_entry) entries; /* by offset */
    uint64_t offset;
    struct arena names;
};

/* Whether the last bytes of a file are surely the end of a zip with members. */
bool fatinspect_ends_as_zip(struct bytes tail);
bool fatinspect_source_ends_as_zip(const struct source *source, bool *does,
                                   fatinspect_error **error);

/* Release the directory whatever this returns. */
bool fatinspect_zip_directory_read(const struct source *zip, const fatinspect_options *limits,
                                   struct zip_directory *directory, fatinspect_error **error);
void fatinspect_zip_directory_release(struct zip_directory *directory);
/* Finds a member's bytes as they are stored, after its local header. */
bool fatinspect_zip_entry_data(const struct source *zip, const struct zip_entry *entry,
                               struct source *data, fatinspect_error **error);
