#include "capi/steps_file.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "capi/guard.hpp"

namespace pyneuro::capi {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "PYNSTEPS";
constexpr std::uint32_t kVersion = 1;
enum Type : std::uint32_t { kDoubles, kFloats, kIntegers, kTexts };

std::uint32_t crc32(std::string_view bytes) {  // zlib's
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t rest = byte;
      for (int bit = 0; bit < 8; ++bit) rest = rest >> 1 ^ (rest & 1 ? 0xedb88320 : 0);
      table[byte] = rest;
    }
    return table;
  }();
  std::uint32_t crc = 0xffffffff;
  for (const unsigned char byte : bytes) crc = kTable[(crc ^ byte) & 255] ^ crc >> 8;
  return ~crc;
}

std::string_view take(std::string_view& bytes, std::uint64_t size) {
  if (size > bytes.size()) bad_file("it is cut short");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <class T>
T take(std::string_view& bytes) {
  T value;
  std::memcpy(&value, take(bytes, sizeof value).data(), sizeof value);
  return value;
}

template <class T>
void put(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class Stored, class T>
std::vector<T> converted(std::string_view content) {
  std::vector<T> values;
  values.reserve(content.size() / sizeof(Stored));
  while (!content.empty()) values.push_back(static_cast<T>(take<Stored>(content)));
  return values;
}

}  // namespace

bool has_magic(std::string_view bytes) { return bytes.starts_with(kMagic); }

void bad_file(const std::string& why) {
  throw Failure(PYNEURO_BAD_FILE, "not a valid pyneuro .steps file: " + why);
}

StepsReader::StepsReader(std::string_view bytes) {
  if (!has_magic(bytes)) bad_file("make one with `pyneuro export MODEL --out FILE.steps`");
  bytes.remove_prefix(kMagic.size());
  if (take<std::uint32_t>(bytes) != kVersion) bad_file("it needs a newer libpyneuro");
  const auto checksum = take<std::uint32_t>(bytes);
  if (const auto size = take<std::uint64_t>(bytes); size != bytes.size()) {
    bad_file(size > bytes.size() ? "it is cut short" : "it has bytes after its end");
  }
  if (checksum != crc32(bytes)) bad_file("its checksum is wrong");
  while (!bytes.empty()) {
    const auto name_size = take<std::uint32_t>(bytes), type = take<std::uint32_t>(bytes);
    const auto size = take<std::uint64_t>(bytes);
    const std::string_view name = take(bytes, name_size);
    entries_[name] = {type, take(bytes, size)};
  }
}

const StepsReader::Entry& StepsReader::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) bad_file(name + " is missing");
  return found->second;
}

bool StepsReader::holds_floats(const std::string& name) const { return find(name).type == kFloats; }

template <class T>
std::vector<T> StepsReader::array(const std::string& name, Index size) const {
  const auto [type, content] = find(name);
  if (type > kIntegers || (std::is_integral_v<T> && type != kIntegers)) {
    bad_file(name + " has the wrong type");
  }
  const std::vector<T> values = type == kDoubles  ? converted<double, T>(content)
                                : type == kFloats ? converted<float, T>(content)
                                                  : converted<std::int64_t, T>(content);
  if (size >= 0 && std::ssize(values) != size) bad_file(name + " has the wrong size");
  return values;
}

template std::vector<double> StepsReader::array(const std::string&, Index) const;
template std::vector<float> StepsReader::array(const std::string&, Index) const;
template std::vector<std::int64_t> StepsReader::array(const std::string&, Index) const;

Index StepsReader::count(const std::string& name) const {
  const std::int64_t count = array<std::int64_t>(name, 1)[0];
  if (count < 0 || count > std::ssize(entries_)) bad_file(name + " has the wrong length");
  return count;
}

std::vector<std::string> StepsReader::texts(const std::string& name) const {
  auto [type, content] = find(name);
  if (type != kTexts) bad_file(name + " has the wrong type");
  std::vector<std::string> found;
  for (; !content.empty(); content.remove_prefix(1)) {
    found.emplace_back(take(content, content.find('\0')));
  }
  return found;
}

std::string StepsReader::text(const std::string& name) const {
  const std::vector<std::string> found = texts(name);
  if (found.size() != 1) bad_file(name + " has the wrong size");
  return found[0];
}

void StepsWriter::add(const std::string& name, std::uint32_t type, const void* data,
                      std::size_t size) {
  put(body_, static_cast<std::uint32_t>(name.size())), put(body_, type);
  put(body_, std::uint64_t{size});
  body_.append(name).append(static_cast<const char*>(data), size);
}

void StepsWriter::add(const std::string& name, std::span<const double> values) {
  add(name, kDoubles, values.data(), values.size_bytes());
}

void StepsWriter::add(const std::string& name, std::span<const float> values) {
  add(name, kFloats, values.data(), values.size_bytes());
}

void StepsWriter::add_count(const std::string& name, std::int64_t count) {
  add(name, kIntegers, &count, sizeof count);
}

void StepsWriter::add_texts(const std::string& name, const std::vector<std::string>& texts) {
  std::string ended;
  for (const std::string& text : texts) ended.append(text).push_back('\0');
  add(name, kTexts, ended.data(), ended.size());
}

std::string StepsWriter::bytes() const {
  std::string file(kMagic);
  put(file, kVersion), put(file, crc32(body_)), put(file, std::uint64_t{body_.size()});
  return file + body_;
}

}  // namespace pyneuro::capi
