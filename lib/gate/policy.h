/* The types and functions that the source files of `fatinspect check` share. */
#pragma once

#include "core/target/arch_list.h"
#include "report/rules.h"
#include "report/used.h"

#define DEVICE_FLAGS (FATINSPECT_POLICY_NO_JIT | FATINSPECT_POLICY_NO_STUBS)

/* A policy with its strings read, and the report that it is filling. */
struct check {
    fatinspect_policy policy; /* once the gate has started, its rules are not NULL */
    const fatinspect_scan *scan;
    struct arch_list archs;
    unsigned floor;
    struct driver max_driver;
    struct limit budgets[BUDGET_COUNT];
    struct used_files used;
    fatinspect_report *report;
};

/* 0 on failure. */
unsigned fatinspect_arch_of_gpu_named(const char *name, fatinspect_error **error);

/* Whether a file runs on the devices, and with the driver. Keeps an answer for each device. */
bool fatinspect_check_devices(struct check *check, const fatinspect_file *file,
                              fatinspect_error **error);
/* Whether the files were built for the right targets. */
bool fatinspect_check_targets(struct check *check, fatinspect_error **error);
/* Whether its kernels keep to their budgets. */
bool fatinspect_check_budgets(struct check *check, const fatinspect_file *file,
                              fatinspect_error **error);
/* Whether it was built with -G or -lineinfo. */
bool fatinspect_check_debug_info(struct check *check, const fatinspect_file *file,
                                 fatinspect_error **error);
/* Gives a message and a remedy to each finding from index `first` on that has a `gap_answer`. */
bool fatinspect_word_gaps(fatinspect_report *report, size_t first, fatinspect_error **error);
