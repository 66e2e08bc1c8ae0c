/*
 * Finds fatbins that stop the CUDA runtime at startup. From CUDA 13 on, the runtime first loads the
 * fatbins that have managed variables. It skips a fatbin that has no image for the GPU, but any
 * other failure makes every later call fail. `startup` is the answer for the first fatbin that
 * fails or may fail in that way. It is all zero if there is none.
 */
#pragma once

#include "core/index/device_link.h"
#include "core/verdict/choice.h"

bool fatinspect_startup_can_fail(const fatinspect_file *file, bool *can_fail,
                                 fatinspect_error **error);
/* Makes `answer` the startup's, if its fatbin would stop the runtime. */
bool fatinspect_startup_consider(fatinspect_answer *startup, const struct device_links *links,
                                 fatinspect_answer answer, fatinspect_error **error);
/* Blocks the answer for any other fatbin accordingly. */
void fatinspect_startup_apply(const fatinspect_answer *startup, const struct device_links *links,
                              fatinspect_answer *answer);
