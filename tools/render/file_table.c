/* Prints the summary's table of files, for an input that has several. */
#include "render/answer_text.h"
#include "render/summary.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_NAME = 56,
    MOST_ROWS = 8
};

/* A file; or all loose cubins, fatbins and PTX files with one toolkit and the same targets. */
struct file_row {
    const fatinspect_file *file; /* the first */
    size_t file_count, fatbin_count;
    unsigned toolkit;
    uint64_t stored;
    size_t index;
};

struct file_table {
    size_t prefix; /* the length of the start that all paths share */
    int width;     /* of the column of paths */
    bool has_layers, any_rare_target;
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

static const char *name_of_row(struct page *page, const struct file_table *table,
                               const struct file_row *row, struct label *room)
{
    *room = label_of("%zu %s files", row->file_count,
                     fatinspect_format_name(fatinspect_file_format(row->file)));
    return row->file_count > 1 ? room->s
                               : plain(page, fatinspect_file_path(row->file) + table->prefix);
}

static void print_file_row(struct page *page, struct file_table *table, const struct file_row *row)
{
    const fatinspect_file *file = row->file;
    struct file_result result =
        file_result_new(file, &(struct gpus){0}, WITH_SIZES | WITH_MAIN_TARGETS);
    if (print(page, "  %-*s", table->width, name_of_row(page, table, row, &(struct label){""})) >
        table->width + 2)
        print(page, "\n  %*s", table->width, "");
    print(page, " %5s %8zu %9s  ", row->toolkit ? version_text(row->toolkit).s : "-",
          row->fatbin_count, size_text(row->stored).s);
    const fatinspect_layer *layer = fatinspect_file_layer(file);
    if (table->has_layers)
        print(page, "%5s  ", layer ? label_of("%u", fatinspect_layer_number(layer)).s : "");
    size_t shown = print_targets(page, result.main_targets);
    bool has_more = result.sizes && fatinspect_sizes_row(result.sizes, FATINSPECT_BY_TARGET, shown);
    print(page, "%s\n", has_more ? " ..." : "");
    table->any_rare_target |= has_more;
    file_result_release(&result);
}

static void print_file_rows(struct page *page, struct file_table *table,
                            const struct file_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(name_of_row(page, table, &rows[i], &(struct label){""}));
        if (length > (size_t)table->width && length <= WIDEST_NAME)
            table->width = (int)length;
        table->has_layers |= fatinspect_file_layer(rows[i].file) != NULL;
    }
    char *folder = copy_text(fatinspect_file_path(rows->file), table->prefix);
    print(page, "\n%sFiles%s%s%s\n", style(page, STYLE_BOLD), *folder ? " in " : "",
          plain(page, folder), style(page, STYLE_PLAIN));
    free(folder);
    print(page, "%s  %-*s %5s %8s %9s  %s Targets%s\n", style(page, STYLE_DIM), table->width, "",
          "CUDA", "Fatbins", "Stored", table->has_layers ? "Layer  " : "",
          style(page, STYLE_PLAIN));
    for (size_t i = 0; i < count; i++)
        print_file_row(page, table, &rows[i]);
}

static int compare_largest_first(const void *first, const void *second)
{
    const struct file_row *a = first;
    const struct file_row *b = second;
    return a->stored != b->stored ? (a->stored < b->stored) - (a->stored > b->stored)
                                  : (a->index > b->index) - (a->index < b->index);
}

static bool are_alike(const struct file_row *a, const struct file_row *b)
{
    const fatinspect_fatbin *first = fatinspect_file_fatbin(a->file, 0);
    const fatinspect_fatbin *second = fatinspect_file_fatbin(b->file, 0);
    size_t count = fatinspect_fatbin_image_count(first);
    bool is_alike = !fatinspect_file_machine(a->file) && a->toolkit == b->toolkit &&
                    fatinspect_file_format(a->file) == fatinspect_file_format(b->file) &&
                    a->fatbin_count == a->file_count && b->fatbin_count == 1 &&
                    count == fatinspect_fatbin_image_count(second);
    for (size_t i = 0; is_alike && i < count; i++)
        is_alike = same_text(fatinspect_image_target(fatinspect_fatbin_image(first, i)),
                             fatinspect_image_target(fatinspect_fatbin_image(second, i)));
    return is_alike;
}

