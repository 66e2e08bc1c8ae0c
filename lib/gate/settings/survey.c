#include "gate/settings/survey.h"

#include "core/base/path.h"
#include "core/index/known_libraries.h"
#include "core/kernel/catalog.h"
#include "gate/gate.h"

#include <stdlib.h>

static bool is_own(const fatinspect_file *file)
{
    return file && file->fatbins.count && !fatinspect_nvidia_library(file);
}

/* A fault gets no rule, so that it goes on failing. */
static bool may_get_rule(fatinspect_intent intent, fatinspect_evidence evidence)
{
    return intent != FATINSPECT_INTENT_FAULT && evidence != FATINSPECT_EVIDENCE_BLOCKED;
}

static bool has_target(const char *targets, unsigned arch)
{
    for (struct target target; (targets = strchr(targets, '_'));) {
        targets++;
        if (fatinspect_target_read(&targets, &target) && target.arch == arch)
            return true;
    }
    return false;
}

/* Whether an own file has a gap there that no rule should excuse, or nobody knows what loads. */
static bool find_fault(const struct build_survey *survey, const fatinspect_device *gpu,
                       bool *has_fault, fatinspect_error **error)
{
    FOR_EACH (file, survey->scan->found.files) {
        if (*has_fault || !is_own(*file))
            continue;
        fatinspect_answer *answer = fatinspect_file_answer(*file, gpu, FATINSPECT_QUICK, error);
        if (!answer)
            return false;
        *has_fault = !may_get_rule(answer->intent, answer->evidence) ||
                     answer->reason == FATINSPECT_REASON_RULE_UNSETTLED;
        fatinspect_answer_free(answer);
    }
    return true;
}

/* Those that some file is mainly built for; but if only some of them have a fault, the others. */
static bool choose_gpus(struct build_survey *survey, fatinspect_error **error)
{
    uint64_t wanted = 0; /* by known product */
    const struct arch_facts *facts;
    FOR_EACH (file, survey->scan->found.files) {
        char targets[FATINSPECT_TEXT_SIZE] = "";
        if (!is_own(*file))
            continue;
        if (!fatinspect_file_main_targets(*file, targets, sizeof targets, error))
            return false;
        for (size_t i = 0; (facts = fatinspect_arch_of_product(i)); i++)
            if (!fatinspect_arch_is_arm_only(facts->arch) || !(*file)->machine ||
                equal((*file)->machine, "aarch64"))
                wanted |= (uint64_t)has_target(targets, facts->arch) << i;
    }
    for (size_t i = 0; (facts = fatinspect_arch_of_product(i)); i++) {
        bool has_fault = false;
        survey->own_gpus[i] = fatinspect_device_of_arch(facts->arch, NULL);
        if ((wanted >> i & 1) && !find_fault(survey, &survey->own_gpus[i], &has_fault, error))
            return false;
        survey->left_out |= (uint64_t)has_fault << i;
    }
    survey->left_out = survey->left_out == wanted ? 0 : survey->left_out;
    for (size_t i = 0; i < MOST_SURVEYED_GPUS; i++)
        if ((wanted & ~survey->left_out) >> i & 1)
            survey->gpus[survey->gpu_count++] = &survey->own_gpus[i];
    return survey->gpu_count ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "apart from NVIDIA's libraries, the inputs have no code for a known GPU; name "
                "the GPUs for the policy");
}

/* It leaves open the versions and hashes that follow the first dot or dash. */
static struct path pattern_of(const fatinspect_file *file)
{
    const char *name = base_name(file->inner_path);
    size_t length = strcspn(name, ".-");
    return name[length] ? fatinspect_path("%.*s*", (int)length + 1, name)
                        : fatinspect_path("%s", name);
}

/* NULL on failure. */
static void **slot_for(struct map *map, const fatinspect_file *file, const char *name,
                       fatinspect_error **error)
{
    struct arena arena = {0};
    const char *key = fatinspect_arena_printf(&arena, error, "%s/%s", pattern_of(file).s, name);
    void **slot = key ? fatinspect_map_slot(map, key, error) : NULL;
    fatinspect_arena_release(&arena);
    return slot;
}

/* A rule by source would select all sources of that name, so their rules name kernels. */
static bool find_namesakes(struct build_survey *survey, const fatinspect_file *file,
                           fatinspect_error **error)
{
    FOR_EACH (fatbin, file->fatbins) {
        const char *source = NULL;
        if (!fatinspect_fatbin_source(fatbin, 0, &source, error))
            return false;
        if (!source)
            continue;
        void **first = slot_for(&survey->sources, file, base_name(source), error);
        bool is_shared = false;
        if (!first || (*first && *first != survey &&
                       !fatinspect_are_namesakes(*first, fatbin, &is_shared, error)))
            return false;
        if (is_shared || !*first)
            *first = is_shared ? (void *)survey : (void *)fatbin;
    }
    return true;
}

