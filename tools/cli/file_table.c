/* The summary of many files. */
#include "cli/overview.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_NAME = 56,
    VERDICT_WIDTH = 10
};

struct totals {
    uint64_t fatbins, stored;
    size_t (*verdicts)[FATINSPECT_VERDICT_NATIVE + 1]; /* by GPU */
    bool any_specialised;
};

/* The length of the folder or package that all paths start with. */
static size_t common_prefix(const fatinspect_file *const *files, size_t count)
{
    const char *first = fatinspect_file_path(files[0]);
    size_t length = strlen(first);
    for (size_t i = 1; i < count; i++)
        while (strncmp(first, fatinspect_file_path(files[i]), length) != 0)
            length--;
    while (length && first[length - 1] != '/' && first[length - 1] != '!')
        length--;
    return length;
}

/* As "75 80 90a + PTX 90". */
static void print_targets(const fatinspect_sizes *sizes)
{
    const char *previous = "sm_";
    const fatinspect_size_row *row;
    for (size_t i = 0; (row = fatinspect_sizes_row(sizes, FATINSPECT_BY_TARGET, i)); i++) {
        const char *target = fatinspect_size_row_label(row);
        int prefix = (int)strcspn(target, "_");
        bool is_ptx = strncmp(target, "compute_", 8) == 0;
        if (strncmp(target, previous, (size_t)prefix + 1) != 0)
            printf("%s %.*s", i ? " +" : "", is_ptx ? 3 : prefix, is_ptx ? "PTX" : target);
        printf(" %s", target + prefix + 1);
        previous = target;
    }
    putchar('\n');
}

static void print_verdicts(const struct judged *judged, struct totals *totals)
{
    for (size_t i = 0; i < judged->gpus->count; i++) {
        bool specialised =
            judged->answers[i] && fatinspect_answer_is_specialised(judged->answers[i]);
        print_verdict(judged_verdict(judged, i), specialised ? 0 : VERDICT_WIDTH);
        fputs(specialised ? "*  " : "", stdout);
        totals->verdicts[i][judged_verdict(judged, i)]++;
        totals->any_specialised |= specialised;
    }
}

static void print_gap_line(const fatinspect_answer *answer, const fatinspect_device *device)
{
    enum {
        MOST_NAMED = 2
    };
    size_t count = 0;
    printf("%s    %s lacks", style(STYLE_DIM), fatinspect_device_target(device));
    for (const fatinspect_gap *gap; (gap = fatinspect_answer_gap(answer, count)); count++)
        if (count < MOST_NAMED)
            printf("%s %s (%s)", count ? "," : "", plain(fatinspect_gap_label(gap)),
                   count_text(fatinspect_gap_kernel_count(gap), "kernel").s);
    if (count > MOST_NAMED)
        printf(" and %s", count_text(count - MOST_NAMED, "more group").s);
    printf("%s\n", style(STYLE_PLAIN));
}

static void print_line(struct judged *judged, size_t prefix, int width, struct totals *totals)
{
    const fatinspect_file *file = judged->file;
    fatinspect_error *error = NULL;
    unsigned toolkit = 0;
    fatinspect_sizes *sizes = fatinspect_sizes_new(&file, 1, 0, &error);
    fatinspect_file_toolkit(file, &toolkit, &error);
    judged_fail(judged, error);
    if (!sizes)
        return;
    uint64_t stored =
        fatinspect_size_row_stored(fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, 0));
    if (printf("%-*s", width, plain(fatinspect_file_path(file) + prefix)) > width)
        printf("\n%*s", width, "");
    printf(" %5s %8zu %9s  ", toolkit ? version_text(toolkit).s : "-",
           fatinspect_file_fatbin_count(file), size_text(stored).s);
    print_verdicts(judged, totals);
    print_targets(sizes);
    totals->fatbins += fatinspect_file_fatbin_count(file);
    totals->stored += stored;
    fatinspect_sizes_free(sizes);

    for (size_t i = 0; i < judged->gpus->count; i++)
        if (judged_verdict(judged, i) == FATINSPECT_VERDICT_PARTIAL)
            print_gap_line(judged->answers[i], judged->gpus->items[i]);
}

static void print_totals(const struct totals *totals, size_t count, int width,
                         const struct gpus *gpus)
{
    printf("%s%-*s %5s %8" PRIu64 " %9s%s\n", style(STYLE_BOLD), width,
           label_of("Total, %s", count_text(count, "file").s).s, "", totals->fatbins,
           size_text(totals->stored).s, style(STYLE_PLAIN));
    if (totals->any_specialised)
        puts("* Its gaps look intended: they hold code that is specialised for other GPUs.");
    bool all_native = true;
    for (size_t i = 0; i < gpus->count; i++) {
        fputs(i ? "" : "\n", stdout);
        print_verdict_counts(gpus->items[i], totals->verdicts[i]);
        all_native &= totals->verdicts[i][FATINSPECT_VERDICT_NATIVE] == count;
    }
    if (!all_native)
        puts("For the reasons, and advice, run `fatinspect check` or name one file.");
}

void print_file_table(const struct args *args, const fatinspect_file *const *files, size_t count,
                      const struct gpus *gpus)
{
    size_t prefix = common_prefix(files, count);
    int width = 18;
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(plain(fatinspect_file_path(files[i]) + prefix));
        width = length > (size_t)width && length <= WIDEST_NAME ? (int)length : width;
    }
    if (prefix) {
        char *folder = copy_text(fatinspect_file_path(files[0]), prefix);
        printf("In %s\n", plain(folder));
        free(folder);
    }
    printf("%s%-*s %5s %8s %9s  ", style(STYLE_DIM), width, "File", "CUDA", "Fatbins", "Stored");
    for (size_t i = 0; i < gpus->count; i++)
        printf("%-*s", VERDICT_WIDTH, fatinspect_device_target(gpus->items[i]));
    printf(" Targets%s\n", style(STYLE_PLAIN));

    struct totals totals = {.verdicts = allocate(gpus->count, sizeof *totals.verdicts)};
    for (size_t i = 0; i < count; i++) {
        struct judged judged = judge(files[i], gpus, depth_from(args) | NAME_GAPS);
        print_line(&judged, prefix, width, &totals);
        judged_release(&judged);
    }
    print_totals(&totals, count, width, gpus);
    free(totals.verdicts);
}
