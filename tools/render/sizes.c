#include "render/sizes.h"

#include "render/answer_json.h"
#include "render/answer_text.h"
#include "render/short_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAR_WIDTH = 20,
    WIDEST_NAME = 100
};

static const struct view {
    const char *word, *key, *title, *counted;
    fatinspect_table table;
} views[] = {
    {"file", "by_file", "By file", "Images", FATINSPECT_BY_FILE},
    {"arch", "by_arch", "By arch, with what dropping each arch would save and cost", "Images",
     FATINSPECT_BY_TARGET},
    {"kind", "by_kind", "By kind", "Images", FATINSPECT_BY_KIND},
    {"fatbin", "by_fatbin", "By fatbin", "Images", FATINSPECT_BY_FATBIN},
    {"source", "by_source", "By source file", "Images", FATINSPECT_BY_SOURCE},
    {"kernel", "by_kernel", "By kernel (stored sizes are estimates)", "Copies",
     FATINSPECT_BY_KERNEL},
    {"template", "by_template",
     "By kernel, with template instances together (stored sizes are estimates)", "Copies",
     FATINSPECT_BY_FAMILY},
    {"duplicate", "duplicates", "Kernels stored more than once for one arch", "Surplus",
     FATINSPECT_BY_DUPLICATE},
};

unsigned size_table_named(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (strcmp(word, views[i].word) == 0)
            return 1U << views[i].table;
    return 0;
}

struct totals {
    uint64_t stored, expanded;
};

static struct totals totals_of(const fatinspect_sizes *sizes)
{
    struct totals totals = {0};
    const fatinspect_size_row *row;
    for (size_t i = 0; (row = fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, i)); i++) {
        totals.stored += fatinspect_size_row_stored(row);
        totals.expanded += fatinspect_size_row_expanded(row);
    }
    return totals;
}

static size_t most_rows(const struct view *view, size_t top)
{
    return top && view->table > FATINSPECT_BY_KIND ? top : SIZE_MAX;
}

static void print_label(struct page *page, const struct view *view,
                        const struct name_set *neighbours, const fatinspect_size_row *row)
{
    const char *label = plain(page, fatinspect_size_row_label(row));
    const char *remark = fatinspect_size_row_note(row);
    if (!remark || view->table == FATINSPECT_BY_FILE) {
        print_line(page, label);
    } else if (view->table < FATINSPECT_BY_KERNEL) {
        print(page, "%-12s %s\n", label, plain(page, remark));
    } else {
        print_short_name(page, neighbours, without_void(remark),
                         page->width ? page->width - BAR_WIDTH - 40 : WIDEST_NAME);
    }
}

static void print_row(struct page *page, const struct view *view, const struct name_set *neighbours,
                      const fatinspect_size_row *row, uint64_t total, uint64_t largest)
{
    uint64_t stored = fatinspect_size_row_stored(row);
    int filled = largest ? (int)((double)stored / (double)largest * BAR_WIDTH + 0.5) : 0;
    print(page, "%10s %5.1f%% %-*.*s %9s %7" PRIu64 "  ", size_text(stored).s,
          total ? 100.0 * (double)stored / (double)total : 0.0, BAR_WIDTH, filled,
          "####################", size_text(fatinspect_size_row_expanded(row)).s,
          fatinspect_size_row_count(row));
    print_label(page, view, neighbours, row);
}

static void print_view(struct page *page, const fatinspect_sizes *sizes, const struct view *view,
                       uint64_t total, size_t most)
{
    uint64_t largest = 0;
    uint64_t rest = 0;
    size_t count = 0;
    struct name_set names = {0};
    const fatinspect_size_row *row;
    for (; (row = fatinspect_sizes_row(sizes, view->table, count)); count++) {
        largest =
            fatinspect_size_row_stored(row) > largest ? fatinspect_size_row_stored(row) : largest;
        rest += count >= most ? fatinspect_size_row_stored(row) : 0;
        if (count < most && fatinspect_size_row_note(row))
            name_set_add(&names, without_void(fatinspect_size_row_note(row)));
    }
    name_set_finish(&names);
    print(page, "\n%s%s%s%s\n", style(page, STYLE_BOLD), view->title, style(page, STYLE_PLAIN),
          count ? "" : ": none");
    if (count)
        print(page, "%s    Stored  Share %*s  Expanded %7s%s\n", style(page, STYLE_DIM), BAR_WIDTH,
              "", view->counted, style(page, STYLE_PLAIN));
    for (size_t i = 0; i < count && i < most; i++)
        print_row(page, view, &names, fatinspect_sizes_row(sizes, view->table, i), total, largest);
    if (count > most)
        print(page, "%10s in %zu more\n", size_text(rest).s, count - most);
    name_set_release(&names);
}

/* GPU code that a later layer of a container image hides. */
struct hidden {
    const fatinspect_file *file;
    uint64_t stored; /* bytes of GPU code */
};

static int compare_largest_first(const void *first, const void *second)
{
    const struct hidden *a = first;
    const struct hidden *b = second;
    if (a->stored != b->stored)
        return a->stored < b->stored ? 1 : -1;
    return strcmp(fatinspect_file_path(a->file), fatinspect_file_path(b->file));
}

