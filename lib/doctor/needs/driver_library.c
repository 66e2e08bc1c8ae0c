/*
 * Checks the libcuda.so.1 that programs would load. It may be the toolkit's stub or a
 * forward-compatibility driver instead of the real driver.
 */
#include "doctor/explain/remedies.h"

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
    const char *digits = version_in_name(base_name(path));
    unsigned parts[3] = {0};
    size_t count = fatinspect_read_dotted(&digits, parts, 3);
    return count > 1 ? fatinspect_driver_of_number(parts, count) : (struct driver){0};
}

/* NVIDIA's base images bring one, in a folder that no path names. */
static bool find_spare_compat(struct diagnosis *diagnosis)
{
    struct path path = fatinspect_root_resolve(diagnosis->root, "/usr/local/cuda/compat");
    struct folder folder = {0};
    size_t count = 0;
    bool ok = !*path.s || fatinspect_root_list(diagnosis->root, path.s, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries)
        if (ok && starts_with(entry->name, "libcuda.so.") && driver_in_name(entry->name).cuda) {
            count++;
            ok =
                (diagnosis->spare_compat = DIAGNOSIS_TEXT(diagnosis, "%s/%s", path.s, entry->name));
        }
    fatinspect_folder_release(&folder);
    diagnosis->runtime_uses_compat =
        count == 1 && diagnosis->container && diagnosis->container->kind == CONTAINER_IMAGE;
    return ok;
}

/* Its note lists the branches of the host's driver that it works with, as in "driver":[535,570]. */
static bool supports_host(const struct diagnosis *diagnosis, const char *path, struct driver host)
{
    unsigned branch = host.number ? host.number / 1000000 : fatinspect_driver_branch(host.cuda);
    if (!host.cuda)
        return true;
    struct label list = fatinspect_text_after(diagnosis->root, path, "\"driver\":");
    const char *at = list.s + strspn(list.s, " ");
    bool has_list = *at == '[';
    for (unsigned listed; at += strspn(at, "[, "), fatinspect_read_dotted(&at, &listed, 1);)
        if (listed == branch)
            return true;
    return !has_list || *at != ']';
}

static bool use_compat(struct diagnosis *diagnosis, fatinspect_device *device, struct driver compat)
{
    unsigned host = device->driver.cuda;
    device->driver = compat;
    return fatinspect_diagnosis_note(
        diagnosis, FATINSPECT_TOPIC_REQUIREMENT, NULL,
        "On %s, the forward-compatibility %s is used instead of the host's %s",
        fatinspect_device_text(device).s, fatinspect_driver_text(compat.cuda).s,
        host ? fatinspect_driver_text(host).s : "driver");
}

bool fatinspect_apply_compat_driver(struct diagnosis *diagnosis)
{
    struct path real = real_driver(diagnosis);
    diagnosis->host_drivers =
        fatinspect_diagnosis_alloc(diagnosis, diagnosis->devices.count + 1, sizeof(struct driver));
    if (!diagnosis->host_drivers ||
        (diagnosis->knows_variables && !is_compat(real.s) && !find_spare_compat(diagnosis)))
        return false;
    const char *path = is_compat(real.s)                ? real.s
                       : diagnosis->runtime_uses_compat ? diagnosis->spare_compat
                                                        : "";
    struct driver compat = driver_in_name(path);
    FOR_EACH (device, diagnosis->devices) {
        diagnosis->host_drivers[device - diagnosis->devices.items] = device->driver;
        if (device->compat == COMPAT_SUPPORTED && compat.cuda > device->driver.cuda &&
            (device->driver.cuda || is_compat(real.s)) &&
            supports_host(diagnosis, path, device->driver) &&
            !use_compat(diagnosis, device, compat))
            return false;
    }
    return true;
}

