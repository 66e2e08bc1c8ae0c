/* Finds the compute capability of a GPU from its product name, as people type or paste it. */
#pragma once

#include "core/target/products.h"
#include "fatinspect.h"

enum {
    LONGEST_GPU_NAME = 127
};

struct named_gpu {
    unsigned arch;
    enum compat_support compat;
    char name[LONGEST_GPU_NAME + 1]; /* without what a tool printed around it */
};

/* Fails unless every word is understood. For an ambiguous name, the error lists the candidates. */
bool fatinspect_gpu_name_lookup(const char *text, struct named_gpu *gpu, fatinspect_error **error);
/* Whether a name, such as "GH200 480GB", is that of a system with an Arm processor. */
bool fatinspect_names_arm_system(const char *name);
