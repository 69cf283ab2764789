# A harness may have loaded an older C++ library than ours, so this has its own, and with it the libraries that use one.
find_library(CAPNP_ARCHIVE libcapnp.a REQUIRED)
find_library(KJ_ARCHIVE libkj.a REQUIRED)
add_library(replay_verilator SHARED library.cpp)
target_link_libraries(replay_verilator PRIVATE replay_hosts)
target_link_options(
  replay_verilator PRIVATE -static-libstdc++ LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--no-undefined,-Bsymbolic,--gc-sections,--strip-debug,--as-needed,--undefined=svLeft,--undefined=svGetScope
  LINKER:--wrap=__cxa_atexit,--wrap=__cxa_thread_atexit
  LINKER:--push-state,--whole-archive,${CAPNP_ARCHIVE},${KJ_ARCHIVE},--pop-state)
set_target_properties(replay_verilator PROPERTIES OUTPUT_NAME replay-verilator LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(replay_verilator replay-prepare)

add_executable(replay-verilator main.cpp)
target_include_directories(replay-verilator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(replay-verilator PRIVATE replay_verilator)

# What $VERILATOR_ROOT names. cmake/install.cmake installs it as it is here.
set(kit ${PROJECT_BINARY_DIR}/share/replay/verilator)
file(GLOB headers CONFIGURE_DEPENDS ../../include/verilator/*)
file(MAKE_DIRECTORY ${kit}/include)
foreach(header ${headers})
  configure_file(${header} ${kit}/include/ COPYONLY)
endforeach()
foreach(folder include include/vltstd)
  configure_file(../../include/svdpi.h ${kit}/${folder}/svdpi.h COPYONLY)
endforeach()
configure_file(verilator.sh ${kit}/bin/verilator COPYONLY)
foreach(part fst_c threads timing vcd_c)
  file(CONFIGURE OUTPUT ${kit}/include/verilated_${part}.cpp CONTENT "// Makefiles name this, but verilated.cpp has all.\n")
endforeach()
