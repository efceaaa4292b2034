// The building block of sorting functions. Keys are chained: COMPARE(a->x, b->x) ?: COMPARE(...).
#pragma once

// -1, 0 or 1, for a rising order; swap the arguments for a falling one. Evaluates each twice.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
