replay_library(api)
target_link_libraries(replay_api PUBLIC replay_replay)
# The public header has the name here that it is installed under.
target_include_directories(replay_api PUBLIC include)
target_compile_definitions(replay_api PRIVATE REPLAY_VERSION="${PROJECT_VERSION}")
