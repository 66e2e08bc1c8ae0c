/*
 * Checks whether NVIDIA's container runtime would start a container image on a host. Also compares
 * the driver that the container image asks for with the driver that its GPU code needs.
 */
#include "doctor/diagnosis.h"
#include "doctor/facts/variables.h"
#include "doctor/needs/requirement.h"

#include <stdlib.h>
#include <strings.h>

#define REQUIRE "NVIDIA_REQUIRE_"

enum {
    LONGEST_REQUIREMENT = 16384,
    MOST_REQUIREMENTS = 16
};

struct gate_variable {
    const char *name, *text;
};

/* Which brand the runtime reads off a product is known only by its kind. */
static enum truth holds_on(const char *text, const fatinspect_device *device, struct driver driver)
{
    static const char *const brands[] = {"tesla",     "nvidia",    "unknown", "quadro",
                                         "quadrortx", "nvidiartx", "geforce", "geforcertx",
                                         "titan",     "titanrtx"};
    enum {
        DATA_CENTRE_END = 3,
        FIRST_GEFORCE = 6
    };
    bool is_geforce = device->compat == COMPAT_REFUSED && !strcasestr(device->name, "quadro");
    size_t end = device->compat == COMPAT_SUPPORTED ? DATA_CENTRE_END : COUNT_OF(brands);
    enum truth least = HOLDS;
    enum truth most = IS_MALFORMED;
    for (size_t i = is_geforce ? FIRST_GEFORCE : 0; i < end; i++) {
        enum truth truth =
            fatinspect_requirement_holds(text, &(struct gpu_host){driver, device->arch, brands[i]});
        least = MIN(least, truth);
        most = MAX(most, truth);
    }
    return least == most || least == IS_MALFORMED ? least : MAY_HOLD;
}

/* The oldest driver that it admits on any brand of GPU; 0 if it admits none. */
static unsigned oldest_admitted(const char *text, unsigned arch)
{
    for (unsigned cuda = VERSION(8, 0); cuda < VERSION(30, 0); cuda += VERSION(0, 1))
        if (cuda % 1000 < 100 &&
            fatinspect_requirement_holds(text, &(struct gpu_host){{cuda}, arch, ""}) == HOLDS)
            return cuda;
    return 0;
}

static struct finding_details details_of(const struct diagnosis *diagnosis, const char *code,
                                         struct gate_variable requirement)
{
    return (struct finding_details){code, FATINSPECT_SEVERITY_WARNING,
                                    .path = diagnosis->container->request.path,
                                    .subject = requirement.name};
}

static bool report_refusal(struct diagnosis *diagnosis, struct gate_variable requirement,
                           size_t index, enum truth truth)
{
    const fatinspect_device *device = &diagnosis->devices.items[index];
    struct driver host = diagnosis->host_drivers[index];
    struct finding_details details = details_of(diagnosis, "container-refused", requirement);
    unsigned admitted = oldest_admitted(requirement.text, device->arch);
    unsigned needed = fatinspect_driver_for_code(diagnosis, index, NULL);
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(remedy, sizeof remedy);
    if (admitted > host.cuda)
        SENTENCE(&text, "Upgrade to %s or later, or build on a base image for CUDA %s or earlier.",
                 fatinspect_driver_text(admitted).s, fatinspect_version_text(host.cuda).s);
    else
        SENTENCE(&text, "Correct %s in the container image.", requirement.name);
    if (needed && needed <= host.cuda)
        SENTENCE(&text,
                 "The GPU code in the container needs only %s, so `-e NVIDIA_DISABLE_REQUIRE=1` "
                 "may work.",
                 fatinspect_driver_text(needed).s);
    else if (needed)
        SENTENCE(&text, "NVIDIA_DISABLE_REQUIRE would not help, because the GPU code needs %s.",
                 fatinspect_driver_text(needed).s);
    details.remedy = remedy;
    details.symptoms = SYMPTOM_OLD_DRIVER;
    details.error_if_cause = error_mentions(diagnosis, "unsatisfied condition");
    details.is_named = details.error_if_cause;
    int shown = (int)MIN(strcspn(requirement.text, " "), (size_t)100);
    return fatinspect_diagnosis_add_finding(
        diagnosis, details,
        "In its legacy mode, NVIDIA's container runtime %s to start the container on %s with %s. "
        "The container image %s %.*s%s. The CDI mode does not check this.",
        truth == MAY_HOLD ? "may refuse" : "refuses", fatinspect_device_text(device).s,
        host.cuda ? fatinspect_driver_text(host.cuda).s : "any driver",
        truth == IS_MALFORMED ? "has the malformed condition" : "asks for", shown, requirement.text,
        requirement.text[shown] && truth != IS_MALFORMED ? ", or for certain brands and drivers"
                                                         : "");
}

