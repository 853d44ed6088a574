/* api/router.h: finds the route for a request, among the tables of every protocol. */
#pragma once
#include "api/route.h"

typedef struct {
    const ApiRoute *route;
    Slice method;
    UrlPath pattern;
} RouterEntry;

/* A zeroed router is empty. */
typedef LIST(RouterEntry) Router;

/* Adds every table. */
void router_fill(Router *router, Arena *arena);

/* Also splits the request's path. NULL if no route takes the request. */
const RouterEntry *router_find(const Router *router, const HttpRequest *request, UrlPath *path);
