/* api/access/keyring.h: an account's keys, ready to verify with. Each thread keeps its own, so a
 * request takes no lock and copies nothing from the catalog. */
#pragma once
#include "api/exchange.h"
#include "api/nosql/signature.h"

typedef struct Keyrings Keyrings;

MUST_USE Keyrings *keyrings_open(Engine *engine);
/* Every other thread that used it must have ended. */
void keyrings_close(Keyrings *keyrings);

/* The present keys. Valid until this thread asks again. NULL on failure. */
MUST_USE Keyring *keyrings_get(Keyrings *keyrings, Slice account, Error *error);

Signer *keyring_signer(Keyring *keyring, AccountKeyKind kind);

/* Each finds the key that fits, comparing in constant time. */
bool keyring_verify(Keyring *keyring, Slice text, Slice signature, AccountKeyKind *kind);
bool keyring_holds(const Keyring *keyring, Slice key, AccountKeyKind *kind);
