/* The one-call API, such as fatinspect_ask(): opens a file and judges it for a local GPU. */
#include "core/base/path.h"
#include "core/verdict/answer.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

/* Takes over `file`, which may be NULL. */
static fatinspect_answer *ask_of(fatinspect_file *file, int number, fatinspect_error **error)
{
    fatinspect_device *device = file ? fatinspect_device_local(number, error) : NULL;
    unsigned flags = file && !file->machine ? FATINSPECT_DEEP : 0; /* a lone image is small */
    fatinspect_answer *answer = device ? fatinspect_file_answer(file, device, flags, error) : NULL;
    fatinspect_device_free(device);
    return fatinspect_answer_with_file(answer, file);
}

fatinspect_answer *fatinspect_ask(const char *path, int number, fatinspect_error **error)
{
    return ask_of(fatinspect_file_open(path, NULL, error), number, error);
}

fatinspect_answer *fatinspect_ask_memory(const void *data, size_t size, int number,
                                         fatinspect_error **error)
{
    return ask_of(fatinspect_file_open_memory(data, size, NULL, NULL, error), number, error);
}

/* The loader has no name for the program. A library's name may lead from another working folder. */
static struct path file_at(const void *address)
{
    struct path path = {""};
    struct link_map *map = NULL;
    Dl_info info;
    if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) || !map)
        return path;
    if (!*map->l_name)
        return realpath("/proc/self/exe", path.s) ? path : (struct path){""};
    return strchr(map->l_name, '/') && dlinfo(map, RTLD_DI_ORIGIN, path.s) == 0
               ? fatinspect_path("%s/%s", path.s, base_name(map->l_name))
               : (struct path){""};
}

fatinspect_answer *fatinspect_ask_loaded(const void *address, int number, fatinspect_error **error)
{
    struct path path = file_at(address);
    return *path.s || FAIL(error, FATINSPECT_INVALID_ARGUMENT, "no file is loaded at %p", address)
               ? fatinspect_ask(path.s, number, error)
               : NULL;
}

bool fatinspect_can_run(const char *path, int number, fatinspect_verdict *verdict,
                        fatinspect_error **error)
{
    fatinspect_answer *answer = fatinspect_ask(path, number, error);
    bool runs = answer && fatinspect_answer_runs(answer);
    if (verdict)
        *verdict = answer ? answer->verdict : FATINSPECT_VERDICT_UNKNOWN;
    fatinspect_answer_free(answer);
    return runs;
}
