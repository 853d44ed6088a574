/* sql/condition.h: the condition of a patch, such as "from c where c.stock > 0". */
#pragma once
#include "base/clock.h"
#include "base/error.h"
#include "json/json.h"

/* One that does not compile is a 400. With an undefined `item` it is only checked. */
MUST_USE bool condition_holds(Arena *arena, Slice condition, Json item, const Clock *clock,
                              bool *holds, Error *error);
