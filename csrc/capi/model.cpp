// Loading, describing, running and saving a model.
#include "capi/model.hpp"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <random>

#ifndef _WIN32
#include <unistd.h>
#endif

#include "capi/build_predictor.hpp"
#include "capi/guard.hpp"

using namespace pyneuro;
using namespace pyneuro::capi;

namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void io_error(const std::string& path, std::error_code code = {}) {
  if (!code) code = {errno, std::generic_category()};
  throw Failure(PYNEURO_IO_ERROR, path + ": " + code.message());
}

std::string read_file(const char* path) {
  const File file(std::fopen(path, "rb"));
  if (!file) io_error(path);
  std::string bytes, block(1 << 16, '\0');
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block, 0, size);
    if (!has_magic(bytes)) break;  // whatever it is, it may be huge
  }
  if (std::ferror(file.get())) io_error(path);
  return bytes;
}

void write_file(const std::string& path, const std::string& bytes) {
  const std::string draft = path + "." + std::to_string(std::random_device()()) + ".tmp";
  File file(std::fopen(draft.c_str(), "wb"));
  if (!file) io_error(path);
  bool written = std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                 std::fflush(file.get()) == 0;
#ifndef _WIN32
  written = written && fsync(fileno(file.get())) == 0;
#endif
  std::error_code code(written ? 0 : errno, std::generic_category());
  file.reset();
  if (written) std::filesystem::rename(draft, path, code);
  if (written && !code) return;
  std::remove(draft.c_str());
  io_error(path, code);
}

const char* name_at(const std::vector<std::string>& names, std::size_t i) {
  return i < names.size() ? names[i].c_str() : nullptr;
}

template <class T>
pyneuro_status predict(const pyneuro_model* model, const T* x, std::size_t rows, T* out) {
  return guarded([&] {
    require(model && ((x && out) || rows == 0), "the model, x and out must not be NULL");
    if (rows == 0) return;
    const Index n = checked_size(rows, "rows"), cols = model->predictor->inputs();
    if (model->predictor->run(matrix_view(x, n, cols), out)) return;
    require_finite(x, n, cols, "x", true);
    require_finite(x, n, cols, "x");
    throw Failure(PYNEURO_NOT_FINITE, "x has a value that is too large for this model");
  });
}

}  // namespace

pyneuro_model::pyneuro_model(std::string file) : bytes(std::move(file)) {
  const StepsReader reader(bytes);
  inputs = reader.texts("inputs"), outputs = reader.texts("outputs");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string name = "states." + std::to_string(i);
    states.push_back(reader.has(name) ? reader.texts(name) : std::vector<std::string>());
  }
  predictor = build_predictor(reader, std::ssize(inputs));
  if (predictor->outputs() != std::ssize(outputs)) bad_file("its outputs do not match its steps");
}

pyneuro_status pyneuro_model_load(const char* path, pyneuro_model** model) {
  return guarded([&] {
    if (model) *model = nullptr;
    require(path && model, "path and model must not be NULL");
    *model = new pyneuro_model(read_file(path));
  });
}

pyneuro_status pyneuro_model_from_bytes(const void* bytes, size_t size, pyneuro_model** model) {
  return guarded([&] {
    if (model) *model = nullptr;
    require(bytes && model, "bytes and model must not be NULL");
    *model = new pyneuro_model({static_cast<const char*>(bytes), size});
  });
}

pyneuro_status pyneuro_model_save(const pyneuro_model* model, const char* path) {
  return guarded([&] {
    require(path && model, "path and model must not be NULL");
    write_file(path, model->bytes);
  });
}

void pyneuro_model_free(pyneuro_model* model) { delete model; }

size_t pyneuro_model_inputs(const pyneuro_model* model) { return model ? model->inputs.size() : 0; }

size_t pyneuro_model_outputs(const pyneuro_model* model) {
  return model ? model->outputs.size() : 0;
}

const char* pyneuro_model_input_name(const pyneuro_model* model, size_t input) {
  return model ? name_at(model->inputs, input) : nullptr;
}

const char* pyneuro_model_output_name(const pyneuro_model* model, size_t output) {
  return model ? name_at(model->outputs, output) : nullptr;
}

const char* pyneuro_model_state_name(const pyneuro_model* model, size_t input, size_t code) {
  return input < pyneuro_model_inputs(model) ? name_at(model->states[input], code) : nullptr;
}

double pyneuro_model_state(const pyneuro_model* model, size_t input, const char* name) {
  if (!name || input >= pyneuro_model_inputs(model)) return NAN;
  const std::vector<std::string>& states = model->states[input];
  const auto found = std::find(states.begin(), states.end(), name);
  return found == states.end() ? NAN : static_cast<double>(found - states.begin());
}

pyneuro_status pyneuro_predict(const pyneuro_model* model, const double* x, size_t rows,
                               double* out) {
  return predict(model, x, rows, out);
}

pyneuro_status pyneuro_predict_float(const pyneuro_model* model, const float* x, size_t rows,
                                     float* out) {
  return predict(model, x, rows, out);
}
