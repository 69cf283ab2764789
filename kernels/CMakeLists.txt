replay_library(kernels)
replay_embed(replay_kernels device_source device/*)
replay_embed(replay_kernels machine_source machine/*.inc machine/host.hpp machine/tables.hpp ../design/machine/*.hpp
             ../design/machine/*.inc)
target_link_libraries(replay_kernels PUBLIC replay_design)

find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
target_include_directories(replay_kernels SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
target_compile_options(replay_kernels PRIVATE -mpopcnt) # Profiles are bit sets.
