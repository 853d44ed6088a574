#include "cli/import/bulk.h"

#include <stdio.h>

#include "base/memory.h"
#include "json/text.h"

enum { OPERATION_OVERHEAD = 64, NAME_SIZE = 48 };

static Slice place(char **at, Slice bytes) {
    Slice placed = slice_make(*at, bytes.size);
    if (bytes.size)
        memcpy(*at, bytes.data, bytes.size);
    *at += bytes.size;
    return placed;
}

BulkItem *bulk_item_new(Arena *scratch, const PartitionKey *key, Json item, uint64_t line) {
    arena_reset(scratch);
    Slice key_text = json_to_ascii(scratch, key_to_array(scratch, key->encoded));
    Slice body = json_to_text(scratch, item);
    BulkItem *made = memory_resize(NULL, sizeof *made + key->epk.size + key_text.size + body.size);
    *made = (BulkItem){.line = line, .deletes = item.type == JSON_STRING};
    char *at = made->bytes;
    made->epk = place(&at, key->epk);
    made->key = place(&at, key_text);
    made->body = place(&at, body);
    return made;
}

size_t bulk_item_size(const BulkItem *item) {
    return OPERATION_OVERHEAD + 2 * item->key.size + item->body.size;
}

static void write_bulk(ClientRequest *request, Slice range, const BulkItem *items, Arena *arena) {
    Buffer body = buffer_in(arena);
    for (const BulkItem *item = items; item; item = item->next) {
        buffer_add_byte(&body, item == items ? '[' : ',');
        buffer_printf(&body, "{\"operationType\":\"%s\",\"partitionKey\":",
                      item->deletes ? "Delete" : "Upsert");
        json_print(&body, json_string(item->key));
        buffer_add_text(&body, item->deletes ? ",\"id\":" : ",\"resourceBody\":");
        buffer_add(&body, item->body);
        buffer_add_byte(&body, '}');
    }
    buffer_add_byte(&body, ']');
    request->text = buffer_slice(&body);
    HttpHeaders *headers = &request->headers;
    http_add_header(arena, headers, "x-ms-cosmos-is-batch-request", SLICE("True"));
    http_add_header(arena, headers, "x-ms-cosmos-batch-atomic", SLICE("False"));
    http_add_header(arena, headers, "x-ms-cosmos-batch-continue-on-error", SLICE("True"));
    http_add_header(arena, headers, "x-ms-documentdb-partitionkeyrangeid", range);
}

static void write_upsert(ClientRequest *request, const BulkItem *item, Arena *arena) {
    request->text = item->body;
    http_add_header(arena, &request->headers, "x-ms-documentdb-is-upsert", SLICE("True"));
    http_add_header(arena, &request->headers, "x-ms-documentdb-partitionkey", item->key);
}

/* False if the failure is final. */
static bool plan_retry(const Error *failure, BulkOutcome *outcome) {
    if (failure->status == STATUS_THROTTLED)
        outcome->retry_after_ms =
            MAX_OF(outcome->retry_after_ms, MAX_OF(failure->retry_after_ms, 1));
    else if (failure->status == STATUS_GONE && failure->substatus != SUBSTATUS_STALE_CONTAINER)
        outcome->range_gone = true;
    else
        return failure->substatus == SUBSTATUS_RESPONSE_TOO_LARGE ||
               failure->status == STATUS_RETRY_WITH || failure->status == STATUS_FAILED_DEPENDENCY;
    return true;
}

/* Line 0 is an item that came from no file. */
static const char *item_name(const BulkItem *item, char text[NAME_SIZE]) {
    snprintf(text, NAME_SIZE, "The item of line %llu", (unsigned long long)item->line);
    return item->line ? text : "An item";
}

static bool describe_refusal(const BulkItem *item, Json result, const Error *failure,
                             Error *error) {
    Slice reason = json_text(json_field(result, "message"));
    if (!reason.size)
        reason = failure->substatus == SUBSTATUS_LOGICAL_FULL
                     ? SLICE("Its logical partition is full. 'orrery advise' suggests other keys.")
                 : failure->status == STATUS_CONFLICT
                     ? SLICE("Another item has the same unique key.")
                     : slice_of(status_name(failure->status));
    return error_set(error, failure->status, failure->substatus,
                     "%s, with the key %.*s, was refused (%d/%d): %.*s",
                     item_name(item, (char[NAME_SIZE]){0}), SLICE_ARGS(slice_head(item->key, 100)),
                     (int)failure->status, (int)failure->substatus, SLICE_ARGS(reason));
}

static bool read_results(Json results, BulkItem *item, BulkOutcome *outcome, Error *error) {
    bool ok = true;
    for (JsonMember result = json_members(results); item; item = item->next) {
        if (!json_next(&result))
            return error_internal(error, "The server's answer lacks a result for each item.");
        item->status = (Status)json_number_or(json_field(result.value, "statusCode"), 0);
        if (item->deletes &&
            (item->status == STATUS_NO_CONTENT || item->status == STATUS_NOT_FOUND))
            item->status = STATUS_OK;
        if (item->status == STATUS_OK || item->status == STATUS_CREATED)
            continue;
        Error failure = {
            item->status, (Substatus)json_number_or(json_field(result.value, "subStatusCode"), 0),
            (uint32_t)json_number_or(json_field(result.value, "retryAfterMilliseconds"), 0)};
        if (ok && !plan_retry(&failure, outcome))
            ok = describe_refusal(item, result.value, &failure, error);
    }
    return ok;
}

bool bulk_send(Client *client, Slice container, Slice range, BulkItem *items, Arena *arena,
               BulkOutcome *outcome, Error *error) {
    ClientRequest request = {.method = "POST",
                             .path = arena_printf(arena, "%.*s/docs", SLICE_ARGS(container)),
                             .no_retry = true};
    http_add_header(arena, &request.headers, "prefer", SLICE("return=minimal"));
    /* Wrapped in an operation, the largest items would be over the limit of a request. */
    bool alone = bulk_item_size(items) > BULK_SIZE_MAX;
    if (alone)
        write_upsert(&request, items, arena);
    else
        write_bulk(&request, range, items, arena);

    ClientReply reply;
    bool answered = client_send(client, &request, arena, &reply, error);
    *outcome = (BulkOutcome){.charge = reply.charge};
    if (answered && !alone)
        return read_results(reply.body, items, outcome, error);
    if (answered)
        items->status = (Status)reply.status;
    return answered || plan_retry(error, outcome) ||
           (alone && error_wrap(error, "%s", item_name(items, (char[NAME_SIZE]){0})));
}
