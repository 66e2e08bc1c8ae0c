/* Finds how many processors and how much memory this process may use. */
#pragma once

#include "fatinspect.h"

/* The threads that are worth having under a limit of so many bytes of memory; at least 1. */
unsigned fatinspect_threads_for_memory(uint64_t bytes);
/* The same for the limit on its address space. */
unsigned fatinspect_threads_for_address_space(void);
/*
 * The threads that the processor and memory limits of its control groups leave room for. `groups`
 * is a file like /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup.
 */
unsigned fatinspect_threads_for_cgroups(const char *groups, const char *root);
/* The bytes that are free, within the limits of its control groups. */
uint64_t fatinspect_memory_at_hand(void);
