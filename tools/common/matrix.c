#include "common/matrix.h"

#include "common/finding_groups.h"

#include <stdlib.h>
#include <string.h>

struct placed_file {
    const fatinspect_file *file;
    size_t row;
};

struct builder {
    struct matrix matrix;
    struct placed_file *files;
    size_t file_count;
};

static int compare_files(const void *first, const void *second)
{
    uintptr_t a = (uintptr_t)((const struct placed_file *)first)->file;
    uintptr_t b = (uintptr_t)((const struct placed_file *)second)->file;
    return (a > b) - (a < b);
}

static bool is_for_arm(const fatinspect_scan *scan)
{
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        if (fatinspect_file_fatbin_count(file) &&
            (!fatinspect_file_machine(file) || same_text(fatinspect_file_machine(file), "aarch64")))
            return true;
    return false;
}

static void choose_gpus(struct matrix *matrix, const fatinspect_scan *scan, struct gpus gpus)
{
    const fatinspect_device **items = allocate(gpus.count, sizeof(fatinspect_device *));
    matrix->gpus.items = items;
    matrix->leaves_out_arm = !matrix->is_judged && !is_for_arm(scan);
    /* Among the known GPUs, those with Arm hosts come last. */
    for (int wants_arm = 0; wants_arm <= !matrix->leaves_out_arm; wants_arm++)
        for (size_t i = 0; i < gpus.count; i++)
            if ((!matrix->is_judged && fatinspect_device_machine(gpus.items[i])) == wants_arm)
                items[matrix->gpus.count++] = gpus.items[i];
}

/* `file` is an index into the parts of the package, or SIZE_MAX for the whole package. */
static void add_row(struct builder *builder, const char *name, size_t package, size_t file)
{
    struct matrix *matrix = &builder->matrix;
    struct cell *cells = allocate(matrix->gpus.count, sizeof *cells);
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
        const fatinspect_outcome *part =
            fatinspect_outcome_part(matrix->whole[gpu].outcome, package);
        cells[gpu].outcome = file == SIZE_MAX ? part : fatinspect_outcome_part(part, file);
    }
    bool is_file = fatinspect_outcome_file(cells->outcome) != NULL;
    const fatinspect_outcome *part;
    for (size_t i = 0;
         (part = is_file && !i ? cells->outcome : fatinspect_outcome_part(cells->outcome, i));
         i++) {
        builder->files = grow(builder->files, builder->file_count, sizeof *builder->files);
        builder->files[builder->file_count++] =
            (struct placed_file){fatinspect_outcome_file(part), matrix->row_count};
    }
    matrix->rows = grow(matrix->rows, matrix->row_count, sizeof *matrix->rows);
    matrix->rows[matrix->row_count++] = (struct matrix_row){name, cells, is_file};
}

/* The few files of a lone package each get a row. */
static void add_rows(struct builder *builder, bool is_alone, bool by_file)
{
    enum {
        FEW_FILES = 12
    };
    const fatinspect_outcome *package;
    for (size_t i = 0; (package = fatinspect_outcome_part(builder->matrix.whole->outcome, i));
         i++) {
        const char *name = fatinspect_outcome_name(package);
        bool is_one_row =
            name && !by_file && (!is_alone || fatinspect_outcome_part(package, FEW_FILES));
        if (is_one_row || fatinspect_outcome_file(package))
            add_row(builder, name, i, SIZE_MAX);
        const fatinspect_outcome *part;
        for (size_t j = 0; !is_one_row && (part = fatinspect_outcome_part(package, j)); j++) {
            const char *member =
                is_alone ? fatinspect_file_member(fatinspect_outcome_file(part)) : NULL;
            add_row(builder, member ? member : fatinspect_outcome_name(part), i, j);
        }
    }
}

/* An intended gap that a strict gate refuses is the mildest error. */
static void note_error(struct cell *cell, const fatinspect_finding *finding)
{
    if (!cell->error || fatinspect_finding_intent(cell->error) == FATINSPECT_INTENT_INTENDED)
        cell->error = finding;
}

/* One that is about no GPU in particular marks the whole row. */
static void mark_error(const struct builder *builder, const fatinspect_finding *finding)
{
    const struct matrix *matrix = &builder->matrix;
    const struct placed_file *place =
        bsearch(&(struct placed_file){fatinspect_finding_file(finding)}, builder->files,
                builder->file_count, sizeof *builder->files, compare_files);
    if (!place || !finding_fails(finding))
        return;
    bool is_on_any = false;
    for (size_t i = 0; i < matrix->asked.count; i++)
        is_on_any |= fatinspect_finding_is_on_device(finding, i);
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++) {
        struct cell *cell = &matrix->rows[place->row].cells[gpu];
        size_t device = matrix->is_judged ? gpu : 0;
        while (matrix->asked.items[device] != matrix->gpus.items[gpu])
            device++;
        if (is_on_any && fatinspect_finding_is_on_device(finding, device))
            note_error(&matrix->whole[gpu], finding);
        if (is_on_any ? fatinspect_finding_is_on_device(finding, device)
                      : matrix->is_judged || fatinspect_outcome_works_from(cell->outcome) ||
                            fatinspect_finding_error(finding))
            note_error(cell, finding);
    }
}

