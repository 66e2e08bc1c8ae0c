/* Copies a file's owner, group, mode and extended attributes, which include its ACLs. */
#pragma once

#include <sys/stat.h>

/*
 * Gives the open file or folder `fd` the attributes of the one at `path`, which has `status`. Where
 * one cannot be kept, `fd` gets less access and never more. Returns 0, or an errno value.
 */
int fatinspect_copy_attributes(const char *path, const struct stat *status, int fd);
