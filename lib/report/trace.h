/*
 * A trace is the record of one run of a program. lib/trace makes it, and check and doctor use it.
 */
#pragma once

#include "report/report.h"

/* Also the subject of the finding that a run which was followed gave the driver no code. */
#define DRIVER_NAME "libcuda.so.1"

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
    unsigned failed_toolkit; /* that made its code from memory, where that failed to load; or 0 */
    uint64_t launches, jit_nanoseconds;
    ARRAY(fatinspect_traced_kernel) kernels;
};

struct fatinspect_traced_library {
    const char *name, *asker;
    const char *path; /* NULL if the loader found none */
    bool is_opened;   /* or else it was open already, or is no library for this processor */
};

/* A call of the driver that is about no code. */
struct failed_call {
    const char *function;
    const char *detail; /* the function that it asked for, a variable that affects it, or "" */
    const char *caller; /* or NULL */
    int cuda_error;
};

static inline bool asks_for_function(const struct failed_call *call)
{
    return equal(call->function, "cuGetProcAddress");
}

struct words fatinspect_failed_call_text(const struct failed_call *call);

/* Its strings and devices are in the arena of its report. */
struct fatinspect_trace {
    ARRAY(const char *) command;
    bool has_status;
    int status;
    ARRAY(const fatinspect_device *) devices;
    ARRAY(fatinspect_traced_file) files;
    /* The process that asked for the most telling libraries. NULL in a record of version 1.1. */
    const char *program, *folder;
    ARRAY(const char *) variables; /* some of its own, as NAME=VALUE */
    ARRAY(fatinspect_traced_library) libraries;
    ARRAY(struct failed_call) calls;
    const char *error_output; /* its end; or NULL */
    fatinspect_report *report;
};

/* Whether the run launched a kernel. */
bool fatinspect_trace_used_gpu(const fatinspect_trace *trace);
/* Whether it did, ended with status 0, and has no finding that is an error. */
bool fatinspect_trace_went_well(const fatinspect_trace *trace);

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
