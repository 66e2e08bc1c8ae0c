/* What a run of a program loaded, compiled and launched, and what failed. Since 1.1. */
#ifndef FATINSPECT_TRACE_H
#define FATINSPECT_TRACE_H

#include "report.h"

FATINSPECT_BEGIN_C

/**
 * A log for one run. The library starts no program: you do, with the recorder's variables added to
 * its environment. They make the loader put an audit module into it and into its children.
 */
typedef struct fatinspect_recorder fatinspect_recorder;
/** The judged record of one run. */
typedef struct fatinspect_trace fatinspect_trace;
/** A file whose GPU code the run used; or all the code that one library loaded from memory. */
typedef struct fatinspect_traced_file fatinspect_traced_file;
/** A kernel that was launched, or that failed, on one kind of GPU. */
typedef struct fatinspect_traced_kernel fatinspect_traced_kernel;
/** A library that a file asked the loader for. Since 1.2. */
typedef struct fatinspect_traced_library fatinspect_traced_library;

/** A trace keeps at most this many bytes of the program's error output. Since 1.2. */
#define FATINSPECT_KEPT_OUTPUT 16384

/**
 * Makes an empty log in $TMPDIR, else /tmp. `command` is a NULL-ended list that is only kept in the
 * record. Fails with FATINSPECT_UNSUPPORTED if the audit module is not installed.
 */
FATINSPECT_API fatinspect_recorder *fatinspect_recorder_new(const char *const *command,
                                                            fatinspect_error **error);
/** One of the variables to set for the program, as "NAME=VALUE". */
FATINSPECT_API const char *fatinspect_recorder_variable(const fatinspect_recorder *recorder,
                                                        size_t index);
/** The path of the log. If your process is killed it stays, for fatinspect_trace_open(). */
FATINSPECT_API const char *fatinspect_recorder_path(const fatinspect_recorder *recorder);
/**
 * Gives the recorder what the program wrote to standard error, or the end of that. The trace keeps
 * it only if the program failed, a kernel failed, or none was launched. Since 1.2.
 */
FATINSPECT_API void fatinspect_recorder_set_error_output(fatinspect_recorder *recorder,
                                                         const void *data, size_t size);
/**
 * Judges what was recorded, by the files that the program used. `status` is its exit status, or
 * minus the number of the signal that ended it.
 */
FATINSPECT_API fatinspect_trace *fatinspect_recorder_finish(const fatinspect_recorder *recorder,
                                                            int status,
                                                            const fatinspect_options *options,
                                                            fatinspect_error **error);
/** Frees a recorder, and deletes its log. */
FATINSPECT_API void fatinspect_recorder_free(fatinspect_recorder *recorder);

/** Reads a record that was saved as JSON, or judges a log that was left behind. */
FATINSPECT_API fatinspect_trace *fatinspect_trace_open(const char *path,
                                                       const fatinspect_options *options,
                                                       fatinspect_error **error);
/** The record as JSON, to be saved. Release it with free(). */
FATINSPECT_API char *fatinspect_trace_json(const fatinspect_trace *trace, fatinspect_error **error);
/** Fails if records cannot be read here, for lack of Jansson. */
FATINSPECT_API bool fatinspect_trace_json_available(fatinspect_error **error);
/** Frees a trace, with its report. */
FATINSPECT_API void fatinspect_trace_free(fatinspect_trace *trace);

/** One word of the command that was run. */
FATINSPECT_API const char *fatinspect_trace_command(const fatinspect_trace *trace, size_t index);
/** Gives how it ended, as in fatinspect_recorder_finish(). False if that is not known. */
FATINSPECT_API bool fatinspect_trace_status(const fatinspect_trace *trace, int *status);
/** One of the kinds of GPU that it used, with its driver and JIT switches. */
FATINSPECT_API const fatinspect_device *fatinspect_trace_device(const fatinspect_trace *trace,
                                                                size_t index);
