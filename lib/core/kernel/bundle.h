/* A bundle is the files of a scan that are judged together, as one package. */
#pragma once

#include "core/index/file.h"

#include <pthread.h>

struct fatinspect_bundle {
    const char *key; /* comes first, so bundles can be ordered as strings are */
    const char *name;
    struct bundle_set *set;
    ARRAY(const fatinspect_file *) files;
    /* Every file fails on each GPU that none of the images suits; see bundle_answer.c. */
    _Atomic bool fails_as_a_whole;
    pthread_mutex_t lock;
    ARRAY(struct census *) censuses; /* under the lock; see kernel/census.h. One allocation each. */
};

/* All zero is empty. */
struct bundle_set {
    ARRAY(fatinspect_bundle *) bundles;
    void *by_key; /* a tsearch() tree */
    struct arena arena;
};

/* Files with the same key make one bundle. `name` may be NULL. One without GPU code is left out. */
bool fatinspect_bundle_add(struct bundle_set *set, const char *key, const char *name,
                           fatinspect_file *file, fatinspect_error **error);
/* Leaves the set empty. Its files must be added to another, or closed. */
void fatinspect_bundle_set_release(struct bundle_set *set);

/* Calls `work` with the index of each file. It uses threads if there are hundreds of files. */
bool fatinspect_for_each_file(const fatinspect_file *const *files, size_t count,
                              void (*work)(void *context, size_t index), void *context,
                              fatinspect_error **error);

/*
 * Writes a path without the CUDA versions and archs in it, so that "libx_cuda118.so" and
 * "libx_cuda124.so", or "sm90/ops.so" and "sm100/ops.so", come out alike. False if it has none.
 */
bool fatinspect_path_without_variant(const char *path, struct text *text);
/* A hash of a name that is written so. */
uint64_t fatinspect_hash_without_variant(const char *name);
/* Of a path without the CUDA versions and archs in it; 0 if it has none. */
uint64_t fatinspect_variant_hash(const char *path);
