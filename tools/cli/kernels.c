/* `fatinspect kernels`: lists kernels, their resources, and whether each one runs. */
#include "render/kernels.h"
#include "cli/commands.h"

#include <stdlib.h>

struct listing {
    struct kernel_filter filter;
    struct page *page;
    struct kernel_table table;
    struct json *json; /* NULL for text */
    struct file_result result;
    struct unread_counts unread;
};

static bool receive(const fatinspect_catalog *catalog, void *data)
{
    struct listing *listing = data;
    if (listing->page->width)
        progress_clear();
    listing->unread.fatbins += !fatinspect_catalog_is_complete(catalog);
    listing->unread.ptx += fatinspect_catalog_unread_ptx(catalog);
    for (size_t i = 0; i < fatinspect_fatbin_image_count(fatinspect_catalog_fatbin(catalog)); i++)
        file_result_note_error(&listing->result, fatinspect_catalog_error(catalog, i));
    if (listing->json)
        json_fatbin(listing->json, &listing->result, fatinspect_catalog_fatbin(catalog), catalog,
                    &listing->filter);
    else
        kernel_table_add(listing->page, &listing->table, &listing->result, catalog);
    return !ferror(stdout);
}

static void list_file(struct listing *listing, const fatinspect_file *file, const struct gpus *gpus,
                      unsigned depth)
{
    fatinspect_error *error = NULL;
    listing->result = file_result_new(file, gpus,
                                      (gpus->count ? depth : 0) |
                                          (listing->json ? WITH_JSON_FACTS : FATINSPECT_QUICK));
    if (listing->json)
        json_file_begin(listing->json, &listing->result);
    bool needs_names = listing->json || !listing->table.mangled || *listing->filter.patterns;
    unsigned flags = depth | (needs_names ? FATINSPECT_DEMANGLE : 0) |
                     (listing->filter.only_failing ? FATINSPECT_ONLY_FAILING : 0);
    fatinspect_file_walk_kernels(file, gpus->items, gpus->count, flags, receive, listing, &error);
    progress_clear();
    if (!ferror(stdout))
        file_result_note_error(&listing->result, error);
    fatinspect_error_free(error);
    if (listing->json)
        json_file_end(listing->json, &listing->result);
    file_result_release(&listing->result);
}

static int run(const struct args *args, struct page *page)
{
    struct gpus gpus = gpus_from(args, args->failing ? LOCAL_GPUS : NO_GPUS);
    if (args->smaller_blocks && gpus.count < 2)
        die(EXIT_USAGE, "--smaller-blocks compares GPUs; name two or more with --gpu");
    fatinspect_scan *scan = scan_operands(args);
    struct json json;
    struct listing listing = {
        .filter = {args->match, .only_failing = args->failing, .only_stubs = args->stubs,
                   .compared_gpus = args->smaller_blocks ? gpus.count : 0},
        .page = page,
        .table = {&gpus, &listing.filter, .mangled = args->mangled, .wide = args->wide,
                  .counts = allocate(gpus.count, sizeof(struct kernel_counts))},
        .json = args->json ? &json : NULL,
    };
    if (listing.json)
        json_files_start(&json, stdout, &gpus);
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        list_file(&listing, fatinspect_scan_file(scan, i), &gpus, depth_from(args));
    if (listing.json)
        json_kernels_finish(&json, scan, listing.unread);
    else
        print_kernel_totals(page, &listing.table, listing.unread);
    free(listing.table.counts);
    fatinspect_scan_free(scan);
    return EXIT_PASSED;
}

static const struct option_spec options[] = {
    GPU_OPTIONS,
    {"match", "PATTERN", "only names that contain PATTERN; repeatable", 'm'},
    {"failing", NULL, "only kernels that do not run on the GPU"},
    {"stubs", NULL, "only kernels that look like stubs, which do no real work"},
    {"smaller-blocks", NULL, "only kernels that allow a larger block on another of the given GPUs"},
    {"mangled", NULL, "show mangled names"},
    {"wide", NULL, "do not shorten names to the terminal's width"},
    {"deep", NULL, "decode every image completely, not only its table of names"},
    INPUT_OPTIONS,
    {0},
};

const struct command kernels_command = {
    .name = "kernels",
    .operands = "PATH...",
    .summary = "List kernels, their resources, and whether each one runs",
    .details = "With --gpu or --device, each kernel is shown once, as that GPU would run it.\n"
               "Without them, the kernels of every image are shown. Sizes are in bytes.\n\n"
               "  fatinspect kernels libtorch_cuda.so --gpu A100 --failing\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};
