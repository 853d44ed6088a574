# GEOS and PROJ are opened by the first query that needs them, so the build takes only their
# headers and the names of their shared libraries.
find_path(GEOS_HEADERS geos_c.h REQUIRED)
find_path(PROJ_HEADERS geodesic.h REQUIRED)
find_library(GEOS_LIBRARY geos_c REQUIRED)
find_library(PROJ_LIBRARY proj REQUIRED)
foreach(library GEOS PROJ)
  file(REAL_PATH ${${library}_LIBRARY} versioned)
  string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" soname ${versioned})
  set_property(SOURCE src/sql/functions/spatial/libraries.c APPEND
    PROPERTY COMPILE_DEFINITIONS ${library}_SONAME="${soname}")
endforeach()
target_include_directories(sql SYSTEM PRIVATE ${GEOS_HEADERS} ${PROJ_HEADERS})
target_link_libraries(sql PRIVATE ${CMAKE_DL_LIBS})
