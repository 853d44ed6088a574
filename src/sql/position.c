#include "sql/position.h"

#include "base/encoding.h"

int position_compare(const Select *select, const Position *a, const Position *b) {
    bool ordered = select && select_is_ordered(select);
    for (size_t i = 0; i < MIN_OF(a->key_count, b->key_count); i++) {
        int order = json_compare(a->keys[i], b->keys[i]);
        if (order)
            return ordered && select->order_by.items[i].descending ? -order : order;
    }
    int order = ORDER_OF(a->number, b->number);
    if (order)
        return ordered && select->order_by.items[0].descending ? -order : order;
    return ORDER_OF(a->row, b->row);
}

Json position_shorten(Json key, size_t size) {
    if (json_is_nested(key))
        return key.type == JSON_ARRAY ? json_empty_array() : json_empty_object();
    if (key.type == JSON_STRING && key.size > size)
        key.size = (uint32_t)utf8_valid_size(slice_head(json_text(key), size));
    return key;
}

Position position_copy(Arena *arena, const Position *position) {
    Json *keys = ARENA_ARRAY(arena, Json, position->key_count);
    for (size_t i = 0; i < position->key_count; i++)
        keys[i] = json_copy(arena, position_shorten(position->keys[i], SIZE_MAX));
    return (Position){keys, position->key_count, position->number, position->row};
}

Position position_beside(const Select *select, const Json *keys, size_t key_count, bool after) {
    return (Position){keys, key_count, after != select_ties_descend(select) ? UINT64_MAX : 0, 0};
}
