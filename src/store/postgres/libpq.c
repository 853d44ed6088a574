#include "store/postgres/libpq.h"

#include <dlfcn.h>
#include <pthread.h>

#define LIBPQ_SONAME "libpq.so.5"
#define RESOLVE(name) &&(pq.name = (__typeof__(pq.name))dlsym(library, #name))

Libpq pq;
static bool is_loaded;

static void open_library(void) {
    void *library = dlopen(LIBPQ_SONAME, RTLD_LAZY);
    is_loaded = library LIBPQ_FUNCTIONS(RESOLVE);
}

bool libpq_load(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return is_loaded || error_status(error, STATUS_NOT_IMPLEMENTED,
                                     "A PostgreSQL store needs the library " LIBPQ_SONAME
                                     ". Install it: Debian's package is libpq5.");
}
