#include "trace/audit/requests.h"

#include "trace/audit/log.h"
#include "trace/audit/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    /* In choosing the main program, one CUDA library counts more than all common libraries. */
    WEIGHT_OF_GPU_LIBRARY = 1000
};

/* Strings, each with a NUL after it. One that does not fit is left out. */
struct strings {
    char bytes[8 * PATH_MAX];
    size_t size;
};

static entry_id program;
static char program_path[PATH_MAX];
static struct strings request;
static size_t request_size; /* without the path of an answer; 0 if no request is open */

static void add(struct strings *strings, const char *first, const char *joint, const char *second)
{
    size_t room = sizeof strings->bytes - strings->size;
    int length = snprintf(strings->bytes + strings->size, room, "%s%s%s", first, joint, second);
    if (length >= 0 && (size_t)length < room)
        strings->size += (size_t)length + 1;
}

static void add_path(struct strings *strings, const char *path)
{
    static char folder[PATH_MAX];
    bool is_relative = *path && *path != '/' && getcwd(folder, sizeof folder);
    add(strings, is_relative ? folder : "", is_relative ? "/" : "", path);
}

/* Python finds its environment by the name that it was started under, and not by its real path. */
void note_program(char *const *arguments)
{
    static const char *const variables[] = {RECORDED_VARIABLES};
    const char *started = pointer_to(getauxval(AT_EXECFN));
    if (arguments && *arguments && strchr(*arguments, '/'))
        started = *arguments;
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        *program_path = '\0';
    add_path(&request, started ? started : program_path);
    add_path(&request, ".");
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value)
            add(&request, variables[i], "=", value);
    }
    program = log_entry_for((struct log_key){LOGGED_PROGRAM}, request.bytes, request.size);
}

static entry_id log_answer(const char *path)
{
    request.size = request_size;
    add_path(&request, path);
    return log_entry_for((struct log_key){LOGGED_REQUEST}, request.bytes, request.size);
}

void note_request(const struct link_map *asker, const char *name)
{
    request.size = 0;
    add_path(&request, *asker->l_name ? asker->l_name : program_path);
    add(&request, name, "", "");
    request_size = request.size;
    log_answer("");
    bool is_telling = strstr(name, "libcu") || strstr(name, "libnv") || strstr(name, "-packages/");
    log_count(program, is_telling ? WEIGHT_OF_GPU_LIBRARY : 1);
    if (strchr(name, '/'))
        note_candidate(name);
}

/* The loader does not say when a search ends at a file that it has open under another name. */
void note_candidate(const char *path)
{
    if (request_size && access(path, F_OK) == 0)
        log_answer(path);
}

void note_opened(const struct link_map *library)
{
    if (request_size)
        log_count(log_answer(library->l_name), 1);
    request_size = 0;
}
