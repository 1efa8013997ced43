#include "kernels/expression.isa.cpp"
