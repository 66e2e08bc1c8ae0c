#include "render/kernels.h"

struct selection {
    const fatinspect_catalog *catalog;
    const struct gpus *gpus;
    const struct kernel_filter *filter;
};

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

static void json_kernels(struct json *json, size_t image, const void *data)
{
    const struct selection *selection = data;
    const struct gpus *gpus = selection->gpus;
    if (!fatinspect_catalog_has_image(selection->catalog, image))
        return;
    size_t count = fatinspect_fatbin_image_count(fatinspect_catalog_fatbin(selection->catalog));
    json_open_array(json, image < count ? "kernels" : "removed_kernels");
    const fatinspect_kernel *kernel;
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(selection->catalog, image, i)); i++) {
        bool wanted = kernel_is_wanted(selection->filter, kernel, 0);
        for (size_t gpu = 1; gpu < gpus->count; gpu++)
            wanted = wanted || kernel_is_wanted(selection->filter, kernel, gpu);
        if (wanted)
            json_kernel(json, kernel, gpus);
    }
    json_close(json);
}

void json_catalog(struct json *json, const struct file_result *result,
                  const fatinspect_catalog *catalog, const struct kernel_filter *filter)
{
    struct selection selection = {catalog, result->gpus, filter};
    json_fatbin(json, result, fatinspect_catalog_fatbin(catalog), json_kernels, &selection);
}

void json_kernels_finish(struct json *json, const fatinspect_scan *scan,
                         struct unread_counts unread)
{
    json_close(json);
    json_add_number(json, "uncompared_fatbins", unread.fatbins);
    json_add_number(json, "unread_ptx", unread.ptx);
    json_scan_notes(json, scan);
    json_close(json);
}
