/* For test_nvml.py: ask_steps FILE NUMBER STEP... Each step makes calls and prints the results. */
#include <dlfcn.h>
#include <fatinspect.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static fatinspect_error *error;

static void list_devices(void)
{
    int count = fatinspect_device_local_count(&error);
    for (int i = 0; i < count; i++) {
        fatinspect_device *device = fatinspect_device_local(i, &error);
        if (!device || fatinspect_device_number(device) != i)
            abort();
        printf("%s:%u:%u\n", fatinspect_device_name(device), fatinspect_device_arch(device),
               fatinspect_device_driver(device));
        fatinspect_device_free(device);
    }
}

static void show(fatinspect_answer *answer)
{
    if (answer)
        puts(fatinspect_verdict_name(fatinspect_answer_verdict(answer)));
    fatinspect_answer_free(answer);
}

static void ask_memory(const char *path, int number)
{
    static char data[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    show(fatinspect_ask_memory(data, size, number, &error));
}

/* The working folder changes after the load, so a relative path no longer finds the library. */
static void ask_loaded(const char *path, int number)
{
    void *library = dlopen(path, RTLD_NOW);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0 || chdir("/") != 0)
        abort();
    show(fatinspect_ask_loaded(map->l_ld, number, &error));
}

static void can_run(const char *path, int number)
{
    fatinspect_verdict verdict = FATINSPECT_VERDICT_NATIVE;
    bool runs = fatinspect_can_run(path, number, &verdict, &error);
    printf("%s %s\n", runs ? "yes" : "no", fatinspect_verdict_name(verdict));
}

/* As a program does that uses CUDA itself. */
static void call_cu_init(void)
{
    int (*init)(unsigned);
    *(void **)&init = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
    init(0);
}

static void take(const char *step, const char *path, int number)
{
    if (strcmp(step, "devices") == 0)
        list_devices();
    else if (strcmp(step, "start_cuda") == 0)
        fatinspect_start_cuda(&error);
    else if (strcmp(step, "cuInit") == 0)
        call_cu_init();
    else if (strcmp(step, "ask") == 0)
        show(fatinspect_ask(path, number, &error));
    else if (strcmp(step, "ask_memory") == 0)
        ask_memory(path, number);
    else if (strcmp(step, "ask_loaded") == 0)
        ask_loaded(path, number);
    else if (strcmp(step, "ask_program") == 0)
        show(fatinspect_ask_loaded("a constant", number, &error));
    else if (strcmp(step, "ask_stack") == 0)
        show(fatinspect_ask_loaded(&number, number, &error));
    else if (strcmp(step, "can_run") == 0)
        can_run(path, number);
    else
        abort();
}

int main(int argc, char **argv)
{
    for (int i = 3; i < argc && !error; i++)
        take(argv[i], argv[1], (int)strtol(argv[2], NULL, 10));
    if (error)
        printf("%s: %s\n", fatinspect_status_name(fatinspect_error_code(error)),
               fatinspect_error_message(error));
    fatinspect_error_free(error);
    return 0;
}
