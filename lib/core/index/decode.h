/* Decodes the images of an open file on demand, and remembers what decoding showed. */
#pragma once

#include "core/image/code.h"
#include "core/image/codec.h"
#include "core/index/file.h"

#include <pthread.h>
#include <stdatomic.h>

/* See fatbin_kernels.c. */
struct fatbin_facts {
    _Atomic unsigned flags;
    _Atomic uint64_t repeated_ptx, with_all_kernels;
    _Atomic uint64_t expected, demands_known, demanding; /* a bit for each image; see glance.c */
    struct code *_Atomic names;                          /* see kernel/gaps.c */
    struct traits *_Atomic traits;                       /* see kernel/traits.c; one allocation */
    _Atomic unsigned needed_arch;                        /* plus one; 0 until it is known */
    _Atomic bool is_borrowed;                            /* see own_code.c */
};

struct fatbin_cost {
    uint64_t cost; /* the size of its cheapest image */
    const fatinspect_fatbin *fatbin;
};

struct found_facts {
    struct fatbin_cost *by_cost; /* all fatbins, the cheapest first */
    pthread_mutex_t lock;
    _Atomic unsigned *toolkits;     /* by image; see toolkit.c */
    struct image_symbols **symbols; /* by image, under the lock */
    uint64_t symbol_bytes;
    _Atomic uint64_t name_bytes;
    const char **sources;       /* by fatbin, under the lock; see source_names.c */
    struct arena arena;         /* under the lock */
    ARRAY(uint64_t) host_names; /* these two under the lock; see host_names.c */
    bool has_host_names;
    _Atomic bool knows_borrowed;
    struct device_links *_Atomic links;
    struct fatbin_facts fatbins[];
};

static inline struct fatbin_facts *facts_of(const fatinspect_fatbin *fatbin)
{
    return &fatbin->file->found->fatbins[fatbin - fatbin->file->fatbins.items];
}

/* Names the file and the image in `cause`, and hands it on. Always false. */
bool fatinspect_image_failed(const fatinspect_image *image, fatinspect_error *cause,
                             fatinspect_error **error);
/* Fails because the image holds `code`, which is not what its header says. */
bool fatinspect_image_mislabelled(const fatinspect_image *image, const struct code *code,
                                  fatinspect_error **error);
/* Decodes and parses a readable image. `code` is empty after a failure. */
bool fatinspect_image_parse(const fatinspect_image *image, struct decoder *decoder,
                            struct code *code, fatinspect_error **error);
/* The same, where a damaged image is no failure but leaves `*sound` false. */
bool fatinspect_image_try_parse(const fatinspect_image *image, struct decoder *decoder,
                                struct code *code, bool *sound, fatinspect_error **error);

/* A small file can name a vast number of kernels, so what one result keeps of them is limited. */
bool fatinspect_file_may_keep(const fatinspect_file *file, uint64_t bytes,
                              fatinspect_error **error);

static inline bool is_cheaper(const fatinspect_image *a, const fatinspect_image *b)
{
    return a->payload.size != b->payload.size ? a->payload.size < b->payload.size : a < b;
}

/*
 * The readable image that is cheapest to decode among those after `previous` in that order, or
 * NULL. Start with `previous` NULL.
 */
const fatinspect_image *fatinspect_next_cheapest(const fatinspect_fatbin *fatbin,
                                                 const fatinspect_image *previous);

/* How many images of one fatbin are compared with each other; real ones have far fewer. */
enum {
    MOST_SIBLINGS = 64
};
