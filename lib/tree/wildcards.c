#include "tree/wildcards.h"

#include "core/base/array.h"
#include "core/base/map.h"
#include "core/base/path.h"
#include "core/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>

/* What is left to do: to match the rest of the pattern in a folder. */
struct step {
    const char *path; /* as `folder` is; or a match, if nothing is left of the pattern */
    const char *rest;
};

struct search {
    ARRAY(struct step) steps;
    struct map seen; /* each folder with each rest, since links may lead in a circle */
    struct arena arena;
    fatinspect_error **error;
};

static bool add_step(struct search *search, const char *folder, const char *name, const char *rest)
{
    struct step step = {fatinspect_arena_printf(&search->arena, search->error, "%s%s%s", folder,
                                                name, *rest && *name ? "/" : ""),
                        rest + strspn(rest, "/")};
    return step.path && PUSH(search->steps, step, search->error);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* `part` is the first component of the step's pattern, and `rest` what follows that. */
static bool list_folder(struct search *search, struct step step, const char *part, const char *rest)
{
    bool is_deep = strstr(part, "**") != NULL;
    struct dirent **entries = NULL;
    int count = scandir(*step.path ? step.path : ".", &entries, NULL, by_name);
    if (count < 0)
        return errno == ENOMEM ? allocated(NULL, search->error) != NULL
                               : add_step(search, step.path, "", "");
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        bool is_entry = !equal(name, ".") && !equal(name, "..");
        if (ok && is_entry && !equal(part, "**") && fnmatch(part, name, FNM_PERIOD) == 0)
            ok = add_step(search, step.path, name, rest);
        if (ok && is_entry && is_deep && entries[i]->d_type != DT_REG)
            ok = add_step(search, step.path, name, step.rest);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

static bool take_step(struct search *search, struct step step)
{
    struct stat status;
    if (stat(*step.path ? step.path : ".", &status) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
               add_step(search, step.path, "", "");
    struct words key = fatinspect_words("%ju %ju %zu", (uintmax_t)status.st_dev,
                                        (uintmax_t)status.st_ino, strlen(step.rest));
    void **seen = fatinspect_map_slot(&search->seen, key.s, search->error);
    if (!seen || *seen)
        return seen != NULL;
    *seen = search;
    const char *rest = strchrnul(step.rest, '/');
    struct path part = fatinspect_path("%.*s", (int)(rest - step.rest), step.rest);
    if (!strpbrk(part.s, "*?[\\"))
        return add_step(search, step.path, part.s, rest);
    if (!equal(part.s, "**"))
        return list_folder(search, step, part.s, rest);
    /* A folder that is matched is read at every depth anyway. */
    return add_step(search, step.path, "", rest) &&
           (!rest[strspn(rest, "/")] || list_folder(search, step, part.s, rest));
}

bool fatinspect_expand_wildcards(const char *folder, const char *pattern, match_fn receive,
                                 void *data, fatinspect_error **error)
{
    struct search search = {.error = error};
    bool ok = add_step(&search, *pattern == '/' ? "/" : folder, "", pattern);
    for (size_t i = 0; ok && i < search.steps.count; i++) {
        struct step step = search.steps.items[i];
        const char *path = *step.path ? step.path : ".";
        struct stat status;
        if (*step.rest)
            ok = take_step(&search, step);
        else if (lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR))
            ok = receive(path, data, error);
    }
    free(search.steps.items);
    fatinspect_map_release(&search.seen);
    fatinspect_arena_release(&search.arena);
    return ok;
}
