/* Chooses the GPUs to check. By default they are the GPUs that the examined program can see. */
#include "doctor/diagnosis.h"

#include <stdlib.h>

#define VISIBLE "CUDA_VISIBLE_DEVICES"

static bool is_numeric(const char *list)
{
    return !list || !list[strspn(list, "0123456789,- ")];
}

static bool same_setting(const struct diagnosis *diagnosis, const char *name)
{
    const char *ours = getenv(name);
    const char *theirs = fatinspect_diagnosis_lookup(name, diagnosis);
    return ours && theirs ? equal(ours, theirs) : ours == theirs;
}

/* The GPU at one place in a list of numbers; -1 from the first entry that is not valid. */
static long listed_at(const char *list, int place)
{
    struct path item;
    for (int i = 0; fatinspect_path_next(&list, ",", &item); i++) {
        char *end;
        long number = strtol(item.s, &end, 10);
        if (end == item.s || number < 0)
            break;
        if (i == place)
            return number;
    }
    return -1;
}

/* Whether a list of numbers shows the GPU that we know by `number`, out of `count`. */
static bool is_shown(const char *list, int number, int count)
{
    const char *ours = getenv(VISIBLE);
    long wanted = ours ? listed_at(ours, number) : number;
    long listed;
    for (int place = 0; (listed = listed_at(list, place)) >= 0 && (ours || listed < count); place++)
        if (listed == wanted)
            return true;
    return false;
}

/* Sets `*list` to the numbers that the process may use, or to NULL for all that we see. */
static bool find_visible(struct diagnosis *diagnosis, const char **list)
{
    const char *theirs = fatinspect_diagnosis_lookup(VISIBLE, diagnosis);
    *list = NULL;
    if (!diagnosis->request.pid || same_setting(diagnosis, VISIBLE))
        return true;
    bool comparable = is_numeric(theirs) && is_numeric(getenv(VISIBLE)) &&
                      same_setting(diagnosis, "CUDA_DEVICE_ORDER") && !diagnosis->root;
    if (theirs && (comparable || listed_at(theirs, 0) < 0) && is_numeric(theirs))
        *list = theirs;
    return (*list && !getenv(VISIBLE)) ||
           fatinspect_diagnosis_unchecked(diagnosis, SYMPTOM_NO_DRIVER,
                                          "Exactly which GPUs the process sees. Its " VISIBLE
                                          " is '%.200s'. Run doctor with the same setting.",
                                          theirs ? theirs : "(unset)");
}

static bool report_no_gpu(struct diagnosis *diagnosis, fatinspect_error *cause)
{
    fatinspect_status status = fatinspect_error_code(cause);
    if (status == FATINSPECT_NO_MEMORY)
        return PASS_ON(diagnosis->error, cause);
    struct finding_details details = {
        status == FATINSPECT_NO_DEVICE ? "no-device" : "no-driver",
        FATINSPECT_SEVERITY_ERROR,
        .remedy =
            "Reinstalling packages or the CUDA toolkit will not help. Fix the problem above, or "
            "use --gpu to check a GPU that is not in this machine.",
        .symptoms = SYMPTOM_NO_DRIVER | SYMPTOM_OLD_DRIVER,
        .cause = CAUSE_NO_DRIVER,
        .cause_subject = ""};
    bool ok = fatinspect_diagnosis_add_finding(diagnosis, details, "No GPU can be used: %s.",
                                               fatinspect_error_message(cause));
    fatinspect_error_free(cause);
    return ok;
}

static bool add_local(struct diagnosis *diagnosis)
{
    fatinspect_error *cause = NULL;
    const char *visible = NULL;
    int count = fatinspect_start_cuda(&cause) ? fatinspect_device_local_count(&cause) : 0;
    if (count && !find_visible(diagnosis, &visible))
        return false;
    for (int number = 0; number < count && !cause; number++) {
        if (visible && !is_shown(visible, number, count))
            continue;
        fatinspect_device *device = fatinspect_device_local(number, &cause);
        bool ok = !device || PUSH(diagnosis->devices, *device, diagnosis->error);
        fatinspect_device_free(device);
        if (!ok)
            return false;
    }
    if (visible && !cause && !diagnosis->devices.count)
        fatinspect_error_set(
            &cause, FATINSPECT_NO_DEVICE, NO_OFFSET,
            "the process has " VISIBLE
            " set to '%.200s', which hides every GPU (%d in all); unset or correct the variable",
            visible, count);
    return !cause || report_no_gpu(diagnosis, cause);
}

/* People set it so to build an image without a GPU, and then leave it in. */
static bool check_image_shows_gpus(struct diagnosis *diagnosis)
{
    const char *list = fatinspect_diagnosis_lookup(VISIBLE, diagnosis);
    struct finding_details details = {
        "no-device", .path = diagnosis->container->request.path,
        .remedy = "Remove the variable from the container image, or override it with `-e`.",
        .symptoms = SYMPTOM_NO_DRIVER, .error_if_cause = true};
    return !list || !is_numeric(list) || listed_at(list, 0) >= 0 ||
           fatinspect_diagnosis_add_finding(
               diagnosis, details,
               "The container image sets " VISIBLE " to '%.200s', which hides all GPUs.", list);
}

bool fatinspect_choose_gpus(struct diagnosis *diagnosis)
{
    const fatinspect_diagnosis *request = &diagnosis->request;
    for (size_t i = 0; i < request->device_count; i++)
        if (!given(request->devices[i], diagnosis->error) ||
            !PUSH(diagnosis->devices, *request->devices[i], diagnosis->error))
            return false;
    const fatinspect_trace *run = request->device_count ? NULL : diagnosis->run;
    for (size_t i = 0; run && i < run->devices.count; i++)
        if (!PUSH(diagnosis->devices, *run->devices.items[i], diagnosis->error))
            return false;
    if (!diagnosis->devices.count && !add_local(diagnosis))
        return false;
    if (request->pid || diagnosis->knows_variables)
        FOR_EACH (device, diagnosis->devices)
            device->jit = (request->device_count ? device->jit : 0) |
                          fatinspect_jit_switches(fatinspect_diagnosis_lookup, diagnosis);
    return !diagnosis->knows_variables || check_image_shows_gpus(diagnosis);
}

size_t fatinspect_first_alike(const struct diagnosis *diagnosis, size_t device)
{
    const fatinspect_device *all = diagnosis->devices.items;
    size_t first = 0;
    while (!fatinspect_devices_are_alike(&all[first], &all[device]))
        first++;
    return first;
}
