/*
 * Evaluates the conditions in NVIDIA_REQUIRE_CUDA, such as "cuda>=12.4
 * brand=tesla,driver>=470,driver<471". A space means "or", and a comma means "and".
 */
#pragma once

#include "core/target/release.h"
#include "package/version.h"

struct gpu_host {
    struct driver driver;
    unsigned arch;
    const char *brand; /* as NVIDIA's runtime spells it, such as "geforce" */
};

enum truth fatinspect_requirement_holds(const char *requirement, const struct gpu_host *host);
