#include "runtime/operators/cache.h"

#include <xxhash.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace cutec::ops {
namespace {

// Raise the number when an entry's layout, or an operator's parameters or results, change.
constexpr std::string_view version = "cutec " CUTEC_VERSION " cache 3";

// An entry starts with its whole key, so names that collide only displace each other.
std::string header(std::string_view key) {
  std::string text;
  appendField(text, version);
  appendField(text, key);
  return text;
}

std::string pathOf(std::string_view key) {
  return cacheDirectory() + "/" + digest(header(key)) + ".entry";
}

auto fieldsOf(auto& entry) {
  return std::array{&entry.fingerprint, &entry.result, &entry.messages.printed,
                    &entry.messages.warnings};
}

bool takeField(std::string_view& from, std::string& field) {
  size_t size = 0;
  const char* const end = std::to_address(from.end());
  const auto [colon, error] = std::from_chars(std::to_address(from.begin()), end, size);
  if (error != std::errc() || size >= static_cast<size_t>(end - colon)) return false;
  field.assign(colon + 1, size);
  from = {colon + 1 + size, end};
  return true;
}

}  // namespace

std::string cacheDirectory() {
  constexpr std::pair<const char*, const char*> places[] = {{"CUTEC_CACHE_DIR", ""},
                                                            {"XDG_CACHE_HOME", "/cutec/modules"},
                                                            {"HOME", "/.cache/cutec/modules"}};
  for (const auto& [variable, below] : places)
    if (const char* value = std::getenv(variable); value && *value)
      return std::string(value) + below;
  return "";
}

std::optional<CacheEntry> readEntry(std::string_view key) {
  if (cacheDirectory().empty()) return {};
  const std::string bytes = readFile(pathOf(key)).value_or("");
  const std::string start = header(key);
  std::string_view rest = bytes;
  std::string checksum;
  if (!takeField(rest, checksum) || checksum != digest(rest) || !rest.starts_with(start)) return {};
  rest.remove_prefix(start.size());
  CacheEntry entry;
  for (std::string* field : fieldsOf(entry))
    if (!takeField(rest, *field)) return {};
  while (!rest.empty()) {
    auto& [path, sum] = entry.sources.emplace_back();
    if (!takeField(rest, path) || !takeField(rest, sum)) return {};
  }
  return entry;
}

void writeEntry(std::string_view key, const CacheEntry& entry) {
  std::error_code error;
  std::filesystem::create_directories(cacheDirectory(), error);
  if (error) return;
  std::string body = header(key);
  for (const std::string* field : fieldsOf(entry)) appendField(body, *field);
  for (const auto& [path, sum] : entry.sources) {
    appendField(body, path);
    appendField(body, sum);
  }
  std::string bytes;
  appendField(bytes, digest(body));
  bytes += body;

  const std::string path = pathOf(key);
  const std::string partial = path + "." + std::to_string(std::random_device()()) + ".partial";
  if (writeFile(partial, bytes)) std::filesystem::rename(partial, path, error);
  std::filesystem::remove(partial, error);
}

void appendField(std::string& to, std::string_view field) {
  to += std::to_string(field.size()) + ':';
  to += field;
}

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return std::to_string(hash.high64) + '-' + std::to_string(hash.low64);
}

std::optional<std::string> readFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return {};
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

bool writeFile(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  return file.good();
}

}  // namespace cutec::ops
