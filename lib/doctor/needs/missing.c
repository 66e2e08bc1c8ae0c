/* Reports the libraries that the loader cannot find, and says how to get them. */
#include "doctor/explain/remedies.h"
#include "package/grouping.h"

/* An error about some other library is not this one's doing. */
static unsigned symptoms_of_missing(const struct error_text *told, const char *name)
{
    for (size_t i = 0; i < told->wanted_count; i++)
        if (equal(title_of(told->wanted[i].s), title_of(name)))
            return SYMPTOM_MISSING_LIBRARY;
    return told->wanted_count ? 0 : SYMPTOM_MISSING_LIBRARY;
}

/* The CUDA major that the user of a library was built for; 0 if that is not known. */
static unsigned cuda_major_for(const struct need *need, const struct package *package,
                               const struct known_library *library)
{
    if (library->has_cuda_numbers && soname_major(need->name))
        return soname_major(need->name);
    if (need->user && need->user->toolkit)
        return major_of(need->user->toolkit);
    if (package && (package->main || package->runtime))
        return major_of(package->main ? package->main->toolkit : package->runtime);
    package = need->other_major ? need->other_major->package : NULL;
    return package && library->is_extra ? major_of(package->tag.version) : 0;
}

/* Such as "cuDNN 8". For the runtime, "CUDA 11". */
static struct words title_with_major(const char *name)
{
    const char *library = fatinspect_runtime_version(name) ? "CUDA" : title_of(name);
    return soname_major(name) && fatinspect_library_named(name)
               ? fatinspect_words("%s %u", library, soname_major(name))
               : fatinspect_words("%s", library);
}

static void describe_other_major(const struct diagnosis *diagnosis, const struct need *need,
                                 struct text *text)
{
    const struct binary *other = need->other_major;
    struct release release = fatinspect_release_of(diagnosis, other);
    struct words title = title_with_major(base_name(other->path));
    if (other->package)
        SENTENCE(text, "The installed version is %s, from %s.", title.s, other->package->label);
    else
        SENTENCE(text, "The installed version is %s%s, in %s.",
                 *release.text.s ? title_of(need->name) : title.s, release.text.s,
                 fatinspect_path_folder(other->shown).s);
}

/* NULL unless a package asks for the wheel of this library, in any case or in an extra. */
static const struct need *record_for(const struct package *package, const char *name)
{
    const struct known_library *library = fatinspect_library_named(name);
    if (!package || !library)
        return NULL;
    const struct need *found = NULL;
    for (const struct need *it = package->needs; it; it = it->next_of_package)
        if (fatinspect_library_of_wheel(it->name) == library && (!found || *found->wanted->extra.s))
            found = it;
    return found;
}

static bool advise_by_record(const struct diagnosis *diagnosis, const struct need *need,
                             const struct package *package, struct text *text)
{
    const struct need *record = record_for(package, need->name);
    if (!record || !package)
        return false;
    bool is_extra = *record->wanted->extra.s;
    struct words wanted; /* the extras, or the wheels, for all that is missing */
    struct text list = text_in(wanted.s, sizeof wanted.s);
    FOR_EACH_MISSING (other, need) {
        const struct need *its = record_for(package, other->name);
        if (!its || (*its->wanted->extra.s != '\0') != is_extra)
            continue;
        struct words word =
            is_extra ? fatinspect_words("%s", its->wanted->extra.s)
                     : fatinspect_quoted(fatinspect_words("%s%s", its->name, its->wanted->range).s);
        if (!strstr(wanted.s, word.s) && list.length < FATINSPECT_TEXT_SIZE / 2)
            fatinspect_text_join(&list, is_extra ? "," : " ", "%s", word.s);
    }
    if (record->from &&
        fatinspect_version_is_in(record->from->version, record->wanted->range) == HOLDS) {
        if (need->other_major && need->other_major->package == record->from)
            return false;
        SENTENCE(text, "Run %s, because files of that package are missing.",
                 fatinspect_reinstall_command(diagnosis, record->from).s);
    } else if (is_extra) {
        SENTENCE(text, "Run %s.", fatinspect_extra_command(diagnosis, package, wanted.s).s);
    } else {
        SENTENCE(text, "Run `%s install %s`, because %s requires that.",
                 fatinspect_installer_of(diagnosis, package), wanted.s, package->label);
    }
    return true;
}

