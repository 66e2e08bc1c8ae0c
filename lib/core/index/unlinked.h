/* Finds the cubins that `nvcc -fatbin -rdc` left unlinked. Their entry headers do not show this. */
#pragma once

#include "core/index/file.h"

/*
 * Sets `link_need` on the images of a .fatbin file. A host binary needs no such search, since
 * it keeps its -rdc code in a section of its own. A damaged image is left for others to report.
 */
bool fatinspect_mark_unlinked_cubins(fatinspect_file *file, fatinspect_error **error);
