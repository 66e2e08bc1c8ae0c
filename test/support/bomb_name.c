#include "bomb_name.h"

#include "blob.h"

const char *reference_to(int index)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    REQUIRE(index >= 0 && index <= 36 * 36);
    if (index-- == 0)
        return "S_";
    return index < 36 ? kept_text("S%c_", digits[index])
                      : kept_text("S%c%c_", digits[index / 36], digits[index % 36]);
}

const char *doubling_types(int pair, int first, int next, int count)
{
    const char *types = "";
    for (int i = 0; i < count; i++) {
        const char *half = reference_to(i ? next + i - 1 : first);
        types = kept_text("%s%sI%s%sE", types, reference_to(pair), half, half);
    }
    return types;
}
