#include "render/markdown.h"

#include "common/finding_groups.h"
#include "common/headlines.h"
#include "render/changes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/*
 * A comment may have 65,536 characters. Each part starts no new item once the whole has grown to
 * its mark, and no item has more than about 4,000 bytes.
 */
enum {
    MATRIX_MARK = 16000,
    ERRORS_MARK = 36000,
    WARNINGS_MARK = 44000,
    CHANGES_MARK = 50000,
    LAST_MARK = 56000,
    MOST_ROWS = 40,
    MOST_COLUMNS = 12,
    SHOWN_UNFOLDED = 5, /* errors for each remedy */
    LONGEST_NAME = 250,
    LONGEST_TEXT = 1200
};

/* By mood. */
static const char *const marks[] = {":white_check_mark:", ":heavy_minus_sign:", ":warning:", ":x:"};

static bool has_room(FILE *out, long mark)
{
    return ftell(out) < mark;
}

/* Whatever could start markup, a link or a mention becomes a character reference. */
static void put_text(FILE *out, const char *text, long longest)
{
    char *escaped = plain_copy(text);
    long end = ftell(out) + longest;
    for (text = escaped; *text && (ftell(out) < end || (*text & 0xc0) == 0x80); text++) {
        bool links = strncmp(text, "://", 3) == 0 || strncmp(text, "www.", 4) == 0;
        bool is_within_word = *text == '_' && text > escaped && isalnum((unsigned char)text[-1]) &&
                              isalnum((unsigned char)text[1]);
        if (links || (strchr("\\`*_[]<>&|~$", *text) && !is_within_word))
            fprintf(out, "&#%d;", *text);
        else if (strchr("@#", *text)) /* GitHub finds mentions after it has resolved references */
            fprintf(out, "&#%d;&#8203;", *text);
        else
            fputc(*text, out);
    }
    fputs(*text ? "..." : "", out);
    free(escaped);
}

/* What stands between backticks is shown as code. */
static void put_text_with_code(FILE *out, const char *text)
{
    char *copy = copy_text(text, strlen(text));
    char *rest = copy;
    long end = ftell(out) + LONGEST_TEXT;
    for (bool is_code = false; rest && ftell(out) < end; is_code = !is_code) {
        fputs(is_code ? "<code>" : "", out);
        put_text(out, strsep(&rest, "`"), end - ftell(out));
        fputs(is_code ? "</code>" : "", out);
    }
    free(copy);
}

static void put_name(FILE *out, const char *before, const char *name, const char *after)
{
    fputs(before, out);
    put_text(out, name, LONGEST_NAME);
    fputs(after, out);
}

static void put_code(FILE *out, const char *before, const char *name)
{
    fputs(before, out);
    put_name(out, "<code>", name, "</code>");
}

/* The folder that all rows share is not repeated in each row. */
static const char *without_common_folder(const struct matrix *matrix, const char *path)
{
    size_t length = matrix->common_folder;
    return length && strncmp(path, matrix->rows->name, length) == 0 ? path + length : path;
}

static bool has_mood(const struct matrix *matrix, size_t row, enum mood mood)
{
    for (size_t column = 0; column < matrix->column_count; column++)
        if (cell_words(matrix, row, column).mood == mood)
            return true;
    return false;
}

/* Where not all fit, those with a failure come first. */
static size_t choose_columns(const struct matrix *matrix, size_t columns[MOST_COLUMNS])
{
    size_t count = 0;
    for (int wants_bad = 1; wants_bad >= 0; wants_bad--) {
        for (size_t column = 0; column < matrix->column_count && count < MOST_COLUMNS; column++) {
            bool is_bad = false;
            for (size_t row = 0; matrix->column_count > MOST_COLUMNS && row < matrix->row_count;
                 row++)
                is_bad |= cell_words(matrix, row, column).mood == MOOD_BAD;
            if (is_bad == wants_bad)
                columns[count++] = column;
        }
    }
    return count;
}

static void put_row(FILE *out, const struct matrix *matrix, size_t row, const size_t *columns,
                    size_t count)
{
    put_code(out, "| ", without_common_folder(matrix, matrix->rows[row].name));
    for (size_t i = 0; i < count; i++) {
        struct cell_words words = cell_words(matrix, row, columns[i]);
        fprintf(out, " | %s ", marks[words.mood]);
        put_text(out, words.text.s, LONGEST_NAME);
    }
    fputs(" |\n", out);
}

