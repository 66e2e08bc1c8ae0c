/* `fatinspect devices`: lists the local GPUs and their driver. */
#include "render/devices.h"
#include "cli/commands.h"

static int run(const struct args *args, struct page *page)
{
    fatinspect_error *error = NULL;
    bool any = fatinspect_start_cuda(&error);
    struct gpus gpus = gpus_from(args, any ? LOCAL_GPUS : NO_GPUS);
    if (args->json)
        write_devices_json(stdout, &gpus, error);
    else if (gpus.count)
        print_devices(page, &gpus);
    die_on(error);
    return EXIT_PASSED;
}

const struct command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "List the local GPUs and their driver",
    .details = "GPUs are numbered as CUDA programs see them, so CUDA_VISIBLE_DEVICES applies.\n",
    .run = run,
};
