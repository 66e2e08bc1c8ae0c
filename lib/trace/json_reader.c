/* Reads a trace from JSON. Fields that a later version adds are ignored. */
#include "trace/record.h"
#include "tree/jansson.h"

enum {
    MOST_GPUS = 64
};

struct reader {
    fatinspect_trace *trace;
    ARRAY(const fatinspect_device *) gpus; /* as the record numbers them */
    json_error_t cause;
    fatinspect_error **error;
};

static bool refuse(struct reader *reader, const char *why)
{
    return DAMAGED(reader->error, NO_OFFSET, "not a record of `fatinspect trace`: %s", why);
}

#define UNPACK(reader, value, ...)                                                                 \
    (fatinspect_jansson(NULL)->unpack_ex(value, &(reader)->cause, 0, __VA_ARGS__) == 0 ||          \
     refuse(reader, (reader)->cause.text))

static bool take_string(struct reader *reader, const json_t *value, const char **text)
{
    *text = fatinspect_jansson(NULL)->string_value(value);
    if (!*text)
        return json_is_null(value) || refuse(reader, "a name or a message is not a string");
    return keep_copy(&reader->trace->report->arena, text, reader->error);
}

/* Leaves `*number` as it is for null. */
static bool take_number(struct reader *reader, const json_t *value, uint64_t most, uint64_t *number)
{
    json_int_t found = fatinspect_jansson(NULL)->integer_value(value);
    if (json_is_null(value))
        return true;
    *number = (uint64_t)found;
    return (json_is_integer(value) && found >= 0 && *number <= most) ||
           refuse(reader, "a number is out of range");
}

static bool take_each(struct reader *reader, const json_t *array,
                      bool (*take)(struct reader *reader, json_t *item))
{
    json_t *item;
    for (size_t i = 0; (item = fatinspect_jansson(NULL)->array_get(array, i)); i++)
        if (!take(reader, item))
            return false;
    return json_is_array(array) || refuse(reader, "a list is not an array");
}

static bool take_word(struct reader *reader, json_t *item)
{
    const char *word;
    return take_string(reader, item, &word) && (word || refuse(reader, "its command has a null")) &&
           PUSH(reader->trace->command, word, reader->error);
}

static bool take_variable(struct reader *reader, json_t *item)
{
    const char *variable;
    return take_string(reader, item, &variable) &&
           (variable || refuse(reader, "its variables have a null")) &&
           PUSH(reader->trace->variables, variable, reader->error);
}

static bool take_version(struct reader *reader, const json_t *value, unsigned *version)
{
    const char *text;
    unsigned parts[2] = {0};
    if (!take_string(reader, value, &text))
        return false;
    if (text && (fatinspect_read_dotted(&text, parts, 2) != 2 || parts[0] > 999 || parts[1] > 99))
        return refuse(reader, "a CUDA version is not understood");
    *version = VERSION(parts[0], parts[1]);
    return true;
}

static bool take_library(struct reader *reader, json_t *item)
{
    fatinspect_traced_library library;
    struct arena *arena = &reader->trace->report->arena;
    json_t *path;
    int is_opened;
    if (!UNPACK(reader, item, "{ss ss so sb}", "name", &library.name, "asker", &library.asker,
                "path", &path, "opened", &is_opened) ||
        !take_string(reader, path, &library.path))
        return false;
    library.is_opened = is_opened && library.path;
    return keep_copy(arena, &library.name, reader->error) &&
           keep_copy(arena, &library.asker, reader->error) &&
           PUSH(reader->trace->libraries, library, reader->error);
}

static bool take_call(struct reader *reader, json_t *item)
{
    struct failed_call call;
    struct arena *arena = &reader->trace->report->arena;
    json_t *caller;
    return UNPACK(reader, item, "{ss ss so si}", "function", &call.function, "detail", &call.detail,
                  "caller", &caller, "cuda_error", &call.cuda_error) &&
           take_string(reader, caller, &call.caller) &&
           keep_copy(arena, &call.function, reader->error) &&
           keep_copy(arena, &call.detail, reader->error) &&
           PUSH(reader->trace->calls, call, reader->error);
}

