/* fatinspect_precompile(): plans all files and does a dry run, then compiles and writes them. */
#include "core/base/options.h"
#include "rewrite/binary.h"
#include "rewrite/precompile/task.h"
#include "rewrite/run.h"

#include <stdlib.h>

enum {
    PTX_PER_PACKED_BYTE = 3 /* for a guess at the size of a cubin */
};

/* ---- Selecting ---- */

static void tell_of_other_ptx(const fatinspect_answer *answer, struct text *left)
{
    uint64_t embedded = 0;
    bool is_for_linker = false;
    FOR_EACH (fatbin, answer->whole->file->fatbins) {
        const fatinspect_image *image =
            answer->whole->fatbins[fatinspect_fatbin_index(fatbin)].image;
        if (!image || image->target.kind != FATINSPECT_KIND_PTX || !decides(answer->whole, fatbin))
            continue;
        embedded += fatbin->role == FATINSPECT_ROLE_EMBEDDED || fatbin->bare ? image->size : 0;
        is_for_linker |= fatbin->role == FATINSPECT_ROLE_RELOCATABLE && is_object(fatbin->file);
    }
    if (embedded)
        fatinspect_text_join(
            left, "; ", "%s of PTX still needs JIT on %s, because the program loads it by itself",
            fatinspect_size_text(embedded).s, answer->device->target.s);
    if (is_for_linker && !strstr(left->data, "-rdc"))
        fatinspect_text_join(left, "; ", "its -rdc code can be compiled only in the linked file");
}

static bool look_ahead(const fatinspect_file *file, struct plan *plan,
                       const fatinspect_device *device, struct text *left, fatinspect_error **error)
{
    char why[FATINSPECT_TEXT_SIZE];
    fatinspect_answer *answer;
    if (!fatinspect_forecast(file, NULL, device, &answer, error))
        return false;
    fatinspect_works works = fatinspect_answer_works(answer);
    plan->is_needed |= works != FATINSPECT_WORKS_YES && works != FATINSPECT_WORKS_NOT_NEEDED;
    if (works != FATINSPECT_WORKS_YES)
        tell_of_other_ptx(answer, left);
    if (works < FATINSPECT_WORKS_NOT_NEEDED && plan->units) {
        fatinspect_answer_free(answer);
        if (!fatinspect_forecast(file, plan, device, &answer, error))
            return false;
    }
    if (answer && fatinspect_answer_works(answer) < FATINSPECT_WORKS_NOT_NEEDED) {
        size_t length = strlen(fatinspect_answer_why(answer, why, sizeof why));
        fatinspect_text_join(left, "; ", "it %s on %s. %.*s",
                             fatinspect_answer_works(answer) == FATINSPECT_WORKS_NO
                                 ? "still does not work"
                                 : "may still not work",
                             device->target.s, (int)length - ends_with(why, "."), why);
    }
    fatinspect_answer_free(answer);
    return true;
}

static bool select_images(struct rewrite_job *job, const fatinspect_file *file,
                          struct selection *selection, struct arena *arena,
                          fatinspect_error **error)
{
    char words[FATINSPECT_TEXT_SIZE];
    struct text left = text_in(words, sizeof words);
    struct plan *plan = selection->plan = fatinspect_arena_alloc(arena, 1, sizeof *plan, error);
    memset(selection->keeps, true, file->list.images.count);
    bool ok = plan && fatinspect_plan_units(job, file, plan, &left, arena, error);
    for (size_t i = 0; ok && i < job->device_count; i++)
        ok = look_ahead(file, plan, job->devices[i], &left, error);
    bool is_of_interest = ok && left.length && (plan->is_needed || plan->units);
    return ok && (!is_of_interest || (plan->left = fatinspect_arena_copy(arena, words, error)));
}

/* ---- One binary ---- */