unsigned fatinspect_driver_for_code(const struct diagnosis *diagnosis, size_t device,
                                    const struct binary **neediest)
{
    unsigned most = 0;
    FOR_EACH (item, diagnosis->binaries) {
        const struct binary *binary = *item;
        const fatinspect_answer *answer =
            binary->results ? binary->results[fatinspect_first_alike(diagnosis, device)].answer
                            : NULL;
        unsigned needed = answer && has_own_code(binary) ? answer->oldest_driver : 0;
        for (const struct need *need = binary->needs; binary->in_use && need;
             need = need->next_of_user)
            needed = MAX(needed, fatinspect_toolkit_floor(fatinspect_runtime_version(need->name)));
        if (needed > most && neediest)
            *neediest = binary;
        most = MAX(most, needed);
    }
    return most;
}

static bool report_spare_compat(struct diagnosis *diagnosis, size_t index)
{
    const fatinspect_device *device = &diagnosis->devices.items[index];
    struct driver host = diagnosis->host_drivers[index];
    unsigned compat = driver_in_name(diagnosis->spare_compat).cuda;
    unsigned needed = fatinspect_driver_for_code(diagnosis, index, NULL);
    struct path shown = fatinspect_root_shown(diagnosis->root, diagnosis->spare_compat);
    struct words to_use = fatinspect_words("On hosts with the older driver, put %s first in "
                                           "LD_LIBRARY_PATH. Or upgrade the host's driver.",
                                           fatinspect_path_folder(diagnosis->spare_compat).s);
    struct finding_details details = {"compat-driver", .path = shown.s, .subject = "libcuda.so.1",
                                      .remedy = to_use.s};
    if (!host.cuda || compat <= host.cuda)
        return true;
    if (!supports_host(diagnosis, diagnosis->spare_compat, host))
        return needed <= host.cuda ||
               fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_REQUIREMENT, NULL,
                                         "The container image's forward-compatibility driver does "
                                         "not support the host's %s",
                                         fatinspect_driver_text(host.cuda).s);
    if (device->compat == COMPAT_SUPPORTED)
        return needed <= host.cuda || needed > compat ||
               fatinspect_diagnosis_add_finding(
                   diagnosis, details,
                   "The GPU code needs %s. With %s, the code runs only through this "
                   "forward-compatibility driver. %s.",
                   fatinspect_driver_text(needed).s, fatinspect_driver_text(host.cuda).s,
                   diagnosis->runtime_uses_compat
                       ? "NVIDIA's container runtime puts this driver first in the search path, "
                         "but Apptainer does not"
                       : "This driver is not in the loader's search path");
    details.remedy =
        "Remove the cuda-compat package from the container image, or upgrade the host's driver.";
    details.symptoms = SYMPTOM_NO_DRIVER;
    details.error_if_cause = true;
    return !diagnosis->runtime_uses_compat ||
           fatinspect_diagnosis_add_finding(
               diagnosis, details,
               "NVIDIA's container runtime can use this forward-compatibility driver instead of "
               "the older %s. On %s that %s with error 804.",
               fatinspect_driver_text(host.cuda).s, fatinspect_device_text(device).s,
               device->compat == COMPAT_REFUSED ? "fails" : "may fail");
}

static struct words step_past_driver(const struct diagnosis *diagnosis, const char *otherwise)
{
    return diagnosis->driver_entry
               ? fatinspect_step_off_variable(diagnosis, diagnosis->driver_through,
                                              diagnosis->driver_entry)
               : fatinspect_words("%s", otherwise);
}

/* Where the local GPUs answered, they did so through this very library. */
static bool is_seen_to_work(const struct diagnosis *diagnosis)
{
    return diagnosis->devices.count && !diagnosis->request.device_count &&
           !diagnosis->request.pid && !diagnosis->is_image &&
           !(diagnosis->run && diagnosis->run->calls.count);
}

