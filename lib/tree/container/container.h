/* Opens a container image, a SquashFS or a tar as a root file system. Nothing in it is run. */
#pragma once

#include "core/index/sniff.h"
#include "core/io/spool.h"
#include "tree/root.h"

/* All that it points to must last for as long as files are opened in the container. */
struct container_request {
    const char *path; /* as it is shown */
    struct unpacking *unpacking;
    struct spool_set *spools;
    struct progress *progress;
    bool reports_progress; /* of the layers that it reads */
    size_t threads;
    const char *image; /* the name of the one to choose among several, or NULL */
    /*
     * Whether a file of a compressed layer will be opened, so that a copy must be kept. Opening
     * any other works too, but makes it read that layer again.
     */
    bool (*will_open)(const char *path, enum content content);
};

enum container_kind {
    CONTAINER_TAR,
    CONTAINER_SQUASHFS,
    CONTAINER_SIF,
    CONTAINER_IMAGE /* OCI's or Docker's */
};

/* How the configuration of an image starts its programs. */
struct image_settings {
    const char *name;       /* or the start of a digest */
    const char *platform;   /* such as "linux/amd64" */
    const char **variables; /* "NAME=VALUE" */
    size_t variable_count;
    const char *folder, *user; /* or NULL */
    const char **command;      /* the words of its entrypoint and command; NULL after the last */
};

struct container {
    enum container_kind kind;
    struct container_request request;
    struct root root;
    struct file_tree tree;
    struct image_settings settings;
    ARRAY(const char *) warnings;
    ARRAY(struct layer_store *) layers;
    struct squashfs *squashfs; /* or NULL */
    struct arena arena;
};

/* An empty one, for one of the functions below to fill. */
struct container *fatinspect_container_new(const struct container_request *request,
                                           fatinspect_error **error);
/* Frees what only serves to find files. Those that are open can still be read. */
void fatinspect_container_forget_tree(struct container *container);
void fatinspect_container_free(struct container *container);

/* Notes what was skipped, as in "its data partitions". */
static inline bool note_skipped(struct container *container, const char *what,
                                fatinspect_error **error)
{
    const char *line = fatinspect_arena_printf(&container->arena, error, "%s: skipped %s",
                                               container->request.path, what);
    return line && PUSH(container->warnings, line, error);
}

/* Reads only the headers of an uncompressed tar, which must stay open. */
bool fatinspect_container_read_tar(struct container *container, const struct source *tar,
                                   fatinspect_error **error);
/* Merges the layers of the image whose parts are in `folder` of `parts`, which must last. */
bool fatinspect_container_read_image(struct container *container, const struct root *parts,
                                     const char *folder, fatinspect_error **error);
bool fatinspect_container_read_squashfs(struct container *container, const struct source *source,
                                        fatinspect_error **error);
/* Reads a SquashFS, bare or within a SIF or an AppImage, as `content` says. */
bool fatinspect_container_read_file_system(struct container *container, const struct source *source,
                                           enum content content, fatinspect_error **error);
void fatinspect_squashfs_free(struct squashfs *squashfs);
