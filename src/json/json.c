#include "json/json.h"

#include <math.h>

#include "json/format.h"

static const char no_members[4];

Json json_empty_array(void) {
    return (Json){JSON_ARRAY, sizeof no_members, .bytes = no_members};
}

Json json_empty_object(void) {
    return (Json){JSON_OBJECT, sizeof no_members, .bytes = no_members};
}

bool json_is_integer(Json value, double least, double most) {
    return value.type == JSON_NUMBER && value.number >= least && value.number <= most &&
           value.number == trunc(value.number);
}

size_t json_count(Json value) {
    return json_is_nested(value) ? load_u32(value.bytes) : 0;
}

JsonMember json_members(Json value) {
    if (!json_is_nested(value))
        return (JsonMember){0};
    return (JsonMember){.index = SIZE_MAX,
                        .next = value.bytes + 4,
                        .end = value.bytes + value.size,
                        .named = value.type == JSON_OBJECT};
}

bool json_next(JsonMember *member) {
    if (member->next == member->end)
        return false;
    if (member->named)
        member->name = read_sized(&member->next);
    member->value = read_value(&member->next);
    member->index++;
    return true;
}

Json json_get(Json object, Slice name) {
    if (object.type != JSON_OBJECT)
        return json_undefined();
    for (const char *at = object.bytes + 4, *end = object.bytes + object.size; at < end;) {
        Slice found = read_sized(&at);
        Json value = read_value(&at);
        if (found.size == name.size && (!name.size || found.data[0] == name.data[0]) &&
            slice_equal(found, name))
            return value;
    }
    return json_undefined();
}

Json json_at(Json array, size_t index) {
    if (array.type == JSON_ARRAY && index < json_count(array))
        JSON_EACH (element, array)
            if (element.index == index)
                return element.value;
    return json_undefined();
}

size_t json_depth(Json value) {
    size_t deepest = 0;
    JSON_EACH (member, value) {
        size_t depth = json_depth(member.value);
        deepest = MAX_OF(deepest, depth);
    }
    return deepest + json_is_nested(value);
}

Json json_copy(Arena *arena, Json value) {
    if (value.type >= JSON_STRING)
        value.bytes = arena_copy(arena, slice_make(value.bytes, value.size)).data;
    return value;
}
