/* A worker process, which loads and launches kernels. Only workers call the driver. */
#pragma once

#include "smoke/plan.h"

/* Does the tasks that arrive on `socket`, and answers there, until it closes. */
_Noreturn void worker_main(const struct plan *plan, int device_number, int socket);
