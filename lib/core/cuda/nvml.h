/*
 * Lists the GPUs through NVML, NVIDIA's management library. Unlike cuInit(), NVML leaves a forked
 * child able to use CUDA.
 */
#pragma once

#include "core/base/array.h"

enum {
    NVML_TEXT_SIZE = 96
};

/* A GPU, or one instance of a GPU in MIG mode. */
struct nvml_gpu {
    unsigned arch;
    uint64_t bus_order; /* by its PCI address; 0 if that is not known */
    char name[NVML_TEXT_SIZE], uuid[NVML_TEXT_SIZE];
};

struct nvml_list {
    ARRAY(struct nvml_gpu) gpus; /* by PCI address */
    size_t board_count;          /* a GPU in MIG mode counts once */
    bool any_mig;
    char driver[NVML_TEXT_SIZE]; /* the version of the kernel module, such as "580.95.05" */
};

/* It is read once, and kept. NULL if NVML is absent, or cannot give the complete list. */
const struct nvml_list *fatinspect_nvml_list(void);
