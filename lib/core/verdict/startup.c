#include "core/verdict/startup.h"

#include "core/index/image_symbols.h"
#include "core/target/cuda_error.h"

bool fatinspect_startup_can_fail(const fatinspect_file *file, bool *can_fail,
                                 fatinspect_error **error)
{
    unsigned toolkit = 0;
    bool is_exact = true;
    bool ok = !file->layout.has_managed_variables || is_object(file) ||
              fatinspect_file_quick_toolkit(file, &toolkit, &is_exact, error);
    if (ok && !is_exact && toolkit < VERSION(13, 0))
        ok = fatinspect_file_toolkit(file, &toolkit, error);
    *can_fail = toolkit >= VERSION(13, 0);
    return ok;
}

/* Leaves `*has_managed` true if it was. */
static bool note_managed(const fatinspect_fatbin *fatbin, bool *has_managed,
                         fatinspect_error **error)
{
    const struct image_symbols *symbols = NULL;
    if (!*has_managed && !fatinspect_fatbin_symbols(fatbin, &symbols, error))
        return false;
    if (symbols)
        FOR_EACH (symbol, symbols->table.symbols)
            *has_managed |= symbol->is_managed;
    return true;
}

static bool may_stop_runtime(const fatinspect_answer *answer)
{
    return answer->fatbin->role == FATINSPECT_ROLE_REGISTERED &&
           (answer->cuda_error == CUDA_UNSUPPORTED_PTX_VERSION ||
            answer->cuda_error == CUDA_JIT_DISABLED || answer->cuda_error == CUDA_INVALID_SOURCE ||
            answer->reason == FATINSPECT_REASON_LINK_UNSETTLED);
}

bool fatinspect_startup_consider(fatinspect_answer *startup, const struct device_links *links,
                                 fatinspect_answer answer, fatinspect_error **error)
{
    if (!may_stop_runtime(&answer))
        return true;
    const struct device_link *link = place_of_fatbin(links, answer.fatbin).output_of;
    bool has_managed = false;
    bool may_have_managed = false;
    bool ok = note_managed(answer.fatbin, &has_managed, error);
    for (size_t i = 0; ok && link && i < link->inputs.count; i++) {
        const struct link_input *input = link->inputs.items[i];
        ok = note_managed(input->fatbin, link_is_known(input) ? &has_managed : &may_have_managed,
                          error);
    }
    if (has_managed || may_have_managed)
        *startup = answer;
    if (!has_managed && may_have_managed)
        startup->verdict = FATINSPECT_VERDICT_UNKNOWN;
    return ok;
}

void fatinspect_startup_apply(const fatinspect_answer *startup, const struct device_links *links,
                              fatinspect_answer *answer)
{
    if (!startup->fatbin || answer->fatbin == startup->fatbin)
        return;
    const struct device_link *link = fatinspect_link_of(links, answer->fatbin);
    if (link && link->linked == startup->fatbin)
        return;
    if (startup->verdict == FATINSPECT_VERDICT_UNKNOWN) {
        if (runs(answer->verdict))
            fatinspect_answer_block(answer, BLOCKER(LINK_UNSETTLED));
        answer->cuda_error = CUDA_NOT_KNOWN;
        return;
    }
    answer->driver_helps = startup->driver_helps && (runs(answer->verdict) || answer->driver_helps);
    if (answer->oldest_driver)
        answer->oldest_driver = MAX(answer->oldest_driver, startup->oldest_driver);
    fatinspect_answer_block(answer, BLOCKER(STARTUP_FAILS));
    if (answer->reason == FATINSPECT_REASON_STARTUP_FAILS)
        answer->cuda_error = startup->cuda_error;
}
