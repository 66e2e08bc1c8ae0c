#include "tree/folder.h"

#include "core/base/map.h"
#include "tree/container/marker.h"
#include "tree/container/open.h"
#include "tree/expected.h"
#include "tree/pattern.h"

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
    struct root top;  /* has a name if the folder is an unpacked container */
    struct path real; /* what reachable() gave last */
    bool met_cmake, follows_links;
    struct map images; /* the folders that are images or lie in one: 1 + the index of that image */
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
    (*found)->is_included |= fatinspect_inclusion_try(listing->inclusion, path);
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

/* The path to ask the listing's root for. Empty if there is no such file. */
static const char *reachable(struct walk *walk, const char *path, bool follow)
{
    if (!walk->top.name || !walk->follows_links)
        return path_in_root(walk->listing, path);
    const char *inner = path + strlen(walk->top.name);
    struct path real =
        fatinspect_root_resolve(&walk->top, follow ? inner : fatinspect_path_folder(inner).s);
    walk->real = *real.s ? fatinspect_path("%s%s%s", walk->top.name, real.s,
                                           follow ? "" : strrchr(inner, '/'))
                         : real;
    return walk->real.s;
}

/* A container has many links to what is mounted later or was left out, and devices. */
static bool skip_oddity(const struct walk *walk, const char *path, const char *why,
                        fatinspect_error **error)
{
    return ((walk->listing->root || walk->top.name) &&
            !expects_binary(fatinspect_expected_by_name(path))) ||
           warn(walk->listing, path, why, error);
}

static struct path without_last_slashes(const char *path)
{
    struct path result = fatinspect_path("%s", path);
    for (size_t end = strlen(result.s); end > 1 && result.s[end - 1] == '/'; end--)
        result.s[end - 1] = '\0';
    return result;
}

/* The image that a file or folder lies in, or NULL. */
static struct listed *image_around(const struct walk *walk, const char *path)
{
    const size_t *index = walk->images.tree
                              ? fatinspect_map_find(&walk->images, fatinspect_path_folder(path).s)
                              : NULL;
    return index ? &walk->listing->files.items[*index] : NULL;
}

static bool is_image(const struct walk *walk, const char *path, const struct folder *folder)
{
    FOR_EACH (entry, folder->entries)
        if (fatinspect_may_mark_image(entry->name))
            return fatinspect_is_image_folder(walk->listing->root,
                                              path_in_root(walk->listing, path));
    return false;
}

/* Lists a folder that is an image, and remembers that its files are parts of that. */
static bool note_image(struct walk *walk, struct listed it, const struct folder *folder,
                       fatinspect_error **error)
{
    struct listing *listing = walk->listing;
    const struct listed *around = image_around(walk, it.path);
    it.is_image = is_image(walk, it.path, folder);
    if (!it.is_image && !around)
        return true;
    size_t *index = fatinspect_arena_alloc(&listing->arena, 1, sizeof *index, error);
    it.path = fatinspect_arena_copy(&listing->arena, without_last_slashes(it.path).s, error);
    void **slot = index && it.path ? fatinspect_map_slot(&walk->images, it.path, error) : NULL;
    if (!slot)
        return false;
    *index = it.is_image ? listing->files.count : (size_t)(around - listing->files.items);
    *slot = index;
    it.named = strlen(it.path) < it.inner_at;
    it.inner_at = it.named ? it.above : it.inner_at;
    return !it.is_image || PUSH(listing->files, it, error);
}