/* The advice must name a compiler that can also make the file's other units for this GPU. */
static bool choose_compiler(struct precompiling *all, struct unit *unit, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    if (fatinspect_compiler_for(&all->compilers, &unit->demand, &unit->compiler, &cause))
        return true;
    struct demand joint = unit->demand;
    FOR_EACH_UNIT (other, unit->plan) {
        if (other->demand.arch != joint.arch)
            continue;
        joint.is_link |= other->demand.is_link;
        joint.least_release = MAX(joint.least_release, other->demand.least_release);
    }
    if (fatinspect_error_code(cause) == FATINSPECT_NOT_COMPILED)
        fatinspect_compiler_for(&all->compilers, &joint, &unit->compiler, error);
    return PASS_ON(error, cause);
}

/* Sets the compiler and the mark, and guesses the size. */
static bool prepare_unit(struct precompiling *all, struct unit *unit, fatinspect_error **error)
{
    if (!choose_compiler(all, unit, error))
        return false;
    struct cubin_entry *entry = &unit->addition.entry;
    FOR_EACH_INGREDIENT (ingredient, unit)
        entry->payload.size += ingredient->image->size;
    entry->payload.stored_size = entry->payload.size / PTX_PER_PACKED_BYTE;
    entry->made_by = fatinspect_arena_printf(
        &all->arena, error, "fatinspect %s with ptxas %s%s%s%s", fatinspect_version(),
        unit->compiler.ptxas->version.s, unit->compiler.nvlink ? " and nvlink " : "",
        unit->compiler.nvlink ? unit->compiler.nvlink->version.s : "",
        is_retargeted(unit) ? RETARGETED_MARK : "");
    return entry->made_by != NULL;
}

static bool take_result(const struct precompiling *all, struct unit *unit, fatinspect_error **error)
{
    const struct task *task = unit->task;
    struct cubin_entry *entry = &unit->addition.entry;
    FOR_EACH_INGREDIENT (ingredient, unit) {
        if (ingredient->task->failure)
            return PASS_ON(error, fatinspect_error_copy(ingredient->task->failure));
        ingredient->is_refused = task->is_refused || ingredient->task->is_refused;
    }
    if (task->failure)
        return PASS_ON(error, fatinspect_error_copy(task->failure));
    if (!task->is_done) /* a dry run */
        return true;
    unit->is_refused = task->is_refused;
    entry->payload = task->result.entry.payload;
    entry->abi = task->result.entry.abi;
    entry->compat = task->result.entry.compat;
    unit->addition.checksum = task->result.checksum;
    unit->addition.source = &all->spooled;
    return true;
}

/* The fatbins that grow move behind all others, and the mark of a slimming must follow them. */
static bool reorder(const fatinspect_file *file, struct selection *selection, struct arena *arena,
                    fatinspect_error **error)
{
    size_t next = 0;
    for (int moves = 0; moves <= 1; moves++)
        FOR_EACH (fatbin, file->fatbins)
            if ((fatbin->role == FATINSPECT_ROLE_REGISTERED) == moves)
                selection->places[fatinspect_fatbin_index(fatbin)] = next++;
    return !file->slim_mark || !file->slim_mark->rows ||
           fatinspect_slim_mark_reorder(&file->source, file->slim_mark, selection->places,
                                        &selection->mark, arena, error);
}

static bool list_additions(struct item *item, struct arena *arena, fatinspect_error **error)
{
    struct selection *selection = &item->selection;
    uint64_t *amounts = item->result->amounts;
    selection->additions =
        fatinspect_arena_alloc(arena, item->file->fatbins.count, sizeof(struct addition *), error);
    if (!selection->additions)
        return false;
    FOR_EACH_UNIT (unit, selection->plan) {
        FOR_EACH_INGREDIENT (ingredient, unit) {
            amounts[ingredient->is_refused ? FATINSPECT_AMOUNT_REFUSED
                                           : FATINSPECT_AMOUNT_RETARGETED] +=
                ingredient->is_retargeted;
            if (!ingredient->is_refused && ingredient->image->target.kind == FATINSPECT_KIND_PTX)
                amounts[FATINSPECT_AMOUNT_PTX_SIZE] += ingredient->image->size;
        }
        if (unit->is_refused)
            continue;
        struct addition **end = &selection->additions[fatinspect_fatbin_index(unit->fatbin)];
        while (*end)
            end = &(*end)->next;
        unit->addition.next = NULL;
        *end = &unit->addition;
        amounts[FATINSPECT_AMOUNT_CUBINS]++;
        item->result->needed_driver = MAX(item->result->needed_driver,
                                          fatinspect_toolkit_floor(unit->compiler.ptxas->release));
    }
    return reorder(item->file, selection, arena, error);
}

