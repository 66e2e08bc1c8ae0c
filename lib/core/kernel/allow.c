#include "core/kernel/allow.h"

#include <strings.h>

const char *fatinspect_gap_code(const fatinspect_answer *answer)
{
    return is_intended(answer) && answer->reason != FATINSPECT_REASON_NO_KERNELS
               ? SPECIALISED
               : fatinspect_reason_name(answer->reason);
}

static bool means_intended(const char *word)
{
    return !strcasecmp(word, SPECIALISED) || !strcasecmp(word, "specialized") ||
           !strcasecmp(word, "intended");
}

bool fatinspect_spells_code(const char *typed, const char *code)
{
    if (means_intended(code))
        return means_intended(typed);
    for (; *code; typed++, code++)
        if ((*typed == '_' ? '-' : lower(*typed)) != *code)
            return false;
    return !*typed;
}

bool fatinspect_list_has(const char *const *list, const char *word)
{
    for (; list && *list; list++)
        if (fatinspect_spells_code(*list, word))
            return true;
    return false;
}

bool fatinspect_list_names_gap(const fatinspect_answer *file, const fatinspect_answer *part,
                               fatinspect_reason reason, const char *const *list)
{
    bool is_harmless = is_intended(part) || reason == FATINSPECT_REASON_NO_KERNELS;
    bool is_undecided =
        part->intent == FATINSPECT_INTENT_UNDECIDED && part->verdict != FATINSPECT_VERDICT_UNKNOWN;
    return (is_harmless && fatinspect_list_has(list, SPECIALISED)) ||
           (is_undecided && fatinspect_list_has(list, "undecided")) ||
           fatinspect_list_has(list, fatinspect_reason_name(reason)) ||
           fatinspect_list_has(list, fatinspect_verdict_name(file->verdict));
}

bool fatinspect_gap_is_allowed(const fatinspect_answer *file, const fatinspect_answer *part,
                               fatinspect_reason reason, const char *const *allow)
{
    return is_excused(part) || fatinspect_list_names_gap(file, part, reason, allow);
}

bool fatinspect_answer_accepts_gap(const fatinspect_answer *answer, size_t fatbin,
                                   fatinspect_reason reason, const char *const *allow)
{
    const fatinspect_answer *part = fatinspect_answer_fatbin(answer, fatbin);
    return part && fatinspect_reason_name(reason) &&
           (!(answer->whole->roles >> counted_role(part) & 1) ||
            (is_borrowed(part->fatbin) && !answer->whole->counts_borrowed) || is_intended(part) ||
            reason == FATINSPECT_REASON_NO_KERNELS ||
            fatinspect_gap_is_allowed(answer, part, reason, allow));
}
