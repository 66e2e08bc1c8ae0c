/* `fatinspect devices` */
#include "cli/commands.h"
#include "common/answer_json.h"

static void print_devices(const struct gpus *gpus)
{
    printf("%sDevice  Target  Generation  Name%s\n", style(STYLE_DIM), style(STYLE_PLAIN));
    for (size_t i = 0; i < gpus->count; i++) {
        const fatinspect_device *device = gpus->items[i];
        const char *generation = fatinspect_device_generation(device);
        printf("%6d  %-6s  %-10s  %s\n", fatinspect_device_number(device),
               fatinspect_device_target(device), generation ? generation : "unknown",
               plain(fatinspect_device_name(device)));
    }
    printf("\nWith %s.\n", driver_text(fatinspect_device_driver(gpus->items[0])).s);
    if (fatinspect_device_jit(gpus->items[0]) & FATINSPECT_JIT_FORCED)
        puts("CUDA_FORCE_PTX_JIT or CUDA_FORCE_JIT is set: machine code in fatbins is ignored.");
    if (fatinspect_device_jit(gpus->items[0]) & FATINSPECT_JIT_DISABLED)
        puts("CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT is set: PTX is not compiled.");
}

static int run(const struct args *args)
{
    fatinspect_error *error = NULL;
    bool any = fatinspect_device_local_count(&error) > 0;
    struct gpus gpus = gpus_from(args, any ? LOCAL_GPUS : NO_GPUS);
    if (args_has(args, "json")) {
        json_start();
        json_gpus(&gpus);
        json_string("status",
                    fatinspect_status_name(any ? FATINSPECT_OK : fatinspect_error_code(error)));
        json_string("message", any ? NULL : fatinspect_error_message(error));
        json_end();
    } else if (gpus.count) {
        print_devices(&gpus);
    }
    gpus_release(&gpus);
    die_on(error);
    return EXIT_PASSED;
}

const struct command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "List the local GPUs and their driver",
    .details = "GPUs are numbered as CUDA programs see them, under CUDA_VISIBLE_DEVICES.\n",
    .run = run,
};