/* Such as "38 cubins for sm_90, from 130.7 MB of PTX, by ptxas 13.0.88". */
static void describe(const struct item *item, struct text *text)
{
    const uint64_t *amounts = item->result->amounts;
    uint64_t size = amounts[FATINSPECT_AMOUNT_PTX_SIZE];
    struct target_set targets = {0};
    struct words compilers;
    struct text versions = text_in(compilers.s, sizeof compilers.s);
    FOR_EACH_UNIT (unit, item->selection.plan) {
        if (unit->is_refused)
            continue;
        fatinspect_target_set_add(&targets, unit->addition.entry.target);
        if (!strstr(compilers.s, unit->compiler.ptxas->version.s))
            fatinspect_text_join(&versions, " and ", "%s", unit->compiler.ptxas->version.s);
    }
    for (size_t i = 0; i < targets.count; i++)
        fatinspect_text_add(
            text, "%s%s, ",
            i ? ""
              : fatinspect_words(
                    "%s for ", fatinspect_count_text(amounts[FATINSPECT_AMOUNT_CUBINS], "cubin").s)
                    .s,
            fatinspect_target_text(targets.items[i]).s);
    if (targets.count)
        fatinspect_text_add(text, "%s, by %s %s",
                            size
                                ? fatinspect_words("from %s of PTX", fatinspect_size_text(size).s).s
                                : "from separately compiled cubins",
                            size ? "ptxas" : "nvlink", compilers.s);
    if (amounts[FATINSPECT_AMOUNT_REFUSED])
        fatinspect_text_join(
            text, "; ", "ptxas refused to retarget %s",
            fatinspect_count_text(amounts[FATINSPECT_AMOUNT_REFUSED], "PTX image").s);
}

static bool add_cubins(struct workshop *shop, struct item *item, struct patchwork *bytes,
                       fatinspect_error **error)
{
    struct precompiling *all = shop->job->precompiling;
    struct plan *plan = item->selection.plan;
    fatinspect_slimmed *result = item->result;
    FOR_EACH_UNIT (unit, plan) {
        fatinspect_error *cause = NULL;
        if (unit->task ? take_result(all, unit, &cause)
                       : unit->addition.entry.made_by || prepare_unit(all, unit, &cause))
            continue;
        /* PTX that no kernel needs is no reason to ask for another compiler. */
        if (plan->is_needed || unit->task ||
            fatinspect_error_code(cause) != FATINSPECT_NOT_COMPILED)
            return PASS_ON(error, cause);
        fatinspect_error_free(cause);
        plan->units = NULL;
        return true;
    }
    if (!list_additions(item, &all->arena, error))
        return false;
    if (!result->amounts[FATINSPECT_AMOUNT_CUBINS])
        return true;
    struct new_binary made = {*bytes};
    bool ok =
        fatinspect_make_binary(&(struct making){shop, item->file, &item->selection}, &made, error);
    *bytes = made.bytes;
    result->outcome = FATINSPECT_SLIM_OUTCOME_PRECOMPILED;
    result->new_size = bytes->size;
    result->is_estimate = shop->job->flags & FATINSPECT_SLIM_DRY_RUN;
    return ok;
}

static bool make(struct workshop *shop, struct item *item, struct patchwork *bytes,
                 fatinspect_error **error)
{
    const struct plan *plan = item->selection.plan;
    fatinspect_slimmed *result = item->result;
    char note[2 * FATINSPECT_TEXT_SIZE];
    struct text text = text_in(note, sizeof note);
    if (plan->units && is_closed(shop->job, item->file)) {
        result->outcome = plan->is_needed ? FATINSPECT_SLIM_OUTCOME_CLOSED : result->outcome;
        result->note = plan->is_needed ? CLOSED_NOTE : NULL;
        return true;
    }
    if (plan->units && !add_cubins(shop, item, bytes, error))
        return false;
    describe(item, &text);
    if (plan->left)
        fatinspect_text_join(&text, "; ", "%s", plan->left);
    return !text.length || (result->note = fatinspect_arena_copy(&result->all->arena, note, error));
}

