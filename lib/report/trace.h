/* The record of a run. lib/trace makes it; checks and diagnoses take it as evidence. */
#pragma once

#include "report/report.h"

struct fatinspect_traced_kernel {
    const char *name, *demangled, *source;
    const fatinspect_device *device;
    uint64_t fatbin_offset; /* or NO_OFFSET */
    uint64_t launches;
    fatinspect_verdict verdict;
    int cuda_error;
    bool is_stub, is_reached;
};

struct fatinspect_traced_file {
    const char *path, *package, *loader;
    uint64_t fingerprint; /* 0 if it is not known */
    bool is_run_time;
    uint64_t launches, jit_nanoseconds;
    ARRAY(fatinspect_traced_kernel) kernels;
};

/* Its strings and devices are in the arena of its report. */
struct fatinspect_trace {
    ARRAY(const char *) command;
    bool has_status;
    int status;
    ARRAY(const fatinspect_device *) devices;
    ARRAY(fatinspect_traced_file) files;
    fatinspect_report *report;
};

fatinspect_trace *fatinspect_trace_new(fatinspect_error **error);
/* The trace's own copy of a device, which is added unless it has one like it. NULL on failure. */
const fatinspect_device *fatinspect_trace_add_device(fatinspect_trace *trace,
                                                     fatinspect_device device,
                                                     fatinspect_error **error);
/* Adds a kernel, with copies of its strings, and demangles its name. */
bool fatinspect_trace_add_kernel(fatinspect_trace *trace, fatinspect_traced_file *file,
                                 fatinspect_traced_kernel kernel, fatinspect_error **error);
/* Puts the files and their kernels in order. */
void fatinspect_trace_sort(fatinspect_trace *trace);
