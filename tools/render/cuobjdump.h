/* Prints an image in the format of cuobjdump 13.2. */
#pragma once

#include "render/page.h"

void print_cuobjdump_header(struct page *page, const fatinspect_image *image);
/* For a terminal, this changes the bytes of `text` that are not safe to show. */
void print_cuobjdump_ptx(struct page *page, char *text, size_t size);
/* A fatinspect_resources_fn. */
bool print_cuobjdump_resources(const fatinspect_resources *it, void *page);
