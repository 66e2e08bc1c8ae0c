/* Opens the container image that a path names, in any supported format. */
#pragma once

#include "tree/container/container.h"

/* For "PATH:NAME" where there is such a PATH: sets that and its status, and returns the NAME. */
const char *fatinspect_split_image_name(const char *text, struct path *path, struct stat *status);

/* All zero is empty. */
struct opened_container {
    struct container *container; /* NULL if the path names none */
    struct container *holder;    /* the tar that holds its parts, or NULL */
    struct root folder;          /* or else the folder that does */
    struct opened_file file;
    bool is_open;
};

/* `path` must last. Close `opened`, which must not move, whatever this returns. */
bool fatinspect_container_open(const char *path, const struct container_request *request,
                               struct opened_container *opened, fatinspect_error **error);
void fatinspect_opened_container_close(struct opened_container *opened);
