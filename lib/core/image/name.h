/*
 * Shortens and demangles C++ names. A function returns `name` itself if there is nothing to change,
 * and NULL on failure.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"

/* nvcc puts a file's hash in front of static kernels in relocatable code. */
const char *fatinspect_name_without_prefix(const char *name);

/* Whether a mangled name has the form of a kernel's, and not of a variable's. */
bool fatinspect_name_may_be_kernel(const char *name);

/*
 * The qualified name, without anonymous namespaces, template arguments or parameters. It holds
 * nothing that changes from build to build.
 */
const char *fatinspect_name_family(const char *name, struct arena *arena, fatinspect_error **error);

/* A mangled name with a `*` for each part that changes from build to build. */
const char *fatinspect_name_stable(const char *name, struct arena *arena, fatinspect_error **error);

/* `scratch` is kept between calls. */
const char *fatinspect_name_demangle(const char *name, struct arena *arena, struct buffer *scratch,
                                     const fatinspect_options *limits, fatinspect_error **error);

/* For messages: demangled where that works, and without "void " in front. */
const char *fatinspect_name_to_show(const char *name, struct arena *arena,
                                    fatinspect_error **error);
