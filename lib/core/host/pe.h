/* Reads Windows DLL, PYD and EXE files, and COFF objects. */
#pragma once

#include "core/host/layout.h"

/* These look at the first bytes of a file. */
bool fatinspect_is_pe(struct bytes start);
bool fatinspect_is_coff(struct bytes start);

bool fatinspect_pe_read(struct host_reader *host, fatinspect_error **error);
