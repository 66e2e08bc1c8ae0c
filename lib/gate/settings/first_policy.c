/* Writes a first policy file, with comments, from what a build does today. */
#include "core/base/path.h"
#include "core/kernel/allow.h"
#include "core/target/driver_text.h"
#include "gate/settings/config.h"
#include "gate/settings/survey.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NAMED = 300 /* beyond that, the gaps that look intended get no rules, and pass */
};

/* An item of a list, without the end of its line. */
static void put_item(FILE *out, const char *text)
{
    fputs("  - \"", out);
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
        put_item(out, for_any_version(path).s);
        fputc('\n', out);
    }
}

static void put_list(FILE *out, const char *key, const char *const *values)
{
    for (size_t i = 0; values && values[i]; i++) {
        if (!i)
            fprintf(out, "%s:\n", key);
        put_item(out, values[i]);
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
    fputs("\n"
          "# Every kernel must run on each of these GPUs, unless a rule below says otherwise.\n"
          "# You can also give a product name and a driver: H100@535.\n"
          "gpu:\n",
          out);
    for (size_t i = 0; i < survey->gpu_count; i++) {
        const fatinspect_device *gpu = survey->gpus[i];
        const char *remark =
            has_product_name(gpu) ? gpu->target.s : fatinspect_device_examples(gpu);
        put_item(out, fatinspect_path("%s%s%s", gpu->name, gpu->driver.cuda ? "@" : "",
                                      gpu->driver.cuda ? driver_name(gpu->driver.cuda).s : "")
                          .s);
        fprintf(out, "%s%s\n", remark ? "  # " : "", remark ? remark : "");
    }
    for (size_t i = 0; i < MOST_SURVEYED_GPUS; i++)
        if (survey->left_out >> i & 1)
            fprintf(out,
                    "  # - \"%s\"  # the build has code for this GPU too, but would not pass\n",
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
        put_line(out, true, fatinspect_words("max-driver: \"%s\"", driver_name(survey->driver).s).s,
                 "the driver that the build needs today");
    put_line(out, !survey->needs_jit, "no-jit: true",
             survey->needs_jit ? "today some GPUs must compile PTX"
                               : "fail if a GPU must compile PTX");
    put_line(out, true, "no-stubs: true",
             "fail if a kernel is empty, or only traps, on one of the GPUs");
    fputs("deny:\n", out);
    put_line(out, true, "  - kernel-missing", "fail if a kernel is missing on one of the GPUs");
    put_line(out, !allows_intended, "  - " SPECIALISED,
             allows_intended ? "the build has too many intended gaps to give each a rule"
                             : "a gap needs a rule below, even if it looks intended");
    put_line(out, true, "no-debug: true", "no nvcc -G");
    put_line(out, !survey->has_line_info, "no-lineinfo: true",
             survey->has_line_info ? "today the build has line information" : "no nvcc -lineinfo");
    put_line(out, true, "max-stack: 0", "bytes per thread, so that a new register spill fails");
    put_line(out, false, fatinspect_words("max-registers: %d", MAX(survey->registers, 1)).s,
             "the most that a kernel uses today");
    put_line(out, false, fatinspect_words("max-shared: %d", survey->shared).s,
             "the most static shared memory that a kernel uses today, in bytes");
    put_line(out, false, "min-block: 1024",
             "a kernel without launch bounds must allow this many threads per block");
    if (survey->needs_jit)
        put_line(out, true, "allow: [not-measured]",
                 "PTX has no stack or registers until it is compiled");
    fputs("\n# For `fatinspect diff OLD NEW`.\ndiff:\n", out);
    put_line(out, true, "  max-growth: 10%", "of all GPU code");
    put_line(out, true, "  deny: [block-limit-fell, debug-build]",
             "treat these warnings as errors");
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
            "# The policy for the GPU code. `fatinspect check` and `fatinspect diff` enforce it.\n"
            "# Most of their long options can be keys here. The command line overrides this file.\n"
            "version: %d\n"
            "\n",
            CONFIG_VERSION);
    put_paths(out, survey->scan, path);
    put_list(out, "include", survey->scan->options.include);
    put_list(out, "exclude", survey->scan->options.exclude);
    put_gpus(out, survey);
    put_settings(out, survey, drop_intended_if_many(survey));
    fatinspect_write_first_rules(out, survey);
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
