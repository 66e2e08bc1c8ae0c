#include "package/grouping.h"

#include "package/index.h"

#include <stdlib.h>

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

static bool is_static_archive(const fatinspect_package *package)
{
    return package && (ends_with(package->path, ".a") || ends_with(package->path, ".lib"));
}

/* A static archive is a library, not a package; and a .conda file keeps its files in a tarball. */
static const fatinspect_package *archive_of(const fatinspect_file *file)
{
    const fatinspect_package *archive = file->parent;
    if (is_static_archive(archive))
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

/* realpath() looks at each part of a path, so the files of one folder share that work. */
struct real_folder {
    struct path named, real;
};

static bool find_real_path(const char *path, struct real_folder *last, struct path *real,
                           struct stat *status)
{
    if (lstat(path, status) != 0 || S_ISLNK(status->st_mode))
        return realpath(path, real->s) && stat(real->s, status) == 0;
    struct path folder = fatinspect_path("%.*s.", (int)(base_name(path) - path), path);
    if (!equal(folder.s, last->named.s)) {
        if (!realpath(folder.s, real->s))
            return false;
        *last = (struct real_folder){folder, *real};
    }
    *real = fatinspect_path("%s/%s", equal(last->real.s, "/") ? "" : last->real.s, base_name(path));
    return true;
}

/* `*indexed` stays NULL for a file that no record can list. */
static bool add_to_index(struct package_index *index, const fatinspect_file *file,
                         const fatinspect_package *outer, struct real_folder *last,
                         const struct indexed_file **indexed, fatinspect_error **error)
{
    bool is_object = file->parent != outer && is_static_archive(file->parent);
    const char *path = is_object ? file->parent->path : file->path;
    if (!file->fatbins.count || (is_object ? file->parent->parent : file->parent) != outer)
        return true;
    struct path whole = fatinspect_path("/%s", path + (outer ? strlen(index->root->name) : 0));
    struct stat status;
    bool exists = outer ? fatinspect_root_stat(index->root, whole.s, &status)
                        : find_real_path(path, last, &whole, &status);
    return !exists || (*indexed = fatinspect_index_add_file(index, whole.s, &status, error));
}

bool fatinspect_find_packages(fatinspect_file *const *files, size_t count,
                              const fatinspect_package *outer, const struct root *root,
                              const fatinspect_options *options, fatinspect_error **error)
{
    fatinspect_options quiet = {.jobs = outer ? 1 : options->jobs};
    struct package_index index = {root, &quiet};
    const struct indexed_file **indexed = (const struct indexed_file **)fatinspect_arena_alloc(
        &index.arena, count + 1, sizeof(struct indexed_file *), error);
    struct real_folder last = {{""}};
    bool ok = indexed != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_to_index(&index, files[i], outer, &last, &indexed[i], error);
    ok = ok && fatinspect_index_read(&index, error);
    for (size_t i = 0; ok && i < count; i++) {
        const struct installed_package *owner = indexed[i] ? indexed[i]->owner : NULL;
        fatinspect_file *file = files[i];
        ok = !owner ||
             ((file->record = fatinspect_arena_copy(
                   &file->arena, fatinspect_root_shown(root, owner->record).s, error)) &&
              (file->package_name = fatinspect_arena_copy(&file->arena, owner->name, error)));
    }
    fatinspect_index_release(&index);
    return ok;
}

bool fatinspect_add_to_bundle(struct bundle_set *set, const struct listed *listed,
                              fatinspect_file *file, fatinspect_error **error)
{
    if (!file->fatbins.count)
        return true;
    if (file->record)
        return fatinspect_bundle_add(set, file->record, file->package_name, file, error);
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
