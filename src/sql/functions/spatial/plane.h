/* sql/functions/spatial/plane.h: questions about flat shapes, answered by GEOS. Shapes on the globe
 * are projected first, and refused if they do not fit in a hemisphere. */
#pragma once
#include "base/error.h"
#include "sql/functions/spatial/shape.h"

typedef enum {
    ASK_VALIDITY, /* Of one shape: true, or a string that says what is wrong. */
    ASK_AREA,     /* Of one shape that is not on the globe. */
    ASK_DISTANCE, /* Between the outlines of two that are not on the globe. */
    ASK_WITHIN,
    ASK_INTERSECTS,
} PlaneQuestion;

/* `b` is NULL in a question about one shape. */
MUST_USE bool plane_ask(Arena *arena, PlaneQuestion question, const Shape *a, const Shape *b,
                        Json *answer, Error *error);
