#include "doctor/needs/need.h"

struct need *fatinspect_add_need(struct diagnosis *diagnosis, struct need need)
{
    struct need *copy = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof need);
    if (!copy || !need.name)
        return NULL;
    *copy = need;
    *(diagnosis->last_need ? &diagnosis->last_need->next : &diagnosis->first_need) = copy;
    diagnosis->last_need = copy;
    if (need.user && !need.package)
        copy->package = need.user->package;
    if (need.user && need.kind == NEEDS_LIBRARY) {
        copy->next_of_user = need.user->needs;
        need.user->needs = copy;
    }
    return copy;
}

/* Needs that share a provider share a cause. */
struct finding_details fatinspect_unmet(const struct need *need, const char *code)
{
    return (struct finding_details){code,
                                    .binary = need->user,
                                    .package = need->package,
                                    .subject = need->name,
                                    .cause_subject = need->provider ? need->provider->path : NULL,
                                    .culprit = need->from       ? need->from
                                               : need->provider ? need->provider->package
                                                                : NULL,
                                    .is_seen = need->basis == BY_RUN,
                                    .only_if_cause = need->is_optional,
                                    .error_if_cause = true};
}
