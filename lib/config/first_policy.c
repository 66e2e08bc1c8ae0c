/* Writes a first policy file, with comments. */
#include "base/path.h"
#include "config/config.h"
#include "config/survey.h"
#include "kernel/known_libraries.h"
#include "target/driver_text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NAMED = 300 /* beyond that, the gaps that look intended are allowed as a kind */
};

/* Whatever is not plain becomes a `*`, which matches it too. */
static void put_pattern(FILE *out, const char *name)
{
    fputc('"', out);
    for (; *name; name++)
        fputc(*name < ' ' || *name > '~' || strchr("\"\\?[<(!", *name) ? '*' : *name, out);
    fputc('"', out);
}

static void put_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(out, *c < ' ' || *c == 0x7f || strchr("\"\\", *c) ? "\\x%02x" : "%c", *c);
    fputc('"', out);
}

/* The name of a wheel changes with each release, after its first dash. */
static struct path for_any_version(const char *path)
{
    const char *dash = strchr(base_name(path), '-');
    if (!dash || !ends_with(path, ".whl") || strpbrk(path, "*?[\\"))
        return fatinspect_path("%s", path);
    return fatinspect_path("%.*s-*%s", (int)(dash - path), path, strchrnul(dash + 1, '-'));
}

/* Paths in a policy lead from its own folder. */
static void put_paths(FILE *out, const fatinspect_scan *scan, const char *policy_path)
{
    bool is_here = base_name(policy_path) == policy_path || starts_with(policy_path, "/dev/");
    char folder[PATH_MAX];
    char whole[PATH_MAX];
    fputs("# What `fatinspect check` reads if it is given no path. Patterns such as dist/*.whl "
          "work.\npaths:\n",
          out);
    FOR_EACH (input, scan->inputs) {
        const char *path = input->path;
        if (!is_here && realpath(path, whole) &&
            realpath(fatinspect_path("%s/", fatinspect_path_folder(policy_path).s).s, folder))
            path = starts_with(whole, folder) && whole[strlen(folder)] == '/'
                       ? whole + strlen(folder) + 1
                       : whole;
        fputs("  - ", out);
        put_quoted(out, for_any_version(path).s);
        fputc('\n', out);
    }
}

static void put_list(FILE *out, const char *key, const char *const *values)
{
    for (size_t i = 0; values && values[i]; i++) {
        fprintf(out, "%s%s  - ", i ? "" : key, i ? "" : ":\n");
        put_quoted(out, values[i]);
        fputc('\n', out);
    }
}

/* By its branch, where that says the same. */
static struct label driver_name(unsigned cuda)
{
    struct label branch;
    struct driver parsed = {0};
    snprintf(branch.s, sizeof branch.s, "%u", fatinspect_driver_branch(cuda));
    return fatinspect_driver_parse(branch.s, &parsed, NULL) && parsed.cuda == cuda
               ? branch
               : fatinspect_version_text(cuda);
}

static void put_gpus(FILE *out, const struct build_survey *survey)
{
    fputs("\n# Every kernel must run on each of these, unless a rule below says otherwise. A name "
          "works\n"
          "# too, and so does a driver: H100@535.\ngpu:\n",
          out);
    for (size_t i = 0; i < survey->gpu_count; i++) {
        const fatinspect_device *gpu = survey->gpus[i];
        bool is_named = !equal(gpu->name, gpu->target.s);
        const char *remark = is_named ? gpu->target.s : fatinspect_device_examples(gpu);
        fputs("  - ", out);
        put_quoted(out, fatinspect_path("%s%s%s", gpu->name, gpu->driver.cuda ? "@" : "",
                                        gpu->driver.cuda ? driver_name(gpu->driver.cuda).s : "")
                            .s);
        fprintf(out, "%s%s\n", remark ? "  # " : "", remark ? remark : "");
    }
    for (size_t i = 0; i < MOST_SURVEYED_GPUS; i++)
        if (survey->left_out >> i & 1)
            fprintf(out, "  # - \"%s\"  # it has code for this GPU too, but would not pass\n",
                    survey->own_gpus[i].target.s);
}

static void put_line(FILE *out, bool is_on, const char *setting, const char *remark)
{
    int used = fprintf(out, "%s%s", is_on ? "" : "# ", setting);
    fprintf(out, "%*s# %s\n", MAX(24 - used, 2), "", remark);
}