/* Version 1.1 wrote none of these fields. */
static bool take_loading(struct reader *reader, json_t *record)
{
    fatinspect_trace *trace = reader->trace;
    json_t *program = NULL;
    json_t *folder;
    json_t *variables;
    json_t *libraries;
    json_t *calls;
    json_t *output;
    return UNPACK(reader, record, "{s?o}", "program", &program) &&
           (!program ||
            (UNPACK(reader, record, "{so so so so so}", "folder", &folder, "variables", &variables,
                    "libraries", &libraries, "failed_calls", &calls, "error_output", &output) &&
             take_string(reader, program, &trace->program) &&
             take_string(reader, folder, &trace->folder) &&
             take_string(reader, output, &trace->error_output) &&
             take_each(reader, variables, take_variable) &&
             take_each(reader, libraries, take_library) && take_each(reader, calls, take_call)));
}

static bool take_gpu(struct reader *reader, json_t *item)
{
    const char *target_name;
    const char *name;
    json_t *driver_value;
    int forced;
    int disabled;
    struct target target;
    unsigned driver;
    if (!UNPACK(reader, item, "{ss ss so sb sb}", "gpu", &target_name, "name", &name, "driver",
                &driver_value, "jit_forced", &forced, "jit_disabled", &disabled) ||
        !take_version(reader, driver_value, &driver))
        return false;
    target_name += starts_with(target_name, "sm_") ? strlen("sm_") : 0;
    if (reader->gpus.count >= MOST_GPUS || !fatinspect_target_read(&target_name, &target))
        return refuse(reader, "its list of GPUs is not understood");
    fatinspect_device device = fatinspect_device_of_arch(target.arch, name);
    device.driver = fatinspect_driver_of_cuda(driver);
    device.jit = (forced ? FATINSPECT_JIT_FORCED : 0) | (disabled ? FATINSPECT_JIT_DISABLED : 0);
    const fatinspect_device *own =
        fatinspect_trace_add_device(reader->trace, device, reader->error);
    return own && PUSH(reader->gpus, own, reader->error);
}

static bool take_finding(struct reader *reader, json_t *item)
{
    fatinspect_finding finding = {0};
    const char **strings[] = {&finding.code,    &finding.path,    &finding.package,
                              &finding.subject, &finding.message, &finding.remedy};
    json_t *values[COUNT_OF(strings)];
    const char *severity;
    bool ok = UNPACK(reader, item, "{so so so so so so ss}", "code", &values[0], "path", &values[1],
                     "package", &values[2], "subject", &values[3], "message", &values[4], "remedy",
                     &values[5], "severity", &severity);
    for (size_t i = 0; ok && i < COUNT_OF(strings); i++)
        ok = take_string(reader, values[i], strings[i]);
    if (!ok || !finding.code || !finding.message || !finding.remedy)
        return ok && refuse(reader, "a finding has no code, message or remedy");
    while (finding.severity < FATINSPECT_SEVERITY_ERROR &&
           !equal(severity, fatinspect_severity_name(finding.severity)))
        finding.severity++;
    return PUSH(reader->trace->report->findings, finding, reader->error);
}

/* Into the last file. */
static bool take_kernel(struct reader *reader, json_t *item)
{
    fatinspect_traced_kernel kernel = {.fatbin_offset = NO_OFFSET,
                                       .verdict = FATINSPECT_VERDICT_NATIVE};
    json_t *name;
    json_t *source;
    json_t *gpu;
    json_t *offset;
    json_t *launches;
    const char *verdict;
    int is_stub;
    int is_reached;
    uint64_t device = UINT64_MAX;
    if (!UNPACK(reader, item, "{so so so so so ss sb si sb}", "name", &name, "source", &source,
                "gpu", &gpu, "fatbin_offset", &offset, "launches", &launches, "verdict", &verdict,
                "stub", &is_stub, "cuda_error", &kernel.cuda_error, "reached", &is_reached) ||
        !take_string(reader, name, &kernel.name) || !take_string(reader, source, &kernel.source) ||
        !take_number(reader, gpu, MOST_GPUS, &device) ||
        !take_number(reader, offset, INT64_MAX, &kernel.fatbin_offset) ||
        !take_number(reader, launches, INT64_MAX, &kernel.launches))
        return false;
    if (device != UINT64_MAX && device >= reader->gpus.count)
        return refuse(reader, "a kernel ran on a GPU that is not listed");
    kernel.device = device < reader->gpus.count ? reader->gpus.items[device] : NULL;
    kernel.is_stub = is_stub;
    kernel.is_reached = is_reached;
    while (kernel.verdict && !equal(verdict, fatinspect_verdict_name(kernel.verdict)))
        kernel.verdict--;
    fatinspect_trace *trace = reader->trace;
    return fatinspect_trace_add_kernel(trace, &trace->files.items[trace->files.count - 1], kernel,
                                       reader->error);
}

