#include "common/matrix.h"

#include "common/finding_groups.h"

#include <stdlib.h>
#include <string.h>

struct placed_file {
    const fatinspect_file *file;
    size_t index; /* in the scan */
    size_t row;
};

struct builder {
    struct matrix matrix;
    const fatinspect_report *report;
    struct placed_file *files; /* in the order of their addresses */
    size_t file_count;
};

static int compare_files(const void *first, const void *second)
{
    uintptr_t a = (uintptr_t)((const struct placed_file *)first)->file;
    uintptr_t b = (uintptr_t)((const struct placed_file *)second)->file;
    return (a > b) - (a < b);
}

static struct placed_file *place_of(const struct builder *builder, const fatinspect_file *file)
{
    return bsearch(&(struct placed_file){file}, builder->files, builder->file_count,
                   sizeof *builder->files, compare_files);
}

static void add_row(struct matrix *matrix, const char *name)
{
    matrix->rows = grow(matrix->rows, matrix->row_count, sizeof *matrix->rows);
    matrix->rows[matrix->row_count++] =
        (struct matrix_row){name, allocate(matrix->gpus.count, sizeof(struct cell))};
}

static enum fitness fitness_of(const fatinspect_answer *answer)
{
    switch (answer ? fatinspect_answer_intent(answer) : FATINSPECT_INTENT_UNDECIDED) {
    case FATINSPECT_INTENT_NO_GAP:
        return fatinspect_answer_verdict(answer) == FATINSPECT_VERDICT_NATIVE ? RUNS_NATIVELY
               : fatinspect_answer_runs(answer)                               ? RUNS_BY_JIT
                                                                              : MAY_FAIL_THERE;
    case FATINSPECT_INTENT_INTENDED:
        return HAS_INTENDED_GAPS;
    case FATINSPECT_INTENT_UNDECIDED:
        return MAY_FAIL_THERE;
    default:
        return FAILS_THERE;
    }
}

/* To the last row. */
static void add_file(struct builder *builder, const fatinspect_file *file)
{
    struct matrix *matrix = &builder->matrix;
    struct placed_file *place = place_of(builder, file);
    place->row = matrix->row_count - 1;
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
        struct cell *cell = &matrix->rows[place->row].cells[gpu];
        const fatinspect_answer *answer =
            matrix->is_gate ? fatinspect_report_answer(builder->report, place->index, gpu) : NULL;
        fatinspect_error *error = NULL;
        fatinspect_answer *own = NULL;
        if (!matrix->is_gate && !fatinspect_file_error(file))
            answer = own =
                fatinspect_file_answer(file, matrix->gpus.items[gpu], FATINSPECT_QUICK, &error);
        if (error && !input_was_bad())
            report_input(error);
        cell->fitness = fitness_of(answer) > cell->fitness ? fitness_of(answer) : cell->fitness;
        cell->has_running_code |=
            answer && fatinspect_answer_verdict(answer) >= FATINSPECT_VERDICT_PARTIAL;
        fatinspect_answer_free(own);
        fatinspect_error_free(error);
    }
}

/* The few files of a lone package each get a row. */
static void add_bundle(struct builder *builder, const fatinspect_bundle *bundle, bool is_alone)
{
    enum {
        FEW_FILES = 12
    };
    bool is_one_row =
        fatinspect_bundle_name(bundle) && (!is_alone || fatinspect_bundle_file(bundle, FEW_FILES));
    const fatinspect_file *file;
    if (is_one_row)
        add_row(&builder->matrix, fatinspect_bundle_name(bundle));
    for (size_t i = 0; (file = fatinspect_bundle_file(bundle, i)); i++) {
        const char *member = is_alone ? fatinspect_file_member(file) : NULL;
        if (!place_of(builder, file)) /* one that a later layer hides */
            continue;
        if (!is_one_row)
            add_row(&builder->matrix, member ? member : fatinspect_file_path(file));
        add_file(builder, file);
    }
}

/* One that is about no GPU in particular marks the whole row. */
static void mark_error(const struct builder *builder, const fatinspect_finding *finding)
{
    const struct matrix *matrix = &builder->matrix;
    const struct placed_file *place = place_of(builder, fatinspect_finding_file(finding));
    if (!place || place->row == SIZE_MAX || !finding_fails(finding))
        return;
    bool is_on_any = false;
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++)
        is_on_any |= fatinspect_finding_is_on_device(finding, gpu);
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
        struct cell *cell = &matrix->rows[place->row].cells[gpu];
        bool is_concerned = is_on_any ? fatinspect_finding_is_on_device(finding, gpu)
                                      : matrix->is_judged || cell->has_running_code ||
                                            fatinspect_finding_error(finding);
        if (!cell->error && is_concerned)
            cell->error = fatinspect_finding_code(finding);
    }
}

