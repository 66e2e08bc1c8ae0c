/* The members of one layer, with its digests verified at the end. */
#pragma once

#include "tree/container/manifest.h"

struct layer_walk {
    const struct layer_plan *plan;
    struct unpacking *unpacking;
    struct progress *progress;
    bool adds_progress;
    size_t threads;
    member_fn receive;
    void *data;
};

bool fatinspect_walk_layer(const struct source *blob, const struct layer_walk *walk,
                           fatinspect_error **error);
