replay_library(kernels)
replay_embed(replay_kernels device_source device/*)
target_link_libraries(replay_kernels PUBLIC replay_design)
