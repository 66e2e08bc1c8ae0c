/*
 * Lists the folders that Python imports from, in Python's order. Also finds the packages that an
 * earlier folder hides.
 */
#include "doctor/facts/python.h"

#include <dirent.h>
#include <stdlib.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct path_entry {
    const char *folder;
    bool is_site; /* or else a source tree, which may hold anything */
};

struct import_path {
    struct diagnosis *diagnosis;
    ARRAY(struct path_entry) entries;
    ARRAY(const char *)
    redirected; /* files and folders that the finders of editable installs name */
    struct map folders;
    struct map providers; /* by the name of a module: the first folder that has it */
};

static bool add_entry(struct import_path *path, const char *folder, bool is_site)
{
    struct diagnosis *diagnosis = path->diagnosis;
    struct path real = fatinspect_root_resolve(diagnosis->root, folder);
    struct stat status;
    if (!fatinspect_root_stat(diagnosis->root, real.s, &status))
        return true; /* Python passes over it too */
    if (!S_ISDIR(status.st_mode))
        return true; /* it imports no compiled code from a zip file */
    if (fatinspect_map_find(&path->folders, real.s))
        return true;
    struct path_entry entry = {fatinspect_diagnosis_copy(diagnosis, real.s), is_site};
    return entry.folder && fatinspect_map_set(&path->folders, real.s, path, diagnosis->error) &&
           PUSH(path->entries, entry, diagnosis->error);
}

struct path fatinspect_imported_module(const char *line)
{
    if (!starts_with(line, "import ") && !starts_with(line, "import\t"))
        return (struct path){""};
    const char *name = line + strlen("import") + strspn(line + strlen("import"), " \t");
    return fatinspect_path("%.*s", (int)MIN(strspn(name, WORD), (size_t)PATH_MAX), name);
}

bool fatinspect_next_quoted_path(const char **source, struct path *path)
{
    for (const char *at = *source; (at = strpbrk(at, "'\"")); at++) {
        const char ends[] = {*at, '\n', '\0'};
        size_t length = at[1] == '/' ? strcspn(at + 1, ends) : 0;
        if (length > 1 && at[1 + length] == *at) {
            *path = fatinspect_path("%.*s", (int)MIN(length, (size_t)PATH_MAX), at + 1);
            *source = at + length + 2;
            return true;
        }
        at += length;
    }
    return false;
}

static bool add_quoted_paths(struct import_path *path, const char *source)
{
    struct diagnosis *diagnosis = path->diagnosis;
    for (struct path named; fatinspect_next_quoted_path(&source, &named);) {
        const char *copy = fatinspect_diagnosis_copy(diagnosis, named.s);
        if (!copy || !PUSH(path->redirected, copy, diagnosis->error))
            return false;
    }
    return true;
}

/* A line of code in a .pth file. Those of editable installs lead to a finder that holds paths. */
static bool follow_code(struct import_path *path, const char *site, const char *name,
                        const char *line)
{
    struct diagnosis *diagnosis = path->diagnosis;
    struct path module = fatinspect_imported_module(line);
    struct contents finder = {0};
    bool is_editable = strstr(module.s, "editable");
    bool changes_path =
        (strstr(line, "sys.path") || strstr(line, "addsitedir")) && !ends_with(name, "-nspkg.pth");
    size_t earlier = path->redirected.count;
    bool ok = !is_editable ||
              fatinspect_root_read(diagnosis->root, fatinspect_path("%s/%s.py", site, module.s).s,
                                   &finder, diagnosis->error);
    ok = ok && add_quoted_paths(path, finder.data ? finder.data : changes_path ? line : "");
    free(finder.data);
    return ok && (!(is_editable ? path->redirected.count == earlier : changes_path) ||
                  fatinspect_diagnosis_unchecked(diagnosis, ALL_SYMPTOMS,
                                                 "The folders that the code in %s adds to Python's "
                                                 "path. Name such a folder, or use --pid.",
                                                 name));
}

static bool read_pth(struct import_path *path, const char *site, const char *name)
{
    struct diagnosis *diagnosis = path->diagnosis;
    struct contents contents;
    struct path file = fatinspect_path("%s/%s", site, name);
    bool ok = fatinspect_root_read(diagnosis->root, file.s, &contents, diagnosis->error) &&
              fatinspect_report_unread_record(diagnosis, file.s, contents.failure);
    char *rest = contents.data;
    for (const char *line; ok && (line = fatinspect_next_line(&rest));) {
        line = after_bom(line);
        if (*fatinspect_imported_module(line).s)
            ok = follow_code(path, site, name, line);
        else if (*line && *line != '#')
            ok = add_entry(path, *line == '/' ? line : fatinspect_path("%s/%s", site, line).s,
                           false);
    }
    free(contents.data);
    return ok;
}