/* A build for what is installed is no way out if this GPU cannot use that. */
static bool suits_gpus(const struct diagnosis *diagnosis, const struct binary *library)
{
    const struct known_library *known = fatinspect_library_named(base_name(library->path));
    unsigned major = known && known->has_cuda_numbers ? soname_major(base_name(library->path))
                                                      : major_of(library->toolkit);
    return !major || fatinspect_cuda_major_suits(diagnosis, major);
}

static void advise_on_missing(const struct diagnosis *diagnosis, const struct need *need,
                              const struct package *package, struct text *text)
{
    const struct known_library *library = fatinspect_library_named(need->name);
    const struct binary *other = need->other_major;
    if (!library) {
        SENTENCE(text, "Install the package that has %s.", need->name);
        return;
    }
    if (advise_by_record(diagnosis, need, package, text))
        return;
    const struct package *like = package ? package : other ? other->package : NULL;
    struct words command =
        fatinspect_library_command(diagnosis, like, need, cuda_major_for(need, package, library));
    bool is_runtime = fatinspect_runtime_version(need->name);
    bool offers_build = other && package && !need->unfit_major &&
                        !fatinspect_library_of_wheel(package->name) && suits_gpus(diagnosis, other);
    /* An extension must use the runtime of its framework, and so be built for that. */
    bool needs_build =
        offers_build && other->package && other->package->framework && package->links_framework;
    if (needs_build) {
        SENTENCE(text, "%s", fatinspect_step_to_match(diagnosis, package).s);
        return;
    }
    if (*command.s)
        SENTENCE(text, "Run %s%s.", command.s,
                 like && !like->is_wheel
                     ? ""
                     : ". Then run doctor again to see which folders to add to the search path");
    else
        SENTENCE(text, "Install %s%s, and add its folder to %s.",
                 is_runtime ? "the libraries of " : "", title_with_major(need->name).s,
                 fatinspect_is_windows_name(need->name) ? "PATH" : "LD_LIBRARY_PATH");
    if (other && other->package && other->package->pin && strstr(command.s, other->package->name))
        SENTENCE(text, "That replaces the version that %s needs.",
                 other->package->pin->package->label);
    if (offers_build && (library->has_cuda_numbers || library->is_extra))
        SENTENCE(text, "Or install a build of %s for %s %u.", package->product,
                 library->is_extra ? library->name : "CUDA", soname_major(base_name(other->path)));
    else if (offers_build)
        SENTENCE(text, "Or install a build of %s for the CUDA that is installed.",
                 package->product);
    if (!need->unfit_major)
        SENTENCE(text, "A newer driver will not help. A symbolic link to another major version "
                       "will not help either.");
}

/* Python may have loaded it by its path, or a script may have put its folder on the loader's. */
static bool may_be_found(const struct diagnosis *diagnosis, const struct need *need)
{
    if (!need->off_path || !need->user || need->basis == BY_RUN)
        return false;
    return need->loaded_by || diagnosis->may_set_library_path ||
           (diagnosis->knows_variables && fatinspect_python_package_length(need->off_path->path) &&
            !fatinspect_python_package_length(need->user->path) &&
            fatinspect_is_library_name(base_name(need->user->path)));
}

static void describe_off_path(const struct diagnosis *diagnosis, const struct need *need,
                              struct text *text, struct text *advice)
{
    struct path folder = fatinspect_path_folder(need->off_path->path);
    SENTENCE(text, "The library is installed in %s, but the loader does not search that folder.",
             folder.s);
    if (need->loaded_by)
        SENTENCE(text, "So it is found only if %s is imported first.", need->loaded_by->name);
    else if (may_be_found(diagnosis, need))
        SENTENCE(text, "%s",
                 diagnosis->may_set_library_path
                     ? "A script that starts the program may add that folder."
                     : "So it is found only if Python has already loaded it.");
    SENTENCE(advice, "%s Installing it again will not help.",
             fatinspect_step_to_folders_like(diagnosis, need).s);
}

