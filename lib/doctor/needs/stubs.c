/* Reports stubs: kernels that load on a GPU, but were compiled to do nothing there, or to trap. */
#include "core/kernel/catalog.h"
#include "core/target/arch_names.h"
#include "core/verdict/advice.h"
#include "doctor/diagnosis.h"

enum stub_kind {
    MISBUILT,     /* written for this very GPU, and built without its `a` target */
    WHOLE_FATBIN, /* all kernels of its source file are stubs */
    INTENDED,     /* one of several variants, among which the host code picks */
    STUB_KINDS
};

struct stub_search {
    struct diagnosis *diagnosis;
    const fatinspect_device *device;
    const fatinspect_answer *answer;
    struct kernel_list lists[STUB_KINDS];
    fatinspect_error *damage;
};

static enum stub_kind kind_of(const fatinspect_kernel *kernel, unsigned gpu, bool all_are_stubs)
{
    struct arch_range named = fatinspect_named_archs(kernel->name);
    if (named.first == gpu && named.last == gpu && !kernel->image->target.suffix)
        return MISBUILT;
    return all_are_stubs && !named.first ? WHOLE_FATBIN : INTENDED;
}

static bool is_loaded(const fatinspect_fatbin *fatbin, const void *data)
{
    const struct stub_search *search = data;
    const fatinspect_answer *answer =
        fatinspect_answer_fatbin(search->answer, fatinspect_fatbin_index(fatbin));
    return answer->image && counted_role(answer) == FATINSPECT_ROLE_REGISTERED &&
           answer->link_part != LINK_REPEATS;
}

static bool receive(const fatinspect_catalog *catalog, void *data)
{
    struct stub_search *search = data;
    const fatinspect_answer *answer = fatinspect_catalog_answer(catalog, 0);
    size_t image = fatinspect_image_index(answer->image);
    const fatinspect_error *damage = fatinspect_catalog_error(catalog, image);
    if (damage && !search->damage)
        search->damage = fatinspect_error_copy(damage);
    const fatinspect_kernel *kernel;
    bool all_are_stubs = true;
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++)
        all_are_stubs &= fatinspect_kernel_is_stub(kernel);
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++)
        if (fatinspect_kernel_is_stub(kernel) &&
            !fatinspect_kernel_list_add(
                &search->lists[kind_of(kernel, search->device->arch, all_are_stubs)],
                &search->diagnosis->report->arena, kernel, search->diagnosis->error))
            return false;
    return true;
}

static bool report(struct stub_search *search, const struct binary *binary, enum stub_kind kind)
{
    struct diagnosis *diagnosis = search->diagnosis;
    const char *gpu = search->device->target.s;
    if (!search->lists[kind].names.count)
        return true;
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text advice = text_in(remedy, sizeof remedy);
    if (kind != MISBUILT)
        SENTENCE(&advice, "Do nothing unless the program calls these kernels.");
    fatinspect_advise_on_stub(&(fatinspect_answer){search->device},
                              binary->package ? binary->package->name : NULL, &advice);
    struct finding_details details = {
        kind == INTENDED ? "intended-gap" : "stubs",
        kind == MISBUILT ? FATINSPECT_SEVERITY_WARNING : FATINSPECT_SEVERITY_NOTE,
        binary,
        .subject = gpu,
        .remedy = remedy,
        .kernels = fatinspect_kernel_list_group(&search->lists[kind], &diagnosis->report->arena,
                                                diagnosis->error),
        .symptoms = SYMPTOM_TRAP,
        .only_if_cause = kind == INTENDED,
    };
    return details.kernels &&
           fatinspect_diagnosis_add_finding(
               diagnosis, details,
               "On %s it has only stubs for %s: %s. A stub does nothing, or traps.", gpu,
               fatinspect_count_text(details.kernels->kernel_count, "kernel").s,
               details.kernels->label);
}

bool fatinspect_judge_stubs(struct diagnosis *diagnosis, struct binary *binary, size_t device)
{
    struct stub_search search = {diagnosis, &diagnosis->devices.items[device],
                                 binary->results[device].answer};
    fatinspect_error *cause = NULL;
    bool known_damaged = binary->results[device].answer->damage != NULL;
    fatinspect_walk_wanted(binary->file, &search.device, 1, 0, is_loaded, receive, &search, &cause);
    bool ok = !*diagnosis->error;
    for (enum stub_kind kind = 0; kind < STUB_KINDS; kind++) {
        ok = ok && report(&search, binary, kind);
        fatinspect_kernel_list_release(&search.lists[kind]);
    }
    if (search.damage)
        fatinspect_error_pass(&cause, search.damage);
    if (ok && cause && !known_damaged)
        return fatinspect_diagnosis_failure(diagnosis, binary->shown, binary, cause);
    fatinspect_error_free(cause);
    return ok;
}
