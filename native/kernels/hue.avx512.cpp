#include "kernels/hue.isa.cpp"
