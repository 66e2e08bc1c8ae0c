/* Checks a path through the C API alone: `check_by_keys PATH POLICY [KEY VALUE]...`. */
#include "fatinspect.h"

#include <stdio.h>

static fatinspect_report *check(fatinspect_config *config, fatinspect_scan **scan, const char *path,
                                fatinspect_error **error)
{
    *scan = fatinspect_scan_new(fatinspect_config_options(config, FATINSPECT_GATE_CHECK), error);
    const fatinspect_policy *policy =
        *scan && fatinspect_scan_add_paths(*scan, &path, 1, error)
            ? fatinspect_config_policy_for(config, FATINSPECT_GATE_CHECK, *scan, error)
            : NULL;
    return policy ? fatinspect_check(*scan, policy, error) : NULL;
}

int main(int argc, char **argv)
{
    fatinspect_error *error = NULL;
    fatinspect_scan *scan = NULL;
    fatinspect_config *config =
        *argv[2] ? fatinspect_config_open(argv[2], &error) : fatinspect_config_new(&error);
    for (int i = 3; !error && i + 1 < argc; i += 2)
        fatinspect_config_set(config, argv[i], argv[i + 1], &error);
    fatinspect_report *report = error ? NULL : check(config, &scan, argv[1], &error);
    const fatinspect_finding *finding;
    for (size_t i = 0; report && (finding = fatinspect_report_finding(report, i)); i++)
        printf("%s %s\n",
               fatinspect_finding_is_accepted(finding)
                   ? "accepted"
                   : fatinspect_severity_name(fatinspect_finding_severity(finding)),
               fatinspect_finding_code(finding));
    if (error)
        puts(fatinspect_status_name(fatinspect_error_code(error)));
    fatinspect_report_free(report);
    fatinspect_scan_free(scan);
    fatinspect_config_free(config);
    fatinspect_error_free(error);
    return 0;
}
