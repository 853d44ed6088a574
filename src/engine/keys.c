#include "engine/keys.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/random.h"
#include "json/build.h"

/* The notes hold the account's first salt under this name, and under a regenerated key's own name
 * {"salt", "fingerprint"}, where the fingerprint tells which server key was in use then. */
#define FIRST_SALT_NOTE "keySalt"

enum { SALT_SIZE = 24 };

static const struct {
    const char *name, *listed_as;
} kinds[ACCOUNT_KEY_COUNT] = {
    [ACCOUNT_KEY_PRIMARY] = {"primary", "primaryMasterKey"},
    [ACCOUNT_KEY_SECONDARY] = {"secondary", "secondaryMasterKey"},
    [ACCOUNT_KEY_PRIMARY_READ_ONLY] = {"primaryReadonly", "primaryReadonlyMasterKey"},
    [ACCOUNT_KEY_SECONDARY_READ_ONLY] = {"secondaryReadonly", "secondaryReadonlyMasterKey"},
};

bool account_key_parse(Slice name, AccountKeyKind *kind, Error *error) {
    for (*kind = 0; *kind < ACCOUNT_KEY_COUNT; (*kind)++)
        if (slice_is_nocase(name, kinds[*kind].name))
            return true;
    return error_bad_request(error,
                             "There is no key '%.*s'. The keys are primary, secondary, "
                             "primaryReadonly and secondaryReadonly.",
                             SLICE_ARGS(name));
}

static Json base64_string(Arena *arena, Slice bytes) {
    Buffer text = buffer_in(arena);
    base64_encode(&text, bytes);
    return json_string(buffer_slice(&text));
}

static Json new_salt(Arena *arena) {
    uint8_t bytes[SALT_SIZE];
    random_secure(bytes, sizeof bytes);
    return base64_string(arena, slice_make(bytes, sizeof bytes));
}

static Slice derive(Engine *engine, const char *purpose, Json salt, Arena *arena) {
    Slice server_key = engine_options(engine)->server_key;
    Slice text = arena_printf(arena, "%s\n%.*s", purpose, SLICE_ARGS(json_text(salt)));
    uint8_t *derived = arena_alloc(arena, SHA512_DIGEST_LENGTH);
    if (!HMAC(EVP_sha512(), server_key.data ? server_key.data : "", (int)server_key.size,
              (const uint8_t *)text.data, text.size, derived, NULL))
        abort(); /* Only exhausted memory or a broken OpenSSL gets here. */
    return slice_make(derived, SHA512_DIGEST_LENGTH);
}

static Json fingerprint(Engine *engine, Json salt, Arena *arena) {
    return base64_string(arena, derive(engine, "fingerprint", salt, arena));
}

bool account_keys_prepare(Engine *engine, Slice account, Error *error) {
    Arena arena = {0};
    Link link = link_account(account);
    bool ok = catalog_note_once(engine, &link, FIRST_SALT_NOTE, new_salt(&arena), error);
    arena_free(&arena);
    return ok;
}

bool account_keys_read(Engine *engine, Slice account, Arena *arena, AccountKeys *keys,
                       Error *error) {
    Link link = link_account(account);
    Resource resource;
    if (!catalog_read(engine, &link, arena, &resource, error))
        return false;
    Json first_salt = json_field(resource.notes, FIRST_SALT_NOTE);
    if (!json_is_defined(first_salt))
        return error_status(error, STATUS_UNAVAILABLE, "The account '%.*s' has no keys yet.",
                            SLICE_ARGS(account));

    for (AccountKeyKind kind = 0; kind < ACCOUNT_KEY_COUNT; kind++) {
        Json note = json_get(resource.notes, slice_of(kinds[kind].name));
        Json salt = json_is_defined(note) ? json_field(note, "salt") : first_salt;
        bool is_server_key =
            kind == ACCOUNT_KEY_PRIMARY && slice_is(account, DEFAULT_ACCOUNT) &&
            !json_equal(json_field(note, "fingerprint"), fingerprint(engine, salt, arena));
        keys->keys[kind] = is_server_key ? engine_options(engine)->server_key
                                         : derive(engine, kinds[kind].name, salt, arena);
    }
    return true;
}

Json account_keys_to_json(Arena *arena, const AccountKeys *keys) {
    JsonProperty listed[ACCOUNT_KEY_COUNT];
    for (AccountKeyKind kind = 0; kind < ACCOUNT_KEY_COUNT; kind++)
        listed[kind] =
            (JsonProperty){kinds[kind].listed_as, base64_string(arena, keys->keys[kind])};
    return json_object(arena, listed, ACCOUNT_KEY_COUNT);
}

bool account_key_regenerate(Engine *engine, Slice account, AccountKeyKind kind, Error *error) {
    Arena arena = {0};
    Link link = link_account(account);
    Json salt = new_salt(&arena);
    Json note =
        JSON_OBJECT_OF(&arena, {"salt", salt}, {"fingerprint", fingerprint(engine, salt, &arena)});
    bool ok = catalog_note(engine, &link, kinds[kind].name, note, error);
    arena_free(&arena);
    return ok;
}
