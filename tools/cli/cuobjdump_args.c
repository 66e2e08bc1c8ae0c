/* cuobjdump's command line, which has its own conventions. */
#include "cli/cuobjdump.h"

#include "common/plain_text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: fatinspect cuobjdump [OPTION]... FILE\n"
    "Stand in for cuobjdump's listing modes, with its output, file names and exit status.\n\n"
    "A link named cuobjdump that points to fatinspect does the same. With no option, each\n"
    "entry's header is shown. For JSON, use `fatinspect list --json`.\n\n"
    "Options:\n"
    "  -lelf, --list-elf                 list the cubins\n"
    "  -lptx, --list-ptx                 list the PTX files\n"
    "  -xelf, --extract-elf NAMES        save the cubins whose names contain one of NAMES, or all\n"
    "  -xptx, --extract-ptx NAMES        the same for PTX\n"
    "  -ptx, --dump-ptx                  show the PTX text too\n"
    "  -res-usage, --dump-resource-usage show the registers and memory of each function too\n"
    "  -arch, --gpu-architecture ARCH    only this arch, such as sm_90\n"
    "  -all, --all-fatbin                also the relocatable fatbins of a linked file\n"
    "  -h, --help                        show this help\n"
    "  -V, --version                     show the version\n";

void dump_message(const char *level, const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    char *escaped = plain_copy(text);
    fprintf(stderr, "cuobjdump %-8s: %s\n", level, escaped);
    free(escaped);
}

struct reader {
    char **rest; /* the word in hand, and those after it */
    const char *value;
};

static bool is_switch(const struct reader *reader, const char *brief, const char *full)
{
    return strcmp(*reader->rest, brief) == 0 || strcmp(*reader->rest, full) == 0;
}

/* The value follows an equals sign, or is the next word. */
static bool is_option(struct reader *reader, const char *brief, const char *full)
{
    const char *word = *reader->rest;
    size_t length = strcspn(word, "=");
    const char *name = word[1] == '-' ? full : brief;
    if (length != strlen(name) || strncmp(word, name, length) != 0)
        return false;
    reader->value = word[length] ? word + length + 1 : *++reader->rest;
    if (!reader->value) {
        dump_message("fatal", "argument expected after '%s'", word);
        _exit(DUMP_FATAL);
    }
    return true;
}

/* Unlike cuobjdump 13.2, this takes archs that its toolkit has dropped or does not know yet. */
static unsigned read_arch(const char *value)
{
    char *end = NULL;
    unsigned long arch = strncmp(value, "sm_", 3) == 0 ? strtoul(value + 3, &end, 10) : 0;
    if (arch < 10 || arch > 999 || (*end && strcmp(end, "a") != 0 && strcmp(end, "f") != 0)) {
        dump_message("fatal", "Value '%s' is not defined for option 'gpu-architecture'", value);
        _exit(DUMP_FATAL);
    }
    return (unsigned)arch;
}

static void add_names(char **list, const char *names)
{
    size_t size = (*list ? strlen(*list) : 0) + strlen(names) + 2;
    char *longer = allocate(size, 1);
    snprintf(longer, size, "%s,%s", *list ? *list : "", names);
    free(*list);
    *list = longer;
}

static void read_option(struct reader *reader, struct dump_request *request)
{
    if (is_switch(reader, "-lelf", "--list-elf")) {
        request->elf.list = true;
    } else if (is_switch(reader, "-lptx", "--list-ptx")) {
        request->ptx.list = true;
    } else if (is_switch(reader, "-ptx", "--dump-ptx")) {
        request->dump_ptx = true;
    } else if (is_switch(reader, "-res-usage", "--dump-resource-usage")) {
        request->dump_resources = true;
    } else if (is_switch(reader, "-all", "--all-fatbin")) {
        request->all = true;
    } else if (is_option(reader, "-xelf", "--extract-elf")) {
        add_names(&request->elf.extract, reader->value);
    } else if (is_option(reader, "-xptx", "--extract-ptx")) {
        add_names(&request->ptx.extract, reader->value);
    } else if (is_option(reader, "-arch", "--gpu-architecture")) {
        request->arch = read_arch(reader->value);
    } else if (is_switch(reader, "-h", "--help")) {
        fputs(help, stdout);
        _exit(program_finish(0));
    } else if (is_switch(reader, "-V", "--version")) {
        printf("fatinspect %s, standing in for the listing modes of cuobjdump, release 13.2\n",
               fatinspect_version());
        _exit(program_finish(0));
    } else {
        dump_message(
            "fatal",
            "Option '%s' is not supported by fatinspect's stand-in, which has -lelf, -lptx, "
            "-xelf, -xptx, -ptx, -res-usage, -arch and -all",
            *reader->rest);
        _exit(DUMP_FATAL);
    }
}

struct dump_request dump_request_parse(int argc, char **argv)
{
    struct dump_request request = {0};
    size_t paths = 0;
    for (struct reader reader = {argv + 1}; reader.rest < argv + argc; reader.rest++) {
        if (**reader.rest == '-') {
            read_option(&reader, &request);
        } else {
            request.path = *reader.rest;
            paths++;
        }
    }
    if (paths != 1) {
        dump_message("fatal", "Name one file; see --help");
        _exit(DUMP_FATAL);
    }
    return request;
}
