/*
 * Computes a kernel's largest block, and how many such blocks fit on a multiprocessor. The
 * arithmetic is that of the driver's occupancy calculator.
 */
#pragma once

#include "fatinspect.h"

enum {
    LARGEST_BLOCK = 1024,
    DEEPEST_BLOCK = 64, /* along z */
    LARGEST_CLUSTER = 16,
    BLOCK_THAT_ALWAYS_FITS = 128, /* whatever its registers, and on any GPU */
    RESERVED_SHARED = 1024        /* bytes that each block gives to the system, from sm_80 on */
};

struct block_needs {
    uint64_t registers; /* for each thread */
    uint64_t shared;    /* static bytes, without those that are reserved */
    uint64_t barriers;
    uint64_t launch_bound; /* 0 if there is none */
};

struct occupancy {
    unsigned max_threads;   /* in one block */
    unsigned blocks_per_sm; /* of that size */
};

/* False for a capability whose limits are not known. */
bool fatinspect_occupancy_of(struct block_needs needs, unsigned arch, struct occupancy *occupancy);
