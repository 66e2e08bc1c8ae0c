#include "render/matrix_text.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_NAME = 48
};

void print_mood(struct page *page, enum mood mood, const char *text, int width)
{
    static const enum style styles[] = {STYLE_GOOD, STYLE_DIM, STYLE_CAUTION, STYLE_BAD};
    print_styled(page, styles[mood], text, width);
}

void print_headlines(struct page *page, const struct matrix *matrix)
{
    struct headlines lines = headlines_of(matrix);
    size_t width = 0;
    for (size_t i = 0; i < lines.count; i++)
        width = strlen(lines.items[i].answer.s) > width ? strlen(lines.items[i].answer.s) : width;
    for (const struct headline *line = lines.items; line < lines.items + lines.count; line++) {
        if (matrix->is_judged) {
            print(page, "%sOn %s:%s ", style(page, STYLE_BOLD), plain(page, line->gpus),
                  style(page, STYLE_PLAIN));
            print_mood(page, line->mood, line->answer.s, 0);
            print(page, "\n");
        } else {
            print(page, "  ");
            print_mood(page, line->mood, line->answer.s, (int)width + 2);
            print_hanging(page, (int)width + 4, line->gpus);
        }
    }
    if (matrix->leaves_out_arm && lines.count)
        print_wrapped(page, "  ",
                      "It is not built for Arm hosts, such as a Jetson, GH200 or DGX Spark.");
    headlines_release(&lines);
}

static int width_of_column(const struct matrix *matrix, size_t column)
{
    size_t width = strlen(label_of("(%zu)", column + 1).s);
    for (size_t row = 0; row < matrix->row_count; row++) {
        size_t length = strlen(cell_words(matrix, row, column).text.s);
        width = length > width ? length : width;
    }
    return column + 1 < matrix->column_count ? (int)width + 2 : 0;
}

static void print_machines(struct page *page, const struct matrix *matrix, size_t column)
{
    struct memory_stream list;
    memory_stream_open(&list);
    for (size_t gpu = 0, count = 0; gpu < matrix->gpus.count; gpu++)
        if (matrix->columns[gpu] == column)
            fprintf(list.out, "%s%s", count++ ? ", " : "", machine_text(matrix, gpu).s);
    memory_stream_close(&list);
    print_wrapped(page, label_of("(%zu) ", column + 1).s, list.text);
    free(list.text);
}

void print_matrix(struct page *page, const struct matrix *matrix)
{
    int *widths = allocate(matrix->column_count, sizeof *widths);
    int name_width = (int)strlen("Machines");
    for (size_t row = 0; row < matrix->row_count; row++) {
        size_t length = strlen(plain(page, matrix->rows[row].name + matrix->common_folder));
        name_width =
            length > (size_t)name_width && length <= WIDEST_NAME ? (int)length : name_width;
    }
    print(page, "\n%s%-*s  ", style(page, STYLE_DIM), name_width, "Machines");
    for (size_t column = 0; column < matrix->column_count; column++) {
        widths[column] = width_of_column(matrix, column);
        print(page, "%-*s", widths[column], label_of("(%zu)", column + 1).s);
    }
    print(page, "%s\n", style(page, STYLE_PLAIN));
    for (size_t row = 0; row < matrix->row_count; row++) {
        if (print(page, "%-*s  ", name_width,
                  plain(page, matrix->rows[row].name + matrix->common_folder)) > name_width + 2)
            print(page, "\n%*s", name_width + 2, "");
        for (size_t column = 0; column < matrix->column_count; column++) {
            struct cell_words words = cell_words(matrix, row, column);
            print_mood(page, words.mood, words.text.s, widths[column]);
        }
        print(page, "\n");
    }
    print(page, "\n");
    for (size_t column = 0; column < matrix->column_count; column++)
        print_machines(page, matrix, column);
    free(widths);
}

static fatinspect_works works_at(const struct matrix_row *row, size_t gpu)
{
    return fatinspect_outcome_works(row->cells[gpu].outcome);
}

/* Of a named GPU; known ones are described by their answers alone. */
static unsigned driver_at(const struct matrix *matrix, const struct matrix_row *row, size_t gpu)
{
    return matrix->is_judged ? fatinspect_outcome_works_from(row->cells[gpu].outcome) : 0;
}

static bool fares_like(const struct matrix *matrix, const struct matrix_row *row, size_t gpu,
                       size_t other)
{
    return works_at(row, gpu) == works_at(row, other) &&
           driver_at(matrix, row, gpu) == driver_at(matrix, row, other);
}

/* Such as "H100@535" for a named GPU, or "H100 (9.0)" for a known one. */
static struct label short_name(const struct matrix *matrix, size_t gpu)
{
    struct label name = machine_text(matrix, gpu);
    unsigned arch = fatinspect_device_arch(matrix->gpus.items[gpu]);
    return matrix->is_judged
               ? name
               : label_of("%.*s (%u.%u)", (int)strcspn(name.s, ","), name.s, arch / 10, arch % 10);
}

