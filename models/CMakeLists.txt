replay_library(models)
target_link_libraries(replay_models PUBLIC replay_runtime replay_frontend PRIVATE replay_schemas)
replay_embed(replay_models kernel_model_source kernel/device/*)

# For the device code of GPU programs.
find_package(nlohmann_json 3 REQUIRED)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)
target_include_directories(replay_models SYSTEM PRIVATE ${LZ4_INCLUDE_DIR})
target_link_libraries(replay_models PRIVATE nlohmann_json::nlohmann_json ${LZ4_LIBRARY})
