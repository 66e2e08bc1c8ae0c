/* `fatinspect PATH...`, with no command: shows which GPUs and drivers the inputs work on. */
#include "render/summary.h"
#include "cli/commands.h"
#include "common/report_file.h"
#include "render/file_json.h"
#include "render/findings.h"
#include "render/matrix_text.h"
#include "render/works_json.h"

#include <stdlib.h>

struct request {
    const struct args *args;
    const fatinspect_scan *scan;
    struct gpus gpus;  /* the named or local ones */
    struct gpus known; /* one of each capability */
    unsigned depth;
};

static void write_outcomes(struct json *json, const struct request *request)
{
    const struct gpus *gpus = request->gpus.count ? &request->gpus : &request->known;
    fatinspect_outcome **outcomes = allocate(gpus->count, sizeof(fatinspect_outcome *));
    fatinspect_error *error = NULL;
    for (size_t i = 0; i < gpus->count; i++)
        outcomes[i] = fatinspect_scan_outcome(
            request->scan, gpus->items[i], request->gpus.count ? request->depth : FATINSPECT_QUICK,
            &error);
    die_on(error);
    json_outcomes(json, gpus, request->gpus.count > 0, (const fatinspect_outcome *const *)outcomes);
    for (size_t i = 0; i < gpus->count; i++)
        fatinspect_outcome_free(outcomes[i]);
    free(outcomes);
}

static void summarise_as_json(const struct request *request)
{
    struct json json;
    json_files_start(&json, stdout, &request->gpus);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(request->scan, i)); i++) {
        struct file_result result =
            file_result_new(file, &request->gpus,
                            request->depth | WITH_GAP_NAMES | WITH_JSON_FACTS | WITH_MAIN_TARGETS);
        if (fatinspect_file_status(file) == FATINSPECT_OK)
            file_result_add_summary(&result, *request->known.items, request->depth);
        json_file(&json, &result);
        file_result_release(&result);
    }
    json_files_end(&json, request->scan);
    write_outcomes(&json, request);
    json_close(&json);
}

static fatinspect_report *check_quickly(const struct request *request)
{
    fatinspect_error *error = NULL;
    fatinspect_policy policy = {sizeof policy,
                                FATINSPECT_QUICK | (request->gpus.count ? request->depth : 0),
                                request->gpus.items, request->gpus.count};
    fatinspect_report *report = fatinspect_check(request->scan, &policy, &error);
    die_on(error);
    report_late_errors(report);
    return report;
}

static void print_known_gpus(struct page *page, const struct matrix *known)
{
    unsigned driver = fatinspect_device_driver(*known->gpus.items);
    print(page, "\n%sBy GPU%s%s%s\n", style(page, STYLE_BOLD), driver ? ", with " : "",
          driver ? driver_text(driver).s : "", style(page, STYLE_PLAIN));
    print_headlines(page, known);
}

/* The GPUs that were asked for, all known GPUs, the reasons, and then the packages. */
static void print_answers(struct page *page, const struct request *request, bool is_one_file)
{
    const fatinspect_scan *scan = request->scan;
    bool all = request->args->all;
    fatinspect_report *report = check_quickly(request);
    struct matrix named = matrix_new(scan, request->gpus, report, all ? BY_FILE : 0);
    print(page, "%s", request->gpus.count ? "\n" : "");
    print_headlines(page, &named);
    fflush(page->out); /* the known GPUs take longer */
    struct matrix known = matrix_new(scan, request->known, NULL,
                                     OF_KNOWN_GPUS | (all ? BY_FILE : 0U) |
                                         (request->args->deep ? WITH_EXACT_DRIVERS : 0U));
    print_known_gpus(page, &known);
    print_findings(page, report, FIRST_FAULTS);
    for (size_t i = 0; is_one_file && i < fatinspect_scan_file_count(scan); i++)
        for (size_t gpu = 0; !is_fleet(&request->gpus) && gpu < request->gpus.count; gpu++)
            if (fatinspect_report_answer(report, i, gpu))
                print_passing_answer(page, fatinspect_report_answer(report, i, gpu),
                                     request->gpus.items[gpu]);
    bool any_jit = false;
    for (size_t gpu = 0; !is_one_file && fatinspect_report_outcome(report, gpu); gpu++)
        any_jit |= fatinspect_outcome_works(fatinspect_report_outcome(report, gpu)) ==
                   FATINSPECT_WORKS_AFTER_JIT;
    if (any_jit)
        print(page, "\nJIT makes the first start slow. `fatinspect precompile` compiles the code "
                    "in advance.\n");
    if (known.row_count > 1 && is_fleet(&request->gpus))
        print_matrix(page, &named);
    else if (known.row_count > 1)
        print_rows(page, request->gpus.count ? &named : &known, all);
    matrix_release(&known);
    matrix_release(&named);
    fatinspect_report_free(report);
}

