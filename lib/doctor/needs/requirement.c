#include "doctor/needs/requirement.h"

#include "core/base/array.h"
#include "core/base/path.h"

#include <strings.h>

enum {
    PART = 1000 /* a version a.b.c is the number (a * PART + b) * PART + c */
};

/* What a version of the host can be, as far as we know it. */
struct range {
    uint64_t least, most;
};

static uint64_t number_of(uint64_t a, uint64_t b, uint64_t c)
{
    return (a * PART + MIN(b, PART - 1U)) * PART + MIN(c, PART - 1U);
}

static uint64_t number_of_cuda(unsigned cuda)
{
    return number_of(cuda / 1000, cuda % 1000 / 10, 0);
}

static bool range_of(const char *key, const struct gpu_host *host, struct range *range)
{
    struct driver driver = host->driver;
    unsigned branch = fatinspect_driver_branch(driver.cuda);
    if (!strcasecmp(key, "cuda"))
        *range = (struct range){number_of_cuda(driver.cuda),
                                number_of_cuda(MAX(driver.cuda, driver.at_most))};
    else if (!strcasecmp(key, "arch"))
        range->least = range->most = number_of(host->arch / 10, host->arch % 10, 0);
    else if (strcasecmp(key, "driver"))
        return false;
    else if (driver.number)
        range->least = range->most = driver.number;
    else
        *range =
            (struct range){number_of(branch, 0, 0),
                           branch && !driver.at_most ? number_of(branch, PART, PART) : UINT64_MAX};
    return true;
}

/* `order` is that of the host's value to the condition's. */
static bool satisfies(const char *sign, int order)
{
    if (*sign == '!')
        return order != 0;
    return strchr(sign, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL;
}

static enum truth condition_holds(const char *condition, const struct gpu_host *host)
{
    int key_length = (int)strcspn(condition, "<>=!");
    int sign_length = (int)strspn(condition + key_length, "<>=!");
    const char *value = condition + key_length + sign_length;
    struct words key = fatinspect_words("%.*s", key_length, condition);
    struct words sign = fatinspect_words("%.*s", sign_length, condition + key_length);
    if (!*value || !strstr(" = != < <= > >= ", fatinspect_words(" %s ", sign.s).s))
        return IS_MALFORMED;
    if (!strcasecmp(key.s, "brand"))
        return strpbrk(sign.s, "<>")                               ? IS_MALFORMED
               : satisfies(sign.s, strcasecmp(host->brand, value)) ? HOLDS
                                                                   : DOES_NOT_HOLD;
    struct range range;
    unsigned parts[3] = {0};
    if (value[strspn(value, "0123456789.")] || !fatinspect_read_dotted(&value, parts, 3) ||
        !range_of(key.s, host, &range))
        return IS_MALFORMED;
    uint64_t asked = number_of(parts[0], parts[1], parts[2]);
    bool can_hold = false;
    bool can_fail = false;
    for (int order = ORDER(range.least, asked); order <= ORDER(range.most, asked); order++)
        *(satisfies(sign.s, order) ? &can_hold : &can_fail) = true;
    return !can_hold ? DOES_NOT_HOLD : can_fail ? MAY_HOLD : HOLDS;
}

/* As the runtime does, it stops at the first condition or alternative that decides. */
enum truth fatinspect_requirement_holds(const char *requirement, const struct gpu_host *host)
{
    enum truth any = requirement[strspn(requirement, " ")] ? DOES_NOT_HOLD : HOLDS;
    for (struct path choice; any != HOLDS && fatinspect_path_next(&requirement, " ", &choice);) {
        const char *rest = choice.s;
        enum truth all = *rest ? HOLDS : DOES_NOT_HOLD;
        for (struct path one; all > DOES_NOT_HOLD && fatinspect_path_next(&rest, ",", &one);) {
            enum truth truth = *one.s ? condition_holds(one.s, host) : HOLDS;
            all = MIN(all, truth);
        }
        if (all == IS_MALFORMED)
            return IS_MALFORMED;
        any = MAX(any, all);
    }
    return any;
}
