find_path(STOKER_DEFLATE_HEADERS libdeflate.h)
find_library(STOKER_DEFLATE_LIBRARY NAMES libdeflate.a deflate)
if(NOT STOKER_DEFLATE_HEADERS OR NOT STOKER_DEFLATE_LIBRARY)
  message(FATAL_ERROR [[
libdeflate was not found. Install its development files, then build again:
  Debian, Ubuntu:  apt install libdeflate-dev
  Fedora:          dnf install libdeflate-devel
  Homebrew:        brew install libdeflate
  conda:           conda install -c conda-forge libdeflate
If they are in an unusual place, add its prefix to CMAKE_PREFIX_PATH.]])
endif()

file(GLOB png_sources CONFIGURE_DEPENDS *.cpp)
target_sources(stoker_codecs PRIVATE ${png_sources})
target_include_directories(stoker_codecs PUBLIC ${STOKER_DEFLATE_HEADERS})
target_link_libraries(stoker_codecs PUBLIC ${STOKER_DEFLATE_LIBRARY})
if(NOT APPLE)
  target_link_options(stoker_codecs INTERFACE "LINKER:--exclude-libs,libdeflate.a")
endif()
