#include "tree/container/layer_stream.h"

#include "tree/archive/gzip.h"
#include "tree/archive/hash.h"
#include "tree/archive/read_ahead.h"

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

static bool walk_tar(struct stream *tar, const struct layer_walk *walk, fatinspect_error **error)
{
    struct padded_stream padded = {{.read = read_padded}, tar};
    bool ok = fatinspect_walk_members(&padded.stream, LAYER_TAR, walk->unpacking, walk->receive,
                                      walk->data, error);
    fatinspect_stream_release(&padded.stream);
    return ok;
}

static bool verify(struct hash *hash, const char *expected, const char *what,
                   fatinspect_error **error)
{
    struct digest_text found = fatinspect_hash_text(hash);
    return equal(found.s, expected) ||
           DAMAGED(error, NO_OFFSET, "%s the digest %.19s, where the image says %.19s", what,
                   found.s, expected);
}

static bool walk_expanded(struct stream *tar, void *data, fatinspect_error **error)
{
    const struct layer_walk *walk = data;
    struct read_ahead ahead = fatinspect_read_ahead(tar, walk->threads, walk->progress);
    struct hashing_stream hashed =
        fatinspect_hashing_stream(&ahead.stream, fatinspect_hash_start_like(walk->plan->diff_id));
    bool ok = walk_tar(&hashed.stream, walk, error) &&
              verify(&hashed.hash, walk->plan->diff_id, "what it expands to has", error);
    fatinspect_read_ahead_release(&ahead);
    return ok;
}

static bool walk_stored(struct stream *stored, enum content content, const char *digest,
                        const struct layer_walk *walk, fatinspect_error **error)
{
    struct bytes start;
    if (content == CONTENT_GZIP)
        return fatinspect_gunzip(stored, walk->unpacking, walk_expanded, (void *)walk, error);
    if (content == CONTENT_COMPRESSED)
        return fatinspect_stream_peek(stored, SNIFF_SIZE, &start, error) &&
               fatinspect_expand(stored, walk->unpacking, walk_expanded, (void *)walk, error);
    return digest && equal(digest, walk->plan->diff_id)
               ? walk_tar(stored, walk, error)
               : walk_expanded(stored, (void *)walk, error);
}

bool fatinspect_walk_layer(const struct source *blob, const struct layer_walk *walk,
                           fatinspect_error **error)
{
    const struct layer_plan *plan = walk->plan;
    enum content content;
    if (plan->size != NO_OFFSET && plan->size != blob->size)
        return DAMAGED(error, NO_OFFSET, "it has %llu bytes, where the image says %llu",
                       (unsigned long long)blob->size, (unsigned long long)plan->size);
    if (!fatinspect_sniff_source(blob, &content, error))
        return false;
    struct source_stream input =
        fatinspect_source_stream(blob, walk->adds_progress ? walk->progress : NULL);
    if (!plan->digest) {
        bool ok = walk_stored(&input.stream, content, NULL, walk, error);
        fatinspect_stream_release(&input.stream);
        return ok;
    }
    fatinspect_error *cause = NULL;
    struct hashing_stream hashed =
        fatinspect_hashing_stream(&input.stream, fatinspect_hash_start_like(plan->digest));
    struct read_ahead ahead = fatinspect_read_ahead(&hashed.stream, walk->threads, walk->progress);
    walk_stored(&ahead.stream, content, plan->digest, walk, &cause);
    fatinspect_read_ahead_release(&ahead);
    /* A wrong digest explains any other damage, so it is what gets told. */
    bool ok = (cause && !is_content_error(cause)) ||
              (fatinspect_stream_finish(&hashed.stream, error) &&
               verify(&hashed.hash, plan->digest, "its bytes have", error));
    fatinspect_stream_release(&hashed.stream);
    return cause ? PASS_ON(error, cause) : ok && fatinspect_source_unchanged(blob, error);
}
