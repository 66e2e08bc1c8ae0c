#include "tree/file_tree.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum {
    MOST_LINKS = 40,   /* in one path, as many as Linux follows */
    MOST_STEPS = 1024, /* names in one path, with those in its links */
    BYTES_PER_MEMBER = 512
};

void fatinspect_file_tree_start(struct file_tree *tree, struct unpacking *unpacking)
{
    *tree = (struct file_tree){.folder = {S_IFDIR | 0755}, .unpacking = unpacking};
    tree->top = (struct tree_node){"", .file = &tree->folder};
}

void fatinspect_file_tree_release(struct file_tree *tree)
{
    tdestroy(tree->by_name, fatinspect_arena_keep);
    free(tree->removals.items);
    fatinspect_arena_release(&tree->arena);
    fatinspect_file_tree_start(tree, tree->unpacking);
}

bool fatinspect_count_member(struct unpacking *unpacking, size_t size, fatinspect_error **error)
{
    uint64_t limit = unpacking->options->max_entries;
    unpacking->members += 1 + size / BYTES_PER_MEMBER;
    if (unpacking->members <= limit)
        return true;
    unpacking->exhausted = true;
    return OVER_LIMIT(error, "the number of members", "max-entries", limit);
}

static bool too_long(fatinspect_error **error)
{
    return FAIL(error, FATINSPECT_UNSUPPORTED, "a path in it is longer than Linux allows");
}

bool fatinspect_tree_entry_of(const struct member *member, struct store *store,
                              struct unpacking *unpacking, struct arena *brief,
                              struct arena *lasting, struct tree_entry *entry,
                              fatinspect_error **error)
{
    const char *target = member->link_target ? member->link_target : "";
    *entry = (struct tree_entry){NULL};
    if (strlen(member->name) >= PATH_MAX || strlen(target) >= PATH_MAX)
        return too_long(error);
    if (!fatinspect_count_member(unpacking, strlen(member->name) + strlen(target), error) ||
        !(entry->path = fatinspect_arena_copy(brief, member->name, error)))
        return false;
    if (member->is_hard_link)
        return (entry->linked_path = fatinspect_arena_copy(brief, target, error)) != NULL;
    if (!(entry->file = fatinspect_arena_alloc(lasting, 1, sizeof *entry->file, error)))
        return false;
    mode_t type = member->contents        ? S_IFREG
                  : *target               ? S_IFLNK
                  : S_ISDIR(member->mode) ? S_IFDIR
                                          : S_IFIFO; /* as good as any other special file */
    *entry->file = (struct stored_file){type | (member->mode & ACCESSPERMS),
                                        .size = member->contents ? member->size : 0, .store = store,
                                        .fd = -1, .offset = member->offset};
    return type != S_IFLNK || (entry->file->target = fatinspect_arena_copy(lasting, target, error));
}

static int compare_nodes(const void *first, const void *second)
{
    const struct tree_node *a = first;
    const struct tree_node *b = second;
    return a->parent_id != b->parent_id ? ORDER(a->parent_id, b->parent_id)
                                        : strcmp(a->name, b->name);
}

/* It may be one that is gone. */
static struct tree_node *child_of(const struct file_tree *tree, const struct tree_node *folder,
                                  const char *name)
{
    struct tree_node key = {name, .parent_id = folder->id};
    struct tree_node **found = tfind(&key, &tree->by_name, compare_nodes);
    return found ? *found : NULL;
}

static bool is_folder(const struct tree_node *node)
{
    return node && node->file && S_ISDIR(node->file->mode);
}

static uint16_t layer_number(const struct file_tree *tree)
{
    return (uint16_t)(tree->layer ? tree->layer->number : 0);
}

static bool remove_node(struct file_tree *tree, struct tree_node *node, fatinspect_error **error)
{
    for (struct tree_node *child = node->children; child; child = child->next)
        if (!remove_node(tree, child, error))
            return false;
    struct removal removal = {node, node->file, tree->layer};
    node->id = ++tree->last_id;
    node->file = NULL;
    node->children = NULL;
    return !removal.file || !S_ISREG(removal.file->mode) || --removal.file->name_count ||
           !tree->layer || PUSH(tree->removals, removal, error);
}

/* A whiteout hides what earlier layers put at a path, and never what its own layer does. */
static bool white_out(struct file_tree *tree, struct tree_node *node, fatinspect_error **error)
{
    if (node->written_in != layer_number(tree))
        return remove_node(tree, node, error);
    if (node->cleared_in == layer_number(tree))
        return true;
    node->cleared_in = layer_number(tree);
    for (struct tree_node *child = node->children; child; child = child->next)
        if (!white_out(tree, child, error))
            return false;
    return true;
}

static void mark_written(const struct file_tree *tree, struct tree_node *node)
{
    for (; node; node = node->parent)
        node->written_in = layer_number(tree);
}

static struct tree_node *add_node(struct file_tree *tree, struct tree_node *folder,
                                  const char *name, fatinspect_error **error)
{
    size_t length = folder->path_length + 1 + strlen(name);
    struct tree_node *node = length < PATH_MAX || too_long(error)
                                 ? fatinspect_arena_alloc(&tree->arena, 1, sizeof *node, error)
                                 : NULL;
    if (!node || !(name = fatinspect_arena_copy(&tree->arena, name, error)))
        return NULL;
    *node = (struct tree_node){name,
                               ++tree->last_id,
                               folder->id,
                               .parent = folder,
                               .next = folder->children,
                               .path_length = (uint16_t)length};
    if (!allocated(tsearch(node, &tree->by_name, compare_nodes), error))
        return NULL;
    return folder->children = node;
}

