#include "common/inputs.h"

#include <ctype.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

const struct option_spec gpu_options[] = {
    {"gpu", "LIST", "GPUs by capability or name: sm_90,\"RTX 4090\",T4@535, or all", 'g'},
    {"driver", "VERSION", "judge with this driver: 535.104.05, 570 or 12.4"},
    {"fleet", "FILE", "GPUs and drivers from nvidia-smi --query-gpu=name,driver_version"},
    {"device", "N", "local GPU number N, or all"},
    {"force-jit", NULL, "judge as under CUDA_FORCE_PTX_JIT=1", .section = HELP_RARE},
    {"disable-jit", NULL, "judge as under CUDA_DISABLE_PTX_JIT=1", .section = HELP_RARE},
    {0},
};

const struct option_spec input_options[] = {
    {"include", "PATTERN", "read only the binaries that match; repeatable", .section = HELP_RARE},
    {"exclude", "PATTERN", "leave out files and folders that match; repeatable",
     .section = HELP_RARE},
    {"tag", "NAME", "of several container images, read this one; or write PATH:NAME",
     .section = HELP_RARE},
    {"platform", "NAME", "of a container image, read this platform: linux/arm64",
     .section = HELP_RARE},
    {"jobs", "N", "work on N cores (default: all that the quota allows)", 'j', HELP_RARE},
    {"max-image-size", "SIZE", "one image, once expanded (1GiB)", .section = HELP_LIMITS},
    {"max-total-size", "SIZE", "all that a file expands to (256GiB)", .section = HELP_LIMITS},
    {"max-member-size", "SIZE", "one member of a package (16GiB)", .section = HELP_LIMITS},
    {"max-entries", "N", "images or members in one file (2000000)", .section = HELP_LIMITS},
    {"max-depth", "N", "packages within packages (8)", .section = HELP_LIMITS},
    {"max-name-length", "SIZE", "one name (64KiB)", .section = HELP_LIMITS},
    {"max-demangled-size", "SIZE", "one name, once demangled (256KiB)", .section = HELP_LIMITS},
    {0},
};

unsigned jobs_from(const struct args *args)
{
    enum {
        MANY_JOBS = 8,
        LARGE_BLOCK = 1 << 20
    };
    unsigned jobs = (unsigned)args_number(args, "jobs", 1, 1024, 0);
    jobs = jobs ? jobs : fatinspect_default_jobs();
#ifdef M_MMAP_THRESHOLD
    if (jobs > MANY_JOBS) /* or else glibc keeps each thread's largest freed buffers */
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
#endif
    return jobs;
}

unsigned depth_from(const struct args *args)
{
    return args_has(args, "deep") ? FATINSPECT_DEEP : 0;
}

fatinspect_options options_from(const struct args *args, unsigned flags)
{
    return (fatinspect_options){
        .size = sizeof(fatinspect_options),
        .flags = flags |
                 (depth_from(args) ? FATINSPECT_CHECK_RECORDS | FATINSPECT_SEARCH_COMPRESSED : 0),
        .jobs = jobs_from(args),
        .max_image_size = args_size(args, "max-image-size", 0),
        .max_total_size = args_size(args, "max-total-size", 0),
        .max_member_size = args_size(args, "max-member-size", 0),
        .max_entries = args_number(args, "max-entries", 1, UINT64_MAX, 0),
        .max_depth = args_number(args, "max-depth", 1, 100, 0),
        .max_name_length = args_size(args, "max-name-length", 0),
        .max_demangled_size = args_size(args, "max-demangled-size", 0),
        .include = args_values(args, "include"),
        .exclude = args_values(args, "exclude"),
        .progress = progress_show,
        .platform = args_value(args, "platform"),
        .tag = args_value(args, "tag"),
    };
}

