#include "runtime/plan/encoding.h"

#include <cutec/format.h>

#include "runtime/plan/verify.h"

namespace cutec::plan {
namespace {

constexpr std::string_view signature =
    "\x7f"
    "cutec\r\n";
constexpr uint64_t oldestVersion = 2, formatVersion = 4;
constexpr size_t checksumBytes = 8;
constexpr unsigned maxDepth = 4096;

// FNV-1a, which notices any change to one byte.
std::string checksum(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  std::string digest;
  for (size_t i = 0; i < checksumBytes; ++i) digest += static_cast<char>(hash >> 8 * i);
  return digest;
}

template <class T, class Struct>
concept Is = std::is_same_v<std::remove_const_t<T>, Struct>;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

// The format: each struct is its fields in this order.
void fields(auto& visit, Is<Operand> auto& x) { visit(x.type, x.isPointer, x.isConstant, x.bits); }
void fields(auto& visit, Is<Place> auto& x) { visit(x.path, x.line, x.column); }
void fields(auto& visit, Is<Block> auto& x) { visit(x.arguments, x.instructions, x.yields); }
void fields(auto& visit, Is<Instruction> auto& x) {
  visit(x.opcode, x.operands, x.results, x.detail, x.text, x.place, x.flags, x.blocks);
}
void fields(auto& visit, Is<Enumerator> auto& x) { visit(x.name, x.value); }
void fields(auto& visit, Is<ParameterTraits> auto& x) {
  visit(x.role, x.elements, x.optional, x.enumerators, x.symbol, x.shape, x.strides, x.alignment);
}
void fields(auto& visit, Is<Parameter> auto& x) {
  visit(x.form, x.name, x.element, x.rank, x.readOnly, x.fields);
  if (visit.version >= 3) visit(x.defaults);
  if (visit.version >= 4)
    visit(x.traits, x.strideOrder, x.description, x.typeName, x.packed, x.onHost);
}
void fields(auto& visit, Is<Entry> auto& x) {
  visit(x.name, x.body, x.stream, x.slotCount, x.scratchBytes, x.scratchAlignment, x.parameters);
  if (visit.version >= 4) visit(x.results, x.documentation);
}
void fields(auto& visit, Is<Image> auto& x) { visit(x.sm, x.suffix, x.cubin, x.ptx); }
void fields(auto& visit, Is<Part> auto& x) { visit(x.firstKernel, x.kernelCount, x.cubin, x.ptx); }
void fields(auto& visit, Is<Plan> auto& x) {
  visit(x.entries, x.images, x.kernels, x.paths);
  if (visit.version >= 4) visit(x.parts);
}

// Numbers are LEB128. A string or vector starts with its length.
class Writer {
 public:
  static constexpr uint64_t version = formatVersion;
  std::string bytes;

  void operator()(const auto&... values) { (write(values), ...); }

 private:
  void write(Number auto const& value) {
    auto rest = static_cast<uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }
  void write(const std::string& text) {
    write(text.size());
    bytes += text;
  }
  template <class T>
  void write(const std::vector<T>& items) {
    write(items.size());
    for (const T& item : items) write(item);
  }
  void write(const auto& object) { fields(*this, object); }
};

class Reader {
 public:
  uint64_t version = 0;

  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (read(values), ...); }
  bool readAll() const { return ok_ && rest_.empty(); }

 private:
  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; ok_ && shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    ok_ = false;
    return 0;
  }
  size_t length() {
    const uint64_t value = number();
    ok_ = ok_ && value <= rest_.size();
    return ok_ ? value : 0;
  }

  template <Number T>
  void read(T& value) {
    value = static_cast<T>(number());
  }
  void read(std::string& text) {
    const size_t size = length();
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }
  template <class T>
  void read(std::vector<T>& items) {
    items.clear();
    if (++depth_ > maxDepth) ok_ = false;
    for (size_t left = length(); ok_ && left != 0; --left) read(items.emplace_back());
    --depth_;
  }
  void read(auto& object) { fields(*this, object); }

  std::string_view rest_;
  unsigned depth_ = 0;
  bool ok_ = true;
};

}  // namespace

std::string encode(const Plan& plan) {
  Writer writer{std::string(signature)};
  writer(formatVersion, plan);
  return writer.bytes + checksum(writer.bytes);
}

Status decode(std::string_view bytes, Plan& plan) {
  if (!bytes.starts_with(signature)) return {Status::InvalidModule, "this is not a cutec module"};
  const Status damaged(Status::InvalidModule, "the module is damaged");
  if (bytes.size() < signature.size() + checksumBytes) return damaged;
  const std::string_view checked = bytes.substr(0, bytes.size() - checksumBytes);
  if (bytes.substr(checked.size()) != checksum(checked)) return damaged;

  Reader reader(checked.substr(signature.size()));
  reader(reader.version);
  if (reader.version < oldestVersion || reader.version > formatVersion)
    return rt::fail(Status::InvalidModule, {},
                    "the module has format {}, but this runtime reads {} to {}; compile it again",
                    {reader.version, oldestVersion, formatVersion});
  reader(plan);
  return reader.readAll() && isWellFormed(plan) ? Status() : damaged;
}

}  // namespace cutec::plan
