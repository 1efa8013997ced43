#include "kernels/exact_warp.isa.cpp"
