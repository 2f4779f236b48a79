/* embed                        learns a process from its runs, and finds its best settings
 * embed MODEL.steps VALUE...   runs an exported model on one row of numbers and categories
 */
#include <math.h>
#include <pyneuro.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 225 };

static void check(pyneuro_status status) {
  if (status == PYNEURO_OK) return;
  fprintf(stderr, "embed: %s\n", pyneuro_last_error());
  exit(EXIT_FAILURE);
}

/* A made-up yield in percent, which peaks at 440 K and 2.5 MPa. */
static double run_process(double kelvin, double pascal) {
  const double t = (kelvin - 440) / 40, p = (pascal - 2.5e6) / 1e6;
  return 90 / (1 + t * t + p * p + t * p / 2);
}

static double lost_yield(const double* settings, size_t dims, void* model) {
  double yield;
  (void)dims;
  return pyneuro_predict(model, settings, 1, &yield) == PYNEURO_OK ? -yield : NAN;
}

static void learn_and_optimise(void) {
  const double low[] = {380, 1e6}, high[] = {520, 4.5e6};
  const size_t hidden[] = {16};
  double x[2 * RUNS], y[RUNS], best[2], cost;
  pyneuro_train_options options;
  pyneuro_model* model;
  for (int i = 0; i < RUNS; ++i) {
    x[2 * i] = low[0] + (high[0] - low[0]) * (i % 15) / 14;
    x[2 * i + 1] = low[1] + (high[1] - low[1]) * (i / 15) / 14;
    y[i] = run_process(x[2 * i], x[2 * i + 1]);
  }
  pyneuro_train_defaults(&options, sizeof options);
  options.hidden = hidden;
  check(pyneuro_train_regressor(x, y, RUNS, 2, 1, &options, &model));
  check(pyneuro_minimize(lost_yield, model, 2, low, high, 2000, 0, best, &cost));
  printf("best yield %.0f%% at %.0f K and %.1f MPa\n", -cost, best[0], best[1] / 1e6);
  pyneuro_model_free(model);
}

static int predict(const char* path, char** values, size_t count) {
  pyneuro_model* model;
  check(pyneuro_model_load(path, &model));
  const size_t inputs = pyneuro_model_inputs(model), outputs = pyneuro_model_outputs(model);
  double* const x = malloc((inputs + outputs) * sizeof *x);
  if (!x || count != inputs) {
    fprintf(stderr, "embed: the model takes %lu values\n", (unsigned long)inputs);
    exit(EXIT_FAILURE);
  }
  for (size_t i = 0; i < inputs; ++i) {
    const int is_category = pyneuro_model_state_name(model, i, 0) != NULL;
    x[i] = is_category ? pyneuro_model_state(model, i, values[i]) : strtod(values[i], NULL);
  }
  check(pyneuro_predict(model, x, 1, x + inputs));
  for (size_t j = 0; j < outputs; ++j) {
    printf("%s\t%.10g\n", pyneuro_model_output_name(model, j), x[inputs + j]);
  }
  free(x);
  pyneuro_model_free(model);
  return EXIT_SUCCESS;
}

int main(int argc, char** argv) {
  if (argc > 1) return predict(argv[1], argv + 2, (size_t)argc - 2);
  learn_and_optimise();
  return EXIT_SUCCESS;
}
