#include "common/inputs.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

unsigned depth_from(const struct args *args)
{
    return args->deep ? FATINSPECT_DEEP : 0;
}

fatinspect_options options_from(const struct args *args, unsigned flags)
{
    enum {
        MANY_JOBS = 8,
        LARGE_BLOCK = 1 << 20
    };
    fatinspect_options options = *fatinspect_config_options(args->settings, args->command->gate);
    options.flags |= flags;
    options.jobs = options.jobs ? options.jobs : fatinspect_default_jobs();
    options.progress = progress_show;
#ifdef M_MMAP_THRESHOLD
    if (options.jobs > MANY_JOBS) /* or else glibc keeps each thread's largest freed buffers */
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
#endif
    return options;
}

/* The shell's <(command) gives a pipe behind a path. Other FIFOs might never deliver. */
static int descriptor_of(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0)
        return STDIN_FILENO;
    if (strncmp(path, "/dev/fd/", 8) == 0 && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return (int)strtol(path + 8, NULL, 10);
    return -1;
}

void print_warnings(const char *(*warning_at)(const void *owner, size_t index), const void *owner)
{
    enum {
        MOST_SHOWN = 5
    };
    size_t count = 0;
    for (const char *warning; (warning = warning_at(owner, count)); count++)
        if (count < MOST_SHOWN)
            note("%s", warning);
    if (count > MOST_SHOWN)
        note("%zu more were skipped; --json lists them under warnings", count - MOST_SHOWN);
}

static const char *warning_of_scan(const void *scan, size_t index)
{
    return fatinspect_scan_warning(scan, index);
}

fatinspect_scan *scan_paths(const struct args *args, const char *const *paths, size_t count,
                            unsigned flags)
{
    fatinspect_error *error = NULL;
    fatinspect_options options = options_from(args, flags);
    fatinspect_scan *scan = fatinspect_scan_new(&options, &error);
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && descriptor_of(paths[end]) < 0)
            end++;
        fatinspect_scan_add_paths(scan, paths + first, end - first, &error);
        if (end < count)
            fatinspect_scan_add_fd(scan, descriptor_of(paths[end]), paths[end], &error);
    }
    die_on(error);
    progress_clear();
#ifdef M_TRIM_THRESHOLD
    malloc_trim(0); /* or else what the reading threads freed stays beside what decoding needs */
#endif

    print_warnings(warning_of_scan, scan);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        if (fatinspect_file_error(file))
            report_input(fatinspect_file_error(file));
    return scan;
}

fatinspect_scan *scan_operands(const struct args *args)
{
    return scan_paths(args, args->operands, args->operand_count, 0);
}

void report_late_errors(const fatinspect_report *report)
{
    const fatinspect_finding *finding;
    for (size_t i = 0; (finding = fatinspect_report_finding(report, i)); i++) {
        const fatinspect_file *file = fatinspect_finding_file(finding);
        if (fatinspect_finding_error(finding) && !(file && fatinspect_file_error(file)))
            report_input(fatinspect_finding_error(finding));
    }
}

const fatinspect_file **files_with_code(const fatinspect_scan *scan, size_t *count)
{
    const fatinspect_file **files =
        allocate(fatinspect_scan_file_count(scan), sizeof(fatinspect_file *));
    const fatinspect_file *file;
    *count = 0;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        if (fatinspect_file_status(file) == FATINSPECT_OK)
            files[(*count)++] = file;
    return files;
}

size_t count_files_with_code(const fatinspect_scan *scan)
{
    size_t count;
    free(files_with_code(scan, &count));
    return count;
}

static struct gpus gpus_of(const struct args *args, fatinspect_gpus which, fatinspect_error **error)
{
    struct gpus gpus = {
        fatinspect_config_devices(args->settings, args->command->gate, which, error)};
    while (gpus.items && gpus.items[gpus.count])
        gpus.count++;
    return gpus;
}

struct gpus known_gpus(const struct args *args)
{
    fatinspect_error *error = NULL;
    struct gpus gpus = gpus_of(args, FATINSPECT_GPUS_KNOWN, &error);
    die_on(error);
    return gpus;
}

struct gpus gpus_from(const struct args *args, enum gpu_default fallback)
{
    fatinspect_error *error = NULL;
    struct gpus gpus = gpus_of(args, FATINSPECT_GPUS_NAMED, &error);
    die_on(error);
    if (!gpus.count && args->used && fallback == NO_GPUS)
        note("%s: the traced run used no GPU; name a GPU with --gpu", args->used);
    if (!gpus.count && fallback != NO_GPUS)
        gpus = gpus_of(
            args, fallback == LOCAL_GPUS ? FATINSPECT_GPUS_LOCAL : FATINSPECT_GPUS_LOCAL_IF_ANY,
            &error);
    if (error && fallback == LOCAL_GPUS_IF_ANY)
        note("no local GPU to check against: %s", fatinspect_error_message(error));
    else
        die_on(error);
    fatinspect_error_free(error);
    for (size_t i = 0; i < gpus.count; i++)
        if (!fatinspect_device_generation(gpus.items[i]))
            note("this version of fatinspect does not know %s, and applies the general rules",
                 fatinspect_device_target(gpus.items[i]));
    return gpus;
}

bool drivers_differ(const struct gpus *gpus)
{
    for (size_t i = 1; i < gpus->count; i++)
        if (fatinspect_device_driver(gpus->items[i]) != fatinspect_device_driver(gpus->items[0]))
            return true;
    return false;
}

bool is_fleet(const struct gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++)
        if (fatinspect_device_fleet_count(gpus->items[i]))
            return true;
    return drivers_differ(gpus);
}
