/* A baseline is a file that lists accepted findings. docs/packaging.md describes the format. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/base/bytes.h"

#define ANY_AMOUNT "any"

enum {
    BASELINE_FIELD_COUNT =
        4, /* a file, a code, a subject and a kernel family; an amount may follow */
    FIRST_WITH_AMOUNTS = 3,
    NEWEST_BASELINE = 3
};

/* All zero is empty. Its strings are escaped, as in the file. */
struct baseline {
    unsigned version;
    ARRAY(const char *) origins; /* the names after "in", in order */
    /* Each is its origin or "-", and its fields, with single spaces between. In order. */
    ARRAY(const char *) lines;
    struct arena arena;
};

bool fatinspect_baseline_parse(const char *text, struct baseline *baseline,
                               fatinspect_error **error);
/* The path may be that of a pipe. */
bool fatinspect_baseline_load(const char *path, struct baseline *baseline,
                              fatinspect_error **error);
/* Writes the newest version. The origins and lines may be in any order. */
bool fatinspect_baseline_save(const char *path, struct baseline *baseline,
                              fatinspect_error **error);
void fatinspect_baseline_release(struct baseline *baseline);

/* The index of the first line that does not sort before `start`. */
size_t fatinspect_baseline_seek(const struct baseline *baseline, const char *start);
/* ANY_AMOUNT gives UINT64_MAX. */
bool fatinspect_baseline_amount(const char *field, uint64_t *amount);
/* A field as the file has it; "-" for NULL or "". */
const char *fatinspect_baseline_escape(const char *field, struct arena *arena,
                                       fatinspect_error **error);

/*
 * Moves the lines about "foo-1.0/" to the scan's "foo-1.1/", where each side has only one such
 * folder of that name.
 */
bool fatinspect_baseline_follow_top_folders(struct baseline *baseline, const fatinspect_scan *scan,
                                            fatinspect_error **error);
/* Marks the findings of a check or diff that it lists. */
bool fatinspect_baseline_apply(struct baseline *baseline, fatinspect_report *report,
                               fatinspect_error **error);
