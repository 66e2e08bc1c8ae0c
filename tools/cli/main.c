/* The entry point of the fatinspect tool: finds the command, and runs it. */
#include "cli/commands.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define SMOKE_PROGRAM "fatinspect-smoke"

/* `fatinspect smoke` hands over to fatinspect-smoke. */
static int smoke_main(int argc, char **argv)
{
    (void)argc;
    char path[PATH_MAX + sizeof SMOKE_PROGRAM] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strrchr(path, '/') : NULL;
    if (slash) {
        memcpy(slash + 1, SMOKE_PROGRAM, sizeof SMOKE_PROGRAM);
        execv(path, argv);
    }
    execvp(SMOKE_PROGRAM, argv);
    die(EXIT_NO_GPU,
        "cannot run " SMOKE_PROGRAM ", which should be installed beside fatinspect: %s",
        strerror(errno));
}

static const struct command *const commands[] = {
    &list_command,  &kernels_command, &size_command,       &extract_command,
    &check_command, &diff_command,    &devices_command,    &doctor_command,
    &trace_command, &slim_command,    &precompile_command,
};

static const struct {
    const char *name, *summary;
    int (*main)(int argc, char **argv);
} programs[] = {
    {"smoke", "Verify every kernel on a real GPU", smoke_main},
    {"cuobjdump", "Replace cuobjdump's listing modes", cuobjdump_main},
};

static void list_commands(void)
{
    puts("\nCommands, each with its own --help:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-12s%s\n", commands[i]->name, commands[i]->summary);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        printf("  %-12s%s\n", programs[i].name, programs[i].summary);
}

int main(int argc, char **argv)
{
    program_start("fatinspect");
    if (argc && strcmp(basename(argv[0]), "cuobjdump") == 0)
        return cuobjdump_main(argc, argv);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(programs); i++)
        if (strcmp(argv[1], programs[i].name) == 0)
            return programs[i].main(argc - 1, argv + 1);

    const struct command *command = &summary_command;
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i]->name) == 0)
            command = commands[i];
    int skip = command != &summary_command;

    struct args args =
        args_parse("fatinspect", command, argc - skip, argv + skip, skip ? NULL : list_commands);
    struct page page = page_open(stdout);
    int code = command->run(&args, &page);
    page_close(&page);
    args_release(&args);
    return program_finish(code);
}