static struct cell_words words_of(const struct matrix *matrix, struct cell cell)
{
    enum mood of_failure = matrix->is_gate ? MOOD_CAUTION : MOOD_BAD;
    if (cell.error)
        return (struct cell_words){MOOD_BAD, cell.error};
    if (cell.fitness <= RUNS_BY_JIT)
        return (struct cell_words){MOOD_GOOD, cell.fitness == RUNS_BY_JIT ? "runs by JIT" : "runs"};
    if (cell.fitness == HAS_INTENDED_GAPS)
        return cell.has_running_code ? (struct cell_words){MOOD_GOOD, "runs*"}
                                     : (struct cell_words){MOOD_NEUTRAL, "not for it"};
    if (cell.fitness == MAY_FAIL_THERE)
        return (struct cell_words){MOOD_CAUTION,
                                   matrix->is_gate ? "may fail, accepted" : "may fail"};
    return (struct cell_words){matrix->is_judged ? of_failure : MOOD_NEUTRAL,
                               matrix->is_gate ? "fails, accepted" : "fails"};
}

static bool fare_alike(const struct matrix *matrix, size_t first, size_t second)
{
    for (const struct matrix_row *row = matrix->rows; row && row < matrix->rows + matrix->row_count;
         row++)
        if (!same_text(words_of(matrix, row->cells[first]).text,
                       words_of(matrix, row->cells[second]).text))
            return false;
    return true;
}

static void fold_columns(struct matrix *matrix)
{
    matrix->first_gpus = allocate(matrix->gpus.count, sizeof(size_t));
    matrix->columns = allocate(matrix->gpus.count, sizeof(size_t));
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
        size_t column = 0;
        while (column < matrix->column_count &&
               !fare_alike(matrix, matrix->first_gpus[column], gpu))
            column++;
        if (column == matrix->column_count)
            matrix->first_gpus[matrix->column_count++] = gpu;
        matrix->columns[gpu] = column;
    }
}

static size_t measure_common_folder(const struct matrix *matrix)
{
    const char *first = matrix->row_count > 1 ? matrix->rows->name : "";
    size_t length = strlen(first);
    for (size_t row = 0; row < matrix->row_count; row++) {
        const char *name = matrix->rows[row].name;
        while (length &&
               (first[length - 1] != '/' || strncmp(name, first, length) != 0 || !name[length]))
            length--;
    }
    return length;
}

struct matrix matrix_new(const struct args *args, const fatinspect_scan *scan,
                         const struct gpus *gpus, const fatinspect_report *report)
{
    bool is_diff = same_text(args->command->name, "diff");
    struct builder builder = {{gpus->count ? *gpus : known_gpus(args),
                               .is_judged = gpus->count && !is_diff,
                               .is_gate = report && gpus->count && !is_diff},
                              report,
                              .file_count = fatinspect_scan_file_count(scan)};
    builder.files = allocate(builder.file_count, sizeof *builder.files);
    for (size_t i = 0; i < builder.file_count; i++)
        builder.files[i] = (struct placed_file){fatinspect_scan_file(scan, i), i, SIZE_MAX};
    qsort(builder.files, builder.file_count, sizeof *builder.files, compare_files);
    for (size_t i = 0; fatinspect_scan_bundle(scan, i); i++)
        add_bundle(&builder, fatinspect_scan_bundle(scan, i), !fatinspect_scan_bundle(scan, 1));
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        if (fatinspect_file_error(file) && place_of(&builder, file)->row == SIZE_MAX) {
            add_row(&builder.matrix, fatinspect_file_path(file));
            add_file(&builder, file);
        }
    }
    progress_clear();
    for (size_t i = 0; report && fatinspect_report_finding(report, i); i++)
        mark_error(&builder, fatinspect_report_finding(report, i));
    free(builder.files);
    fold_columns(&builder.matrix);
    builder.matrix.common_folder = measure_common_folder(&builder.matrix);
    return builder.matrix;
}

void matrix_release(struct matrix *matrix)
{
    for (size_t i = 0; i < matrix->row_count; i++)
        free(matrix->rows[i].cells);
    free(matrix->rows);
    free(matrix->first_gpus);
    free(matrix->columns);
}

struct cell_words cell_words(const struct matrix *matrix, size_t row, size_t column)
{
    return words_of(matrix, matrix->rows[row].cells[matrix->first_gpus[column]]);
}

const char *matrix_footnote(const struct matrix *matrix)
{
    for (size_t row = 0; row < matrix->row_count; row++)
        for (size_t column = 0; column < matrix->column_count; column++)
            if (same_text(cell_words(matrix, row, column).text, "runs*"))
                return "* Some code does not run there, and that looks intended or a rule says so.";
    return NULL;
}

struct label machine_text(const fatinspect_device *device)
{
    unsigned driver = fatinspect_device_driver(device);
    size_t count = fatinspect_device_fleet_count(device);
    return label_of("%s%.60s%s%s", count > 1 ? label_of("%zu x ", count).s : "",
                    fatinspect_device_name(device), driver ? "@" : "",
                    driver ? branch_text(driver).s : "");
}

struct label column_title(const struct matrix *matrix, size_t column)
{
    enum {
        MOST_NAMED = 16,
        ROOM_FOR_REST = 24
    };
    struct label title = {""};
    size_t named = 0;
    size_t rest = 0;
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
        struct label name = machine_text(matrix->gpus.items[gpu]);
        if (matrix->columns[gpu] != column)
            continue;
        if (rest || named == MOST_NAMED ||
            strlen(title.s) + strlen(name.s) + ROOM_FOR_REST > sizeof title.s)
            rest++;
        else
            title = label_of("%s%s%s", title.s, named++ ? ", " : "", name.s);
    }
    return rest ? label_of("%s and %zu more", title.s, rest) : title;
}
