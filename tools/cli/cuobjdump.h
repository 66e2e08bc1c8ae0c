/* `fatinspect cuobjdump`: the listing modes of cuobjdump 13.2, for scripts that parse them. */
#pragma once

#include "common/output.h"

/* The exit statuses of cuobjdump. */
enum {
    DUMP_FATAL = 1,
    DUMP_NO_DEVICE_CODE = 255
};

struct dump_request {
    const char *path;
    bool list[2], dump_ptx, all; /* by kind: cubin, PTX */
    char *extract[2];            /* parts of names, separated by commas, to be freed; or NULL */
    unsigned arch;
};

/* Exits on --help, --version and wrong usage. */
struct dump_request dump_request_parse(int argc, char **argv);
PRINTF_LIKE(2, 3) void dump_message(const char *level, const char *format, ...);
