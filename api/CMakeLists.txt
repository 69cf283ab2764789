replay_library(api)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(replay_api PUBLIC replay_replay PRIVATE nlohmann_json::nlohmann_json)
# The public header has the name here that it is installed under.
target_include_directories(replay_api PUBLIC include)
target_compile_definitions(replay_api PRIVATE REPLAY_VERSION="${PROJECT_VERSION}")
