cmake_minimum_required(VERSION 3.25)
project(lutra_examples LANGUAGES CXX)

find_package(lutra 0.1 REQUIRED)

add_executable(truncation truncation.cpp)
target_link_libraries(truncation PRIVATE lutra::circuit lutra::power lutra::train)

add_executable(serving serving.cpp)
target_link_libraries(serving PRIVATE lutra::csram)