/* Known GPUs are in the order of their generations, until those with Arm hosts. */
static bool continues_range(const struct matrix *matrix, size_t gpu)
{
    return !matrix->is_judged && gpu < matrix->gpus.count &&
           !fatinspect_device_machine(matrix->gpus.items[gpu]);
}

/* Writes all GPUs that fare like the one with this index. */
static void write_gpus(FILE *out, const struct matrix *matrix, const struct matrix_row *row,
                       size_t like)
{
    fprintf(out, "%s%s on ", ftell(out) ? "; " : "", works_words(works_at(row, like)).text.s);
    for (size_t gpu = like; gpu < matrix->gpus.count; gpu++) {
        if (!fares_like(matrix, row, gpu, like))
            continue;
        size_t first = gpu;
        while (continues_range(matrix, gpu + 1) && fares_like(matrix, row, gpu + 1, like))
            gpu++;
        fprintf(out, "%s%s%s%s", first > like ? ", " : "", short_name(matrix, first).s,
                gpu > first ? " to " : "", gpu > first ? short_name(matrix, gpu).s : "");
    }
    if (fatinspect_driver_branch(driver_at(matrix, row, like)))
        fprintf(out, ", from driver %u", fatinspect_driver_branch(driver_at(matrix, row, like)));
}

/* As "works on T4, from driver 525; unsure on B200". Known GPUs on which it fails are left out. */
static char *describe_row(const struct matrix *matrix, const struct matrix_row *row)
{
    struct memory_stream text;
    memory_stream_open(&text);
    for (int works = FATINSPECT_WORKS_YES; works >= 0; works--) {
        for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
            size_t first = 0;
            while (!fares_like(matrix, row, first, gpu))
                first++;
            if (first == gpu && (int)works_at(row, gpu) == works &&
                (matrix->is_judged || works != FATINSPECT_WORKS_NO))
                write_gpus(text.out, matrix, row, gpu);
        }
    }
    fputs(ftell(text.out) ? "" : "works on no known GPU", text.out);
    memory_stream_close(&text);
    return text.text;
}

struct described_row {
    const char *name;
    char *words;
    size_t failures; /* how many GPUs it does not pass on */
    size_t index;
};

static int compare_rows(const void *first, const void *second)
{
    const struct described_row *a = first;
    const struct described_row *b = second;
    int order = a->failures != b->failures
                    ? (a->failures < b->failures) - (a->failures > b->failures)
                    : strcmp(a->words, b->words);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void print_equal_rows(struct page *page, const struct described_row *rows, size_t count,
                             size_t most, bool is_judged)
{
    enum {
        INDENT = 28
    };
    struct memory_stream names;
    memory_stream_open(&names);
    for (size_t i = 0; i < count && i < most; i++)
        fprintf(names.out, "%s%s", i ? ", " : "", rows[i].name);
    if (count > most)
        fprintf(names.out, " and %zu more", count - most);
    memory_stream_close(&names);
    if (strlen(plain(page, names.text)) + 4 <= INDENT) {
        print(page, "  %-*s", INDENT - 2, plain(page, names.text));
    } else {
        print_wrapped(page, "  ", names.text);
        print(page, "%*s", INDENT, "");
    }
    print(page, "%s", style(page, is_judged && rows->failures ? STYLE_BAD : STYLE_PLAIN));
    print_hanging(page, INDENT, rows->words);
    print(page, "%s", style(page, STYLE_PLAIN));
    free(names.text);
}

void print_rows(struct page *page, const struct matrix *matrix, bool all)
{
    enum {
        MOST_GROUPS = 16,
        MOST_NAMES = 24
    };
    size_t count = matrix->row_count;
    struct described_row *rows = allocate(count, sizeof *rows);
    bool are_files = true;
    for (size_t i = 0; i < count; i++) {
        const struct matrix_row *row = &matrix->rows[i];
        rows[i] = (struct described_row){row->name + matrix->common_folder,
                                         describe_row(matrix, row), .index = i};
        for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++)
            rows[i].failures += works_at(row, gpu) < FATINSPECT_WORKS_NOT_NEEDED;
        are_files &= row->is_file;
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    bool says_nothing_new = are_files && !all && same_text(rows->words, rows[count - 1].words);
    if (!says_nothing_new)
        print(page, "\n%sBy %s%s\n", style(page, STYLE_BOLD), are_files ? "file" : "package",
              style(page, STYLE_PLAIN));
    size_t start = says_nothing_new ? count : 0;
    for (size_t end = 0, groups = 0; start < count && (all || groups < MOST_GROUPS);
         start = end, groups++) {
        while (end < count && same_text(rows[end].words, rows[start].words))
            end++;
        print_equal_rows(page, rows + start, end - start, all ? SIZE_MAX : MOST_NAMES,
                         matrix->is_judged);
    }
    if (start < count)
        print(page, "  and %zu more, which --all lists\n", count - start);
    for (size_t i = 0; i < count; i++)
        free(rows[i].words);
    free(rows);
}