struct cell_words works_words(fatinspect_works works)
{
    static const struct cell_words words[] = {
        [FATINSPECT_WORKS_UNSURE] = {MOOD_CAUTION, {"unsure"}},
        [FATINSPECT_WORKS_NO] = {MOOD_BAD, {"does not work"}},
        [FATINSPECT_WORKS_NOT_NEEDED] = {MOOD_NEUTRAL, {"not needed"}},
        [FATINSPECT_WORKS_AFTER_JIT] = {MOOD_GOOD, {"works after JIT"}},
        [FATINSPECT_WORKS_YES] = {MOOD_GOOD, {"works"}},
    };
    return words[works];
}

static struct cell_words words_of(const struct matrix *matrix, struct cell cell)
{
    fatinspect_works works = fatinspect_outcome_works(cell.outcome);
    struct cell_words words = works_words(works);
    bool passes = works >= FATINSPECT_WORKS_NOT_NEEDED;
    const char *code = cell.error ? fatinspect_finding_code(cell.error) : NULL;
    if (code)
        return (struct cell_words){MOOD_BAD, passes ? label_of("%s", code)
                                                    : label_of("%s: %s", words.text.s, code)};
    if (matrix->is_gate && !passes)
        return (struct cell_words){MOOD_CAUTION, label_of("%s, accepted", words.text.s)};
    words.mood = words.mood == MOOD_BAD && !matrix->is_judged ? MOOD_NEUTRAL : words.mood;
    return words;
}

static bool fare_alike(const struct matrix *matrix, size_t first, size_t second)
{
    for (const struct matrix_row *row = matrix->rows; row && row < matrix->rows + matrix->row_count;
         row++)
        if (!same_text(words_of(matrix, row->cells[first]).text.s,
                       words_of(matrix, row->cells[second]).text.s))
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

static const fatinspect_outcome *judge(const fatinspect_scan *scan, const struct gpus *gpus,
                                       size_t gpu, bool is_exact)
{
    fatinspect_error *error = NULL;
    progress_show("judging", gpu, gpus->count, NULL);
    fatinspect_outcome *outcome =
        fatinspect_scan_outcome(scan, gpus->items[gpu], is_exact ? 0 : FATINSPECT_QUICK, &error);
    die_on(error);
    if (fatinspect_outcome_error(outcome) && !input_was_bad())
        report_input(fatinspect_outcome_error(outcome));
    return outcome;
}

struct matrix matrix_new(const fatinspect_scan *scan, struct gpus gpus,
                         const fatinspect_report *report, unsigned flags)
{
    struct builder builder = {{gpus, .is_judged = !(flags & OF_KNOWN_GPUS),
                               .owns_outcomes = !report || !fatinspect_report_outcome(report, 0)}};
    struct matrix *matrix = &builder.matrix;
    matrix->is_gate = (flags & WITH_ERRORS) && !matrix->owns_outcomes;
    choose_gpus(matrix, scan, gpus);
    matrix->whole = allocate(matrix->gpus.count, sizeof *matrix->whole);
    for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++)
        matrix->whole[gpu].outcome =
            matrix->owns_outcomes ? judge(scan, &matrix->gpus, gpu, flags & WITH_EXACT_DRIVERS)
                                  : fatinspect_report_outcome(report, gpu);
    progress_clear();
    if (matrix->gpus.count)
        add_rows(&builder, !fatinspect_scan_bundle(scan, 1), flags & BY_FILE);
    if (builder.file_count && (flags & WITH_ERRORS)) {
        qsort(builder.files, builder.file_count, sizeof *builder.files, compare_files);
        for (size_t i = 0; fatinspect_report_finding(report, i); i++)
            mark_error(&builder, fatinspect_report_finding(report, i));
    }
    free(builder.files);
    fold_columns(matrix);
    matrix->common_folder = measure_common_folder(matrix);
    return *matrix;
}

struct matrix matrix_for_command(const struct args *args, const fatinspect_scan *scan,
                                 const struct gpus *gpus, const fatinspect_report *report)
{
    return matrix_new(scan, gpus->count ? *gpus : known_gpus(args), report,
                      (gpus->count ? 0U : OF_KNOWN_GPUS) | (report ? WITH_ERRORS : 0U) |
                          (args->deep ? WITH_EXACT_DRIVERS : 0U));
}

void matrix_release(struct matrix *matrix)
{
    for (size_t gpu = 0; matrix->owns_outcomes && gpu < matrix->gpus.count; gpu++)
        fatinspect_outcome_free((fatinspect_outcome *)matrix->whole[gpu].outcome);
    for (size_t i = 0; i < matrix->row_count; i++)
        free(matrix->rows[i].cells);
    free((void *)matrix->gpus.items);
    free(matrix->whole);
    free(matrix->rows);
    free(matrix->first_gpus);
    free(matrix->columns);
}

struct cell_words cell_words(const struct matrix *matrix, size_t row, size_t column)
{
    return words_of(matrix, matrix->rows[row].cells[matrix->first_gpus[column]]);
}

struct label machine_text(const struct matrix *matrix, size_t gpu)
{
    const fatinspect_device *device = matrix->gpus.items[gpu];
    unsigned driver = fatinspect_device_driver(device);
    size_t count = fatinspect_device_fleet_count(device);
    if (!matrix->is_judged)
        return label_of("%s", fatinspect_device_examples(device));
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
        struct label name = machine_text(matrix, gpu);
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
