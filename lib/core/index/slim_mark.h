/*
 * The mark of a slimmed file: a note that records what `slim` removed. docs/format.md describes its
 * layout.
 */
#pragma once

#include "core/image/entry.h"

enum {
    MOST_SLIM_GPUS = 64
};

/* Bits in the first byte of a row. */
enum {
    LOST_IMAGES = 1 << 0,
    HAD_KERNELS = 1 << 1
};

/* What only the removed images of a fatbin showed, as one zstd frame; see removed.h. */
struct removed_list {
    uint32_t stored_size, size; /* both 0 if there is nothing */
    uint64_t offset;            /* in the file, of a list that was read */
    const uint8_t *frame;       /* of one that is to be written */
};

/* All zero is none. */
struct slim_mark {
    const char *gpus; /* such as "sm_80, sm_90" */
    unsigned archs[MOST_SLIM_GPUS];
    size_t arch_count, fatbin_count;
    bool is_of_object;
    bool lacks_lists; /* images were removed when marks had no lists yet */
    /*
     * For each fatbin: a byte of bits, then for each arch 1 + the evidence on its gap there, or 0.
     * NULL in a file that was only linked from slimmed objects.
     */
    uint8_t *rows;
    struct removed_list *lists; /* by fatbin; or NULL */
};

static inline uint8_t *mark_row(const struct slim_mark *mark, size_t fatbin)
{
    return mark->rows + fatbin * (1 + mark->arch_count);
}

/* The index of an arch, or `arch_count`. */
static inline size_t mark_column(const struct slim_mark *mark, unsigned arch)
{
    size_t column = 0;
    while (column < mark->arch_count && mark->archs[column] != arch)
        column++;
    return column;
}

/* Reads the section at `place`, of a file whose `fatbin_count` and `is_of_object` are in `mark`. */
bool fatinspect_slim_mark_read(const struct source *file, struct extent place,
                               struct slim_mark *mark, struct arena *arena,
                               fatinspect_error **error);
/* Makes the contents of that section. */
bool fatinspect_slim_mark_write(const struct slim_mark *mark, struct arena *arena,
                                struct bytes *section, fatinspect_error **error);
/* A copy of a mark that was read from `file`, to be written with each fatbin at its new index. */
bool fatinspect_slim_mark_reorder(const struct source *file, const struct slim_mark *mark,
                                  const size_t *places, struct slim_mark *copy, struct arena *arena,
                                  fatinspect_error **error);
