# Bundles explorer/ and embeds it in the api layer.
option(ORRERY_EXPLORER "Embed the Data Explorer, which needs Node.js and npm to build" ON)
set(page ${CMAKE_SOURCE_DIR}/explorer)
set(assets ${CMAKE_BINARY_DIR}/explorer/assets.c)
if(NOT ORRERY_EXPLORER)
  set(assets ${CMAKE_BINARY_DIR}/generated/no_explorer.c)
  file(CONFIGURE OUTPUT ${assets}
       CONTENT "#include \"api/explorer/assets.h\"\nconst Asset explorer_assets[] = {{0}};\n")
else()
  find_program(NODE node REQUIRED)
  find_program(NPM npm REQUIRED)
  file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${page}/src/*)
  set(installed ${page}/node_modules/.package-lock.json)
  # Not an output of the build, so that every build folder shares one installation.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page}/package-lock.json)
  if(${page}/package-lock.json IS_NEWER_THAN ${installed})
    execute_process(COMMAND ${NPM} ci --ignore-scripts --no-audit --no-fund --loglevel error
                    WORKING_DIRECTORY ${page} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  endif()
  add_custom_command(OUTPUT ${assets} COMMAND ${NODE} build.js ${CMAKE_BINARY_DIR}/explorer
                     DEPENDS ${page}/build.js ${page}/package-lock.json ${page_sources}
                     WORKING_DIRECTORY ${page} COMMENT "Bundling the Data Explorer")
endif()
target_sources(api PRIVATE ${assets})
