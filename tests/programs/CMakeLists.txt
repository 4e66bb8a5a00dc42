# How a user's project finds the library. DEMOS is the folder of the demos' source.
cmake_minimum_required(VERSION 3.16)
project(user C CXX)
find_package(ndarray 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)

file(GLOB common "${DEMOS}/common/*.c")
add_library(demo OBJECT "${DEMOS}/mlp.c" ${common})
target_include_directories(demo PRIVATE
    $<TARGET_PROPERTY:ndarray::ndarray,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(shared_mlp)
target_link_libraries(shared_mlp demo ndarray::ndarray)
add_executable(static_mlp)
target_link_libraries(static_mlp demo ndarray::static)

set_source_files_properties(plain_functions.c PROPERTIES LANGUAGE CXX)
add_executable(in_cpp plain_functions.c)
target_link_libraries(in_cpp ndarray::ndarray)

if(ndarray_mpi_FOUND)
    add_executable(mpi_ranks mpi_ranks.c)
    target_link_libraries(mpi_ranks ndarray::mpi)
endif()
