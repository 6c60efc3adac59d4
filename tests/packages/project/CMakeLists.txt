# A user's project. It fetches FLIP from FLIP_URL if that is set, and otherwise finds it.
cmake_minimum_required(VERSION 3.22)
project(app C CXX)

if(FLIP_URL)
  include(FetchContent)
  FetchContent_Declare(flip GIT_REPOSITORY ${FLIP_URL} GIT_TAG main ${FETCH_OPTIONS})
  FetchContent_MakeAvailable(flip)
else()
  find_package(flip 0.1 REQUIRED)
endif()

add_library(step STATIC step.c)
add_executable(app app.c)
target_link_libraries(app PRIVATE step)
flip_instrument(app step)

add_executable(linked linked.cc)
target_link_libraries(linked PRIVATE step)
flip_instrument(linked LINK)

add_executable(plain app.c step.c)
target_link_libraries(plain PRIVATE flip::headers)

add_custom_target(profile
  COMMAND flip::flip run -- $<TARGET_FILE:app>
  COMMAND flip::flip report app.flip --format csv -o app.csv
  COMMAND flip::flip select app.flip --target off -o app.filter
  DEPENDS app)
