#include "render/changes.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_same_kernel(const fatinspect_change *a, const fatinspect_change *b)
{
    return a && b && fatinspect_change_file(a) == fatinspect_change_file(b) &&
           same_text(fatinspect_change_kernel(a), fatinspect_change_kernel(b));
}

/* By how much a figure got worse, or else better. A stack with no bound is the largest. */
static int64_t worsening(const fatinspect_change *change, fatinspect_figure figure)
{
    int64_t step = (int64_t)(uint32_t)fatinspect_change_new(change, figure) -
                   (uint32_t)fatinspect_change_old(change, figure);
    return figure >= FATINSPECT_FIGURE_MAX_THREADS ? -step : step;
}

static int compare_weights(const fatinspect_change *a, const fatinspect_change *b)
{
    static const fatinspect_figure by_weight[] = {
        FATINSPECT_FIGURE_MAX_THREADS, FATINSPECT_FIGURE_STACK,  FATINSPECT_FIGURE_BLOCKS_PER_SM,
        FATINSPECT_FIGURE_REGISTERS,   FATINSPECT_FIGURE_SHARED, FATINSPECT_FIGURE_CODE_SIZE};
    for (int sign = 1; sign >= -1; sign -= 2) { /* all that got worse comes first */
        for (size_t i = 0; i < COUNT_OF(by_weight); i++) {
            int64_t first = sign * worsening(a, by_weight[i]);
            int64_t second = sign * worsening(b, by_weight[i]);
            if (first != second && (first > 0 || second > 0))
                return first > second ? -1 : 1;
        }
    }
    return 0;
}

static int compare_ranked(const void *first, const void *second)
{
    const struct ranked_change *a = first;
    const struct ranked_change *b = second;
    int order = compare_weights(a->change, b->change);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

struct ranked_changes rank_changes(const fatinspect_report *report)
{
    struct ranked_changes ranked = {0};
    const fatinspect_change *change;
    for (size_t i = 0; (change = fatinspect_report_change(report, i)); i++) {
        if (!ranked.count || !is_same_kernel(ranked.items[ranked.count - 1].change, change)) {
            ranked.items = grow(ranked.items, ranked.count, sizeof *ranked.items);
            ranked.items[ranked.count++] = (struct ranked_change){change, i};
        }
        struct ranked_change *last = &ranked.items[ranked.count - 1];
        last->change = compare_weights(change, last->change) < 0 ? change : last->change;
        last->target_count++;
    }
    if (ranked.count)
        qsort(ranked.items, ranked.count, sizeof *ranked.items, compare_ranked);
    return ranked;
}

struct label change_targets_text(const struct ranked_change *ranked)
{
    const char *before = fatinspect_change_old_target(ranked->change);
    const char *after = fatinspect_change_new_target(ranked->change);
    return label_of("%s%s%s", before, same_text(before, after) ? "" : label_of(" to %s", after).s,
                    ranked->target_count > 1 ? label_of(" (+%zu)", ranked->target_count - 1).s
                                             : "");
}

static struct label figure_text(int64_t value)
{
    return value < 0 ? label_of("no bound") : label_of("%" PRId64, value);
}

struct label change_text(const fatinspect_change *change)
{
    static const char *const words[] = {"code",   "registers",     "stack",
                                        "shared", "largest block", "blocks per SM"};
    struct label text = {""};
    for (size_t i = 1; i <= COUNT_OF(words); i++) {
        fatinspect_figure figure = (fatinspect_figure)(i % COUNT_OF(words)); /* the code last */
        if (worsening(change, figure))
            text = label_of("%s%s%s %s to %s", text.s, *text.s ? ", " : "", words[figure],
                            figure_text(fatinspect_change_old(change, figure)).s,
                            figure_text(fatinspect_change_new(change, figure)).s);
    }
    return *text.s ? text : label_of("different instructions, with the same resources");
}

struct label total_size_text(const fatinspect_report *report)
{
    uint64_t before;
    uint64_t after;
    if (!fatinspect_report_code_sizes(report, &before, &after))
        return (struct label){""};
    if (before == after)
        return label_of("GPU code: %s, as before", size_text(after).s);
    return label_of(
        "GPU code: %s to %s (%c%s%s)", size_text(before).s, size_text(after).s,
        after > before ? '+' : '-', size_text(after > before ? after - before : before - after).s,
        before ? label_of(", %+.1f%%", 100 * ((double)after / (double)before - 1)).s : "");
}

void print_changes(struct page *page, const fatinspect_report *report, size_t top)
{
    enum {
        WIDEST_NAME = 160
    };
    struct ranked_changes ranked = rank_changes(report);
    size_t shown = top && top < ranked.count ? top : ranked.count;
    if (ranked.count)
        print(page, "%sThe machine code of %s changed%s\n", style(page, STYLE_BOLD),
              count_text(ranked.count, "kernel").s, style(page, STYLE_PLAIN));
    for (size_t i = 0; i < shown; i++) {
        const fatinspect_change *change = ranked.items[i].change;
        const char *source = fatinspect_change_source(change);
        int used = print(page, "  %s%s", source ? plain(page, source) : "", source ? ": " : "");
        print_cut(page, plain(page, fatinspect_change_demangled(change)),
                  (page->width ? page->width : WIDEST_NAME) - used);
        print_wrapped(page, label_of("      %s: ", change_targets_text(&ranked.items[i]).s).s,
                      change_text(change).s);
    }
    if (shown < ranked.count)
        print(page, "  and %zu more, which --top 0 or --json lists\n", ranked.count - shown);
    print(page, "%s\n", total_size_text(report).s);
    free(ranked.items);
}

static void json_target(struct json *json, const fatinspect_change *change)
{
    json_open_inline_object(json);
    json_add_string(json, "old_target", fatinspect_change_old_target(change));
    json_add_string(json, "new_target", fatinspect_change_new_target(change));
    for (fatinspect_figure figure = 0; fatinspect_figure_name(figure); figure++) {
        if (!worsening(change, figure))
            continue;
        json_open_array(json, fatinspect_figure_name(figure));
        json_add_optional(json, NULL, fatinspect_change_old(change, figure));
        json_add_optional(json, NULL, fatinspect_change_new(change, figure));
        json_close(json);
    }
    json_close(json);
}

void json_changes(struct json *json, const fatinspect_report *report)
{
    uint64_t before;
    uint64_t after;
    fatinspect_report_code_sizes(report, &before, &after);
    json_add_number(json, "old_stored_size", before);
    json_add_number(json, "new_stored_size", after);
    json_open_array(json, "changes");
    const fatinspect_change *first;
    for (size_t i = 0; (first = fatinspect_report_change(report, i));) {
        json_open_object(json, NULL);
        json_add_string(json, "path", fatinspect_file_path(fatinspect_change_file(first)));
        json_add_string(json, "source", fatinspect_change_source(first));
        json_add_string(json, "name", fatinspect_change_kernel(first));
        json_open_array(json, "targets");
        for (; is_same_kernel(first, fatinspect_report_change(report, i)); i++)
            json_target(json, fatinspect_report_change(report, i));
        json_close(json);
        json_close(json);
    }
    json_close(json);
}
