/* A report is a list of findings. check, diff and doctor each make one. */
#pragma once

#include "core/kernel/kernel_list.h"
#include "report/figures.h"
#include "report/kinds.h"

struct fatinspect_finding {
    const char *code;             /* a literal */
    fatinspect_severity severity; /* this and the remedy are given only where its kind's differ */
    bool has_sizes;
    bool allowed, in_baseline; /* in a check */
    bool whole_file;           /* in a check: its kernels do not tell it from other findings */
    const char *path, *subject, *package, *message, *remedy;
    const fatinspect_gap *kernels; /* must live as long as the report */
    const fatinspect_error *error;
    uint64_t expected_size, found_size;
    const struct kernel_name *measured; /* each of `kernels` with its amount; or NULL */
    bool less_is_worse;                 /* of those amounts */
    const fatinspect_file *file;        /* or NULL */
    const fatinspect_layer *layer;      /* or NULL, for that of `file` */
    fatinspect_intent intent;
    fatinspect_evidence evidence;
    /* For a gap in a check: its reason, which is also its code unless it is intended. Else NULL. */
    const char *gap_reason;
    const fatinspect_answer *gap_answer; /* for such a gap: that of its first fatbin, or its file */
    unsigned lacked_arch;                /* if it says that its whole file lacks code for an arch */
    unsigned driver;     /* its CUDA version, if the same GPU was judged with another one too */
    size_t first_device; /* in a check or diff: it is about this one and those after it, */
    uint64_t devices;    /* by these bits */
    size_t root_number;  /* in a diagnosis: 1 + the index of the one whose cause it shares; or 0 */
};

static inline uint64_t worse_amount(const fatinspect_finding *finding, uint64_t a, uint64_t b)
{
    return finding->less_is_worse ? MIN(a, b) : MAX(a, b);
}

/* Replaces a string, unless it is NULL, with a copy in the arena. */
static inline bool keep_copy(struct arena *arena, const char **text, fatinspect_error **error)
{
    return !*text || (*text = fatinspect_arena_copy(arena, *text, error));
}

/* For a message. Template instances can have names that fill a screen. */
static inline struct words shortened(const char *name)
{
    return fatinspect_words("%.200s%s", name, strlen(name) > 200 ? "..." : "");
}

struct fatinspect_report {
    ARRAY(fatinspect_finding) findings;
    ARRAY(fatinspect_answer *) answers;   /* owned; for a check, by file and then by device */
    ARRAY(fatinspect_outcome *) outcomes; /* owned; by device, for a check or a diagnosis */
    ARRAY(fatinspect_error *) errors;     /* owned */
    fatinspect_scan *own_scan;            /* of a diagnosis, whose findings point to its files */
    const fatinspect_scan *checked;       /* of a check, or the new one of a diff; else NULL */
    ARRAY(fatinspect_change) changes;     /* of a diff, as are the sizes */
    bool has_code_sizes;
    uint64_t code_sizes[2];
    size_t device_count;
    struct arena arena;
};

fatinspect_report *fatinspect_report_new(fatinspect_error **error);
/* Adds a finding, with the severity and remedy of its kind, with copies of its strings and with the
 * message that `format` gives. */
PRINTF_LIKE(4, 5)
bool fatinspect_report_add(fatinspect_report *report, fatinspect_finding finding,
                           fatinspect_error **error, const char *format, ...);
/* The `driver` of a finding that depends on the driver of `device`, which is among `devices`. */
unsigned fatinspect_telling_driver(const fatinspect_device *const *devices, size_t count,
                                   const fatinspect_device *device);
/* Takes over `cause`, and makes it a finding on `file`; fails with it if memory ran out. */
bool fatinspect_report_failure(fatinspect_report *report, const fatinspect_file *file,
                               fatinspect_error *cause, fatinspect_error **error);
/* Adds the outcome on the next device. The answers are as for fatinspect_outcome_new(). */
bool fatinspect_report_add_outcome(fatinspect_report *report, const fatinspect_scan *scan,
                                   const fatinspect_answer **answers, size_t count,
                                   fatinspect_error **error);
/* Whether any file has GPU code, or might have if it could be read. */
bool fatinspect_scan_has_code(const fatinspect_scan *scan);
/* Fails a gate that has nothing to judge. */
bool fatinspect_report_no_code(fatinspect_report *report, const fatinspect_scan *scan,
                               fatinspect_error **error);
