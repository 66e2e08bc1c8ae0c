#include "scan/folder.h"

#include "base/text.h"
#include "scan/pattern.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MOST_FOLDER_NAMES = 8 /* this also ends loops of links */
};

struct inode {
    dev_t device;
    ino_t number;
    unsigned visits;
    bool is_included;
};

struct walk {
    struct listing *listing;
    size_t inner_at, above;
    enum folder_kind kind;
    bool met_cmake;
    /* Links wait until all real names are done, so that a file goes by its own name. */
    ARRAY(const char *) paths, links;
};

static int compare_inodes(const void *first, const void *second)
{
    const struct inode *a = first;
    const struct inode *b = second;
    return a->device != b->device ? ORDER(a->device, b->device) : ORDER(a->number, b->number);
}

static struct inode *count_visit(struct listing *listing, const char *path,
                                 const struct stat *status, fatinspect_error **error)
{
    struct inode *inode = fatinspect_arena_alloc(&listing->arena, 1, sizeof *inode, error);
    if (!inode)
        return NULL;
    *inode = (struct inode){status->st_dev, status->st_ino};
    struct inode **found = allocated(tsearch(inode, &listing->seen, compare_inodes), error);
    if (!found)
        return NULL;
    (*found)->visits++;
    (*found)->is_included |= fatinspect_path_is_included(listing->options, path);
    return *found;
}

static bool add_failure(struct walk *walk, const char *path, int number, fatinspect_error **error)
{
    struct listed failed = {path, MIN(walk->inner_at, strlen(path)), .failure = number};
    return PUSH(walk->listing->files, failed, error);
}

static bool warn(struct listing *listing, const char *path, const char *why,
                 fatinspect_error **error)
{
    const char *line =
        fatinspect_arena_printf(&listing->arena, error, "%s: skipped, %s", path, why);
    return line && PUSH(listing->warnings, line, error);
}

static int compare_backwards(const void *a, const void *b)
{
    return fatinspect_compare_strings(b, a);
}

/* `paths` is a stack, so the entries go on it last first. */
static bool push_entries(struct walk *walk, const char *path, fatinspect_error **error)
{
    DIR *folder = opendir(path);
    if (!folder)
        return add_failure(walk, path, errno, error);
    size_t first = walk->paths.count;
    bool ok = true;
    for (const struct dirent *entry; ok && (errno = 0, entry = readdir(folder));) {
        if (equal(entry->d_name, ".") || equal(entry->d_name, ".."))
            continue;
        const char *inner = fatinspect_arena_printf(&walk->listing->arena, error, "%s%s%s", path,
                                                    ends_with(path, "/") ? "" : "/", entry->d_name);
        ok = inner && PUSH(walk->paths, inner, error);
    }
    ok = ok && (!errno || add_failure(walk, path, errno, error));
    closedir(folder);
    if (walk->paths.count > first)
        qsort(walk->paths.items + first, walk->paths.count - first, sizeof(const char *),
              compare_backwards);
    return ok;
}

/* CMake's probes of the compiler lie there, and objects that are judged once they are linked. */
static bool skip_cmake_folder(struct walk *walk, const char *path, fatinspect_error **error)
{
    bool is_first = !walk->met_cmake;
    walk->met_cmake = true;
    return !is_first ||
           warn(walk->listing, path,
                "like any other CMakeFiles, which holds CMake's own files; name it to read it",
                error);
}

