/* Makes a short label for a set of kernels. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

/* The stem of a family is its namespace, or else its first word: "marlin", "at::native", "nccl". */
struct bytes fatinspect_family_stem(const char *family);

/* The stem that most of the families share; helper kernels count half. Sorts them. `count` is not
 * 0. */
bool fatinspect_main_stem(const char **families, size_t count, struct bytes *stem,
                          fatinspect_error **error);
/* What the families of `stem` have in common: "NCCL", "marlin::Marlin", "sm90_xmma_*". */
const char *fatinspect_stem_label(struct bytes stem, const char *const *families, size_t count,
                                  struct arena *arena, fatinspect_error **error);
