cmake_minimum_required(VERSION 3.25)
project(replay VERSION 0.1.0 LANGUAGES CXX)

option(REPLAY_WERROR "Treat compiler warnings as errors" OFF)
option(REPLAY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(REPLAY_PYTHON "Build the Python package" ${REPLAY_TESTS})
option(REPLAY_UNITY "Compile the sources of each folder as one unit" ON)
set(REPLAY_SANITIZE "" CACHE STRING "What to give -fsanitize=, with clang")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Asserts guard invariants and stay on. The hot loops are generated code, which has flags of its own.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-fno-semantic-interposition -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${REPLAY_WERROR}>:-Werror>)

if(REPLAY_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()

if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX}) # The only prefixes that a search through pkg-config looks in.
endif()

include(cmake/helpers.cmake)
find_package(Threads REQUIRED)

foreach(folder support schemas state design frontend kernels runtime models replay api hosts tools)
  add_subdirectory(${folder})
endforeach()

if(NOT REPLAY_SANITIZE)
  include(cmake/install.cmake)
  if(REPLAY_PYTHON)
    add_subdirectory(python)
  endif()
endif()

if(REPLAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
