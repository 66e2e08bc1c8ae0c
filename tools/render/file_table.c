/* The summary of many files. */
#include "render/answer_text.h"
#include "render/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_NAME = 56
};

struct file_table {
    const struct gpus *gpus;
    size_t prefix; /* the length of the start that all paths share */
    int width;     /* of the column of paths */
    size_t file_count;
    uint64_t fatbins, stored;
    size_t (*verdicts)[FATINSPECT_VERDICT_NATIVE + 1]; /* counts, by GPU */
    struct marks_used marks;
    bool any_toolkit_inexact, has_layers, any_rare_target;
};

/* Whether the name of a member of a package starts at `offset` in a file's path. */
static bool member_starts_at(const fatinspect_file *file, size_t offset)
{
    for (const fatinspect_package *package = fatinspect_file_parent(file); package;
         package = fatinspect_package_parent(package))
        if (strlen(fatinspect_package_path(package)) + 1 == offset)
            return true;
    return false;
}

/* The length of the folder or package that all paths start with. */
static size_t common_prefix(const fatinspect_file *const *files, size_t count)
{
    const char *first = fatinspect_file_path(files[0]);
    size_t length = strlen(first);
    for (size_t i = 1; i < count; i++)
        while (strncmp(first, fatinspect_file_path(files[i]), length) != 0)
            length--;
    while (length && first[length - 1] != '/' && !member_starts_at(files[0], length))
        length--;
    return length;
}

/* As "75 80 90a + PTX 90". Returns how many there are. */
static size_t print_targets(struct page *page, const char *targets)
{
    const char *previous = "sm_";
    size_t count = 0;
    for (int length; (length = (int)strcspn(targets, " ")); targets += length + !!targets[length]) {
        int prefix = (int)strcspn(targets, "_ ");
        prefix = prefix < length ? prefix : length - 1;
        bool is_ptx = strncmp(targets, "compute_", 8) == 0;
        if (strncmp(targets, previous, (size_t)prefix + 1) != 0)
            print(page, "%s %.*s", count ? " +" : "", is_ptx ? 3 : prefix,
                  is_ptx ? "PTX" : targets);
        print(page, " %.*s", length - prefix - 1, targets + prefix + 1);
        previous = targets;
        count++;
    }
    return count;
}

static void print_verdicts(struct page *page, const struct file_result *result,
                           struct file_table *table)
{
    for (size_t i = 0; i < result->gpus->count; i++) {
        const fatinspect_answer *answer = result->answers[i];
        print_marked_verdict(page, file_result_verdict(result, i),
                             answer ? fatinspect_answer_intent(answer) : FATINSPECT_INTENT_NO_GAP,
                             &table->marks);
        table->verdicts[i][file_result_verdict(result, i)]++;
    }
}

static void print_gap_line(struct page *page, const fatinspect_answer *answer,
                           const fatinspect_device *device)
{
    enum {
        MOST_NAMED = 2
    };
    size_t count = 0;
    print(page, "%s    %s lacks", style(page, STYLE_DIM), fatinspect_device_target(device));
    for (const fatinspect_gap *gap; (gap = fatinspect_answer_gap(answer, count)); count++)
        if (count < MOST_NAMED)
            print(page, "%s %s (%s)", count ? "," : "", plain(page, gap_name(gap)),
                  count_text(fatinspect_gap_kernel_count(gap), "kernel").s);
    if (count > MOST_NAMED)
        print(page, " and %s", count_text(count - MOST_NAMED, "more group").s);
    print(page, "%s\n", style(page, STYLE_PLAIN));
}

static struct file_table file_table_start(struct page *page, const fatinspect_file *const *files,
                                          size_t count, const struct gpus *gpus)
{
    struct file_table table = {gpus, common_prefix(files, count), .width = 18, .file_count = count,
                               .verdicts = allocate(gpus->count, sizeof *table.verdicts)};
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(plain(page, fatinspect_file_path(files[i]) + table.prefix));
        if (length > (size_t)table.width && length <= WIDEST_NAME)
            table.width = (int)length;
        table.has_layers |= fatinspect_file_layer(files[i]) != NULL;
    }
    if (table.prefix) {
        char *folder = copy_text(fatinspect_file_path(files[0]), table.prefix);
        print(page, "In %s\n", plain(page, folder));
        free(folder);
    }
    print(page, "%s%-*s %5s %8s %9s  %s", style(page, STYLE_DIM), table.width, "File", "CUDA",
          "Fatbins", "Stored", table.has_layers ? "Layer  " : "");
    for (size_t i = 0; i < gpus->count; i++)
        print(page, "%-*s", VERDICT_WIDTH, fatinspect_device_target(gpus->items[i]));
    print(page, " Targets%s\n", style(page, STYLE_PLAIN));
    return table;
}

