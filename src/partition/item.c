#include "partition/item.h"

#include "base/bytes.h"

bool item_is_expired(const Item *item, const Visibility *visibility) {
    int32_t ttl_s = item->ttl_s ? item->ttl_s : visibility->default_ttl_s;
    return visibility->default_ttl_s != TTL_OFF && ttl_s > 0 &&
           item->written_s + ttl_s <= visibility->now_s;
}

bool item_is_visible(const Item *item, const Visibility *visibility) {
    for (size_t i = 0; i < visibility->purge_count; i++)
        if (item->number <= visibility->purges[i].number_max &&
            slice_equal(item->key, visibility->purges[i].key))
            return false;
    return !item_is_expired(item, visibility);
}

bool scope_holds(const Scope *scope, Slice epk, Slice key) {
    return slice_starts_with(key, scope->key) && epk_range_holds(scope->range, epk);
}

/* varints: lsn, written_s, size, ttl_s + 1 | byte: unindexed | sized: epk, key | the body */
void item_encode(Buffer *out, const Item *item) {
    buffer_reserve(out, 64 + item->epk.size + item->key.size + item->body.size);
    put_varint(out, item->lsn);
    put_varint(out, (uint64_t)item->written_s);
    put_varint(out, item->size);
    put_varint(out, (uint32_t)item->ttl_s + 1);
    buffer_add_byte(out, item->unindexed);
    put_sized(out, item->epk);
    put_sized(out, item->key);
    json_encode(out, item->body);
}

bool item_decode(Slice bytes, uint64_t number, Item *item, Error *error) {
    ByteReader reader = {bytes};
    item->number = number;
    item->lsn = take_varint(&reader);
    item->written_s = (int64_t)take_varint(&reader);
    item->size = (uint32_t)take_varint(&reader);
    item->ttl_s = (int32_t)(take_varint(&reader) - 1);
    item->unindexed = take_byte(&reader);
    item->epk = take_sized(&reader);
    item->key = take_sized(&reader);
    if (reader.failed || !json_decode_object(reader.rest, &item->body))
        return error_internal(error, "The stored item number %llu is damaged.",
                              (unsigned long long)number);
    return true;
}
