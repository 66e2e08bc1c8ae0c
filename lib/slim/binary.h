/* The slimmed form of one binary. */
#pragma once

#include "slim/selection.h"

struct slimmed_binary {
    struct patchwork bytes; /* empty if nothing would change */
    uint64_t held_back;     /* zeros that stay, since some fatbins cannot move */
    bool is_compressed;     /* some image is, anew */
};

/* It may have `selection` keep more. Release `result->bytes` in any case. */
bool fatinspect_slim_binary(struct workshop *shop, const fatinspect_file *file,
                            struct selection *selection, bool is_estimate,
                            struct slimmed_binary *result, fatinspect_error **error);
