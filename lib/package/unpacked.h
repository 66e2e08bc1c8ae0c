/* The list of files that were found by unpacking an input. */
#pragma once

#include "core/index/file.h"
#include "tree/container/container.h"

/* A member of a tar or zip that matters once all are read; see archive_tree.h. */
struct member_note {
    enum note_kind {
        NOTED_LINK,
        NOTED_HARD_LINK,
        NOTED_RECORD,
        NOTED_BINARY,
        NOTED_CMAKE_FILE
    } kind;
    const char *text; /* the target of a link, or all of a record */
    const char *name;
    bool is_included;
};

/* What an input, or a member of one, gave. All zero is empty. */
struct unpacked {
    ARRAY(fatinspect_file *) files, hidden; /* the latter by later layers of an image */
    ARRAY(struct container *) containers;   /* that the files are read from */
    ARRAY(fatinspect_package *) packages;   /* that the files point to */
    ARRAY(const char *) warnings;
    ARRAY(struct member_note) notes; /* of the archives that are being read */
    struct arena strings;
    size_t others; /* files that are no binaries, or that a pattern left out */
};

/* Moves all of `part` to the end of `whole`. It leaves `part` empty, also on failure. */
bool fatinspect_unpacked_append(struct unpacked *whole, struct unpacked *part,
                                fatinspect_error **error);
void fatinspect_unpacked_release(struct unpacked *unpacked);
