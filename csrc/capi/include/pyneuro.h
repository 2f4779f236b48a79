/* libpyneuro: runs exported models, trains networks, and minimises functions.
 *
 * Arrays are the caller's, row-major and without gaps. A call that can fail returns a status, and
 * pyneuro_last_error() then says why. No call throws, aborts or prints. A model may be used from
 * many threads at once.
 */
#ifndef PYNEURO_H
#define PYNEURO_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(PYNEURO_BUILDING)
#define PYNEURO_API __declspec(dllexport)
#elif defined(_WIN32)
#define PYNEURO_API __declspec(dllimport)
#else
#define PYNEURO_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pyneuro_status {
  PYNEURO_OK = 0,
  PYNEURO_INVALID_ARGUMENT = 1,
  PYNEURO_IO_ERROR = 2,
  PYNEURO_BAD_FILE = 3,   /* not a model, damaged, or from a newer version */
  PYNEURO_NOT_FINITE = 4, /* in the data, or everywhere that a search looked */
  PYNEURO_DIVERGED = 5,
  PYNEURO_CANCELLED = 6,
  PYNEURO_OUT_OF_MEMORY = 7,
  PYNEURO_INTERNAL_ERROR = 8
} pyneuro_status;

PYNEURO_API const char* pyneuro_version(void);
/* Of this thread's last failed call. It lasts until the next one. */
PYNEURO_API const char* pyneuro_last_error(void);
/* 0 restores the default: OMP_NUM_THREADS, or the CPUs at hand. Results do not depend on it. */
PYNEURO_API pyneuro_status pyneuro_set_num_threads(int count);

/* Models */

typedef struct pyneuro_model pyneuro_model;

/* These read a .steps file. On failure *model is NULL. */
PYNEURO_API pyneuro_status pyneuro_model_load(const char* path, pyneuro_model** model);
PYNEURO_API pyneuro_status pyneuro_model_from_bytes(const void* bytes, size_t size,
                                                    pyneuro_model** model);
/* A failure leaves an earlier file whole. */
PYNEURO_API pyneuro_status pyneuro_model_save(const pyneuro_model* model, const char* path);
PYNEURO_API void pyneuro_model_free(pyneuro_model* model); /* NULL is allowed */

PYNEURO_API size_t pyneuro_model_inputs(const pyneuro_model* model);
PYNEURO_API size_t pyneuro_model_outputs(const pyneuro_model* model);
/* UTF-8 that lasts as long as the model, or NULL past the last one. */
PYNEURO_API const char* pyneuro_model_input_name(const pyneuro_model* model, size_t input);
PYNEURO_API const char* pyneuro_model_output_name(const pyneuro_model* model, size_t output);
PYNEURO_API const char* pyneuro_model_state_name(const pyneuro_model* model, size_t input,
                                                 size_t code);
/* The value that stands for a category of an input. For any other text it is NaN: missing. */
PYNEURO_API double pyneuro_model_state(const pyneuro_model* model, size_t input, const char* name);

/* x: rows x inputs, in raw units. out: rows x outputs, class probabilities or targets. */
PYNEURO_API pyneuro_status pyneuro_predict(const pyneuro_model* model, const double* x, size_t rows,
                                           double* out);
PYNEURO_API pyneuro_status pyneuro_predict_float(const pyneuro_model* model, const float* x,
                                                 size_t rows, float* out);

/* Training */

typedef enum pyneuro_solver {
  PYNEURO_ADAM = 0,
  PYNEURO_SGD = 1,
  PYNEURO_RPROP = 2,
  PYNEURO_SCG = 3,
  PYNEURO_LBFGS = 4,
  PYNEURO_LM = 5,   /* Levenberg-Marquardt */
  PYNEURO_BAYES = 6 /* the same, with the penalty estimated from the data */
} pyneuro_solver;

typedef enum pyneuro_activation {
  PYNEURO_TANH = 0,
  PYNEURO_RELU = 1,
  PYNEURO_LOGISTIC = 2,
  PYNEURO_SILU = 3
} pyneuro_activation;

/* Fill it with pyneuro_train_defaults first. Later versions may add fields at its end. */
typedef struct pyneuro_train_options {
  size_t size;          /* of this struct, as the caller was compiled */
  const size_t* hidden; /* units in each hidden layer; one of 10 by default */
  size_t n_hidden;
  int activation;       /* a pyneuro_activation: PYNEURO_TANH */
  int solver;           /* a pyneuro_solver: PYNEURO_BAYES */
  size_t max_iter;      /* passes over the data: 200 */
  double alpha;         /* the L2 penalty, 1e-4; PYNEURO_BAYES finds its own */
  double learning_rate; /* of PYNEURO_ADAM and PYNEURO_SGD: 0.01 at the peak of one cycle */
  size_t batch_size;    /* of those two: 32 */
  uint64_t seed;
  /* If not NULL, it is called about 20 times a second, on the caller's thread. Non-zero cancels. */
  int (*progress)(size_t iterations, double loss, void* context);
  void* context;
} pyneuro_train_options;

PYNEURO_API void pyneuro_train_defaults(pyneuro_train_options* options, size_t size);

/* x is rows x inputs, and y rows x targets, in raw units: both are scaled inside. Labels run from 0
 * to classes - 1. `options` may be NULL. On failure *model is NULL. */
PYNEURO_API pyneuro_status pyneuro_train_regressor(const double* x, const double* y, size_t rows,
                                                   size_t inputs, size_t targets,
                                                   const pyneuro_train_options* options,
                                                   pyneuro_model** model);
PYNEURO_API pyneuro_status pyneuro_train_classifier(const double* x, const int32_t* labels,
                                                    size_t rows, size_t inputs, size_t classes,
                                                    const pyneuro_train_options* options,
                                                    pyneuro_model** model);

/* Optimisation */

/* NaN marks a point where the function is not defined. */
typedef double (*pyneuro_cost)(const double* x, size_t dims, void* context);

/* Searches the box from `low` to `high` with exactly `evaluations` calls of `cost`, all on the
 * caller's thread. `best` receives `dims` values, and `best_cost`, unless NULL, the cost there. */
PYNEURO_API pyneuro_status pyneuro_minimize(pyneuro_cost cost, void* context, size_t dims,
                                            const double* low, const double* high,
                                            size_t evaluations, uint64_t seed, double* best,
                                            double* best_cost);

#ifdef __cplusplus
}
#endif
#endif
