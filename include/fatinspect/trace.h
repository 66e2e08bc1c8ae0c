/* Traces: what a run of a program loaded, compiled and launched, and what failed. Since 1.1. */
#ifndef FATINSPECT_TRACE_H
#define FATINSPECT_TRACE_H

#include "report.h"

FATINSPECT_BEGIN_C

/**
 * Records one run in a log. The library does not start the program. You start it, with the
 * recorder's variables added to its environment. The variables make the dynamic loader load an
 * audit module into the program and its child processes.
 */
typedef struct fatinspect_recorder fatinspect_recorder;
/** The record of one run, with verdicts and findings. */
typedef struct fatinspect_trace fatinspect_trace;
/** A file whose GPU code the run used, or all the code that one library loaded from memory. */
typedef struct fatinspect_traced_file fatinspect_traced_file;
/** A kernel that was launched, or that failed, on one kind of GPU. */
typedef struct fatinspect_traced_kernel fatinspect_traced_kernel;
/** A library that a file requested from the dynamic loader. Since 1.2. */
typedef struct fatinspect_traced_library fatinspect_traced_library;

/** A trace keeps at most this many bytes of the program's error output. Since 1.2. */
#define FATINSPECT_KEPT_OUTPUT 16384

/**
 * Creates a recorder with an empty log in $TMPDIR, or otherwise in /tmp. `command` is a list that
 * is ended by NULL. It is only stored in the trace, and is not run. If the audit module is not
 * installed, the error is FATINSPECT_UNSUPPORTED.
 *
 * Returns NULL on failure. Free the result with fatinspect_recorder_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_recorder *fatinspect_recorder_new(const char *const *command,
                                                            fatinspect_error **error);
/**
 * Gets one environment variable to set for the program, as "NAME=VALUE". Returns NULL if `index` is
 * past the end. The result lives as long as `recorder`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_recorder_variable(const fatinspect_recorder *recorder,
                                                        size_t index);
/**
 * Gets the path of the log. If your process is killed, the log remains, and fatinspect_trace_open()
 * can read it. The result lives as long as `recorder`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_recorder_path(const fatinspect_recorder *recorder);
/**
 * Gives the recorder what the program wrote to standard error, or the last part of that. The trace
 * keeps this output only if the program failed, a kernel failed, or no kernel was launched.
 * Since 1.2.
 */
FATINSPECT_API void fatinspect_recorder_set_error_output(fatinspect_recorder *recorder,
                                                         const void *data, size_t size);
/**
 * Makes a trace from the log. This reads and judges the files that the program used. `status` is
 * the program's exit status. If a signal ended the program, give the negative number of the signal.
 *
 * Returns NULL on failure. Free the result with fatinspect_trace_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_trace *fatinspect_recorder_finish(const fatinspect_recorder *recorder,
                                                            int status,
                                                            const fatinspect_options *options,
                                                            fatinspect_error **error);
/** Frees a recorder, and deletes its log. Accepts NULL. Since 1.1. */
FATINSPECT_API void fatinspect_recorder_free(fatinspect_recorder *recorder);

/**
 * Reads a trace that was saved as JSON, or makes a trace from a log that was left behind. Returns
 * NULL on failure. Free the result with fatinspect_trace_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_trace *fatinspect_trace_open(const char *path,
                                                       const fatinspect_options *options,
                                                       fatinspect_error **error);
/**
 * Gets the trace as JSON, so that you can save it. Free the result with free(). Returns NULL on
 * failure. Since 1.1.
 */
FATINSPECT_API char *fatinspect_trace_json(const fatinspect_trace *trace, fatinspect_error **error);
/**
 * Returns true if traces in JSON can be read here. Returns false, with an error, if the Jansson
 * library is missing. Since 1.1.
 */
FATINSPECT_API bool fatinspect_trace_json_available(fatinspect_error **error);
/** Frees a trace and its report. Accepts NULL. Since 1.1. */
FATINSPECT_API void fatinspect_trace_free(fatinspect_trace *trace);

/**
 * Gets one word of the command that was run. Returns NULL if `index` is past the end. The result
 * lives as long as `trace`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_trace_command(const fatinspect_trace *trace, size_t index);
/**
 * Gets how the program ended, as in fatinspect_recorder_finish(). Returns false if that is not
 * known. Since 1.1.
 */
FATINSPECT_API bool fatinspect_trace_status(const fatinspect_trace *trace, int *status);
/**
 * Gets one kind of GPU that the run used, with its driver and JIT switches. Returns NULL if `index`
 * is past the end. The result lives as long as `trace`. Since 1.1.
 */
FATINSPECT_API const fatinspect_device *fatinspect_trace_device(const fatinspect_trace *trace,
                                                                size_t index);
/**
 * Gets the findings: failures, launched stubs, time spent compiling, and what the trace could not
 * see. The result lives as long as `trace`. Since 1.1.
 */
FATINSPECT_API const fatinspect_report *fatinspect_trace_report(const fatinspect_trace *trace);
/**
 * Gets one file that the run used. The file with the most launches comes first. Returns NULL if
 * `index` is past the end. The result lives as long as `trace`. Since 1.1.
 */
