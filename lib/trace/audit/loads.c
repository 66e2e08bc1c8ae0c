/* Hooks for the driver calls that load GPU code, and that look up kernels in it. */
#include "trace/audit/driver.h"
#include "trace/audit/events.h"

#include <elf.h>
#include <string.h>

enum {
    RECORD_MAGIC = 0x466243b1,
    PTX_INPUT = 1 /* CU_JIT_INPUT_PTX */
};

#define FATBIN_MAGIC 0xba55ed50U

/* What the runtime registers, and a fatbin's header: both start so. */
struct code_start {
    uint32_t magic, version;
    uint64_t address_or_size;
};

static struct code_start start_of(const void *code)
{
    struct code_start start = {0};
    if (is_readable(code, sizeof start))
        memcpy(&start, code, sizeof start);
    return start;
}

static uint64_t size_of_cubin(const void *code)
{
    Elf64_Ehdr header = {0};
    if (is_readable(code, sizeof header))
        memcpy(&header, code, sizeof header);
    uint64_t sections_end = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    uint64_t segments_end = header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize;
    return sections_end > segments_end ? sections_end : segments_end;
}

/* The length of PTX text; 0 if it is too long, or is something else. */
static size_t size_of_text(const char *code)
{
    for (size_t size = 0; size < LARGEST_SAVED_IMAGE; size++) {
        if ((!size || (uintptr_t)(code + size) % 4096 == 0) && !is_readable(code + size, 1))
            return 0;
        if (!code[size])
            return size;
    }
    return 0;
}

static bool starts_as_text(struct code_start start)
{
    const unsigned char *bytes = (const unsigned char *)&start;
    for (size_t i = 0; i < sizeof start; i++)
        if (bytes[i] < '\t' || bytes[i] == 0x7f)
            return false;
    return true;
}

/*
 * A copy is kept where the code must be judged: if it failed, or is a fatbin and so may have been
 * compiled. The copies leave most of the log to other entries.
 */
static entry_id code_in_memory(const struct call *call, const void *code)
{
    struct code_start start = start_of(code);
    bool has_failed = (int)call->result != 0;
    struct log_key key = {LOGGED_CODE, ORIGIN_MEMORY_OTHER, .parent = calling_library(call->frame)};
    uint64_t size = 0;
    if (start.magic == FATBIN_MAGIC) {
        key.variety = ORIGIN_MEMORY_FATBIN;
        size = sizeof start + start.address_or_size;
    } else if (memcmp(&start, ELFMAG, SELFMAG) == 0) {
        size = has_failed ? size_of_cubin(code) : 0;
    } else if (starts_as_text(start)) {
        key.variety = ORIGIN_MEMORY_PTX;
        size = has_failed ? size_of_text(code) : 0;
    }
    bool is_kept = size && size <= LARGEST_SAVED_IMAGE && the_log->used < LOG_SIZE / 4 &&
                   is_readable(code, size);
    return log_entry_for(key, is_kept ? code : "", is_kept ? size : 0);
}

entry_id code_at(const struct call *call, const void *code)
{
    struct code_start start = start_of(code);
    enum code_origin origin = ORIGIN_FILE;
    if (start.magic == RECORD_MAGIC) {
        bool is_watched = handle_meaning((uintptr_t)code, HANDLE_WATCHED_RECORD);
        origin = is_watched ? ORIGIN_WATCHED : ORIGIN_REGISTERED;
        code = pointer_to(start.address_or_size);
    }
    struct place place = place_of(code);
    struct log_key key = {LOGGED_CODE, (uint16_t)origin, .parent = place.file,
                          .number = place.offset};
    return place.file ? log_entry_named(key, "") : code_in_memory(call, code);
}

static entry_id code_at_path(const struct call *call, const char *path)
{
    struct log_key key = {LOGGED_CODE, ORIGIN_FILE, (int32_t)calling_library(call->frame),
                          is_readable(path, 1) ? file_at_path(path) : 0};
    return log_entry_named(key, "");
}

static void note_load(const struct call *call, enum stage stage, entry_id code)
{
    entry_id whole = kernel_of_code(code, "");
    log_time(whole, call->nanoseconds);
    note_result(call, stage, whole);
}

static void load_from_memory(struct call *call, enum stage stage)
{
    int error = forward_timed(call);
    entry_id code = code_at(call, pointer_to(call->arguments[call->hook->other_at]));
    note_load(call, stage, code);
    if (!error)
        handle_set(stored_in(call, call->hook->handle_at), HANDLE_MODULE, code);
}

static void watch_load(struct call *call)
{
    load_from_memory(call, STAGE_LOAD);
}

void watch_load_of_all(struct call *call)
{
    load_from_memory(call, STAGE_LOAD_OF_ALL);
}

static void watch_load_by_path(struct call *call)
{
    int error = forward_timed(call);
    entry_id code = code_at_path(call, pointer_to(call->arguments[1]));
    note_load(call, STAGE_LOAD, code);
    if (!error)
        handle_set(stored_in(call, 0), HANDLE_MODULE, code);
}

