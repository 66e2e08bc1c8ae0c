/* Bytes that tests build and change, and a stack of things that are released together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Aborts unless the condition holds. It needs no Check, so the fuzzers use it too. */
#define REQUIRE(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
_Noreturn void broken(const char *file, int line, const char *condition);

/* Returns `thing`, which release_kept() will hand to `release`. */
void *keep(void *thing, void (*release)(void *));
/* Zeroed memory that is kept. */
void *kept_memory(size_t size);
__attribute__((format(printf, 1, 2))) char *kept_text(const char *format, ...);
size_t kept_count(void);
/* Releases all but the first `count` things, the newest first. */
void release_kept(size_t count);

/* All zero is empty. Its memory is kept. */
struct blob {
    uint8_t *data;
    size_t size, capacity;
};

/* These return where the addition starts. NULL `data` adds zeros. Integers are little-endian. */
size_t add_bytes(struct blob *blob, const void *data, size_t size);
size_t add_blob(struct blob *blob, struct blob more);
size_t add_text(struct blob *blob, const char *text);
size_t add_string(struct blob *blob, const char *text); /* with its NUL */
size_t add_integer(struct blob *blob, uint64_t value, size_t width);
void pad_to(struct blob *blob, size_t alignment);

uint64_t integer_at(struct blob blob, size_t offset, size_t width);
void set_integer(struct blob blob, size_t offset, uint64_t value, size_t width);
/* Where `text` first occurs, as it must. */
size_t offset_of(struct blob blob, const char *text);

/* These allocate not a byte too many, so that ASan sees a read past the end. */
struct blob blob_of(const void *data, size_t size);
struct blob text_blob(const char *text);
struct blob joined(struct blob first, struct blob second);
struct blob patched(struct blob blob, size_t offset, uint64_t value, size_t width);

struct blob read_file(const char *path);
/* A file under cubin/. */
const char *fixture_path(const char *name);
struct blob fixture(const char *name);

/* A new folder, removed with all in it when it is released. */
const char *temporary_folder(void);
/* Returns the path. */
const char *write_file(const char *folder, const char *name, struct blob contents);

/* The next of a sequence that depends only on the first `*state`, below `bound`. */
uint64_t random_below(uint64_t *state, uint64_t bound);
