#include "kernels/byte_resample.isa.cpp"
