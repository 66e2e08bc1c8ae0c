/* The findings of a diff about kernels. */
#pragma once

#include "gate/kernel_changes.h"
#include "report/report.h"

/* For a pair of two files, whose changes have their fates. */
bool fatinspect_report_kernel_changes(fatinspect_report *report, const struct file_pair *pair,
                                      const fatinspect_rules *rules, fatinspect_error **error);
