#include "render/answer_json.h"

void json_device(struct json *json, const fatinspect_device *device)
{
    unsigned jit = fatinspect_device_jit(device);
    json_add_string(json, "gpu", fatinspect_device_target(device));
    json_add_string(json, "name", fatinspect_device_name(device));
    json_add_string(json, "generation", fatinspect_device_generation(device));
    json_add_string(json, "machine", fatinspect_device_machine(device));
    json_add_optional(json, "device", fatinspect_device_number(device));
    json_add_version(json, "driver", fatinspect_device_driver(device));
    json_add_bool(json, "jit_forced", jit & FATINSPECT_JIT_FORCED);
    json_add_bool(json, "jit_disabled", jit & FATINSPECT_JIT_DISABLED);
    if (fatinspect_device_fleet_count(device))
        json_add_number(json, "fleet_count", fatinspect_device_fleet_count(device));
}

void json_status(struct json *json, const fatinspect_file *file, const fatinspect_error *late_error)
{
    const fatinspect_error *error = late_error ? late_error : fatinspect_file_error(file);
    json_add_string(json, "status",
                    fatinspect_status_name(error ? fatinspect_error_code(error)
                                                 : fatinspect_file_status(file)));
    if (!error)
        return;
    json_open_object(json, "error");
    json_add_string(json, "message", fatinspect_error_message(error));
    json_add_optional(json, "offset", fatinspect_error_offset(error));
    json_close(json);
}

void json_verdict(struct json *json, const fatinspect_answer *answer,
                  const fatinspect_device *device)
{
    fatinspect_verdict verdict =
        answer ? fatinspect_answer_verdict(answer) : FATINSPECT_VERDICT_UNKNOWN;
    fatinspect_reason reason =
        answer ? fatinspect_answer_reason(answer) : FATINSPECT_REASON_FILE_NOT_READ;
    json_add_string(json, "gpu", fatinspect_device_target(device));
    json_add_string(json, "verdict", fatinspect_verdict_name(verdict));
    json_add_string(json, "reason", fatinspect_reason_name(reason));
    json_add_optional(json, "cuda_error", answer ? fatinspect_answer_cuda_error(answer) : -1);
}

void json_intent(struct json *json, fatinspect_intent intent, fatinspect_evidence evidence)
{
    json_add_string(json, "intent", fatinspect_intent_name(intent));
    json_add_string(json, "evidence", intent ? fatinspect_evidence_name(evidence) : NULL);
}

void json_gap(struct json *json, const fatinspect_gap *gap)
{
    json_add_string(json, "label", fatinspect_gap_label(gap));
    json_add_number(json, "fatbin_count", fatinspect_gap_fatbin_count(gap));
    json_add_number(json, "kernel_count", fatinspect_gap_kernel_count(gap));
    json_open_array(json, "sources");
    for (size_t i = 0; fatinspect_gap_source(gap, i); i++)
        json_add_string(json, NULL, fatinspect_gap_source(gap, i));
    json_close(json);
    json_add_number(json, "unnamed_sources", fatinspect_gap_unnamed_count(gap));
    json_open_array(json, "kernels");
    for (size_t i = 0; i < fatinspect_gap_kernel_count(gap); i++)
        json_add_string(json, NULL, fatinspect_gap_kernel(gap, i));
    json_close(json);
}

void json_gpus(struct json *json, const struct gpus *gpus)
{
    json_open_array(json, "gpus");
    for (size_t i = 0; i < gpus->count; i++) {
        json_open_object(json, NULL);
        json_device(json, gpus->items[i]);
        json_close(json);
    }
    json_close(json);
}

void json_scan_notes(struct json *json, const fatinspect_scan *scan)
{
    json_add_number(json, "other_files", fatinspect_scan_other_count(scan));
    json_open_array(json, "warnings");
    for (size_t i = 0; fatinspect_scan_warning(scan, i); i++)
        json_add_string(json, NULL, fatinspect_scan_warning(scan, i));
    json_close(json);
}

void json_layer(struct json *json, const char *key, const fatinspect_layer *layer)
{
    if (!layer)
        return;
    json_open_object(json, key);
    json_add_number(json, "number", fatinspect_layer_number(layer));
    json_add_string(json, "digest", fatinspect_layer_digest(layer));
    json_add_string(json, "command", fatinspect_layer_command(layer));
    json_close(json);
}

void json_words(struct json *json, const char *key, const char *text)
{
    char **words = split_words((const char *[]){text, NULL});
    json_open_array(json, key);
    for (char **word = words; *word; word++)
        json_add_string(json, NULL, *word);
    json_close(json);
    free_list(words);
}