/* Returns whether its toolkit is exact. */
static bool summarise_file(struct page *page, const struct request *request,
                           const fatinspect_file *file, unsigned depth)
{
    struct file_result result =
        file_result_new(file, &(struct gpus){0}, depth | WITH_TOOLKIT | WITH_SIZES);
    print_file_heading(page, &result);
    print_answers(page, request, true);
    if (result.sizes)
        print_file_targets(page, &result);
    file_result_release(&result);
    return result.toolkit_is_exact;
}

static bool summarise_files(struct page *page, const struct request *request,
                            const fatinspect_file *const *files, size_t count, unsigned depth)
{
    const struct args *args = request->args;
    print_styled(page, STYLE_BOLD, plain(page, *args->operands), 0);
    print(page, "%s: %s with GPU code\n",
          args->operand_count > 1 ? label_of(" and %zu more", args->operand_count - 1).s : "",
          count_text(count, "file").s);
    print_answers(page, request, false);
    return print_file_table(page, files, count, depth, args->all);
}

static void summarise_as_text(struct page *page, const struct request *request)
{
    size_t count;
    const fatinspect_file **files = files_with_code(request->scan, &count);
    bool is_exact =
        !count || (count == 1 ? summarise_file(page, request, *files, request->depth)
                              : summarise_files(page, request, files, count, request->depth));
    free(files);
    print(page, "%s", count ? "\n" : "");
    print_other_files(page, request->scan, count);
    if (!is_exact)
        print_wrapped(
            page, "",
            "Not every cubin was read, so some may need a newer driver. --deep reads them all.");
    if (count)
        print_wrapped(
            page, "",
            request->gpus.count
                ? "Single kernels were not compared. `fatinspect check` finds kernels that are "
                  "missing for a GPU."
                : "For the reasons and advice, name a GPU: --gpu \"RTX 3090\" or --gpu sm_86");
}

static int run(const struct args *args, struct page *page)
{
    struct request request = {args, .gpus = gpus_from(args, LOCAL_GPUS_IF_ANY),
                              .depth = depth_from(args) ? FATINSPECT_DEEP : FATINSPECT_QUICK};
    /* Where GPUs are judged, --driver and the JIT switches are about them alone. */
    fatinspect_error *error = NULL;
    struct args bare = {args->command, fatinspect_config_new(&error)};
    die_on(error);
    request.known = known_gpus(request.gpus.count ? &bare : args);
    bool is_quiet = check_report_files(args);
    fatinspect_scan *scan = scan_operands(args);
    request.scan = scan;
    if (args->json)
        summarise_as_json(&request);
    else if (!is_quiet)
        summarise_as_text(page, &request);
    write_page_file(args, scan, &request.gpus, NULL);
    fatinspect_scan_free(scan);
    fatinspect_config_free(bare.settings);
    return EXIT_PASSED;
}

static const struct option_spec options[] = {
    GPU_OPTIONS,       {"all", NULL, "show a row for every file", 'a'},
    {.group = "html"}, {.group = "deep"},
    INPUT_OPTIONS,     {0},
};

const struct command summary_command = {
    .name = "",
    .operands = "PATH...",
    .summary = "Show which GPUs and drivers a CUDA binary works on, and what it holds",
    .details = "A PATH is a library, program, object, fatbin, cubin or PTX file, a folder, a\n"
               "package (wheel, .conda, tarball, static archive), or - for standard input.\n"
               "Without --gpu or --device, the answer is for the local GPUs.\n\n"
               "  fatinspect libtorch_cuda.so --gpu \"RTX 3090\" --driver 535\n\n"
               "Exit status: 0 done or passed, 1 the answer is no, 2 wrong usage, 3 bad input,\n"
               "4 no GPU code to check, 5 no GPU or driver.\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};
