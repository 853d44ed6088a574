#include "cli/serve/node.h"

#include "api/cluster/peers.h"

bool node_start(Node *node, const ServeSettings *settings, const Backing *backing,
                Certificate *certificate, HttpListener *listener, Error *error) {
    *node = (Node){0};
    EngineOptions engine = settings->engine;
    engine.store = backing->store;
    ApiOptions api = settings->api;
    api.certificate_pem = certificate_pem(certificate);
    if (backing->sets.count) {
        api.peers = node->peers = peers_open();
        node->cluster = (ClusterOptions){
            backing->sets.items, backing->sets.count, settings->peer_url,          api.public_url,
            api.region,          api.certificate_pem, peers_messenger(node->peers)};
        engine.cluster = &node->cluster;
    }
    api.engine = node->engine = engine_open(&engine, error);
    if (node->engine && (node->api = api_open(&api, error)))
        node->server = http_server_start(listener, certificate, &settings->limits,
                                         api_handler(node->api), error);
    http_listener_close(listener);
    return node->server && (!engine.cluster || cluster_join(node->engine, error));
}

void node_stop(Node *node) {
    if (node->engine)
        engine_interrupt(node->engine);
    http_server_stop(node->server);
    api_close(node->api);
    engine_close(node->engine);
    peers_close(node->peers);
    *node = (Node){0};
}
