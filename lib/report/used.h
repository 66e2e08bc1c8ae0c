/* Uses a trace to check files: finds which of the kernels that the run used would fail on a GPU. */
#pragma once

#include "package/scan.h"
#include "report/trace.h"

/* Which files of a scan are those that the run used. All zero is empty. */
struct used_files {
    ARRAY(struct used_file {
        const fatinspect_file *file;
        const fatinspect_traced_file *traced;
    })
    pairs;
};

/*
 * A file stands for the traced one whose path ends most like its own, so that a wheel or a new
 * build can be held against the record. Release the result with free(used.pairs.items).
 */
bool fatinspect_find_used_files(const fatinspect_trace *trace, const fatinspect_scan *scan,
                                struct used_files *used, fatinspect_error **error);

/* Takes a finding whose `message` is set. */
typedef bool (*used_finding_fn)(fatinspect_finding finding, void *data, fatinspect_error **error);

/*
 * Makes a fault of each gap in a file's answer that the run reached on such a GPU, and hands over
 * findings on the kernels that it used. Call it before the gaps are named. `product` is as in
 * fatinspect_advise().
 */
bool fatinspect_weigh_use(const struct used_files *used, fatinspect_answer *answer,
                          const char *product, struct arena *arena, used_finding_fn receive,
                          void *data, fatinspect_error **error);
/* Hands over findings on what in the record has no bearing on these files, so that none is lost. */
bool fatinspect_tell_unweighed(const fatinspect_trace *trace, const struct used_files *used,
                               used_finding_fn receive, void *data, fatinspect_error **error);
/* A used_finding_fn whose data is a report. */
bool fatinspect_add_used_finding(fatinspect_finding finding, void *report,
                                 fatinspect_error **error);