/** The findings: failures, launched stubs, time spent compiling, and what was not seen. */
FATINSPECT_API const fatinspect_report *fatinspect_trace_report(const fatinspect_trace *trace);
/** One of the files that it used, the one with the most launches first. */
FATINSPECT_API const fatinspect_traced_file *fatinspect_trace_file(const fatinspect_trace *trace,
                                                                   size_t index);
/** One of the libraries that it asked for, in the order of asking. Since 1.2. */
FATINSPECT_API const fatinspect_traced_library *
fatinspect_trace_library(const fatinspect_trace *trace, size_t index);
/** The end of its error output, or NULL. Since 1.2. */
FATINSPECT_API const char *fatinspect_trace_error_output(const fatinspect_trace *trace);

/** The name or path that was asked for. Since 1.2. */
FATINSPECT_API const char *fatinspect_traced_library_name(const fatinspect_traced_library *library);
/** The program or library that asked. Since 1.2. */
FATINSPECT_API const char *
fatinspect_traced_library_asker(const fatinspect_traced_library *library);
/** The file that the loader found, or NULL. Healthy programs miss some libraries. Since 1.2. */
FATINSPECT_API const char *fatinspect_traced_library_path(const fatinspect_traced_library *library);

/** Its absolute path as the program saw it; NULL if that is not known. */
FATINSPECT_API const char *fatinspect_traced_file_path(const fatinspect_traced_file *file);
/** The installed package that owns it or else its loader, with its version, or NULL. */
FATINSPECT_API const char *fatinspect_traced_file_package(const fatinspect_traced_file *file);
/** For a cubin or the like that was loaded by its path: the library that did so. Else NULL. */
FATINSPECT_API const char *fatinspect_traced_file_loader(const fatinspect_traced_file *file);
/** Whether the code is not in this file, but was made, unpacked or read by it at run time. */
FATINSPECT_API bool fatinspect_traced_file_is_run_time(const fatinspect_traced_file *file);
/** The launches of all its kernels. */
FATINSPECT_API uint64_t fatinspect_traced_file_launches(const fatinspect_traced_file *file);
/** The time of the driver's calls that compiled its PTX, or took the result from the cache. */
FATINSPECT_API uint64_t fatinspect_traced_file_jit_nanoseconds(const fatinspect_traced_file *file);
/** One of its kernels, the one with the most launches first. */
FATINSPECT_API const fatinspect_traced_kernel *
fatinspect_traced_file_kernel(const fatinspect_traced_file *file, size_t index);

/** The mangled name; NULL where code failed to load before the driver was told of a kernel. */
FATINSPECT_API const char *fatinspect_traced_kernel_name(const fatinspect_traced_kernel *kernel);
/** The name as C++ writes it, or NULL likewise. */
FATINSPECT_API const char *
fatinspect_traced_kernel_demangled(const fatinspect_traced_kernel *kernel);
/** Its source file, or NULL. */
FATINSPECT_API const char *fatinspect_traced_kernel_source(const fatinspect_traced_kernel *kernel);
/** One of the trace's devices, or NULL if the driver did not say. */
FATINSPECT_API const fatinspect_device *
fatinspect_traced_kernel_device(const fatinspect_traced_kernel *kernel);
/** The verdict on its code; unknown where the code was not there to be judged. */
FATINSPECT_API fatinspect_verdict
fatinspect_traced_kernel_verdict(const fatinspect_traced_kernel *kernel);
/** How often the driver accepted a launch of it, alone or in a graph. */
FATINSPECT_API uint64_t fatinspect_traced_kernel_launches(const fatinspect_traced_kernel *kernel);
/** As fatinspect_kernel_is_stub(). */
FATINSPECT_API bool fatinspect_traced_kernel_is_stub(const fatinspect_traced_kernel *kernel);
/** The CUDA error of its worst failure, or 0. */
FATINSPECT_API int fatinspect_traced_kernel_cuda_error(const fatinspect_traced_kernel *kernel);
/** Whether the run launched it, tried to, or failed for want of it; not if it merely asked. */
FATINSPECT_API bool fatinspect_traced_kernel_is_reached(const fatinspect_traced_kernel *kernel);

FATINSPECT_END_C

#endif
