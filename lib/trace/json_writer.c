/* Writes a trace as JSON. docs/schema.json describes the format. */
#include "core/text/json.h"
#include "trace/record.h"

#include <stdlib.h>

static void put_gpu(struct json *json, const fatinspect_device *device)
{
    json_open_object(json, NULL);
    json_add_string(json, "gpu", device->target.s);
    json_add_string(json, "name", device->name);
    json_add_version(json, "driver", device->driver.cuda);
    json_add_bool(json, "jit_forced", device->jit & FATINSPECT_JIT_FORCED);
    json_add_bool(json, "jit_disabled", device->jit & FATINSPECT_JIT_DISABLED);
    json_close(json);
}

static void put_finding(struct json *json, const fatinspect_finding *finding)
{
    json_open_object(json, NULL);
    json_add_string(json, "code", finding->code);
    json_add_string(json, "severity", fatinspect_severity_name(finding->severity));
    json_add_bool(json, "accepted", false);
    json_add_string(json, "path", finding->path);
    json_add_string(json, "package", finding->package);
    json_add_string(json, "subject", finding->subject);
    json_add_string(json, "message", finding->message);
    json_add_string(json, "remedy", finding->remedy);
    json_close(json);
}

static void put_kernel(struct json *json, const fatinspect_trace *trace,
                       const fatinspect_traced_kernel *kernel)
{
    int64_t gpu = (int64_t)trace->devices.count - 1;
    while (gpu >= 0 && trace->devices.items[gpu] != kernel->device)
        gpu--;
    json_open_object(json, NULL);
    json_add_string(json, "name", kernel->name);
    json_add_string(json, "demangled", kernel->demangled);
    json_add_string(json, "source", kernel->source);
    json_add_optional(json, "gpu", gpu);
    json_add_optional(json, "fatbin_offset", (int64_t)kernel->fatbin_offset);
    json_add_string(json, "verdict", fatinspect_verdict_name(kernel->verdict));
    json_add_number(json, "launches", MIN(kernel->launches, (uint64_t)INT64_MAX));
    json_add_bool(json, "stub", kernel->is_stub);
    json_add_number(json, "cuda_error", (uint64_t)MAX(kernel->cuda_error, 0));
    json_add_bool(json, "reached", kernel->is_reached);
    json_close(json);
}

static void put_file(struct json *json, const fatinspect_trace *trace,
                     const fatinspect_traced_file *file)
{
    json_open_object(json, NULL);
    json_add_string(json, "path", file->path);
    json_add_string(json, "loader", file->loader);
    json_add_string(json, "package", file->package);
    json_add_optional(json, "fingerprint", file->fingerprint ? (int64_t)file->fingerprint : -1);
    json_add_bool(json, "run_time", file->is_run_time);
    if (file->failed_toolkit)
        json_add_version(json, "failed_toolkit", file->failed_toolkit);
    json_add_number(json, "launches", MIN(file->launches, (uint64_t)INT64_MAX));
    json_add_number(json, "jit_nanoseconds", MIN(file->jit_nanoseconds, (uint64_t)INT64_MAX));
    json_open_array(json, "kernels");
    FOR_EACH (kernel, file->kernels)
        put_kernel(json, trace, kernel);
    json_close(json);
    json_close(json);
}

static void put_loading(struct json *json, const fatinspect_trace *trace)
{
    json_add_string(json, "program", trace->program);
    json_add_string(json, "folder", trace->folder);
    json_open_array(json, "variables");
    FOR_EACH (variable, trace->variables)
        json_add_string(json, NULL, *variable);
    json_close(json);
    json_open_array(json, "libraries");
    FOR_EACH (library, trace->libraries) {
        json_open_inline_object(json);
        json_add_string(json, "name", library->name);
        json_add_string(json, "asker", library->asker);
        json_add_string(json, "path", library->path);
        json_add_bool(json, "opened", library->is_opened);
        json_close(json);
    }
    json_close(json);
    json_open_array(json, "failed_calls");
    FOR_EACH (call, trace->calls) {
        json_open_inline_object(json);
        json_add_string(json, "function", call->function);
        json_add_string(json, "detail", call->detail);
        json_add_string(json, "caller", call->caller);
        json_add_number(json, "cuda_error", (uint64_t)MAX(call->cuda_error, 0));
        json_close(json);
    }
    json_close(json);
    json_add_string(json, "error_output", trace->error_output);
}

static void put_trace(struct json *json, const fatinspect_trace *trace)
{
    json_add_number(json, "trace_version", TRACE_VERSION);
    json_open_array(json, "command");
    FOR_EACH (word, trace->command)
        json_add_string(json, NULL, *word);
    json_close(json);
    json_add_optional(json, "exit_status", trace->has_status ? trace->status : -1);
    json_add_optional(json, "signal",
                      trace->has_status && trace->status ? -(int64_t)trace->status : -1);
    json_open_array(json, "gpus");
    FOR_EACH (device, trace->devices)
        put_gpu(json, *device);
    json_close(json);
    json_add_bool(json, "passed", fatinspect_report_passed(trace->report));
    json_open_array(json, "findings");
    FOR_EACH (finding, trace->report->findings)
        put_finding(json, finding);
    json_close(json);
    json_open_array(json, "files");
    FOR_EACH (file, trace->files)
        put_file(json, trace, file);
    json_close(json);
    if (trace->program || trace->error_output)
        put_loading(json, trace);
}

char *fatinspect_trace_json(const fatinspect_trace *trace, fatinspect_error **error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = given(trace, error) ? allocated(open_memstream(&text, &size), error) : NULL;
    if (!out)
        return NULL;
    struct json json;
    json_start(&json, out);
    put_trace(&json, trace);
    json_close(&json);
    bool is_whole = !ferror(out);
    if (fclose(out) == 0 && is_whole && text) {
        text[size - 1] = '\0'; /* the end of its line */
        return text;
    }
    free(text);
    return allocated(NULL, error);
}
