/* `fatinspect check`: validates a policy, and runs each of its checks on a scan. */
#include "gate/policy.h"

#include "core/base/options.h"
#include "core/target/driver_text.h"
#include "gate/gate.h"

#include <inttypes.h>
#include <stdlib.h>

#define ARCHS_FLAGS (FATINSPECT_POLICY_NO_SURPLUS | FATINSPECT_POLICY_TOGETHER)

static bool makes_sense(const fatinspect_policy *policy, const fatinspect_scan *scan,
                        fatinspect_error **error)
{
    uint64_t known = FATINSPECT_DEEP | FATINSPECT_QUICK | DEVICE_FLAGS | ARCHS_FLAGS |
                     FATINSPECT_POLICY_NEWEST_PTX | FATINSPECT_POLICY_NO_DEBUG |
                     FATINSPECT_POLICY_NO_LINEINFO;
    if (policy->flags & ~known)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "the policy has flags that are not known");
    if ((policy->flags & FATINSPECT_QUICK) && (policy->flags & DEVICE_FLAGS))
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                    "a quick check cannot look for JIT or stubs");
    if (!are_devices_given(policy, error))
        return false;
    const char *wants_gpu = policy->flags & DEVICE_FLAGS ? "looking for JIT or stubs"
                            : policy->used               ? "using a trace"
                            : policy->rules && policy->rules->has_driver ? "the key `driver`"
                                                                         : NULL;
    if (wants_gpu && !policy->device_count && fatinspect_scan_bundle(scan, 0))
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%s needs a GPU to check against",
                    wants_gpu);
    if (((policy->flags & ARCHS_FLAGS) || policy->dialect) && !policy->archs)
        return FAIL(
            error, FATINSPECT_INVALID_ARGUMENT,
            "the keys dialect, no-surplus and together need the key archs, which is not given");
    return true;
}

unsigned fatinspect_arch_of_gpu_named(const char *name, fatinspect_error **error)
{
    fatinspect_device *device = fatinspect_device_new(name, error);
    unsigned arch = device ? device->arch : 0;
    fatinspect_device_free(device);
    return arch;
}

static bool read_budget(const char *name, const char *text, struct limit *limit,
                        fatinspect_error **error)
{
    limit->is_set = text != NULL;
    return !text || fatinspect_size_from_words(text, &limit->value) ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "%s takes a size such as 0, 64 or 48KiB, not '%s'", name, text);
}

static bool read_budgets(const fatinspect_policy *policy, struct limit *budgets,
                         fatinspect_error **error)
{
    budgets[REGISTER_BUDGET] = (struct limit){policy->max_registers != 0, policy->max_registers};
    budgets[BLOCK_BUDGET] = (struct limit){policy->min_block != 0, policy->min_block};
    return read_budget("max-stack", policy->max_stack, &budgets[STACK_BUDGET], error) &&
           read_budget("max-shared", policy->max_shared, &budgets[SHARED_BUDGET], error);
}

static bool read_policy(struct check *check, const fatinspect_policy *theirs,
                        fatinspect_error **error)
{
    const fatinspect_policy *policy = &check->policy;
    if (!fatinspect_sized_copy(&check->policy, sizeof check->policy, theirs, "fatinspect_policy",
                               error))
        return false;
    check->policy.flags |= fatinspect_flags_to_seek(policy->deny);
    return makes_sense(policy, check->scan, error) && read_budgets(policy, check->budgets, error) &&
           (!policy->archs ||
            fatinspect_arch_list_parse(policy->archs, policy->dialect, &check->archs, error)) &&
           (!policy->floor ||
            (check->floor = fatinspect_arch_of_gpu_named(policy->floor, error))) &&
           (!policy->max_driver ||
            fatinspect_driver_parse(policy->max_driver, &check->max_driver, error));
}

