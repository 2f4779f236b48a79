// The .steps file: a checked header, and then named arrays. docs/c-library.md has the format.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/api.hpp"

namespace pyneuro::capi {

// A view of a file's bytes. Whatever is wrong with them is thrown as PYNEURO_BAD_FILE.
class StepsReader {
 public:
  explicit StepsReader(std::string_view bytes);

  bool has(const std::string& name) const { return entries_.contains(name); }
  bool holds_floats(const std::string& name) const;
  // Converted to T, which is double, float or std::int64_t. A negative `size` allows any.
  template <class T = double>
  std::vector<T> array(const std::string& name, Index size = -1) const;
  double number(const std::string& name) const { return array(name, 1)[0]; }
  Index count(const std::string& name) const;  // of a list's items
  std::vector<std::string> texts(const std::string& name) const;
  std::string text(const std::string& name) const;

 private:
  struct Entry {
    std::uint32_t type;
    std::string_view content;
  };
  const Entry& find(const std::string& name) const;

  std::map<std::string_view, Entry> entries_;
};

class StepsWriter {
 public:
  void add(const std::string& name, std::span<const double> values);
  void add(const std::string& name, std::span<const float> values);
  void add_count(const std::string& name, std::int64_t count);
  void add_texts(const std::string& name, const std::vector<std::string>& texts);
  std::string bytes() const;

 private:
  void add(const std::string& name, std::uint32_t type, const void* data, std::size_t size);
  std::string body_;
};

bool has_magic(std::string_view bytes);
[[noreturn]] void bad_file(const std::string& why);

}  // namespace pyneuro::capi
