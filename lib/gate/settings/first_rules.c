/*
 * Writes the rules of a first policy file. They allow the gaps and stacks that a build has today.
 */
#include "core/base/path.h"
#include "core/index/known_libraries.h"
#include "gate/settings/survey.h"

#include <stdlib.h>

/* Whatever is not plain becomes a `*`, which matches it too. */
static void put_pattern(FILE *out, const char *name)
{
    fputc('"', out);
    for (; *name; name++)
        fputc(*name < ' ' || *name > '~' || strchr("\"\\?[<(!", *name) ? '*' : *name, out);
    fputc('"', out);
}

static void put_nvidia_rule(FILE *out, const fatinspect_scan *scan)
{
    bool is_first = true;
    FOR_EACH (file, scan->found.files) {
        if (!(*file)->fatbins.count || !fatinspect_nvidia_library(*file))
            continue;
        const char *name = base_name((*file)->inner_path);
        fputs(is_first ? "  # NVIDIA's libraries pick their kernels by GPU.\n  - file:\n      - "
                       : "      - ",
              out);
        put_pattern(out, fatinspect_path("%.*s*", (int)strcspn(name, ".-"), name).s);
        fputc('\n', out);
        is_first = false;
    }
    if (!is_first)
        fputs(
            "    allow: [intended, rule-unsettled, jit, stub, kernel-missing, stack-over-budget,\n"
            "            not-measured]\n",
            out);
}

static void put_runs_on(FILE *out, const struct build_survey *survey,
                        const struct exception *exception)
{
    unsigned oldest = UINT_MAX;
    unsigned newest_lacking = 0;
    for (size_t i = 0; i < survey->gpu_count; i++) {
        if (exception->lacks >> i & 1)
            newest_lacking = MAX(newest_lacking, survey->gpus[i]->arch);
        else
            oldest = MIN(oldest, survey->gpus[i]->arch);
    }
    if (oldest != UINT_MAX && oldest > newest_lacking && !exception->is_for_particular_gpus) {
        fprintf(out, "    runs-on: sm_%u+\n", oldest);
        return;
    }
    const char *separator = "";
    fputs("    runs-on: [", out);
    for (size_t i = 0; i < survey->gpu_count; i++) {
        bool is_left_out = exception->lacks >> i & 1;
        for (size_t j = 0; j < i; j++)
            is_left_out |= survey->gpus[j]->arch == survey->gpus[i]->arch;
        if (!is_left_out)
            fprintf(out, "%s%s", separator, survey->gpus[i]->target.s);
        separator = is_left_out ? separator : ", ";
    }
    fputs("]\n", out);
}

static int compare_settings(const struct exception *a, const struct exception *b)
{
    const uint64_t sides[2][6] = {
        {a->selector, a->lacks, a->causes, a->is_undecided, a->is_for_particular_gpus, a->stack},
        {b->selector, b->lacks, b->causes, b->is_undecided, b->is_for_particular_gpus, b->stack}};
    for (size_t i = 0; i < COUNT_OF(sides[0]); i++)
        if (sides[0][i] != sides[1][i])
            return ORDER(sides[0][i], sides[1][i]);
    return 0;
}

static int compare_exceptions(const void *first, const void *second)
{
    const struct exception *a = *(struct exception *const *)first;
    const struct exception *b = *(struct exception *const *)second;
    int order = compare_settings(a, b);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : strcmp(a->name, b->name);
}

/* The sorted exceptions of one file that have the same settings, and so share a rule. */
struct group {
    struct exception *const *items;
    size_t count;
};

/* It is empty if `start` is at the end. */
static struct group group_at(const struct build_survey *survey, struct exception *const *start)
{
    struct group group = {start};
    size_t left = survey->exceptions.count - (size_t)(start - survey->exceptions.items);
    while (group.count < left && compare_settings(*start, start[group.count]) == 0 &&
           equal((*start)->file, start[group.count]->file))
        group.count++;
    return group;
}

static struct group next_group(const struct build_survey *survey, struct group group)
{
    return group_at(survey, group.items + group.count);
}

static bool have_same_names(struct group a, struct group b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (!equal(a.items[i]->name, b.items[i]->name))
            return false;
    return a.count == b.count;
}

/* The rule serves the later files too that would get the same one. */
static void put_files(FILE *out, const struct build_survey *survey, struct group group)
{
    fputs("\n    file:", out);
    for (struct group other = group;
         other.count && compare_settings(*other.items, *group.items) == 0;
         other = next_group(survey, other)) {
        if (!have_same_names(group, other))
            continue;
        fputs("\n      - ", out);
        put_pattern(out, (*other.items)->file);
        (*other.items)->has_rule = true;
    }
}

static void put_rule(FILE *out, const struct build_survey *survey, struct group group)
{
    static const char *const selectors[] = {"kernel", "source", "file"};
    const struct exception *first = *group.items;
    /* Where each GPU lacks another of a template's kernels, no list of GPUs says that. */
    bool is_by_code =
        !(first->causes & HAS_GAP) && first->lacks == UINT64_MAX >> (64 - survey->gpu_count);
    if (first->lacks && first->is_undecided)
        fprintf(out, "  # Is this intended? On %s GPUs, today's build has %s here.\n",
                is_by_code ? "some" : "the other", first->causes & HAS_STUB ? "a stub" : "no code");
    fprintf(out, "  - %s:", selectors[first->selector]);
    for (size_t i = 0; i < group.count; i++) {
        fputs(group.count > 1 ? "\n      - " : " ", out);
        put_pattern(out, group.items[i]->name);
    }
    if (*first->file)
        put_files(out, survey, group);
    fputc('\n', out);
    char allowed[64];
    struct text codes = text_in(allowed, sizeof allowed);
    if (is_by_code && (first->causes & HAS_STUB))
        fatinspect_text_join(&codes, ", ", "stub");
    if (is_by_code && (first->causes & HAS_MISSING_KERNEL))
        fatinspect_text_join(&codes, ", ", "kernel-missing");
    if (first->stack == UINT32_MAX)
        fatinspect_text_join(&codes, ", ", "stack-over-budget");
    if (*allowed)
        fprintf(out, "    allow: [%s]%s\n", allowed,
                first->stack == UINT32_MAX ? "  # its stack has no known limit" : "");
    if (first->lacks && !is_by_code)
        put_runs_on(out, survey, first);
    if (first->stack && first->stack != UINT32_MAX)
        fprintf(out, "    max-stack: %u\n", first->stack);
}

void fatinspect_write_first_rules(FILE *out, struct build_survey *survey)
{
    fputs(
        "\n"
        "# Each rule selects code by file, source or kernel. If several rules select the same "
        "code,\n"
        "# the first rule that has a setting decides it. Gaps that look like faults got no rule.\n"
        "# An example of a rule:\n"
        "#   - source: wgmma.cu\n"
        "#     runs-on: sm_90a\n"
        "rules:\n",
        out);
    put_nvidia_rule(out, survey->scan);
    SORT(survey->exceptions, compare_exceptions);
    if (!survey->exceptions.count)
        return;
    for (struct group group = group_at(survey, survey->exceptions.items); group.count;
         group = next_group(survey, group)) {
        const struct exception *first = *group.items;
        if ((first->lacks || first->stack) && !first->has_rule)
            put_rule(out, survey, group);
    }
}
