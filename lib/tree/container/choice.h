/* Which image to read, where there are several, or several platforms. */
#pragma once

#include "tree/container/manifest.h"

bool fatinspect_choose_image(struct container *container, const struct root *parts,
                             const char *folder, struct image_plan *plan, fatinspect_error **error);
