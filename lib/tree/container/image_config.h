/* The configuration of a container image: its platform, variables, layers and history. */
#pragma once

#include "tree/container/manifest.h"
#include "tree/jansson.h"

/* Fills in the settings but for the name, and makes the layers, of which `plan` has the count. */
bool fatinspect_read_image_config(const json_t *config, struct image_plan *plan,
                                  struct arena *arena, fatinspect_error **error);
