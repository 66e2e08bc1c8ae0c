#include "render/answer_text.h"

#include <string.h>

void print_verdict(struct page *page, fatinspect_verdict verdict, int width)
{
    enum style which = verdict == FATINSPECT_VERDICT_NONE ? STYLE_BAD : STYLE_CAUTION;
    print_styled(page, verdict == FATINSPECT_VERDICT_NATIVE ? STYLE_GOOD : which,
                 fatinspect_verdict_name(verdict), width);
}

struct label reason_text(const fatinspect_answer *answer)
{
    const char *reason = fatinspect_reason_name(fatinspect_answer_reason(answer));
    if (fatinspect_answer_is_specialised(answer))
        return label_of("%s, intended", reason);
    return fatinspect_answer_intent(answer) == FATINSPECT_INTENT_UNDECIDED &&
                   fatinspect_answer_verdict(answer) != FATINSPECT_VERDICT_UNKNOWN
               ? label_of("%s, undecided", reason)
               : label_of("%s", reason);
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

void print_severity(struct page *page, fatinspect_severity severity)
{
    static const enum style styles[] = {STYLE_DIM, STYLE_CAUTION, STYLE_BAD};
    print(page, "  ");
    print_styled(page, styles[severity], fatinspect_severity_name(severity), 8);
}

struct label no_code_text(const fatinspect_file *file)
{
    const char *maker = fatinspect_file_other_gpu_code(file);
    return maker ? label_of("no CUDA code, only %s code, which fatinspect does not judge", maker)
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
