#include "render/file_json.h"

#include "render/layer.h"

#include <string.h>

static void json_oldest_driver(struct json *json, unsigned cuda_version)
{
    unsigned branch = fatinspect_driver_branch(cuda_version);
    json_add_version(json, "oldest_cuda", cuda_version);
    json_add_string(json, "oldest_driver", branch ? label_of("%u", branch).s : NULL);
}

static void json_answer(struct json *json, const fatinspect_answer *answer,
                        const fatinspect_device *device)
{
    json_verdict(json, answer, device);
    json_open_array(json, "blockers");
    for (fatinspect_reason reason = 0; fatinspect_reason_name(reason); reason++)
        if (fatinspect_answer_has_blocker(answer, reason))
            json_add_string(json, NULL, fatinspect_reason_name(reason));
    json_close(json);
    json_oldest_driver(json, fatinspect_answer_oldest_driver(answer));
    json_add_bool(json, "newer_driver_helps", fatinspect_answer_driver_helps(answer));
    json_add_bool(json, "specialised", fatinspect_answer_is_specialised(answer));
    json_intent(json, fatinspect_answer_intent(answer), fatinspect_answer_evidence(answer));
    json_add_bool(json, "links_again", fatinspect_answer_links_again(answer));
}

static void json_no_answer(struct json *json, const fatinspect_device *device)
{
    json_add_string(json, "gpu", fatinspect_device_target(device));
    json_add_string(json, "verdict", fatinspect_verdict_name(FATINSPECT_VERDICT_UNKNOWN));
    json_add_string(json, "reason", fatinspect_reason_name(FATINSPECT_REASON_FILE_NOT_READ));
    json_add_string(json, "cuda_error", NULL);
}

static void json_words(struct json *json, const fatinspect_answer *answer)
{
    char text[FATINSPECT_TEXT_SIZE];
    json_add_string(json, "why", fatinspect_answer_why(answer, text, sizeof text));
    json_add_string(json, "advice", fatinspect_answer_advice(answer, text, sizeof text));
}

static void json_file_answer(struct json *json, const fatinspect_answer *answer,
                             const fatinspect_device *device)
{
    json_answer(json, answer, device);
    json_add_bool(json, "oldest_is_exact", fatinspect_answer_is_exact(answer));
    json_words(json, answer);
    json_add_number(json, "jit_size", fatinspect_answer_jit_size(answer));
    json_open_array(json, "gaps");
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++) {
        char why[FATINSPECT_TEXT_SIZE];
        const fatinspect_answer *cause = fatinspect_gap_answer(gap);
        json_open_object(json, NULL);
        json_add_string(json, "reason", fatinspect_reason_name(fatinspect_answer_reason(cause)));
        json_add_bool(json, "specialised", fatinspect_answer_is_specialised(cause));
        json_intent(json, fatinspect_answer_intent(cause), fatinspect_answer_evidence(cause));
        json_add_string(json, "why", fatinspect_gap_why(gap, why, sizeof why));
        json_gap(json, gap);
        json_close(json);
    }
    json_close(json);
}

/* The path of the outermost package, then the name of each one within it. */
static void json_parents(struct json *json, const fatinspect_package *package)
{
    size_t count = 0;
    for (const fatinspect_package *at = package; at; at = fatinspect_package_parent(at))
        count++;
    json_open_array(json, "parents");
    while (count--) {
        const fatinspect_package *ancestor = package;
        for (size_t step = 0; step < count; step++)
            ancestor = fatinspect_package_parent(ancestor);
        const char *member = fatinspect_package_member(ancestor);
        json_add_string(json, NULL, member ? member : fatinspect_package_path(ancestor));
    }
    json_close(json);
}

