#include "render/kernels.h"

#include "render/answer_text.h"
#include "render/short_names.h"

#include <inttypes.h>
#include <string.h>

static int print_number(struct page *page, int64_t value, int width)
{
    return value < 0 ? print(page, "%*s", width, "-") : print(page, "%*" PRId64, width, value);
}

static int print_shape(struct page *page, const char *what, const fatinspect_kernel *kernel,
                       fatinspect_property first)
{
    if (fatinspect_kernel_property(kernel, first) < 0)
        return 0;
    return print(page, "[%s %" PRId64 "x%" PRId64 "x%" PRId64 "] ", what,
                 fatinspect_kernel_property(kernel, first),
                 fatinspect_kernel_property(kernel, first + 1),
                 fatinspect_kernel_property(kernel, first + 2));
}

/* Returns the columns used. */
static int print_remarks(struct page *page, const fatinspect_kernel *kernel,
                         const fatinspect_answer *answer)
{
    int used = fatinspect_kernel_is_stub(kernel) ? print(page, "[stub] ") : 0;
    if (answer && !fatinspect_answer_runs(answer))
        used += print(page, "[%s] ", fatinspect_reason_name(fatinspect_answer_reason(answer)));
    if (fatinspect_kernel_unresolved(kernel))
        used += print(page, "[needs %s] ", plain(page, fatinspect_kernel_unresolved(kernel)));
    return used + print_shape(page, "block", kernel, FATINSPECT_KERNEL_BLOCK_X) +
           print_shape(page, "cluster", kernel, FATINSPECT_KERNEL_CLUSTER_X);
}

static const char *shown_name(const struct kernel_table *table, const fatinspect_kernel *kernel)
{
    return table->mangled ? fatinspect_kernel_name(kernel)
                          : without_void(fatinspect_kernel_demangled(kernel));
}

static void print_name(struct page *page, const struct kernel_table *table,
                       const struct name_set *neighbours, const fatinspect_kernel *kernel, int used)
{
    const char *name = fatinspect_kernel_name(kernel);
    const char *family = fatinspect_kernel_family(kernel);
    if (!table->mangled && strcmp(fatinspect_kernel_demangled(kernel), name) == 0 &&
        strcmp(family, name) != 0)
        used += print(page, "%s<...> ", plain(page, family)); /* the demangler did not take it */
    if (page->width && !table->wide)
        print_short_name(page, neighbours, shown_name(table, kernel), page->width - used);
    else
        print_line(page, plain(page, shown_name(table, kernel)));
}

/* The first column, which only several GPUs need. `device` is NULL for its heading. */
static int print_gpu(struct page *page, const struct gpus *gpus, const fatinspect_device *device)
{
    if (gpus->count < 2)
        return 0;
    const char *name = device ? fatinspect_device_target(device) : "GPU";
    if (!drivers_differ(gpus))
        return print(page, "%-8s", name);
    unsigned driver = device ? fatinspect_device_driver(device) : 0;
    return print(page, "%-12s", driver ? label_of("%s@%s", name, branch_text(driver).s).s : name);
}

static void print_heading(struct page *page, const fatinspect_file *file, const struct gpus *gpus)
{
    print_styled(page, STYLE_BOLD, plain(page, fatinspect_file_path(file)), 0);
    print(page, "\n%s", style(page, STYLE_DIM));
    print_gpu(page, gpus, NULL);
    print(page, "%s", gpus->count ? "Runs    " : "");
    print(page,
          "Fatbin Target           Code Regs Shared Local Stack Const Params Threads%s  Kernel%s\n",
          gpus->count ? " Block Fit" : "", style(page, STYLE_PLAIN));
}

static void print_kernel(struct page *page, struct kernel_table *table,
                         const struct name_set *neighbours, const fatinspect_kernel *kernel,
                         size_t gpu)
{
    static const int widths[] = {9, 5, 7, 6, 6, 6, 7, 8};
    const struct gpus *gpus = table->gpus;
    const fatinspect_image *image = fatinspect_kernel_image(kernel);
    const fatinspect_answer *answer = fatinspect_kernel_answer(kernel, gpu);
    const fatinspect_file *file = fatinspect_fatbin_file(fatinspect_image_fatbin(image));
    if (file != table->latest_file)
        print_heading(page, file, gpus);
    table->latest_file = file;

    int used = print_gpu(page, gpus, gpus->count ? gpus->items[gpu] : NULL);
    if (answer) {
        print_verdict(page, fatinspect_answer_verdict(answer), 8);
        used += 8;
        table->counts[gpu].verdicts[fatinspect_answer_verdict(answer)]++;
    }
    used += print(page, "%6zu %-12s", fatinspect_fatbin_index(fatinspect_image_fatbin(image)),
                  fatinspect_image_target(image));
    for (fatinspect_property i = 0; i < COUNT_OF(widths); i++)
        used += print_number(page, fatinspect_kernel_property(kernel, i), widths[i]);
    if (answer) {
        used += print_number(page, fatinspect_kernel_max_threads(kernel, gpu), 6);
        used += print_number(page, fatinspect_kernel_blocks_per_sm(kernel, gpu), 4);
    }
    used += print(page, "  ");
    size_t roomiest = roomiest_gpu(kernel, gpu, gpus->count);
    if (roomiest != gpu) {
        used += print(page, "[%" PRId64 " on %s] ", fatinspect_kernel_max_threads(kernel, roomiest),
                      fatinspect_device_target(gpus->items[roomiest]));
        table->counts[gpu].smaller_blocks++;
    }
    print_name(page, table, neighbours, kernel, used + print_remarks(page, kernel, answer));
    table->counts[gpu].kernels++;
    table->counts[gpu].stubs += fatinspect_kernel_is_stub(kernel);
}