/* Such an image starts on a host where its programs then fail. */
static bool compare_with_code(struct diagnosis *diagnosis, struct gate_variable requirement)
{
    const struct binary *neediest = NULL;
    unsigned admitted = 0;
    unsigned needed = 0;
    bool is_too_low = false;
    for (size_t i = 0; i < diagnosis->devices.count && !is_too_low; i++) {
        const fatinspect_device *device = &diagnosis->devices.items[i];
        needed = fatinspect_driver_for_code(diagnosis, i, &neediest);
        admitted = oldest_admitted(requirement.text, device->arch);
        /* No host has a driver that is older than its GPU. */
        is_too_low = needed > MAX(admitted, device->facts ? device->facts->first_driver : 0);
    }
    if (!admitted || !needed)
        return true;
    struct words note =
        fatinspect_words("%s asks for %s; the GPU code needs %s", requirement.name,
                         fatinspect_driver_text(admitted).s, fatinspect_driver_text(needed).s);
    struct finding_details details = details_of(diagnosis, "requirement-too-low", requirement);
    details.remedy = DIAGNOSIS_TEXT(
        diagnosis,
        "Set NVIDIA_REQUIRE_CUDA=\"cuda>=%s\", or build on a base image for that CUDA version.",
        fatinspect_version_text(needed).s);
    return fatinspect_diagnosis_add_fact(diagnosis,
                                         (fatinspect_fact){FATINSPECT_TOPIC_REQUIREMENT,
                                                           .note = note.s, .toolkit = admitted}) &&
           (!is_too_low || fatinspect_diagnosis_add_finding(
                               diagnosis, details,
                               "The container image accepts %s, but %s needs %s. With the older "
                               "driver, the container starts, and the program then fails.",
                               fatinspect_driver_text(admitted).s, owner_label(neediest),
                               fatinspect_driver_text(needed).s));
}

static bool judge(struct diagnosis *diagnosis, struct gate_variable requirement)
{
    if (strlen(requirement.text) > LONGEST_REQUIREMENT)
        return fatinspect_diagnosis_unchecked(diagnosis, SYMPTOM_OLD_DRIVER,
                                              "%.100s, which is too long.", requirement.name);
    for (size_t i = 0; i < diagnosis->devices.count; i++) {
        struct driver host = diagnosis->host_drivers[i];
        const fatinspect_device *device = &diagnosis->devices.items[i];
        struct driver any = {VERSION(8, 0), .at_most = ANY_LATER_VERSION};
        enum truth truth = holds_on(requirement.text, device, host.cuda ? host : any);
        if (truth < (host.cuda ? HOLDS : MAY_HOLD) &&
            !report_refusal(diagnosis, requirement, i, truth))
            return false;
    }
    return !strstr(requirement.name, "CUDA") || compare_with_code(diagnosis, requirement);
}

static const char *value_in(const struct contents *variables, const char *name)
{
    const char *value = fatinspect_find_variable(variables, name);
    return value && *value ? value : NULL;
}

static bool check_driver_is_mounted(struct diagnosis *diagnosis, const struct contents *all)
{
    const char *devices = value_in(all, "NVIDIA_VISIBLE_DEVICES");
    const char *abilities = value_in(all, "NVIDIA_DRIVER_CAPABILITIES");
    bool is_void = devices && equal(devices, "void");
    if (!is_void && (!abilities || strstr(abilities, "compute") || equal(abilities, "all")))
        return true;
    struct finding_details details = details_of(
        diagnosis, "driver-not-mounted",
        (struct gate_variable){is_void ? "NVIDIA_VISIBLE_DEVICES" : "NVIDIA_DRIVER_CAPABILITIES"});
    details.remedy =
        is_void ? "Start the container with `--gpus all`, or with `-e NVIDIA_VISIBLE_DEVICES=all`."
                : "Start the container with `-e NVIDIA_DRIVER_CAPABILITIES=compute,utility`.";
    details.symptoms = SYMPTOM_NO_DRIVER | SYMPTOM_OLD_DRIVER;
    details.error_if_cause = true;
    return fatinspect_diagnosis_add_finding(diagnosis, details,
                                            "The container image sets %s to '%.200s', so NVIDIA's "
                                            "container runtime mounts no libcuda%s.",
                                            details.subject, is_void ? devices : abilities,
                                            is_void ? "" : " in its legacy mode");
}

static bool judge_all(struct diagnosis *diagnosis, const struct contents *all)
{
    const char *is_off = value_in(all, "NVIDIA_DISABLE_REQUIRE");
    if (is_off && (equal(is_off, "1") || !strcasecmp(is_off, "t") || !strcasecmp(is_off, "true")))
        return true;
    size_t count = 0;
    for (size_t at = 0; at < all->size; at += strlen(all->data + at) + 1) {
        const char *entry = all->data + at;
        if (!starts_with(entry, REQUIRE) || starts_with(entry, REQUIRE "JETPACK"))
            continue;
        struct words name = fatinspect_words("%.*s", (int)strcspn(entry, "="), entry);
        const char *text = fatinspect_find_variable(all, name.s);
        if (text != entry + strlen(name.s) + 1 || !*text) /* a later value has replaced it */
            continue;
        if (++count > MOST_REQUIREMENTS)
            return fatinspect_diagnosis_unchecked(diagnosis, SYMPTOM_OLD_DRIVER,
                                                  "The rest of its many " REQUIRE " variables.");
        if (!judge(diagnosis, (struct gate_variable){name.s, text}))
            return false;
    }
    /* For an image without the variable, the runtime uses CUDA_VERSION. */
    const char *version = value_in(all, "CUDA_VERSION");
    unsigned parts[2] = {0};
    if (!version || value_in(all, REQUIRE "CUDA") || !fatinspect_read_dotted(&version, parts, 2))
        return true;
    return judge(diagnosis,
                 (struct gate_variable){"CUDA_VERSION",
                                        fatinspect_path("cuda>=%u.%u", parts[0], parts[1]).s});
}

/* The runtime reads the image's configuration, before any script has changed a variable. */
bool fatinspect_judge_runtime_gate(struct diagnosis *diagnosis)
{
    const struct container *container = diagnosis->container;
    if (!container || container->kind != CONTAINER_IMAGE)
        return true;
    struct contents variables = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < container->settings.variable_count; i++)
        ok =
            fatinspect_set_variable(&variables, container->settings.variables[i], diagnosis->error);
    ok = ok && check_driver_is_mounted(diagnosis, &variables) && judge_all(diagnosis, &variables);
    free(variables.data);
    return ok;
}
