#include "doctor/packages.h"

#include <errno.h>

/* Advice has commands to paste, so a folder's name must not be able to add to one. */
static void make_safe_for_commands(char *word)
{
    for (char *c = word; c && *c; c++)
        if (!is_letter(*c) && !is_digit(*c) && !strchr(c == word ? "_" : "._+!-", *c))
            *c = '_';
}

struct package *fatinspect_add_package(struct diagnosis *diagnosis, const char *record,
                                       bool from_conda)
{
    struct package *package =
        fatinspect_arena_alloc(&diagnosis->arena, 1, sizeof *package, diagnosis->error);
    char *name = fatinspect_arena_copy(&diagnosis->arena, record, diagnosis->error);
    if (!package || !name)
        return NULL;
    *strrchr(name, '.') = '\0';
    char *build = from_conda ? strrchr(name, '-') : NULL;
    if (build)
        *build++ = '\0';
    char *version = strrchr(name, '-');
    if (version)
        *version++ = '\0';
    for (char *c = name; !from_conda && *c; c++)
        *c = *c == '_' ? '-' : lower(*c);

    *package = (struct package){name, .version = version ? version : ""};
    package->label = fatinspect_arena_printf(&diagnosis->arena, diagnosis->error, "%s %s", name,
                                             package->version);
    make_safe_for_commands(name);
    make_safe_for_commands(version);
    const char *ending = strrchr(name, '-');
    package->product = ending && starts_with(ending, "-cu") && fatinspect_cuda_tag(ending).version
                           ? fatinspect_arena_string(&diagnosis->arena, name,
                                                     (size_t)(ending - name), diagnosis->error)
                           : name;
    const char *parts[] = {name, package->version, build ? build : ""};
    for (size_t i = 0; i < COUNT_OF(parts) && !package->tag.version; i++)
        package->tag = fatinspect_cuda_tag(parts[i]);
    return package->label && package->product &&
                   PUSH(diagnosis->packages, package, diagnosis->error)
               ? package
               : NULL;
}

bool fatinspect_may_be_binary(const char *path)
{
    return fatinspect_is_library_name(base_name(path)) || fatinspect_is_gpu_code_name(path) ||
           fatinspect_is_windows_name(path) || ends_with(path, ".ptx") ||
           starts_with(path, "bin/") || strstr(path, "/bin/");
}

bool fatinspect_report_unread_record(struct diagnosis *diagnosis, const char *path, int failure)
{
    return !failure || failure == ENOENT || failure == ENOTDIR ||
           fatinspect_diagnosis_unreadable(diagnosis, path, failure);
}
