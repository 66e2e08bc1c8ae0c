/*
 * Reads the JSON that describes a container image: the index and manifests of OCI, and the manifest
 * of `docker save`.
 */
#pragma once

#include "tree/container/container.h"

#include <errno.h>

struct layer_plan {
    const char *path;    /* among the parts */
    const char *digest;  /* of the blob as it is stored, or NULL if none is given */
    const char *diff_id; /* the digest of its tar */
    const char *command; /* that made it, or NULL */
    uint64_t size;       /* NO_OFFSET if none is given */
};

/* One image for one platform. All of it lives in the arena of the container. */
struct image_plan {
    const char *id; /* the digest of its configuration */
    struct image_settings settings;
    struct layer_plan *layers;
    size_t layer_count;
    const char *refusal; /* why it cannot be read, or NULL */
};

struct image_plans {
    ARRAY(struct image_plan) all;
    char names[FATINSPECT_TEXT_SIZE / 2]; /* of those that were not asked for */
    bool lacks_some; /* an index lists a platform whose manifest is not there */
};

/* Lists the images that go by the name asked for. Free `all` whatever this returns. */
bool fatinspect_read_manifests(struct container *container, const struct root *parts,
                               const char *folder, struct image_plans *plans,
                               fatinspect_error **error);

/* In choice.c: which of those to read, where there are several images or platforms. */
bool fatinspect_plan_container_image(struct container *container, const struct root *parts,
                                     const char *folder, struct image_plan *plan,
                                     fatinspect_error **error);

/* Opens a file that a manifest names, whose absence is damage. Close it whatever this returns. */
static inline bool open_part(const struct root *parts, const char *path, struct opened_file *file,
                             fatinspect_error **error)
{
    struct stat status;
    file->fd = -1;
    if (!fatinspect_root_stat(parts, path, &status) && errno != EACCES)
        return DAMAGED(error, NO_OFFSET, "it is missing, or is a link that leads out of the image");
    return fatinspect_root_open(parts, path, file, error);
}
