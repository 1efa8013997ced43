include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

set(how_to_install [[
Install libjpeg-turbo's development files, then build again:
  Debian:    apt install libjpeg62-turbo-dev
  Ubuntu:    apt install libjpeg-turbo8-dev
  Fedora:    dnf install libjpeg-turbo-devel
  Homebrew:  brew install jpeg-turbo
  conda:     conda install -c conda-forge libjpeg-turbo
If they are in an unusual place, add its prefix to CMAKE_PREFIX_PATH.]])

if(DEFINED ENV{CONDA_PREFIX} AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CMAKE_SYSTEM_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()
find_package(JPEG QUIET)
if(NOT JPEG_FOUND)
  message(FATAL_ERROR "libjpeg-turbo was not found. ${how_to_install}")
endif()

# Sets `result` if the calls that the decoder makes link against the remaining arguments.
function(check_jpeg_links result)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN})
  check_cxx_source_compiles([[
    #include <cstdio>
    #include <jpeglib.h>
    int main() {
      jpeg_decompress_struct info;
      jpeg_create_decompress(&info);
      jpeg_start_decompress(&info);
      jpeg_crop_scanline(&info, nullptr, nullptr);
      return jpeg_skip_scanlines(&info, 1);
    }]] ${result})
  cmake_pop_check_state()
  if(NOT ${result})
    unset(${result} CACHE)  # ask again once the package is installed
  endif()
endfunction()

check_jpeg_links(STOKER_JPEG_IS_TURBO ${JPEG_LIBRARIES})
if(NOT STOKER_JPEG_IS_TURBO)
  message(FATAL_ERROR "${JPEG_LIBRARIES} has no jpeg_crop_scanline, so it is not libjpeg-turbo. ${how_to_install}")
endif()

# A private, hidden copy cannot be confused with those inside other Python packages, and makes wheels self-contained.
# The archive must come from the same installation as the headers, and must be fit for a shared object.
list(GET JPEG_LIBRARIES -1 jpeg_library)
get_filename_component(jpeg_folder "${jpeg_library}" DIRECTORY)
set(jpeg_archive "${jpeg_folder}/libjpeg.a")
if(NOT APPLE)  # there, every symbol is bound to the library that it was linked from
  list(APPEND jpeg_archive "-Wl,--exclude-libs,libjpeg.a")
endif()
if(EXISTS "${jpeg_folder}/libjpeg.a")
  check_jpeg_links(STOKER_JPEG_LINKS_STATICALLY -shared ${jpeg_archive})
endif()

file(GLOB codec_sources CONFIGURE_DEPENDS *.cpp jpeg/*.cpp)
add_library(stoker_codecs STATIC ${codec_sources})
set_target_properties(stoker_codecs PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(stoker_codecs PUBLIC cxx_std_20)
target_include_directories(stoker_codecs PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_include_directories(stoker_codecs PUBLIC ${JPEG_INCLUDE_DIRS})
target_link_libraries(stoker_codecs PRIVATE stoker_kernels stoker_platform)
if(STOKER_JPEG_LINKS_STATICALLY)
  target_link_libraries(stoker_codecs PRIVATE ${jpeg_archive})
else()
  target_link_libraries(stoker_codecs PRIVATE ${JPEG_LIBRARIES})
endif()

add_subdirectory(png)
add_subdirectory(webp)
