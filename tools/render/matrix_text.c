#include "render/matrix_text.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_NAME = 48
};

static int width_of_column(const struct matrix *matrix, size_t column)
{
    size_t width = strlen(label_of("(%zu)", column + 1).s);
    for (size_t row = 0; row < matrix->row_count; row++) {
        size_t length = strlen(cell_words(matrix, row, column).text);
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
            fprintf(list.out, "%s%s", count++ ? ", " : "", machine_text(matrix->gpus.items[gpu]).s);
    memory_stream_close(&list);
    print_wrapped(page, label_of("(%zu) ", column + 1).s, list.text);
    free(list.text);
}

void print_matrix(struct page *page, const struct matrix *matrix)
{
    static const enum style styles[] = {STYLE_GOOD, STYLE_DIM, STYLE_CAUTION, STYLE_BAD};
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
            print_styled(page, styles[words.mood], words.text, widths[column]);
        }
        print(page, "\n");
    }
    print(page, "\n");
    for (size_t column = 0; column < matrix->column_count; column++)
        print_machines(page, matrix, column);
    if (matrix_footnote(matrix))
        print_line(page, matrix_footnote(matrix));
    free(widths);
}