/* ---- The whole ---- */

/* Whether the rehearsal showed that a binary can be written, with all that holds it. */
static bool will_change(const struct item *item)
{
    while (item->parent->parent && is_changed(item->result))
        item = item->parent;
    return is_changed(item->result);
}

static bool note_compiler(struct results *all, const char *name, const struct program *program,
                          fatinspect_error **error)
{
    struct words line = fatinspect_words("%s %s (%s)", name, program->version.s, program->path);
    FOR_EACH (known, all->compilers)
        if (equal(*known, line.s))
            return true;
    const char *copy = fatinspect_arena_copy(&all->arena, line.s, error);
    return copy && PUSH(all->compilers, copy, error);
}

/* Lists the tasks for what the rehearsal has left, and takes its results back. */
static bool list_tasks(struct run *run, struct tasks *tasks, fatinspect_error **error)
{
    struct results *all = run->items.top.result->all;
    ARRAY(struct plan *) plans = {0};
    bool ok = true;
    FOR_EACH (item, run->items.all) {
        if (!(*item)->selection.plan || !will_change(*item))
            continue;
        ok = ok && PUSH(plans, (*item)->selection.plan, error);
        FOR_EACH_UNIT (unit, (*item)->selection.plan)
            ok = ok && note_compiler(all, "ptxas", unit->compiler.ptxas, error) &&
                 (!unit->compiler.nvlink ||
                  note_compiler(all, "nvlink", unit->compiler.nvlink, error));
    }
    FOR_EACH (item, run->items.all) {
        if (!is_changed((*item)->result))
            continue;
        (*item)->result->outcome = FATINSPECT_SLIM_OUTCOME_UNCHANGED;
        fatinspect_slimmed_reset((*item)->result);
    }
    ok = ok && fatinspect_tasks_list(tasks, plans.items, plans.count, error);
    free(plans.items);
    return ok;
}

/* For a run that has written no new file. */
static fatinspect_outcome *forecast(const struct run *run, const fatinspect_device *device,
                                    fatinspect_error **error)
{
    ARRAY(const fatinspect_answer *) answers = {0};
    bool ok = true;
    FOR_EACH (item, run->items.all) {
        fatinspect_answer *answer = NULL;
        if (!ok || !(*item)->file || !(*item)->file->fatbins.count)
            continue;
        ok = fatinspect_forecast((*item)->file, will_change(*item) ? (*item)->selection.plan : NULL,
                                 device, &answer, error) &&
             PUSH(answers, answer, error);
        if (!ok)
            fatinspect_answer_free(answer);
    }
    fatinspect_outcome *outcome =
        ok ? fatinspect_outcome_new(run->scan, answers.items, answers.count, error) : NULL;
    FOR_EACH (answer, answers)
        fatinspect_answer_free((fatinspect_answer *)*answer);
    free(answers.items);
    return outcome;
}

/* What was written is read again, so that the answer is the one that `check` will give. */
static bool judge_result(struct run *run, fatinspect_error **error)
{
    const fatinspect_slimmed *top = run->items.top.result;
    bool any_changed = false;
    FOR_EACH (part, top->parts)
        any_changed |= is_changed(*part);
    bool is_written = any_changed && !(run->job.flags & FATINSPECT_SLIM_DRY_RUN);
    fatinspect_scan *scan = is_written ? fatinspect_run_scan_result(run, error) : NULL;
    bool ok = scan || !is_written;
    for (size_t i = 0; ok && (top->parts.count || !is_candidate(top)) && i < run->job.device_count;
         i++) {
        const fatinspect_device *device = run->job.devices[i];
        fatinspect_outcome *outcome =
            any_changed && !is_written
                ? forecast(run, device, error)
                : fatinspect_scan_outcome(scan ? scan : run->scan, device, FATINSPECT_QUICK, error);
        ok = outcome && PUSH(top->all->outcomes, (fatinspect_outcome){outcome->facts}, error);
        fatinspect_outcome_free(outcome);
    }
    fatinspect_scan_free(scan);
    return ok;
}