static void put_headlines(FILE *out, const struct matrix *matrix)
{
    struct headlines lines = headlines_of(matrix);
    for (size_t i = 0; i < lines.count && i < MOST_COLUMNS; i++) {
        fprintf(out, "- %s On ", marks[lines.items[i].mood]);
        put_name(out, "", lines.items[i].gpus, ": ");
        put_name(out, "**", lines.items[i].answer.s, "**\n");
    }
    if (lines.count > MOST_COLUMNS)
        fprintf(out, "- and %s\n", count_text(lines.count - MOST_COLUMNS, "other answer").s);
    fputc('\n', out);
    headlines_release(&lines);
}

static void put_matrix(FILE *out, const struct matrix *matrix)
{
    size_t columns[MOST_COLUMNS];
    size_t count = choose_columns(matrix, columns);
    put_headlines(out, matrix);
    fputs("| ", out);
    if (matrix->common_folder)
        put_code(out, "", label_of("%.*s", (int)matrix->common_folder, matrix->rows->name).s);
    fputs(" |", out);
    for (size_t i = 0; i < count; i++)
        put_name(out, " ", column_title(matrix, columns[i]).s, " |");
    fputs("\n|---|", out);
    for (size_t i = 0; i < count; i++)
        fputs("---|", out);
    fputc('\n', out);
    size_t shown = 0;
    for (int wants_bad = 1; wants_bad >= 0; wants_bad--) {
        for (size_t row = 0;
             row < matrix->row_count && shown < MOST_ROWS && has_room(out, MATRIX_MARK); row++) {
            if (has_mood(matrix, row, MOOD_BAD) != wants_bad)
                continue;
            put_row(out, matrix, row, columns, count);
            shown++;
        }
    }
    if (shown < matrix->row_count || count < matrix->column_count)
        fprintf(out, "\nThis shows %zu of %s and %zu of %s, the failures first.\n", shown,
                count_text(matrix->row_count, "row").s, count,
                count_text(matrix->column_count, "column").s);
}

static void put_finding(FILE *out, const struct finding_group *group, const struct matrix *matrix)
{
    const fatinspect_finding *finding = group->first;
    const char *path = fatinspect_finding_path(finding);
    const char *message = fatinspect_finding_message(finding);
    struct label sources = sources_text(finding);
    if (message_names_sources(finding))
        *sources.s = '\0';
    fprintf(out, "- **%s**%s", fatinspect_finding_code(finding), *group->subjects.s ? " " : "");
    put_text(out, group->subjects.s, LONGEST_NAME);
    if (*sources.s)
        put_code(out, " in ", sources.s);
    if (path) {
        path = without_common_folder(matrix, path);
        put_code(out, *sources.s ? " of " : " in ",
                 strlen(path) > LONGEST_NAME / 2 ? basename(path) : path);
    }
    if (*kernels_text(finding).s)
        put_name(out, " (", kernels_text(finding).s, ")");
    fputs(": ", out);
    put_text(out, message, LONGEST_TEXT);
    fputc('\n', out);
}

struct writer {
    FILE *out;
    const struct matrix *matrix;
    struct finding_groups groups;
    bool *is_done;         /* by group */
    const char **remedies; /* that were given */
    size_t remedy_count;
};

enum part {
    ERRORS,
    WARNINGS,
    NOTES,
    ACCEPTED,
    INTENDED
};

static enum part part_of(const fatinspect_finding *finding)
{
    if (is_intended_note(finding) || fatinspect_finding_is_accepted(finding))
        return is_intended_note(finding) ? INTENDED : ACCEPTED;
    return (enum part)(FATINSPECT_SEVERITY_ERROR - fatinspect_finding_severity(finding));
}

static size_t count_left(const struct writer *writer, enum part part, const char *remedy)
{
    size_t count = 0;
    for (size_t i = 0; i < writer->groups.count; i++) {
        const fatinspect_finding *finding = writer->groups.items[i].first;
        count += !writer->is_done[i] && part_of(finding) == part &&
                 (!remedy || same_text(remedy, fatinspect_finding_remedy(finding)));
    }
    return count;
}

static void put_remedy(struct writer *writer, const char *remedy)
{
    for (size_t i = 0; i < writer->remedy_count; i++)
        if (same_text(writer->remedies[i], remedy))
            return;
    writer->remedies = grow(writer->remedies, writer->remedy_count, sizeof *writer->remedies);
    writer->remedies[writer->remedy_count++] = remedy;
    fputs("\n> **Do:** ", writer->out);
    put_text_with_code(writer->out, remedy);
    fputc('\n', writer->out);
}

/* Those of a part from `first` on that have its remedy, and then that remedy. None takes all the
 * room. */
