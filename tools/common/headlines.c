#include "common/headlines.h"

#include <stdlib.h>
#include <string.h>

struct label outcome_text(const fatinspect_outcome *outcome, bool with_size)
{
    unsigned cuda = fatinspect_outcome_works_from(outcome);
    uint64_t size = with_size ? fatinspect_outcome_jit_size(outcome) : 0;
    const char *from =
        fatinspect_driver_branch(cuda) ? ", from driver " : ", from the driver for CUDA ";
    return label_of("%s%s%s%s", works_words(fatinspect_outcome_works(outcome)).text.s,
                    size ? label_of(" of %s of PTX", size_text(size).s).s : "", cuda ? from : "",
                    cuda ? branch_text(cuda).s : "");
}

static struct headline answer_on(const struct matrix *matrix, size_t gpu)
{
    struct cell cell = matrix->whole[gpu];
    fatinspect_works works = fatinspect_outcome_works(cell.outcome);
    struct headline line = {works_words(works).mood, outcome_text(cell.outcome, matrix->is_judged)};
    bool passes = works >= FATINSPECT_WORKS_NOT_NEEDED;
    bool has_error = false;
    for (size_t row = 0; matrix->is_gate && !passes && row < matrix->row_count; row++)
        has_error |= matrix->rows[row].cells[gpu].error != NULL;
    if (passes && cell.error) {
        line.answer = label_of("%s, but fails the check: %s", line.answer.s,
                               fatinspect_finding_code(cell.error));
        line.mood = MOOD_BAD;
    } else if (!passes && matrix->is_gate && !has_error) {
        line.answer = label_of("%s, but the policy or baseline accepts that", line.answer.s);
        line.mood = MOOD_CAUTION;
    } else if (line.mood == MOOD_BAD && !matrix->is_judged) {
        line.mood = MOOD_NEUTRAL;
    }
    return line;
}

static const char *family_of(const fatinspect_device *device)
{
    return fatinspect_device_is_jetson(device) ? "Jetson" : fatinspect_device_generation(device);
}

/* As "Turing (T4, RTX 2080), Ampere (A100)". */
static void write_generations(FILE *out, const struct matrix *matrix, const size_t *gpus,
                              size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const fatinspect_device *device = matrix->gpus.items[gpus[i]];
        const char *family = family_of(device);
        const char *products = fatinspect_device_examples(device);
        bool starts = !i || !same_text(family, family_of(matrix->gpus.items[gpus[i - 1]]));
        bool ends =
            i + 1 == count || !same_text(family, family_of(matrix->gpus.items[gpus[i + 1]]));
        fputs(i ? ", " : "", out);
        if (same_text(family, products))
            fputs(family, out);
        else
            fprintf(out, "%s%s%s%s", starts ? family : "", starts ? " (" : "",
                    products + (fatinspect_device_is_jetson(device) ? strlen("Jetson ") : 0),
                    ends ? ")" : "");
    }
}

/* Equal GPUs in a row, as one machine has them, are counted. */
static void write_machines(FILE *out, const struct matrix *matrix, const size_t *gpus, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        struct label name = machine_text(matrix, gpus[start]);
        while (end < count && same_text(name.s, machine_text(matrix, gpus[end]).s))
            end++;
        fprintf(out, "%s%s%s", start ? ", " : "",
                end - start > 1 ? label_of("%zu x ", end - start).s : "", name.s);
    }
}

static char *name_gpus(const struct matrix *matrix, const size_t *gpus, size_t count)
{
    struct memory_stream list;
    memory_stream_open(&list);
    const fatinspect_device *first = matrix->gpus.items[*gpus];
    if (!matrix->is_judged)
        write_generations(list.out, matrix, gpus, count);
    else if (count == 1 && !fatinspect_device_fleet_count(first))
        fputs(device_text(first).s, list.out);
    else
        write_machines(list.out, matrix, gpus, count);
    memory_stream_close(&list);
    return list.text;
}

struct headlines headlines_of(const struct matrix *matrix)
{
    static const fatinspect_works order[] = {FATINSPECT_WORKS_YES, FATINSPECT_WORKS_AFTER_JIT,
                                             FATINSPECT_WORKS_NOT_NEEDED, FATINSPECT_WORKS_UNSURE,
                                             FATINSPECT_WORKS_NO};
    size_t count = matrix->row_count ? matrix->gpus.count : 0;
    struct headlines lines = {allocate(count, sizeof(struct headline))};
    struct headline *answers = allocate(count, sizeof *answers);
    size_t *alike = allocate(count, sizeof *alike);
    for (size_t gpu = 0; gpu < count; gpu++)
        answers[gpu] = answer_on(matrix, gpu);
    for (size_t i = 0; i < COUNT_OF(order) * count; i++) {
        size_t gpu = i % count;
        if (!*answers[gpu].answer.s ||
            (!matrix->is_judged &&
             fatinspect_outcome_works(matrix->whole[gpu].outcome) != order[i / count]))
            continue;
        struct headline line = answers[gpu];
        size_t alike_count = 0;
        for (size_t other = gpu; other < count; other++) {
            if (!same_text(answers[other].answer.s, line.answer.s))
                continue;
            alike[alike_count++] = other;
            *answers[other].answer.s = '\0';
        }
        line.gpus = name_gpus(matrix, alike, alike_count);
        lines.items[lines.count++] = line;
    }
    free(alike);
    free(answers);
    return lines;
}

void headlines_release(struct headlines *headlines)
{
    for (size_t i = 0; i < headlines->count; i++)
        free(headlines->items[i].gpus);
    free(headlines->items);
}
