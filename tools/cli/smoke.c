/* `fatinspect smoke` hands over to fatinspect-smoke. */
#include "cli/commands.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM "fatinspect-smoke"

int smoke_main(int argc, char **argv)
{
    (void)argc;
    char path[PATH_MAX + sizeof PROGRAM] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strrchr(path, '/') : NULL;
    if (slash) {
        memcpy(slash + 1, PROGRAM, sizeof PROGRAM);
        execv(path, argv);
    }
    execvp(PROGRAM, argv);
    die(EXIT_NO_GPU, "cannot run " PROGRAM ", which should be installed beside fatinspect: %s",
        strerror(errno));
}
