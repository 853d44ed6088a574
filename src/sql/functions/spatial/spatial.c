/* Functions of GeoJSON shapes: on the globe, or on a plane if the container's geospatialConfig says
 * Geometry. A shape that is not valid gives undefined. */
#include "base/memory.h"
#include "sql/functions/family.h"
#include "sql/functions/spatial/globe.h"
#include "sql/functions/spatial/plane.h"
#include "json/build.h"

/* An argument, kept from row to row because one of the two is usually the same. */
typedef struct {
    Arena arena;
    Slice source;
    Shape shape;
    const char *problem;
} Operand;

enum { OPERANDS_MAX = 2 };
enum { BRIEF, DETAILED };

static void operands_release(void *value) {
    Operand *operands = value;
    for (size_t i = 0; i < OPERANDS_MAX; i++)
        arena_free(&operands[i].arena);
    free(operands);
}

static bool operand_read(const BuiltinCall *call, Json given, Operand *operand) {
    Slice source = slice_make(given.bytes, given.size);
    if (slice_equal(source, operand->source))
        return true;
    arena_reset(&operand->arena);
    operand->source = (Slice){0};
    Json system = json_field(json_field(call->container, "geospatialConfig"), "type");
    bool on_globe = !slice_is_nocase(json_text(system), "Geometry");
    operand->problem = shape_read(&operand->arena, given, on_globe, &operand->shape);
    if (!operand->problem && operand->shape.dimension == 2) {
        Json validity;
        if (!plane_ask(&operand->arena, ASK_VALIDITY, &operand->shape, NULL, &validity,
                       call->error))
            return false;
        operand->problem = json_text(validity).data;
    }
    operand->source = arena_copy(&operand->arena, source);
    return true;
}

/* One for each argument, and a valid unused one after a lone argument. NULL on failure. */
static const Operand *operands_of(const BuiltinCall *call) {
    if (!call->memo->value)
        *call->memo = (CallMemo){memory_zeroed(OPERANDS_MAX, sizeof(Operand)), operands_release};
    Operand *operands = call->memo->value;
    for (size_t i = 0; i < call->count; i++)
        if (!operand_read(call, call->arguments[i], &operands[i]))
            return NULL;
    return operands;
}

static bool spatial_is_valid(const BuiltinCall *call, Json *result) {
    const char *problem = "A shape must be a GeoJSON object.";
    if (call->arguments[0].type == JSON_OBJECT) {
        const Operand *operand = operands_of(call);
        if (!operand)
            return false;
        problem = operand->problem;
    }
    if (call->builtin->variant == BRIEF)
        return give(result, json_boolean(!problem));
    return give(result,
                JSON_OBJECT_OF(call->arena, {"valid", json_boolean(!problem)},
                               {"reason", problem ? json_string_of(problem) : json_undefined()}));
}

static bool measure_distance(const BuiltinCall *call, const Shape *a, const Shape *b,
                             Json *result) {
    /* Outlines alone would miss one shape inside another, and lines that cross. */
    Json meet = json_boolean(false);
    if (a->dimension + b->dimension >= 2 &&
        !plane_ask(call->arena, ASK_INTERSECTS, a, b, &meet, call->error))
        return false;
    *result = json_number(0);
    if (json_is_true(meet))
        return true;
    return a->on_globe ? globe_distance(call->arena, a, b, &result->number, call->error)
                       : plane_ask(call->arena, ASK_DISTANCE, a, b, result, call->error);
}

/* The variant is the question. */
static bool spatial_ask(const BuiltinCall *call, Json *result) {
    const Operand *operands = operands_of(call);
    if (!operands || operands[0].problem || operands[1].problem)
        return operands != NULL;
    PlaneQuestion question = call->builtin->variant;
    const Shape *a = &operands[0].shape, *b = &operands[1].shape;
    if (question == ASK_DISTANCE)
        return measure_distance(call, a, b, result);
    if (question == ASK_AREA && a->on_globe) {
        *result = json_number(0);
        return globe_area(call->arena, a, &result->number, call->error);
    }
    return plane_ask(call->arena, question, a, call->count > 1 ? b : NULL, result, call->error);
}

const Builtin spatial_functions[] = {
    {"ST_AREA", {1, 1}, "o", spatial_ask, ASK_AREA},
    {"ST_DISTANCE", {2, 2}, "o", spatial_ask, ASK_DISTANCE},
    {"ST_INTERSECTS", {2, 2}, "o", spatial_ask, ASK_INTERSECTS},
    {"ST_ISVALID", {1, 1}, "*", spatial_is_valid, BRIEF},
    {"ST_ISVALIDDETAILED", {1, 1}, "*", spatial_is_valid, DETAILED},
    {"ST_WITHIN", {2, 2}, "o", spatial_ask, ASK_WITHIN},
    {0},
};
