/* Putting one file in its place in the output, with the records that list it. */
#pragma once

#include "container/root.h"
#include "slim/tree.h"

/* The output's paths are those of the input, with `to` in the place of `from`. */
struct destination {
    struct slim_job *job;
    const char *from, *to;
};

static inline struct path path_in(const struct destination *destination, const char *path)
{
    return fatinspect_path("%s%s", destination->to, path + strlen(destination->from));
}

/* Writes a file's new contents, and proves them before they get its name. */
bool fatinspect_install_slimmed(const struct destination *destination,
                                const struct name_on_disk *name, const struct source *contents,
                                fatinspect_error **error);
/* Makes a name a hard link to a file that is installed already. */
bool fatinspect_install_link(const struct destination *destination, const struct name_on_disk *name,
                             const struct name_on_disk *installed, bool has_changed,
                             fatinspect_error **error);
/* Copies a regular file, with its time. */
bool fatinspect_install_copy(const struct destination *destination, const struct name_on_disk *name,
                             fatinspect_error **error);
