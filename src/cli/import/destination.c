#include "cli/import/destination.h"

#include "base/human.h"
#include "cli/terminal.h"
#include "json/build.h"

bool destination_find(Destination *destination, const char *key, Arena *arena, Error *error) {
    KeyRecipe *recipe = &destination->key, present;
    if (!key_recipe_parse(arena, slice_of(key ? key : "/id"), recipe, error))
        return false;
    if (!client_call(destination->client, "GET", destination->path, json_undefined(), arena,
                     &destination->container, error))
        return error->status == STATUS_NOT_FOUND;
    if (!key_recipe_of_definition(arena, json_field(destination->container, "partitionKey"),
                                  &present, error))
        return false;
    if (!key)
        *recipe = present;
    bool same = recipe->level_count == present.level_count;
    for (size_t i = 0; same && i < present.level_count; i++)
        same = json_path_equal(&recipe->definition.paths[i], &present.definition.paths[i]);
    recipe->definition = present.definition;
    return same || error_bad_request(error,
                                     "The container exists with the partition key %s, not %s, and "
                                     "a key cannot be changed. Import into another container.",
                                     present.text.data, recipe->text.data);
}

static bool create_container(Destination *destination, Slice database, int64_t throughput,
                             Arena *arena, Error *error) {
    ClientRequest request = {
        .method = "POST",
        .path = arena_printf(arena, "%s/colls", database.data),
        .body = JSON_OBJECT_OF(arena, {"id", json_string_of(destination->names->container)},
                               {"partitionKey", destination->key.definition_json})};
    if (throughput)
        http_add_header(arena, &request.headers, "x-ms-offer-throughput",
                        arena_printf(arena, "%lld", (long long)throughput));
    ClientReply reply;
    if (!client_send(destination->client, &request, arena, &reply, error))
        return false;
    destination->container = reply.body;
    terminal_line(stderr, "Created the container %s/%s with the partition key %s.",
                  destination->names->database, destination->names->container,
                  destination->key.text.data);
    return true;
}

static bool create_both(Destination *destination, int64_t throughput, Arena *arena, Error *error) {
    Slice name = slice_of(destination->names->database);
    Slice database = client_path(arena, SLICE(""), "dbs", name);
    bool made = client_call(destination->client, "POST", SLICE("/dbs"),
                            JSON_OBJECT_OF(arena, {"id", json_string(name)}), arena, NULL, error);
    if (!made && error->status != STATUS_CONFLICT)
        return false;
    if (create_container(destination, database, throughput, arena, error))
        return true;
    /* Take the database back, unless someone else has put a container in it meanwhile. */
    Json listing;
    Error ignored;
    if (made &&
        client_call(destination->client, "GET", arena_printf(arena, "%s/colls", database.data),
                    json_undefined(), arena, &listing, &ignored) &&
        !json_count(json_field(listing, "DocumentCollections")) &&
        !client_call(destination->client, "DELETE", database, json_undefined(), arena, NULL,
                     &ignored))
        terminal_line(stderr, "Note: the new database %s is left empty.", name.data);
    return false;
}

typedef struct {
    Arena *arena;
    Json owner, offer;
} OfferSearch;

static bool find_offer(void *context, const ClientReply *page, Error *error) {
    (void)error;
    OfferSearch *search = context;
    JSON_EACH (offer, json_field(page->body, "Offers"))
        if (json_equal(json_field(offer.value, "offerResourceId"), search->owner))
            search->offer = json_copy(search->arena, offer.value);
    return true;
}

static bool set_throughput(Destination *destination, double throughput, Arena *arena,
                           Error *error) {
    OfferSearch search = {arena, json_field(destination->container, "_rid")};
    if (!client_each_page(destination->client, &(ClientRequest){.path = SLICE("/offers")},
                          find_offer, &search, error))
        return false;
    Json content = json_field(search.offer, "content");
    if (!json_is_given(content) || json_is_given(json_field(content, "offerAutopilotSettings")))
        return error_bad_request(error, "The container has no manual throughput of its own for "
                                        "--throughput to set.");
    double before = json_number_or(json_field(content, "offerThroughput"), 0);
    if (before == throughput)
        return true;
    content = json_with(arena, content, SLICE("offerThroughput"), json_number(throughput));
    Slice rid = json_text(json_field(search.offer, "_rid"));
    if (!client_call(destination->client, "PUT", client_path(arena, SLICE(""), "offers", rid),
                     json_with(arena, search.offer, SLICE("content"), content), arena, NULL, error))
        return false;
    terminal_line(stderr, "Changed the container's throughput from %s to %s RU/s.",
                  human_count(arena, before), human_count(arena, throughput));
    return true;
}

bool destination_prepare(Destination *destination, int64_t throughput, Arena *arena, Error *error) {
    if (!json_is_defined(destination->container))
        return create_both(destination, throughput, arena, error);
    return !throughput || set_throughput(destination, (double)throughput, arena, error);
}
