/*
 * Lists the folders and files of a SquashFS. libsquashfs would allocate any size that an inode
 * claims, so this file reads each field of an inode itself, and applies our limits.
 */
#include "core/base/map.h"
#include "tree/container/container.h"
#include "tree/container/squashfs_blocks.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#define NO_FRAGMENT UINT32_MAX

struct pending_folder {
    struct tree_node *node;
    uint32_t block, offset, size; /* of its listing */
};

struct reading {
    struct squashfs *squashfs;
    const struct libsquashfs *lib;
    struct file_tree *tree;
    const struct progress *progress;
    sqfs_meta_reader_t *inodes, *listings;
    sqfs_frag_table_t *fragments;
    struct map seen; /* the file of each inode so far */
    ARRAY(struct pending_folder) folders;
    fatinspect_error **error;
};

static bool check(const struct reading *reading, int result)
{
    return fatinspect_squashfs_check(reading->squashfs, result, reading->error);
}

static bool take(const struct reading *reading, void *field, size_t size)
{
    return check(reading, reading->lib->meta_reader_read(reading->inodes, field, size));
}

static bool read_blocks(const struct reading *reading, const sqfs_inode_file_ext_t *inode,
                        struct squashed_block *blocks, size_t count)
{
    uint64_t offset = le64toh(inode->blocks_start);
    uint32_t fragment_index = le32toh(inode->fragment_idx);
    bool shares_end = fragment_index != NO_FRAGMENT &&
                      le64toh(inode->file_size) % reading->squashfs->super.block_size;
    for (size_t i = 0; i < count - shares_end; i++) {
        uint32_t size;
        if (!take(reading, &size, sizeof size))
            return false;
        blocks[i] = (struct squashed_block){offset, le32toh(size)};
        offset += SQFS_ON_DISK_BLOCK_SIZE(blocks[i].size);
    }
    sqfs_fragment_t fragment;
    if (!shares_end)
        return true;
    if (!check(reading,
               reading->lib->frag_table_lookup(reading->fragments, fragment_index, &fragment)))
        return false;
    blocks[count - 1] = (struct squashed_block){fragment.start_offset, fragment.size,
                                                le32toh(inode->fragment_offset)};
    return true;
}

static struct stored_file *read_regular(const struct reading *reading, bool is_extended)
{
    sqfs_inode_file_t basic;
    sqfs_inode_file_ext_t inode;
    if (!(is_extended ? take(reading, &inode, sizeof inode) : take(reading, &basic, sizeof basic)))
        return NULL;
    if (!is_extended)
        inode = (sqfs_inode_file_ext_t){
            htole64(le32toh(basic.blocks_start)), htole64(le32toh(basic.file_size)),
            .fragment_idx = basic.fragment_index, .fragment_offset = basic.fragment_offset};
    struct unpacking *unpacking = reading->tree->unpacking;
    uint64_t limit = unpacking->options->max_total_size;
    uint64_t size = le64toh(inode.file_size);
    unpacking->bytes += MIN(size, limit);
    if (size > limit || unpacking->bytes > limit) {
        unpacking->exhausted = true;
        (void)OVER_LIMIT(reading->error, "the unpacked size", "max-total-size", limit);
        return NULL;
    }
    uint32_t block_size = reading->squashfs->super.block_size;
    size_t count = (size_t)(size / block_size + (size % block_size != 0));
    struct squashed_file *file =
        fatinspect_count_member(unpacking, count * sizeof *file->blocks, reading->error)
            ? fatinspect_squashed_file_new(reading->squashfs, count, reading->error)
            : NULL;
    if (!file || !read_blocks(reading, &inode, file->blocks, count))
        return NULL;
    file->stored.mode = S_IFREG;
    file->stored.size = size;
    return &file->stored;
}

static bool read_link(const struct reading *reading, struct stored_file *file)
{
    sqfs_inode_slink_t inode;
    char target[PATH_MAX];
    if (!take(reading, &inode, sizeof inode))
        return false;
    size_t size = le32toh(inode.target_size);
    if (!size || size >= sizeof target)
        return DAMAGED(reading->error, NO_OFFSET, "a link in it has a target of %zu bytes", size);
    file->mode = S_IFLNK;
    return take(reading, target, size) &&
           fatinspect_count_member(reading->tree->unpacking, size, reading->error) &&
           (file->target =
                fatinspect_arena_string(&reading->tree->arena, target, size, reading->error));
}

static bool read_folder(const struct reading *reading, bool is_extended,
                        struct pending_folder *folder)
{
    sqfs_inode_dir_t basic = {0};
    sqfs_inode_dir_ext_t extended = {0};
    bool ok = is_extended ? take(reading, &extended, sizeof extended)
                          : take(reading, &basic, sizeof basic);
    folder->block = le32toh(is_extended ? extended.start_block : basic.start_block);
    folder->offset = le16toh(is_extended ? extended.offset : basic.offset);
    folder->size = is_extended ? le32toh(extended.size) : le16toh(basic.size);
    return ok;
}

