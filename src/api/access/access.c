#include "api/access/access.h"

#include "api/access/emulator_token.h"
#include "api/access/entra.h"
#include "api/access/master_key.h"
#include "api/access/permission.h"
#include "api/access/token.h"
#include "base/encoding.h"

#define BEARER "Bearer "

typedef struct {
    bool writes;
    TokenNeed token;
} Rule;

static const Rule rules[] = {
    [ACCESS_SIGNED_IN] = {.token = TOKEN_ANY},
    [ACCESS_METADATA] = {.token = TOKEN_IN_CONTAINER},
    [ACCESS_READ] = {.token = TOKEN_COVERS_ALL_KEYS},
    [ACCESS_WRITE] = {.writes = true, .token = TOKEN_COVERS_ALL_KEYS},
    [ACCESS_READ_ITEMS] = {.token = TOKEN_COVERS},
    [ACCESS_WRITE_ITEMS] = {.writes = true, .token = TOKEN_COVERS},
    [ACCESS_KEY_READ] = {.token = TOKEN_REFUSED},
    [ACCESS_KEY_WRITE] = {.writes = true, .token = TOKEN_REFUSED},
    [ACCESS_SCRAPE] = {.token = TOKEN_REFUSED},
};

bool access_writes(Access access) {
    return access < COUNT_OF(rules) && rules[access].writes;
}

static bool check_master_key(Exchange *exchange, Slice signature, const Rule *rule, Error *error) {
    if (!master_key_verify(exchange, signature, error))
        return false;
    if (rule->writes && account_key_is_read_only(exchange->grant.signed_with))
        return error_status(error, STATUS_FORBIDDEN,
                            "The request was signed with a read-only key, and needs a read-write "
                            "one.");
    return true;
}

static bool check_token(Exchange *exchange, Slice signature, const Rule *rule, Error *error) {
    Json permission;
    return token_verify(exchange, signature, &permission, error) &&
           permission_allows(exchange, permission, rule->token, rule->writes, error);
}

/* As on Azure, an Entra identity may read definitions and work on items, and no more. */
static bool entra_allows(const Rule *rule, Error *error) {
    return !rule->writes || rule->token == TOKEN_COVERS ||
           error_set(error, STATUS_FORBIDDEN, SUBSTATUS_NOT_DATA_PLANE,
                     "The given request cannot be authorized by AAD token in data plane. It "
                     "needs an account key.");
}

static bool check_manager(Keyrings *keyrings, Exchange *exchange, Slice header, Error *error) {
    if (!slice_starts_with(header, SLICE(BEARER)))
        return error_status(
            error, STATUS_UNAUTHORIZED,
            "The management API needs a bearer token. Sign in for one, as with az login.");
    return entra_verify(keyrings, exchange, slice_skip(header, strlen(BEARER)), error);
}

/* Only a read-only key may travel as it is. */
static bool check_bearer(Exchange *exchange, Slice text, Error *error) {
    Grant *grant = &exchange->grant;
    Buffer key = buffer_in(exchange->arena);
    return (base64_decode(&key, text) &&
            keyring_holds(grant->keyring, buffer_slice(&key), &grant->signed_with) &&
            account_key_is_read_only(grant->signed_with)) ||
           error_status(error, STATUS_UNAUTHORIZED,
                        "A bearer token must be one of the account's read-only keys.");
}

/* The header is the URL-encoding of type=<type>&ver=<version>&sig=<signature>. */
static bool parse_authorization(Arena *arena, Slice header, Slice *type, Slice *signature) {
    Buffer decoded = buffer_in(arena);
    if (!percent_decode(&decoded, header))
        return false;
    for (Slice rest = buffer_slice(&decoded); rest.size;) {
        Slice value = slice_cut(&rest, '&');
        Slice name = slice_cut(&value, '=');
        if (slice_is(name, "type"))
            *type = value;
        else if (slice_is(name, "sig"))
            *signature = value;
    }
    return true;
}

bool access_check(Keyrings *keyrings, Access access, Exchange *exchange, Error *error) {
    if (access == ACCESS_PUBLIC)
        return true;
    Slice header = exchange_header(exchange, "authorization");
    if (access == ACCESS_MANAGE)
        return check_manager(keyrings, exchange, header, error);
    if (access == ACCESS_NOBODY || access >= COUNT_OF(rules))
        return error_status(error, STATUS_FORBIDDEN, "No rule allows this request.");
    if (!header.size)
        return error_status(error, STATUS_UNAUTHORIZED,
                            "The request has no authorization header. Sign it with an account key, "
                            "or send a resource token.");
    Slice type = {0}, signature = {0};
    bool parsed = parse_authorization(exchange->arena, header, &type, &signature);
    if (parsed && slice_is(type, "aad") && entra_is_ours(signature))
        return entra_verify(keyrings, exchange, signature, error) &&
               entra_allows(&rules[access], error);
    if (!(exchange->grant.keyring = keyrings_get(keyrings, exchange->account, error)))
        return false;
    if (access == ACCESS_SCRAPE && slice_starts_with(header, SLICE(BEARER)))
        return check_bearer(exchange, slice_skip(header, strlen(BEARER)), error);

    if (parsed) {
        if (slice_is(type, "master"))
            return check_master_key(exchange, signature, &rules[access], error);
        if (slice_is(type, "resource"))
            return check_token(exchange, signature, &rules[access], error);
        if (slice_is(type, "aad"))
            return emulator_token_verify(exchange, signature, error) &&
                   entra_allows(&rules[access], error);
    }
    return error_status(
        error, STATUS_UNAUTHORIZED,
        "The authorization header must be the URL-encoding of a key's signature "
        "(type=master&ver=1.0&sig=...) or of a resource token (type=resource&...).");
}
