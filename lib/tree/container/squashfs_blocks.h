/* An open SquashFS and the blocks of its files. libsquashfs is loaded when it is needed. */
#pragma once

#include "core/base/optional_library.h"
#include "tree/container/container.h"

#include <sqfs/block.h>
#include <sqfs/compressor.h>
#include <sqfs/dir.h>
#include <sqfs/frag_table.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_reader.h>
#include <sqfs/super.h>

/* clang-format off */
#define SQUASHFS_FUNCTIONS(X)                                                                      \
    X(super_read) X(compressor_config_init) X(compressor_create) X(compressor_name_from_id)        \
    X(meta_reader_create) X(meta_reader_seek) X(meta_reader_read) X(meta_reader_read_dir_header)   \
    X(meta_reader_read_dir_ent) X(frag_table_create) X(frag_table_read) X(frag_table_lookup)
/* clang-format on */

#define DECLARE_SQUASHFS(name) POINTER_TO(sqfs_##name, name)
struct libsquashfs {
    SQUASHFS_FUNCTIONS(DECLARE_SQUASHFS)
};

struct squashfs {
    sqfs_file_t file; /* how libsquashfs reads `source`, while the tree is built */
    fatinspect_error *read_error;
    const struct libsquashfs *lib;
    struct source source;
    int owned_fd; /* or -1 */
    sqfs_super_t super;
    struct store store;
    pthread_mutex_t lock;
    struct expander *idle; /* under the lock; the one that was used last comes first */
    struct arena arena;
};

struct squashed_block {
    uint64_t offset;
    uint32_t size; /* as it is stored, with libsquashfs's flag */
    /* Expanded bytes before the file's own, in a block that the ends of files share. */
    uint32_t skip;
};

struct squashed_file {
    struct stored_file stored;
    struct packed_file packed;
    struct squashfs *squashfs;
    struct squashed_block blocks[];
};

/* Reads the superblock. The source's descriptor need not stay open. */
bool fatinspect_squashfs_open(const struct source *source, struct squashfs **squashfs,
                              fatinspect_error **error);
sqfs_compressor_t *fatinspect_squashfs_compressor(const struct squashfs *squashfs,
                                                  fatinspect_error **error);
/* Turns what a function of libsquashfs returned into an error, unless it is 0. */
bool fatinspect_squashfs_check(struct squashfs *squashfs, int result, fatinspect_error **error);
/* The caller fills in its blocks. */
struct squashed_file *fatinspect_squashed_file_new(struct squashfs *squashfs, size_t block_count,
                                                   fatinspect_error **error);