void options_release(fatinspect_options *options)
{
    free((void *)options->include);
    free((void *)options->exclude);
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
        note("%zu more were skipped, which --json lists under warnings", count - MOST_SHOWN);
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
    options_release(&options);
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

static void apply_settings(fatinspect_device *device, const struct args *args)
{
    fatinspect_error *error = NULL;
    bool has_own_driver = fatinspect_device_driver(device) && fatinspect_device_number(device) < 0;
    if (args_has(args, "driver") && !has_own_driver)
        fatinspect_device_set_driver(device, args_value(args, "driver"), &error);
    die_on(error);
    fatinspect_device_set_jit(device,
                              fatinspect_device_jit(device) |
                                  (args_has(args, "force-jit") ? FATINSPECT_JIT_FORCED : 0) |
                                  (args_has(args, "disable-jit") ? FATINSPECT_JIT_DISABLED : 0));
}

fatinspect_device *settings_from(const struct args *args)
{
    fatinspect_error *error = NULL;
    fatinspect_device *settings = fatinspect_device_new(fatinspect_known_gpu(0), &error);
    die_on(error);
    apply_settings(settings, args);
    return settings;
}

/* Takes over `device`. */
static void gpus_add(struct gpus *gpus, fatinspect_device *device, const struct args *args)
{
    apply_settings(device, args);
    if (!fatinspect_device_generation(device))
        note("%s is no capability that this version knows; the general rules are applied",
             fatinspect_device_target(device));
    gpus->items = grow(gpus->items, gpus->count, sizeof(fatinspect_device *));
    gpus->items[gpus->count++] = device;
}

struct gpus known_gpus(const struct args *args)
{
    struct gpus gpus = {0};
    for (size_t i = 0; fatinspect_known_gpu(i); i++) {
        fatinspect_error *error = NULL;
        fatinspect_device *device = fatinspect_device_of_known_gpu(i, &error);
        die_on(error);
        gpus_add(&gpus, device, args);
    }
    return gpus;
}

struct adding {
    struct gpus *gpus;
    const struct args *args;
};

static void add_one(const char *name, struct adding *adding)
{
    fatinspect_error *error = NULL;
    fatinspect_device *device = fatinspect_device_new(name, &error);
    die_on(error);
    gpus_add(adding->gpus, device, adding->args);
}

static bool is_gpu(const char *name)
{
    fatinspect_device *device = fatinspect_device_new(name, NULL);
    fatinspect_device_free(device);
    return device != NULL;
}

/* As in "8.0 8.6" or "T4 A100". Beside a name, a bare 80 could as well be a memory size. */
static bool each_is_a_gpu(char **words)
{
    bool any_name = false;
    bool any_bare_capability = false;
    for (; *words; words++) {
        if (!is_gpu(*words))
            return false;
        any_name |= isalpha((unsigned char)**words);
        any_bare_capability |= strlen(*words) <= 3 && !(*words)[strspn(*words, "0123456789")];
    }
    return !any_name || !any_bare_capability;
}

static void add_named(const char *name, void *data)
{
    char **words = split_words(name);
    if (strcasecmp(name, "all") == 0)
        for (size_t i = 0; fatinspect_known_gpu(i); i++)
            add_one(fatinspect_known_gpu(i), data);
    else if (!is_gpu(name) && each_is_a_gpu(words))
        for (char **word = words; *word; word++)
            add_one(*word, data);
    else
        add_one(name, data);
    free_list(words);
}

static void add_local(const char *which, void *data)
{
    struct adding *adding = data;
    fatinspect_error *error = NULL;
    bool all = strcasecmp(which, "all") == 0;
    int first = all ? 0 : (int)parse_number("device", which, 0, INT32_MAX - 1);
    int end = all ? fatinspect_device_local_count(&error) : first + 1;
    die_on(error);
    for (int number = first; number < end; number++) {
        fatinspect_device *device = fatinspect_device_local(number, &error);
        die_on(error);
        gpus_add(adding->gpus, device, adding->args);
    }
}

static void add_fleet(const char *path, const struct adding *adding)
{
    fatinspect_error *error = NULL;
    fatinspect_fleet *fleet =
        fatinspect_fleet_open(same_text(path, "-") ? "/dev/stdin" : path, &error);
    die_on(error);
    for (size_t i = 0; fatinspect_fleet_device(fleet, i); i++) {
        fatinspect_device *device =
            fatinspect_device_copy(fatinspect_fleet_device(fleet, i), &error);
        die_on(error);
        gpus_add(adding->gpus, device, adding->args);
    }
    fatinspect_fleet_free(fleet);
}

struct gpus gpus_from(const struct args *args, enum gpu_default fallback)
{
    struct gpus gpus = {0};
    struct adding adding = {&gpus, args};
    /* A wrong --driver is wrong usage even where no GPU comes to use it. */
    fatinspect_device_free(settings_from(args));
    for (size_t i = 0; i < args->given_count; i++) {
        const struct given *given = &args->given[i];
        bool named = strcmp(given->name, "gpu") == 0;
        size_t before = gpus.count;
        if (strcmp(given->name, "fleet") == 0)
            add_fleet(given->value, &adding);
        if (!named && strcmp(given->name, "device") != 0)
            continue;
        split_list(given->value, named ? add_named : add_local, &adding);
        if (gpus.count == before)
            die(EXIT_USAGE, "--%s names no GPU", given->name);
    }
    if (!gpus.count && fallback == KNOWN_GPUS)
        return known_gpus(args);
    if (gpus.count || fallback == NO_GPUS)
        return gpus;

    fatinspect_error *error = NULL;
    if (fatinspect_device_local_count(&error))
        add_local("all", &adding);
    else if (fallback == LOCAL_GPUS)
        die(EXIT_NO_GPU, "%s", fatinspect_error_message(error));
    else
        note("no local GPU to judge for: %s", fatinspect_error_message(error));
    fatinspect_error_free(error);
    return gpus;
}

fatinspect_trace *used_from(const struct args *args, struct gpus *gpus)
{
    fatinspect_error *error = NULL;
    const char *path = args_value(args, "used");
    fatinspect_trace *trace = path ? fatinspect_trace_open(path, NULL, &error) : NULL;
    die_on(error);
    bool are_named = gpus->count != 0;
    if (trace && !are_named && !fatinspect_trace_device(trace, 0))
        note("%s: the traced run used no GPU; --gpu names one to judge for", path);
    const fatinspect_device *traced;
    for (size_t i = 0; trace && !are_named && (traced = fatinspect_trace_device(trace, i)); i++) {
        fatinspect_device *device = fatinspect_device_copy(traced, &error);
        if (args_has(args, "driver"))
            fatinspect_device_set_driver(device, args_value(args, "driver"), &error);
        die_on(error);
        gpus_add(gpus, device, args);
    }
    return trace;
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

void gpus_release(struct gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++)
        fatinspect_device_free((fatinspect_device *)gpus->items[i]);
    free(gpus->items);
}