static bool add_site(struct import_path *path, const char *site)
{
    size_t index = path->entries.count;
    if (!add_entry(path, site, true))
        return false;
    if (index == path->entries.count)
        return true;
    struct folder folder;
    site = path->entries.items[index].folder;
    bool ok = fatinspect_root_list(path->diagnosis->root, site, &folder, path->diagnosis->error);
    FOR_EACH (entry, folder.entries)
        if (ok && ends_with(entry->name, ".pth") && *entry->name != '.' && entry->type != DT_DIR)
            ok = read_pth(path, site, entry->name);
    fatinspect_folder_release(&folder);
    return ok;
}

static bool add_sites(struct import_path *path, const char *prefix, const char *version)
{
    static const char *const libraries[] = {"local/lib64", "local/lib", "lib64", "lib"};
    static const char *const sites[] = {"site-packages", "dist-packages"};
    const char *versions[] = {version, "python3"};
    bool ok = true;
    for (size_t i = 0; ok && prefix && i < COUNT_OF(libraries) * 4; i++)
        ok = add_site(path, fatinspect_path("%s/%s/%s/%s", prefix, libraries[i / 4],
                                            versions[i / 2 % 2], sites[i % 2])
                                .s);
    return ok;
}

static bool add_user_site(struct import_path *path, const char *version)
{
    const struct diagnosis *diagnosis = path->diagnosis;
    const char *home = fatinspect_diagnosis_variable(diagnosis, "HOME");
    const char *base = fatinspect_diagnosis_variable(diagnosis, "PYTHONUSERBASE");
    if (!(home || base) || fatinspect_diagnosis_variable(diagnosis, "PYTHONNOUSERSITE"))
        return true;
    struct path prefix =
        base ? fatinspect_diagnosis_absolute(diagnosis, base) : fatinspect_path("%s/.local", home);
    return add_site(path, fatinspect_path("%s/lib/%s/site-packages", prefix.s, version).s);
}

/* A folder without __init__.py is only a part of a package, and hides nothing. */
static bool is_module(const struct diagnosis *diagnosis, const char *folder,
                      const struct folder_entry *entry)
{
    if (strchr(entry->name, '.'))
        return ends_with(entry->name, ".py") || ends_with(entry->name, ".so");
    return fatinspect_root_has(diagnosis->root, folder,
                               fatinspect_path("%s/__init__.py", entry->name).s);
}

/* Marks what an earlier folder hides as passed, so that no walk goes into it. */
static bool hide_repeats(struct import_path *path, const char *folder_path)
{
    struct diagnosis *diagnosis = path->diagnosis;
    struct folder folder;
    bool ok = fatinspect_root_list(diagnosis->root, folder_path, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries) {
        struct path name = fatinspect_path("%.*s", (int)strcspn(entry->name, "."), entry->name);
        const char *provider = fatinspect_map_find(&path->providers, name.s);
        if (ok && provider && provider != folder_path)
            ok = mark_passed(diagnosis, fatinspect_path("%s/%s", folder_path, entry->name).s);
        else if (ok && !provider && is_module(diagnosis, folder_path, entry))
            ok =
                fatinspect_map_set(&path->providers, name.s, (void *)folder_path, diagnosis->error);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

static bool gather_and_release(struct import_path *path, bool ok)
{
    struct diagnosis *diagnosis = path->diagnosis;
    FOR_EACH (entry, path->entries)
        ok = ok && (path->entries.count < 2 || hide_repeats(path, entry->folder));
    FOR_EACH (entry, path->entries)
        ok = ok && (!entry->is_site || fatinspect_gather_folder(diagnosis, entry->folder));
    FOR_EACH (entry, path->entries)
        ok = ok && (entry->is_site || fatinspect_gather_source_tree(diagnosis, entry->folder));
    FOR_EACH (named, path->redirected)
        ok = ok && fatinspect_gather_source_tree(diagnosis, *named);
    free(path->entries.items);
    free((void *)path->redirected.items);
    fatinspect_map_release(&path->folders);
    fatinspect_map_release(&path->providers);
    return ok;
}

bool fatinspect_gather_python_path(struct diagnosis *diagnosis, struct python python)
{
    struct import_path path = {diagnosis};
    const char *list = fatinspect_diagnosis_variable(diagnosis, "PYTHONPATH");
    bool ok = true;
    for (struct path item; ok && fatinspect_path_next(&list, ":", &item);)
        ok = add_entry(&path, fatinspect_diagnosis_absolute(diagnosis, item.s).s, false);
    ok = ok && add_sites(&path, python.venv, python.version) &&
         (!python.base || add_user_site(&path, python.version)) &&
         add_sites(&path, python.base, python.version);
    return gather_and_release(&path, ok);
}

bool fatinspect_gather_site(struct diagnosis *diagnosis, const char *folder)
{
    struct import_path path = {diagnosis};
    return gather_and_release(&path, add_site(&path, folder));
}
