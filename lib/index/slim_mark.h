/* The note in which a slimmed file tells what it lost. docs/format.md gives its layout. */
#pragma once

#include "base/arena.h"
#include "io/source.h"

enum {
    MOST_SLIM_GPUS = 64
};

/* Bits in the first byte of a row. */
enum {
    LOST_IMAGES = 1 << 0,
    HAD_KERNELS = 1 << 1
};

/* All zero is none. */
struct slim_mark {
    const char *gpus; /* such as "sm_80, sm_90" */
    unsigned archs[MOST_SLIM_GPUS];
    size_t arch_count, fatbin_count;
    bool is_of_object;
    /*
     * For each fatbin: a byte of bits, then for each arch 1 + the evidence on its gap there, or 0.
     * NULL in a file that was only linked from slimmed objects.
     */
    uint8_t *rows;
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

/* Reads the section of a file whose `fatbin_count` and `is_of_object` are set in `mark`. */
bool fatinspect_slim_mark_read(const struct source *section, struct slim_mark *mark,
                               struct arena *arena, fatinspect_error **error);
/* Makes the contents of that section. */
bool fatinspect_slim_mark_write(const struct slim_mark *mark, struct arena *arena,
                                struct bytes *section, fatinspect_error **error);
