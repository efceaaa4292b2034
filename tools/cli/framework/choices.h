// Lists of words with "|" between them, and the nearest word to one that was mistyped.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/shared/base/buffer.h"

// Takes the next word off `*rest`, which becomes NULL after the last. False when none is left.
bool choices_next(const char **rest, struct text *word);
// The word's index, ignoring case and taking "-" for "_"; -1 where it is absent.
int choices_find(const char *choices, struct text word);
// Appends a word unless it is there. `*choices` begins as NULL, and the caller frees it.
void choices_add(char **choices, const char *word);
// The words with another separator. The caller frees the result.
char *choices_join(const char *choices, const char *separator);
// "; did you mean 'PREFIXword'?", or "" where no word is near. Lasts until the next call.
const char *choices_suggest(const char *choices, struct text typed, const char *prefix);
