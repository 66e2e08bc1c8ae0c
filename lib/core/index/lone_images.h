/*
 * Finds what the headers of a .fatbin or .ptx file do not show: code that `nvcc -rdc` left
 * unlinked, and PTX with 32-bit addresses. A host binary needs no such search. It keeps its -rdc
 * code in a section of its own, and its processor shows the size of its addresses.
 */
#pragma once

#include "core/index/file.h"

/* Sets `link_need` and `is_32_bit` on each image. A damaged image is left for others to report. */
bool fatinspect_mark_lone_images(fatinspect_file *file, fatinspect_error **error);
