cmake_minimum_required(VERSION 3.22)
project(app Fortran)

find_package(flip REQUIRED)
add_executable(app app.f90)
target_link_libraries(app PRIVATE flip::fortran)
flip_instrument(app)
