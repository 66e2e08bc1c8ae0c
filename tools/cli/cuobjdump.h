/* `fatinspect cuobjdump`: the listing modes of cuobjdump 13.2, for scripts that parse them. */
#pragma once

#include "common/program.h"

/* The exit statuses of cuobjdump. */
enum {
    DUMP_FATAL = 1,
    DUMP_NO_DEVICE_CODE = 255
};

/* What to do with the cubins, or with the PTX files. */
struct kind_request {
    bool list;
    char *extract; /* parts of names, separated by commas, to be freed; or NULL */
};

struct dump_request {
    const char *path;
    struct kind_request elf, ptx;
    bool dump_ptx, dump_resources, all;
    unsigned arch;
};

/* Exits on --help, --version and wrong usage. */
struct dump_request dump_request_parse(int argc, char **argv);
PRINTF_LIKE(2, 3) void dump_message(const char *level, const char *format, ...);
