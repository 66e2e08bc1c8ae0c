/* Programs that are started in such a way that they will not be followed. */
#include "audit/driver.h"
#include "audit/events.h"

#include <string.h>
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

/* Those who search PATH themselves try many paths that do not exist. */
static void watch_start(struct call *call)
{
    const char *path = pointer_to(call->arguments[call->hook->handle_at]);
    struct stat status = {0};
    if (is_readable(path, 1) && (!strchr(path, '/') || stat(path, &status) == 0)) {
        if (changes_user(&status))
            log_blind_spot(BLIND_PRIVILEGED, basename(path));
        else if (!has_our_variables(call))
            log_blind_spot(BLIND_VARIABLES_DROPPED, basename(path));
    }
    forward(call);
}

/* `handle_at` is the path, and `other_at` the variables, if they are given. */
const struct hook program_hooks[] = {
    {"execve", watch_start, 0, 2},
    {"execvpe", watch_start, 0, 2},
    {"execv", watch_start},
    {"execvp", watch_start},
    {"posix_spawn", watch_start, 1, 5},
    {"posix_spawnp", watch_start, 1, 5},
    {0},
};
