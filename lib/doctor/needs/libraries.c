/* Checks that the loader finds the right copy of each library that is needed. */
#include "doctor/explain/remedies.h"

/* A framework is imported first, and the loader reuses what that has brought in. */
static bool is_loaded_before(const struct diagnosis *diagnosis, const struct need *need)
{
    FOR_EACH_NEED (other, diagnosis, NEEDS_LIBRARY)
        if (need->basis != BY_RUN && other->provider == need->bundled && other->package &&
            other->user == other->package->main &&
            (is_framework(other->package) || other->package == need->package))
            return true;
    return false;
}

static struct finding_details wrong_copy(const struct diagnosis *diagnosis, const struct need *need,
                                         const char *code)
{
    struct finding_details details = fatinspect_unmet(need, code);
    details.symptoms = SYMPTOM_WRONG_LIBRARY;
    details.cause = CAUSE_WRONG_LIBRARY;
    details.is_named =
        need->lacks &&
        (*diagnosis->told.symbol ? equal(need->lacks, diagnosis->told.symbol)
                                 : error_mentions(diagnosis, base_name(need->user->path)));
    return details;
}

static bool report_shadowed(struct diagnosis *diagnosis, const struct need *need)
{
    struct release found = fatinspect_release_of(diagnosis, need->provider);
    struct release meant = fatinspect_release_of(diagnosis, need->bundled);
    bool known = *found.text.s && *meant.text.s;
    int order = found.parts[0] != meant.parts[0] ? ORDER(found.parts[0], meant.parts[0])
                                                 : ORDER(found.parts[1], meant.parts[1]);
    /* The same or a later minor version serves as well. */
    bool serves =
        !need->lacks &&
        (known ? order >= 0 : need->provider->status.st_size == need->bundled->status.st_size);
    bool is_harmless = serves || is_loaded_before(diagnosis, need);
    struct words lack =
        fatinspect_words(" The loaded copy lacks %.200s.", need->lacks ? need->lacks : "");
    struct finding_details details = wrong_copy(diagnosis, need, "shadowed");
    details.severity =
        need->lacks && !is_harmless ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_WARNING;
    details.remedy = DIAGNOSIS_TEXT(diagnosis, "%s Reinstalling the package will not help.",
                                    fatinspect_step_past_copy(diagnosis, need).s);
    details.headline =
        DIAGNOSIS_TEXT(diagnosis, "%s loads %s%s through %s, instead of its own copy.",
                       owner_label(need->user), title_of(need->name), found.text.s, need->through);
    details.cause_subject = need->entry ? need->entry : need->provider->path;
    details.only_if_cause |= is_harmless;
    details.is_seen &= !is_harmless;
    if (is_harmless && !fatinspect_error_is_about(&diagnosis->told, need->name))
        details.symptoms = 0;
    details.error_if_cause =
        !is_harmless && fatinspect_error_is_about(&diagnosis->told, need->name);
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "Through %s it loads %s%s from %s, instead of the %s%s%s in %s.%s",
        need->through, title_of(need->name), found.text.s, need->provider->shown,
        known && order < 0 ? "newer" : "bundled", *meant.text.s ? "" : " copy", meant.text.s,
        need->bundled->shown, need->lacks ? lack.s : "");
}

/* Some symbols end in the release that brought them, as __nvJitLinkCreate_12_4 does. */
static struct label release_in_symbol(const char *symbol)
{
    struct label release = {""};
    const char *digits = strpbrk(symbol, "0123456789");
    unsigned major;
    unsigned minor;
    if (digits && digits > symbol && digits[-1] == '_' &&
        fatinspect_read_dotted(&digits, &major, 1) && *digits++ == '_' &&
        fatinspect_read_dotted(&digits, &minor, 1) && !*digits) {
        struct text text = text_in(release.s, sizeof release.s);
        fatinspect_text_add(&text, "%u.%u", major, minor);
    }
    return release;
}

static struct words advice_on_lacking(const struct diagnosis *diagnosis, const struct need *need)
{
    const struct package *provider = need->provider->package;
    struct words restore = fatinspect_step_to_restore(diagnosis, provider);
    struct label release = release_in_symbol(need->lacks);
    if (!*restore.s)
        restore = fatinspect_step_to_restore(diagnosis, need->package);
    if (*restore.s)
        return restore;
    if (provider && !is_framework(provider) && provider != need->package)
        return *release.s
                   ? fatinspect_words("Run %s.", fatinspect_install_command(
                                                     diagnosis, provider, "", provider->name,
                                                     fatinspect_words(">=%s", release.s).s)
                                                     .s)
                   : fatinspect_words("Run %s.", fatinspect_upgrade_command(diagnosis, provider).s);
    if (need->entry)
        return fatinspect_step_past_copy(diagnosis, need);
    return fatinspect_words("Install %s%s%s%s%s, or an older release of %s.",
                            *release.s ? "" : "a newer release of ", title_of(need->name),
                            *release.s ? " " : "", release.s, *release.s ? " or later" : "",
                            owner_name(need->user));
}

static bool report_lacking(struct diagnosis *diagnosis, const struct need *need)
{
    const struct binary *found = need->provider;
    struct finding_details details = wrong_copy(diagnosis, need, "wrong-library");
    details.remedy = DIAGNOSIS_TEXT(diagnosis, "%s A newer driver will not help.",
                                    advice_on_lacking(diagnosis, need).s);
    details.only_if_cause |= is_optional_module(need->user);
    struct label release = fatinspect_release_of(diagnosis, found).text;
    return fatinspect_diagnosis_say_it(
        diagnosis, details, "needs a newer %s than the%s in %s, which lacks %.200s.",
        fatinspect_runtime_version(need->name) ? "CUDA runtime" : title_of(need->name),
        *release.s ? release.s : " one", found->package ? found->package->name : found->shown,
        need->lacks);
}