static bool report_compat(struct diagnosis *diagnosis, struct finding_details details,
                          struct driver compat)
{
    const char *trouble = NULL;
    const char *doubt = "works only on data-centre GPUs and a few others. It also needs an older "
                        "real driver that it supports";
    bool is_supported = diagnosis->devices.count > 0;
    FOR_EACH (device, diagnosis->devices) {
        /* An image also goes to hosts whose driver is newer. */
        is_supported &= device->compat == COMPAT_SUPPORTED &&
                        (!diagnosis->is_image ||
                         diagnosis->host_drivers[device - diagnosis->devices.items].cuda);
        if (compat.cuda && compat.cuda < device->driver.cuda)
            trouble = "is older than the real driver, and so fails with error 803";
        else if (compat.cuda > device->driver.cuda && device->compat != COMPAT_REFUSED &&
                 !supports_host(diagnosis, real_driver(diagnosis).s, device->driver))
            trouble = "does not support the branch of the real driver, and so fails with error 803";
        else if (device->compat == COMPAT_REFUSED)
            trouble = DIAGNOSIS_TEXT(diagnosis, "fails on %s with error 804",
                                     *device->name ? device->name : device->target.s);
        if (compat.cuda == device->driver.cuda && compat.number < device->driver.number) {
            doubt =
                "is an earlier release of the real driver's branch, and may fail with error 803";
            is_supported = false;
        }
    }
    trouble = is_seen_to_work(diagnosis) ? NULL : trouble;
    details.code = "compat-driver";
    details.remedy = DIAGNOSIS_TEXT(
        diagnosis, "%s Upgrade the real driver if it is too old.",
        step_past_driver(
            diagnosis,
            "Remove the cuda-compat package, or remove its folder from the loader's search path.")
            .s);
    details.severity = trouble || !diagnosis->devices.count ? FATINSPECT_SEVERITY_ERROR
                                                            : FATINSPECT_SEVERITY_WARNING;
    details.only_if_cause = !trouble && (is_supported || is_seen_to_work(diagnosis));
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "Through %s, programs load a forward-compatibility driver, which %s.",
        diagnosis->driver_through, trouble ? trouble : doubt);
}

/*
 * People copy the stub to make a build link, and in an image its size gives it away. In the
 * system's folders that does no harm, since the runtime puts the host's driver there.
 */
static bool is_stub(const struct diagnosis *diagnosis, const char *path)
{
    enum {
        SMALLEST_DRIVER = 1 << 20
    };
    struct stat status;
    bool is_in_system = ends_with(fatinspect_path_folder(path).s, "-linux-gnu") ||
                        starts_with(path, "/usr/lib64/libcuda.");
    return strstr(path, "/stubs/") ||
           (diagnosis->knows_variables && !is_compat(path) && !is_in_system &&
            fatinspect_root_stat(diagnosis->root, path, &status) &&
            status.st_size < SMALLEST_DRIVER);
}

bool fatinspect_judge_driver(struct diagnosis *diagnosis)
{
    for (size_t i = 0; diagnosis->spare_compat && i < diagnosis->devices.count; i++)
        if (!report_spare_compat(diagnosis, i))
            return false;
    if (!diagnosis->driver_path)
        return true;
    struct path real = real_driver(diagnosis);
    struct path shown = fatinspect_root_shown(diagnosis->root, diagnosis->driver_path);
    struct finding_details details = {
        "stub-driver",
        .path = shown.s,
        .subject = "libcuda.so.1",
        .remedy = DIAGNOSIS_TEXT(
            diagnosis, "%s Reinstalling the driver will not help.",
            step_past_driver(
                diagnosis,
                "Remove the stub's folder from that search path, or delete the link to the stub.")
                .s),
        .symptoms = SYMPTOM_NO_DRIVER | SYMPTOM_OLD_DRIVER,
        .cause = CAUSE_NO_DRIVER,
        .cause_subject = "",
    };
    if (!fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_LIBRARY, shown.s,
                                   "libcuda.so.1, through %s", diagnosis->driver_through))
        return false;
    if (is_stub(diagnosis, real.s))
        return fatinspect_diagnosis_add_finding(
            diagnosis, details,
            "Through %s, programs load the toolkit's stub instead of the driver. The stub is only "
            "for linking.",
            diagnosis->driver_through);
    return !is_compat(real.s) || report_compat(diagnosis, details, driver_in_name(real.s));
}
