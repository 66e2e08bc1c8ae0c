/* What the command line asks fatinspect-smoke to do. The worker processes inherit this plan. */
#pragma once

#include "common/inputs.h"
#include "common/kernel_filter.h"

enum {
    SHOWN_BUFFER_BYTES = 32
};

struct plan {
    const struct args *args;
    fatinspect_scan *scan;
    double timeout;
    const char *kernel; /* to launch, or NULL */
    fatinspect_launch launch;
};

/* Reads --launch and its options into the plan, or exits. */
void plan_read_launch(struct plan *plan);
void plan_release_launch(struct plan *plan);
