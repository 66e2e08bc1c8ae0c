#include "tree/container/squashfs_blocks.h"

#include <errno.h>
#include <fcntl.h>
#include <sqfs/error.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCKS_KEPT = 8 /* or as many as there are threads that read */
};

static struct libsquashfs lib;

#define FIND(name) OPTIONAL_SYMBOL(lib, name, sqfs_##name, LINK_SQUASHFS)
static struct optional_library libsquashfs =
    OPTIONAL_LIBRARY("libsquashfs.so.1", SQUASHFS_FUNCTIONS(FIND));

/* Expands blocks for one thread at a time, and keeps the last. */
struct expander {
    struct expander *next;
    sqfs_compressor_t *compressor;
    struct squashed_block block; /* with size 0 if it holds none */
    size_t size;
    uint8_t data[]; /* room for a block as expanded, and then as stored */
};

bool fatinspect_squashfs_check(struct squashfs *squashfs, int result, fatinspect_error **error)
{
    if (result && squashfs->read_error)
        return PASS_ON(error, fatinspect_error_copy(squashfs->read_error));
    if (result == SQFS_ERROR_ALLOC)
        return allocated(NULL, error);
    return !result || DAMAGED(error, NO_OFFSET, "the tables of its SquashFS are corrupt");
}

sqfs_compressor_t *fatinspect_squashfs_compressor(const struct squashfs *squashfs,
                                                  fatinspect_error **error)
{
    sqfs_compressor_config_t config;
    sqfs_compressor_t *compressor = NULL;
    SQFS_COMPRESSOR kind = squashfs->super.compression_id;
    int result = lib.compressor_config_init(&config, kind, squashfs->super.block_size,
                                            SQFS_COMP_FLAG_UNCOMPRESS);
    result = result ? result : lib.compressor_create(&config, &compressor);
    if (result == SQFS_ERROR_UNSUPPORTED)
        fatinspect_error_set(error, FATINSPECT_UNSUPPORTED, NO_OFFSET,
                             "this libsquashfs cannot expand %s; unpack it with unsquashfs",
                             lib.compressor_name_from_id(kind));
    return result ? allocated(NULL, error) : compressor;
}

static bool holds(const struct expander *expander, const struct squashed_block *block)
{
    return expander->block.offset == block->offset && expander->block.size == block->size;
}

/* The one that holds this block; else a new one; else the one that has been idle for longest. */
static struct expander *borrow(struct squashfs *squashfs, const struct squashed_block *block,
                               fatinspect_error **error)
{
    size_t count = 1;
    pthread_mutex_lock(&squashfs->lock);
    struct expander **link = &squashfs->idle;
    for (; *link && !holds(*link, block) && (*link)->next; count++)
        link = &(*link)->next;
    struct expander *expander =
        *link && (holds(*link, block) || count >= BLOCKS_KEPT) ? *link : NULL;
    if (expander)
        *link = expander->next;
    pthread_mutex_unlock(&squashfs->lock);
    if (expander)
        return expander;
    size_t room = 2 * (size_t)squashfs->super.block_size;
    expander = allocated(calloc(1, sizeof *expander + room), error);
    if (!expander || (expander->compressor = fatinspect_squashfs_compressor(squashfs, error)))
        return expander;
    free(expander);
    return NULL;
}

static void give_back(struct squashfs *squashfs, struct expander *expander)
{
    pthread_mutex_lock(&squashfs->lock);
    expander->next = squashfs->idle;
    squashfs->idle = expander;
    pthread_mutex_unlock(&squashfs->lock);
}

static bool corrupt_block(fatinspect_error **error)
{
    return DAMAGED(error, NO_OFFSET, "a block of it in the SquashFS is corrupt");
}

static bool expand(const struct squashfs *squashfs, struct expander *expander,
                   const struct squashed_block *block, fatinspect_error **error)
{
    uint32_t room = squashfs->super.block_size;
    uint32_t size = SQFS_ON_DISK_BLOCK_SIZE(block->size);
    bool is_compressed = SQFS_IS_BLOCK_COMPRESSED(block->size);
    uint8_t *stored = expander->data + (is_compressed ? room : 0);
    expander->block.size = 0;
    if (size > room)
        return corrupt_block(error);
    if (!fatinspect_source_read(&squashfs->source, block->offset, stored, size, error))
        return false;
    sqfs_compressor_t *compressor = expander->compressor;
    int32_t result = is_compressed
                         ? compressor->do_block(compressor, stored, size, expander->data, room)
                         : (int32_t)size;
    if (result <= 0)
        return result == SQFS_ERROR_ALLOC ? allocated(NULL, error) != NULL : corrupt_block(error);
    expander->block = *block;
    expander->size = (size_t)result;
    return true;
}

