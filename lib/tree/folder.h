/* Expands paths into a list of files, without duplicates. */
#pragma once

#include "tree/inclusion.h"
#include "tree/root.h"

/* What a folder that the caller named holds. */
enum folder_kind {
    ONE_PACKAGE,
    PYTHON_PACKAGES, /* as site-packages does */
    CONDA_PACKAGES
};

struct listed {
    const char *path;
    size_t inner_at;         /* where the path within the given folder starts */
    size_t above;            /* the length of the folders above what the caller named */
    const bool *is_included; /* by any of its names; NULL after a failure */
    uint64_t size;
    int failure; /* an errno value if it could not be looked at */
    bool named;
    enum folder_kind folder; /* unless it was named */
    bool is_image;           /* a folder that holds the parts of a container image */
    const char *image;       /* the NAME, if the path is "PATH:NAME"; else NULL */
    const char *real;        /* what to open, if the system would follow its links wrongly */
};

/* All zero, with its first two members set, is empty. It remembers what it has seen. */
struct listing {
    const fatinspect_options *options;
    struct inclusion *inclusion;
    const struct root *root; /* our own, or a container's, whose name its paths then start with */
    /* Says which entries of a folder are passed over without a word; or NULL. */
    bool (*is_left_out)(const char *path, void *data);
    void *data;
    ARRAY(struct listed) files;
    ARRAY(const char *) warnings;
    size_t excluded;
    void *seen; /* a tsearch() tree of inodes */
    struct arena arena;
};

/* Adds a file, or all files under a folder in the order of their paths. */
bool fatinspect_listing_add(struct listing *listing, const char *path, fatinspect_error **error);
/* The same for all of a container. For `above`, see fatinspect_path_is_excluded(). */
bool fatinspect_listing_add_root(struct listing *listing, size_t above, fatinspect_error **error);
void fatinspect_listing_release(struct listing *listing);

static inline const char *path_in_root(const struct listing *listing, const char *path)
{
    return listing->root ? path + strlen(listing->root->name) : path;
}
