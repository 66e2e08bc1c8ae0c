#include "trace/judge.h"

#include "core/index/known_libraries.h"
#include "trace/record.h"

#include <stdlib.h>

enum {
    MOST_GPU_KINDS = 64
};

/* ---- GPUs ---- */

static const char *switch_of(const char *name, const void *gpu)
{
    struct bytes text = ((const struct logged *)gpu)->text;
    for (size_t at = string_at(text, 0).size + 1; at < text.size;
         at += string_at(text, at).size + 1)
        if (bytes_match(text, at, name, strlen(name)) && u8_at(text, at + strlen(name)) == '=')
            return (const char *)text.data + at + strlen(name) + 1;
    return NULL;
}

static bool add_device(struct judging *judging, const struct logged *gpu)
{
    if (gpu->key.number < 10 || gpu->key.number > 999 || gpu->key.code < 0 ||
        gpu->key.code > 999999 || judging->trace->devices.count >= MOST_GPU_KINDS)
        return DAMAGED(judging->error, gpu->id, "the log's list of GPUs is corrupt");
    fatinspect_device device = fatinspect_device_of_arch((unsigned)gpu->key.number, text_of(gpu));
    device.driver = fatinspect_driver_of_cuda((unsigned)gpu->key.code);
    device.jit = fatinspect_jit_switches(switch_of, gpu);
    insight_of(judging, gpu)->device =
        fatinspect_trace_add_device(judging->trace, device, judging->error);
    return insight_of(judging, gpu)->device != NULL;
}

/* A process may see GPUs that it never uses. */
static bool add_devices(struct judging *judging)
{
    FOR_EACH_LOGGED (kernel, judging, LOGGED_KERNEL)
        if (kernel->gpu && !insight_of(judging, kernel->gpu)->device &&
            !add_device(judging, kernel->gpu))
            return false;
    return true;
}

/* ---- Files ---- */

static bool find_owners(struct judging *judging)
{
    struct package_index index = {OUR_ROOT, &judging->options};
    bool ok = true;
    FOR_EACH_LOGGED (file, judging, LOGGED_FILE) {
        struct insight *it = insight_of(judging, file);
        struct stat status;
        bool is_there =
            stat(it->owner.path = text_of(file), &status) == 0 && S_ISREG(status.st_mode);
        it->is_gone = !is_there || (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                                           (uint64_t)status.st_mtim.tv_nsec !=
                                       file->key.number;
        ok = ok && (!is_there || (it->owner.indexed = fatinspect_index_add_file(
                                      &index, it->owner.path, &status, judging->error)));
    }
    ok = ok && fatinspect_index_read(&index, judging->error);
    FOR_EACH_LOGGED (file, judging, LOGGED_FILE) {
        struct insight *it = insight_of(judging, file);
        const struct installed_package *owner =
            ok && it->owner.indexed ? it->owner.indexed->owner : NULL;
        if (owner)
            ok = (it->owner.package =
                      fatinspect_arena_copy(&judging->arena, owner->label, judging->error)) &&
                 (it->owner.product =
                      fatinspect_arena_copy(&judging->arena, owner->product, judging->error));
    }
    fatinspect_index_release(&index);
    return ok;
}

/* The file that the scan has just gained, or else the one that it had under another name. */
static const fatinspect_file *scanned_file(const fatinspect_scan *scan, size_t count_before,
                                           const char *path)
{
    const fatinspect_file *file = fatinspect_scan_file(scan, count_before);
    struct stat status;
    if (file || stat(path, &status) != 0)
        return file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        if (file->source.kind != SOURCE_MEMORY && file->source.identity.inode == status.st_ino &&
            file->source.identity.device == status.st_dev)
            break;
    return file;
}

static bool open_file(struct judging *judging, const struct logged *entry)
{
    struct insight *insight = insight_of(judging, entry);
    const char *path = text_of(entry);
    size_t count = fatinspect_scan_file_count(judging->scan);
    if (insight->file || insight->is_gone)
        return true;
    if (!fatinspect_scan_add_paths(judging->scan, &path, 1, judging->error))
        return false;
    insight->file = scanned_file(judging->scan, count, path);
    insight->is_gone = !insight->file;
    const struct known_library *library =
        insight->file ? fatinspect_nvidia_library(insight->file) : NULL;
    if (library && !insight->owner.product)
        insight->owner.product = library->name;
    return true;
}

static bool find_fatbin(struct judging *judging, const struct logged *code)
{
    struct insight *insight = insight_of(judging, code);
    size_t count = fatinspect_scan_file_count(judging->scan);
    if (is_from_memory(code) && code->text.size) {
        if (!fatinspect_scan_add_memory(judging->scan, code->text.data, code->text.size, "(memory)",
                                        judging->error))
            return false;
        insight->file = fatinspect_scan_file(judging->scan, count);
    } else if (!is_from_memory(code) && code->parent) {
        if (!open_file(judging, code->parent))
            return false;
        insight->file = insight_of(judging, code->parent)->file;
    }
    if (insight->file)
        insight->fatbin = fatinspect_file_fatbin_at(insight->file, code->key.number);
    return true;
}

/* ---- Kernels ---- */

/* An old runtime looks up every kernel of every library, and most of those are never used. */
static bool matters(const struct judging *judging, const struct logged *kernel)
{
    return kernel->count || insight_of(judging, kernel)->has_failed;
}

struct query {
    const fatinspect_file *file;
    const fatinspect_device *device;
    const struct logged *kernel;
};

static int compare_queries(const void *first, const void *second)
{
    const struct query *a = first;
    const struct query *b = second;
    int order = ORDER((uintptr_t)a->file, (uintptr_t)b->file);
    return order ? order : ORDER((uintptr_t)a->device, (uintptr_t)b->device);
}

static bool report_unread(struct judging *judging, const struct query *query,
                          fatinspect_error *cause)
{
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY)
        return PASS_ON(judging->error, cause);
    fatinspect_finding finding = {"not-judged", FATINSPECT_SEVERITY_WARNING};
    bool ok = fatinspect_report_add(
        judging->trace->report, on_code(judging, query->kernel, finding), judging->error,
        "Its code could not be checked: %s.", fatinspect_error_message(cause));
    fatinspect_error_free(cause);
    return ok;
}

