/*
 * The files of an uncompressed layer are read in place. A compressed layer is read once, and the
 * files that will be opened are copied to a spool. If any other file is opened later, the layer
 * must be read again.
 */
#include "tree/container/layer.h"

#include "tree/archive/copy.h"
#include "tree/archive/gzip.h"
#include "tree/archive/hash.h"
#include "tree/archive/read_ahead.h"
#include "tree/archive/zip_directory.h"

#include <stdlib.h>

struct layer_store {
    struct store store;
    fatinspect_layer layer;
    const struct container_request *request;
    const struct root *parts;
    const struct layer_plan *plan;
    size_t threads;
    struct opened_file blob; /* it stays open if it is not compressed */
    enum content content;    /* of the blob */
    bool is_compressed;
    pthread_mutex_t lock;
    bool was_read_again;               /* under the lock, like the `fd` and `offset` of its files */
    ARRAY(struct stored_file *) files; /* the regular ones, in order */
    struct arena file_arena;
    ARRAY(struct tree_entry) entries; /* until they are applied */
    struct arena entry_arena;
};

struct pass {
    struct layer_store *self;
    bool is_first;
    struct spool spool;
    struct buffer tail;
    size_t next_file;
};

/* ---- The members of a layer ---- */

static bool keep(struct pass *pass, struct stored_file *file, struct stream *contents,
                 fatinspect_error **error)
{
    const struct container_request *request = pass->self->request;
    uint64_t start = pass->spool.size;
    if (file->size > request->unpacking->options->max_member_size)
        return true; /* opening it says so */
    if (!fatinspect_copy_to_spool(contents, &pass->spool, file->size, pass->self->threads,
                                  request->progress, error))
        return false;
    file->size = pass->spool.size - start;
    file->offset = start;
    file->fd = pass->spool.fd;
    return true;
}

static bool look_at_file(struct pass *pass, const char *path, struct stored_file *file,
                         struct stream *contents, fatinspect_error **error)
{
    struct layer_store *self = pass->self;
    enum content content;
    struct bytes bytes;
    if (!PUSH(self->files, file, error) ||
        !fatinspect_sniff_stream(contents, &content, &bytes, error))
        return false;
    file->is_no_binary = !is_binary(content);
    if (!self->is_compressed && file->offset != NO_OFFSET)
        return true;
    file->offset = NO_OFFSET;
    if (self->request->will_open(path, content))
        return keep(pass, file, contents, error);
    if (is_binary(content) || is_bundle(content))
        return true;
    if (!fatinspect_stream_tail(contents, ZIP_TAIL_SIZE, &pass->tail, &bytes, error))
        return false;
    file->is_plain_data = !fatinspect_ends_as_zip(bytes);
    return true;
}

static bool note_member(const struct member *member, void *data, fatinspect_error **error)
{
    struct pass *pass = data;
    struct layer_store *self = pass->self;
    struct tree_entry entry;
    return fatinspect_tree_entry_of(member, &self->store, self->request->unpacking,
                                    &self->entry_arena, &self->file_arena, &entry, error) &&
           PUSH(self->entries, entry, error) &&
           (!member->contents ||
            look_at_file(pass, entry.path, entry.file, member->contents, error));
}

static bool keep_if_missing(const struct member *member, void *data, fatinspect_error **error)
{
    struct pass *pass = data;
    if (!member->contents || pass->next_file == pass->self->files.count)
        return true;
    struct stored_file *file = pass->self->files.items[pass->next_file++];
    return file->offset != NO_OFFSET || file->size != member->size ||
           keep(pass, file, member->contents, error);
}

/* ---- The bytes of a layer, with its digest verified at the end ---- */

/* Some tools end a layer right after the last file, and runtimes accept that. */
struct padded_stream {
    struct stream stream;
    struct stream *input;
    bool is_padded;
};

static bool read_padded(struct stream *stream, uint8_t *chunk, size_t *size,
                        fatinspect_error **error)
{
    enum {
        PADDING = 3 * 512 /* the rest of a block, and an end marker */
    };
    struct padded_stream *self = (struct padded_stream *)stream;
    if (!fatinspect_stream_fill(self->input, chunk, size, error))
        return false;
    if (!*size && !self->is_padded) {
        self->is_padded = true;
        *size = PADDING;
        memset(chunk, 0, PADDING);
    }
    return true;
}

