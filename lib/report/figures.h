/* The resources that a kernel uses, such as registers, and how they differ between two builds. */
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

struct fatinspect_change {
    const fatinspect_file *file;
    const char *kernel, *family, *demangled, *source;
    const fatinspect_fatbin *fatbin; /* that gave the source */
    char targets[2][16];
    struct figures sides[2];
    uint64_t devices;
};
