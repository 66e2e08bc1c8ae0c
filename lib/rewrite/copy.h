/* Writes one file of the output, with the same attributes as the original file. */
#pragma once

#include "core/base/path.h"
#include "core/io/draft.h"
#include "rewrite/tree.h"

/* The output's paths are those of the input, with `to` in the place of `from`. */
struct destination {
    struct rewrite_job *job;
    const char *from, *to;
};

static inline struct path path_in(const struct destination *destination, const char *path)
{
    return fatinspect_path("%s%s", destination->to, path + strlen(destination->from));
}

static inline bool is_in_place(const struct destination *destination)
{
    return destination->job->flags & FATINSPECT_SLIM_IN_PLACE;
}

/* Passes if `failure`, an errno value, is 0. */
static inline bool was_written(const char *path, int failure, fatinspect_error **error)
{
    if (failure)
        fatinspect_error_set_errno(error, FATINSPECT_UNWRITABLE, failure, "cannot write %s", path);
    return !failure;
}

/*
 * Opens a draft for `draft->target`, and gives it `contents` and the attributes of `model`. Call
 * fatinspect_draft_drop() whatever this returns.
 */
bool fatinspect_write_draft(const struct destination *destination, const struct name_on_disk *model,
                            const struct source *contents, struct draft *draft,
                            fatinspect_error **error);
/* Copies a regular file, with its time and its later hard links. */
bool fatinspect_copy_file(const struct destination *destination, const struct name_on_disk *name,
                          fatinspect_error **error);
/* Copies a link or a special file, or makes a folder that only we can use until it is filled. */
bool fatinspect_copy_name(const struct destination *destination, const struct name_on_disk *name,
                          fatinspect_error **error);
