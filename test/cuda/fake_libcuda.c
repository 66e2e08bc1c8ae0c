/*
 * A stand-in for libcuda.so.1 that replays what a real driver did. It knows an image only by its
 * bytes, and looks the result up in images.tsv: it shares no code or rule with the library.
 *
 * FAKE_CUDA_TRUTH    the folder with images.tsv and images/
 * FAKE_CUDA_GPUS     capabilities, such as "90,80"; default "90"
 * FAKE_CUDA_VERSION  default 13000
 * FAKE_CUDA_INIT     what cuInit returns
 * FAKE_CUDA_MARK     a file that cuInit creates, to show that it was called
 * FAKE_CUDA_FAULT    "ACTION NAME": when the image NAME (or "probe", "probe-ptx", "context") comes,
 *                    crash, hang, refuse, stick (spoil the context), miscompute, or rename its
 *                    kernel
 * FAKE_CUDA_LOG      a file that gets a line for each context, hang, launch and link input
 *
 * Built with OLD_DRIVER, it lacks the calls that came with drivers 525 and 550.
 */
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the signatures are the driver's */

enum column {
    FILE_NAME,
    LOAD,
    GET_FUNCTION,
    LAUNCH,
    RAN,
    FORCED,
    FORCED_RAN,
    DISABLED,
    COLUMN_COUNT
};

struct module {
    char name[128];
    const char *kernel;
    int load, get_function, rehearsal, launch, ran;
};

static bool is_started;
static int sticky_error;
static struct module *in_graph;

static const char *setting(const char *name, const char *fallback)
{
    return getenv(name) ? getenv(name) : fallback;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void record(const char *event)
{
    FILE *log = fopen(setting("FAKE_CUDA_LOG", "/dev/null"), "a");
    if (log) {
        fprintf(log, "%s %d\n", event, getpid());
        fclose(log);
    }
}

static bool fault(const char *action, const char *name)
{
    char wanted[256];
    snprintf(wanted, sizeof wanted, "%s %s", action, name);
    return strcmp(setting("FAKE_CUDA_FAULT", ""), wanted) == 0;
}

static int misbehave(const char *name)
{
    if (fault("crash", name)) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (fault("hang", name)) {
        record("hang");
        sleep(100);
    }
    if (fault("stick", name))
        sticky_error = 700;
    return fault("refuse", name) ? 200 : sticky_error;
}

/* Stops at the first difference, since the driver is not told how long an image is. */
static bool is_file(const uint8_t *image, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/images/%s", setting("FAKE_CUDA_TRUTH", "."), name);
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    size_t limit =
        strstr(name, "no-entries") ? 16 : SIZE_MAX; /* the rest lies outside its container */
    int byte = 0;
    for (size_t i = 0; i < limit && (byte = fgetc(file)) != EOF && byte == image[i]; i++)
        byte = EOF;
    fclose(file);
    return byte == EOF;
}

static void replay_row(struct module *module, char *const row[COLUMN_COUNT])
{
    bool forced = number(setting("CUDA_FORCE_PTX_JIT", "0")) == 1;
    bool disabled = number(setting("CUDA_DISABLE_PTX_JIT", "0")) == 1;
    bool through_ptx = forced && *row[FORCED_RAN] != '-';
    snprintf(module->name, sizeof module->name, "%s", row[FILE_NAME]);
    module->load = number(row[disabled ? DISABLED : forced ? FORCED : LOAD]);
    module->get_function = through_ptx ? 0 : number(row[GET_FUNCTION]);
    module->launch = number(row[LAUNCH]);
    module->ran = number(row[through_ptx ? FORCED_RAN : RAN]);
    if (module->get_function && strstr(module->name, "other")) {
        module->kernel = "other";
        module->get_function = 0;
    }
}

static bool look_up(struct module *module, const void *image)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/images.tsv", setting("FAKE_CUDA_TRUTH", "."));
    FILE *table = fopen(line, "r");
    if (!table || !fgets(line, sizeof line, table))
        abort();
    while (!*module->name && fgets(line, sizeof line, table)) {
        char *row[COLUMN_COUNT];
        char *rest = line;
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            row[i] = strsep(&rest, "\t");
        if (rest && is_file(image, row[FILE_NAME]))
            replay_row(module, row);
    }
    fclose(table);
    return *module->name;
}

static void identify(struct module *module, const char *image)
{
    module->kernel = "probe";
    if (look_up(module, image) || is_file((const uint8_t *)image, "cluster_2.fatbin"))
        return;
    if (is_file((const uint8_t *)image, "cluster_32.fatbin")) {
        module->rehearsal = 912;
        return;
    }
    /* In a cubin, the names follow the 64 bytes of its header. */
    bool is_cubin = *image == 0x7f;
    if (is_cubin ? memmem(image, 512, "fatinspect_probe", 16) != NULL
                 : strstr(image, "fatinspect_probe") != NULL) {
        module->kernel = "fatinspect_probe";
        snprintf(module->name, sizeof module->name, "%s", is_cubin ? "probe" : "probe-ptx");
    } else {
        module->load = 999; /* nothing was recorded for it */
    }
}

static int gpu_at(int index)
{
    const char *list = setting("FAKE_CUDA_GPUS", "90");
    for (; list && index > 0; index--)
        list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    return list ? number(list) : 0;
}

int cuInit(unsigned flags)
{
    FILE *mark = fopen(setting("FAKE_CUDA_MARK", "/dev/null"), "a");
    if (mark)
        fclose(mark);
    int result =
        number(setting("FAKE_CUDA_INIT", *setting("CUDA_VISIBLE_DEVICES", "0") ? "0" : "100"));
    is_started = result == 0;
    return result;
}