/* For the kernels of one file on one GPU. */
static bool answer_queries(struct judging *judging, const struct query *queries, size_t count)
{
    fatinspect_error *cause = NULL;
    struct sought_kernel *sought = allocated(calloc(count, sizeof *sought), &cause);
    for (size_t i = 0; sought && i < count; i++) {
        const struct logged *kernel = queries[i].kernel;
        sought[i].name = matters(judging, kernel) ? insight_of(judging, kernel)->name : NULL;
        sought[i].fatbin = insight_of(judging, kernel->parent)->fatbin;
    }
    fatinspect_answer *answer =
        sought ? fatinspect_file_answer(queries->file, queries->device, 0, &cause) : NULL;
    if (answer && !PUSH(judging->answers, answer, &cause))
        fatinspect_answer_free(answer);
    else if (answer && fatinspect_seek_kernels(answer, sought, count, &cause)) {
        for (size_t i = 0; i < count && !cause; i++) {
            struct insight *insight = insight_of(judging, queries[i].kernel);
            insight->has_answer = true;
            insight->answer = sought[i].answer;
            insight->is_stub = sought[i].is_stub;
            if (matters(judging, queries[i].kernel))
                fatinspect_fatbin_source(sought[i].fatbin, 0, &insight->source, &cause);
        }
    }
    free(sought);
    return !cause || report_unread(judging, queries, cause);
}

static bool name_kernels(struct judging *judging)
{
    FOR_EACH_LOGGED (kernel, judging, LOGGED_KERNEL) {
        insight_of(judging, kernel)->name = kernel->text.size ? text_of(kernel) : NULL;
        file_of(judging, kernel)->has_launches |= kernel->count != 0;
    }
    FOR_EACH_LOGGED (failure, judging, LOGGED_FAILURE) {
        if (!failure->parent)
            continue;
        insight_of(judging, failure->parent)->has_failed = true;
        if (!insight_of(judging, failure->parent)->name &&
            !fatinspect_infer_kernel(judging, failure))
            return false;
    }
    return true;
}

static bool answer_kernels(struct judging *judging)
{
    ARRAY(struct query) queries = {0};
    bool ok = true;
    FOR_EACH_LOGGED (kernel, judging, LOGGED_KERNEL) {
        const fatinspect_fatbin *fatbin = insight_of(judging, kernel->parent)->fatbin;
        const fatinspect_device *device = insight_of(judging, kernel->gpu)->device;
        if (fatbin && device)
            ok =
                ok && PUSH(queries, ((struct query){fatbin->file, device, kernel}), judging->error);
    }
    SORT(queries, compare_queries);
    for (size_t start = 0, end = 0; ok && start < queries.count; start = end) {
        while (end < queries.count && !compare_queries(&queries.items[start], &queries.items[end]))
            end++;
        ok = answer_queries(judging, &queries.items[start], end - start);
    }
    free(queries.items);
    return ok;
}

static bool find_fatbins(struct judging *judging)
{
    FOR_EACH_LOGGED (code, judging, LOGGED_CODE)
        if (!find_fatbin(judging, code))
            return false;
    return true;
}

