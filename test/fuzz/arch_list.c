/* Lists of targets, in each dialect. */
#include "target.h"

#include "core/target/arch_list.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const dialects[] = {NULL,    "torch", "torch-build",
                                           "cmake", "nvcc",  "tensorflow"};
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    for (size_t i = 0; i < LENGTH(dialects); i++) {
        struct arch_list list;
        fatinspect_error *error = NULL;
        bool ok = fatinspect_arch_list_parse(text, dialects[i], &list, &error);
        REQUIRE(ok == !error && list.count <= LENGTH(list.targets) && (list.count || !ok));
        for (size_t j = 0; ok && j < list.count; j++)
            REQUIRE(list.targets[j].arch && *fatinspect_target_text(list.targets[j]).s);
        fatinspect_error_free(error);
    }

    /* GPU names and driver versions come from the same keyboards. */
    fatinspect_device *device = fatinspect_device_new(text, NULL);
    REQUIRE(!device || fatinspect_device_arch(device) >= 20);
    device = device ? device : fatinspect_device_new("sm_80", NULL);
    if (fatinspect_device_set_driver(device, text, NULL))
        REQUIRE(fatinspect_device_driver(device) >= 8000);
    fatinspect_device_free(device);
    free(text);
    return 0;
}
