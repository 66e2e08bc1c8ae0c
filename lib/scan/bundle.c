#include "scan/bundle.h"

#include "scan/unpacked.h"
#include "target/arch_names.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <strings.h>

/* The length of a CUDA version such as "cu118", "cuda_v12" or "CUDA-12.4" at `at`, or 0. */
static size_t cuda_mention(const char *path, const char *at)
{
    if ((at > path && is_letter(at[-1])) || strncasecmp(at, "cu", 2) != 0)
        return 0;
    const char *end = at + (strncasecmp(at, "cuda", 4) == 0 ? 4 : 2);
    end += *end == '_' || *end == '-';
    end += *end == 'v';
    if (!is_digit(*end))
        return 0;
    while (is_digit(*end) || ((*end == '.' || *end == '_') && is_digit(end[1])))
        end++;
    return (size_t)(end - at);
}

bool fatinspect_path_without_variant(const char *path, struct text *text)
{
    const char *kept = path;
    for (const char *at = path; *at;) {
        struct arch_range range;
        size_t length = cuda_mention(path, at);
        length = length ? length : fatinspect_arch_mention(path, at, &range);
        if (length) {
            fatinspect_text_add(text, "%.*s*", (int)(at - kept), kept);
            kept = at + length;
        }
        at += length ? length : 1;
    }
    fatinspect_text_add(text, "%s", kept);
    return kept != path;
}

static fatinspect_bundle *new_bundle(struct bundle_set *set, const char *key, const char *name,
                                     fatinspect_error **error)
{
    fatinspect_bundle *bundle = fatinspect_arena_alloc(&set->arena, 1, sizeof *bundle, error);
    if (!bundle || !(bundle->key = fatinspect_arena_copy(&set->arena, key, error)) ||
        (name && !(bundle->name = fatinspect_arena_copy(&set->arena, name, error))) ||
        !PUSH(set->bundles, bundle, error))
        return NULL;
    bundle->set = set;
    pthread_mutex_init(&bundle->lock, NULL);
    return allocated(tsearch(bundle, &set->by_key, fatinspect_compare_strings), error) ? bundle
                                                                                       : NULL;
}

static void forget_censuses(fatinspect_bundle *bundle)
{
    FOR_EACH (census, bundle->censuses)
        free(*census);
    CLEAR(bundle->censuses);
}

bool fatinspect_bundle_add(struct bundle_set *set, const char *key, const char *name,
                           fatinspect_file *file, fatinspect_error **error)
{
    file->bundle = NULL;
    if (!file->fatbins.count)
        return true;
    fatinspect_bundle **found = tfind(&key, &set->by_key, fatinspect_compare_strings);
    fatinspect_bundle *bundle = found ? *found : new_bundle(set, key, name, error);
    if (!bundle || !PUSH(bundle->files, file, error))
        return false;
    forget_censuses(bundle);
    file->bundle = bundle;
    return true;
}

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

void fatinspect_bundle_set_release(struct bundle_set *set)
{
    FOR_EACH (bundle, set->bundles) {
        forget_censuses(*bundle);
        free((*bundle)->files.items);
        pthread_mutex_destroy(&(*bundle)->lock);
    }
    free(set->bundles.items);
    tdestroy(set->by_key, fatinspect_arena_keep);
    fatinspect_arena_release(&set->arena);
    *set = (struct bundle_set){.by_key = NULL};
}

const fatinspect_bundle *fatinspect_file_bundle(const fatinspect_file *file)
{
    return file->bundle;
}

const char *fatinspect_bundle_name(const fatinspect_bundle *bundle)
{
    return bundle->name;
}

const fatinspect_file *fatinspect_bundle_file(const fatinspect_bundle *bundle, size_t index)
{
    return index < bundle->files.count ? bundle->files.items[index] : NULL;
}
