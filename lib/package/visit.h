/* Tracks the path of a file while it is unpacked, and records the error if it fails. */
#pragma once

#include "core/io/spool.h"
#include "core/io/stream.h"
#include "package/unpacked.h"
#include "tree/expected.h"
#include "tree/inclusion.h"

/* What all the work on one input shares. */
struct unpacker {
    struct unpacking unpacking; /* holds the options too */
    struct spool_set *spools;   /* keep the members that have GPU code */
    struct inclusion *inclusion;
    struct progress *progress;
    size_t threads;         /* that this input may use */
    const char *image;      /* the one to choose among several, or NULL */
    _Atomic bool met_image; /* so that the choice was of use */
};

/* Things that are read side by side share the threads out by their sizes. */
static inline size_t share_of_threads(size_t threads, uint64_t size, uint64_t total)
{
    double share = size < total ? (double)size / (double)total : 1;
    return MIN((size_t)(share * (double)threads) + 1, threads);
}

struct place {
    const char *path;
    size_t inner_at; /* where the path within the innermost folder or package starts */
    size_t above;    /* see fatinspect_path_is_excluded() */
    unsigned depth;
    bool named;       /* by the caller, so that it must be a binary or a package */
    bool is_included; /* by the patterns */
    bool is_excluded;
    bool is_installed; /* it lies in an environment, a wheel or a conda package */
    const fatinspect_package *parent;
    const fatinspect_layer *layer;
};

struct visit {
    struct unpacker *unpacker;
    struct unpacked *unpacked;
    struct place place;
    enum expected expected;
    /* A bit for each status that is only a warning: if it is the fault of the archive that holds
     * this, and if it is its own. */
    unsigned outer_tolerates, tolerates;
    bool expanded;      /* the stream came out of a decompressor */
    bool is_copied_tar; /* it starts as a container image, whose parts come in any order */
    bool in_static_archive;
    bool is_provisional; /* the patterns leave it out, but a link may yet bring it in */
    bool has_links;      /* a package whose members are read so */
    size_t threads;      /* that it may use; 0 counts as 1 */
    const fatinspect_package *package; /* what this place is, once it has shown a member */
};

static inline const fatinspect_options *options_of(const struct visit *visit)
{
    return visit->unpacker->unpacking.options;
}

static inline bool may_nest(const struct visit *visit, fatinspect_error **error)
{
    uint64_t limit = options_of(visit)->max_depth;
    return visit->place.depth < limit || OVER_LIMIT(error, "the nesting", "max-depth", limit);
}

struct visit fatinspect_visit_input(struct unpacker *unpacker, struct unpacked *unpacked,
                                    struct place place);
/* Makes `visit` a package, unless it is one already. */
bool fatinspect_visit_as_package(struct visit *visit, fatinspect_error **error);
/* Begins the visit of a member. Unless that fails, end it with fatinspect_visit_leave(). */
bool fatinspect_visit_enter(struct visit *outer, const char *name, struct visit *inner,
                            fatinspect_error **error);
/* Takes over `cause`, which may be NULL. Only a lack of memory or a spent limit is handed on. */
bool fatinspect_visit_leave(struct visit *inner, fatinspect_error *cause, fatinspect_error **error);

fatinspect_file *fatinspect_visit_add_file(const struct visit *visit, fatinspect_error **error);
/* Counts it as no binary, with a warning that gives `why`. */
bool fatinspect_visit_warn(const struct visit *visit, const char *why, fatinspect_error **error);
/* Takes over `cause`, and makes it a warning if its status is `tolerated`, or else hands it on. */
bool fatinspect_visit_tolerate(const struct visit *visit, unsigned tolerated,
                               fatinspect_error *cause, fatinspect_error **error);
/* Takes over `cause`, and adds a file with that error. Fails if it is no fault of the input. */
bool fatinspect_visit_fail(const struct visit *visit, fatinspect_error *cause,
                           fatinspect_error **error);
