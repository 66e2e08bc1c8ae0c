#include "package/by_path.h"

#include <limits.h>

/* The start of a path that stands for its package, and where in that the package's name starts. */
struct prefix {
    size_t length, name_at;
};

/*
 * `entry` is where an entry of site-packages starts. "foo.libs" and "foo.abi3.so" belong to "foo".
 */
static struct prefix python_package(const char *path, const char *entry)
{
    const char *own = starts_with(entry, "nvidia/") ? entry + strlen("nvidia/") : entry;
    return (struct prefix){(size_t)(own - path) + strcspn(own, ".-/!"), (size_t)(entry - path)};
}

static const char *after_site_folder(const char *path)
{
    const char *entry = NULL;
    for (const char *at = path; (at = strstr(at, "-packages/")); at++)
        if (at - path >= 4 && (starts_with(at - 4, "site") || starts_with(at - 4, "dist")))
            entry = at + strlen("-packages/");
    return entry;
}

size_t fatinspect_python_package_length(const char *path)
{
    const char *entry = after_site_folder(path);
    return entry ? python_package(path, entry).length : 0;
}

/* A static archive is a library, not a package; and a .conda file keeps its files in a tarball. */
static const fatinspect_package *archive_of(const fatinspect_file *file)
{
    const fatinspect_package *archive = file->parent;
    if (archive && (ends_with(archive->path, ".a") || ends_with(archive->path, ".lib")))
        archive = archive->parent;
    bool is_conda = archive && archive->parent && ends_with(archive->parent->path, ".conda");
    return is_conda ? archive->parent : archive;
}

static struct prefix package_of(const struct listed *listed, const fatinspect_file *file)
{
    const char *path = file->path;
    const fatinspect_package *archive = archive_of(file);
    const char *entry = after_site_folder(path + (archive ? strlen(archive->path) : 0));
    if (entry)
        return python_package(path, entry);
    bool is_in_folder = !archive && listed && !listed->named;
    if (is_in_folder && listed->folder == PYTHON_PACKAGES)
        return python_package(path, path + listed->inner_at);
    if (is_in_folder && listed->folder == ONE_PACKAGE)
        return (struct prefix){listed->inner_at};
    archive = archive ? archive : file->parent;
    return archive ? (struct prefix){strlen(archive->path),
                                     (size_t)(base_name(archive->path) - archive->path)}
                   : (struct prefix){0};
}

bool fatinspect_bundle_add_by_path(struct bundle_set *set, const struct listed *listed,
                                   fatinspect_file *file, fatinspect_error **error)
{
    if (!file->fatbins.count)
        return true;
    char key[PATH_MAX];
    struct text text = text_in(key, sizeof key);
    struct prefix package = package_of(listed, file);
    if (!package.length) {
        fatinspect_path_without_variant(file->path, &text);
        return fatinspect_bundle_add(set, key, NULL, file, error);
    }
    const char *whole = fatinspect_arena_string(&file->arena, file->path, package.length, error);
    /* Files that were named may be just a part of their package, so they cannot speak for it. */
    bool is_part = listed && listed->named && !file->parent;
    return whole &&
           fatinspect_bundle_add(set, whole, is_part ? NULL : whole + package.name_at, file, error);
}
