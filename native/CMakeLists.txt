# The compiler may not fuse a multiplication and an addition on its own: results would then depend on what it inlined.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)

add_library(stoker_kernels STATIC kernels/dispatch.cpp)
target_include_directories(stoker_kernels PUBLIC .)

set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
foreach(name IN LISTS instruction_sets)
  string(TOUPPER ${name} upper_name)
  # AVX-512 starts from AVX2's kernels, so only those that it replaces are compiled for it.
  if(name STREQUAL avx512)
    file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.avx512.cpp)
  else()
    file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.isa.cpp)
  endif()
  add_library(stoker_kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(stoker_kernels_${name} PRIVATE .)
  target_compile_definitions(stoker_kernels_${name} PRIVATE
    STOKER_ISA=${name} STOKER_ISA_NAME="${name}" STOKER_TARGET_${upper_name}
    STOKER_VECTOR_HEADER="kernels/vector_${name}-inl.h")
  target_sources(stoker_kernels PRIVATE $<TARGET_OBJECTS:stoker_kernels_${name}>)
endforeach()
if(TARGET stoker_kernels_avx512)
  target_compile_definitions(stoker_kernels_avx512 PRIVATE STOKER_TARGET_AVX2)
  # GCC 12 warns about the placeholders inside its own AVX-512 intrinsics.
  target_compile_options(stoker_kernels_avx512 PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
endif()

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
