replay_library(runtime EXCLUDE "^webgpu/server/")
target_link_libraries(replay_runtime PUBLIC replay_kernels ${CMAKE_DL_LIBS})

# Only their headers are needed: the libraries load at run time.
find_path(WGPU_INCLUDE_DIR wgpu.h REQUIRED)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
file(GLOB server_sources CONFIGURE_DEPENDS webgpu/server/*.cpp)
add_executable(replay-webgpu ${server_sources})
target_include_directories(replay-webgpu SYSTEM PRIVATE ${WGPU_INCLUDE_DIR} ${VULKAN_INCLUDE_DIR})
target_link_libraries(replay-webgpu PRIVATE replay_runtime)
set_target_properties(replay-webgpu PROPERTIES UNITY_BUILD ON)
target_compile_options(replay-webgpu PRIVATE -O1)
target_link_libraries(replay_runtime PRIVATE replay_schemas)
replay_embed(replay_runtime kernel_model_source kernel_model/device/*)
