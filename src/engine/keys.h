/* engine/keys.h: an account's four keys. No secret is stored: each is derived from the server's key
 * and from random salts in the account's notes. The default account's primary key is the server's
 * key itself, unless it was regenerated under that same server key. */
#pragma once
#include "engine/catalog.h"

typedef enum {
    ACCOUNT_KEY_PRIMARY,
    ACCOUNT_KEY_SECONDARY,
    ACCOUNT_KEY_PRIMARY_READ_ONLY,
    ACCOUNT_KEY_SECONDARY_READ_ONLY,
    ACCOUNT_KEY_COUNT,
} AccountKeyKind;

/* By the management API's names, such as "secondaryReadonly", in any letter case. */
MUST_USE bool account_key_parse(Slice name, AccountKeyKind *kind, Error *error);

static inline bool account_key_is_read_only(AccountKeyKind kind) {
    return kind >= ACCOUNT_KEY_PRIMARY_READ_ONLY;
}

typedef struct {
    Slice keys[ACCOUNT_KEY_COUNT]; /* Decoded. */
} AccountKeys;

/* Gives the account its keys, unless it has them. Call it once before the account is used. */
MUST_USE bool account_keys_prepare(Engine *engine, Slice account, Error *error);

/* Never waits for a sync. The result holds until catalog_version rises. */
MUST_USE bool account_keys_read(Engine *engine, Slice account, Arena *arena, AccountKeys *keys,
                                Error *error);
/* As the management API lists them: {"primaryMasterKey": "<base64>", ...}. */
Json account_keys_to_json(Arena *arena, const AccountKeys *keys);

MUST_USE bool account_key_regenerate(Engine *engine, Slice account, AccountKeyKind kind,
                                     Error *error);
