/* The report of `trace`. */
#pragma once

#include "render/page.h"

/* Unless `all` is set, the table has only the busiest files, and no kernels. */
void print_trace(struct page *page, const fatinspect_trace *trace, bool all);