static bool is_shown(const struct kernel_table *table, const fatinspect_kernel *kernel, size_t gpu)
{
    return (!table->gpus->count || fatinspect_kernel_counts(kernel, gpu)) &&
           kernel_is_wanted(table->filter, kernel, gpu);
}

static void print_image(struct page *page, struct kernel_table *table,
                        const fatinspect_catalog *catalog, size_t image, size_t gpu)
{
    struct name_set names = {0};
    const fatinspect_kernel *kernel;
    for (size_t i = 0; page->width && (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++)
        if (is_shown(table, kernel, gpu))
            name_set_add(&names, shown_name(table, kernel));
    name_set_finish(&names);
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++)
        if (is_shown(table, kernel, gpu))
            print_kernel(page, table, &names, kernel, gpu);
    name_set_release(&names);
}

void print_kernel_totals(struct page *page, const struct kernel_table *table,
                         struct unread_counts unread)
{
    const struct gpus *gpus = table->gpus;
    size_t stubs = 0;
    for (size_t i = 0; i < (gpus->count ? gpus->count : 1); i++) {
        const struct kernel_counts *counts = &table->counts[i];
        print(page, "%s%s",
              count_text(counts->kernels, table->filter->only_failing ? "failing kernel" : "kernel")
                  .s,
              gpus->count ? label_of(" on %s", device_text(gpus->items[i]).s).s
                          : ", over all images");
        for (int verdict = FATINSPECT_VERDICT_NATIVE; verdict >= 0; verdict--)
            if (counts->verdicts[verdict])
                print(page, ", %zu %s", counts->verdicts[verdict],
                      fatinspect_verdict_name((fatinspect_verdict)verdict));
        if (counts->smaller_blocks)
            print(page, ", %zu with a smaller block than on another GPU", counts->smaller_blocks);
        print(page, "%s\n",
              counts->stubs ? label_of(", %s", count_text(counts->stubs, "stub").s).s : "");
        stubs += counts->stubs;
    }
    if (gpus->count && table->latest_file)
        print_wrapped(page, "",
                      "From sm_90 on, Shared includes 1 KiB that the system reserves. Threads is "
                      "the launch bound. Block is the largest block on that GPU. Fit is how many "
                      "such blocks fit on a multiprocessor. fatinspect cannot see the block size "
                      "and the dynamic shared memory that the host code chooses.");
    if (stubs)
        print_wrapped(page, "",
                      "[stub] marks a kernel that seems to do no work. It writes nothing, and it "
                      "either always traps or does write on another arch. This is a heuristic.");
    if (table->left_out)
        print_wrapped(page, "",
                      label_of("Left out: %s with embedded code, or with a second copy of these "
                               "kernels from a device link. --json includes them.",
                               count_text(table->left_out, "fatbin").s)
                          .s);
    if (unread.fatbins)
        print_wrapped(page, "",
                      label_of("In %s, not all images could be compared: an image is damaged, or "
                               "there are more than 64.",
                               count_text(unread.fatbins, "fatbin").s)
                          .s);
    if (unread.ptx)
        print_wrapped(page, "",
                      label_of("Not read: %s. The cubins that were compiled from that PTX were "
                               "compared instead. --deep reads the PTX too.",
                               count_text(unread.ptx, "PTX image").s)
                          .s);
}

void kernel_table_add(struct page *page, struct kernel_table *table,
                      const struct file_result *result, const fatinspect_catalog *catalog)
{
    const fatinspect_fatbin *fatbin = fatinspect_catalog_fatbin(catalog);
    for (size_t gpu = 0; gpu < (table->gpus->count ? table->gpus->count : 1); gpu++) {
        const fatinspect_answer *whole = table->gpus->count ? result->answers[gpu] : NULL;
        if (whole && !fatinspect_answer_counts_fatbin(whole, fatinspect_fatbin_index(fatbin))) {
            table->left_out += gpu == 0;
            continue;
        }
        for (size_t image = 0; image <= fatinspect_fatbin_image_count(fatbin); image++)
            print_image(page, table, catalog, image, gpu);
    }
}

void json_kernels_finish(struct json *json, const fatinspect_scan *scan,
                         struct unread_counts unread)
{
    json_close(json);
    json_add_number(json, "uncompared_fatbins", unread.fatbins);
    json_add_number(json, "unread_ptx", unread.ptx);
    json_scan_notes(json, scan);
    json_close(json);
}
