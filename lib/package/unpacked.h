/* The files that unpacking has gathered. */
#pragma once

#include "core/index/file.h"
#include "tree/container/container.h"

/* A link among the members of a package. */
struct member_link {
    const char *name, *target; /* both from the top of the package */
    bool is_included, is_followed;
};

/* What an input, or a member of one, gave. All zero is empty. */
struct unpacked {
    ARRAY(fatinspect_file *) files, hidden; /* the latter by later layers of an image */
    ARRAY(struct container *) containers;   /* that the files are read from */
    ARRAY(fatinspect_package *) packages;   /* that the files point to */
    ARRAY(const char *) warnings;
    ARRAY(struct member_link) links; /* of the packages being read, if there are include patterns */
    struct arena strings;
    size_t others; /* files that are no binaries, or that a pattern left out */
};

/* Moves all of `part` to the end of `whole`. It leaves `part` empty, also on failure. */
bool fatinspect_unpacked_append(struct unpacked *whole, struct unpacked *part,
                                fatinspect_error **error);
void fatinspect_unpacked_release(struct unpacked *unpacked);