static bool read_in_block(struct squashfs *squashfs, const struct squashed_block *block,
                          uint64_t offset, uint8_t *buffer, size_t size, fatinspect_error **error)
{
    if (SQFS_IS_SPARSE_BLOCK(block->size)) {
        memset(buffer, 0, size);
        return true;
    }
    struct expander *expander = borrow(squashfs, block, error);
    if (!expander)
        return false;
    bool ok = (holds(expander, block) || expand(squashfs, expander, block, error)) &&
              (range_fits(offset + block->skip, size, expander->size) || corrupt_block(error));
    if (ok)
        memcpy(buffer, expander->data + block->skip + offset, size);
    give_back(squashfs, expander);
    return ok;
}

static bool read_file(const struct packed_file *packed, uint64_t offset, uint8_t *buffer,
                      size_t size, fatinspect_error **error)
{
    const struct squashed_file *file =
        (const void *)((const char *)packed - offsetof(struct squashed_file, packed));
    uint32_t block_size = file->squashfs->super.block_size;
    for (size_t piece; size; offset += piece, buffer += piece, size -= piece) {
        piece = (size_t)MIN(size, block_size - offset % block_size);
        if (!read_in_block(file->squashfs, &file->blocks[offset / block_size], offset % block_size,
                           buffer, piece, error))
            return false;
    }
    return true;
}

static bool open_file(struct store *store, const struct stored_file *file, struct source *source,
                      fatinspect_error **error)
{
    (void)store, (void)error;
    *source = (struct source){
        SOURCE_PACKED, .packed = &((const struct squashed_file *)file)->packed, .size = file->size};
    return true;
}

struct squashed_file *fatinspect_squashed_file_new(struct squashfs *squashfs, size_t block_count,
                                                   fatinspect_error **error)
{
    struct squashed_file *file = fatinspect_arena_alloc(
        &squashfs->arena, 1, sizeof *file + block_count * sizeof *file->blocks, error);
    if (file)
        *file = (struct squashed_file){{.store = &squashfs->store}, {read_file}, squashfs};
    return file;
}

static int read_for_library(sqfs_file_t *file, sqfs_u64 offset, void *buffer, size_t size)
{
    struct squashfs *squashfs = (struct squashfs *)file;
    return fatinspect_source_read(&squashfs->source, offset, buffer, size, &squashfs->read_error)
               ? 0
               : SQFS_ERROR_IO;
}

static sqfs_u64 size_for_library(const sqfs_file_t *file)
{
    return ((const struct squashfs *)file)->source.size;
}

bool fatinspect_squashfs_open(const struct source *source, struct squashfs **squashfs,
                              fatinspect_error **error)
{
    if (fatinspect_load_library(&libsquashfs))
        return FAIL(error, FATINSPECT_UNSUPPORTED, "reading SquashFS needs libsquashfs (%s)",
                    libsquashfs.problem);
    struct squashfs *self = *squashfs = allocated(malloc(sizeof *self), error);
    if (!self)
        return false;
    *self = (struct squashfs){{.read_at = read_for_library, .get_size = size_for_library},
                              .lib = &lib,
                              .source = *source,
                              .owned_fd = -1,
                              .store = {open_file},
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    self->source.cache = NULL;
    if (source->kind == SOURCE_FILE &&
        (self->source.fd = self->owned_fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    uint8_t version[2];
    if (!fatinspect_source_read(source, offsetof(sqfs_super_t, version_major), version,
                                sizeof version, error))
        return false;
    if (u16_at((struct bytes){version, sizeof version}, 0) != SQFS_VERSION_MAJOR)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "only version 4 of SquashFS is read");
    return fatinspect_squashfs_check(self, lib.super_read(&self->super, &self->file), error) &&
           (self->super.bytes_used <= source->size ||
            DAMAGED(error, source->size, "the file is cut short"));
}

void fatinspect_squashfs_free(struct squashfs *squashfs)
{
    if (!squashfs)
        return;
    for (struct expander *next, *expander = squashfs->idle; expander; expander = next) {
        next = expander->next;
        sqfs_destroy(expander->compressor);
        free(expander);
    }
    if (squashfs->owned_fd >= 0)
        close(squashfs->owned_fd);
    fatinspect_error_free(squashfs->read_error);
    fatinspect_arena_release(&squashfs->arena);
    pthread_mutex_destroy(&squashfs->lock);
    free(squashfs);
}
