/*
 * A stand-in for libcuda.so.1 with the calls that a trace follows. Its one GPU is an sm_90. Code
 * loads if it is PTX text, or a fatbin with an entry for sm_90 or with PTX, which takes 30 ms.
 * A kernel whose name starts with "trap" spoils the context, with the error that follows in its
 * name if one does. One with "absent" is not found, one with "lazy" does not load, and "endless"
 * never ends.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the signatures are the driver's */

enum {
    INVALID_VALUE = 1,
    NO_DEVICE = 100,
    NO_IMAGE = 209,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_INSTRUCTION = 715,
    MOST_NODES = 16
};

struct graph {
    size_t count;
    char *kernels[MOST_NODES]; /* a kernel's handle is its name */
};

static atomic_int lasting_error;
static atomic_int is_busy;
static atomic_long launches;
static struct graph *captured;

/* For tests that the trace changes no result. */
long fake_launch_count(void)
{
    return launches;
}

static uint32_t number_at(const char *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static int try_code(const char *code)
{
    if (number_at(code) == 0x466243b1)
        memcpy(&code, code + 8, sizeof code);
    bool has_ptx = *code == '.';
    const char *end = has_ptx ? code : code + 16 + number_at(code + 8);
    for (code += 16; code < end; code += number_at(code + 4) + number_at(code + 8)) {
        if (*code == 2 && number_at(code + 28) == 90)
            return 0;
        has_ptx |= *code == 1;
    }
    return has_ptx ? usleep(30000) : NO_IMAGE;
}

int cuInit(unsigned flags)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && *visible != '0' ? NO_DEVICE : 0;
}

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = 1;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Fake GPU");
    return 0;
}

int cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    *value = attribute == 75 ? 9 : 0;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
    Dl_info self;
    if (version > 13000)
        return INVALID_VALUE;
    dladdr(&launches, &self);
    *function = dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
    return *function ? 0 : NOT_FOUND;
}

int cuModuleLoadData(void **module, const char *code)
{
    int error = try_code(code);
    *module = error ? NULL : malloc(1);
    return error;
}

int cuModuleLoad(void **module, const char *path)
{
    static char code[1 << 16];
    FILE *file = fopen(path, "rb");
    if (!file)
        return 301;
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);
    return size ? cuModuleLoadData(module, code) : 200;
}

int cuModuleGetFunction(char **function, void *module, const char *name)
{
    *function = strncmp(name, "absent", 6) == 0 ? NULL : strdup(name);
    return *function ? 0 : NOT_FOUND;
}

/* As the real one, it leaves the load to the first look-up. */
int cuLibraryLoadData(const char ***library, const char *code)
{
    if ((*library = malloc(sizeof code)))
        **library = code;
    return 0;
}

int cuLibraryGetKernel(char **kernel, const char **library, const char *name)
{
    int error = try_code(*library);
    return error ? error : cuModuleGetFunction(kernel, library, name);
}

int cuLaunchKernel(char *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, void **arguments, void **extra)
{
    if (!kernel || block_x > 1024 || (uintptr_t)extra != 11) /* the last argument must arrive */
        return 1;
    if (captured && captured->count < MOST_NODES)
        captured->kernels[captured->count++] = kernel;
    else if (strncmp(kernel, "trap", 4) == 0)
        lasting_error = (int)strtol(kernel + 4, NULL, 10) ? (int)strtol(kernel + 4, NULL, 10)
                                                          : ILLEGAL_INSTRUCTION;
    is_busy |= strcmp(kernel, "endless") == 0;
    launches++;
    return 0;
}

int cuLaunchKernel_ptsz(char *kernel)
{
    return 0;
}

int cuLaunchCooperativeKernel(char *kernel)
{
    return 0;
}

int cuLaunchKernelEx(const void *config, char *kernel)
{
    return 0;
}

int cuCtxSynchronize(void)
{
    return lasting_error;
}

int cuMemcpyHtoD_v2(void)
{
    return lasting_error;
}

int cuCtxGetCurrent(void **context)
{
    *context = &launches;
    return 0;
}

int cuEventCreate(void **event, unsigned flags)
{
    *event = &launches;
    return 0;
}

int cuCtxRecordEvent(void *context, void *event)
{
    return 0;
}

int cuEventQuery(void *event)
{
    return is_busy ? NOT_READY : lasting_error;
}

int cuFuncLoad(char *kernel)
{
    return strncmp(kernel, "lazy", 4) == 0 ? NO_IMAGE : 0;
}

int cuStreamBeginRecaptureToGraph(void *stream, int mode, struct graph *graph)
{
    captured = graph;
    graph->count = 0;
    return 0;
}

int cuStreamBeginCapture_v2(void *stream, int mode)
{
    captured = calloc(1, sizeof *captured);
    return 0;
}

int cuStreamIsCapturing(void *stream, int *status)
{
    *status = captured != NULL;
    return 0;
}

int cuStreamEndCapture(void *stream, struct graph **graph)
{
    *graph = captured;
    captured = NULL;
    return 0;
}

int cuGraphGetNodes(struct graph *graph, char ***nodes, size_t *count)
{
    for (*count = 0; *count < graph->count; ++*count)
        if (nodes)
            nodes[*count] = &graph->kernels[*count];
    return 0;
}

int cuGraphNodeGetType(char **node, int *type)
{
    *type = 0;
    return 0;
}

int cuGraphKernelNodeGetParams_v2(char **node, char **parameters)
{
    *parameters = *node;
    return 0;
}

int cuGraphInstantiateWithFlags(void **ready, struct graph *graph, uint64_t flags)
{
    *ready = malloc(1);
    return 0;
}

int cuGraphLaunch(void *ready, void *stream)
{
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
