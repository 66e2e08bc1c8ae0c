#include "slim/python_record.h"

#include "io/hash.h"

#include <inttypes.h>
#include <nettle/base64.h>
#include <stdio.h>

bool fatinspect_digest_of(struct slim_job *job, const struct source *source, struct digest *digest,
                          fatinspect_error **error)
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

static bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* A path with a comma or the like stands in quotes, and its own quotes are doubled. */
bool fatinspect_record_next(struct bytes record, struct record_line *line)
{
    size_t at = line->end;
    size_t length = 0;
    while (is_line_end(u8_at(record, at)))
        at++;
    if (at >= record.size)
        return false;
    bool is_quoted = record.data[at] == '"';
    for (at += is_quoted; at < record.size; at++) {
        uint8_t byte = record.data[at];
        if (!is_quoted && (byte == ',' || is_line_end(byte)))
            break;
        if (is_quoted && byte == '"' && u8_at(record, ++at) != '"')
            break;
        if (length < sizeof line->path)
            line->path[length++] = (char)byte;
    }
    line->path[length < sizeof line->path ? length : 0] = '\0'; /* no file has so long a path */
    line->start = at;
    while (at < record.size && !is_line_end(record.data[at]))
        at++;
    line->end = at;
    return true;
}

bool fatinspect_record_update(struct bytes *record, const char *path, const struct digest *digest,
                              struct arena *arena, fatinspect_error **error)
{
    char hash[BASE64_ENCODE_RAW_LENGTH(sizeof digest->sha256) + 1] = "";
    struct base64_encode_ctx encoder;
    base64url_encode_init(&encoder);
    size_t length = base64_encode_update(&encoder, hash, sizeof digest->sha256, digest->sha256);
    base64_encode_final(&encoder, hash + length);
    char fields[128];
    length = (size_t)snprintf(fields, sizeof fields, ",sha256=%.*s,%" PRIu64,
                              (int)strcspn(hash, "="), hash, digest->size);

    size_t count = 0;
    for (struct record_line line = {0}; fatinspect_record_next(*record, &line);)
        count += equal(line.path, path);
    uint8_t *updated = fatinspect_arena_alloc(arena, record->size + count * length + 1, 1, error);
    uint8_t *out = updated;
    size_t done = 0;
    if (!updated || !count)
        return updated != NULL;
    for (struct record_line line = {0}; fatinspect_record_next(*record, &line);) {
        if (!equal(line.path, path))
            continue;
        out = mempcpy(mempcpy(out, record->data + done, line.start - done), fields, length);
        done = line.end;
    }
    out = mempcpy(out, record->data + done, record->size - done);
    *record = (struct bytes){updated, (size_t)(out - updated)};
    return true;
}
