#include "cli/serve/node.h"

bool node_start(Node *node, const ServeSettings *settings, Store *store, Certificate *certificate,
                HttpListener *listener, Error *error) {
    *node = (Node){0};
    EngineOptions engine = settings->engine;
    engine.store = store;
    ApiOptions api = settings->api;
    api.certificate_pem = certificate_pem(certificate);
    api.engine = node->engine = engine_open(&engine, error);
    if (node->engine && (node->api = api_open(&api, error)))
        node->server = http_server_start(listener, certificate, &settings->limits,
                                         api_handler(node->api), error);
    http_listener_close(listener);
    return node->server != NULL;
}

void node_stop(Node *node) {
    if (node->engine)
        engine_interrupt(node->engine);
    http_server_stop(node->server);
    api_close(node->api);
    engine_close(node->engine);
    *node = (Node){0};
}
