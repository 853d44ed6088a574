find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(simdjson REQUIRED IMPORTED_TARGET simdjson)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# RocksDB is linked statically: resolving its shared library's symbols slows every start.
find_library(ROCKSDB_ARCHIVE librocksdb.a REQUIRED)
add_library(rocksdb INTERFACE)
target_link_libraries(rocksdb INTERFACE
  ${ROCKSDB_ARCHIVE} lz4 snappy zstd bz2 ZLIB::ZLIB stdc++ ${CMAKE_DL_LIBS})

# Debian 13 has llhttp as a library; Debian 12 has only its C sources, in node-llhttp.
find_library(LLHTTP_LIBRARY llhttp)
if(LLHTTP_LIBRARY)
  add_library(llhttp INTERFACE)
  target_link_libraries(llhttp INTERFACE ${LLHTTP_LIBRARY})
else()
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
  find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  add_library(llhttp STATIC ${LLHTTP_SOURCES}/llhttp.c ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c)
  target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_HEADERS})
  target_compile_definitions(llhttp PRIVATE LLHTTP_STRICT_MODE=1) # As later versions always are.
endif()
