#include "core/verdict/relink.h"

#include "core/index/image_symbols.h"
#include "core/target/cuda_error.h"

#include <stdlib.h>

/* What keeps any code of the file from running, whichever image is chosen. */
#define PROGRAM_BLOCKERS                                                                           \
    (BLOCKER(DRIVER_PREDATES_GPU) | BLOCKER(DRIVER_DROPPED_GPU) | BLOCKER(TOOLKIT_TOO_NEW) |       \
     HOST_BLOCKERS)

/* The name comes first, so these can be ordered as strings are. */
struct definition {
    const char *name;
    uint32_t symbol;
};

/* One run of the driver's linker. */
struct linker {
    struct link_question question;
    bool with_open_inputs; /* those that may belong to another link take part too */
    fatinspect_answer module;
    fatinspect_answer first_failure; /* of an input; the driver stops there */
    reason_set blockers;
    bool any_left_out, any_taken, any_debug;
    bool any_ignored;            /* an input is left out only because of CUDA_FORCE_PTX_JIT */
    struct symbol_table symbols; /* of all images that are taken; the names are borrowed */
    ARRAY(struct definition) definitions;
};

fatinspect_answer fatinspect_link_choose(struct link_question question,
                                         const fatinspect_fatbin *fatbin)
{
    fatinspect_answer answer =
        fatinspect_choose((struct question){fatbin, question.device, .without = question.without});
    if (answer.blockers &
        BLOCKER(NEEDS_LINKING)) { /* nvlink compiles LTO-IR; the driver does not */
        answer.blockers &= ~BLOCKER(NEEDS_LINKING);
        fatinspect_answer_block(&answer, BLOCKER(LTO_ONLY));
    }
    return answer;
}

bool fatinspect_nvlink_takes(const fatinspect_fatbin *input, struct target linked, bool with_lto)
{
    for (size_t i = 0; i < input->image_count; i++) {
        struct target target = input->images[i].target;
        bool is_code = target.kind == FATINSPECT_KIND_CUBIN || target.kind == FATINSPECT_KIND_PTX;
        if (target.kind == FATINSPECT_KIND_LTO_IR && with_lto && target.arch <= linked.arch)
            return true;
        if (is_code && (!target.suffix || target.suffix == linked.suffix) &&
            fatinspect_target_fit(target, linked.arch, 0) == FIT_YES)
            return true;
    }
    return false;
}

static bool takes_part(const struct linker *linker, const struct link_input *input)
{
    return linker->with_open_inputs || link_is_known(input);
}

static bool add_symbols(struct linker *linker, const struct symbol_table *table, bool is_debug,
                        fatinspect_error **error)
{
    struct symbol_table *all = &linker->symbols;
    uint32_t first = (uint32_t)all->symbols.count;
    if (!range_fits(first, table->symbols.count, UINT32_MAX))
        return allocated(NULL, error);
    FOR_EACH (item, table->symbols) {
        struct device_symbol symbol = *item;
        struct definition definition = {symbol.name, (uint32_t)all->symbols.count};
        symbol.is_always_linked |= is_debug;
        if (!PUSH(all->symbols, symbol, error) ||
            (serves_other_images(&symbol) && !PUSH(linker->definitions, definition, error)))
            return false;
    }
    FOR_EACH (item, table->references)
        if (!PUSH(all->references, ((struct reference){first + item->user, first + item->used}),
                  error))
            return false;
    all->may_hide_addresses |= table->may_hide_addresses;
    linker->any_debug |= is_debug;
    return true;
}

/* Reads the symbols of the chosen image, and corrects `answer` by what the image really holds. */
static bool read_input(struct linker *linker, fatinspect_answer *answer, fatinspect_error **error)
{
    const fatinspect_image *image = answer->image;
    if (!fatinspect_image_is_readable(image))
        return true;
    const struct image_symbols *symbols = fatinspect_image_symbols(image, error);
    if (!symbols)
        return false;
    struct question question = {answer->fatbin, answer->device,
                                .without = linker->question.without};
    *answer = fatinspect_choose_inspected(
        question, image,
        (struct inspection){&symbols->code, symbols->damage, symbols->zstd_failed});
    return add_symbols(linker, &symbols->table, image->flags & FLAG_DEBUG, error);
}

