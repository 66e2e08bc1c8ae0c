/* The record of a run, as JSON and as the log that the audit module writes. */
#include "target.h"

#include "core/base/options.h"
#include "exercise.h"
#include "trace/audit/log_format.h"
#include "trace/record.h"

#include <stdlib.h>

static void read_and_write(const uint8_t *data, size_t size)
{
    fatinspect_error *error = NULL;
    fatinspect_options options;
    fatinspect_trace *trace = fatinspect_trace_new(NULL);
    struct source source = fatinspect_source_of_memory(data, size);
    REQUIRE(trace && fatinspect_options_resolve(&options, &small_limits, NULL));
    bool ok = fatinspect_trace_read(&source, &options, trace, &error);
    REQUIRE(ok == !error);
    char *json = ok ? fatinspect_trace_json(trace, NULL) : NULL;
    fatinspect_trace *again = fatinspect_trace_new(NULL);
    REQUIRE(!json ||
            fatinspect_trace_read_json((struct bytes){(uint8_t *)json, strlen(json)}, again, NULL));
    free(json);
    fatinspect_trace_free(again);
    fatinspect_trace_free(trace);
    fatinspect_error_free(error);
}

/*
 * A log starts with more buckets than an input has bytes. So the input is made its entries: each is
 * a size, a key whose links count entries, and a text. It holds no slash, and so names no file.
 */
static size_t make_log(const uint8_t *data, size_t size, struct log_header *log)
{
    entry_id ids[UINT8_MAX + 1] = {0};
    size_t count = 0;
    memcpy(log->magic, LOG_MAGIC, sizeof log->magic);
    log->used = sizeof *log;
    for (size_t at = 0; count < UINT8_MAX && size - at > sizeof(struct log_key);) {
        struct log_entry *entry = (struct log_entry *)((char *)log + log->used);
        uint8_t text_size = data[at++];
        memcpy(&entry->key, data + at, sizeof entry->key);
        at += sizeof entry->key;
        entry->key.parent = ids[entry->key.parent & UINT8_MAX];
        entry->key.gpu = ids[entry->key.gpu & UINT8_MAX];
        entry->count = entry->nanoseconds = text_size & 1;
        for (; entry->text_size < text_size && at < size; at++)
            entry->text[entry->text_size++] = (char)(data[at] == '/' ? '_' : data[at]);
        entry->next = log->buckets[0];
        log->buckets[0] = ids[++count] = log->used;
        log->used +=
            (uint32_t)(sizeof *entry + entry->text_size + LOG_ALIGNMENT) & -(uint32_t)LOG_ALIGNMENT;
    }
    return log->used;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_write(data, size);
    struct log_header *log = calloc(2, sizeof *log + UINT8_MAX * (size_t)UINT8_MAX);
    REQUIRE(log);
    size_t used = make_log(data, size, log);
    read_and_write((const uint8_t *)log, used);
    /* The same with one of its own bytes spoilt. */
    if (size > 2 && used > sizeof *log) {
        ((uint8_t *)log)[sizeof *log + data[size - 2] % (used - sizeof *log)] ^= data[size - 1];
        read_and_write((const uint8_t *)log, used);
    }
    free(log);
    return 0;
}
