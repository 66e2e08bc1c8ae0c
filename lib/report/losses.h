/* Works out which GPUs and kernels some files would lose if one target were removed. */
#pragma once

#include "core/index/target_set.h"
#include "core/kernel/catalog.h"

/* Kernels that work now, and would not in the image that a GPU then falls back on. */
struct lost_kernels {
    size_t count;
    uint64_t gpus; /* a bit for each fatinspect_arch_of_product() */
};

struct fallback_losses {
    struct lost_kernels stubs, missing;
};

/* Adds what dropping the target of one image would do to a catalog that lists all its images. */
void fatinspect_count_fallback_losses(const fatinspect_catalog *catalog,
                                      const fatinspect_image *image,
                                      struct fallback_losses *losses);
/* Puts it all into words, such as "loses sm_75; 144 kernels become stubs on sm_89". */
bool fatinspect_describe_losses(const fatinspect_file *const *files, size_t file_count,
                                struct target target, const struct fallback_losses *fallback,
                                struct text *text, fatinspect_error **error);
