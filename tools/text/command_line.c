#include "tools/text/command_line.h"

struct text command_line_of(struct text arguments, struct buffer *room)
{
    size_t length = arguments.length;
    if (length && !arguments.bytes[length - 1])
        length--;
    room->size = 0;
    char *line = (char *)buffer_reserve(room, length + 1);
    for (size_t index = 0; index < length; index++)
        line[index] = (char)(arguments.bytes[index] ?: ' ');
    line[length] = '\0';
    return (struct text){line, length};
}
