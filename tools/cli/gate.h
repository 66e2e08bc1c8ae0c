/* What `check` and `diff` have in common: the policy file, `allow` lists, baselines and reports. */
#pragma once

#include "common/inputs.h"

extern const struct option_spec gate_options[];

struct gate {
    struct args args; /* those typed, and those of the policy file that were not */
    const char **paths;
    fatinspect_config *config; /* or NULL */
    char **allow, **deny;
    bool is_quiet; /* a report takes standard output */
};

struct gate gate_open(const struct args *typed, fatinspect_gate which);
/* The fields that both commands heed, but for the devices. */
fatinspect_policy gate_policy(const struct gate *gate);
/* Reports the trouble with inputs that showed only in decoding, and heeds --write-baseline. */
void gate_take_report(const struct gate *gate, fatinspect_report *report);
/* Writes the reports that were asked for, and returns the exit status. */
int gate_finish(const struct gate *gate, const fatinspect_report *report,
                const fatinspect_scan *scan, const struct gpus *gpus);
void gate_release(struct gate *gate);