/* Slimming may pass over a file. Here the caller counts on the cubins, so that is an error. */
static void fail_for_unsafe_files(const struct run *run)
{
    FOR_EACH (binary, run->items.all) {
        const struct plan *plan = (*binary)->selection.plan;
        const fatinspect_error *error = NULL;
        for (struct item *item = *binary; plan && plan->units && plan->is_needed && item;
             item = item->parent) {
            fatinspect_slimmed *result = item->result;
            if (result->outcome == FATINSPECT_SLIM_OUTCOME_UNSAFE && result->note &&
                !result->own_error)
                (void)REFUSE(&result->own_error, "%s: %s", result->path, result->note);
            error = result->own_error ? result->own_error : error;
            result->error = result->error ? result->error : error;
        }
    }
}

static bool any_failed(const struct run *run)
{
    FOR_EACH (item, run->items.all)
        if ((*item)->result->error && (*item)->selection.plan && (*item)->selection.plan->units &&
            (*item)->selection.plan->units->task)
            return true;
    return false;
}

static bool carry_out(struct run *run, uint64_t *seconds, fatinspect_error **error)
{
    struct results *all = run->items.top.result->all;
    bool is_dry = run->job.flags & FATINSPECT_SLIM_DRY_RUN;
    struct tasks tasks = {&run->job, fatinspect_store_for(run->tree.names.items->path),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = fatinspect_run_rehearse(run, error) && list_tasks(run, &tasks, error) &&
              (is_dry || fatinspect_tasks_run(&tasks, error)) && fatinspect_run_write(run, error);
    *seconds = ok && is_dry ? fatinspect_tasks_seconds(&tasks) : 0;
    if (fatinspect_store_close(&tasks.store, ok && !any_failed(run)) && ok) {
        const char *line = fatinspect_arena_printf(
            &all->arena, error, "the compiled cubins are kept for the next run, in %s",
            tasks.store.path.s);
        ok = line && PUSH(all->warnings, line, error);
    }
    fatinspect_tasks_release(&tasks);
    fail_for_unsafe_files(run);
    return ok && judge_result(run, error);
}

fatinspect_slimmed *fatinspect_precompile(const fatinspect_precompiling *precompiling,
                                          fatinspect_error **error)
{
    static const struct method method = {"precompile", "precompiling", select_images, make,
                                         fatinspect_prove_no_worse};
    fatinspect_precompiling request;
    if (!given(precompiling, error) ||
        !fatinspect_sized_copy(&request, sizeof request, precompiling, "fatinspect_precompiling",
                               error))
        return NULL;
    struct precompiling all = {{request.run, request.run_data, request.ptxas},
                               .spool = EMPTY_SPOOL};
    struct run run = {{&method, &all}};
    fatinspect_slimming common = {sizeof common,  request.flags,   request.path,
                                  request.output, request.devices, request.device_count,
                                  request.options};
    uint64_t seconds = 0;
    bool ok = given(request.run, error) &&
              fatinspect_run_check(&run, &common, FATINSPECT_PRECOMPILE_RETARGET, error) &&
              (request.device_count ||
               FAIL(error, FATINSPECT_INVALID_ARGUMENT, "precompiling needs at least one GPU")) &&
              fatinspect_list_gpus(&all, &common, error) &&
              fatinspect_compilers_start(&all.compilers, error) &&
              fatinspect_run_start(&run, &common, error) && carry_out(&run, &seconds, error);
    fatinspect_slimmed *result = fatinspect_run_end(&run, ok);
    if (result)
        result->amounts[FATINSPECT_AMOUNT_SECONDS] = seconds;
    fatinspect_compilers_release(&all.compilers);
    fatinspect_spool_close(&all.spool);
    fatinspect_arena_release(&all.arena);
    free(all.gpus.items);
    return result;
}
