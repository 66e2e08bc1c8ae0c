/* Finds the package that owns each binary, and the wheels that overwrote each other's files. */
#include "doctor/explain/remedies.h"
#include "package/conda_record.h"

#include <errno.h>
#include <stdlib.h>

/* A library that a wheel's RECORD lists. */
struct wheel_file {
    const char *path;
    struct package *package;
    bool size_matches;
};

struct owner_search {
    struct diagnosis *diagnosis;
    ARRAY(struct wheel_file) claims;
};

bool fatinspect_report_unread_record(struct diagnosis *diagnosis, const char *path, int failure)
{
    return !failure || failure == ENOENT || failure == ENOTDIR ||
           fatinspect_diagnosis_unreadable(diagnosis, path, failure);
}

/* A corrupt record costs only a package's name in the findings, so it fails nothing. */
static bool add_package(struct owner_search *search, struct installed_package *it)
{
    struct diagnosis *diagnosis = search->diagnosis;
    struct package *package = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof *package);
    if (!package || !PUSH(diagnosis->packages, package, diagnosis->error) ||
        !fatinspect_report_unread_record(diagnosis, it->record, it->failure))
        return false;
    *package = (struct package){it->name,
                                it->label,
                                it->product,
                                it->version,
                                it->tag,
                                it->is_wheel,
                                it->is_from_uv,
                                it->is_conda_record,
                                fatinspect_known_package(it->name)};
    diagnosis->has_uv |= it->is_from_uv;
    diagnosis->has_pip |= equal(it->name, "pip");
    it->data = package->next_of_product = package;
    for (struct package **other = diagnosis->packages.items;
         package->known->names && *other != package; other++)
        if ((*other)->known == package->known) {
            package->next_of_product = (*other)->next_of_product;
            (*other)->next_of_product = package;
            break;
        }
    if (it->is_conda_record)
        return !it->damage || !fatinspect_can_read_conda_records(NULL) ||
               fatinspect_diagnosis_unchecked(
                   diagnosis, 0, "The list of files in conda-meta/%s: %s.", base_name(it->record),
                   fatinspect_error_message(it->damage));
    FOR_EACH (claim, it->claims) {
        struct wheel_file file = {DIAGNOSIS_TEXT(diagnosis, "%s/%s", it->base, claim->name),
                                  package, claim->size_matches};
        if (!file.path || !PUSH(search->claims, file, diagnosis->error))
            return false;
    }
    return fatinspect_read_needs_of_wheel(diagnosis, it);
}

static int compare_claims(const void *first, const void *second)
{
    const struct wheel_file *a = first;
    const struct wheel_file *b = second;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->package->label, b->package->label);
}

static bool is_for_gpus(const struct package *package)
{
    return package->tag.version || strstr(package->name, "gpu");
}

/* As when onnxruntime is installed after onnxruntime-gpu. */
static bool lost_to_cpu_build(const struct wheel_file *loser, const struct wheel_file *winner)
{
    return is_for_gpus(loser->package) && !is_for_gpus(winner->package) &&
           !is_nvidias_wheel(winner->package) && winner->size_matches && !loser->size_matches;
}

static const char *advice_on_clash(struct diagnosis *diagnosis, const struct package *a,
                                   const struct package *b)
{
    const struct package *needed = a->pin && !b->pin ? a : b;
    struct words next = fatinspect_words("install the one that your framework needs");
    if (!a->pin != !b->pin)
        next = fatinspect_words("%s, which %s needs",
                                fatinspect_install_command(diagnosis, needed, "", needed->name,
                                                           needed->pin->wanted->range)
                                    .s,
                                needed->pin->package->label);
    bool a_suits = fatinspect_cuda_major_suits(diagnosis, major_of(a->tag.version));
    needed = is_for_gpus(a) != is_for_gpus(b) ? (is_for_gpus(a) ? a : b)
             : !a->pin == !b->pin &&
                     a_suits != fatinspect_cuda_major_suits(diagnosis, major_of(b->tag.version))
                 ? (a_suits ? a : b)
                 : NULL;
    if (needed)
        next = fatinspect_install_command(diagnosis, needed, "", needed->name,
                                          fatinspect_words("==%s", needed->version).s);
    return DIAGNOSIS_TEXT(diagnosis,
                          "Remove both with %s, then %s. If you remove only one package, files of "
                          "the other package are deleted too.",
                          fatinspect_uninstall_command(diagnosis, a, b).s, next.s);
}

