/* What a kernel uses, and how that differs between two builds. */
#pragma once

#include "core/image/code.h"

enum {
    FIGURE_COUNT = FATINSPECT_FIGURE_BLOCKS_PER_SM + 1
};

enum side {
    BEFORE,
    AFTER
};

struct figures {
    int32_t values[FIGURE_COUNT];
    uint32_t code_hash;
    bool is_bounded; /* its source sets the size of its block, and not its registers */
};

/* `code` is that of its image, and `arch` that of the GPU. */
struct figures fatinspect_figures_of(const fatinspect_kernel *kernel, const struct code *code,
                                     unsigned arch);

/* A list of the machine code that a file has for one kernel, with an item for each target. */
struct kernel_build {
    struct target target;
    struct figures figures;
    uint64_t devices; /* a bit for each that loads it */
    struct kernel_build *next;
};

/* Where several fatbins have the kernel for one target, the worst of each figure counts. */
bool fatinspect_builds_add(struct kernel_build **list, struct kernel_build build,
                           struct arena *arena, fatinspect_error **error);

struct fatinspect_change {
    const fatinspect_file *file;
    const char *kernel, *family, *demangled, *source;
    const fatinspect_fatbin *fatbin; /* that gave the source */
    char targets[2][16];
    struct figures sides[2];
    uint64_t devices;
};

/* Sets the targets, figures and devices of `change`. False if no device sees a difference. */
bool fatinspect_builds_differ(const struct kernel_build *before, const struct kernel_build *after,
                              fatinspect_change *change);
