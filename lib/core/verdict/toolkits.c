#include "core/verdict/toolkits.h"

#include "core/index/glance.h"
#include "core/index/toolkit.h"

#include <stdlib.h>

static bool must_read(const fatinspect_answer *answer, unsigned flags)
{
    if (!answer->unread_cubin || !(flags & FATINSPECT_QUICK))
        return answer->unread_cubin;
    if (!answer->image)
        return false; /* it fails whatever built it */
    unsigned driver = judged_driver(answer->device).cuda;
    bool is_before_cuda_13 = answer->unread_cubin->minor < 8;
    return driver && !(is_before_cuda_13 && driver >= VERSION(13, 0));
}

void fatinspect_expect_choice(const fatinspect_fatbin *fatbin, const fatinspect_device *device)
{
    fatinspect_image_expect(fatinspect_choose((struct question){fatbin, device}).image);
}

bool fatinspect_read_and_choose(struct question question, unsigned flags, struct decoder *decoder,
                                fatinspect_answer *answer, fatinspect_error **error)
{
    for (*answer = fatinspect_choose(question); must_read(answer, flags);
         *answer = fatinspect_choose(question))
        if (!fatinspect_toolkit_read(answer->unread_cubin, decoder, error))
            return false;
    return true;
}

/* A second cubin can matter once the first is read, where entries are concatenated. */
bool fatinspect_read_and_choose_all(const fatinspect_file *file, struct question question,
                                    unsigned flags, fatinspect_answer *answers,
                                    fatinspect_error **error)
{
    ARRAY(const fatinspect_image *) cubins = {0};
    bool ok = true;
    do {
        cubins.count = 0;
        for (size_t i = 0; ok && i < file->fatbins.count; i++) {
            question.fatbin = &file->fatbins.items[i];
            fatinspect_answer answer = fatinspect_choose(question);
            if (answers)
                answers[i] = answer;
            ok = !must_read(&answer, flags) || PUSH(cubins, answer.unread_cubin, error);
        }
        ok = ok && fatinspect_toolkits_read(cubins.items, cubins.count, error);
    } while (ok && cubins.count);
    free(cubins.items);
    return ok;
}