static bool report_clash(struct diagnosis *diagnosis, const struct wheel_file *a,
                         const struct wheel_file *b)
{
    const struct wheel_file *winner = b->size_matches ? b : a;
    const struct wheel_file *loser = b->size_matches ? a : b;
    if (loser->package->is_overwritten || (loser->package->is_unused && winner->package->is_unused))
        return true;
    loser->package->is_overwritten = true;
    bool is_for_cuda = winner->package->tag.version;
    struct finding_details details = {
        "overwritten",
        is_for_cuda ? FATINSPECT_SEVERITY_WARNING : FATINSPECT_SEVERITY_ERROR,
        .package = loser->package,
        .path = fatinspect_diagnosis_shown(diagnosis, a->path),
        .subject = base_name(a->path),
        .remedy = advice_on_clash(diagnosis, a->package, b->package),
        .symptoms = LIBRARY_SYMPTOMS | SYMPTOM_OLD_DRIVER | SYMPTOM_NO_IMAGE | SYMPTOM_CPU_BUILD,
        .headline = DIAGNOSIS_TEXT(diagnosis, "%s and %s are both installed, and both contain %s.",
                                   a->package->label, b->package->label, base_name(a->path)),
        .cause = CAUSE_OVERWRITTEN,
        .culprit = winner->package,
        .error_if_cause = true,
    };
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "%s, which is for %s%s, installs the same file. %s",
        winner->package->label, is_for_cuda ? "CUDA " : "the CPU",
        is_for_cuda ? fatinspect_cuda_tag_text(winner->package->tag).s : "",
        a->size_matches != b->size_matches ? "Its copy has overwritten the copy of this package."
                                           : "Only one of the two copies is left.");
}

static bool report_clashes(struct owner_search *search)
{
    SORT(search->claims, compare_claims);
    for (size_t i = 1; i < search->claims.count; i++) {
        const struct wheel_file *a = &search->claims.items[i - 1];
        const struct wheel_file *b = &search->claims.items[i];
        unsigned first = a->package->tag.version / 1000;
        unsigned second = b->package->tag.version / 1000;
        bool differ = (first && second && first != second) || lost_to_cpu_build(a, b) ||
                      lost_to_cpu_build(b, a);
        if (differ && equal(a->path, b->path) && !report_clash(search->diagnosis, a, b))
            return false;
    }
    return true;
}

bool fatinspect_find_owners(struct diagnosis *diagnosis)
{
    struct owner_search search = {diagnosis};
    struct package_index *index = &diagnosis->index;
    *index = (struct package_index){diagnosis->root, &diagnosis->options};
    bool ok = true;
    bool has_conda = false;
    FOR_EACH (site, diagnosis->sites)
        ok = ok && fatinspect_index_add_folder(index, *site, diagnosis->error);
    FOR_EACH (binary, diagnosis->binaries) {
        ok = ok && ((*binary)->indexed = fatinspect_index_add_file(
                        index, (*binary)->path, &(*binary)->status, diagnosis->error));
    }
    ok = ok && fatinspect_index_read(index, diagnosis->error);
    FOR_EACH (package, index->packages) {
        ok = ok && add_package(&search, package);
        has_conda |= package->is_conda_record;
    }
    FOR_EACH (binary, diagnosis->binaries)
        if (ok && (*binary)->indexed->owner) {
            (*binary)->package = (*binary)->indexed->owner->data;
            (*binary)->package->has_binaries = true;
            if (!diagnosis->typical_package)
                diagnosis->typical_package = (*binary)->package;
            (*binary)->package->has_loaded |= (*binary)->is_loaded;
        }
    ok = ok && fatinspect_find_releases(diagnosis) && fatinspect_find_origin_of_error(diagnosis);
    if (ok)
        fatinspect_keep_to_what_ran(diagnosis);
    ok = ok && report_clashes(&search);
    free(search.claims.items);
    return ok && (!has_conda || fatinspect_can_read_conda_records(NULL) ||
                  fatinspect_diagnosis_unchecked(
                      diagnosis, 0,
                      "Which conda package owns each file. That needs the Jansson library."));
}
