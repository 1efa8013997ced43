/* The interface of a native operator. `stoker.get_include()` gives the folder of this header. */
#ifndef STOKER_H
#define STOKER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STOKER_MAX_AXES 8
#define STOKER_ERROR_SIZE 256

/* Numbered as stoker.types.DALIDataType. */
enum stoker_dtype {
  STOKER_UINT8,
  STOKER_UINT16,
  STOKER_UINT32,
  STOKER_UINT64,
  STOKER_INT8,
  STOKER_INT16,
  STOKER_INT32,
  STOKER_INT64,
  STOKER_FLOAT16,
  STOKER_FLOAT,
  STOKER_FLOAT64,
  STOKER_BOOL
};

/* One sample, dense and in row-major order. */
typedef struct stoker_tensor {
  void* data;
  int64_t dtype;
  int64_t ndim;
  int64_t shape[STOKER_MAX_AXES];
} stoker_tensor;

/* Nothing in it outlives the call. Later versions may add fields at its end. */
typedef struct stoker_call {
  const stoker_tensor* inputs; /* only to be read */
  int64_t input_count;
  const stoker_tensor* output; /* allocated by the shape rule and never empty; every element must be written */
  const double* parameters;    /* this sample's, in the order in which they were declared */
  int64_t parameter_count;
  uint64_t seed; /* for random numbers: it differs by sample, and not by thread */
  char* error;   /* STOKER_ERROR_SIZE bytes, for the cause of a failure */
} stoker_call;

/* Processes one sample, and returns 0. Any other value, or a C++ exception, makes it a bad sample.
   It runs on several threads at once, without the GIL. */
typedef int (*stoker_function)(const stoker_call* call);

#ifdef __cplusplus
}
#endif

#endif
