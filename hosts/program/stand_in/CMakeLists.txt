# The library that `replay record` preloads. It lands in any program, so it brings its own C++ library, needs only the
# C library, and exports nothing but its hooks.
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)
find_path(CUDA_HEADER_DIR cudaTypedefs.h REQUIRED PATH_SUFFIXES targets/x86_64-linux/include PATHS /usr/local/cuda)

set(generate ${CMAKE_CURRENT_SOURCE_DIR}/../generate.py)
set(cuda_header ${CUDA_HEADER_DIR}/cuda.h)
set(hip_header ${CMAKE_CURRENT_BINARY_DIR}/hip_api.hpp)
add_custom_command(OUTPUT ${hip_header} COMMAND Python::Interpreter ${generate} hip-header ${hip_header} DEPENDS ${generate})
add_custom_target(hip_header DEPENDS ${hip_header})
foreach(vendor cuda hip)
  set(hooks ${CMAKE_CURRENT_SOURCE_DIR}/${vendor})
  file(GLOB files CONFIGURE_DEPENDS ${hooks}/*)
  add_custom_command(OUTPUT ${vendor}_hooks.inc DEPENDS ${generate} ${files} ${${vendor}_header} hip_header
                     COMMAND Python::Interpreter ${generate} hooks ${hooks} ${${vendor}_header} ${vendor}_hooks.inc ${CMAKE_CXX_COMPILER})
endforeach()

# The vendors' declarations, for the tests' mock drivers too.
add_library(vendor_headers INTERFACE)
target_include_directories(vendor_headers SYSTEM INTERFACE ${CUDA_HEADER_DIR} ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(vendor_headers hip_header)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */hooks.cpp)
add_library(replay-stand-in MODULE ${sources} cuda_hooks.inc hip_hooks.inc ${PROJECT_SOURCE_DIR}/models/program/signature.cpp
                                   ${PROJECT_SOURCE_DIR}/runtime/shared_library.cpp)
target_include_directories(replay-stand-in PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(replay-stand-in SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(replay-stand-in PRIVATE vendor_headers)
target_compile_options(replay-stand-in PRIVATE -fno-sanitize=all -ftls-model=initial-exec -fno-plt -Wno-deprecated-declarations)
target_link_options(replay-stand-in PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc LINKER:-Bsymbolic
                    LINKER:--no-undefined LINKER:--gc-sections LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(replay-stand-in PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                      UNITY_BUILD ${REPLAY_UNITY} UNITY_BUILD_BATCH_SIZE 0 SKIP_BUILD_RPATH ON INSTALL_RPATH_USE_LINK_PATH OFF)
set_source_files_properties(cuda/hooks.cpp hip/hooks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
