/* Turns a log into a trace. Each entry of the log is checked against the file that it refers to. */
#pragma once

#include "core/base/map.h"
#include "core/kernel/seek.h"
#include "package/index.h"
#include "report/trace.h"
#include "trace/log_reader.h"

/* What was found out about one entry of the log. Each kind uses its own part. */
struct insight {
    /* A file, or code from memory of which a copy was kept: */
    const fatinspect_file *file; /* NULL if it could not be judged */
    struct {
        const char *path;
        const char *package,
            *product; /* "cupy-cuda12x 13.0", and "cupy" as advice names it; or NULL */
        const struct indexed_file *indexed;
    } owner;
    bool is_gone; /* or has changed since the run */
    bool has_launches;
    size_t row_numbers[2]; /* 1 + the index of its traced file, by `is_run_time`; or 0 */
    /* A GPU: */
    const fatinspect_device *device;
    /* Code: */
    const fatinspect_fatbin *fatbin; /* NULL if it could not be judged */
    int worst_named; /* 1 + the severity of the worst failure of a named kernel in it; or 0 */
    /* A kernel: */
    const char *name;     /* as logged, or as the stack showed it; NULL for its code as a whole */
    const char *example;  /* then one kernel of that code, or NULL, */
    size_t sibling_count; /* and how many it has */
    bool has_failed, has_answer, is_stub;
    fatinspect_answer answer;
    const char *source;
    fatinspect_severity severity; /* of its worst failure, */
    int cuda_error;               /* which is this */
    bool is_reached;
    const struct kernel_group *last_group; /* so that it counts once there */
};

struct judging {
    const struct log *log;
    struct insight *insights; /* by entry */
    fatinspect_trace *trace;
    fatinspect_options options;
    fatinspect_error **error;
    fatinspect_scan *scan;
    ARRAY(fatinspect_answer *) answers;
    struct map caller_names;
    struct arena arena;
};

/* The steps that follow once each kernel has its answer. */
bool fatinspect_report_loading(struct judging *judging);
bool fatinspect_report_failures(struct judging *judging);
bool fatinspect_report_silent_troubles(struct judging *judging);

/*
 * The function of the CUDA runtime from which a failed call came, such as "cudaLaunchKernel"; ""
 * if there is none, or its file has no symbols. NULL on failure.
 */
const char *fatinspect_runtime_caller(struct judging *judging, const struct logged *failure);

/* For the failure of some code as a whole: finds the kernel that it was loaded for, if it can. */
bool fatinspect_infer_kernel(struct judging *judging, const struct logged *failure);

/* From CUDA 13 on, the code for <<<...>>> looks its kernel up through __cudaGetKernel(). */
static inline bool is_launch(const char *caller)
{
    return strstr(caller, "Launch") || equal(caller, "__cudaGetKernel") ||
           (starts_with(caller, "cudaGraph") && strstr(caller, "Kernel"));
}

static inline bool is_about_one_kernel(const char *caller)
{
    return is_launch(caller) || starts_with(caller, "cudaFunc") ||
           starts_with(caller, "cudaOccupancy") || equal(caller, "cudaGetKernel");
}

/* A blank one for NULL. */
static inline struct insight *insight_of(const struct judging *judging, const struct logged *entry)
{
    return &judging->insights[entry ? (size_t)(entry - judging->log->entries.items)
                                    : judging->log->entries.count];
}

/* Runs `entry` over the entries of one kind. */
#define FOR_EACH_LOGGED(entry, judging, wanted)                                                    \
    FOR_EACH (entry, (judging)->log->entries)                                                      \
        if ((entry)->key.kind == (wanted))

static inline bool is_from_memory(const struct logged *code)
{
    return code->key.variety == ORIGIN_UNSEEN || code->key.variety >= ORIGIN_MEMORY_PTX;
}

/* The library that loaded some code by its path, or NULL. */
static inline const struct logged *loader_of(const struct judging *judging,
                                             const struct logged *code)
{
    return fatinspect_log_find(judging->log, (uint32_t)code->key.code, LOGGED_FILE);
}

/* Whether the failure of some code as a whole is also there under the name of a kernel. */
static inline bool is_told_by_name(const struct judging *judging, const struct logged *kernel)
{
    return !kernel->text.size && insight_of(judging, kernel->parent)->worst_named >
                                     (int)insight_of(judging, kernel)->severity;
}

static inline bool is_compiled_by_driver(const struct judging *judging, const struct logged *kernel)
{
    const struct insight *insight = insight_of(judging, kernel);
    return kernel->parent->key.variety == ORIGIN_MEMORY_PTX ||
           (insight->has_answer && insight->answer.verdict == FATINSPECT_VERDICT_JIT);
}

/* The file that has a kernel's code. `kernel` may be NULL. */
static inline struct insight *file_of(const struct judging *judging, const struct logged *kernel)
{
    return insight_of(judging, kernel ? kernel->parent->parent : NULL);
}

/* Gives a finding the path and the package of that file. */
static inline fatinspect_finding on_code(const struct judging *judging, const struct logged *kernel,
                                         fatinspect_finding finding)
{
    finding.path = file_of(judging, kernel)->owner.path;
    finding.package = file_of(judging, kernel)->owner.package;
    return finding;
}

/* Such as "H100 (sm_90)". */
static inline struct label gpu_text(const struct judging *judging, const struct logged *kernel)
{
    const fatinspect_device *device = insight_of(judging, kernel ? kernel->gpu : NULL)->device;
    return device ? fatinspect_device_text(device) : (struct label){"the GPU"};
}
