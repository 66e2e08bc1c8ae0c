#include "render/works_json.h"

#include <stdlib.h>

void json_works(struct json *json, fatinspect_works works, unsigned cuda_version)
{
    unsigned branch = fatinspect_driver_branch(cuda_version);
    json_add_string(json, "works", fatinspect_works_name(works));
    json_add_version(json, "works_from_cuda", cuda_version);
    json_add_string(json, "works_from_driver", branch ? label_of("%u", branch).s : NULL);
}

/* `package` is an index into the parts, or SIZE_MAX for the whole. */
static void json_verdicts(struct json *json, const struct gpus *gpus,
                          const fatinspect_outcome *const *outcomes, size_t package)
{
    json_open_array(json, "verdicts");
    for (size_t gpu = 0; gpu < gpus->count; gpu++) {
        const fatinspect_outcome *outcome =
            package == SIZE_MAX ? outcomes[gpu] : fatinspect_outcome_part(outcomes[gpu], package);
        fatinspect_works works = fatinspect_outcome_works(outcome);
        json_open_inline_object(json);
        json_add_string(json, "gpu", fatinspect_device_target(gpus->items[gpu]));
        json_works(json, works, fatinspect_outcome_works_from(outcome));
        json_add_number(json, "jit_size", fatinspect_outcome_jit_size(outcome));
        json_add_bool(json, "runs", works >= FATINSPECT_WORKS_NOT_NEEDED);
        json_add_string(json, "intent", fatinspect_intent_name(fatinspect_outcome_intent(outcome)));
        json_close(json);
    }
    json_close(json);
}

void json_whole_outcomes(struct json *json, const struct gpus *gpus, bool is_judged,
                         const fatinspect_outcome *const *outcomes)
{
    fatinspect_works worst = FATINSPECT_WORKS_NOT_NEEDED;
    for (size_t gpu = 0; gpu < gpus->count; gpu++)
        worst = fatinspect_works_worse(worst, fatinspect_outcome_works(outcomes[gpu]));
    json_add_string(json, "works", is_judged && gpus->count ? fatinspect_works_name(worst) : NULL);
    json_verdicts(json, gpus, outcomes, SIZE_MAX);
}

void json_outcomes(struct json *json, const struct gpus *gpus, bool is_judged,
                   const fatinspect_outcome *const *outcomes)
{
    json_whole_outcomes(json, gpus, is_judged, outcomes);
    json_open_array(json, "packages");
    const fatinspect_outcome *package;
    for (size_t i = 0; gpus->count && (package = fatinspect_outcome_part(*outcomes, i)); i++) {
        if (!fatinspect_outcome_name(package) || fatinspect_outcome_file(package))
            continue;
        json_open_object(json, NULL);
        json_add_string(json, "name", fatinspect_outcome_name(package));
        json_verdicts(json, gpus, outcomes, i);
        json_close(json);
    }
    json_close(json);
}

void json_report_outcomes(struct json *json, const struct gpus *gpus,
                          const fatinspect_report *report)
{
    const fatinspect_outcome **outcomes = allocate(gpus->count, sizeof(fatinspect_outcome *));
    for (size_t gpu = 0; gpu < gpus->count; gpu++)
        outcomes[gpu] = fatinspect_report_outcome(report, gpu);
    json_outcomes(json, gpus, true, outcomes);
    free(outcomes);
}