static bool visit(struct walk *walk, const char *path, bool follow, fatinspect_error **error)
{
    struct listing *listing = walk->listing;
    struct stat status;
    if (fatinspect_path_is_excluded(listing->options, path, walk->above)) {
        listing->excluded++;
        return true;
    }
    if ((follow ? stat(path, &status) : lstat(path, &status)) != 0)
        return follow && (errno == ENOENT || errno == ELOOP || errno == ENOTDIR)
                   ? warn(listing, path, "a link that leads nowhere", error)
                   : add_failure(walk, path, errno, error);
    if (S_ISLNK(status.st_mode))
        return PUSH(walk->links, path, error);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return warn(listing, path, "not a regular file", error);

    if (S_ISDIR(status.st_mode) && strlen(path) > walk->inner_at &&
        equal(base_name(path), "CMakeFiles"))
        return skip_cmake_folder(walk, path, error);

    const struct inode *inode = count_visit(listing, path, &status, error);
    if (!inode)
        return false;
    struct listed file = {path,
                          walk->inner_at,
                          walk->above,
                          &inode->is_included,
                          (uint64_t)status.st_size,
                          .folder = walk->kind};
    if (!S_ISDIR(status.st_mode))
        return inode->visits > 1 || PUSH(listing->files, file, error);
    /* An include pattern may match a folder's files only under another of its names. */
    unsigned most_visits = has_patterns(listing->options->include) ? MOST_FOLDER_NAMES : 1;
    return inode->visits > most_visits || push_entries(walk, path, error);
}

static bool has_several(const char *path, const char *inner_folder, const char *ending)
{
    char joined[PATH_MAX];
    struct text text = text_in(joined, sizeof joined);
    fatinspect_text_add(&text, "%s/%s", path, inner_folder);
    DIR *folder = opendir(joined);
    size_t count = 0;
    for (const struct dirent *entry; folder && count < 2 && (entry = readdir(folder));)
        count += ends_with(entry->d_name, ending);
    if (folder)
        closedir(folder);
    return count > 1;
}

static enum folder_kind kind_of(const char *path)
{
    if (has_several(path, "conda-meta", ".json"))
        return CONDA_PACKAGES;
    return has_several(path, ".", ".dist-info") ? PYTHON_PACKAGES : ONE_PACKAGE;
}

static bool add_folder(struct listing *listing, const char *path, size_t above,
                       fatinspect_error **error)
{
    struct walk walk = {listing, strlen(path) + !ends_with(path, "/"), above, kind_of(path)};
    size_t first = listing->files.count;
    bool ok = visit(&walk, path, true, error);
    for (size_t link = 0; ok && (walk.paths.count || link < walk.links.count);)
        ok = walk.paths.count ? visit(&walk, walk.paths.items[--walk.paths.count], false, error)
                              : visit(&walk, walk.links.items[link++], true, error);
    free(walk.paths.items);
    free(walk.links.items);
    if (listing->files.count > first)
        qsort(listing->files.items + first, listing->files.count - first, sizeof(struct listed),
              fatinspect_compare_strings); /* each starts with its path */
    return ok;
}

static size_t length_of_folders_above(const char *path)
{
    size_t end = strlen(path);
    while (end && path[end - 1] == '/')
        end--;
    while (end && path[end - 1] != '/')
        end--;
    return end;
}

bool fatinspect_listing_add(struct listing *listing, const char *path, fatinspect_error **error)
{
    path = fatinspect_arena_copy(&listing->arena, path, error);
    if (!path)
        return false;
    struct listed file = {path, (size_t)(base_name(path) - path), length_of_folders_above(path),
                          .named = true};
    struct stat status;
    if (stat(path, &status) != 0) {
        file.failure = errno;
        return PUSH(listing->files, file, error);
    }
    if (fatinspect_path_is_excluded(listing->options, path, file.above)) {
        listing->excluded++;
        return warn(listing, path, "since an exclude pattern matches it", error);
    }
    if (S_ISDIR(status.st_mode))
        return add_folder(listing, path, file.above, error);
    const struct inode *inode = count_visit(listing, path, &status, error);
    if (!inode)
        return false;
    file.is_included = &inode->is_included;
    file.size = (uint64_t)status.st_size;
    return inode->visits > 1 || PUSH(listing->files, file, error);
}

void fatinspect_listing_release(struct listing *listing)
{
    tdestroy(listing->seen, fatinspect_arena_keep);
    free(listing->files.items);
    free(listing->warnings.items);
    fatinspect_arena_release(&listing->arena);
}