/* Healthy programs ask for libraries that they can do without, and Python's modules link such. */
static bool is_mere_probe(const struct need *need)
{
    const struct known_library *library = fatinspect_library_named(need->name);
    if (!library || library->is_separate || !need->user)
        return !library || library->is_separate;
    if (!need->is_linked)
        return library->is_optional || need->basis != BY_RUN ||
               (library->is_extra && is_optional_module(need->user));
    /* Unless the whole toolkit is of another major. */
    return is_optional_module(need->user) && !fatinspect_runtime_version(need->name) &&
           (!need->other_major || library->is_extra);
}

bool fatinspect_report_missing(struct diagnosis *diagnosis, const struct need *need)
{
    const struct known_library *library = fatinspect_library_named(need->name);
    bool is_vital = !need->is_optional && (!need->is_linked || has_own_code(need->user) ||
                                           fatinspect_runtime_version(need->name));
    if (!library && !need->is_linked && !need->off_path && !need->other_major)
        return true; /* all that we know of it is in the error already */
    /* A request through ctypes or the like seems to come from Python itself. */
    bool is_anonymous =
        !need->user || (!need->is_linked && !need->package && need->basis == BY_RUN);
    const struct package *package =
        is_anonymous ? fatinspect_nearest_package(diagnosis) : need->package;
    char message[FATINSPECT_TEXT_SIZE];
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(message, sizeof message);
    struct text advice = text_in(remedy, sizeof remedy);
    SENTENCE(&text, "%s %s",
             !need->user    ? "The error names"
             : is_anonymous ? "The program asked for"
                            : "needs",
             need->name);
    if (library)
        fatinspect_text_add(&text, " (%s)",
                            fatinspect_runtime_version(need->name)
                                ? "the CUDA runtime"
                                : title_with_major(need->name).s);
    if (need->unfit_major)
        fatinspect_text_add(&text,
                            ", but the loader finds only the copy for CUDA %u in %s, which this "
                            "GPU or driver cannot use.",
                            need->unfit_major, fatinspect_path_folder(need->other_major->shown).s);
    else
        fatinspect_text_add(&text, ", which the loader cannot find.");
    if (need->off_path) {
        describe_off_path(diagnosis, need, &text, &advice);
    } else if (need->other_major && !soname_major(need->name)) {
        SENTENCE(&text, "The library is installed only with a version in its name, as %s.",
                 need->other_major->shown);
        SENTENCE(&advice, "%s", fatinspect_step_to_link(need->other_major->path, need->name).s);
    } else {
        if (need->other_major && !need->unfit_major)
            describe_other_major(diagnosis, need, &text);
        advise_on_missing(diagnosis, need, package, &advice);
    }
    struct finding_details details = fatinspect_unmet(need, "missing-library");
    details.severity = is_vital && !may_be_found(diagnosis, need) ? FATINSPECT_SEVERITY_ERROR
                                                                  : FATINSPECT_SEVERITY_WARNING;
    details.remedy = remedy;
    details.symptoms = symptoms_of_missing(&diagnosis->told, need->name);
    details.symptoms |= need->unfit_major ? SYMPTOM_OLD_DRIVER | SYMPTOM_BAD_IMAGE : 0;
    details.cause = CAUSE_MISSING_LIBRARY;
    details.is_named = fatinspect_error_misses(&diagnosis->told, need->name);
    details.only_if_cause = !is_vital && (need->is_optional || is_mere_probe(need));
    details.is_seen &= !is_mere_probe(need);
    /* One package can fall back to the CPU while another uses the GPU. */
    details.was_met = details.is_seen && need->is_linked && has_own_code(need->user);
    return is_anonymous ? fatinspect_diagnosis_add_finding(diagnosis, details, "%s", message)
                        : fatinspect_diagnosis_say_it(diagnosis, details, "%s", message);
}
