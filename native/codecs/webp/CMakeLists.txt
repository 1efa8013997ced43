file(GLOB webp_sources CONFIGURE_DEPENDS *.cpp)
target_sources(stoker_codecs PRIVATE ${webp_sources})
