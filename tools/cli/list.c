/* `fatinspect list`: lists every fatbin and its images. */
#include "cli/commands.h"
#include "render/file_json.h"
#include "render/image_list.h"

static void list_as_json(const fatinspect_scan *scan, const struct gpus *gpus, unsigned depth)
{
    struct json json;
    json_files_start(&json, stdout, gpus);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        struct file_result result = file_result_new(file, gpus, depth | WITH_JSON_FACTS);
        json_file(&json, &result);
        file_result_release(&result);
    }
    json_files_end(&json, scan);
    json_close(&json);
}

static void list_as_text(struct page *page, const fatinspect_scan *scan, const struct gpus *gpus,
                         unsigned depth)
{
    if (!fatinspect_scan_file_count(scan))
        note("no binaries were found among %s",
             count_text(fatinspect_scan_other_count(scan), "file").s);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        if (fatinspect_file_error(file))
            continue;
        struct file_result result = file_result_new(file, gpus, depth | WITH_ORIGINS);
        print_image_list(page, &result);
        file_result_release(&result);
    }
}

static int run(const struct args *args, struct page *page)
{
    struct gpus gpus = gpus_from(args, NO_GPUS);
    fatinspect_scan *scan = scan_operands(args);
    if (args->json)
        list_as_json(scan, &gpus, depth_from(args));
    else
        list_as_text(page, scan, &gpus, depth_from(args));
    fatinspect_scan_free(scan);
    return EXIT_PASSED;
}

static const struct option_spec options[] = {
    GPU_OPTIONS,
    {.group = "deep"},
    INPUT_OPTIONS,
    {0},
};

const struct command list_command = {
    .name = "list",
    .operands = "PATH...",
    .summary = "List every fatbin and its images",
    .details = "With --gpu or --device, an arrow marks the image that the driver chooses.\n"
               "Without them, --deep decodes and checks every image.\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};