static bool has_namesake(const struct build_survey *survey, const fatinspect_file *file,
                         const char *source)
{
    struct path key = fatinspect_path("%s/%s", pattern_of(file).s, base_name(source));
    return fatinspect_map_find(&survey->sources, key.s) == survey;
}

static struct exception *exception_for(struct build_survey *survey, const fatinspect_file *file,
                                       enum selector selector, const char *name,
                                       fatinspect_error **error)
{
    name = selector == BY_SOURCE ? base_name(name) : name;
    void **slot = slot_for(&survey->by_name[selector], file, name, error);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    struct exception *made = fatinspect_arena_alloc(&survey->arena, 1, sizeof *made, error);
    if (!made || !(made->name = fatinspect_arena_copy(&survey->arena, name, error)) ||
        !(made->file = fatinspect_arena_copy(
              &survey->arena, selector == BY_FILE ? "" : pattern_of(file).s, error)) ||
        !PUSH(survey->exceptions, made, error))
        return NULL;
    made->selector = selector;
    return *slot = made;
}

static bool note_lack(struct build_survey *survey, enum selector selector, const char *name,
                      const fatinspect_finding *finding, fatinspect_error **error)
{
    struct exception *exception = exception_for(survey, finding->file, selector, name, error);
    if (!exception)
        return false;
    exception->lacks |= UINT64_C(1) << finding->first_device;
    exception->is_for_particular_gpus |= finding->evidence == FATINSPECT_EVIDENCE_SPECIFIC_TARGETS;
    exception->causes |= finding->gap_reason            ? HAS_GAP
                         : equal(finding->code, "stub") ? HAS_STUB
                                                        : HAS_MISSING_KERNEL;
    exception->is_undecided |= finding->intent != FATINSPECT_INTENT_INTENDED;
    return true;
}

static bool is_excusable(const fatinspect_finding *finding)
{
    return is_own(finding->file) &&
           (finding->gap_reason
                ? may_get_rule(finding->intent, finding->evidence)
                : equal(finding->code, "stub") || equal(finding->code, "kernel-missing"));
}

static bool note_finding(struct build_survey *survey, const fatinspect_finding *finding,
                         fatinspect_error **error)
{
    const fatinspect_gap *gap = finding->kernels;
    survey->needs_jit |= is_own(finding->file) && equal(finding->code, "jit");
    survey->has_line_info |= equal(finding->code, "line-info");
    if (finding->error)
        return PASS_ON(error, fatinspect_error_copy(finding->error));
    if (!is_excusable(finding))
        return true;
    if (!gap || !gap->kernel_count)
        return note_lack(survey, BY_FILE, pattern_of(finding->file).s, finding, error);
    bool by_source = finding->gap_reason && !gap->unnamed_count;
    for (size_t i = 0; i < gap->source_count; i++)
        by_source &= !has_namesake(survey, finding->file, gap->sources[i]);
    for (size_t i = 0; i < (by_source ? gap->source_count : gap->kernel_count); i++)
        if (!note_lack(survey, by_source ? BY_SOURCE : BY_KERNEL,
                       by_source ? gap->sources[i] : gap->families[i], finding, error))
            return false;
    return true;
}

/* A kernel's rule overrides the rule for its source, so it must cover the source's gaps too. */
static bool spread_to_kernels(struct build_survey *survey, const fatinspect_finding *finding,
                              fatinspect_error **error)
{
    for (size_t i = 0;
         finding->kernels && is_excusable(finding) && i < finding->kernels->kernel_count; i++) {
        void **slot = slot_for(&survey->by_name[BY_KERNEL], finding->file,
                               finding->kernels->families[i], error);
        if (!slot)
            return false;
        struct exception *exception = *slot;
        if (exception && exception->lacks)
            exception->lacks |= UINT64_C(1) << finding->first_device;
    }
    return true;
}

static bool find_gaps(struct build_survey *survey, fatinspect_error **error)
{
    fatinspect_policy strict = {sizeof strict,
                                FATINSPECT_POLICY_NO_JIT | FATINSPECT_POLICY_NO_STUBS |
                                    FATINSPECT_POLICY_NO_LINEINFO,
                                survey->gpus, survey->gpu_count};
    fatinspect_report *report = fatinspect_check(survey->scan, &strict, error);
    if (!report)
        return false;
    bool ok = true;
    FOR_EACH (finding, report->findings)
        ok = ok && note_finding(survey, finding, error);
    FOR_EACH (finding, report->findings)
        ok = ok && spread_to_kernels(survey, finding, error);
    fatinspect_report_free(report);
    return ok;
}

struct measuring {
    struct build_survey *survey;
    const char *file; /* its pattern */
    fatinspect_error **error;
};

static bool note_owner(struct measuring *measuring, enum selector selector, const char *name)
{
    void **slot = fatinspect_map_slot(&measuring->survey->owners[selector], name, measuring->error);
    if (slot)
        *slot = (void *)(!*slot || equal(*slot, measuring->file) ? measuring->file : "");
    return slot != NULL;
}

