/* SHA-256 and SHA-512, through Nettle. */
#pragma once

#include "core/io/stream.h"

#include <nettle/sha2.h>

struct hash {
    bool is_sha512;
    union {
        struct sha256_ctx sha256;
        struct sha512_ctx sha512;
    };
};

struct hash fatinspect_hash_start(bool is_sha512);
void fatinspect_hash_add(struct hash *hash, struct bytes bytes);
/* Writes SHA256_DIGEST_SIZE or SHA512_DIGEST_SIZE bytes, and returns how many. */
size_t fatinspect_hash_finish(struct hash *hash, uint8_t *digest);

/* A digest as container images write it, such as "sha256:9f86d0...". */
struct digest_text {
    char s[sizeof "sha512:" + 2 * (size_t)SHA512_DIGEST_SIZE];
};

/* Whether it has that form, and one of those two algorithms. Accepts NULL. */
bool fatinspect_is_digest(const char *text);
/* Starts the kind of hash that gives such a digest. */
struct hash fatinspect_hash_start_like(const char *digest);
struct digest_text fatinspect_hash_text(struct hash *hash);

/* Hands on another stream, which nobody has looked at, and hashes it on the way. */
struct hashing_stream {
    struct stream stream;
    struct stream *input;
    struct hash hash;
};

struct hashing_stream fatinspect_hashing_stream(struct stream *input, struct hash hash);
