/*
 * Measures what a build does today: its GPUs, gaps and resources. A first policy is made from that.
 */
#pragma once

#include "core/base/map.h"
#include "core/target/device.h"
#include "package/scan.h"

#include <stdio.h>

enum {
    MOST_SURVEYED_GPUS = 64
};

/* In the order in which their rules must stand. */
enum selector {
    BY_KERNEL,
    BY_SOURCE,
    BY_FILE
};

/* Some code that does not run on all the GPUs, or that has a stack. */
struct exception {
    enum selector selector;
    const char *name;
    const char *file; /* the pattern of its file; or "" if no other file has that name */
    uint64_t lacks;   /* a bit for each GPU */
    enum {
        HAS_GAP = 1,
        HAS_STUB = 2,
        HAS_MISSING_KERNEL = 4
    } causes;
    bool is_for_particular_gpus, is_undecided;
    bool has_rule;           /* one was written for it together with another file */
    uint32_t stack;          /* UINT32_MAX where it has no bound */
    uint32_t stack_anywhere; /* of a kernel, also where a rule by source covers it */
};

struct build_survey {
    const fatinspect_scan *scan;
    const fatinspect_device *gpus[MOST_SURVEYED_GPUS];
    fatinspect_device own_gpus[MOST_SURVEYED_GPUS];
    size_t gpu_count;
    /* A bit for each of `own_gpus` that the build has both code and a fault for. */
    uint64_t left_out;
    unsigned driver; /* the CUDA version that it needs */
    bool needs_jit, has_line_info;
    int32_t registers, shared; /* the most in any kernel */
    ARRAY(struct exception *) exceptions;
    struct map by_name[BY_FILE + 1]; /* by file and name */
    struct map owners[BY_FILE]; /* of each kernel and source that loads: a file's pattern, or "" */
    /* By file and name: the first fatbin of that source; or the survey, if sources share the name.
     */
    struct map sources;
    struct arena arena;
};

/* Leaves out NVIDIA's libraries. Set `scan` and leave the rest zero; release it either way. */
bool fatinspect_build_survey(struct build_survey *survey, const fatinspect_device *const *devices,
                             size_t device_count, fatinspect_error **error);
void fatinspect_build_survey_release(struct build_survey *survey);
/* Writes the rules that excuse what it found. It sorts the exceptions. */
void fatinspect_write_first_rules(FILE *out, struct build_survey *survey);