/* For a folder, it sets the place of its listing too. */
static struct stored_file *read_inode(const struct reading *reading, uint64_t block, size_t offset,
                                      struct pending_folder *folder)
{
    sqfs_inode_t inode;
    uint64_t table = reading->squashfs->super.inode_table_start;
    if (!check(reading, reading->lib->meta_reader_seek(reading->inodes, table + block, offset)) ||
        !take(reading, &inode, sizeof inode))
        return NULL;
    unsigned type = le16toh(inode.type);
    if (type == SQFS_INODE_DIR || type == SQFS_INODE_EXT_DIR)
        return read_folder(reading, type == SQFS_INODE_EXT_DIR, folder) ? &reading->tree->folder
                                                                        : NULL;
    bool is_regular = type == SQFS_INODE_FILE || type == SQFS_INODE_EXT_FILE;
    if (!check(reading, !type || type > SQFS_INODE_EXT_SOCKET))
        return NULL;
    struct stored_file *file =
        is_regular ? read_regular(reading, type == SQFS_INODE_EXT_FILE)
                   : fatinspect_arena_alloc(&reading->tree->arena, 1, sizeof *file, reading->error);
    if (!file ||
        ((type == SQFS_INODE_SLINK || type == SQFS_INODE_EXT_SLINK) && !read_link(reading, file)))
        return NULL;
    file->mode = (file->mode ? file->mode : S_IFIFO) | (le16toh(inode.mode) & ACCESSPERMS);
    return file;
}

static bool add_entry(struct reading *reading, struct tree_node *parent, uint32_t block,
                      const sqfs_dir_entry_t *entry)
{
    const char *name = (const char *)entry->name;
    if (strlen(name) != entry->size + 1U || entry->size > NAME_MAX || strchr(name, '/') ||
        equal(name, ".") || equal(name, ".."))
        return DAMAGED(reading->error, NO_OFFSET, "'%.200s' is not a valid name for a file in it",
                       name);
    char key[sizeof "ffffffff ffff"];
    snprintf(key, sizeof key, "%x %x", block, entry->offset);
    void **seen = fatinspect_map_slot(&reading->seen, key, reading->error);
    struct pending_folder folder = {NULL};
    if (!seen || !fatinspect_count_member(reading->tree->unpacking, 0, reading->error))
        return false;
    if (*seen == &reading->tree->folder)
        return DAMAGED(reading->error, NO_OFFSET, "its folder '%.200s' has another name too", name);
    if (!*seen && !(*seen = read_inode(reading, block, entry->offset, &folder)))
        return false;
    folder.node = fatinspect_file_tree_put(reading->tree, parent, name, *seen, reading->error);
    return folder.node &&
           (*seen != &reading->tree->folder || PUSH(reading->folders, folder, reading->error));
}

/* A listing is runs of entries, each after a header. Its size counts 3 bytes that are not there. */
static bool list_folder(struct reading *reading, struct pending_folder folder)
{
    const struct libsquashfs *lib = reading->lib;
    uint64_t table = reading->squashfs->super.directory_table_start;
    int64_t left = (int64_t)folder.size - 3;
    bool ok = left <= 0 ||
              check(reading,
                    lib->meta_reader_seek(reading->listings, table + folder.block, folder.offset));
    for (sqfs_dir_header_t header; ok && left > 0;) {
        ok = check(reading, lib->meta_reader_read_dir_header(reading->listings, &header));
        left -= (int64_t)sizeof header;
        for (size_t i = 0; ok && i <= header.count; i++) {
            sqfs_dir_entry_t *entry = NULL;
            ok = check(reading, lib->meta_reader_read_dir_ent(reading->listings, &entry)) &&
                 add_entry(reading, folder.node, header.start_block, entry);
            left -= ok ? (int64_t)sizeof *entry + entry->size + 1 : 0;
            free(entry);
        }
    }
    return ok;
}

static bool read_tree(struct reading *reading, sqfs_compressor_t *compressor)
{
    const struct libsquashfs *lib = reading->lib;
    sqfs_file_t *file = &reading->squashfs->file;
    const sqfs_super_t *super = &reading->squashfs->super;
    struct pending_folder top = {&reading->tree->top};
    const struct stored_file *top_file;
    reading->inodes = lib->meta_reader_create(file, compressor, super->inode_table_start,
                                              super->directory_table_start);
    reading->listings =
        lib->meta_reader_create(file, compressor, super->directory_table_start, super->bytes_used);
    reading->fragments = lib->frag_table_create(0);
    if (!reading->inodes || !reading->listings || !reading->fragments)
        return allocated(NULL, reading->error);
    if (!fatinspect_count_member(reading->tree->unpacking,
                                 super->fragment_entry_count * sizeof(sqfs_fragment_t),
                                 reading->error) ||
        !check(reading, lib->frag_table_read(reading->fragments, file, super, compressor)) ||
        !(top_file = read_inode(reading, super->root_inode_ref >> 16,
                                super->root_inode_ref & UINT16_MAX, &top)) ||
        !check(reading, !S_ISDIR(top_file->mode)) || !PUSH(reading->folders, top, reading->error))
        return false;
    while (reading->folders.count)
        if (!fatinspect_progress_may_go_on(reading->progress, reading->error) ||
            !list_folder(reading, reading->folders.items[--reading->folders.count]))
            return false;
    return true;
}

bool fatinspect_container_read_squashfs(struct container *container, const struct source *source,
                                        fatinspect_error **error)
{
    container->kind = CONTAINER_SQUASHFS;
    if (!fatinspect_squashfs_open(source, &container->squashfs, error))
        return false;
    struct reading reading = {container->squashfs, container->squashfs->lib, &container->tree,
                              container->request.progress, .error = error};
    sqfs_compressor_t *compressor = fatinspect_squashfs_compressor(reading.squashfs, error);
    bool ok = compressor && read_tree(&reading, compressor);
    sqfs_destroy(reading.inodes);
    sqfs_destroy(reading.listings);
    sqfs_destroy(reading.fragments);
    sqfs_destroy(compressor);
    fatinspect_map_release(&reading.seen);
    free(reading.folders.items);
    return ok;
}