/* `paths` is a stack, so the entries go on it last first. */
static bool push_entries(struct walk *walk, struct listed it, fatinspect_error **error)
{
    struct listing *listing = walk->listing;
    struct folder folder;
    bool ok = fatinspect_root_list(listing->root, reachable(walk, it.path, true), &folder, error) &&
              (!folder.failure || add_failure(walk, it.path, folder.failure, error)) &&
              note_image(walk, it, &folder, error);
    for (size_t i = folder.entries.count; ok && i--;) {
        const char *inner = fatinspect_arena_printf(&listing->arena, error, "%s%s%s", it.path,
                                                    ends_with(it.path, "/") ? "" : "/",
                                                    folder.entries.items[i].name);
        ok = inner && PUSH(walk->paths, inner, error);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

/* What is put beside the parts of an image is read too, if its name says that it is code. */
static bool add_file(struct walk *walk, struct listed file, fatinspect_error **error)
{
    struct listed *image = image_around(walk, file.path);
    enum expected expected = fatinspect_expected_by_name(file.path);
    if (!image || expects_binary(expected) || expected == EXPECT_PACKAGE)
        return PUSH(walk->listing->files, file, error);
    image->size += file.size;
    return true;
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
    if (listing->is_left_out && listing->is_left_out(path, listing->data))
        return true;
    if (fatinspect_path_is_excluded(listing->options, path, walk->above)) {
        listing->excluded++;
        return true;
    }
    const char *real = reachable(walk, path, follow);
    if (!(follow ? fatinspect_root_stat : fatinspect_root_lstat)(listing->root, real, &status))
        return follow && (errno == ENOENT || errno == ELOOP || errno == ENOTDIR)
                   ? skip_oddity(walk, path,
                                 walk->top.name ? "a broken link within this container"
                                                : "a broken link",
                                 error)
                   : add_failure(walk, path, errno, error);
    if (S_ISLNK(status.st_mode)) /* none leads out of an image */
        return image_around(walk, path) || PUSH(walk->links, path, error);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return skip_oddity(walk, path, "not a regular file", error);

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
                          S_ISDIR(status.st_mode) ? 0 : (uint64_t)status.st_size,
                          .folder = walk->kind};
    if (walk->top.name && walk->follows_links &&
        !(file.real = fatinspect_arena_copy(&listing->arena, real, error)))
        return false;
    if (!S_ISDIR(status.st_mode))
        return inode->visits > 1 || add_file(walk, file, error);
    /* An include pattern may match a folder's files only under another of its names. */
    unsigned most_visits = has_patterns(listing->options->include) ? MOST_FOLDER_NAMES : 1;
    return inode->visits > most_visits || push_entries(walk, file, error);
}

static bool has_several(const struct listing *listing, const char *path, const char *inner_folder,
                        const char *ending)
{
    struct path joined = fatinspect_path("%s/%s", path_in_root(listing, path), inner_folder);
    struct folder folder;
    size_t count = 0;
    fatinspect_root_list(listing->root, joined.s, &folder, NULL);
    FOR_EACH (entry, folder.entries)
        count += ends_with(entry->name, ending);
    fatinspect_folder_release(&folder);
    return count > 1;
}

static enum folder_kind kind_of(const struct listing *listing, const char *path)
{
    if (has_several(listing, path, "conda-meta", ".json"))
        return CONDA_PACKAGES;
    return has_several(listing, path, ".", ".dist-info") ? PYTHON_PACKAGES : ONE_PACKAGE;
}

static bool add_folder(struct listing *listing, const char *path, size_t above,
                       fatinspect_error **error)
{
    struct walk walk = {listing, strlen(path) + !ends_with(path, "/"), above,
                        kind_of(listing, path)};
    struct path top = without_last_slashes(path);
    walk.top.name = !listing->root && fatinspect_is_unpacked_container(path) ? top.s : NULL;
    size_t first = listing->files.count;
    bool ok = visit(&walk, path, true, error);
    for (size_t link = 0; ok && (walk.paths.count || link < walk.links.count);) {
        walk.follows_links |= !walk.paths.count;
        ok = walk.paths.count ? visit(&walk, walk.paths.items[--walk.paths.count], false, error)
                              : visit(&walk, walk.links.items[link++], true, error);
    }
    free(walk.paths.items);
    free(walk.links.items);
    fatinspect_map_release(&walk.images);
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

bool fatinspect_listing_add_root(struct listing *listing, size_t above, fatinspect_error **error)
{
    const char *top = fatinspect_arena_printf(&listing->arena, error, "%s/", listing->root->name);
    return top && add_folder(listing, top, above, error);
}

/* For a path that is not there as it stands. */
static bool add_named_image(struct listing *listing, struct listed file, fatinspect_error **error)
{
    static const bool is_included[] = {false, true};
    struct path holder;
    struct stat status;
    const char *name = fatinspect_split_image_name(file.path, &holder, &status);
    if (name && (!S_ISDIR(status.st_mode) || fatinspect_is_image_folder(OUR_ROOT, holder.s))) {
        size_t above = length_of_folders_above(holder.s);
        file =
            (struct listed){file.path,
                            above,
                            above,
                            &is_included[fatinspect_inclusion_try(listing->inclusion, file.path)],
                            (uint64_t)status.st_size,
                            .named = true,
                            .is_image = S_ISDIR(status.st_mode),
                            .image = name};
    }
    return PUSH(listing->files, file, error);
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
        return add_named_image(listing, file, error);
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
