/* Prints the part of the summary that describes a single file: its format, toolkit and targets. */
#include "render/answer_text.h"
#include "render/summary.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_TARGETS = 24
};

static const char *format_text(const fatinspect_file *file)
{
    switch (fatinspect_file_format(file)) {
    case FATINSPECT_FORMAT_ELF:
        return "ELF binary";
    case FATINSPECT_FORMAT_PE:
        return "Windows binary";
    case FATINSPECT_FORMAT_ELF_OBJECT:
    case FATINSPECT_FORMAT_COFF_OBJECT:
        return "object";
    case FATINSPECT_FORMAT_PTX:
        return "PTX text";
    default:
        return fatinspect_format_name(fatinspect_file_format(file));
    }
}

/* One line for each target and compiler of the cubins that `precompile` added. */
static void print_precompiling(struct page *page, const fatinspect_file *file)
{
    struct label shown[8];
    size_t count = 0;
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++) {
        const fatinspect_image *image;
        for (size_t j = 0; count < COUNT_OF(shown) && (image = fatinspect_fatbin_image(fatbin, j));
             j++) {
            if (!fatinspect_image_made_by(image))
                continue;
            shown[count] = label_of("%s by %s", fatinspect_image_target(image),
                                    fatinspect_image_made_by(image));
            size_t first = 0;
            while (!same_text(shown[first].s, shown[count].s))
                first++;
            if (first == count)
                print(page, "Precompiled for %s\n", plain(page, shown[count++].s));
        }
    }
}

void print_file_heading(struct page *page, const struct file_result *result)
{
    const fatinspect_file *file = result->file;
    unsigned toolkit = result->toolkit;
    const char *machine = fatinspect_file_machine(file);
    print_styled(page, STYLE_BOLD, plain(page, fatinspect_file_path(file)), 0);
    print(page, "\n%s%s%s of %s", machine ? machine : "", machine ? " " : "", format_text(file),
          size_text(fatinspect_file_size(file)).s);
    if (toolkit)
        print(page, ", built with CUDA %s", version_text(toolkit).s);

    size_t by_role[3] = {0};
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++)
        by_role[fatinspect_fatbin_role(fatbin) % COUNT_OF(by_role)]++;
    struct label roles = {""};
    for (fatinspect_role role = 0; role < COUNT_OF(by_role); role++)
        if (by_role[role])
            label_append(&roles, ", ",
                         label_of("%zu %s", by_role[role], fatinspect_role_name(role)).s);
    size_t count = fatinspect_file_fatbin_count(file);
    if (machine || count > 1)
        print(page, ", with %s%s", count_text(count, "fatbin").s,
              by_role[FATINSPECT_ROLE_REGISTERED] == count ? "" : label_of(" (%s)", roles.s).s);
    if (fatinspect_file_slimmed_for(file))
        print(page, ", slimmed for %s", fatinspect_file_slimmed_for(file));
    print_from_layer(page, fatinspect_file_layer(file));
    print(page, "\n");
    print_precompiling(page, file);
}

/* Says where a target occurs, if that is in no registered fatbin. */
static const char *target_note(const fatinspect_file *file, const char *target)
{
    unsigned roles = 0;
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++) {
        const fatinspect_image *image;
        for (size_t j = 0; (image = fatinspect_fatbin_image(fatbin, j)); j++)
            if (strcmp(fatinspect_image_target(image), target) == 0)
                roles |= 1U << fatinspect_fatbin_role(fatbin);
        if (roles >> FATINSPECT_ROLE_REGISTERED & 1)
            return "";
    }
    return roles == 1U << FATINSPECT_ROLE_EMBEDDED ? "  embedded only" : "  relocatable only";
}

static void print_size_row(struct page *page, const char *label, const fatinspect_size_row *row,
                           const char *remark)
{
    print(page, "  %-14s%7" PRIu64 "%11s%11s%s\n", label, fatinspect_size_row_count(row),
          size_text(fatinspect_size_row_stored(row)).s,
          size_text(fatinspect_size_row_expanded(row)).s, remark);
}

void print_file_targets(struct page *page, const struct file_result *result)
{
    const fatinspect_file *file = result->file;
    const fatinspect_sizes *sizes = result->sizes;
    print(page, "\n%s  Target         Images     Stored   Expanded%s\n", style(page, STYLE_DIM),
          style(page, STYLE_PLAIN));
    const fatinspect_size_row *row;
    size_t count = 0;
    for (; (row = fatinspect_sizes_row(sizes, FATINSPECT_BY_TARGET, count)); count++)
        if (count < MOST_TARGETS)
            print_size_row(page, fatinspect_size_row_label(row), row,
                           target_note(file, fatinspect_size_row_label(row)));
    if (count > MOST_TARGETS)
        print(page, "  and %zu more, which `fatinspect size` shows\n", count - MOST_TARGETS);
    if (count != 1)
        print_size_row(page, "all", fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, 0), "");
}

void print_passing_answer(struct page *page, const fatinspect_answer *answer,
                          const fatinspect_device *device)
{
    char text[FATINSPECT_TEXT_SIZE];
    fatinspect_works works = fatinspect_answer_works(answer);
    bool is_jit = works == FATINSPECT_WORKS_AFTER_JIT && fatinspect_answer_runs(answer);
    bool is_unlinked = fatinspect_answer_runs(answer) &&
                       fatinspect_answer_counts_role(answer, FATINSPECT_ROLE_RELOCATABLE);
    if (!is_jit && !is_unlinked && works != FATINSPECT_WORKS_NOT_NEEDED)
        return;
    print(page, "\n");
    print_severity(page, FATINSPECT_SEVERITY_NOTE);
    print(page, "%s %s\n", fatinspect_reason_name(fatinspect_answer_reason(answer)),
          fatinspect_device_target(device));
    print_wrapped(page, "          ", fatinspect_answer_why(answer, text, sizeof text));
    if (is_jit)
        print_wrapped(page, "          Do: ", fatinspect_answer_advice(answer, text, sizeof text));
}
