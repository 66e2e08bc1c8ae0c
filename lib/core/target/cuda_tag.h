/* Finds a CUDA version in a name: "bagua-cuda111", "2.1.0+cu118", "cupy-cuda12x", "CUDA-12.4". */
#pragma once

#include "core/base/text.h"

struct cuda_tag {
    unsigned version; /* 0 if the digits are no version of CUDA */
    bool has_minor;
    size_t start, end; /* of its digits; both are 0 if there is no tag */
};

/* The tag that starts at `at`, which points into `name`. */
struct cuda_tag fatinspect_cuda_tag_at(const char *name, const char *at);
/* The first in a name that has a version. */
struct cuda_tag fatinspect_cuda_tag(const char *name);
/* Such as "11.1" or "12". */
struct label fatinspect_cuda_tag_text(struct cuda_tag tag);
