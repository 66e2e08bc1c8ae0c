#include "trace/log_reader.h"

#include "core/base/error.h"

#include <stdlib.h>

#define FIELD(view, name) u32_at(view, offsetof(struct log_header, name))

bool fatinspect_is_log(struct bytes start)
{
    return bytes_match(start, 0, LOG_MAGIC, strlen(LOG_MAGIC) - 1);
}

static bool read_entry(struct bytes all, entry_id id, struct logged *entry, entry_id *next)
{
    struct bytes head;
    if (id < sizeof(struct log_header) || !bytes_slice(all, id, sizeof(struct log_entry), &head))
        return false;
    *entry = (struct logged){id, .count = u64_at(head, offsetof(struct log_entry, count)),
                             .nanoseconds = u64_at(head, offsetof(struct log_entry, nanoseconds))};
    memcpy(&entry->key, head.data + offsetof(struct log_entry, key), sizeof entry->key);
    *next = u32_at(head, offsetof(struct log_entry, next));
    uint64_t size = u32_at(head, offsetof(struct log_entry, text_size));
    return bytes_slice(all, (uint64_t)id + head.size, size, &entry->text) &&
           bytes_match(all, (uint64_t)id + head.size + size, "", 1);
}

/* Entries cannot take up more than the log has, which also ends a chain that runs in a circle. */
static bool follow_buckets(struct log *log, struct bytes header, struct bytes all,
                           fatinspect_error **error)
{
    uint64_t taken = 0;
    for (size_t i = 0; i < LOG_BUCKETS; i++) {
        entry_id id = u32_at(header, offsetof(struct log_header, buckets) + i * sizeof id);
        for (struct logged entry; id;) {
            entry_id at = id;
            if (!read_entry(all, at, &entry, &id) ||
                (taken += sizeof(struct log_entry) + entry.text.size) > all.size)
                return DAMAGED(error, at, "an entry of the log is corrupt");
            if (!entry.text.size)
                entry.text.data = (const uint8_t *)"";
            if (!PUSH(log->entries, entry, error))
                return false;
        }
    }
    return true;
}

static int compare_ids(const void *first, const void *second)
{
    return ORDER(((const struct logged *)first)->id, ((const struct logged *)second)->id);
}

struct logged *fatinspect_log_find(const struct log *log, uint64_t id, enum entry_kind kind)
{
    struct logged wanted = {(entry_id)id};
    struct logged *found =
        log->entries.count && id <= UINT32_MAX
            ? bsearch(&wanted, log->entries.items, log->entries.count, sizeof wanted, compare_ids)
            : NULL;
    return found && found->key.kind == kind ? found : NULL;
}

static bool resolve(const struct log *log, struct logged *entry)
{
    static const struct {
        enum entry_kind parent;
        unsigned last_variety;
    } rules[] = {
        [LOGGED_CODE] = {LOGGED_FILE, ORIGIN_MEMORY_OTHER},
        [LOGGED_KERNEL] = {LOGGED_CODE},
        [LOGGED_FAILURE] = {LOGGED_KERNEL, STAGE_LATER},
        [LOGGED_BLIND_SPOT] = {0, LAST_BLIND_SPOT},
        [LOGGED_CALL] = {LOGGED_FILE},
    };
    struct log_key key = entry->key;
    if (!key.kind || key.kind >= COUNT_OF(rules) || key.variety > rules[key.kind].last_variety ||
        key.parent >= entry->id || key.gpu >= entry->id)
        return false;
    entry->parent = fatinspect_log_find(log, key.parent, rules[key.kind].parent);
    entry->gpu = fatinspect_log_find(log, key.gpu, LOGGED_GPU);
    return (entry->parent || (!key.parent && key.kind != LOGGED_KERNEL)) &&
           (entry->gpu || !key.gpu);
}

/* A process that still runs may add an entry to a bucket that was read before its parent's. */
static bool read_steady_header(const struct source *source, struct buffer *buffer,
                               struct bytes *header, fatinspect_error **error)
{
    enum {
        MOST_TRIES = 100
    };
    uint32_t used = 0;
    for (int i = 0; i < MOST_TRIES; i++) {
        if (!fatinspect_source_load(source, 0, sizeof(struct log_header), buffer, header, error) ||
            !fatinspect_source_read(source, offsetof(struct log_header, used), &used, sizeof used,
                                    error))
            return false;
        if (used == FIELD(*header, used))
            break;
    }
    memcpy(buffer->data + offsetof(struct log_header, used), &used, sizeof used);
    return true;
}

static bool read_entries(const struct source *source, struct bytes header, struct log *log,
                         fatinspect_error **error)
{
    struct bytes all;
    if (!HAS_LITERAL(header, 0, LOG_MAGIC))
        return FAIL(error, FATINSPECT_UNSUPPORTED, "it is a log of another version of fatinspect");
    if (FIELD(header, used) > LOG_SIZE)
        return DAMAGED(error, 0, "the header of the log is corrupt");
    if (!fatinspect_source_load(source, 0, FIELD(header, used), &log->bytes, &all, error))
        return false;
    if (!bytes_slice(all, header.size, FIELD(header, command_size), &log->command))
        return DAMAGED(error, 0, "the header of the log is corrupt");
    log->lost = FIELD(header, lost);
    log->processes = FIELD(header, processes);
    log->drivers = FIELD(header, drivers);
    log->unawaited = FIELD(header, unawaited);
    return follow_buckets(log, header, all, error);
}

bool fatinspect_log_read(const struct source *source, struct log *log, fatinspect_error **error)
{
    struct buffer buffer = {0};
    struct bytes header;
    bool ok = read_steady_header(source, &buffer, &header, error) &&
              read_entries(source, header, log, error);
    free(buffer.data);
    SORT(log->entries, compare_ids);
    FOR_EACH (entry, log->entries)
        ok = ok &&
             (resolve(log, entry) || DAMAGED(error, entry->id, "an entry of the log is corrupt"));
    return ok;
}

void fatinspect_log_release(struct log *log)
{
    free(log->bytes.data);
    free(log->entries.items);
}
