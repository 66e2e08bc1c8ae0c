/* Checks that an extension matches the installed framework, such as torchvision and torch. */
#include "doctor/explain/remedies.h"

static bool is_frameworks_symbol(const struct package *framework, const char *symbol)
{
    symbol += starts_with(symbol, "_Z") ? strcspn(symbol, "0123456789") : 0;
    return fatinspect_starts_with_word(symbol, framework->known->symbols);
}

/* Conda splits a framework into several packages. */
static bool is_frameworks_library(const struct package *framework, const struct binary *binary)
{
    return binary->package && binary->package->known == framework->known && binary->file &&
           (fatinspect_starts_with_word(base_name(binary->path), framework->known->libraries) ||
            is_python_module(base_name(binary->path)));
}

/* An extension need not link all that it uses, since its framework is loaded before it. */
static bool may_be_provided(struct diagnosis *diagnosis, struct binary *user, const char *symbol)
{
    if (fatinspect_links_may_export(diagnosis, user, symbol))
        return true;
    FOR_EACH (library, diagnosis->binaries) {
        if ((*library)->package != user->package &&
            !is_frameworks_library(user->package->framework, *library))
            continue;
        const struct interface *offered = fatinspect_interface_of(diagnosis, *library);
        if (!offered || fatinspect_interface_exports(offered, symbol))
            return true;
    }
    return false;
}

/* Of several symbols, the one that the error names. */
static const char *first_lack(struct diagnosis *diagnosis, struct binary *user)
{
    const struct package *framework = user->package->framework;
    FOR_EACH (name, user->file->layout.linkage.needed)
        if (fatinspect_starts_with_word(*name, framework->known->libraries) &&
            !fatinspect_installed_copy(diagnosis, *name))
            return *name;
    const struct interface *wanted = fatinspect_interface_of(diagnosis, user);
    const char *lack = NULL;
    for (size_t i = 0; wanted && i < wanted->imports.count; i++) {
        const char *symbol = wanted->imports.items[i].name;
        if ((!lack || equal(symbol, diagnosis->told.symbol)) &&
            is_frameworks_symbol(framework, symbol) && !may_be_provided(diagnosis, user, symbol))
            lack = symbol;
    }
    return lack;
}

/* Some packages carry a build for each release of the framework, under names with its number. */
static struct path without_digits(const char *path)
{
    struct path plain;
    struct text text = text_in(plain.s, sizeof plain.s);
    for (; *path; path++)
        fatinspect_text_add(&text, "%.*s", !is_digit(*path), path);
    return plain;
}

bool fatinspect_add_framework_needs(struct diagnosis *diagnosis)
{
    struct map fitting = {0};
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *user = *item;
        if (!user->links_framework || !user->in_use || !user->file || diagnosis->went_well)
            continue;
        const struct package *framework = user->package->framework;
        struct need need = {NEEDS_FRAMEWORK,   BY_LINK,
                            .user = user,      .name = framework->name,
                            .from = framework, .lacks = first_lack(diagnosis, user)};
        if (!fatinspect_add_need(diagnosis, need) ||
            (!need.lacks &&
             !fatinspect_map_set(&fitting, without_digits(user->path).s, user, diagnosis->error)))
            break;
    }
    FOR_EACH_NEED (need, diagnosis, NEEDS_FRAMEWORK)
        need->is_optional =
            need->lacks && fatinspect_map_find(&fitting, without_digits(need->user->path).s);
    fatinspect_map_release(&fitting);
    return !*diagnosis->error;
}

/* GCC has had two kinds of std::string since version 5, and a symbol's name shows which it takes.
 */
static const char *other_string_abi(struct diagnosis *diagnosis, const struct need *need)
{
    bool wants_new = strstr(need->lacks, "cxx11") != NULL;
    bool has_new = false;
    if (!starts_with(need->lacks, "_Z") || (!wants_new && !strstr(need->lacks, "Ss")))
        return NULL;
    FOR_EACH (library, diagnosis->binaries)
        if ((*library)->interface && is_frameworks_library(need->from, *library))
            FOR_EACH (symbol, (*library)->interface->exports)
                has_new |= is_frameworks_symbol(need->from, *symbol) && strstr(*symbol, "cxx11");
    return has_new == wants_new ? NULL : wants_new ? "new" : "old";
}

/* torchvision and its like refuse to start then. */
static bool check_cuda_major(struct diagnosis *diagnosis, const struct need *need,
                             struct finding_details details)
{
    unsigned own = toolkit_of(need->package);
    unsigned theirs = toolkit_of(need->from);
    if (!own || !theirs || major_of(own) == major_of(theirs))
        return true;
    details.code = "version-mismatch";
    details.only_if_cause = true;
    details.error_if_cause = false;
    return fatinspect_diagnosis_say_it(
        diagnosis, details, "was built with CUDA %s, but %s was built with CUDA %s.",
        fatinspect_version_text(own).s, need->from->label, fatinspect_version_text(theirs).s);
}

bool fatinspect_judge_framework(struct diagnosis *diagnosis, const struct need *need)
{
    struct finding_details details = fatinspect_unmet(need, "wrong-library");
    details.symptoms = LIBRARY_SYMPTOMS;
    details.cause = CAUSE_OTHER_FRAMEWORK;
    details.remedy = DIAGNOSIS_TEXT(diagnosis, "%s Another driver or CUDA toolkit will not help.",
                                    fatinspect_step_to_match(diagnosis, need->package).s);
    if (!need->lacks)
        return check_cuda_major(diagnosis, need, details);
    details.is_named = error_mentions(diagnosis, need->lacks);
    if (!details.is_named && diagnosis->told.wanted_count)
        details.symptoms = SYMPTOM_WRONG_LIBRARY;
    if (!need->from->row_has_code && has_gpu_code(need->user))
        return fatinspect_report_cpu_framework(diagnosis, need, details);
    const char *abi = other_string_abi(diagnosis, need);
    if (abi)
        return fatinspect_diagnosis_say_it(
            diagnosis, details,
            "was built for the %s C++ string ABI (_GLIBCXX_USE_CXX11_ABI=%d), but %s uses the "
            "other ABI, and so lacks %.200s.",
            abi, equal(abi, "new"), need->from->label, need->lacks);
    return fatinspect_diagnosis_say_it(
        diagnosis, details,
        "was built for a different version of %s. The installed version, %s, lacks %.200s.",
        need->name, need->from->version, need->lacks);
}
