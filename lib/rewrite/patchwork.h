/*
 * Describes a file before it is written, as a list of pieces: parts of other files, new bytes, and
 * zeros.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/io/source.h"

struct piece {
    uint64_t start, size;
    const struct source *source; /* it is at `offset` there; or else it is */
    const uint8_t *bytes;        /* at `offset` here; or else it is zeros */
    uint64_t offset;
};

/* With `arena` set, all zero is empty. Adding never fails at once, but may set `is_broken`. */
struct patchwork {
    struct arena *arena; /* keeps the new bytes */
    ARRAY(struct piece) pieces;
    uint64_t size;
    bool is_broken; /* memory ran out */
};

/* `source` must outlive the patchwork. NULL gives zeros. */
void fatinspect_patchwork_add(struct patchwork *work, const struct source *source, uint64_t offset,
                              uint64_t size);
void fatinspect_patchwork_add_bytes(struct patchwork *work, const void *bytes, size_t size);
/* Adds as much of a range as `other` has. Both must have the same arena. */
void fatinspect_patchwork_add_part(struct patchwork *work, const struct patchwork *other,
                                   uint64_t offset, uint64_t size);
/* It reads the patchwork, which must stay where it is. */
struct source fatinspect_patchwork_source(const struct patchwork *work);

static inline void patchwork_add_all(struct patchwork *work, const struct patchwork *other)
{
    fatinspect_patchwork_add_part(work, other, 0, other->size);
}

/* Adds zeros until it has this size. */
static inline void patchwork_pad(struct patchwork *work, uint64_t size)
{
    fatinspect_patchwork_add(work, NULL, 0, size - MIN(size, work->size));
}

static inline bool patchwork_is_whole(const struct patchwork *work, fatinspect_error **error)
{
    return !work->is_broken || allocated(NULL, error);
}

void fatinspect_patchwork_release(struct patchwork *work);

/* What takes the place of a range. */
struct splice {
    uint64_t offset, size;
    struct patchwork with;
};

struct splices {
    ARRAY(struct splice) list;
    bool is_broken;
};

/* Takes over `with`. */
void fatinspect_splice(struct splices *splices, uint64_t offset, uint64_t size,
                       struct patchwork with);
/* Adds the first `size` bytes of `base` to `work`, with these changes. Fails if two overlap. */
bool fatinspect_splices_apply(struct splices *splices, const struct patchwork *base, uint64_t size,
                              struct patchwork *work, fatinspect_error **error);
void fatinspect_splices_release(struct splices *splices);
