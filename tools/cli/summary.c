/* `fatinspect PATH...` */
#include "render/summary.h"
#include "cli/commands.h"
#include "common/report_file.h"
#include "render/file_json.h"
#include "render/matrix_text.h"

#include <stdlib.h>

struct request {
    struct gpus gpus;
    struct gpus known; /* for packages, if there are no others */
    /* For the table of generations; NULL for the newest drivers. */
    const fatinspect_device *settings;
    unsigned flags;
};

static struct package_result judge_package(const fatinspect_bundle *bundle, const struct gpus *gpus)
{
    struct package_result result = {fatinspect_bundle_name(bundle),
                                    allocate(gpus->count, sizeof(fatinspect_intent))};
    fatinspect_error *error = NULL;
    for (size_t i = 0; i < gpus->count; i++)
        fatinspect_bundle_intent(bundle, gpus->items[i], &result.intents[i], &error);
    progress_clear();
    if (error && !input_was_bad())
        report_input(error);
    fatinspect_error_free(error);
    return result;
}

/* To `json`, or else to `page`. */
static void summarise_packages(const fatinspect_scan *scan, const struct request *request,
                               struct json *json, struct page *page)
{
    struct package_results results = {
        request->gpus.count ? &request->gpus : &request->known, !request->gpus.count,
        allocate(fatinspect_scan_file_count(scan), sizeof(struct package_result))};
    const fatinspect_bundle *bundle;
    for (size_t i = 0; (bundle = fatinspect_scan_bundle(scan, i)); i++)
        if (fatinspect_bundle_name(bundle))
            results.items[results.count++] = judge_package(bundle, results.gpus);
    if (json)
        json_packages(json, &results);
    else
        print_packages(page, &results);
    for (size_t i = 0; i < results.count; i++)
        free(results.items[i].intents);
    free(results.items);
}

static void summarise_as_json(const fatinspect_scan *scan, const struct request *request)
{
    struct json json;
    json_files_start(&json, stdout, &request->gpus);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        struct file_result result = file_result_new(
            file, &request->gpus, request->flags | WITH_JSON_FACTS | WITH_MAIN_TARGETS);
        if (fatinspect_file_status(file) == FATINSPECT_OK)
            file_result_add_summary(&result, request->settings, request->flags);
        json_file(&json, &result);
        file_result_release(&result);
    }
    json_files_end(&json, scan);
    summarise_packages(scan, request, &json, NULL);
    json_close(&json);
}

static void summarise_one(struct page *page, const fatinspect_file *file,
                          const struct request *request)
{
    struct file_result result = file_result_new(file, &request->gpus, request->flags | WITH_SIZES);
    file_result_add_summary(&result, request->settings, request->flags);
    print_file_summary(page, &result,
                       request->settings ? fatinspect_device_driver(request->settings) : 0);
    file_result_release(&result);
}

/* A column for each machine of a fleet would not fit, so those get only the matrix. */
static void summarise_as_text(struct page *page, const struct args *args,
                              const fatinspect_scan *scan, const struct request *request)
{
    struct request shown = *request;
    shown.gpus.count = *args->fleet ? 0 : shown.gpus.count;
    size_t count;
    const fatinspect_file **files = files_with_code(scan, &count);
    if (count == 1)
        summarise_one(page, files[0], &shown);
    else if (count)
        print_file_table(page, files, count, &shown.gpus, shown.flags);
    print_other_files(page, scan, count);
    free(files);
    if (!is_fleet(&request->gpus)) {
        summarise_packages(scan, request, NULL, page);
    } else if (count) {
        struct matrix matrix = matrix_new(args, scan, &request->gpus, NULL);
        print_matrix(page, &matrix);
        print_line(page, "`fatinspect check` gives the reasons, and compares single kernels too.");
        matrix_release(&matrix);
    }
}

static int run(const struct args *args, struct page *page)
{
    struct request request = {gpus_from(args, LOCAL_GPUS_IF_ANY),
                              .flags = (depth_from(args) ? FATINSPECT_DEEP : FATINSPECT_QUICK) |
                                       WITH_GAP_NAMES | WITH_TOOLKIT};
    /* Where GPUs are judged, --driver and the JIT switches are about them alone. */
    if (!request.gpus.count) {
        request.known = known_gpus(args);
        request.settings = *request.known.items;
    }
    bool is_quiet = check_report_files(args);
    fatinspect_scan *scan = scan_operands(args);
    if (args->json)
        summarise_as_json(scan, &request);
    else if (!is_quiet)
        summarise_as_text(page, args, scan, &request);
    write_page_file(args, scan, &request.gpus, NULL);
    fatinspect_scan_free(scan);
    return EXIT_PASSED;
}

static const struct option_spec options[] = {
    GPU_OPTIONS, {.group = "html"}, {.group = "deep"}, INPUT_OPTIONS, {0},
};

const struct command summary_command = {
    .name = "",
    .operands = "PATH...",
    .summary = "Show what GPU code a CUDA binary holds, and which GPUs it runs on",
    .details = "A PATH is a library, program, object, fatbin, cubin or PTX file, a folder, a\n"
               "package (wheel, .conda, tarball, static archive), or - for standard input.\n"
               "Without --gpu or --device, the local GPUs are judged.\n\n"
               "  fatinspect libtorch_cuda.so --gpu \"RTX 3090\" --driver 535\n\n"
               "Exit status: 0 done or passed, 1 the answer is no, 2 wrong usage, 3 bad input,\n"
               "4 no GPU code to check, 5 no GPU or driver.\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};
