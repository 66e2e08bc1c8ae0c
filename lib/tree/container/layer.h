/* Reads the layers of a container image in parallel, and applies them in order. */
#pragma once

#include "tree/container/manifest.h"

bool fatinspect_merge_layers(struct container *container, const struct root *parts,
                             const struct image_plan *plan, fatinspect_error **error);
/* Its files can then no longer be opened. */
void fatinspect_layer_forget_files(struct layer_store *layer);
void fatinspect_layer_close(struct layer_store *layer);
