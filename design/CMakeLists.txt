replay_library(design EXCLUDE ^frontend/prepare/)
target_link_libraries(replay_design PUBLIC replay_state)
