/* The local GPUs, numbered as CUDA numbers them, and if possible without starting CUDA. */
#pragma once

#include "fatinspect.h"

/* Whether there is no driver, or it shows no GPU; as opposed to a driver that is broken. */
bool fatinspect_machine_lacks_gpu(void);
