/* Policy files, and applying their rules. */
#include "target.h"

#include "gate/settings/config.h"
#include "gpu_code.h"

static void check_by(const fatinspect_rules *rules)
{
    size_t kept = kept_count();
    struct blob code = fatbins("sm_75:k=-_Z1fv sm_90:k=_Z1fv,g | compute_80:k=_ZN2ns1hILi8EEEvv");
    fatinspect_device *device = fatinspect_device_new("T4", NULL);
    fatinspect_scan *scan = fatinspect_scan_new(NULL, NULL);
    REQUIRE(device && fatinspect_scan_add_memory(scan, code.data, code.size, "lib.so", NULL));
    fatinspect_policy policy = {sizeof policy, FATINSPECT_POLICY_NO_STUBS,
                                (const fatinspect_device *[]){device}, 1, .rules = rules};
    fatinspect_report *report = fatinspect_check(scan, &policy, NULL);
    REQUIRE(report);
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
    fatinspect_device_free(device);
    release_kept(kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A pattern of paths would be looked up in this machine's folders. */
    if (memmem(data, size, "paths", strlen("paths")) &&
        (memchr(data, '/', size) || memmem(data, size, "**", 2)))
        return 0;
    fatinspect_error *error = NULL;
    fatinspect_config *config =
        fatinspect_config_parse((struct bytes){data, size}, "/no/such/folder/policy.yaml", &error);
    REQUIRE(!config != !error);
    if (config) {
        REQUIRE(fatinspect_config_options(config, FATINSPECT_GATE_DIFF)->exclude);
        check_by(fatinspect_config_rules(config));
    }
    fatinspect_config_free(config);
    fatinspect_error_free(error);
    return 0;
}
