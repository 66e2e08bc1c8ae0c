#include "trace/audit/programs.h"

#include "trace/audit/driver.h"
#include "trace/audit/events.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *value_in(char *const *variables, const char *name)
{
    size_t length = strlen(name);
    for (; variables && *variables; variables++)
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return *variables + length + 1;
    return NULL;
}

static bool has_our_variables(const struct call *call)
{
    size_t at = call->hook->other_at;
    char *const *variables = pointer_to(call->arguments[at]);
    const char *modules = at ? value_in(variables, "LD_AUDIT") : program_variable("LD_AUDIT");
    const char *log = at ? value_in(variables, LOG_VARIABLE) : program_variable(LOG_VARIABLE);
    return log && modules && strstr(modules, AUDIT_MODULE);
}

static bool changes_user(const struct stat *status)
{
    return ((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
           ((status->st_mode & S_ISGID) && status->st_gid != getgid());
}

static entry_id starts_of(const char *path)
{
    return log_entry_named((struct log_key){LOGGED_BLIND_SPOT, BLIND_UNLESS_IT_REPORTS},
                           basename(path));
}

/* A program may also have been started by a call that was not seen. */
static void take_start_back(entry_id starts)
{
    uint64_t count = starts ? entry_at(starts)->count : 0;
    while (count && !atomic_compare_exchange_weak(&entry_at(starts)->count, &count, count - 1))
        continue;
}

void report_start(void)
{
    const char *path = pointer_to(getauxval(AT_EXECFN));
    if (path)
        take_start_back(starts_of(path));
}

/* Those who search PATH themselves try many paths that do not exist. */
static entry_id expect_start(const struct call *call, const char *path)
{
    struct stat status = {0};
    if (!is_readable(path, 1) || (strchr(path, '/') && stat(path, &status) != 0))
        return 0;
    if (changes_user(&status)) {
        log_blind_spot(BLIND_PRIVILEGED, basename(path));
    } else if (!has_our_variables(call)) {
        log_blind_spot(BLIND_VARIABLES_DROPPED, basename(path));
    } else {
        entry_id starts = starts_of(path);
        log_count(starts, 1);
        return starts;
    }
    return 0;
}

static void watch_start(struct call *call)
{
    entry_id starts = expect_start(call, pointer_to(call->arguments[call->hook->handle_at]));
    if (forward(call))
        take_start_back(starts);
}

/* The kernel gives the program the number of the descriptor as its name. */
static void watch_start_of_descriptor(struct call *call)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", (int)call->arguments[0]);
    entry_id starts = expect_start(call, path);
    forward(call);
    take_start_back(starts);
}

static void watch_shell(struct call *call)
{
    entry_id starts = expect_start(call, "/bin/sh");
    bool gives_stream = strcmp(call->hook->name, "popen") == 0;
    int status = forward(call);
    if (gives_stream ? !call->result : status == -1)
        take_start_back(starts);
}

/* `handle_at` is the path, and `other_at` the variables, if they are given. */
const struct hook program_hooks[] = {
    {"execve", watch_start, 0, 2},
    {"execvpe", watch_start, 0, 2},
    {"execv", watch_start},
    {"execvp", watch_start},
    {"fexecve", watch_start_of_descriptor, 0, 2},
    {"posix_spawn", watch_start, 1, 5},
    {"posix_spawnp", watch_start, 1, 5},
    {"system", watch_shell},
    {"popen", watch_shell},
    {0},
};

/* A thunk cannot hand on a list of any length, so the list becomes the array of function `name`. */
static int start_with_list(const char *name, const char *path, const char *first, va_list rest)
{
    va_list copy;
    va_copy(copy, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    const char **arguments = (const char **)alloca(count * sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, const char *) : first;
    struct call call = {{(word)path, (word)arguments}, program_hooks};
    while (strcmp(call.hook->name, name) != 0)
        call.hook++;
    call.arguments[2] = call.hook->other_at ? (word)va_arg(rest, char **) : 0;
    *(void **)&call.real = program_function(name);
    watch_start(&call);
    return (int)call.result;
}

#define DEFINE_LIST_FORM(function, array_form)                                                     \
    static int function(const char *path, const char *first, ...)                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = start_with_list(array_form, path, first, rest);                               \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
DEFINE_LIST_FORM(our_execl, "execv")
DEFINE_LIST_FORM(our_execlp, "execvp")
DEFINE_LIST_FORM(our_execle, "execve")

uintptr_t list_form_of_exec(const char *name)
{
    if (strcmp(name, "execl") == 0)
        return (uintptr_t)our_execl;
    if (strcmp(name, "execlp") == 0)
        return (uintptr_t)our_execlp;
    return strcmp(name, "execle") == 0 ? (uintptr_t)our_execle : 0;
}
