/* What slimming did, as text and as JSON. */
#pragma once

#include "render/page.h"

void print_slimmed(struct page *page, const fatinspect_slimming *request,
                   const fatinspect_slimmed *slimmed);
void write_slimmed_json(FILE *out, const fatinspect_slimming *request,
                        const fatinspect_slimmed *slimmed);
