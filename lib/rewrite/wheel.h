/* A wheel with slimmed members, and a RECORD to match. */
#pragma once

#include "rewrite/item.h"

/* As fatinspect_slim_archive(). */
bool fatinspect_slim_wheel(struct workshop *shop, struct item *item, const struct source *wheel,
                           struct patchwork *bytes, fatinspect_error **error);
