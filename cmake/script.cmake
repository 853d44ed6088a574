# QuickJS is the system's, or the conda-forge package that ./dev keeps in the user's cache.
set(quickjs_homes $ENV{XDG_CACHE_HOME}/orrery/quickjs $ENV{HOME}/.cache/orrery/quickjs)
find_path(QUICKJS_HEADERS quickjs.h PATHS ${quickjs_homes} PATH_SUFFIXES quickjs include/quickjs)
find_library(QUICKJS_ARCHIVE libquickjs.a PATHS ${quickjs_homes} PATH_SUFFIXES quickjs lib/quickjs)
option(ORRERY_SCRIPTS "Run server-side JavaScript, where QuickJS is installed" ON)

if(NOT (ORRERY_SCRIPTS AND QUICKJS_HEADERS AND QUICKJS_ARCHIVE))
  string(CONCAT advice
    "This build has no QuickJS, so it cannot run stored procedures, triggers or UDFs. "
    "Install the libquickjs package, or install micromamba or conda so that ./dev can fetch it "
    "from conda-forge, then run ./dev build.")
  message(WARNING "${advice}")
  target_compile_definitions(script PRIVATE "ORRERY_QUICKJS_ADVICE=\"${advice}\"")
  file(GLOB worker_sources src/script/worker/*.c)
  set_source_files_properties(${worker_sources} PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()

find_library(SECCOMP_ARCHIVE libseccomp.a REQUIRED)
target_include_directories(script SYSTEM PRIVATE ${QUICKJS_HEADERS})
target_link_libraries(script PRIVATE ${QUICKJS_ARCHIVE} ${SECCOMP_ARCHIVE} ${CMAKE_DL_LIBS})

# The prelude's files share one scope, which scripts cannot see into.
file(GLOB prelude_files CONFIGURE_DEPENDS src/script/prelude/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_files})
set(prelude "(function (native) { 'use strict';\n")
foreach(file ${prelude_files})
  file(READ ${file} text)
  string(APPEND prelude "${text}")
endforeach()
string(HEX "${prelude}return runJob; })" prelude)
string(REGEX REPLACE ".." "0x\\0," prelude "${prelude}")
file(CONFIGURE OUTPUT generated/script_prelude.inc CONTENT "${prelude}0\n")
target_include_directories(script PRIVATE ${CMAKE_BINARY_DIR}/generated)
