/* What slimming or precompiling did, as text and as JSON. */
#pragma once

#include "render/page.h"

void print_slimmed(struct page *page, const fatinspect_slimming *request,
                   const fatinspect_slimmed *slimmed);
void print_precompiled(struct page *page, const fatinspect_slimming *request,
                       const fatinspect_slimmed *result);
void write_rewritten_json(FILE *out, const fatinspect_slimming *request,
                          const fatinspect_slimmed *slimmed, bool is_precompiled);
