#include "smoke/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct frame {
    struct message message;
    uint32_t lengths[MESSAGE_TEXTS];
};

void message_send(FILE *out, const struct message *message)
{
    struct frame frame = {*message};
    for (size_t i = 0; i < MESSAGE_TEXTS; i++)
        frame.lengths[i] = message->texts[i] ? (uint32_t)strlen(message->texts[i]) : 0;
    fwrite(&frame, sizeof frame, 1, out);
    for (size_t i = 0; i < MESSAGE_TEXTS; i++)
        fputs(message->texts[i] ? message->texts[i] : "", out);
}

void message_release(struct message *message)
{
    for (size_t i = 0; i < MESSAGE_TEXTS; i++) {
        free((char *)message->texts[i]);
        message->texts[i] = NULL;
    }
}

bool inbox_fill(struct inbox *inbox, int fd)
{
    enum {
        READ_SIZE = 64 * 1024
    };
    size_t kept = inbox->end - inbox->start;
    char *data = kept + READ_SIZE > inbox->capacity
                     ? allocate(inbox->capacity = 2 * kept + READ_SIZE, 1)
                     : inbox->data;
    if (kept)
        memmove(data, inbox->data + inbox->start, kept);
    if (data != inbox->data)
        free(inbox->data);
    ssize_t got = read(fd, data + kept, inbox->capacity - kept);
    *inbox = (struct inbox){data, 0, kept + (got > 0 ? (size_t)got : 0), inbox->capacity};
    return got > 0 || (got < 0 && errno == EINTR);
}

bool inbox_take(struct inbox *inbox, struct message *message)
{
    struct frame frame;
    size_t size = sizeof frame;
    if (inbox->end - inbox->start < size)
        return false;
    memcpy(&frame, inbox->data + inbox->start, sizeof frame);
    for (size_t i = 0; i < MESSAGE_TEXTS; i++)
        size += frame.lengths[i];
    if (inbox->end - inbox->start < size)
        return false;

    *message = frame.message;
    inbox->start += sizeof frame;
    for (size_t i = 0; i < MESSAGE_TEXTS; inbox->start += frame.lengths[i++])
        message->texts[i] = copy_text(inbox->data + inbox->start, frame.lengths[i]);
    return true;
}
