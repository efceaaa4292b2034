// Stands in for libFuzzer: gives each named file to the target once.
#include <err.h>

#include "tests/fuzz/fuzz.h"

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        struct buffer input = {0};
        FILE *file = fopen(paths[i], "rb");
        if (!file)
            err(1, "%s", paths[i]);
        for (int byte; (byte = getc(file)) != EOF;)
            buffer_append(&input, &(uint8_t){byte}, 1);
        fclose(file);
        fprintf(stderr, "%s\n", paths[i]);
        LLVMFuzzerTestOneInput(input.bytes, input.size);
        buffer_free(&input);
    }
    return count < 2;
}
