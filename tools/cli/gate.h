/* What `check` and `diff` have in common: the policy file, baselines and reports. */
#pragma once

#include "common/inputs.h"

#define USUAL_CONFIG ".fatinspect.yaml"

/* clang-format off */
#define GATE_OPTIONS                                                                               \
    {"config", "FILE", "the policy file (default: " USUAL_CONFIG ", if it is here)"},              \
    {"no-config", NULL, "read no policy file", .section = HELP_RARE},                              \
    {.group = "gate"},                                                                             \
    {"write-baseline", "FILE", "accept today's findings, and list them in FILE or -"},             \
    {.group = "html"}
/* clang-format on */

/* The file that --config names, or else the usual one; or NULL. */
fatinspect_config *open_policy(struct args *args);
/* The policy to judge this scan by. `gpus` is set to its devices. */
fatinspect_policy gate_policy(const struct args *args, const fatinspect_scan *scan,
                              struct gpus *gpus);
/* Reports the trouble with inputs that showed only in decoding, and heeds --write-baseline. */
void gate_take_report(const struct args *args, fatinspect_report *report);
/* Writes the reports that were asked for, and returns the exit status. */
int gate_finish(const struct args *args, const fatinspect_report *report,
                const fatinspect_scan *scan, const struct gpus *gpus);