static void take_input(struct linker *linker, fatinspect_answer answer)
{
    fatinspect_answer *module = &linker->module;
    /* A driver runs cubins from a later release of its major version, but does not link them. */
    if (answer.image->target.kind == FATINSPECT_KIND_CUBIN)
        fatinspect_answer_require(&answer, answer.toolkit, BLOCKER(LINK_TOO_NEW));
    module->oldest_driver = MAX(module->oldest_driver, answer.oldest_driver);
    module->ptx_version = MAX(module->ptx_version, answer.ptx_version);
    module->toolkit = MAX(module->toolkit, answer.toolkit);
    module->jit_size += answer.jit_size;
    linker->blockers |= answer.blockers;
    if (answer.verdict == FATINSPECT_VERDICT_NONE && !linker->first_failure.blockers)
        linker->first_failure = answer;
}

/*
 * Joins each undefined symbol to its definition, and blocks the link if one that it keeps has none.
 */
static bool resolve_symbols(struct linker *linker, fatinspect_error **error)
{
    struct symbol_table *all = &linker->symbols;
    SORT(linker->definitions, fatinspect_compare_strings);
    for (uint32_t i = 0; linker->definitions.count && i < all->symbols.count; i++) {
        struct device_symbol *symbol = &all->symbols.items[i];
        const struct definition *found =
            symbol->scope == SCOPE_UNDEFINED
                ? bsearch(&symbol->name, linker->definitions.items, linker->definitions.count,
                          sizeof *found, fatinspect_compare_strings)
                : NULL;
        if (found && !PUSH(all->references, ((struct reference){i, found->symbol}), error))
            return false;
        symbol->scope = found ? SCOPE_LOCAL : symbol->scope;
    }
    const struct device_symbol **undefined = fatinspect_symbols_find_undefined(all, error);
    if (!undefined)
        return false;
    bool any_undefined = false;
    for (size_t i = 0; i < all->symbols.count && !linker->module.undefined_symbol; i++) {
        any_undefined |= undefined[i] != NULL;
        if (undefined[i] && all->symbols.items[i].is_always_linked)
            linker->module.undefined_symbol = undefined[i]->name;
    }
    free(undefined);
    if (linker->module.undefined_symbol)
        linker->blockers |= BLOCKER(LINK_INCOMPLETE);
    else if (any_undefined && (all->may_hide_addresses || linker->any_debug))
        linker->blockers |= BLOCKER(LINK_UNSETTLED);
    return true;
}

/* Whether nvlink has shown, by making one image of them all, that the inputs lack no symbol. */
static bool was_linked_whole(const struct device_link *link)
{
    for (size_t i = 0; i < MIN(link->linked->image_count, (size_t)MOST_SIBLINGS); i++) {
        bool takes_all = true;
        FOR_EACH (input, link->inputs)
            takes_all &=
                fatinspect_nvlink_takes((*input)->fatbin, link->linked->images[i].target, false);
        if (takes_all)
            return true;
    }
    return false;
}

static bool take_inputs(struct linker *linker, fatinspect_error **error)
{
    const struct device_link *link = linker->question.link;
    FOR_EACH (input, link->inputs) {
        if (!takes_part(linker, *input))
            continue;
        fatinspect_answer answer = fatinspect_link_choose(linker->question, (*input)->fatbin);
        linker->any_left_out |= !answer.image;
        linker->any_taken |= answer.image && !(*input)->is_device_runtime;
        linker->any_ignored |= !answer.image && (answer.blockers & BLOCKER(CUBINS_IGNORED));
        linker->blockers |= answer.blockers & DOUBTS;
    }
    bool needs_symbols = linker->any_taken &&
                         (linker->any_left_out || linker->question.deep || !was_linked_whole(link));
    FOR_EACH (input, link->inputs) {
        fatinspect_answer answer = fatinspect_link_choose(linker->question, (*input)->fatbin);
        if (!takes_part(linker, *input) || !answer.image)
            continue;
        if (needs_symbols && !read_input(linker, &answer, error))
            return false;
        take_input(linker, answer);
    }
    bool all_read = !(linker->blockers & (DOUBTS | BLOCKER(IMAGE_DAMAGED)));
    return !needs_symbols || !all_read || resolve_symbols(linker, error);
}

