/* Removes versions and hashes from names, so that a name stays the same in the next build. */
#pragma once

#include "core/index/file.h"

/*
 * Takes out of a path what changes with each build: the version after ".so", the hash that a
 * wheel's repair adds, and the version of Python.
 */
void fatinspect_make_name_stable(char *path);
/* That form of a file's path within its folder or package. */
const char *fatinspect_stable_name(const fatinspect_file *file, struct arena *arena,
                                   fatinspect_error **error);

/*
 * Writes the path of a package without its versions, dates and hashes. What tells the builds of one
 * release apart stays, such as "cu124" or "aarch64", and with `keeps_python` "cp311" and
 * "manylinux" too.
 */
void fatinspect_stable_package_name(const char *path, bool keeps_python, struct text *text);

/* The first folder of a path such as "foo-1.2/lib/x.so" or "foo-1.2.data/x.so". */
struct top_folder {
    size_t length;                     /* 0 if there is none with a version */
    size_t version_start, version_end; /* of "-1.2" */
};

struct top_folder fatinspect_versioned_top_folder(const char *path);
