#include "common/answer_json.h"

void json_device(const fatinspect_device *device)
{
    unsigned jit = fatinspect_device_jit(device);
    json_string("gpu", fatinspect_device_target(device));
    json_string("name", fatinspect_device_name(device));
    json_string("generation", fatinspect_device_generation(device));
    json_optional("device", fatinspect_device_number(device));
    json_version("driver", fatinspect_device_driver(device));
    json_bool("jit_forced", jit & FATINSPECT_JIT_FORCED);
    json_bool("jit_disabled", jit & FATINSPECT_JIT_DISABLED);
}

void json_status(const fatinspect_file *file, const fatinspect_error *later)
{
    const fatinspect_error *error = later ? later : fatinspect_file_error(file);
    json_string("status", fatinspect_status_name(error ? fatinspect_error_code(error)
                                                       : fatinspect_file_status(file)));
    if (!error)
        return;
    json_object("error");
    json_string("message", fatinspect_error_message(error));
    json_optional("offset", fatinspect_error_offset(error));
    json_end();
}

void json_verdict(const fatinspect_answer *answer, const fatinspect_device *device)
{
    json_string("gpu", fatinspect_device_target(device));
    json_string("verdict", fatinspect_verdict_name(fatinspect_answer_verdict(answer)));
    json_string("reason", fatinspect_reason_name(fatinspect_answer_reason(answer)));
    json_optional("cuda_error", fatinspect_answer_cuda_error(answer));
}

void json_gap(const fatinspect_gap *gap)
{
    json_string("label", fatinspect_gap_label(gap));
    json_number("fatbin_count", fatinspect_gap_fatbin_count(gap));
    json_number("kernel_count", fatinspect_gap_kernel_count(gap));
    json_array("kernels");
    for (size_t i = 0; i < fatinspect_gap_kernel_count(gap); i++)
        json_string(NULL, fatinspect_gap_kernel(gap, i));
    json_end();
}

void json_gpus(const struct gpus *gpus)
{
    json_array("gpus");
    for (size_t i = 0; i < gpus->count; i++) {
        json_object(NULL);
        json_device(gpus->items[i]);
        json_end();
    }
    json_end();
}

void json_scan_notes(const fatinspect_scan *scan)
{
    json_number("other_files", fatinspect_scan_other_count(scan));
    json_array("warnings");
    for (size_t i = 0; fatinspect_scan_warning(scan, i); i++)
        json_string(NULL, fatinspect_scan_warning(scan, i));
    json_end();
}