static void conclude(struct linker *linker, const fatinspect_answer *linked)
{
    fatinspect_answer *module = &linker->module;
    reason_set blockers = linker->blockers | (linked->blockers & PROGRAM_BLOCKERS);
    module->verdict = FATINSPECT_VERDICT_JIT;
    module->reason = linked->blockers & BLOCKER(CUBINS_IGNORED) ? FATINSPECT_REASON_JIT_FORCED
                                                                : FATINSPECT_REASON_RELINKED;
    if (!linker->any_taken && !(blockers & DOUBTS))
        blockers |= linked->blockers;
    if (linker->any_ignored && (blockers & BLOCKER(LINK_INCOMPLETE)))
        blockers |= BLOCKER(CUBINS_IGNORED);
    fatinspect_answer_block(module, blockers);
    if (linker->first_failure.blockers && !(blockers & PROGRAM_BLOCKERS)) {
        module->reason = linker->first_failure.reason;
        module->cuda_error = linker->first_failure.cuda_error;
    }
    if (!linker->any_taken)
        module->oldest_driver = 0;
    module->driver_helps = linker->any_taken && fatinspect_newer_driver_lifts(module);
}

static bool link_again(struct linker *linker, const fatinspect_answer *linked,
                       fatinspect_error **error)
{
    linker->module = (fatinspect_answer){linked->device, linked->fatbin, .toolkit = linked->toolkit,
                                         .links_again = true};
    bool ok = take_inputs(linker, error);
    conclude(linker, linked);
    fatinspect_symbols_release(&linker->symbols);
    free(linker->definitions.items);
    return ok;
}

static bool has_open_inputs(const struct device_link *link)
{
    FOR_EACH (input, link->inputs)
        if (!link_is_known(*input))
            return true;
    return false;
}

static fatinspect_answer unsettled(const fatinspect_answer *linked)
{
    fatinspect_answer answer = {linked->device, linked->fatbin, .toolkit = linked->toolkit,
                                .links_again = true};
    fatinspect_answer_block(&answer,
                            (linked->blockers & PROGRAM_BLOCKERS) | BLOCKER(LINK_UNSETTLED));
    return answer;
}

bool fatinspect_link_judge(struct link_question question, struct link_outcome *outcome,
                           fatinspect_error **error)
{
    const struct device_link *link = question.link;
    fatinspect_answer linked = fatinspect_link_choose(question, link->linked);
    *outcome = (struct link_outcome){linked.image ? USES_LINKED_IMAGE : LOADS_NOTHING, linked};
    if (linked.image || (!link->inputs.count && !link->has_unseen_inputs))
        return true;
    if (link->has_unseen_inputs) {
        outcome->module = unsettled(&linked);
        return true;
    }

    struct linker known = {question};
    struct linker possible = {question, .with_open_inputs = true};
    if (!link_again(&known, &linked, error))
        return false;
    /* If the driver may take a linked image after all, only "it runs either way" is certain. */
    if ((linked.blockers & DOUBTS) && (!runs(known.module.verdict) || known.any_left_out))
        return true;
    outcome->module = known.module;
    if (has_open_inputs(link)) {
        if (!link_again(&possible, &linked, error))
            return false;
        bool stays_empty = !known.any_taken && possible.module.cuda_error == CUDA_OK &&
                           known.module.cuda_error == CUDA_NOT_FOUND;
        if (possible.module.cuda_error != known.module.cuda_error && !stays_empty)
            outcome->module = unsettled(&linked);
    }
    outcome->use = runs(outcome->module.verdict) ? LINKS_AGAIN : LOADS_NOTHING;
    return true;
}
