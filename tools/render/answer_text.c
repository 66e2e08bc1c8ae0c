#include "render/answer_text.h"

#include <string.h>

void print_verdict(struct page *page, fatinspect_verdict verdict, int width)
{
    enum style which = verdict == FATINSPECT_VERDICT_NONE ? STYLE_BAD : STYLE_CAUTION;
    print_styled(page, verdict == FATINSPECT_VERDICT_NATIVE ? STYLE_GOOD : which,
                 fatinspect_verdict_name(verdict), width);
}

void print_verdict_counts(struct page *page, const fatinspect_device *device, const size_t *counts)
{
    const char *separator = ": ";
    print(page, "On %s", device_text(device).s);
    for (int verdict = FATINSPECT_VERDICT_NATIVE; verdict >= 0; verdict--) {
        if (!counts[verdict])
            continue;
        print(page, "%s%zu ", separator, counts[verdict]);
        print_verdict(page, (fatinspect_verdict)verdict, 0);
        separator = ", ";
    }
    print(page, "\n");
}

struct label reason_text(const fatinspect_answer *answer)
{
    const char *reason = fatinspect_reason_name(fatinspect_answer_reason(answer));
    if (fatinspect_answer_is_specialised(answer))
        return label_of("%s, specialised", reason);
    return fatinspect_answer_intent(answer) == FATINSPECT_INTENT_UNDECIDED &&
                   fatinspect_answer_verdict(answer) != FATINSPECT_VERDICT_UNKNOWN
               ? label_of("%s, undecided", reason)
               : label_of("%s", reason);
}

static const char *intent_mark(fatinspect_verdict verdict, fatinspect_intent intent)
{
    if (intent == FATINSPECT_INTENT_INTENDED)
        return "*";
    return intent == FATINSPECT_INTENT_UNDECIDED && verdict != FATINSPECT_VERDICT_UNKNOWN ? "?"
                                                                                          : "";
}

void print_marked_verdict(struct page *page, fatinspect_verdict verdict, fatinspect_intent intent,
                          struct marks_used *used)
{
    const char *mark = intent_mark(verdict, intent);
    print_verdict(page, verdict, 0);
    print(page, "%-*s", VERDICT_WIDTH - (int)strlen(fatinspect_verdict_name(verdict)), mark);
    used->intended |= *mark == '*';
    used->undecided |= *mark == '?';
}

void print_mark_legend(struct page *page, struct marks_used used, const char *indent)
{
    if (used.intended)
        print(page, "%s* There is evidence that what does not run is not needed on that GPU.\n",
              indent);
    if (used.undecided)
        print(page, "%s? Nothing shows whether what does not run is needed on that GPU.\n", indent);
}

const char *gap_name(const fatinspect_gap *gap)
{
    bool is_one_source = fatinspect_gap_fatbin_count(gap) == 1 && fatinspect_gap_source(gap, 0);
    return is_one_source ? fatinspect_gap_source(gap, 0) : fatinspect_gap_label(gap);
}

void print_short_list(struct page *page, const fatinspect_gap *gap, const char *indent)
{
    enum {
        LONGEST =
            600 /* template instances can have far longer names, which say no more than the label */
    };
    const char *list = gap ? fatinspect_gap_short_list(gap) : NULL;
    if (list && strlen(list) <= LONGEST)
        print_wrapped(
            page,
            label_of("%s%s: ", indent, fatinspect_gap_kernel_count(gap) > 1 ? "Kernels" : "Kernel")
                .s,
            list);
}

void print_gap_list(struct page *page, const fatinspect_answer *answer, const char *indent)
{
    enum {
        MOST_GAPS = 6
    };
    size_t rest = 0;
    size_t rest_kernels = 0;
    struct label deeper = label_of("%s  ", indent);
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++) {
        char why[FATINSPECT_TEXT_SIZE];
        if (i >= MOST_GAPS) {
            rest++;
            rest_kernels += fatinspect_gap_kernel_count(gap);
            continue;
        }
        print(page, "%s- %s%s%s: %s in %s (%s)\n", indent, style(page, STYLE_BOLD),
              plain(page, fatinspect_gap_label(gap)), style(page, STYLE_PLAIN),
              count_text(fatinspect_gap_kernel_count(gap), "kernel").s,
              count_text(fatinspect_gap_fatbin_count(gap), "fatbin").s,
              reason_text(fatinspect_gap_answer(gap)).s);
        if (fatinspect_answer_verdict(answer) == FATINSPECT_VERDICT_PARTIAL)
            print_wrapped(page, deeper.s, fatinspect_gap_why(gap, why, sizeof why));
        print_short_list(page, gap, deeper.s);
    }
    if (rest)
        print(page, "%s- and %s in %s, which `fatinspect check` lists\n", indent,
              count_text(rest_kernels, "kernel").s, count_text(rest, "more group").s);
}

void print_severity(struct page *page, fatinspect_severity severity)
{
    static const enum style styles[] = {STYLE_DIM, STYLE_CAUTION, STYLE_BAD};
    print(page, "  ");
    print_styled(page, styles[severity], fatinspect_severity_name(severity), 8);
}

struct label no_code_text(const fatinspect_file *file)
{
    const char *maker = fatinspect_file_other_gpu_code(file);
    return maker ? label_of(
                       "no CUDA code; it holds code for %s GPUs, which fatinspect does not judge",
                       maker)
                 : label_of("no GPU code");
}

struct label layer_text(const fatinspect_layer *layer)
{
    enum {
        LONGEST_COMMAND = 56,
        SHORT_DIGEST = sizeof "sha256:" - 1 + 12
    };
    const char *command = fatinspect_layer_command(layer);
    if (!command)
        return label_of("layer %u (%.*s)", fatinspect_layer_number(layer), SHORT_DIGEST,
                        fatinspect_layer_digest(layer));
    char words[LONGEST_COMMAND + 1];
    size_t length = 0;
    for (; *command && length < LONGEST_COMMAND; command++) {
        bool is_space = strchr(" \t\n", *command);
        if (!is_space || (length && words[length - 1] != ' '))
            words[length++] = is_space ? ' ' : *command;
    }
    return label_of("layer %u (%.*s%s)", fatinspect_layer_number(layer), (int)length, words,
                    *command ? "..." : "");
}

void print_from_layer(struct page *page, const fatinspect_layer *layer)
{
    if (layer)
        print(page, ", from %s", plain(page, layer_text(layer).s));
}
