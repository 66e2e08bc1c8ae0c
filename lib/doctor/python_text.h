/* What the text files of a Python installation say, read without running anything. */
#pragma once

#include "tree/root.h"

/* A package that another asks for in one exact version. */
struct pin {
    struct label name, version; /* the name in lower case, with hyphens */
    bool is_conditional;        /* on a platform or an extra */
};

/* Reads a line of METADATA such as "Requires-Dist: nvidia-nccl-cu12==2.26.2; ...". */
bool fatinspect_read_pin(const char *line, struct pin *pin);
/* The module in a line of a .pth file such as "import finder; finder.install()"; else empty. */
struct path fatinspect_imported_module(const char *line);
/* The next absolute path in quotes in Python source. False after the last. */
bool fatinspect_next_quoted_path(const char **source, struct path *path);