static bool is_of_another_release(const struct diagnosis *diagnosis, const struct need *need)
{
    const struct known_library *library = fatinspect_library_named(need->name);
    if (!library || !need->user->file || library != fatinspect_nvidia_library(need->user->file))
        return false;
    struct release own = fatinspect_release_of(diagnosis, need->user);
    struct release part = fatinspect_release_of(diagnosis, need->provider);
    return *own.text.s && *part.text.s && own.parts[0] == part.parts[0] &&
           own.parts[1] != part.parts[1];
}

static bool report_other_release(struct diagnosis *diagnosis, const struct need *need)
{
    struct finding_details details = wrong_copy(diagnosis, need, "mixed-releases");
    struct label own = fatinspect_release_of(diagnosis, need->user).text;
    struct label other = fatinspect_release_of(diagnosis, need->provider).text;
    const char *title = title_of(need->name);
    struct words step = fatinspect_words(
        "Remove the %s%s in %s, or remove that folder from the loader's search path.", title,
        other.s, fatinspect_path_folder(need->provider->shown).s);
    if (!need->bundled && need->package &&
        *fatinspect_text_after(diagnosis->root, need->user->indexed->owner->record,
                               stem_key(need->name).s)
             .s)
        step = fatinspect_words("Run %s, because that package's own copy is missing.",
                                fatinspect_reinstall_command(diagnosis, need->package).s);
    else if (need->entry)
        step = fatinspect_step_past_copy(diagnosis, need);
    details.remedy = DIAGNOSIS_TEXT(
        diagnosis, "%s All files of %s must come from the same release.", step.s, title);
    details.only_if_cause = false;
    details.severity = need->lacks ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_WARNING;
    details.cause_subject = need->entry ? need->entry : title;
    details.is_named |= fatinspect_error_is_about(&diagnosis->told, need->name);
    const char *message = DIAGNOSIS_TEXT(
        diagnosis, "%s%s loads its component %s from %s%s, in %s, through %s.", title, own.s,
        need->name, title, other.s, fatinspect_path_folder(need->provider->shown).s, need->through);
    details.headline = message;
    return message && fatinspect_diagnosis_add_finding(diagnosis, details, "%s", message);
}

static bool check_range(struct diagnosis *diagnosis, const struct need *need)
{
    struct release found = fatinspect_release_of(diagnosis, need->provider);
    const char *pin = fatinspect_pinned_version(need->wanted);
    if (*found.text.s &&
        (pin ? release_of(found.text.s + 1) >= release_of(pin)
             : fatinspect_version_is_in(found.text.s + 1, need->wanted->range) != DOES_NOT_HOLD))
        return true;
    struct finding_details details = wrong_copy(diagnosis, need, "version-mismatch");
    /* If the file's name has no release, only an error about a wrong one can speak against it. */
    if (!*found.text.s && !(diagnosis->told.symptoms & SYMPTOM_WRONG_LIBRARY))
        return true;
    details.symptoms =
        fatinspect_error_is_about(&diagnosis->told, need->name) ? LIBRARY_SYMPTOMS : 0;
    details.remedy =
        DIAGNOSIS_TEXT(diagnosis, "Run %s, or upgrade the %s in %s.",
                       fatinspect_install_command(diagnosis, need->package, "",
                                                  need->wanted->name.s, need->wanted->range)
                           .s,
                       title_of(need->name), fatinspect_path_folder(need->provider->shown).s);
    return fatinspect_diagnosis_say_it(
        diagnosis, details, "requires %s %s, but loads%s through %s.", title_of(need->name),
        need->wanted->range, *found.text.s ? found.text.s : " the system's copy", need->through);
}

static bool note_library(struct diagnosis *diagnosis, const struct need *need)
{
    struct binary *library = need->provider;
    if (library->is_noted || (diagnosis->run && !library->is_loaded))
        return true;
    library->is_noted = true;
    struct words note = fatinspect_words("%s, through %s", need->name, need->through);
    return fatinspect_diagnosis_add_fact(
        diagnosis, (fatinspect_fact){FATINSPECT_TOPIC_LIBRARY, library->shown,
                                     library->package ? library->package->label : NULL, note.s});
}

bool fatinspect_judge_library(struct diagnosis *diagnosis, const struct need *need)
{
    if (!need->provider)
        return fatinspect_report_missing(diagnosis, need);
    if (!note_library(diagnosis, need))
        return false;
    if (need->wanted)
        return check_range(diagnosis, need);
    if (!need->user)
        return true;
    /* Of a part that is out of place and one that is installed, the second tells the story. */
    if (is_of_another_release(diagnosis, need))
        return (!need->user->installed && need->provider->installed) ||
               report_other_release(diagnosis, need);
    /* A path to the system's toolkit that a build left behind promises no particular copy. */
    bool is_bundled = need->bundled && (need->bundled->package || need->bundled->installed);
    if (is_bundled && need->bundled != need->provider && !need->provider->deleted)
        return report_shadowed(diagnosis, need);
    return !need->lacks || report_lacking(diagnosis, need);
}
