/* The summary of one file. */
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

static void print_heading(struct page *page, const fatinspect_file *file, unsigned toolkit)
{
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

static void print_targets(struct page *page, const fatinspect_file *file,
                          const fatinspect_sizes *sizes)
{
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

/* Such as "8.0 8.6 8.9". */
static struct label capabilities_text(const fatinspect_gpu_group *group)
{
    struct label text = {""};
    const fatinspect_device *device;
    for (size_t i = 0; (device = fatinspect_gpu_group_device(group, i)); i++) {
        unsigned arch = fatinspect_device_arch(device);
        label_append(&text, " ", label_of("%u.%u", arch / 10, arch % 10).s);
    }
    return text;
}

static struct label examples_text(const fatinspect_gpu_group *group)
{
    struct label text = {""};
    const fatinspect_device *device;
    for (size_t i = 0; (device = fatinspect_gpu_group_device(group, i)); i++) {
        size_t said_in_first_column = fatinspect_device_is_jetson(device) ? strlen("Jetson ") : 0;
        label_append(&text, ", ", fatinspect_device_examples(device) + said_in_first_column);
    }
    if (fatinspect_gpu_group_is_wrong_host(group))
        label_append(&text, " ", "(Arm hosts)");
    return text;
}

static void print_generations(struct page *page, const fatinspect_summary *summary, unsigned driver)
{
    int width = (int)strlen("Capability");
    struct marks_used marks = {0};
    const fatinspect_gpu_group *group;
    for (size_t i = 0; (group = fatinspect_summary_group(summary, i)); i++) {
        int length = (int)strlen(capabilities_text(group).s);
        width = length > width ? length : width;
    }
    print(page, "\n%s  Generation  Runs      %-*s  Such as%s\n", style(page, STYLE_DIM), width,
          "Capability", style(page, STYLE_PLAIN));
    for (size_t i = 0; (group = fatinspect_summary_group(summary, i)); i++) {
        print(page, "  %-12s", fatinspect_gpu_group_generation(group));
        print_marked_verdict(page, fatinspect_gpu_group_verdict(group),
                             fatinspect_gpu_group_intent(group), &marks);
        print(page, "%-*s  %s\n", width, capabilities_text(group).s, examples_text(group).s);
    }
    print_mark_legend(page, marks, "  ");

    unsigned oldest = fatinspect_summary_oldest_driver(summary);
    if (driver)
        print(page, "  This is with %s.\n", driver_text(driver).s);
    else if (fatinspect_driver_branch(oldest))
        print(page, "  No driver older than %u (CUDA %s) runs it.\n",
              fatinspect_driver_branch(oldest), version_text(oldest).s);
}

/* Embedded code beside registered code does not count, but a person should know of it. */
static void print_embedded(struct page *page, const fatinspect_file *file,
                           const fatinspect_answer *answer)
{
    size_t count = 0;
    size_t running = 0;
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++) {
        bool embedded = fatinspect_fatbin_role(fatbin) == FATINSPECT_ROLE_EMBEDDED;
        count += embedded;
        running += embedded && fatinspect_answer_runs(fatinspect_answer_fatbin(answer, i));
    }
    if (count)
        print_wrapped(page, "  ",
                      label_of("Of its %s, which the host code picks from, %zu would load.",
                               count_text(count, "embedded fatbin").s, running)
                          .s);
}

static void print_answer(struct page *page, const struct file_result *result, size_t gpu)
{
    const fatinspect_device *device = result->gpus->items[gpu];
    const fatinspect_answer *answer = result->answers[gpu];
    char text[FATINSPECT_TEXT_SIZE];
    print(page, "\n%sOn %s:%s ", style(page, STYLE_BOLD), device_text(device).s,
          style(page, STYLE_PLAIN));
    print_verdict(page, file_result_verdict(result, gpu), 0);
    print(page, "\n");
    if (!answer)
        return;
    print_wrapped(page, "  Why:    ", fatinspect_answer_why(answer, text, sizeof text));
    print_gap_list(page, answer, "          ");
    if (fatinspect_answer_cuda_error(answer) > 0 && !fatinspect_answer_is_specialised(answer))
        print_wrapped(page, "  Expect: ", cuda_error_text(fatinspect_answer_cuda_error(answer)).s);
    if (*fatinspect_answer_advice(answer, text, sizeof text))
        print_wrapped(page, "  Do:     ", text);
    if (fatinspect_answer_runs(answer) && !fatinspect_device_driver(device))
        print(page, "  Needs:  %s or later%s\n",
              driver_text(fatinspect_answer_oldest_driver(answer)).s,
              fatinspect_answer_is_exact(answer) ? "" : ", as far as its headers show");
    if (!fatinspect_answer_counts_role(answer, FATINSPECT_ROLE_EMBEDDED))
        print_embedded(page, result->file, answer);
}

void print_what_was_not_read(struct page *page, bool toolkits_are_exact, bool has_gpus)
{
    if (toolkits_are_exact && !has_gpus)
        return;
    print(page, "\n");
    if (!toolkits_are_exact)
        print_wrapped(page, "",
                      "Not every cubin was read, so a newer CUDA may have built some; --deep reads "
                      "them all.");
    if (has_gpus)
        print_wrapped(
            page, "",
            "Single kernels were not compared; `fatinspect check` finds those that a GPU lacks.");
}

void print_file_summary(struct page *page, const struct file_result *result, unsigned driver)
{
    print_heading(page, result->file, result->toolkit);
    if (result->sizes)
        print_targets(page, result->file, result->sizes);
    if (result->summary)
        print_generations(page, result->summary, driver);
    for (size_t i = 0; i < result->gpus->count; i++)
        print_answer(page, result, i);
    print_what_was_not_read(page, result->toolkit_is_exact, result->gpus->count > 0);
    if (!result->gpus->count)
        print_line(page,
                   "\nFor the reasons, and advice, name a GPU: --gpu \"RTX 3090\" or --gpu sm_86");
}
