#include "json/build.h"

#include "base/bytes.h"
#include "json/format.h"

static void count_member(JsonBuilder *builder) {
    if (builder->open) {
        char *count = builder->bytes.data + builder->open;
        store_u32(count, load_u32(count) + 1);
    }
}

/* Until a value is closed its size field links to its parent, so nesting needs no stack. */
static void open_value(JsonBuilder *builder, Tag tag) {
    count_member(builder);
    char *header = buffer_reserve(&builder->bytes, 9);
    header[0] = (char)tag;
    store_u32(header + 1, (uint32_t)builder->open);
    store_u32(header + 5, 0);
    builder->open = builder->bytes.size + 5;
    builder->bytes.size += 9;
}

void json_open_array(JsonBuilder *builder) {
    open_value(builder, TAG_ARRAY);
}

void json_open_object(JsonBuilder *builder) {
    open_value(builder, TAG_OBJECT);
}

void json_name(JsonBuilder *builder, Slice name) {
    put_sized(&builder->bytes, name);
}

void json_close(JsonBuilder *builder) {
    assert(builder->open && builder->bytes.size <= UINT32_MAX);
    char *size = builder->bytes.data + builder->open - 4;
    size_t parent = load_u32(size);
    store_u32(size, (uint32_t)(builder->bytes.size - builder->open));
    builder->open = parent;
}

void json_add(JsonBuilder *builder, Json element) {
    if (!json_is_defined(element))
        return;
    count_member(builder);
    json_encode(&builder->bytes, element);
}

void json_put(JsonBuilder *builder, Slice name, Json value) {
    if (!json_is_defined(value))
        return;
    json_name(builder, name);
    json_add(builder, value);
}

Json json_finish(JsonBuilder *builder) {
    while (builder->open)
        json_close(builder);
    return json_decode_trusted(buffer_slice(&builder->bytes));
}

Json json_array(Arena *arena, const Json *elements, size_t count) {
    JsonBuilder builder = json_builder(arena);
    json_open_array(&builder);
    for (size_t i = 0; i < count; i++)
        json_add(&builder, elements[i]);
    return json_finish(&builder);
}

Json json_object(Arena *arena, const JsonProperty *properties, size_t count) {
    JsonBuilder builder = json_builder(arena);
    json_open_object(&builder);
    for (size_t i = 0; i < count; i++)
        json_put(&builder, slice_of(properties[i].name), properties[i].value);
    return json_finish(&builder);
}

Json json_with(Arena *arena, Json object, Slice name, Json value) {
    assert(object.type == JSON_OBJECT);
    JsonBuilder builder = json_builder(arena);
    json_open_object(&builder);
    bool placed = false;
    JSON_EACH (member, object) {
        bool matches = slice_equal(member.name, name);
        json_put(&builder, member.name, matches ? value : member.value);
        placed |= matches;
    }
    if (!placed)
        json_put(&builder, name, value);
    return json_finish(&builder);
}

Json json_merge(Arena *arena, Json object, Json changes) {
    assert(object.type == JSON_OBJECT);
    JsonBuilder builder = json_builder(arena);
    json_open_object(&builder);
    JSON_EACH (member, object) {
        Json changed = json_get(changes, member.name);
        json_put(&builder, member.name, json_is_defined(changed) ? changed : member.value);
    }
    JSON_EACH (change, changes)
        if (!json_is_defined(json_get(object, change.name)))
            json_put(&builder, change.name, change.value);
    return json_finish(&builder);
}
