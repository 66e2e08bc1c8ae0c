/* A census records which code runs on one GPU, in all the files of a bundle. */
#pragma once

#include "core/index/known_libraries.h"
#include "core/verdict/answer.h"

/* Each thing that runs leaves marks, under a hash of its name. */
enum mark_kind {
    MARK_KERNEL, /* see fatinspect_kernel_key() */
    MARK_FAMILY,
    MARK_SCOPE,
    MARK_VARIANT, /* a file, or a source with its families, that is named for an arch or version */
    MARK_STATIC,  /* a file, by its address, that has a math library of NVIDIA's linked in */
    MARK_NEEDED,  /* a library that a file which runs asks the loader for */
    MARK_LIBRARY  /* one of NVIDIA's, by what people call it */
};

struct mark {
    uint64_t key;
    const fatinspect_fatbin *fatbin; /* for a kernel */
};

/* "Own" code is all but that of NVIDIA's libraries. */
struct census {
    fatinspect_device device;
    bool own_code_runs;  /* at least in part */
    bool mostly_fails;   /* more than half of its own kernel families run nowhere in it */
    bool was_for_others; /* or they run only because precompiling retargeted them */
    size_t kernel_count; /* of its own */
    size_t mark_count;
    struct mark marks[]; /* by key */
};

/*
 * For the bundle of the file that `answer` is for, which remembers the result. A file that is in no
 * bundle stands alone, and the caller then frees the result.
 */
struct census *fatinspect_census_around(const fatinspect_answer *answer, fatinspect_error **error);
/* Takes it from verdicts that the caller has, one for each file of the bundle. Some may be NULL. */
bool fatinspect_census_prepare(fatinspect_bundle *bundle, const fatinspect_device *device,
                               fatinspect_answer *const *verdicts, fatinspect_error **error);
/* Whether any bundle of the same scan has code of its own that runs. */
bool fatinspect_scan_has_running_code(const fatinspect_answer *answer, bool *has,
                                      fatinspect_error **error);

/*
 * The best verdict among the fatbins that span the most generations. They hold a library's general
 * code, and so show which GPUs it supports, as a stray fatbin or embedded code does not.
 */
fatinspect_verdict fatinspect_general_code_verdict(const struct file_answer *whole);

/* NULL if nothing that runs has left this mark. */
const struct mark *fatinspect_census_find(const struct census *census, enum mark_kind kind,
                                          uint64_t hash);
bool fatinspect_census_has(const struct census *census, enum mark_kind kind, const char *name);
/* Whether another build of this file runs. */
bool fatinspect_census_has_variant(const struct census *census, const fatinspect_file *file);

/* Kernels can stand in for each other within one host file, or among files with no host code. */
static inline uint64_t fatinspect_kernel_key(const fatinspect_file *file, uint64_t name_hash)
{
    return file->machine ? name_hash ^ (uintptr_t)file : name_hash;
}