/* The driver's linker compiles each input as it is added. Its output is loaded as a cubin. */
static void watch_link_input(struct call *call)
{
    if (forward_timed(call) || (int)call->arguments[1] == PTX_INPUT ||
        start_of(pointer_to(call->arguments[2])).magic == FATBIN_MAGIC)
        note_load(call, STAGE_LOAD, code_at(call, pointer_to(call->arguments[2])));
}

static void watch_link_file(struct call *call)
{
    forward_timed(call);
    note_load(call, STAGE_LOAD, code_at_path(call, pointer_to(call->arguments[2])));
}

static void watch_unload(struct call *call)
{
    if (handle_find(call->arguments[0]))
        handle_set(call->arguments[0], HANDLE_UNKNOWN, 0);
    forward(call);
}

static void watch_look_up(struct call *call)
{
    int error = forward_timed(call);
    const char *name = pointer_to(call->arguments[2]);
    entry_id code = code_of_module(call, call->arguments[1]);
    entry_id kernel = kernel_of_code(code, !error || is_readable(name, 1) ? name : "");
    log_time(kernel, call->nanoseconds);
    note_result(call, STAGE_LOOK_UP, kernel);
    if (!error)
        handle_set(stored_in(call, 0), HANDLE_KERNEL, kernel);
}

/* Libraries are loaded lazily, so any first use of one may be its real load. */
static entry_id watch_use_of_module(struct call *call)
{
    int error = forward_timed(call);
    entry_id code = code_of_module(call, call->arguments[call->hook->handle_at]);
    entry_id whole = kernel_of_code(code, "");
    log_time(whole, call->nanoseconds);
    if (error != NOT_FOUND)
        note_result(call, STAGE_LOAD, whole);
    return code;
}

static void watch_variable(struct call *call)
{
    watch_use_of_module(call);
}

static void watch_module_of_library(struct call *call)
{
    entry_id code = watch_use_of_module(call);
    if (!(int)call->result)
        handle_set(stored_in(call, 0), HANDLE_MODULE, code);
}

/* The program may offer more room than there are kernels, and the rest is then not written. */
static void name_listed_kernels(struct call *call, int (*get_count)(unsigned *, uintptr_t),
                                int (*get_name)(const char **, uintptr_t))
{
    entry_id code = watch_use_of_module(call);
    const uintptr_t *handles = pointer_to(call->arguments[0]);
    unsigned count = 0;
    if ((int)call->result || !get_count || !get_name || get_count(&count, call->arguments[2]))
        return;
    for (unsigned i = 0; i < count && i < (unsigned)call->arguments[1]; i++) {
        const char *name;
        if (!get_name(&name, handles[i]))
            handle_set(handles[i], HANDLE_KERNEL, kernel_of_code(code, name));
    }
}

static void watch_list_of_functions(struct call *call)
{
    name_listed_kernels(call, driver.cuModuleGetFunctionCount, driver.cuFuncGetName);
}

static void watch_list_of_kernels(struct call *call)
{
    name_listed_kernels(call, driver.cuLibraryGetKernelCount, driver.cuKernelGetName);
}

static void watch_function_of_kernel(struct call *call)
{
    int error = forward_timed(call);
    entry_id kernel = error ? (entry_id)handle_meaning(call->arguments[1], HANDLE_KERNEL)
                            : kernel_of_handle(call, call->arguments[1]);
    kernel = kernel_on_current_gpu(kernel);
    log_time(kernel, call->nanoseconds);
    note_result(call, STAGE_LOOK_UP, kernel);
    if (!error)
        handle_set(stored_in(call, 0), HANDLE_KERNEL, kernel);
}

static void watch_load_of_function(struct call *call)
{
    int error = forward_timed(call);
    entry_id kernel =
        kernel_on_current_gpu((entry_id)handle_meaning(call->arguments[0], HANDLE_KERNEL));
    log_time(kernel, call->nanoseconds);
    if (error)
        note_result(call, STAGE_LOOK_UP, kernel);
}

const struct hook load_hooks[] = {
    {"cuModuleLoadData", watch_load, 0, 1},
    {"cuModuleLoadDataEx", watch_load, 0, 1},
    {"cuModuleLoadFatBinary", watch_load, 0, 1},
    {"cuLibraryLoadData", watch_load, 0, 1},
    {"cuModuleLoad", watch_load_by_path},
    {"cuLibraryLoadFromFile", watch_load_by_path},
    {"cuLinkAddData", watch_link_input},
    {"cuLinkAddFile", watch_link_file},
    {"cuModuleUnload", watch_unload},
    {"cuLibraryUnload", watch_unload},
    {"cuModuleGetFunction", watch_look_up},
    {"cuLibraryGetKernel", watch_look_up},
    {"cuKernelGetFunction", watch_function_of_kernel},
    {"cuFuncLoad", watch_load_of_function},
    {"cuLibraryGetModule", watch_module_of_library, 1},
    {"cuLibraryGetGlobal", watch_variable, 2},
    {"cuLibraryGetManaged", watch_variable, 2},
    {"cuLibraryGetUnifiedFunction", watch_variable, 1},
    {"cuModuleEnumerateFunctions", watch_list_of_functions, 2},
    {"cuLibraryEnumerateKernels", watch_list_of_kernels, 2},
    {0},
};