/* Ended by one with no file. Free the array. */
static struct hidden *hidden_files(const fatinspect_scan *scan, uint64_t *total)
{
    size_t count = 0;
    while (fatinspect_scan_hidden_file(scan, count))
        count++;
    struct hidden *all = allocate(count + 1, sizeof *all);
    *total = 0;
    for (size_t i = 0; i < count; i++) {
        fatinspect_error *error = NULL;
        const fatinspect_file *file = fatinspect_scan_hidden_file(scan, i);
        fatinspect_sizes *sizes = fatinspect_sizes_new(&file, 1, 0, &error);
        die_on(error);
        all[i] = (struct hidden){
            file, fatinspect_size_row_stored(fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, 0))};
        *total += all[i].stored;
        fatinspect_sizes_free(sizes);
    }
    qsort(all, count, sizeof *all, compare_largest_first);
    return all;
}

static void print_hidden_code(struct page *page, const fatinspect_scan *scan, size_t top)
{
    uint64_t total;
    struct hidden *all = hidden_files(scan, &total);
    size_t count = 0;
    if (all->file)
        print(page, "\n%sHidden by later layers, but still downloaded: %s%s\n",
              style(page, STYLE_BOLD), size_text(total).s, style(page, STYLE_PLAIN));
    for (const struct hidden *it = all; it->file; it++) {
        if (count++ >= top && top)
            continue;
        print(page, "%10s  %s\n", size_text(it->stored).s,
              plain(page, fatinspect_file_path(it->file)));
        print(page, "%s%12sfrom %s, hidden by %s%s\n", style(page, STYLE_DIM), "",
              plain(page, layer_text(fatinspect_file_layer(it->file)).s),
              plain(page, layer_text(fatinspect_file_hidden_by(it->file)).s),
              style(page, STYLE_PLAIN));
    }
    if (count > top && top)
        print(page, "%12sand %zu more\n", "", count - top);
    if (count)
        print_line(page, "To save that space, remove a file in the same step that adds it. Or copy "
                         "only the files that you need from a build stage.");
    free(all);
}

static void json_hidden_code(struct json *json, const fatinspect_scan *scan)
{
    uint64_t total;
    struct hidden *all = hidden_files(scan, &total);
    json_add_number(json, "hidden_stored_size", total);
    json_open_array(json, "hidden");
    for (const struct hidden *it = all; it->file; it++) {
        json_open_object(json, NULL);
        json_add_string(json, "path", fatinspect_file_path(it->file));
        json_add_number(json, "stored_size", it->stored);
        json_layer(json, "layer", fatinspect_file_layer(it->file));
        json_layer(json, "hidden_by", fatinspect_file_hidden_by(it->file));
        json_close(json);
    }
    json_close(json);
    free(all);
}

void print_sizes(struct page *page, const fatinspect_scan *scan, const fatinspect_sizes *sizes,
                 unsigned tables, size_t top)
{
    struct totals totals = totals_of(sizes);
    char words[FATINSPECT_TEXT_SIZE];
    if (fatinspect_scan_bundle(scan, 0) || input_was_bad())
        print(page, "GPU code: %s stored, %s expanded\n", size_text(totals.stored).s,
              size_text(totals.expanded).s);
    else
        print(page, "The inputs hold %s.\n",
              fatinspect_scan_no_code_text(scan, words, sizeof words));
    for (const struct view *view = views; totals.stored && view < views + COUNT_OF(views); view++)
        if (tables & 1U << view->table)
            print_view(page, sizes, view, totals.stored, most_rows(view, top));
    print_hidden_code(page, scan, top);
    if (totals.stored)
        print(page, "\n`fatinspect slim PATH --gpu LIST --dry-run` shows how much code your GPUs "
                    "do not need.\n");
}

static void json_view(struct json *json, const fatinspect_sizes *sizes, const struct view *view,
                      size_t most)
{
    const fatinspect_size_row *row;
    json_open_array(json, view->key);
    for (size_t i = 0; i < most && (row = fatinspect_sizes_row(sizes, view->table, i)); i++) {
        json_open_object(json, NULL);
        json_add_string(json, "name", fatinspect_size_row_label(row));
        json_add_number(json, "count", fatinspect_size_row_count(row));
        json_add_number(json, "stored_size", fatinspect_size_row_stored(row));
        json_add_number(json, "size", fatinspect_size_row_expanded(row));
        json_add_string(json, "note", fatinspect_size_row_note(row));
        json_close(json);
    }
    json_close(json);
}

static void json_files(struct json *json, const fatinspect_scan *scan,
                       const fatinspect_sizes *sizes)
{
    const fatinspect_file *file;
    json_open_array(json, "files");
    for (size_t i = 0, sized = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        bool has_code = fatinspect_file_status(file) == FATINSPECT_OK;
        json_open_object(json, NULL);
        json_add_string(json, "path", fatinspect_file_path(file));
        json_layer(json, "layer", fatinspect_file_layer(file));
        json_status(json, file, has_code ? fatinspect_sizes_error(sizes, sized++) : NULL);
        json_close(json);
    }
    json_close(json);
    json_scan_notes(json, scan);
}

void write_sizes_json(FILE *out, const fatinspect_scan *scan, const fatinspect_sizes *sizes,
                      unsigned tables, size_t top)
{
    struct totals totals = totals_of(sizes);
    struct json json;
    json_start(&json, out);
    json_files(&json, scan, sizes);
    json_add_number(&json, "stored_size", totals.stored);
    json_add_number(&json, "size", totals.expanded);
    json_hidden_code(&json, scan);
    for (const struct view *view = views; view < views + COUNT_OF(views); view++)
        if ((tables | TABLE_BIT(FILE)) & 1U << view->table)
            json_view(&json, sizes, view, most_rows(view, top));
    json_close(&json);
}
