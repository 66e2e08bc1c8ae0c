/* The symbols of a file's images. They are read once, and kept until the file is closed. */
#pragma once

#include "core/image/symbols.h"
#include "core/index/decode.h"

struct image_symbols {
    struct code code; /* without its kernels */
    struct symbol_table table;
    fatinspect_error *damage; /* what is wrong with the image, which then has no symbols */
    bool zstd_failed;
    ARRAY(const char *) kernels; /* sorted */
};

/* For a readable image. Fails only where the system does, or a limit is exceeded. */
const struct image_symbols *fatinspect_image_symbols(const fatinspect_image *image,
                                                     fatinspect_error **error);
void fatinspect_image_symbols_free(struct image_symbols *symbols);

/*
 * Those of the cheapest image that has kernels, or else of the cheapest sound one. `*symbols` is
 * NULL if no image can be read.
 */
bool fatinspect_fatbin_symbols(const fatinspect_fatbin *fatbin,
                               const struct image_symbols **symbols, fatinspect_error **error);
