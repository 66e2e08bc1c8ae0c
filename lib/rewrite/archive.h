/* A static archive with slimmed members. */
#pragma once

#include "rewrite/item.h"

/* As fatinspect_item_slim(), but that it also fails if the archive as a whole must stay. */
bool fatinspect_slim_archive(struct workshop *shop, struct item *item, const struct source *archive,
                             struct patchwork *bytes, fatinspect_error **error);
