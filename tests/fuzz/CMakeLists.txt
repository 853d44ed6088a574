# <name>_fuzz.c becomes the program fuzz_<name>. With ORRERY_FUZZ it is a libFuzzer target; without,
# it only replays its seeds, as a test that any compiler can build.
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
file(GLOB helpers CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support STATIC ${helpers})
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC cli)

foreach(source ${targets})
  string(REGEX REPLACE ".*/(.*)_fuzz\\.c" "fuzz_\\1" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  if(ORRERY_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE replay.c)
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:${name}>)
  endif()
endforeach()
