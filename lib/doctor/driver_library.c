/* The libcuda.so.1 that programs get, where it is a stub or a forward-compatibility driver. */
#include "doctor/diagnosis.h"

static struct path real_driver(const struct diagnosis *diagnosis)
{
    return fatinspect_root_resolve(diagnosis->root,
                                   diagnosis->driver_path ? diagnosis->driver_path : "");
}

static bool is_compat(const char *path)
{
    return strstr(path, "/compat/") || strstr(path, "/cuda-compat/");
}

/* From a name such as "libcuda.so.570.124.06". Its `cuda` is 0 if the name does not tell. */
static struct driver driver_in_name(const char *path)
{
    const char *digits = strstr(base_name(path), ".so.");
    unsigned parts[3] = {0};
    digits = digits ? digits + strlen(".so.") : "";
    size_t count = fatinspect_read_dotted(&digits, parts, 3);
    return count > 1 ? fatinspect_driver_of_number(parts, count) : (struct driver){0};
}

void fatinspect_apply_compat_driver(struct diagnosis *diagnosis)
{
    struct path real = real_driver(diagnosis);
    struct driver compat = driver_in_name(real.s);
    if (!is_compat(real.s))
        return;
    FOR_EACH (device, diagnosis->devices)
        if (device->compat == COMPAT_SUPPORTED && compat.cuda > device->driver.cuda)
            device->driver = compat;
}

/* Where the local GPUs answered, they did so through this very library. */
static bool is_seen_to_work(const struct diagnosis *diagnosis)
{
    return diagnosis->devices.count && !diagnosis->request.device_count &&
           !diagnosis->request.pid && !diagnosis->is_image;
}

static bool report_compat(struct diagnosis *diagnosis, struct finding_details details,
                          struct driver compat)
{
    const char *trouble = NULL;
    bool is_supported = diagnosis->devices.count > 0;
    FOR_EACH (device, diagnosis->devices) {
        is_supported &= device->compat == COMPAT_SUPPORTED;
        if (compat.cuda && compat.cuda < device->driver.cuda)
            trouble = "is older than the real one, and so fails with error 803";
        else if (device->compat == COMPAT_REFUSED)
            trouble = DIAGNOSIS_TEXT(diagnosis, "fails on %s with error 804",
                                     *device->name ? device->name : device->target.s);
    }
    trouble = is_seen_to_work(diagnosis) ? NULL : trouble;
    details.code = "compat-driver";
    details.remedy = "Remove the cuda-compat package, or take its folder off the loader's path, "
                     "and upgrade the real driver if it is too old.";
    details.severity = trouble || !diagnosis->devices.count ? FATINSPECT_SEVERITY_ERROR
                                                            : FATINSPECT_SEVERITY_WARNING;
    details.only_if_cause = !trouble && (is_supported || is_seen_to_work(diagnosis));
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "Through %s, programs get a forward-compatibility driver, which %s.",
        diagnosis->driver_through,
        trouble ? trouble
                : "works only on data-centre GPUs and a few others, over an older driver that it "
                  "supports");
}

bool fatinspect_judge_driver(struct diagnosis *diagnosis)
{
    if (!diagnosis->driver_path)
        return true;
    struct path real = real_driver(diagnosis);
    struct path shown = fatinspect_path("%s%s", diagnosis->root, diagnosis->driver_path);
    struct finding_details details = {
        "stub-driver",
        FATINSPECT_SEVERITY_ERROR,
        .path = shown.s,
        .subject = "libcuda.so.1",
        .remedy = "Take its folder off that path, or delete the link to it. Reinstalling the "
                  "driver will not help.",
        .symptoms = SYMPTOM_NO_DRIVER | SYMPTOM_OLD_DRIVER,
        .cause = CAUSE_NO_DRIVER,
        .cause_subject = "",
    };
    fatinspect_fact fact = {
        FATINSPECT_TOPIC_LIBRARY, shown.s,
        .note = DIAGNOSIS_TEXT(diagnosis, "libcuda.so.1, through %s", diagnosis->driver_through)};
    if (!fatinspect_diagnosis_add_fact(diagnosis, fact))
        return false;
    if (strstr(real.s, "/stubs/"))
        return fatinspect_diagnosis_add_finding(
            diagnosis, details,
            "Through %s, programs get the toolkit's stub, which is only "
            "for linking, in place of the driver.",
            diagnosis->driver_through);
    return !is_compat(real.s) || report_compat(diagnosis, details, driver_in_name(real.s));
}
