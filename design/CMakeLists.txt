replay_library(design EXCLUDE ^frontend/prepare/)
target_link_libraries(replay_design PUBLIC replay_state)

find_package(nlohmann_json 3 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
target_link_libraries(replay_design PRIVATE replay_schemas nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
replay_embed(replay_design peripheral_rtl peripherals/rtl/*.sv)
