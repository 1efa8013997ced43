find_path(STOKER_WEBP_HEADERS webp/decode.h)
find_library(STOKER_WEBP_LIBRARY NAMES libwebp.a webp)
if(NOT STOKER_WEBP_HEADERS OR NOT STOKER_WEBP_LIBRARY)
  message(FATAL_ERROR [[
libwebp was not found. Install its development files, then build again:
  Debian, Ubuntu:  apt install libwebp-dev
  Fedora:          dnf install libwebp-devel
  Homebrew:        brew install webp
  conda:           conda install -c conda-forge libwebp-base
If they are in an unusual place, add its prefix to CMAKE_PREFIX_PATH.]])
endif()

file(GLOB webp_sources CONFIGURE_DEPENDS *.cpp)
target_sources(stoker_codecs PRIVATE ${webp_sources})
target_include_directories(stoker_codecs PUBLIC ${STOKER_WEBP_HEADERS})
target_link_libraries(stoker_codecs PUBLIC ${STOKER_WEBP_LIBRARY})
if(NOT APPLE)
  target_link_options(stoker_codecs INTERFACE "LINKER:--exclude-libs,libwebp.a:libsharpyuv.a")
endif()

# From version 1.3 on, the encoder's archive needs this library. One from another installation would not be its own.
get_filename_component(webp_folder "${STOKER_WEBP_LIBRARY}" DIRECTORY)
find_library(STOKER_SHARPYUV_LIBRARY NAMES libsharpyuv.a sharpyuv PATHS "${webp_folder}" NO_DEFAULT_PATH)
if(STOKER_SHARPYUV_LIBRARY AND STOKER_WEBP_LIBRARY MATCHES "\\.a$")
  target_link_libraries(stoker_codecs PUBLIC ${STOKER_SHARPYUV_LIBRARY})
endif()
