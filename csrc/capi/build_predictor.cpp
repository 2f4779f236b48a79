#include "capi/build_predictor.hpp"

#include <cmath>

#include "bayes/steps.hpp"
#include "core/activation_names.hpp"
#include "maps/codebook.hpp"
#include "memories/fuzzy_art.hpp"
#include "memories/hopfield.hpp"
#include "swarm/mixed_kernel.hpp"
#include "tables/expand.hpp"

namespace pyneuro::capi {
namespace {

constexpr int kDeepest = 8;  // members within members
constexpr Index kWidest = 1 << 24;

using Doubles = std::vector<double>;
using Members = std::vector<std::shared_ptr<Predictor>>;

std::shared_ptr<Predictor> build(const StepsReader& file, const std::string& list, Index inputs,
                                 int depth);

// The fields of one step, which takes n inputs.
struct Fields {
  const StepsReader& file;
  std::string name;
  Index n;
  int depth;

  std::string path(const std::string& field) const { return name + "." + field; }
  Doubles operator()(const std::string& field, Index size = -1) const {
    return file.array(path(field), size);
  }
  std::vector<std::int64_t> integers(const std::string& field, Index size = -1) const {
    return file.array<std::int64_t>(path(field), size);
  }
  double number(const std::string& field) const { return file.number(path(field)); }
  Index rows_in(const Doubles& values, Index width) const {
    if (width <= 0 || values.empty() || std::ssize(values) % width) bad_file(name + " is ragged");
    return std::ssize(values) / width;
  }
  Members members() const {
    Members found;
    for (Index m = 0; m < file.count(path("members")); ++m) {
      found.push_back(build(file, path("members." + std::to_string(m)), n, depth + 1));
    }
    return found;
  }
};

template <class T>
void add_dense(Predictor& predictor, const Fields& f) {
  const std::vector<T> bias = f.file.array<T>(f.path("bias"));
  const std::vector<T> weights = f.file.array<T>(f.path("weights"), f.n * std::ssize(bias));
  predictor.add_dense(weights.data(), bias.data(), std::ssize(bias));
}

Features features(const Fields& f) {
  const auto source = f.integers("source");
  const Index m = std::ssize(source);
  const Doubles slope = f("slope", m), offset = f("offset", m), gain = f("gain", m),
                shift = f("shift", m);
  std::vector<SoftStep> steps;
  for (Index j = 0; j < m; ++j)
    steps.push_back({source[j], slope[j], offset[j], gain[j], shift[j]});
  return {std::move(steps), f.n};
}

std::shared_ptr<BlockStep> independent(const Fields& f) {
  const Doubles bias = f("bias");
  const auto normal = f.integers("normal"), categorical = f.integers("categorical");
  const Index classes = std::ssize(bias), size = classes * std::ssize(normal);
  const auto step = std::make_shared<Independent>(f.n, bias.data(), classes);
  step->set_normal(normal.data(), std::ssize(normal), f("means", size).data(),
                   f("spreads", size).data());
  for (Index j = 0; j < std::ssize(categorical); ++j) {
    const Doubles values = f("values." + std::to_string(j));
    step->add_categorical(categorical[j], values.data(), std::ssize(values),
                          f("tables." + std::to_string(j), std::ssize(values) * classes).data());
  }
  return step;
}

std::shared_ptr<BlockStep> block_step(const std::string& kind, const Fields& f) {
  const Index n = f.n;
  if (kind == "Expand") {
    const auto kinds = f.integers("kind");
    const Index m = std::ssize(kinds);
    return std::make_shared<Expand>(kinds.data(), f.integers("source", m).data(),
                                    f("constants", 4 * m).data(), m, n);
  }
  if (kind == "Quadratic") {
    const Doubles bias = f("bias"), means = f("means", std::ssize(bias) * n);
    return std::make_shared<Quadratic>(n, bias.data(), std::ssize(bias), means.data(),
                                       f("whiten", std::ssize(means) * n).data());
  }
  if (kind == "Independent") return independent(f);
  if (kind == "Presence") {
    const Doubles bias = f("bias");
    return std::make_shared<Presence>(n, bias.data(), std::ssize(bias),
                                      f("weights", n * std::ssize(bias)).data(),
                                      f.number("threshold"));
  }
  if (kind == "NearestUnit") {
    const Doubles prototypes = f("prototypes"), values = f("values");
    const Index units = f.rows_in(prototypes, n);
    return std::make_shared<NearestUnit>(std::make_shared<Codebook>(prototypes.data(), units, n),
                                         values.data(), f.rows_in(values, units),
                                         f.number("takes_missing") != 0);
  }
  if (kind == "MixedKernel") {
    return std::make_shared<swarm::MixedKernel>(f("landmarks"), n, f.number("mix"),
                                                f.number("slope"), f.integers("degree", 1)[0],
                                                f.number("gamma"));
  }
  if (kind == "Settle") {
    const Doubles factors = f("factors");
    const double sweeps = std::fmax(std::fmin(f.number("max_sweeps"), 0x1p62), 0);
    return std::make_shared<Settle>(factors.data(), n, f.rows_in(factors, n), Index(sweeps));
  }
  if (kind == "Resonate") {
    const Doubles low = f("low"), high = f("high", std::ssize(low));
    const auto boxes = std::make_shared<Categories>(n, f.number("vigilance"), f.number("alpha"));
    for (Index b = 0; b < f.rows_in(low, n); ++b) boxes->add(&low[b * n], &high[b * n], 1);
    return boxes;
  }
  bad_file("its step " + kind + " needs a newer libpyneuro");
}

void add_step(Predictor& predictor, const Fields& f) {
  const std::string kind = f.file.text(f.name);
  if (kind == "Scale") {
    predictor.add_scale(f("center", f.n).data(), f("factor", f.n).data());
  } else if (kind == "Unscale") {
    predictor.add_unscale(f("factor", f.n).data(), f("offset", f.n).data());
  } else if (kind == "Dense") {
    (f.file.holds_floats(f.path("weights")) ? add_dense<float> : add_dense<double>)(predictor, f);
  } else if (kind == "Activate") {
    predictor.add_activation(parse_activation(f.file.text(f.path("function"))));
  } else if (kind == "Softmax") {
    predictor.add_softmax();
  } else if (kind == "Features") {
    predictor.add_features(features(f));
  } else if (kind == "Sum") {
    Doubles weights;
    for (Index m = 0; m < f.file.count(f.path("weights")); ++m) {
      weights.push_back(f.number("weights." + std::to_string(m)));
    }
    predictor.add_sum(f.members(), std::move(weights));
  } else if (kind == "Join") {
    predictor.add_join(f.members());
  } else {
    predictor.add_block_step(block_step(kind, f));
  }
}

std::shared_ptr<Predictor> build(const StepsReader& file, const std::string& list, Index inputs,
                                 int depth) {
  if (depth > kDeepest) bad_file("its members are nested too deeply");
  const auto predictor = std::make_shared<Predictor>(inputs);
  for (Index i = 0; i < file.count(list); ++i) {
    add_step(*predictor, {file, list + "." + std::to_string(i), predictor->outputs(), depth});
    if (predictor->outputs() > kWidest) bad_file("a step has too many outputs");
  }
  return predictor;
}

}  // namespace

std::shared_ptr<Predictor> build_predictor(const StepsReader& file, Index inputs) {
  try {
    return build(file, "steps", inputs, 0);
  } catch (const std::invalid_argument& error) {
    bad_file(error.what());
  }
}

}  // namespace pyneuro::capi
