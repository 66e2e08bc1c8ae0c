/* What the text files of a Python installation say, read without running anything. */
#pragma once

#include "tree/root.h"

/* The module in a line of a .pth file such as "import finder; finder.install()"; else empty. */
struct path fatinspect_imported_module(const char *line);
/* The next absolute path in quotes in Python source. False after the last. */
bool fatinspect_next_quoted_path(const char **source, struct path *path);