struct tree_node *fatinspect_file_tree_put(struct file_tree *tree, struct tree_node *folder,
                                           const char *name, struct stored_file *file,
                                           fatinspect_error **error)
{
    struct tree_node *node = child_of(tree, folder, name);
    if (!node && !(node = add_node(tree, folder, name, error)))
        return NULL;
    bool folders_merge = is_folder(node) && S_ISDIR(file->mode);
    file->name_count++; /* first, since it may be put in its own place */
    if (!folders_merge && !remove_node(tree, node, error))
        return NULL;
    node->file = file;
    mark_written(tree, node);
    return node;
}

struct descent {
    const struct file_tree *tree;
    struct file_tree *growing; /* the same, if missing folders are to be made; else NULL */
    fatinspect_error **error;  /* for that */
    unsigned links, steps;
};

static struct tree_node *no_node(int failure)
{
    errno = failure;
    return NULL;
}

static struct tree_node *descend(struct descent *descent, struct tree_node *at, const char *path,
                                 bool follow_last_link);

static struct tree_node *step(struct descent *descent, struct tree_node *folder, const char *name,
                              bool follow_link)
{
    struct file_tree *growing = descent->growing;
    if (equal(name, "."))
        return folder;
    if (equal(name, ".."))
        return folder->parent ? folder->parent : folder;
    struct tree_node *node = child_of(descent->tree, folder, name);
    if (node && node->file && node->file->target && follow_link)
        return ++descent->links > MOST_LINKS ? no_node(ELOOP)
                                             : descend(descent, folder, node->file->target, true);
    if (growing && !is_folder(node))
        return fatinspect_count_member(growing->unpacking, 0, descent->error)
                   ? fatinspect_file_tree_put(growing, folder, name, &growing->folder,
                                              descent->error)
                   : NULL;
    return node && node->file ? node : no_node(ENOENT);
}

static struct tree_node *descend(struct descent *descent, struct tree_node *at, const char *path,
                                 bool follow_last_link)
{
    if (*path == '/')
        at = (struct tree_node *)&descent->tree->top;
    for (size_t length; at && *(path += strspn(path, "/")); path += length) {
        char name[NAME_MAX + 1];
        length = strcspn(path, "/");
        if (!is_folder(at))
            return no_node(ENOTDIR);
        if (length > NAME_MAX || ++descent->steps > MOST_STEPS)
            return no_node(ENAMETOOLONG);
        memcpy(name, path, length);
        name[length] = '\0';
        at = step(descent, at, name, follow_last_link || path[length]);
    }
    return at;
}

const struct tree_node *fatinspect_file_tree_find(const struct file_tree *tree, const char *path,
                                                  bool follow_last_link)
{
    return *path ? descend(&(struct descent){tree}, (struct tree_node *)&tree->top, path,
                           follow_last_link)
                 : no_node(ENOENT);
}

static bool apply_whiteout(struct file_tree *tree, const char *folder_path, const char *name,
                           fatinspect_error **error)
{
    struct tree_node *node = descend(&(struct descent){tree}, &tree->top, folder_path, true);
    if (is_folder(node) && equal(name, OPAQUE_WHITEOUT))
        mark_written(tree, node);
    else
        node = is_folder(node) ? child_of(tree, node, name + strlen(WHITEOUT)) : NULL;
    return !node || white_out(tree, node, error);
}

bool fatinspect_file_tree_apply(struct file_tree *tree, const struct tree_entry *entry,
                                fatinspect_error **error)
{
    struct path path = fatinspect_path_clean(entry->path);
    struct path folder_path = fatinspect_path_folder(path.s);
    const char *name = base_name(path.s);
    if (tree->layer && starts_with(name, WHITEOUT))
        return apply_whiteout(tree, folder_path.s, name, error);
    struct stored_file *file = entry->file;
    if (!file) {
        const struct tree_node *linked =
            fatinspect_file_tree_find(tree, fatinspect_path_clean(entry->linked_path).s, false);
        if (!linked || is_folder(linked))
            return DAMAGED(error, NO_OFFSET, "%.400s is a hard link to %.400s, which is not there",
                           entry->path, entry->linked_path);
        file = linked->file;
    }
    if (!*name)
        return true;
    if (strlen(name) > NAME_MAX)
        return too_long(error);
    fatinspect_error *cause = NULL;
    struct tree_node *folder =
        descend(&(struct descent){tree, tree, &cause}, &tree->top, folder_path.s, true);
    if (cause)
        return PASS_ON(error, cause);
    if (!folder)
        return FAIL_ERRNO(error, FATINSPECT_DAMAGED, "cannot add %.800s to its folder",
                          entry->path);
    return fatinspect_file_tree_put(tree, folder, name, file, error) != NULL;
}

struct path fatinspect_tree_node_path(const struct tree_node *node)
{
    struct path path = {"/"};
    for (; node->parent; node = node->parent) {
        path.s[node->parent->path_length] = '/';
        memcpy(path.s + node->parent->path_length + 1, node->name, strlen(node->name));
    }
    return path;
}