static bool take_file(struct reader *reader, json_t *item)
{
    fatinspect_traced_file file = {0};
    json_t *path;
    json_t *package;
    json_t *loader;
    json_t *fingerprint;
    json_t *time;
    json_t *kernels;
    json_t *toolkit = NULL;
    int is_run_time;
    if (!UNPACK(reader, item, "{so so so so so so sb s?o}", "path", &path, "loader", &loader,
                "package", &package, "fingerprint", &fingerprint, "jit_nanoseconds", &time,
                "kernels", &kernels, "run_time", &is_run_time, "failed_toolkit", &toolkit) ||
        (toolkit && !take_version(reader, toolkit, &file.failed_toolkit)))
        return false;
    file.is_run_time = is_run_time;
    return take_string(reader, path, &file.path) && take_string(reader, package, &file.package) &&
           take_string(reader, loader, &file.loader) &&
           take_number(reader, fingerprint, INT64_MAX, &file.fingerprint) &&
           take_number(reader, time, INT64_MAX, &file.jit_nanoseconds) &&
           PUSH(reader->trace->files, file, reader->error) &&
           take_each(reader, kernels, take_kernel);
}

static bool take_record(struct reader *reader, json_t *record)
{
    int version;
    json_t *command;
    json_t *exit_status;
    json_t *signal;
    json_t *gpus;
    json_t *findings;
    json_t *files;
    uint64_t status = 0;
    if (!UNPACK(reader, record, "{si}", "trace_version", &version))
        return false;
    if (version != TRACE_VERSION)
        return FAIL(reader->error, FATINSPECT_UNSUPPORTED,
                    "a trace record of version %d needs a newer fatinspect", version);
    if (!UNPACK(reader, record, "{so so so so so so}", "command", &command, "exit_status",
                &exit_status, "signal", &signal, "gpus", &gpus, "findings", &findings, "files",
                &files) ||
        !take_number(reader, exit_status, INT32_MAX, &status) ||
        !take_number(reader, signal, INT32_MAX, &status))
        return false;
    reader->trace->has_status = !json_is_null(exit_status) || !json_is_null(signal);
    reader->trace->status = json_is_null(signal) ? (int)status : -(int)status;
    return take_each(reader, command, take_word) && take_each(reader, gpus, take_gpu) &&
           take_each(reader, findings, take_finding) && take_each(reader, files, take_file) &&
           take_loading(reader, record);
}

bool fatinspect_trace_json_available(fatinspect_error **error)
{
    return fatinspect_jansson(error) != NULL;
}

bool fatinspect_trace_read_json(struct bytes text, fatinspect_trace *trace,
                                fatinspect_error **error)
{
    struct reader reader = {trace, .error = error};
    fatinspect_error *cause = NULL;
    json_t *record = fatinspect_json_parse(&text, JSON_REJECT_DUPLICATES, &cause);
    if (!record)
        return PASS_ON(error, fatinspect_error_code(cause) == FATINSPECT_DAMAGED
                                  ? fatinspect_error_wrap(cause, NO_OFFSET,
                                                          "not a record of `fatinspect trace`")
                                  : cause);
    bool ok = take_record(&reader, record);
    fatinspect_jansson(NULL)->delete (record);
    free(reader.gpus.items);
    return ok;
}
