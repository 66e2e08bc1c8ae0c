/* The CUDA compilers that a build would use, and their versions, found without running them. */
#pragma once

#include "doctor/diagnosis.h"

struct nvcc {
    struct path path;
    const char *origin; /* such as "from CUDA_HOME" */
    unsigned version;   /* 0 if it is not known */
};

/* First the one that PyTorch's extension builds take; then that on PATH, if it is another. */
struct compilers {
    struct nvcc items[2];
    size_t count;
};

void fatinspect_find_compilers(const struct diagnosis *diagnosis, struct compilers *compilers);
/* The CUDA version that nvcc, ptxas, NVRTC or nvJitLink would print; 0 if the file has none. */
unsigned fatinspect_banner_version(const struct root *root, const char *path);