/* ---- The table ---- */

static fatinspect_traced_file *row_for(struct judging *judging, const struct logged *code)
{
    fatinspect_trace *trace = judging->trace;
    struct arena *arena = &trace->report->arena;
    struct insight *file = insight_of(judging, code->parent);
    fatinspect_traced_file row = {.is_run_time = is_from_memory(code)};
    size_t *number = &file->row_numbers[row.is_run_time];
    if (*number)
        return &trace->files.items[*number - 1];
    const struct insight *loader = insight_of(judging, loader_of(judging, code));
    row.fingerprint = file->file ? fatinspect_file_fingerprint(file->file) : 0;
    row.path = file->owner.path;
    row.package = file->owner.package ? file->owner.package : loader->owner.package;
    row.loader = loader->owner.path;
    if (!keep_copy(arena, &row.path, judging->error) ||
        !keep_copy(arena, &row.package, judging->error) ||
        !keep_copy(arena, &row.loader, judging->error) || !PUSH(trace->files, row, judging->error))
        return NULL;
    *number = trace->files.count;
    return &trace->files.items[*number - 1];
}

static bool add_to_table(struct judging *judging, const struct logged *entry)
{
    const struct insight *insight = insight_of(judging, entry);
    const struct logged *code = entry->parent;
    bool is_compiled = is_compiled_by_driver(judging, entry);
    if (!matters(judging, entry) && !is_compiled)
        return true;
    fatinspect_traced_file *row = row_for(judging, code);
    if (!row)
        return false;
    const fatinspect_file *copy = is_from_memory(code) ? insight_of(judging, code)->file : NULL;
    if (copy && insight->cuda_error && !row->failed_toolkit)
        fatinspect_file_toolkit(copy, &row->failed_toolkit, NULL);
    row->jit_nanoseconds += is_compiled ? entry->nanoseconds : 0;
    fatinspect_traced_kernel kernel = {
        .name = insight->name,
        .source = insight->source,
        .device = insight_of(judging, entry->gpu)->device,
        .fatbin_offset = is_from_memory(code) ? NO_OFFSET : code->key.number,
        .launches = entry->count,
        .verdict = is_compiled && entry->count ? FATINSPECT_VERDICT_JIT : insight->answer.verdict,
        .cuda_error = insight->cuda_error,
        .is_stub = insight->is_stub,
        .is_reached = insight->is_reached || entry->count,
    };
    return !matters(judging, entry) || (!entry->count && is_told_by_name(judging, entry)) ||
           fatinspect_trace_add_kernel(judging->trace, row, kernel, judging->error);
}

static bool fill_table(struct judging *judging)
{
    FOR_EACH_LOGGED (kernel, judging, LOGGED_KERNEL)
        if (!add_to_table(judging, kernel))
            return false;
    fatinspect_trace_sort(judging->trace);
    return true;
}

static bool copy_command(struct judging *judging)
{
    struct bytes words = judging->log->command;
    for (size_t at = 0; at < words.size; at += string_at(words, at).size + 1) {
        struct bytes word = string_at(words, at);
        const char *copy = fatinspect_arena_string(&judging->trace->report->arena, word.data,
                                                   word.size, judging->error);
        if (!copy || !PUSH(judging->trace->command, copy, judging->error))
            return false;
    }
    return true;
}

bool fatinspect_trace_read_log(const struct source *source, const fatinspect_options *options,
                               fatinspect_trace *trace, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct log log = {0};
    struct judging judging = {&log, NULL, trace, *options, &cause};
    judging.options.include = judging.options.exclude = NULL;
    judging.options.flags |= FATINSPECT_SKIP_PACKAGES;
    bool ok = fatinspect_log_read(source, &log, &cause) &&
              (judging.insights =
                   allocated(calloc(log.entries.count + 1, sizeof(struct insight)), &cause)) &&
              (judging.scan = fatinspect_scan_new(&judging.options, &cause)) &&
              copy_command(&judging) && add_devices(&judging) && find_owners(&judging) &&
              find_fatbins(&judging) && name_kernels(&judging) && answer_kernels(&judging) &&
              fatinspect_report_loading(&judging) && fatinspect_report_failures(&judging) &&
              fatinspect_report_silent_troubles(&judging) && fill_table(&judging);
    FOR_EACH (answer, judging.answers)
        fatinspect_answer_free(*answer);
    free(judging.answers.items);
    fatinspect_scan_free(judging.scan);
    fatinspect_map_release(&judging.caller_names);
    fatinspect_arena_release(&judging.arena);
    free(judging.insights);
    fatinspect_log_release(&log);
    return ok || PASS_ON(error, cause);
}
