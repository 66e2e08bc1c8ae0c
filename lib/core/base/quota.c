#include "core/base/quota.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define OUR_GROUPS "/proc/self/cgroup"
#define GROUP_ROOT "/sys/fs/cgroup"

enum {
    BYTES_PER_THREAD = 192 << 20 /* its stack, the heap that glibc reserves for it, and an image */
};

unsigned fatinspect_threads_for_memory(uint64_t bytes)
{
    return (unsigned)MIN(MAX(bytes / BYTES_PER_THREAD, 1U), (uint64_t)UINT_MAX);
}

unsigned fatinspect_threads_for_address_space(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? fatinspect_threads_for_memory(limit.rlim_cur)
                                             : UINT_MAX;
}

/* Reads the number at the start of a file, and one more if `second` is not NULL; 0 for "max", -1
 * or a file that is not there. */
static uint64_t read_limit(const char *folder, const char *name, uint64_t *second)
{
    char path[PATH_MAX + 32];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool is_limited = fgets(line, sizeof line, file) && is_digit(*line);
    fclose(file);
    char *rest = line;
    uint64_t first = is_limited ? strtoull(line, &rest, 10) : 0;
    if (second)
        *second = strtoull(rest, NULL, 10);
    return first;
}

/* UINT64_MAX is no limit. */
struct quota {
    uint64_t cores, memory;
};

/* The files are those of cgroup version 2, or else of version 1. */
static void apply_group(const char *folder, struct quota *least)
{
    uint64_t period = 0;
    uint64_t quota = read_limit(folder, "cpu.max", &period);
    if (!quota && (quota = read_limit(folder, "cpu.cfs_quota_us", NULL)))
        period = read_limit(folder, "cpu.cfs_period_us", NULL);
    uint64_t memory = read_limit(folder, "memory.max", NULL);
    memory = memory ? memory : read_limit(folder, "memory.limit_in_bytes", NULL);
    if (quota && period)
        least->cores = MIN(least->cores, (quota - 1) / period + 1);
    if (memory)
        least->memory = MIN(least->memory, memory);
}

/* A line reads "0::/path" or "4:cpu,cpuacct:/path". Each group above sets limits too, and in a
 * container only the top one may be visible. */
static void apply_line(char *line, const char *root, struct quota *least)
{
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
        return;
    *group++ = '\0';
    group[strcspn(group, "\n")] = '\0';
    bool may_limit = !*controllers || strstr(controllers, "cpu") || strstr(controllers, "memory");
    for (char *end = group + strlen(group); may_limit && end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group);
        apply_group(folder, least);
    }
}

static struct quota quota_of(const char *groups, const char *root)
{
    struct quota least = {UINT64_MAX, UINT64_MAX};
    FILE *file = fopen(groups, "re");
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);)
        apply_line(line, root, &least);
    if (file)
        fclose(file);
    return least;
}

unsigned fatinspect_threads_for_cgroups(const char *groups, const char *root)
{
    struct quota quota = quota_of(groups, root);
    return (unsigned)MIN(quota.cores, fatinspect_threads_for_memory(quota.memory));
}

uint64_t fatinspect_memory_at_hand(void)
{
    static const char name[] = "MemAvailable:";
    uint64_t available = UINT64_MAX;
    FILE *file = fopen("/proc/meminfo", "re");
    for (char line[128]; file && fgets(line, sizeof line, file);)
        if (starts_with(line, name))
            available = strtoull(line + strlen(name), NULL, 10) * 1024;
    if (file)
        fclose(file);
    struct quota quota = quota_of(OUR_GROUPS, GROUP_ROOT);
    return MIN(available, quota.memory);
}

unsigned fatinspect_default_jobs(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    unsigned threads = cores > 1 ? fatinspect_threads_for_cgroups(OUR_GROUPS, GROUP_ROOT) : 1;
    return MIN(threads, (unsigned)MAX(cores, 1));
}
