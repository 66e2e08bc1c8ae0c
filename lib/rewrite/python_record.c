/* Updates the RECORD of a Python package, a CSV file with the hash and size of each file. */
#include "package/python_record.h"
#include "rewrite/digests.h"
#include "tree/archive/hash.h"

#include <inttypes.h>
#include <nettle/base64.h>
#include <stdio.h>

bool fatinspect_digest_of(struct rewrite_job *job, const struct source *source,
                          struct digest *digest, fatinspect_error **error)
{
    struct progress progress = PROGRESS(&job->options, "hashing", source->size);
    struct source_stream input = fatinspect_source_stream(source, &progress);
    struct hash hash = fatinspect_hash_start(false);
    struct bytes chunk;
    bool ok;
    while ((ok = fatinspect_stream_next(&input.stream, &chunk, error)) && chunk.size)
        fatinspect_hash_add(&hash, chunk);
    fatinspect_hash_finish(&hash, digest->sha256);
    digest->size = source->size;
    fatinspect_stream_release(&input.stream);
    return ok;
}

static void add_fields(struct patchwork *text, const struct digest *digest)
{
    char hash[BASE64_ENCODE_RAW_LENGTH(sizeof digest->sha256) + 1] = "";
    struct base64_encode_ctx encoder;
    base64url_encode_init(&encoder);
    size_t length = base64_encode_update(&encoder, hash, sizeof digest->sha256, digest->sha256);
    base64_encode_final(&encoder, hash + length);
    char fields[128];
    length = (size_t)snprintf(fields, sizeof fields, ",sha256=%.*s,%" PRIu64,
                              (int)strcspn(hash, "="), hash, digest->size);
    fatinspect_patchwork_add_bytes(text, fields, length);
}

bool fatinspect_python_record_update(struct bytes record, digest_fn digest_of, void *data,
                                     struct arena *arena, struct bytes *updated,
                                     fatinspect_error **error)
{
    struct source old = fatinspect_source_of_memory(record.data, record.size);
    struct patchwork text = {arena};
    size_t done = 0;
    for (struct record_line line = {.end = 0}; fatinspect_next_record_line(record, &line);) {
        const struct digest *digest = digest_of(line.path.s, data);
        if (!digest)
            continue;
        fatinspect_patchwork_add(&text, &old, done, line.start - done);
        add_fields(&text, digest);
        done = line.end;
    }
    fatinspect_patchwork_add(&text, &old, done, record.size - done);
    struct source joined = fatinspect_patchwork_source(&text);
    uint8_t *bytes = fatinspect_arena_alloc(arena, text.size + 1, 1, error);
    bool ok = bytes && patchwork_is_whole(&text, error) &&
              fatinspect_source_read(&joined, 0, bytes, text.size, error);
    *updated = (struct bytes){bytes, text.size};
    fatinspect_patchwork_release(&text);
    return ok;
}