static bool check_budget(struct check *check, fatinspect_finding finding, const char *what,
                         fatinspect_error **error)
{
    if (!finding.expected_size || finding.found_size <= finding.expected_size)
        return true;
    struct words budget = fatinspect_words("%" PRIu64, finding.expected_size);
    finding.subject = budget.s;
    finding.has_sizes = true;
    return fatinspect_report_add(check->report, finding, error,
                                 "%s %s, which is %s over the budget of %s.", what,
                                 fatinspect_size_text(finding.found_size).s,
                                 fatinspect_size_text(finding.found_size - finding.expected_size).s,
                                 fatinspect_size_text(finding.expected_size).s);
}

static bool check_file(struct check *check, const fatinspect_file *file, fatinspect_error **error)
{
    fatinspect_finding over = {"code-over-budget", .expected_size = check->policy.max_code_size,
                               .file = file};
    FOR_EACH (image, file->list.images)
        over.found_size += image->stored_size;
    return (!file->error || fatinspect_report_failure(check->report, file,
                                                      fatinspect_error_copy(file->error), error)) &&
           fatinspect_check_devices(check, file, error) &&
           check_budget(check, over, "The size of its GPU code is", error);
}

static bool find_used_files(struct check *check, fatinspect_error **error)
{
    return !check->policy.used || !check->policy.device_count ||
           (fatinspect_find_used_files(check->policy.used, check->scan, &check->used, error) &&
            fatinspect_tell_unweighed(check->policy.used, &check->used, fatinspect_add_used_finding,
                                      check->report, error));
}

static bool report_gpus_unjudged(struct check *check, fatinspect_error **error)
{
    fatinspect_finding finding = {"rule-unused", .subject = "runs-on",
                                  .remedy = "Name the GPUs with `gpu`."};
    if (check->policy.device_count)
        return true;
    FOR_EACH (rule, check->policy.rules->list)
        if (rule->runs_on)
            return fatinspect_report_add(check->report, finding, error,
                                         "%s: no GPU is checked, so runs-on has no effect.",
                                         rule->place);
    return true;
}

static bool add_outcomes(struct check *check, fatinspect_error **error)
{
    fatinspect_report *report = check->report;
    size_t count = check->scan->found.files.count;
    const fatinspect_answer **answers =
        allocated(calloc(count + 1, sizeof(fatinspect_answer *)), error);
    bool ok = answers != NULL;
    report->device_count = check->policy.device_count;
    for (size_t device = 0; ok && device < report->device_count; device++) {
        for (size_t file = 0; file < count; file++)
            answers[file] = fatinspect_report_answer(report, file, device);
        ok = fatinspect_report_add_outcome(report, check->scan, answers, count, error);
    }
    free(answers);
    return ok;
}

static bool check_scan(struct check *check, struct gate *gate, fatinspect_error **error)
{
    FOR_EACH (file, check->scan->found.files)
        if (!check_file(check, *file, error))
            return false;
    FOR_EACH (input, check->scan->inputs) {
        fatinspect_finding over = {"size-over-budget", .path = input->path,
                                   .expected_size = check->policy.max_size,
                                   .found_size = input->size};
        if (!check_budget(check, over, "Its size is", error))
            return false;
    }
    if (!fatinspect_scan_has_code(check->scan))
        return fatinspect_report_no_code(check->report, check->scan, error);
    return fatinspect_check_targets(check, error) && report_gpus_unjudged(check, error) &&
           fatinspect_report_unused(gate, error);
}

fatinspect_report *fatinspect_check(const fatinspect_scan *scan, const fatinspect_policy *policy,
                                    fatinspect_error **error)
{
    struct check check = {.scan = scan};
    struct gate gate = {0};
    bool ok = given(scan, error) && read_policy(&check, policy, error) &&
              (check.report = fatinspect_gate_start(&gate, &check.policy, scan, error)) &&
              find_used_files(&check, error) && check_scan(&check, &gate, error) &&
              fatinspect_report_namesakes(&gate, error) && add_outcomes(&check, error);
    free(check.used.pairs.items);
    return fatinspect_gate_finish(&gate, ok, error);
}
