/* cli/serve/settings.h: what the options of `orrery serve` ask of each layer. */
#pragma once
#include "api/api.h"
#include "cli/command.h"
#include "store/rocks.h"

#define DEFAULT_DATA_DIRECTORY "orrery-data"

typedef struct {
    const char *host;
    uint16_t port;
    const char *account_key; /* As it was given; NULL if it was not. */
    const char *cert, *cert_key, *cert_directory;
    const char *seed; /* A file, or NULL. */
    RocksOptions store;
    SliceList store_urls; /* With any, it is a node of a cluster. */
    const char *peer_url;
    EngineOptions engine; /* Without its store. */
    ApiOptions api;       /* Without its engine and certificate. */
    HttpLimits limits;
} ServeSettings;

/* Reads and checks the command line and the environment, and sets the log's level. */
MUST_USE bool serve_settings_read(CommandLine *line, ServeSettings *settings, Error *error);

bool serve_key_is_well_known(const ServeSettings *settings);
