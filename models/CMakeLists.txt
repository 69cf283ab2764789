replay_library(models)
target_link_libraries(replay_models PUBLIC replay_runtime replay_frontend PRIVATE replay_schemas)
replay_embed(replay_models kernel_model_source kernel/device/*)
