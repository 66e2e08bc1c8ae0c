/* The types and functions that the source files of `fatinspect diff` share. */
#pragma once

#include "report/report.h"

enum {
    MOST_COMPARED_GPUS = 64
};

enum fate {
    UNCHANGED,
    LOST,
    GAINED,
    CHANGED, /* it went, and another of its family came */
    MOVED    /* to another file, or from one */
};

/* What a build has of a kernel. */
struct presence {
    bool is_there;
    uint64_t loads_on, works_on, is_native_on; /* a bit for each device */
    struct kernel_build *builds;               /* only while its file is being read */
};

struct kernel_change {
    const char *name; /* it comes first, so that these can be ordered as strings are */
    const char *stable_name, *family, *source;
    const fatinspect_fatbin *fatbin; /* that gave the source */
    struct presence sides[2];
    enum fate fate;
    uint64_t devices; /* on which it has that fate */
    size_t likeness;  /* to the nearest kernel of its family that only the other side has */
    const fatinspect_file *moved_to;
};

/* Two builds of one file. Either may be NULL, where a release has no such file. */
struct file_pair {
    const fatinspect_file *before, *after;
    const fatinspect_device *const *devices;
    size_t device_count;
    size_t origin;        /* a number for the package or folder, within which kernels can move */
    uint64_t compared;    /* a bit for each device that both files serve */
    uint64_t fell_to_jit; /* and for each of those on which a kernel lost its machine code */
    ARRAY(struct kernel_change) changes;
    ARRAY(fatinspect_change) rebuilt; /* the kernels that both have, with other machine code */
    fatinspect_error *error;          /* what kept them from being compared */
};

typedef ARRAY(struct file_pair) file_pairs;

/* A budget for the growth of all GPU code. */
struct growth {
    double percent;
    uint64_t bytes;
};

bool fatinspect_growth_parse(const char *text, struct growth *growth, fatinspect_error **error);

/* Adds the files with GPU code, in the order of their names. One that could not be read, and its
 * partner, are left out. Only `before`, `after` and `origin` are set. */
bool fatinspect_pair_files(const fatinspect_scan *before, const fatinspect_scan *after,
                           file_pairs *pairs, fatinspect_error **error);
/* Fills in `rebuilt`, and `changes` with no fates yet. Their names are in the arena. */
bool fatinspect_find_kernel_changes(struct file_pair *pair, unsigned flags, struct arena *arena,
                                    fatinspect_error **error);
/* Gives each change of each pair its fate. */
bool fatinspect_settle_kernel_changes(const file_pairs *pairs, fatinspect_error **error);
/* For a pair of two files, whose changes have their fates. */
bool fatinspect_report_kernel_changes(fatinspect_report *report, const struct file_pair *pair,
                                      const fatinspect_rules *rules, fatinspect_error **error);