int cuDriverGetVersion(int *version)
{
    *version = number(setting("FAKE_CUDA_VERSION", "13000"));
    return 0;
}

int cuDeviceGetCount(int *count)
{
    if (!is_started)
        return 3;
    for (*count = 0; gpu_at(*count);)
        ++*count;
    *count = getenv("CUDA_VISIBLE_DEVICES") ? 1 : *count;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal + number(setting("CUDA_VISIBLE_DEVICES", "0"));
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Fake GPU %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    *value = attribute == 75 ? gpu_at(device) / 10 : gpu_at(device) % 10;
    return attribute == 75 || attribute == 76 ? 0 : 1;
}

int cuCtxCreate_v2(void **context, unsigned flags, int device)
{
    record("context");
    *context = &sticky_error;
    return misbehave("context");
}

int cuModuleLoadDataEx(struct module **handle, const void *image, unsigned count,
                       const unsigned *options, void **values)
{
    struct module module = {.name = ""};
    identify(&module, image);
    int result = misbehave(module.name);
    result = result ? result : module.load;
    if (result == 218 && count == 2 && options[0] == 5)
        snprintf(values[0], (size_t)(uintptr_t)values[1],
                 "ptxas fatal   : <fake> log\033[2J\nsecond line");
    if (!result && (*handle = malloc(sizeof module)))
        **handle = module;
    return result;
}

int cuModuleUnload(struct module *module)
{
    free(module);
    return 0;
}

int cuModuleGetFunction(struct module **function, struct module *module, const char *name)
{
    *function = module;
    return strcmp(name, module->kernel) != 0 ? 500 : module->get_function;
}

int cuFuncGetAttribute(int *value, unsigned attribute, struct module *function)
{
    *value = 100 + (int)attribute;
    return 0;
}

int cuGraphAddKernelNode(void **node, void *graph, void *after, size_t count,
                         struct module **launch)
{
    in_graph = *launch;
    return 0;
}

int cuGraphInstantiateWithFlags(void **instance, void *graph, unsigned long long flags)
{
    return in_graph->rehearsal;
}

int cuMemAlloc_v2(void **pointer, size_t size)
{
    return (*pointer = malloc(size)) ? 0 : 2;
}

int cuMemFree_v2(void *pointer)
{
    free(pointer);
    return 0;
}

int cuMemsetD8_v2(void *pointer, unsigned char value, size_t size)
{
    memset(pointer, value, size);
    return 0;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
    return 0;
}

int cuLaunchKernel(struct module *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, void **arguments, void **extra)
{
    uint32_t *out = *(uint32_t **)arguments[0];
    record(function->kernel);
    if (strcmp(function->kernel, "fatinspect_probe") != 0)
        *out = (uint32_t)function->ran + 1;
    else if (!fault("miscompute", function->name))
        for (uint32_t i = 0; i < block_x; i++)
            out[i] = *(uint32_t *)arguments[1] * (i + 1);
    sticky_error = function->launch;
    return 0;
}

int cuCtxSynchronize(void)
{
    return sticky_error;
}

#define SUCCEEDS(name, ...)                                                                        \
    int name(__VA_ARGS__)                                                                          \
    {                                                                                              \
        return 0;                                                                                  \
    }

SUCCEEDS(cuCtxDestroy_v2, void *context)
SUCCEEDS(cuCtxPushCurrent_v2, void *context)
SUCCEEDS(cuCtxPopCurrent_v2, void **context)
SUCCEEDS(cuFuncSetAttribute, void *function, unsigned attribute, int value)
SUCCEEDS(cuGraphCreate, void **graph, unsigned flags)
SUCCEEDS(cuGraphDestroy, void *graph)
SUCCEEDS(cuGraphExecDestroy, void *instance)
SUCCEEDS(cuGraphKernelNodeSetAttribute, void *node, unsigned attribute, const void *value)

#ifndef OLD_DRIVER
SUCCEEDS(cuFuncLoad, void *function)

static struct module *library_module; /* a worker has one library at a time */

struct record {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *inputs;
};

int cuLibraryLoadData(const struct record **library, const struct record *code, void *options,
                      void *values, unsigned count, void *more, void *more_values,
                      unsigned more_count)
{
    *library = code;
    return code->magic == 0x466243b1 ? 0 : 200;
}

/*
 * In place of a real link, the first input that loads stands in for a linked fatbin that does not.
 */
int cuLibraryGetModule(struct module **handle, const struct record *library)
{
    int result = cuModuleLoadDataEx(handle, library->fatbin, 0, NULL, NULL);
    for (size_t i = 0; result == 209 && library->version == 2 && library->inputs[i]; i++) {
        record("input");
        result = cuModuleLoadDataEx(handle, library->inputs[i], 0, NULL, NULL);
    }
    library_module = result ? NULL : *handle;
    return result;
}

int cuLibraryUnload(void *library)
{
    return cuModuleUnload(library_module);
}

int cuModuleGetFunctionCount(unsigned *count, struct module *module)
{
    *count = 1;
    return 0;
}

int cuModuleEnumerateFunctions(struct module **functions, unsigned count, struct module *module)
{
    functions[0] = module;
    return 0;
}

int cuFuncGetName(const char **name, struct module *function)
{
    *name = fault("rename", function->name) ? "surprise" : function->kernel;
    return 0;
}
#endif

/* NOLINTEND(misc-unused-parameters) */
