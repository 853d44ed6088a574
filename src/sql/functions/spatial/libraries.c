#include "sql/functions/spatial/libraries.h"

#include <dlfcn.h>
#include <pthread.h>

#define WGS84_RADIUS_M 6378137
#define WGS84_FLATTENING (1 / 298.257223563)

static Geos geos;
static Geodesy geodesy;
static bool has_geos, has_geodesy;

#define RESOLVE(name) &&(table->name = (__typeof__(table->name))dlsym(library, #name))

static void open_geos(void) {
    Geos *table = &geos;
    void *library = dlopen(GEOS_SONAME, RTLD_LAZY);
    has_geos = library GEOS_FUNCTIONS(RESOLVE);
}

static void open_geodesy(void) {
    Geodesy *table = &geodesy;
    void *library = dlopen(PROJ_SONAME, RTLD_LAZY);
    has_geodesy = library PROJ_FUNCTIONS(RESOLVE);
    if (has_geodesy)
        geodesy.geod_init(&geodesy.earth, WGS84_RADIUS_M, WGS84_FLATTENING);
}

static void *missing(const char *name, Error *error) {
    error_fill(error, STATUS_NOT_IMPLEMENTED, SUBSTATUS_NONE,
               "Spatial functions need the library %s. Install it and restart the server.", name);
    return NULL;
}

const Geos *geos_load(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_geos);
    return has_geos ? &geos : missing(GEOS_SONAME, error);
}

const Geodesy *geodesy_load(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_geodesy);
    return has_geodesy ? &geodesy : missing(PROJ_SONAME, error);
}