static void file_table_add(struct page *page, struct file_table *table,
                           const struct file_result *result)
{
    const fatinspect_file *file = result->file;
    if (!result->sizes)
        return;
    uint64_t stored =
        fatinspect_size_row_stored(fatinspect_sizes_row(result->sizes, FATINSPECT_BY_FILE, 0));
    const char *name = plain(page, fatinspect_file_path(file) + table->prefix);
    if (print(page, "%-*s", table->width, name) > table->width)
        print(page, "\n%*s", table->width, "");
    print(page, " %5s %8zu %9s  ", result->toolkit ? version_text(result->toolkit).s : "-",
          fatinspect_file_fatbin_count(file), size_text(stored).s);
    const fatinspect_layer *layer = fatinspect_file_layer(file);
    if (table->has_layers)
        print(page, "%5s  ", layer ? label_of("%u", fatinspect_layer_number(layer)).s : "");
    print_verdicts(page, result, table);
    bool has_more = fatinspect_sizes_row(result->sizes, FATINSPECT_BY_TARGET,
                                         print_targets(page, result->main_targets));
    print(page, "%s\n", has_more ? " ..." : "");
    table->any_rare_target |= has_more;
    table->fatbins += fatinspect_file_fatbin_count(file);
    table->stored += stored;
    table->any_toolkit_inexact |= !result->toolkit_is_exact;

    for (size_t i = 0; i < result->gpus->count; i++)
        if (file_result_verdict(result, i) == FATINSPECT_VERDICT_PARTIAL)
            print_gap_line(page, result->answers[i], result->gpus->items[i]);
}

static void file_table_finish(struct page *page, struct file_table *table)
{
    print(page, "%s%-*s %5s %8" PRIu64 " %9s%s\n", style(page, STYLE_BOLD), table->width,
          label_of("Total, %s", count_text(table->file_count, "file").s).s, "", table->fatbins,
          size_text(table->stored).s, style(page, STYLE_PLAIN));
    print_mark_legend(page, table->marks, "");
    if (table->any_rare_target)
        print_line(page, "... Only the targets that most of its kernels have are shown.");
    if (table->gpus->count)
        print(page, "\n");
    bool all_native = true;
    for (size_t i = 0; i < table->gpus->count; i++) {
        print_verdict_counts(page, table->gpus->items[i], table->verdicts[i]);
        all_native &= table->verdicts[i][FATINSPECT_VERDICT_NATIVE] == table->file_count;
    }
    if (!all_native)
        print_line(page, "For the reasons, and advice, run `fatinspect check` or name one file.");
    print_what_was_not_read(page, !table->any_toolkit_inexact, table->gpus->count > 0);
    free(table->verdicts);
}

void print_file_table(struct page *page, const fatinspect_file *const *files, size_t count,
                      const struct gpus *gpus, unsigned flags)
{
    struct file_table table = file_table_start(page, files, count, gpus);
    for (size_t i = 0; i < count; i++) {
        struct file_result result =
            file_result_new(files[i], gpus, flags | WITH_SIZES | WITH_MAIN_TARGETS);
        file_table_add(page, &table, &result);
        file_result_release(&result);
    }
    file_table_finish(page, &table);
}

void print_other_files(struct page *page, const fatinspect_scan *scan, size_t with_code)
{
    size_t without = 0;
    size_t for_other_gpus = 0;
    const char *maker = NULL;
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        without += fatinspect_file_status(file) == FATINSPECT_NO_GPU_CODE;
        if (fatinspect_file_other_gpu_code(file)) {
            maker = fatinspect_file_other_gpu_code(file);
            for_other_gpus++;
        }
    }
    size_t unread = fatinspect_scan_file_count(scan) - with_code - without;
    size_t others = fatinspect_scan_other_count(scan);
    if (without == 1 && !with_code && !unread && !others) {
        file = fatinspect_scan_file(scan, 0);
        print(page, "%s: %s\n", plain(page, fatinspect_file_path(file)), no_code_text(file).s);
        return;
    }
    const char *code = maker ? "CUDA code" : "GPU code";
    if (without || others || (with_code ? unread > 0 : !unread))
        print(page, "%s%s: %zu %s without %s, %s%s.\n", with_code ? "\n" : "",
              with_code || unread ? "Also" : label_of("No %s", code).s, without,
              without == 1 ? "binary" : "binaries", code, count_text(others, "other file").s,
              unread ? label_of(", %zu that could not be read", unread).s : "");
    if (maker)
        print(page, "Code for %s GPUs, which fatinspect does not judge, is in %s.\n", maker,
              count_text(for_other_gpus, "file").s);
}