FATINSPECT_API const fatinspect_traced_file *fatinspect_trace_file(const fatinspect_trace *trace,
                                                                   size_t index);
/**
 * Gets one library that the run requested, in the order of the requests. Returns NULL if `index` is
 * past the end. The result lives as long as `trace`. Since 1.2.
 */
FATINSPECT_API const fatinspect_traced_library *
fatinspect_trace_library(const fatinspect_trace *trace, size_t index);
/**
 * Gets the last part of the program's error output, or NULL. The result lives as long as `trace`.
 * Since 1.2.
 */
FATINSPECT_API const char *fatinspect_trace_error_output(const fatinspect_trace *trace);

/** Gets the name or path that was requested. The result lives as long as `library`. Since 1.2. */
FATINSPECT_API const char *fatinspect_traced_library_name(const fatinspect_traced_library *library);
/**
 * Gets the program or library that made the request. The result lives as long as `library`.
 * Since 1.2.
 */
FATINSPECT_API const char *
fatinspect_traced_library_asker(const fatinspect_traced_library *library);
/**
 * Gets the file that the dynamic loader found, or NULL. Even a correct program does not find all
 * the libraries that it requests. The result lives as long as `library`. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_traced_library_path(const fatinspect_traced_library *library);

/**
 * Gets the file's absolute path, as the program saw it. Returns NULL if that is not known. The
 * result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_traced_file_path(const fatinspect_traced_file *file);
/**
 * Gets the installed package, with its version, that owns the file, or otherwise the library that
 * loaded the file. May be NULL. The result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_traced_file_package(const fatinspect_traced_file *file);
/**
 * For a cubin or similar file that was loaded by its path, gets the library that loaded it.
 * Otherwise returns NULL. The result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_traced_file_loader(const fatinspect_traced_file *file);
/**
 * Returns true if the code is not stored in this file. The file then generated, unpacked or read
 * the code at run time. Since 1.1.
 */
FATINSPECT_API bool fatinspect_traced_file_is_run_time(const fatinspect_traced_file *file);
/** Counts the launches of all the file's kernels. Since 1.1. */
FATINSPECT_API uint64_t fatinspect_traced_file_launches(const fatinspect_traced_file *file);
/**
 * Gets the time of the driver calls that compiled the file's PTX, or that took the result from the
 * cache. Since 1.1.
 */
FATINSPECT_API uint64_t fatinspect_traced_file_jit_nanoseconds(const fatinspect_traced_file *file);
/**
 * Gets one kernel of the file. The kernel with the most launches comes first. Returns NULL if
 * `index` is past the end. The result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const fatinspect_traced_kernel *
fatinspect_traced_file_kernel(const fatinspect_traced_file *file, size_t index);

/**
 * Gets the mangled name. Returns NULL if the code failed to load before the driver got the name of
 * a kernel. The result lives as long as `kernel`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_traced_kernel_name(const fatinspect_traced_kernel *kernel);
/**
 * Gets the name as it is written in C++. Returns NULL if the kernel has no name. The result lives
 * as long as `kernel`. Since 1.1.
 */
FATINSPECT_API const char *
fatinspect_traced_kernel_demangled(const fatinspect_traced_kernel *kernel);
/** Gets the kernel's source file, or NULL. The result lives as long as `kernel`. Since 1.1. */
FATINSPECT_API const char *fatinspect_traced_kernel_source(const fatinspect_traced_kernel *kernel);
/**
 * Gets the kernel's device, which is one of the trace's devices. Returns NULL if the driver did not
 * report the device. The result lives as long as `kernel`. Since 1.1.
 */
FATINSPECT_API const fatinspect_device *
fatinspect_traced_kernel_device(const fatinspect_traced_kernel *kernel);
/**
 * Gets the verdict on the kernel's code. It is unknown if the code was not available. Since 1.1.
 */
FATINSPECT_API fatinspect_verdict
fatinspect_traced_kernel_verdict(const fatinspect_traced_kernel *kernel);
/** Counts the launches of the kernel that the driver accepted, alone or in a graph. Since 1.1. */
FATINSPECT_API uint64_t fatinspect_traced_kernel_launches(const fatinspect_traced_kernel *kernel);
/** Returns true if the kernel seems to be a stub. See fatinspect_kernel_is_stub(). Since 1.1. */
FATINSPECT_API bool fatinspect_traced_kernel_is_stub(const fatinspect_traced_kernel *kernel);
/** Gets the CUDA error of the kernel's worst failure, or 0. Since 1.1. */
FATINSPECT_API int fatinspect_traced_kernel_cuda_error(const fatinspect_traced_kernel *kernel);
/**
 * Returns true if the run launched the kernel, tried to launch it, or failed because it was
 * missing. Returns false if the run only asked about the kernel. Since 1.1.
 */
FATINSPECT_API bool fatinspect_traced_kernel_is_reached(const fatinspect_traced_kernel *kernel);

FATINSPECT_END_C

#endif