static void put_settings(FILE *out, const struct build_survey *survey, bool allows_intended)
{
    fputc('\n', out);
    if (survey->driver)
        put_line(out, true, fatinspect_path("max-driver: \"%s\"", driver_name(survey->driver).s).s,
                 "what it needs today");
    put_line(out, !survey->needs_jit, "no-jit: true",
             survey->needs_jit ? "today some GPUs must compile PTX"
                               : "no GPU may have to compile PTX");
    put_line(out, true, "no-stubs: true",
             "no kernel may be empty, or only trap, on one of the GPUs");
    put_line(out, true, "deny: [kernel-missing]", "nor be left out for one of them");
    put_line(out, true, "no-debug: true", "no nvcc -G");
    put_line(out, !survey->has_line_info, "no-lineinfo: true",
             survey->has_line_info ? "today it has line information" : "no nvcc -lineinfo");
    put_line(out, true, "max-stack: 0", "bytes for each thread, so that a new spill fails");
    put_line(out, false, fatinspect_path("max-registers: %d", MAX(survey->registers, 1)).s,
             "the most in a kernel today");
    put_line(out, false, fatinspect_path("max-shared: %d", survey->shared).s,
             "static bytes, likewise");
    put_line(out, false, "min-block: 1024",
             "threads that a kernel with no launch bound must have room for");
    if (allows_intended || survey->needs_jit)
        fputs("allow:\n", out);
    if (allows_intended)
        put_line(out, true, "  - intended", "too many gaps look intended to give each a rule");
    if (survey->needs_jit)
        put_line(out, true, "  - not-measured",
                 "PTX has no stack or registers until it is compiled");
    fputs("\n# For `fatinspect diff OLD NEW`.\ndiff:\n", out);
    put_line(out, true, "  max-growth: 10%", "of all GPU code");
    put_line(out, true, "  deny: [block-limit-fell, debug-build]", "warnings that are to fail");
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
        fputs("    allow: [intended, jit, stub, kernel-missing, stack-over-budget, not-measured]\n",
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

/* Those that compare equal share a rule. */
static int compare_settings(const struct exception *a, const struct exception *b)
{
    const uint64_t sides[2][6] = {
        {a->selector, a->lacks, a->causes, a->is_undecided, a->is_for_particular_gpus, a->stack},
        {b->selector, b->lacks, b->causes, b->is_undecided, b->is_for_particular_gpus, b->stack}};
    for (size_t i = 0; i < COUNT_OF(sides[0]); i++)
        if (sides[0][i] != sides[1][i])
            return ORDER(sides[0][i], sides[1][i]);
    return strcmp(a->file, b->file);
}

static int compare_exceptions(const void *first, const void *second)
{
    const struct exception *a = *(struct exception *const *)first;
    const struct exception *b = *(struct exception *const *)second;
    return compare_settings(a, b) ? compare_settings(a, b) : strcmp(a->name, b->name);
}

static void put_rule(FILE *out, const struct build_survey *survey, struct exception *const *group,
                     size_t count)
{
    static const char *const selectors[] = {"kernel", "source", "file"};
    const struct exception *first = *group;
    /* Where each GPU lacks another of a template's kernels, no list of GPUs says that. */
    bool is_by_code =
        !(first->causes & HAS_GAP) && first->lacks == UINT64_MAX >> (64 - survey->gpu_count);
    if (first->lacks && first->is_undecided)
        fprintf(out, "  # Is this meant? On %s GPUs, today's build has %s here.\n",
                is_by_code ? "some" : "the other", first->causes & HAS_STUB ? "a stub" : "no code");
    fprintf(out, "  - %s:", selectors[first->selector]);
    for (size_t i = 0; i < count; i++) {
        fputs(count > 1 ? "\n      - " : " ", out);
        put_pattern(out, group[i]->name);
    }
    if (*first->file) {
        fputs("\n    file: ", out);
        put_pattern(out, first->file);
    }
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
                first->stack == UINT32_MAX ? "  # it recurses" : "");
    if (first->lacks && !is_by_code)
        put_runs_on(out, survey, first);
    if (first->stack && first->stack != UINT32_MAX)
        fprintf(out, "    max-stack: %u\n", first->stack);
}

static void put_rules(FILE *out, struct build_survey *survey)
{
    fputs("\n# Each rule selects by file, source or kernel. Of those that select some code, the "
          "first with a\n"
          "# setting decides. A gap that looks like a fault has been given no rule. For example:\n"
          "#   - source: wgmma.cu\n#     runs-on: sm_90a\nrules:\n",
          out);
    put_nvidia_rule(out, survey->scan);
    SORT(survey->exceptions, compare_exceptions);
    struct exception *const *all = survey->exceptions.items;
    for (size_t start = 0, end = 0; start < survey->exceptions.count; start = end) {
        while (end < survey->exceptions.count && compare_settings(all[start], all[end]) == 0)
            end++;
        if (all[start]->lacks || all[start]->stack)
            put_rule(out, survey, all + start, end - start);
    }
}

/* Returns whether it did. */
static bool drop_intended_if_many(struct build_survey *survey)
{
    size_t count = 0;
    FOR_EACH (exception, survey->exceptions)
        count += (*exception)->lacks && !(*exception)->is_undecided;
    FOR_EACH (exception, survey->exceptions)
        if (count > MOST_NAMED && !(*exception)->is_undecided)
            (*exception)->lacks = 0;
    return count > MOST_NAMED;
}

static bool save(struct build_survey *survey, const char *path, fatinspect_error **error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = allocated(open_memstream(&text, &size), error);
    if (!out)
        return false;
    fprintf(out,
            "# The policy for the GPU code, which `fatinspect check` and `fatinspect diff` hold "
            "each build to.\n"
            "# Any of their long options can be a key here; on the command line it outweighs the "
            "key.\nversion: %d\n\n",
            CONFIG_VERSION);
    put_paths(out, survey->scan, path);
    put_list(out, "include", survey->scan->options.include);
    put_list(out, "exclude", survey->scan->options.exclude);
    put_gpus(out, survey);
    put_settings(out, survey, drop_intended_if_many(survey));
    put_rules(out, survey);
    bool is_whole = !ferror(out);
    is_whole = fclose(out) == 0 && is_whole;
    bool ok = allocated(is_whole ? text : NULL, error) &&
              fatinspect_save(path, text, size,
                              starts_with(path, "/dev/") ? 0 : FATINSPECT_SAVE_NEW, error);
    free(text);
    return ok;
}

bool fatinspect_config_write_first(const fatinspect_scan *scan,
                                   const fatinspect_device *const *devices, size_t device_count,
                                   const char *path, fatinspect_error **error)
{
    struct build_survey survey = {scan};
    bool ok = given(scan && path && (devices || !device_count), error) &&
              fatinspect_build_survey(&survey, devices, device_count, error) &&
              save(&survey, path, error);
    fatinspect_build_survey_release(&survey);
    return ok;
}
