find_path(STOKER_ISAL_HEADERS isa-l/igzip_lib.h)
find_library(STOKER_ISAL_LIBRARY isal)
if(NOT STOKER_ISAL_HEADERS OR NOT STOKER_ISAL_LIBRARY)
  message(FATAL_ERROR [[
ISA-L was not found. Install its development files, then build again:
  Debian, Ubuntu:  apt install libisal-dev
  Fedora:          dnf install isa-l-devel
  Homebrew:        brew install isa-l
  conda:           conda install -c conda-forge isa-l
If they are in an unusual place, add its prefix to CMAKE_PREFIX_PATH.]])
endif()

file(GLOB png_sources CONFIGURE_DEPENDS *.cpp)
target_sources(stoker_codecs PRIVATE ${png_sources})
target_include_directories(stoker_codecs PUBLIC ${STOKER_ISAL_HEADERS})
target_link_libraries(stoker_codecs PUBLIC ${STOKER_ISAL_LIBRARY})
