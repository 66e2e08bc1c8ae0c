/*
 * Reads from a log the program, the libraries that it asked for, and the failed calls to the
 * driver.
 */
#include "trace/judge.h"

/* One of the strings in the text of an entry; "" past the last. */
static const char *string_of(const struct logged *entry, size_t index)
{
    size_t at = 0;
    for (; index && at < entry->text.size; index--)
        at += string_at(entry->text, at).size + 1;
    return at < entry->text.size ? text_of(entry) + at : "";
}

/* The loader's paths are such as "torch/lib/../../nvidia/nccl/lib/libnccl.so.2". */
static const char *plain_path(struct judging *judging, const char *path)
{
    struct path folder = fatinspect_root_resolve(OUR_ROOT, fatinspect_path_folder(path).s);
    struct arena *arena = &judging->trace->report->arena;
    return *folder.s && !equal(folder.s, "/")
               ? fatinspect_arena_printf(arena, judging->error, "%s/%s", folder.s, base_name(path))
               : fatinspect_arena_copy(arena, path, judging->error);
}

static bool copy_main_program(struct judging *judging)
{
    fatinspect_trace *trace = judging->trace;
    struct arena *arena = &trace->report->arena;
    const struct logged *main = NULL;
    FOR_EACH_LOGGED (program, judging, LOGGED_PROGRAM)
        if (!main || program->count > main->count)
            main = program;
    if (!main || !*string_of(main, 0))
        return true;
    bool ok = (trace->program = plain_path(judging, string_of(main, 0))) &&
              (trace->folder = fatinspect_arena_copy(
                   arena, fatinspect_path_folder(string_of(main, 1)).s, judging->error));
    for (size_t i = 2; ok && i < MOST_RECORDED_VARIABLES && *string_of(main, i); i++) {
        const char *variable = string_of(main, i);
        ok = keep_copy(arena, &variable, judging->error) &&
             PUSH(trace->variables, variable, judging->error);
    }
    return ok;
}

/* The log has an entry for the request, and one for each file that the search came upon. */
static bool add_request(struct judging *judging, struct map *numbers, const struct logged *entry)
{
    fatinspect_trace *trace = judging->trace;
    fatinspect_traced_library asked = {.name = string_of(entry, 1),
                                       .asker = plain_path(judging, string_of(entry, 0))};
    struct words key = fatinspect_words("%s\n%s", asked.name, string_of(entry, 0));
    size_t **number = (size_t **)fatinspect_map_slot(numbers, key.s, judging->error);
    if (!asked.asker || !number)
        return false;
    if (!*number) {
        if (!(*number =
                  fatinspect_arena_alloc(&judging->arena, 1, sizeof **number, judging->error)) ||
            !keep_copy(&trace->report->arena, &asked.name, judging->error) ||
            !PUSH(trace->libraries, asked, judging->error))
            return false;
        **number = trace->libraries.count - 1;
    }
    fatinspect_traced_library *library = &trace->libraries.items[**number];
    if (!*string_of(entry, 2) || library->is_opened)
        return true;
    library->is_opened = entry->count != 0;
    return (library->path = plain_path(judging, string_of(entry, 2))) != NULL;
}

/* Programs do without most functions that the driver refuses. */
static bool add_call(struct judging *judging, const struct logged *entry)
{
    fatinspect_trace *trace = judging->trace;
    const struct insight *caller = insight_of(judging, entry->parent);
    struct failed_call call = {string_of(entry, 0), string_of(entry, 1), caller->owner.path,
                               entry->key.code};
    struct arena *arena = &trace->report->arena;
    if (!keep_copy(arena, &call.function, judging->error) ||
        !keep_copy(arena, &call.detail, judging->error) ||
        !keep_copy(arena, &call.caller, judging->error) ||
        !PUSH(trace->calls, call, judging->error))
        return false;
    bool has_failed = !trace->has_status || trace->status;
    if (asks_for_function(&call) && !has_failed)
        return true;
    fatinspect_finding finding = {"call-failed",
                                  asks_for_function(&call) ? FATINSPECT_SEVERITY_NOTE
                                  : has_failed             ? FATINSPECT_SEVERITY_ERROR
                                                           : FATINSPECT_SEVERITY_WARNING,
                                  .path = call.caller, .subject = call.function,
                                  .package = caller->owner.package};
    return fatinspect_report_add(trace->report, finding, judging->error, "%s",
                                 fatinspect_failed_call_text(&call).s);
}

bool fatinspect_report_loading(struct judging *judging)
{
    struct map numbers = {0};
    bool ok = copy_main_program(judging);
    FOR_EACH_LOGGED (request, judging, LOGGED_REQUEST)
        ok = ok && add_request(judging, &numbers, request);
    FOR_EACH_LOGGED (call, judging, LOGGED_CALL)
        ok = ok && (!call->count || add_call(judging, call));
    fatinspect_map_release(&numbers);
    return ok;
}
