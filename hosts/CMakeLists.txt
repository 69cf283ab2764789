find_path(FFI_INCLUDE_DIR ffi.h REQUIRED)
find_library(FFI_LIBRARY ffi REQUIRED)

replay_library(hosts EXCLUDE "^(program/stand_in|include|verilator/program)/")
target_include_directories(replay_hosts SYSTEM PRIVATE ${FFI_INCLUDE_DIR})
target_link_libraries(replay_hosts PUBLIC replay_api PRIVATE ${FFI_LIBRARY})
replay_embed(replay_hosts dpi_source include/svdpi.h dpi/wrappers.inc)
replay_embed(replay_hosts stand_in_source program/device.inc)

add_subdirectory(program/stand_in)
if(NOT REPLAY_SANITIZE) # A harness could not load it.
  add_subdirectory(verilator/program)
endif()
