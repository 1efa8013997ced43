cmake_minimum_required(VERSION 3.20)
project(stoker LANGUAGES C CXX)

option(STOKER_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(STOKER_KERNELS_ONLY "Leave out all that needs Python or libjpeg-turbo, to test kernels for another processor" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(STOKER_SANITIZE)
  add_compile_definitions(STOKER_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(native)
add_subdirectory(tests/native EXCLUDE_FROM_ALL)
if(STOKER_KERNELS_ONLY)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS native/bindings/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE stoker_engine)
install(TARGETS _native LIBRARY DESTINATION stoker)
