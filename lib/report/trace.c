#include "report/trace.h"

#include "core/image/name.h"
#include "core/target/cuda_error.h"

#include <stdlib.h>

fatinspect_trace *fatinspect_trace_new(fatinspect_error **error)
{
    fatinspect_trace *trace = allocated(calloc(1, sizeof *trace), error);
    if (trace && (trace->report = fatinspect_report_new(error)))
        return trace;
    free(trace);
    return NULL;
}

void fatinspect_trace_free(fatinspect_trace *trace)
{
    if (!trace)
        return;
    FOR_EACH (file, trace->files)
        free(file->kernels.items);
    free(trace->files.items);
    free(trace->devices.items);
    free(trace->command.items);
    free((void *)trace->variables.items);
    free(trace->libraries.items);
    free(trace->calls.items);
    fatinspect_report_free(trace->report);
    free(trace);
}

const fatinspect_device *fatinspect_trace_add_device(fatinspect_trace *trace,
                                                     fatinspect_device device,
                                                     fatinspect_error **error)
{
    FOR_EACH (known, trace->devices)
        if (fatinspect_devices_are_alike(*known, &device) && equal((*known)->name, device.name))
            return *known;
    fatinspect_device *copy =
        fatinspect_arena_alloc(&trace->report->arena, 1, sizeof device, error);
    if (!copy)
        return NULL;
    *copy = device;
    return PUSH(trace->devices, copy, error) ? copy : NULL;
}

bool fatinspect_trace_add_kernel(fatinspect_trace *trace, fatinspect_traced_file *file,
                                 fatinspect_traced_kernel kernel, fatinspect_error **error)
{
    struct arena *arena = &trace->report->arena;
    if (!keep_copy(arena, &kernel.source, error) || !keep_copy(arena, &kernel.name, error) ||
        (kernel.name && !(kernel.demangled = fatinspect_name_to_show(kernel.name, arena, error))))
        return false;
    file->launches += kernel.launches;
    return PUSH(file->kernels, kernel, error);
}

static int compare_names(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_kernels(const void *first, const void *second)
{
    const fatinspect_traced_kernel *a = first;
    const fatinspect_traced_kernel *b = second;
    int order = ORDER(b->launches, a->launches);
    order = order ? order : compare_names(a->name, b->name);
    return order ? order : ORDER(a->fatbin_offset, b->fatbin_offset);
}

static int compare_files(const void *first, const void *second)
{
    const fatinspect_traced_file *a = first;
    const fatinspect_traced_file *b = second;
    int order = ORDER(b->launches, a->launches);
    order = order ? order : compare_names(a->path, b->path);
    return order ? order : ORDER(a->is_run_time, b->is_run_time);
}

void fatinspect_trace_sort(fatinspect_trace *trace)
{
    FOR_EACH (file, trace->files)
        SORT(file->kernels, compare_kernels);
    SORT(trace->files, compare_files);
}

bool fatinspect_trace_used_gpu(const fatinspect_trace *trace)
{
    FOR_EACH (file, trace->files)
        if (file->launches)
            return true;
    return false;
}

bool fatinspect_trace_went_well(const fatinspect_trace *trace)
{
    return trace->has_status && !trace->status && fatinspect_trace_used_gpu(trace) &&
           fatinspect_report_passed(trace->report);
}

struct words fatinspect_failed_call_text(const struct failed_call *call)
{
    const char *meaning = fatinspect_cuda_error_text(call->cuda_error);
    struct words words;
    struct text text = text_in(words.s, sizeof words.s);
    fatinspect_text_add(&text, "The driver's %s()", call->function);
    if (*call->detail)
        fatinspect_text_add(&text, " %s %s", asks_for_function(call) ? "for" : "with",
                            call->detail);
    fatinspect_text_add(&text, " gave error %d%s%s%s", call->cuda_error, meaning ? ", " : "",
                        meaning ? meaning : "", meaning && ends_with(meaning, ".") ? "" : ".");
    return words;
}

const char *fatinspect_trace_error_output(const fatinspect_trace *trace)
{
    return trace->error_output;
}

const fatinspect_traced_library *fatinspect_trace_library(const fatinspect_trace *trace,
                                                          size_t index)
{
    return index < trace->libraries.count ? &trace->libraries.items[index] : NULL;
}

const char *fatinspect_traced_library_name(const fatinspect_traced_library *library)
{
    return library->name;
}

const char *fatinspect_traced_library_asker(const fatinspect_traced_library *library)
{
    return library->asker;
}

const char *fatinspect_traced_library_path(const fatinspect_traced_library *library)
{
    return library->path;
}

const char *fatinspect_trace_command(const fatinspect_trace *trace, size_t index)
{
    return index < trace->command.count ? trace->command.items[index] : NULL;
}

bool fatinspect_trace_status(const fatinspect_trace *trace, int *status)
{
    *status = trace->status;
    return trace->has_status;
}

const fatinspect_device *fatinspect_trace_device(const fatinspect_trace *trace, size_t index)
{
    return index < trace->devices.count ? trace->devices.items[index] : NULL;
}

const fatinspect_report *fatinspect_trace_report(const fatinspect_trace *trace)
{
    return trace->report;
}

const fatinspect_traced_file *fatinspect_trace_file(const fatinspect_trace *trace, size_t index)
{
    return index < trace->files.count ? &trace->files.items[index] : NULL;
}

const fatinspect_traced_kernel *fatinspect_traced_file_kernel(const fatinspect_traced_file *file,
                                                              size_t index)
{
    return index < file->kernels.count ? &file->kernels.items[index] : NULL;
}

const char *fatinspect_traced_file_path(const fatinspect_traced_file *file)
{
    return file->path;
}

const char *fatinspect_traced_file_package(const fatinspect_traced_file *file)
{
    return file->package;
}

const char *fatinspect_traced_file_loader(const fatinspect_traced_file *file)
{
    return file->loader;
}

bool fatinspect_traced_file_is_run_time(const fatinspect_traced_file *file)
{
    return file->is_run_time;
}

uint64_t fatinspect_traced_file_launches(const fatinspect_traced_file *file)
{
    return file->launches;
}

uint64_t fatinspect_traced_file_jit_nanoseconds(const fatinspect_traced_file *file)
{
    return file->jit_nanoseconds;
}

const char *fatinspect_traced_kernel_name(const fatinspect_traced_kernel *kernel)
{
    return kernel->name;
}

const char *fatinspect_traced_kernel_demangled(const fatinspect_traced_kernel *kernel)
{
    return kernel->demangled;
}

const char *fatinspect_traced_kernel_source(const fatinspect_traced_kernel *kernel)
{
    return kernel->source;
}

const fatinspect_device *fatinspect_traced_kernel_device(const fatinspect_traced_kernel *kernel)
{
    return kernel->device;
}

fatinspect_verdict fatinspect_traced_kernel_verdict(const fatinspect_traced_kernel *kernel)
{
    return kernel->verdict;
}

uint64_t fatinspect_traced_kernel_launches(const fatinspect_traced_kernel *kernel)
{
    return kernel->launches;
}

bool fatinspect_traced_kernel_is_stub(const fatinspect_traced_kernel *kernel)
{
    return kernel->is_stub;
}

int fatinspect_traced_kernel_cuda_error(const fatinspect_traced_kernel *kernel)
{
    return kernel->cuda_error;
}

bool fatinspect_traced_kernel_is_reached(const fatinspect_traced_kernel *kernel)
{
    return kernel->is_reached;
}