static bool note_stack(struct measuring *measuring, const fatinspect_kernel *kernel,
                       const char *source, uint32_t stack)
{
    const fatinspect_file *file = kernel->image->fatbin->file;
    struct exception *family =
        exception_for(measuring->survey, file, BY_KERNEL, kernel->family, measuring->error);
    struct exception *ruled = family && source ? exception_for(measuring->survey, file, BY_SOURCE,
                                                               source, measuring->error)
                                               : family;
    if (!ruled)
        return false;
    /* A family's rule overrides the rules for its sources, so it must cover all their stacks. */
    family->stack_anywhere = MAX(family->stack_anywhere, stack);
    ruled->stack = MAX(ruled->stack, stack);
    family->stack = family->stack ? family->stack_anywhere : 0;
    return true;
}

static bool measure_code(struct measuring *measuring, const struct code *code, const char *source,
                         unsigned arch)
{
    struct build_survey *survey = measuring->survey;
    FOR_EACH (kernel, code->kernels) {
        if (!note_owner(measuring, BY_KERNEL, kernel->family))
            return false;
        if (code->target.kind != FATINSPECT_KIND_CUBIN)
            continue;
        struct figures figures = fatinspect_figures_of(kernel, code, arch);
        uint32_t stack = (uint32_t)figures.values[FATINSPECT_FIGURE_STACK];
        survey->registers = MAX(survey->registers, figures.values[FATINSPECT_FIGURE_REGISTERS]);
        survey->shared = MAX(survey->shared, figures.values[FATINSPECT_FIGURE_SHARED]);
        if (stack && !note_stack(measuring, kernel, source, stack))
            return false;
    }
    return true;
}

static bool measure_catalog(const fatinspect_catalog *catalog, void *data)
{
    struct measuring *measuring = data;
    const char *source = NULL;
    if (is_link_input(catalog->fatbin))
        return true;
    bool ok = fatinspect_fatbin_source(catalog->fatbin, 0, &source, measuring->error) &&
              (!source || note_owner(measuring, BY_SOURCE, base_name(source)));
    if (source && has_namesake(measuring->survey, catalog->fatbin->file, source))
        source = NULL;
    for (size_t i = 0; ok && i < catalog->device_count; i++)
        ok = !chosen_code(catalog, i) || measure_code(measuring, chosen_code(catalog, i), source,
                                                      measuring->survey->gpus[i]->arch);
    return ok;
}

/* What one file lacks is no excuse for another; but a name that no other has needs no file. */
static void drop_needless_files(struct build_survey *survey)
{
    FOR_EACH (item, survey->exceptions) {
        struct exception *exception = *item;
        if (exception->selector == BY_FILE)
            continue;
        const char *owner =
            fatinspect_map_find(&survey->owners[exception->selector], exception->name);
        if (!owner || equal(owner, exception->file))
            exception->file = "";
    }
}

static bool measure_file(struct build_survey *survey, const fatinspect_file *file,
                         fatinspect_error **error)
{
    for (size_t i = 0; file->fatbins.count && i < survey->gpu_count; i++) {
        unsigned needed = 0;
        if (!fatinspect_driver_needed_on(file, survey->gpus[i]->arch, &needed, error))
            return false;
        survey->driver = MAX(survey->driver, needed);
    }
    if (!is_own(file))
        return true;
    struct measuring measuring = {
        survey, fatinspect_arena_copy(&survey->arena, pattern_of(file).s, error), error};
    return measuring.file && fatinspect_walk_all(file, survey->gpus, survey->gpu_count,
                                                 CHOSEN_IMAGE_ONLY | FIND_OPEN_STACKS,
                                                 measure_catalog, &measuring, error);
}

bool fatinspect_build_survey(struct build_survey *survey, const fatinspect_device *const *devices,
                             size_t device_count, fatinspect_error **error)
{
    if (device_count > MOST_SURVEYED_GPUS)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "a first policy names at most %d GPUs",
                    MOST_SURVEYED_GPUS);
    for (; survey->gpu_count < device_count; survey->gpu_count++)
        survey->gpus[survey->gpu_count] = devices[survey->gpu_count];
    bool ok = device_count || choose_gpus(survey, error);
    FOR_EACH (file, survey->scan->found.files)
        ok = ok && (!is_own(*file) || find_namesakes(survey, *file, error));
    ok = ok && find_gaps(survey, error);
    FOR_EACH (file, survey->scan->found.files)
        ok = ok && measure_file(survey, *file, error);
    drop_needless_files(survey);
    return ok;
}

void fatinspect_build_survey_release(struct build_survey *survey)
{
    for (enum selector selector = BY_KERNEL; selector <= BY_FILE; selector++)
        fatinspect_map_release(&survey->by_name[selector]);
    for (enum selector selector = BY_KERNEL; selector < BY_FILE; selector++)
        fatinspect_map_release(&survey->owners[selector]);
    fatinspect_map_release(&survey->sources);
    free(survey->exceptions.items);
    fatinspect_arena_release(&survey->arena);
}
