/*
 * The package index says which installed package owns a file. It uses the records of pip and conda.
 */
#pragma once

#include "core/base/map.h"
#include "package/names.h"
#include "tree/root.h"

struct installed_package {
    const char *record;       /* the path of the file that lists its files, */
    const char *base;         /* and the folder from which the paths in that start */
    const char *name, *label; /* "torch" and "torch 2.1.0" */
    const char *product;      /* its name without a CUDA version: "cupy" for "cupy-cuda12x" */
    const char *version;
    struct cuda_tag tag;
    bool is_conda_record;
    bool is_wheel; /* that pip or the like installed. Conda's have a RECORD too. */
    bool is_from_uv;
    int failure;              /* an errno value, if the record could not be read */
    fatinspect_error *damage; /* if it could not be parsed */
    /* Its lines that name a file of the index, or a link to one. */
    ARRAY(struct claim {
        const char *name; /* as it stands there */
        struct indexed_file *file;
        bool size_matches;
    })
    claims;
    void *data; /* the caller's */
};

struct indexed_file {
    const char *name;                /* the last part of its path */
    struct installed_package *owner; /* or NULL */
};

/* All zero, with its first two members set, is empty. */
struct package_index {
    const struct root *root;
    const fatinspect_options *options;
    bool wants_all; /* also records above a conda environment, and that of a conda package itself */
    ARRAY(struct installed_package) packages; /* by their records: pip's first, and then conda's */
    struct map files, names, folders;
    struct arena arena;
};

/*
 * Adds a file to find the owner of, and the records in the folders above it. `path` is absolute.
 * All names of one file give the same result. NULL on failure.
 */
const struct indexed_file *fatinspect_index_add_file(struct package_index *index, const char *path,
                                                     const struct stat *status,
                                                     fatinspect_error **error);
/* Adds the records in a folder, such as site-packages or a conda environment, but none above it. */
bool fatinspect_index_add_folder(struct package_index *index, const char *path,
                                 fatinspect_error **error);
/* Reads the records, once all is added, and gives the files their owners. */
bool fatinspect_index_read(struct package_index *index, fatinspect_error **error);
void fatinspect_index_release(struct package_index *index);

/* Whether the index would read the file at this path. */
bool fatinspect_is_package_record(const char *path);
