#include "trace/audit/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096
};

struct log_header *the_log;

/* The lock lasts as long as the mapping, and so tells the reader that this process still runs. */
bool log_open(void)
{
    const char *path = getenv(LOG_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    char magic[sizeof the_log->magic];
    bool is_log = lseek(fd, 0, SEEK_END) == LOG_SIZE &&
                  pread(fd, magic, sizeof magic, 0) == sizeof magic &&
                  memcmp(magic, LOG_MAGIC, sizeof magic) == 0;
    void *pages =
        is_log ? mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    flock(fd, LOCK_SH | LOCK_NB);
    close(fd);
    the_log = pages == MAP_FAILED ? NULL : pages;
    return the_log != NULL;
}

/* On a full disk, a write of ours would kill the program. One by the kernel merely fails. */
static bool claim_disk_space(uint32_t start, uint32_t end)
{
    for (uint32_t at = start; at < end; at += SMALLEST_PAGE - at % SMALLEST_PAGE)
        if (syscall(SYS_clock_gettime, CLOCK_MONOTONIC, (char *)the_log + at) != 0)
            return false;
    return true;
}

static entry_id allocate_entry(size_t text_size)
{
    size_t size = (sizeof(struct log_entry) + text_size + LOG_ALIGNMENT) & -(size_t)LOG_ALIGNMENT;
    uint32_t start = atomic_load(&the_log->used);
    do {
        if (start > LOG_SIZE || size > LOG_SIZE - start)
            return 0;
    } while (!atomic_compare_exchange_weak(&the_log->used, &start, start + (uint32_t)size));
    return claim_disk_space(start, start + (uint32_t)size) ? start : 0;
}

static uint64_t hash_more(uint64_t hash, const void *data, size_t size)
{
    for (const unsigned char *byte = data; size; size--)
        hash = (hash ^ *byte++) * 0x100000001b3;
    return hash;
}

static entry_id search(entry_id id, const struct log_key *key, const void *text, size_t size)
{
    for (; id; id = entry_at(id)->next) {
        const struct log_entry *entry = entry_at(id);
        if (entry->text_size == size && memcmp(&entry->key, key, sizeof *key) == 0 &&
            memcmp(entry->text, text, size) == 0)
            return id;
    }
    return 0;
}

static entry_id make_entry(struct log_key key, const void *text, size_t size)
{
    entry_id id = allocate_entry(size);
    if (!id) {
        log_loss();
        return 0;
    }
    struct log_entry *entry = entry_at(id);
    *entry = (struct log_entry){.text_size = (uint32_t)size, .key = key};
    memcpy(entry->text, text, size);
    entry->text[size] = '\0';
    return id;
}

entry_id log_entry_for(struct log_key key, const void *text, size_t size)
{
    uint64_t hash = hash_more(hash_more(0xcbf29ce484222325, &key, sizeof key), text, size);
    _Atomic entry_id *bucket = &the_log->buckets[(hash ^ hash >> 32) % LOG_BUCKETS];
    entry_id first = atomic_load(bucket);
    entry_id made = 0;
    do {
        entry_id found = search(first, &key, text, size);
        if (found)
            return found;
        if (!made && !(made = make_entry(key, text, size)))
            return 0;
        entry_at(made)->next = first;
    } while (!atomic_compare_exchange_strong(bucket, &first, made));
    return made;
}

entry_id log_entry_named(struct log_key key, const char *name)
{
    return log_entry_for(key, name, strlen(name));
}

void log_blind_spot(enum blind_spot why, const char *name)
{
    log_entry_named((struct log_key){LOGGED_BLIND_SPOT, (uint16_t)why}, name);
}