static void json_summary(struct json *json, const fatinspect_summary *summary)
{
    json_open_object(json, "summary");
    json_oldest_driver(json, fatinspect_summary_oldest_driver(summary));
    json_add_bool(json, "oldest_is_exact", fatinspect_summary_is_exact(summary));
    json_open_array(json, "groups");
    const fatinspect_gpu_group *group;
    for (size_t i = 0; (group = fatinspect_summary_group(summary, i)); i++) {
        json_open_inline_object(json);
        json_add_string(json, "generation", fatinspect_gpu_group_generation(group));
        json_add_string(json, "verdict",
                        fatinspect_verdict_name(fatinspect_gpu_group_verdict(group)));
        json_add_string(json, "intent", fatinspect_intent_name(fatinspect_gpu_group_intent(group)));
        json_add_bool(json, "wrong_host", fatinspect_gpu_group_is_wrong_host(group));
        json_open_array(json, "gpus");
        const fatinspect_device *device;
        for (size_t j = 0; (device = fatinspect_gpu_group_device(group, j)); j++)
            json_add_string(json, NULL, fatinspect_device_target(device));
        json_close(json);
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

static void json_main_targets(struct json *json, const char *targets)
{
    json_open_array(json, "main_targets");
    for (size_t length; (length = strcspn(targets, " ")); targets += length + !!targets[length])
        json_add_string(json, NULL, label_of("%.*s", (int)length, targets).s);
    json_close(json);
}

void json_file_begin(struct json *json, const struct file_result *result)
{
    const fatinspect_file *file = result->file;
    json_open_object(json, NULL);
    json_add_string(json, "path", fatinspect_file_path(file));
    json_parents(json, fatinspect_file_parent(file));
    json_add_string(json, "member", fatinspect_file_member(file));
    json_layer(json, "layer", fatinspect_file_layer(file));
    const fatinspect_bundle *bundle = fatinspect_file_bundle(file);
    json_add_string(json, "package", bundle ? fatinspect_bundle_name(bundle) : NULL);
    json_add_string(json, "format", fatinspect_format_name(fatinspect_file_format(file)));
    json_add_string(json, "machine", fatinspect_file_machine(file));
    json_add_string(json, "slimmed_for", fatinspect_file_slimmed_for(file));
    json_add_string(json, "other_gpu_code", fatinspect_file_other_gpu_code(file));
    json_add_number(json, "size", fatinspect_file_size(file));
    json_add_version(json, "toolkit", result->toolkit);
    json_add_bool(json, "toolkit_is_exact", result->toolkit_is_exact);
    if (result->main_targets)
        json_main_targets(json, result->main_targets);
    if (result->summary)
        json_summary(json, result->summary);
    json_open_array(json, "verdicts");
    for (size_t i = 0; i < result->gpus->count; i++) {
        json_open_object(json, NULL);
        if (result->answers[i])
            json_file_answer(json, result->answers[i], result->gpus->items[i]);
        else
            json_no_answer(json, result->gpus->items[i]);
        json_close(json);
    }
    json_close(json);
    json_open_array(json, "fatbins");
}

static void json_image(struct json *json, const fatinspect_image *image)
{
    json_add_string(json, "kind", fatinspect_kind_name(fatinspect_image_kind(image)));
    json_add_string(json, "target", fatinspect_image_target(image));
    json_add_string(json, "compression",
                    fatinspect_compression_name(fatinspect_image_compression(image)));
    json_add_number(json, "stored_size", fatinspect_image_stored_size(image));
    json_add_number(json, "size", fatinspect_image_size(image));
    if (fatinspect_image_ptx_version(image))
        json_add_version(json, "ptx_version", fatinspect_image_ptx_version(image));
    if (fatinspect_image_kind(image) == FATINSPECT_KIND_UNKNOWN)
        json_add_number(json, "kind_code", fatinspect_image_field(image, FATINSPECT_FIELD_KIND));
    if (fatinspect_image_field(image, FATINSPECT_FIELD_CONCAT_OFFSET))
        json_add_bool(json, "concatenated", true);
    if (fatinspect_image_identifier(image))
        json_add_string(json, "identifier", fatinspect_image_identifier(image));
}

static void json_fatbin_answer(struct json *json, const struct file_result *result, size_t gpu,
                               size_t fatbin)
{
    const fatinspect_device *device = result->gpus->items[gpu];
    const fatinspect_answer *answer = file_result_fatbin(result, gpu, fatbin);
    const fatinspect_image *image = answer ? fatinspect_answer_image(answer) : NULL;
    json_open_object(json, NULL);
    if (answer)
        json_answer(json, answer, device);
    else
        json_no_answer(json, device);
    json_add_optional(json, "image", image ? (int64_t)fatinspect_image_index(image) : -1);
    json_add_bool(json, "counts",
                  answer && fatinspect_answer_counts_fatbin(result->answers[gpu], fatbin));
    json_close(json);
}

void json_fatbin(struct json *json, const struct file_result *result,
                 const fatinspect_fatbin *fatbin, image_members_fn add_to_image, const void *data)
{
    json_open_object(json, NULL);
    json_add_number(json, "offset", fatinspect_fatbin_offset(fatbin));
    json_add_number(json, "size", fatinspect_fatbin_size(fatbin));
    json_add_string(json, "section", fatinspect_fatbin_section(fatbin));
    json_add_string(json, "role", fatinspect_role_name(fatinspect_fatbin_role(fatbin)));
    json_add_string(json, "source", result->sources[fatinspect_fatbin_index(fatbin)]);
    const fatinspect_fatbin *linked = result->linked_into[fatinspect_fatbin_index(fatbin)];
    if (fatinspect_fatbin_role(fatbin) == FATINSPECT_ROLE_RELOCATABLE)
        json_add_optional(json, "linked_into",
                          linked ? (int64_t)fatinspect_fatbin_index(linked) : -1);
    json_open_array(json, "images");
    for (size_t i = 0; i < fatinspect_fatbin_image_count(fatbin); i++) {
        json_open_object(json, NULL);
        json_image(json, fatinspect_fatbin_image(fatbin, i));
        if (add_to_image)
            add_to_image(json, i, data);
        json_close(json);
    }
    json_close(json);
    if (add_to_image) /* for what slimming removed */
        add_to_image(json, fatinspect_fatbin_image_count(fatbin), data);
    json_open_array(json, "verdicts");
    for (size_t i = 0; i < result->gpus->count; i++)
        json_fatbin_answer(json, result, i, fatinspect_fatbin_index(fatbin));
    json_close(json);
    json_close(json);
}

/* The status comes last, since decoding may yet have found damage. */
void json_file_end(struct json *json, const struct file_result *result)
{
    json_close(json);
    json_status(json, result->file, result->late_error);
    json_close(json);
}

void json_file(struct json *json, const struct file_result *result)
{
    json_file_begin(json, result);
    for (size_t i = 0; i < fatinspect_file_fatbin_count(result->file); i++)
        json_fatbin(json, result, fatinspect_file_fatbin(result->file, i), NULL, NULL);
    json_file_end(json, result);
}

void json_files_start(struct json *json, FILE *out, const struct gpus *gpus)
{
    json_start(json, out);
    json_gpus(json, gpus);
    json_open_array(json, "files");
}

void json_files_end(struct json *json, const fatinspect_scan *scan)
{
    json_close(json);
    json_scan_notes(json, scan);
}
