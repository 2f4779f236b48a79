#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/predictor.hpp"

struct pyneuro_model {
  explicit pyneuro_model(std::string file);

  std::string bytes;  // of its file
  std::vector<std::string> inputs, outputs;
  std::vector<std::vector<std::string>> states;  // for each input
  std::shared_ptr<pyneuro::Predictor> predictor;
};
