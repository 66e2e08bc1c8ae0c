/*
 * A trace as JSON; docs/schema.json describes it. Jansson's constructors take over the values that
 * they are given, and fail on a NULL one, so running out of memory anywhere shows at the top.
 */
#include "io/jansson.h"
#include "trace/record.h"

#include <stdio.h>
#include <stdlib.h>

#define PACK fatinspect_jansson()->pack

bool fatinspect_trace_json_available(fatinspect_error **error)
{
    const char *problem = fatinspect_jansson()->problem;
    return !*problem ||
           FAIL(error, FATINSPECT_UNSUPPORTED, "trace records need Jansson (%s)", problem);
}

/* Text that is not UTF-8 gets \xNN for each byte beyond ASCII. NULL gives null. */
static json_t *string(const char *text)
{
    json_t *value = text ? fatinspect_jansson()->string(text) : PACK("n");
    char *escaped = !value && text ? malloc(4 * strlen(text) + 1) : NULL;
    if (!escaped)
        return value;
    struct text out = text_in(escaped, 4 * strlen(text) + 1);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fatinspect_text_add(&out, *c < 0x80 ? "%c" : "\\x%02x", *c);
    value = fatinspect_jansson()->string(escaped);
    free(escaped);
    return value;
}

static json_t *number(uint64_t value)
{
    return fatinspect_jansson()->integer((json_int_t)MIN(value, (uint64_t)INT64_MAX));
}

static json_t *number_if(bool is_known, uint64_t value)
{
    return is_known ? number(value) : PACK("n");
}

typedef json_t *(*item_fn)(const fatinspect_trace *trace, const void *item);

static json_t *list(const fatinspect_trace *trace, const void *items, size_t count, size_t size,
                    item_fn make)
{
    json_t *array = PACK("[]");
    for (size_t i = 0; array && i < count; i++) {
        if (fatinspect_jansson()->array_append_new(array,
                                                   make(trace, (const char *)items + i * size))) {
            fatinspect_jansson()->delete (array);
            return NULL;
        }
    }
    return array;
}

#define LIST(trace, array, make)                                                                   \
    list(trace, (array).items, (array).count, sizeof(__typeof__(*(array).items)), make)

static json_t *word(const fatinspect_trace *trace, const void *item)
{
    (void)trace;
    return string(*(const char *const *)item);
}

static json_t *gpu(const fatinspect_trace *trace, const void *item)
{
    (void)trace;
    const fatinspect_device *device = *(const fatinspect_device *const *)item;
    return PACK("{ss so so sb sb}", "gpu", device->target.s, "name", string(device->name), "driver",
                string(device->driver.cuda ? fatinspect_version_text(device->driver.cuda).s : NULL),
                "jit_forced", (device->jit & FATINSPECT_JIT_FORCED) != 0, "jit_disabled",
                (device->jit & FATINSPECT_JIT_DISABLED) != 0);
}

static json_t *finding(const fatinspect_trace *trace, const void *item)
{
    (void)trace;
    const fatinspect_finding *it = item;
    return PACK("{ss ss sb so so so so so}", "code", it->code, "severity",
                fatinspect_severity_name(it->severity), "accepted", false, "path", string(it->path),
                "package", string(it->package), "subject", string(it->subject), "message",
                string(it->message), "remedy", string(it->remedy));
}

static json_t *kernel(const fatinspect_trace *trace, const void *item)
{
    const fatinspect_traced_kernel *it = item;
    size_t device = 0;
    while (device < trace->devices.count && trace->devices.items[device] != it->device)
        device++;
    return PACK("{so so so so so ss so sb si sb}", "name", string(it->name), "demangled",
                string(it->demangled), "source", string(it->source), "gpu",
                number_if(it->device != NULL, device), "fatbin_offset",
                number_if(it->fatbin_offset != NO_OFFSET, it->fatbin_offset), "verdict",
                fatinspect_verdict_name(it->verdict), "launches", number(it->launches), "stub",
                it->is_stub, "cuda_error", it->cuda_error, "reached", it->is_reached);
}

static json_t *file(const fatinspect_trace *trace, const void *item)
{
    const fatinspect_traced_file *it = item;
    return PACK("{so so so so sb so so so}", "path", string(it->path), "loader", string(it->loader),
                "package", string(it->package), "fingerprint",
                number_if(it->fingerprint != 0, it->fingerprint), "run_time", it->is_run_time,
                "launches", number(it->launches), "jit_nanoseconds", number(it->jit_nanoseconds),
                "kernels", LIST(trace, it->kernels, kernel));
}

char *fatinspect_trace_json(const fatinspect_trace *trace, fatinspect_error **error)
{
    if (!given(trace, error) || !fatinspect_trace_json_available(error))
        return NULL;
    uint64_t status = (uint64_t)llabs(trace->status);
    json_t *record =
        PACK("{si si so so so so sb so so}", "schema", 1, "trace_version", TRACE_VERSION, "command",
             LIST(trace, trace->command, word), "exit_status",
             number_if(trace->has_status && trace->status >= 0, status), "signal",
             number_if(trace->has_status && trace->status < 0, status), "gpus",
             LIST(trace, trace->devices, gpu), "passed", fatinspect_report_passed(trace->report),
             "findings", LIST(trace, trace->report->findings, finding), "files",
             LIST(trace, trace->files, file));
    char *text =
        record ? fatinspect_jansson()->dumps(record, JSON_INDENT(1) | JSON_ENSURE_ASCII) : NULL;
    fatinspect_jansson()->delete (record);
    return allocated(text, error);
}
