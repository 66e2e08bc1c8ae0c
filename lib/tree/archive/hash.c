#include "tree/archive/hash.h"

#include "core/base/text.h"

#include <nettle/version.h>

#if NETTLE_VERSION_MAJOR < 4
#define FINISH(function, context, size, digest) function(context, size, digest)
#else
#define FINISH(function, context, size, digest) function(context, digest)
#endif

struct hash fatinspect_hash_start(bool is_sha512)
{
    struct hash hash = {is_sha512};
    if (is_sha512)
        sha512_init(&hash.sha512);
    else
        sha256_init(&hash.sha256);
    return hash;
}

void fatinspect_hash_add(struct hash *hash, struct bytes bytes)
{
    if (hash->is_sha512)
        sha512_update(&hash->sha512, bytes.size, bytes.data);
    else
        sha256_update(&hash->sha256, bytes.size, bytes.data);
}

size_t fatinspect_hash_finish(struct hash *hash, uint8_t *digest)
{
    if (hash->is_sha512) {
        FINISH(sha512_digest, &hash->sha512, SHA512_DIGEST_SIZE, digest);
        return SHA512_DIGEST_SIZE;
    }
    FINISH(sha256_digest, &hash->sha256, SHA256_DIGEST_SIZE, digest);
    return SHA256_DIGEST_SIZE;
}

bool fatinspect_is_digest(const char *text)
{
    if (!text || !(starts_with(text, "sha256:") || starts_with(text, "sha512:")))
        return false;
    size_t size = starts_with(text, "sha512:") ? SHA512_DIGEST_SIZE : SHA256_DIGEST_SIZE;
    const char *digits = strchr(text, ':') + 1;
    return strspn(digits, "0123456789abcdef") == 2 * size && !digits[2 * size];
}

struct hash fatinspect_hash_start_like(const char *digest)
{
    return fatinspect_hash_start(starts_with(digest, "sha512:"));
}

struct digest_text fatinspect_hash_text(struct hash *hash)
{
    uint8_t digest[SHA512_DIGEST_SIZE];
    struct digest_text result;
    struct text text = text_in(result.s, sizeof result.s);
    fatinspect_text_add(&text, "%s:", hash->is_sha512 ? "sha512" : "sha256");
    size_t size = fatinspect_hash_finish(hash, digest);
    for (size_t i = 0; i < size; i++)
        fatinspect_text_add(&text, "%02x", digest[i]);
    return result;
}

static bool read_and_hash(struct stream *stream, uint8_t *chunk, size_t *size,
                          fatinspect_error **error)
{
    struct hashing_stream *self = (struct hashing_stream *)stream;
    if (!fatinspect_stream_fill(self->input, chunk, size, error))
        return false;
    fatinspect_hash_add(&self->hash, (struct bytes){chunk, *size});
    return true;
}

struct hashing_stream fatinspect_hashing_stream(struct stream *input, struct hash hash)
{
    return (struct hashing_stream){{.read = read_and_hash}, input, hash};
}
