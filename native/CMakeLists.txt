# The compiler may not fuse a multiplication and an addition on its own: results would then depend on what it inlined.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)

add_library(stoker_kernels STATIC kernels/dispatch.cpp)
target_include_directories(stoker_kernels PUBLIC .)

set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.isa.cpp)
foreach(name IN LISTS instruction_sets)
  string(TOUPPER ${name} upper_name)
  add_library(stoker_kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(stoker_kernels_${name} PRIVATE .)
  target_compile_definitions(stoker_kernels_${name} PRIVATE
    STOKER_ISA=${name} STOKER_TARGET_${upper_name} STOKER_VECTOR_HEADER="kernels/vector_${name}-inl.h")
  target_sources(stoker_kernels PRIVATE $<TARGET_OBJECTS:stoker_kernels_${name}>)
endforeach()

if(STOKER_KERNELS_ONLY)
  return()
endif()

find_package(Threads REQUIRED)
file(GLOB platform_sources CONFIGURE_DEPENDS platform/*.cpp)
add_library(stoker_platform STATIC ${platform_sources})
target_include_directories(stoker_platform PUBLIC .)
target_link_libraries(stoker_platform PUBLIC Threads::Threads)

add_subdirectory(codecs)

file(GLOB engine_sources CONFIGURE_DEPENDS primitives/*.cpp records/*.cpp runtime/*.cpp)
add_library(stoker_engine OBJECT ${engine_sources})
target_link_libraries(stoker_engine PUBLIC stoker_kernels stoker_codecs stoker_platform)