static void put_alike(struct writer *writer, size_t first, long mark)
{
    FILE *out = writer->out;
    enum part part = part_of(writer->groups.items[first].first);
    const char *remedy = fatinspect_finding_remedy(writer->groups.items[first].first);
    size_t count = count_left(writer, part, remedy);
    long own_mark = count < count_left(writer, part, NULL) ? (ftell(out) + mark) / 2 : mark;
    size_t shown = 0;
    fputc('\n', out);
    for (size_t i = first; i < writer->groups.count; i++) {
        const struct finding_group *group = &writer->groups.items[i];
        if (part_of(group->first) != part ||
            !same_text(remedy, fatinspect_finding_remedy(group->first)))
            continue;
        writer->is_done[i] = true;
        if (shown && !has_room(out, own_mark))
            continue;
        if (part == ERRORS && shown == SHOWN_UNFOLDED)
            fprintf(out, "\n<details><summary>%zu more of this kind</summary>\n\n", count - shown);
        put_finding(out, group, writer->matrix);
        shown++;
    }
    if (shown < count)
        fprintf(out, "- and %zu more, which `--json` and `--html` list\n", count - shown);
    if (part == ERRORS && shown > SHOWN_UNFOLDED)
        fputs("\n</details>\n", out);
    if (*remedy && part < ACCEPTED)
        put_remedy(writer, remedy);
}

static void put_part(struct writer *writer, enum part part, long mark)
{
    static const char *const nouns[] = {"error", "warning", "note", "accepted finding",
                                        "intended gap"};
    FILE *out = writer->out;
    size_t count = count_left(writer, part, NULL);
    if (!count)
        return;
    fprintf(out, part == ERRORS ? "\n#### %s\n" : "\n<details><summary>%s</summary>\n",
            count_text(count, nouns[part]).s);
    for (size_t i = 0; i < writer->groups.count && has_room(out, mark); i++)
        if (!writer->is_done[i] && part_of(writer->groups.items[i].first) == part)
            put_alike(writer, i, mark);
    if (count_left(writer, part, NULL))
        fprintf(out, "\n`--json` and `--html` list %zu more.\n", count_left(writer, part, NULL));
    fputs(part == ERRORS ? "" : "\n</details>\n", out);
}

static void put_changes(FILE *out, const fatinspect_report *report)
{
    struct ranked_changes ranked = rank_changes(report);
    if (!ranked.count)
        return;
    fprintf(out,
            "\n<details><summary>%s with changed machine code</summary>\n\n"
            "| Kernel | Source | Target | Change |\n"
            "|---|---|---|---|\n",
            count_text(ranked.count, "kernel").s);
    size_t shown = 0;
    for (; shown < ranked.count && has_room(out, CHANGES_MARK); shown++) {
        const fatinspect_change *change = ranked.items[shown].change;
        put_code(out, "| ", fatinspect_change_demangled(change));
        const char *source = fatinspect_change_source(change);
        put_name(out, " | ", source ? source : "", " | ");
        put_text(out, change_targets_text(&ranked.items[shown]).s, LONGEST_NAME);
        fprintf(out, " | %s |\n", change_text(change).s);
    }
    if (shown < ranked.count)
        fprintf(out, "\n`--json` and `--html` list %zu more.\n", ranked.count - shown);
    fputs("\n</details>\n", out);
    free(ranked.items);
}

void write_markdown(FILE *out, const char *command, const fatinspect_report *report,
                    const struct matrix *matrix)
{
    struct memory_stream text; /* since a pipe cannot tell its position */
    memory_stream_open(&text);
    struct writer writer = {text.out, matrix, finding_groups_of(report)};
    writer.is_done = allocate(writer.groups.count, sizeof(bool));
    fprintf(text.out, "### fatinspect %s: %s\n\n", command,
            fatinspect_report_passed(report) ? "passed" : "failed");
    if (matrix->row_count)
        put_matrix(text.out, matrix);
    if (*total_size_text(report).s)
        fprintf(text.out, "\n%s\n", total_size_text(report).s);
    put_part(&writer, ERRORS, ERRORS_MARK);
    put_part(&writer, WARNINGS, WARNINGS_MARK);
    put_changes(text.out, report);
    put_part(&writer, NOTES, LAST_MARK);
    put_part(&writer, ACCEPTED, LAST_MARK);
    put_part(&writer, INTENDED, LAST_MARK);
    memory_stream_close(&text);
    fwrite(text.text, 1, text.size, out);
    free(text.text);
    free(writer.groups.items);
    free(writer.is_done);
    free(writer.remedies);
}
