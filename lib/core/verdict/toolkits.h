/*
 * Predicts the driver's choice as choice.h does, but first reads which toolkit built the cubins
 * that matter. With FATINSPECT_QUICK, it reads only the cubins that could change a verdict.
 */
#pragma once

#include "core/index/decode.h"
#include "core/verdict/choice.h"

bool fatinspect_read_and_choose(struct question question, unsigned flags, struct decoder *decoder,
                                fatinspect_answer *answer, fatinspect_error **error);
/* The same for each fatbin of a file, in the place of the question's. `answers` may be NULL. */
bool fatinspect_read_and_choose_all(const fatinspect_file *file, struct question question,
                                    unsigned flags, fatinspect_answer *answers,
                                    fatinspect_error **error);
/* Calls fatinspect_image_expect() for the image that the device is likely to choose. */
void fatinspect_expect_choice(const fatinspect_fatbin *fatbin, const fatinspect_device *device);
