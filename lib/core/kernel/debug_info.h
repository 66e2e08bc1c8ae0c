/* Finds whether a fatbin was built with nvcc -G or -lineinfo, and how many bytes that adds. */
#pragma once

#include "core/index/decode.h"

struct debug_use {
    enum debug_info level;
    uint64_t stored;  /* an estimate of the bytes that the information takes in the file */
    struct code code; /* of one image, for its kernels; release it */
};

/* Whether its headers tell of -G. */
bool fatinspect_is_flagged_as_debug(const fatinspect_fatbin *fatbin);
/* Without `decodes`, it looks only into a fatbin whose headers tell of -G. */
bool fatinspect_find_debug_info(const fatinspect_fatbin *fatbin, bool decodes,
                                struct decoder *decoder, struct debug_use *use,
                                fatinspect_error **error);