static bool walk_tar(struct stream *tar, struct pass *pass, fatinspect_error **error)
{
    struct padded_stream padded = {{.read = read_padded}, tar};
    bool ok = fatinspect_walk_members(&padded.stream, LAYER_TAR, pass->self->request->unpacking,
                                      pass->is_first ? note_member : keep_if_missing, pass, error);
    fatinspect_stream_release(&padded.stream);
    return ok;
}

static bool verify(struct hash *hash, const char *expected, const char *what,
                   fatinspect_error **error)
{
    struct digest_text found = fatinspect_hash_text(hash);
    return equal(found.s, expected) ||
           DAMAGED(error, NO_OFFSET, "%s the digest %.19s, where the container image says %.19s",
                   what, found.s, expected);
}

/*
 * Whether the digest of the stored bytes is proof enough, so that the tar need not be hashed too.
 * The older format of `docker save` has no such digest.
 */
static bool stored_digest_suffices(const struct layer_store *self)
{
    const struct layer_plan *plan = self->plan;
    return plan->digest && (self->is_compressed || equal(plan->digest, plan->diff_id));
}

static bool walk_expanded(struct stream *tar, void *data, fatinspect_error **error)
{
    struct pass *pass = data;
    const struct layer_store *self = pass->self;
    struct read_ahead ahead = fatinspect_read_ahead(tar, self->threads, self->request->progress);
    struct hashing_stream hashed =
        fatinspect_hashing_stream(&ahead.stream, fatinspect_hash_start_like(self->plan->diff_id));
    bool ok = stored_digest_suffices(self)
                  ? walk_tar(&ahead.stream, pass, error)
                  : walk_tar(&hashed.stream, pass, error) &&
                        verify(&hashed.hash, self->plan->diff_id, "its tar has", error);
    fatinspect_read_ahead_release(&ahead);
    return ok;
}

static bool walk_stored(struct stream *stored, struct pass *pass, fatinspect_error **error)
{
    const struct layer_store *self = pass->self;
    struct bytes start;
    if (self->content == CONTENT_GZIP)
        return fatinspect_gunzip(stored, self->request->unpacking, walk_expanded, pass, error);
    if (self->content == CONTENT_COMPRESSED)
        return fatinspect_stream_peek(stored, SNIFF_SIZE, &start, error) &&
               fatinspect_expand(stored, self->request->unpacking, walk_expanded, pass, error);
    return stored_digest_suffices(self) ? walk_tar(stored, pass, error)
                                        : walk_expanded(stored, pass, error);
}

static bool walk_blob(struct pass *pass, fatinspect_error **error)
{
    const struct container_request *request = pass->self->request;
    const struct layer_plan *plan = pass->self->plan;
    const struct source *blob = &pass->self->blob.source;
    if (plan->size != NO_OFFSET && plan->size != blob->size)
        return DAMAGED(error, NO_OFFSET, "it has %llu bytes, where the container image says %llu",
                       (unsigned long long)blob->size, (unsigned long long)plan->size);
    struct source_stream input = fatinspect_source_stream(
        blob, pass->is_first && request->reports_progress ? request->progress : NULL);
    if (!plan->digest) {
        bool ok = walk_stored(&input.stream, pass, error);
        fatinspect_stream_release(&input.stream);
        return ok;
    }
    fatinspect_error *cause = NULL;
    struct hashing_stream hashed =
        fatinspect_hashing_stream(&input.stream, fatinspect_hash_start_like(plan->digest));
    struct read_ahead ahead =
        fatinspect_read_ahead(&hashed.stream, pass->self->threads, request->progress);
    walk_stored(&ahead.stream, pass, &cause);
    fatinspect_read_ahead_release(&ahead);
    /* A wrong digest explains any other damage, so it is what gets told. */
    bool ok = (cause && !is_content_error(cause)) ||
              (fatinspect_stream_finish(&hashed.stream, error) &&
               verify(&hashed.hash, plan->digest, "its bytes have", error));
    fatinspect_stream_release(&hashed.stream);
    return cause ? PASS_ON(error, cause) : ok && fatinspect_source_unchanged(blob, error);
}

static bool open_blob(struct layer_store *self, fatinspect_error **error)
{
    if (!open_part(self->parts, self->plan->path, &self->blob, error) ||
        !fatinspect_sniff_source(&self->blob.source, &self->content, error))
        return false;
    self->is_compressed = self->content == CONTENT_GZIP || self->content == CONTENT_COMPRESSED;
    return true;
}

static bool blame(const struct layer_store *self, fatinspect_error *cause, fatinspect_error **error)
{
    return PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "layer %u (%.19s)",
                                                self->layer.number, self->layer.digest));
}

