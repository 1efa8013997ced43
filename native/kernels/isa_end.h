// See isa_begin.h.

}  // namespace stoker::STOKER_ISA

#if defined(STOKER_TARGET_AVX2) && defined(__clang__)
#pragma clang attribute pop
#endif
