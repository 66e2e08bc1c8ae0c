#include "core/image/ptx_body.h"

static bool writes_memory(struct bytes word)
{
    static const char *const writers[] = {"atom.", "red.",      "sust.",    "sured.", "cp.",
                                          "wmma.", "multimem.", "stmatrix", "tcgen05"};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (bytes_match(word, 0, writers[i], strlen(writers[i])))
            return true;
    return HAS_LITERAL(word, 0, "st.") && !HAS_LITERAL(word, 0, "st.param") &&
           !HAS_LITERAL(word, 0, "st.local");
}

struct flow {
    bool is_predicated; /* the statement in hand */
    bool is_calling;    /* and it is not yet known to be a call that only prints */
    bool has_trapped;   /* on every way to this place */
    bool any_trap, can_return;
};

static void follow(struct flow *flow, const struct lexer *lexer)
{
    bool fails_assertion = token_is(lexer, "__assertfail");
    if (token_is(lexer, "call") || HAS_LITERAL(lexer->token, 0, "call."))
        flow->is_calling = true;
    else if (fails_assertion || token_is(lexer, "vprintf"))
        flow->is_calling = false;

    if (token_is(lexer, "@") || token_is(lexer, ";"))
        flow->is_predicated = token_is(lexer, "@");
    else if (token_is(lexer, ":")) /* a label, which a branch can reach from before the trap */
        flow->has_trapped = false;
    else if (token_is(lexer, "ret") || token_is(lexer, "ret.uni") || token_is(lexer, "exit"))
        flow->can_return |= !flow->has_trapped;
    else if (!flow->is_predicated &&
             (fails_assertion || token_is(lexer, "trap") || token_is(lexer, "brkpt")))
        flow->has_trapped = flow->any_trap = true;
}

enum body fatinspect_ptx_judge_body(struct lexer lexer, const char *end)
{
    /* Nearly every kernel has this, and it is quick to find. */
    if (memmem(lexer.at, (size_t)(end - lexer.at), "\nst.global", strlen("\nst.global")))
        return BODY_REAL;
    struct flow flow = {0};
    while (fatinspect_lexer_next(&lexer) && lexer.at < end) {
        if (writes_memory(lexer.token) || (flow.is_calling && token_is(&lexer, ";")))
            return BODY_REAL;
        follow(&flow, &lexer);
    }
    return flow.any_trap && !flow.can_return ? BODY_TRAPS : BODY_INERT;
}
