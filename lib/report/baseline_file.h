/* Files of accepted findings. docs/packaging.md describes the format. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/bytes.h"

enum {
    BASELINE_FIELD_COUNT = 4 /* a file, a code, a subject and a kernel family */
};

/* All zero is empty. Its strings are escaped, as in the file. */
struct baseline {
    unsigned version;
    ARRAY(const char *) origins; /* the names after "in", in order */
    /* Each is its origin or "-", and its fields, with single spaces between. In order. */
    ARRAY(const char *) lines;
    struct arena arena;
};

bool fatinspect_baseline_parse(struct bytes text, struct baseline *baseline,
                               fatinspect_error **error);
/* The path may be that of a pipe. */
bool fatinspect_baseline_load(const char *path, struct baseline *baseline,
                              fatinspect_error **error);
/* The origins and lines may be in any order. */
bool fatinspect_baseline_save(const char *path, struct baseline *baseline,
                              fatinspect_error **error);
void fatinspect_baseline_release(struct baseline *baseline);

/* A field as the file has it; "-" for NULL or "". */
const char *fatinspect_baseline_escape(const char *field, struct arena *arena,
                                       fatinspect_error **error);