/* Returns how many rows are left. */
static size_t fold_rows(struct file_row *rows, size_t count)
{
    enum {
        LOOK_BACK = 64 /* so that the time stays linear */
    };
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t twin = kept > LOOK_BACK ? kept - LOOK_BACK : 0;
        while (twin < kept && !are_alike(&rows[twin], &rows[i]))
            twin++;
        if (twin == kept) {
            rows[kept++] = rows[i];
            continue;
        }
        rows[twin].file_count++;
        rows[twin].fatbin_count++;
        rows[twin].stored += rows[i].stored;
    }
    qsort(rows, kept, sizeof *rows, compare_largest_first);
    return kept;
}

bool print_file_table(struct page *page, const fatinspect_file *const *files, size_t count,
                      unsigned flags, bool all)
{
    struct file_row *rows = allocate(count, sizeof *rows);
    struct file_row total = {0};
    bool is_exact = true;
    for (size_t i = 0; i < count; i++) {
        struct file_result result =
            file_result_new(files[i], &(struct gpus){0}, flags | WITH_TOOLKIT | WITH_SIZES);
        rows[i] = (struct file_row){files[i], 1, fatinspect_file_fatbin_count(files[i]),
                                    result.toolkit, .index = i};
        if (result.sizes)
            rows[i].stored = fatinspect_size_row_stored(
                fatinspect_sizes_row(result.sizes, FATINSPECT_BY_FILE, 0));
        total.fatbin_count += rows[i].fatbin_count;
        total.stored += rows[i].stored;
        is_exact &= result.toolkit_is_exact;
        file_result_release(&result);
    }
    size_t shown = all || count <= MOST_ROWS ? count : fold_rows(rows, count);
    shown = all || shown <= MOST_ROWS ? shown : MOST_ROWS;
    struct file_table table = {common_prefix(files, count), .width = 18};
    print_file_rows(page, &table, rows, shown);
    for (size_t i = 0; i < shown; i++)
        total.file_count += rows[i].file_count;
    if (total.file_count < count)
        print(page, "  and %s, which --all lists\n",
              count_text(count - total.file_count, "smaller file").s);
    print(page, "%s  %-*s %5s %8zu %9s%s\n", style(page, STYLE_BOLD), table.width,
          label_of("Total, %s", count_text(count, "file").s).s, "", total.fatbin_count,
          size_text(total.stored).s, style(page, STYLE_PLAIN));
    if (table.any_rare_target)
        print_line(
            page,
            "  ... The file has more targets. Only the targets of most of its kernels are shown.");
    free(rows);
    return is_exact;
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
    struct label list = {""};
    if (without)
        label_append(
            &list, ", ",
            label_of("%zu %s without %s", without, without == 1 ? "binary" : "binaries", code).s);
    if (others)
        label_append(&list, ", ", count_text(others, "other file").s);
    if (unread && (with_code || *list.s))
        label_append(&list, ", ", label_of("%zu that could not be read", unread).s);
    if (*list.s || !(with_code || unread))
        print(page, "%s: %s.\n", with_code || unread ? "Also" : label_of("No %s", code).s,
              *list.s ? list.s : "there are no files");
    if (without && !with_code && !unread)
        print_line(page, "fatinspect cannot see code that a program compiles at run time, or "
                         "stores in its own format.");
    if (maker)
        print(page, "%s code, which fatinspect does not judge, is in %s.\n", maker,
              count_text(for_other_gpus, "file").s);
}
