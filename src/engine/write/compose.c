#include "engine/write/compose.h"

#include "engine/etag.h"
#include "json/build.h"
#include "json/text.h"

/* Room for the system properties, so that the body is copied only once. */
enum { SYSTEM_PROPERTIES_SIZE = 256 };

bool key_named(const Container *container, const PartitionKey *named, Arena *arena,
               PartitionKey *key, Error *error) {
    const KeyDefinition *definition = &container->definition.rules.key;
    if (!named && definition->fixed)
        return key_of_item(arena, definition, json_empty_object(), key, error);
    if (!named)
        return error_bad_request(error, "PartitionKey value must be supplied for this operation.");
    *key = *named;
    return key_is_full(definition, key) ||
           error_set(
               error, STATUS_BAD_REQUEST, SUBSTATUS_KEY_MISMATCH,
               "The partition key supplied in x-ms-partitionkey header has fewer components "
               "than defined in the collection: it has %zu of %zu. "
               "Partition key provided either doesn't correspond to definition in the collection "
               "or doesn't match partition key field values specified in the document.",
               key->count, definition->path_count);
}

bool compose_check(const Container *container, const PartitionKey *key, Json body, Arena *arena,
                   Error *error) {
    if (body.type != JSON_OBJECT)
        return error_bad_request(error, "An item must be a JSON object.");
    PartitionKey own;
    if (!definition_check_id(RESOURCE_ITEM, json_field(body, "id"), error) ||
        !key_of_item(arena, &container->definition.rules.key, body, &own, error))
        return false;
    return slice_equal(own.encoded, key->encoded) ||
           error_set(error, STATUS_BAD_REQUEST, SUBSTATUS_KEY_MISMATCH,
                     "PartitionKey extracted from document doesn't match the one specified in the "
                     "header: the item has %.200s and the request %.200s.",
                     json_to_text(arena, key_to_array(arena, own.encoded)).data,
                     json_to_text(arena, key_to_array(arena, key->encoded)).data);
}

static bool read_ttl(const Container *container, Json ttl, int32_t *ttl_s, Error *error) {
    bool valid = json_is_integer(ttl, TTL_NEVER, INT32_MAX) && ttl.number != 0;
    *ttl_s = valid ? (int32_t)ttl.number : 0;
    /* Until TTL is turned on, it is a property like any other. */
    return valid || !json_is_defined(ttl) || container->definition.default_ttl_s == TTL_OFF ||
           error_bad_request(error,
                             "The input ttl is invalid. Ensure to provide a nonzero positive "
                             "integer less than or equal to '2147483647', or '-1' which "
                             "means never expire.");
}

static bool is_system_property(Slice name) {
    return name.size && name.data[0] == '_' &&
           (index_omits_property(name) || slice_is(name, "_ts"));
}

static void put_system_properties(JsonBuilder *builder, const Container *container,
                                  const Item *item, Arena *arena) {
    Rid rid = rid_make(&container->rid, RESOURCE_ITEM, item->number);
    Slice text = rid_text(arena, &rid);
    Buffer self = buffer_in(arena);
    buffer_add(&self, container->self);
    buffer_add_text(&self, "docs/");
    buffer_add(&self, text);
    buffer_add_byte(&self, '/');
    json_put(builder, SLICE("_rid"), json_string(text));
    json_put(builder, SLICE("_self"), json_string(buffer_slice(&self)));
    json_put(builder, SLICE("_etag"), json_string(etag_fresh(arena)));
    json_put(builder, SLICE("_attachments"), json_string(SLICE("attachments/")));
    json_put(builder, SLICE("_ts"), json_number((double)item->written_s));
}

bool compose_item(const Container *container, Json body, Arena *arena, Item *item, Error *error) {
    size_t size = json_text_size(body);
    Json ttl = json_undefined();
    JsonBuilder builder = json_builder(arena);
    (void)buffer_reserve(&builder.bytes, body.size + SYSTEM_PROPERTIES_SIZE);
    json_open_object(&builder);
    JSON_EACH (member, body) {
        if (is_system_property(member.name)) {
            size -= strlen("\"\":,") + member.name.size + json_text_size(member.value);
            continue;
        }
        json_put(&builder, member.name, member.value);
        if (slice_is(member.name, "ttl"))
            ttl = member.value;
    }
    if (size > ITEM_SIZE_MAX)
        return error_status(error, STATUS_TOO_LARGE,
                            "Request size is too large: the item has %zu bytes, and the limit is "
                            "2 MB.",
                            size);
    put_system_properties(&builder, container, item, arena);
    item->body = json_finish(&builder);
    item->size = (uint32_t)size;
    return read_ttl(container, ttl, &item->ttl_s, error);
}