static bool read_layer(struct layer_store *self, bool is_first, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct pass pass = {self, is_first};
    if (!fatinspect_spool_borrow(self->request->spools, &pass.spool, error))
        return false;
    bool is_open = !is_first && !self->is_compressed;
    bool ok = (is_open || open_blob(self, &cause)) && walk_blob(&pass, &cause);
    fatinspect_spool_give_back(self->request->spools, pass.spool);
    free(pass.tail.data);
    if (self->is_compressed)
        fatinspect_opened_file_close(&self->blob);
    return ok || blame(self, cause, error);
}

/* ---- Its files ---- */

static bool source_of(const struct layer_store *self, const struct stored_file *file,
                      struct source *source, fatinspect_error **error)
{
    uint64_t limit = self->request->unpacking->options->max_member_size;
    if (file->size > limit)
        return OVER_LIMIT(error, "its size", "max-member-size", limit);
    if (!file->size)
        *source = fatinspect_source_of_memory(NULL, 0);
    else if (file->fd >= 0)
        *source =
            (struct source){SOURCE_SPOOL, .fd = file->fd, .base = file->offset, .size = file->size};
    else if (file->offset == NO_OFFSET)
        return FAIL(error, FATINSPECT_UNREADABLE, "its layer could not be read again");
    else if (range_fits(file->offset, file->size, self->blob.source.size))
        *source = source_part(&self->blob.source, file->offset, file->size);
    else
        return DAMAGED(error, NO_OFFSET, "its layer is cut short");
    return true;
}

static bool open_file(struct store *store, const struct stored_file *file, struct source *source,
                      fatinspect_error **error)
{
    struct layer_store *self = (struct layer_store *)store;
    bool ok = true;
    pthread_mutex_lock(&self->lock);
    if (file->offset == NO_OFFSET && file->size && !self->was_read_again &&
        file->size <= self->request->unpacking->options->max_member_size) {
        self->was_read_again = true;
        self->threads = 1;
        ok = read_layer(self, false, error);
    }
    ok = ok && source_of(self, file, source, error);
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static void *read_nth(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch;
    struct layer_store *self = ((struct container *)context)->layers.items[index];
    return read_layer(self, true, error) ? self : NULL;
}

static bool apply_nth(void *context, size_t index, void *result, fatinspect_error **error)
{
    (void)index;
    struct file_tree *tree = &((struct container *)context)->tree;
    struct layer_store *self = result;
    fatinspect_error *cause = NULL;
    tree->layer = &self->layer;
    FOR_EACH (entry, self->entries)
        if (!fatinspect_file_tree_apply(tree, entry, &cause))
            return blame(self, cause, error);
    CLEAR(self->entries);
    fatinspect_arena_release(&self->entry_arena);
    return true;
}

bool fatinspect_merge_layers(struct container *container, const struct root *parts,
                             const struct image_plan *plan, fatinspect_error **error)
{
    for (size_t i = 0; i < plan->layer_count; i++) {
        const struct layer_plan *it = &plan->layers[i];
        struct layer_store *self =
            fatinspect_arena_alloc(&container->arena, 1, sizeof *self, error);
        if (!self)
            return false;
        *self = (struct layer_store){
            {open_file, &self->layer},
            {(unsigned)i + 1, it->digest ? it->digest : it->diff_id, it->command},
            &container->request,
            parts,
            it,
            container->request.threads,
            .blob = {.fd = -1},
            .lock = PTHREAD_MUTEX_INITIALIZER};
        if (!PUSH(container->layers, self, error))
            return false;
    }
    struct pool_job job = {
        .count = plan->layer_count,
        .context = container,
        .work = read_nth,
        .deliver = apply_nth,
        .backlog = plan->layer_count,
        .progress = container->request.progress,
        .threads = MAX(container->request.threads, 1U),
    };
    return fatinspect_pool_run(&job, error);
}

void fatinspect_layer_forget_files(struct layer_store *layer)
{
    CLEAR(layer->files);
    CLEAR(layer->entries);
    fatinspect_arena_release(&layer->file_arena);
    fatinspect_arena_release(&layer->entry_arena);
}

void fatinspect_layer_close(struct layer_store *layer)
{
    fatinspect_opened_file_close(&layer->blob);
    pthread_mutex_destroy(&layer->lock);
}

unsigned fatinspect_layer_number(const fatinspect_layer *layer)
{
    return layer->number;
}

const char *fatinspect_layer_digest(const fatinspect_layer *layer)
{
    return layer->digest;
}

const char *fatinspect_layer_command(const fatinspect_layer *layer)
{
    return layer->command;
}
