#include "blob.h"

#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct kept {
    void *thing;
    void (*release)(void *);
    struct kept *below;
} * top;
static size_t height;

void broken(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void *keep(void *thing, void (*release)(void *))
{
    struct kept *kept = malloc(sizeof *kept);
    REQUIRE(kept);
    *kept = (struct kept){thing, release, top};
    top = kept;
    height++;
    return thing;
}

void *kept_memory(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    REQUIRE(memory);
    return keep(memory, free);
}

char *kept_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0);
    return keep(text, free);
}

size_t kept_count(void)
{
    return height;
}

void release_kept(size_t count)
{
    for (; height > count; height--) {
        struct kept *kept = top;
        top = kept->below;
        kept->release(kept->thing);
        free(kept);
    }
}

size_t add_bytes(struct blob *blob, const void *data, size_t size)
{
    size_t start = blob->size;
    if (!blob->data || start + size > blob->capacity) {
        blob->capacity = 2 * start + size;
        uint8_t *larger = kept_memory(blob->capacity);
        blob->data = blob->data ? memcpy(larger, blob->data, start) : larger;
    }
    if (data)
        memcpy(blob->data + start, data, size);
    else
        memset(blob->data + start, 0, size);
    blob->size += size;
    return start;
}

size_t add_blob(struct blob *blob, struct blob more)
{
    return add_bytes(blob, more.data, more.size);
}

size_t add_text(struct blob *blob, const char *text)
{
    return add_bytes(blob, text, strlen(text));
}

size_t add_string(struct blob *blob, const char *text)
{
    return add_bytes(blob, text, strlen(text) + 1);
}

size_t add_integer(struct blob *blob, uint64_t value, size_t width)
{
    size_t start = add_bytes(blob, NULL, width);
    set_integer(*blob, start, value, width);
    return start;
}

void pad_to(struct blob *blob, size_t alignment)
{
    add_bytes(blob, NULL, (alignment - blob->size % alignment) % alignment);
}

uint64_t integer_at(struct blob blob, size_t offset, size_t width)
{
    REQUIRE(offset + width <= blob.size);
    uint64_t value = 0;
    for (size_t i = width; i-- > 0;)
        value = value << 8 | blob.data[offset + i];
    return value;
}

void set_integer(struct blob blob, size_t offset, uint64_t value, size_t width)
{
    REQUIRE(offset + width <= blob.size);
    for (size_t i = 0; i < width; i++, value >>= 8)
        blob.data[offset + i] = (uint8_t)value;
}

size_t offset_of(struct blob blob, const char *text)
{
    const uint8_t *found = memmem(blob.data, blob.size, text, strlen(text));
    REQUIRE(found);
    return (size_t)(found - blob.data);
}

struct blob blob_of(const void *data, size_t size)
{
    struct blob blob = {0};
    add_bytes(&blob, data, size);
    return blob;
}

struct blob text_blob(const char *text)
{
    return blob_of(text, strlen(text));
}

struct blob joined(struct blob first, struct blob second)
{
    struct blob both = blob_of(NULL, first.size + second.size);
    both.size = 0;
    add_blob(&both, first);
    add_blob(&both, second);
    return both;
}

struct blob patched(struct blob blob, size_t offset, uint64_t value, size_t width)
{
    struct blob copy = blob_of(blob.data, blob.size);
    set_integer(copy, offset, value, width);
    return copy;
}

const char *fixture_path(const char *name)
{
    return kept_text("%s/%s", FIXTURE_FOLDER, name);
}

struct blob read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        broken(path, 0, "the file exists");
    struct blob blob = {0};
    char block[4096];
    for (size_t got; (got = fread(block, 1, sizeof block, file));)
        add_bytes(&blob, block, got);
    fclose(file);
    return blob_of(blob.data, blob.size);
}

struct blob fixture(const char *name)
{
    return read_file(fixture_path(name));
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = kept_text("%s/fatinspect-test-XXXXXX", parent && *parent ? parent : "/tmp");
    REQUIRE(mkdtemp(path));
    return keep(path, remove_folder);
}

const char *write_file(const char *folder, const char *name, struct blob contents)
{
    const char *path = kept_text("%s/%s", folder, name);
    FILE *file = fopen(path, "wb");
    REQUIRE(file);
    bool written = !contents.size || fwrite(contents.data, contents.size, 1, file) == 1;
    REQUIRE(fclose(file) == 0 && written);
    return path;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 24) % bound;
}
