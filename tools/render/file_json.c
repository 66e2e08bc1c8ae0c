#include "render/file_json.h"

#include "render/works_json.h"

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
    if (!answer)
        return;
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

static void json_file_answer(struct json *json, const fatinspect_answer *answer,
                             const fatinspect_device *device)
{
    json_answer(json, answer, device);
    json_works(json, answer ? fatinspect_answer_works(answer) : FATINSPECT_WORKS_UNSURE,
               answer ? fatinspect_answer_works_from(answer) : 0);
    if (!answer)
        return;
    json_add_bool(json, "oldest_is_exact", fatinspect_answer_is_exact(answer));
    char text[FATINSPECT_TEXT_SIZE];
    json_add_string(json, "why", fatinspect_answer_why(answer, text, sizeof text));
    json_add_string(json, "advice", fatinspect_answer_advice(answer, text, sizeof text));
    json_add_number(json, "jit_size", fatinspect_answer_jit_size(answer));
    json_open_array(json, "gaps");
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++) {
        const fatinspect_answer *cause = fatinspect_gap_answer(gap);
        json_open_object(json, NULL);
        json_add_string(json, "reason", fatinspect_reason_name(fatinspect_answer_reason(cause)));
        json_add_bool(json, "specialised", fatinspect_answer_is_specialised(cause));
        json_intent(json, fatinspect_answer_intent(cause), fatinspect_answer_evidence(cause));
        json_add_string(json, "why", fatinspect_gap_why(gap, text, sizeof text));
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
        json_add_string(json, "works", fatinspect_works_name(fatinspect_gpu_group_works(group)));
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
        json_words(json, "main_targets", result->main_targets);
    if (result->summary)
        json_summary(json, result->summary);
    json_open_array(json, "verdicts");
    for (size_t i = 0; i < result->gpus->count; i++) {
        json_open_object(json, NULL);
        json_file_answer(json, result->answers[i], result->gpus->items[i]);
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
    if (fatinspect_image_made_by(image))
        json_add_string(json, "made_by", fatinspect_image_made_by(image));
}

static void json_fatbin_answer(struct json *json, const struct file_result *result, size_t gpu,
                               size_t fatbin)
{
    const fatinspect_device *device = result->gpus->items[gpu];
    const fatinspect_answer *answer = file_result_fatbin(result, gpu, fatbin);
    const fatinspect_image *image = answer ? fatinspect_answer_image(answer) : NULL;
    json_open_object(json, NULL);
    json_answer(json, answer, device);
    json_add_optional(json, "image", image ? (int64_t)fatinspect_image_index(image) : -1);
    json_add_bool(json, "counts",
                  answer && fatinspect_answer_counts_fatbin(result->answers[gpu], fatbin));
    json_close(json);
}

static void json_shape(struct json *json, const char *key, const fatinspect_kernel *kernel,
                       fatinspect_property first)
{
    if (fatinspect_kernel_property(kernel, first) < 0) {
        json_add_string(json, key, NULL);
        return;
    }
    json_open_array(json, key);
    for (unsigned i = 0; i < 3; i++)
        json_add_optional(json, NULL, fatinspect_kernel_property(kernel, first + i));
    json_close(json);
}

static void json_resources(struct json *json, const fatinspect_kernel *kernel)
{
    static const char *const keys[] = {"code_size", "registers", "shared",         "local",
                                       "stack",     "constant",  "parameter_size", "max_threads"};
    for (fatinspect_property i = 0; i < COUNT_OF(keys); i++)
        json_add_optional(json, keys[i], fatinspect_kernel_property(kernel, i));
    json_shape(json, "required_block", kernel, FATINSPECT_KERNEL_BLOCK_X);
    json_shape(json, "cluster", kernel, FATINSPECT_KERNEL_CLUSTER_X);
    json_open_array(json, "parameters");
    uint32_t offset;
    uint32_t size;
    for (size_t i = 0; fatinspect_kernel_parameter(kernel, i, &offset, &size); i++) {
        json_open_inline_object(json);
        json_add_number(json, "offset", offset);
        json_add_number(json, "size", size);
        json_close(json);
    }
    json_close(json);
}

static void json_kernel(struct json *json, const fatinspect_kernel *kernel, const struct gpus *gpus)
{
    json_open_object(json, NULL);
    json_add_string(json, "name", fatinspect_kernel_name(kernel));
    json_add_string(json, "demangled", fatinspect_kernel_demangled(kernel));
    json_add_string(json, "family", fatinspect_kernel_family(kernel));
    json_add_bool(json, "stub", fatinspect_kernel_is_stub(kernel));
    json_resources(json, kernel);
    if (fatinspect_kernel_unresolved(kernel))
        json_add_string(json, "unresolved", fatinspect_kernel_unresolved(kernel));
    json_open_array(json, "verdicts");
    for (size_t i = 0; i < gpus->count; i++) {
        json_open_inline_object(json);
        json_verdict(json, fatinspect_kernel_answer(kernel, i), gpus->items[i]);
        json_add_bool(json, "counts", fatinspect_kernel_counts(kernel, i));
        json_add_optional(json, "max_threads", fatinspect_kernel_max_threads(kernel, i));
        json_add_optional(json, "blocks_per_sm", fatinspect_kernel_blocks_per_sm(kernel, i));
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

static void json_kernels(struct json *json, const struct gpus *gpus,
                         const fatinspect_catalog *catalog, size_t image,
                         const struct kernel_filter *filter)
{
    if (!catalog || !fatinspect_catalog_has_image(catalog, image))
        return;
    size_t count = fatinspect_fatbin_image_count(fatinspect_catalog_fatbin(catalog));
    json_open_array(json, image < count ? "kernels" : "removed_kernels");
    const fatinspect_kernel *kernel;
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++) {
        bool wanted = kernel_is_wanted(filter, kernel, 0);
        for (size_t gpu = 1; gpu < gpus->count; gpu++)
            wanted = wanted || kernel_is_wanted(filter, kernel, gpu);
        if (wanted)
            json_kernel(json, kernel, gpus);
    }
    json_close(json);
}

void json_fatbin(struct json *json, const struct file_result *result,
                 const fatinspect_fatbin *fatbin, const fatinspect_catalog *catalog,
                 const struct kernel_filter *filter)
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
        json_kernels(json, result->gpus, catalog, i, filter);
        json_close(json);
    }
    json_close(json);
    /* The index past the images holds the kernels that slimming removed. */
    json_kernels(json, result->gpus, catalog, fatinspect_fatbin_image_count(fatbin), filter);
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
