// printf, failed checks, traps, and the hints that change only a kernel's speed.
#include <cstdio>

#include "runtime/sim/instructions/load_store.h"

namespace cutec::sim {
namespace {

// One thread's call of `vprintf`.
class Printer {
 public:
  Printer(Warp& warp, unsigned lane, uint64_t arguments)
      : warp_(warp), lane_(lane), arguments_(arguments) {}

  // Returns how many arguments it used.
  unsigned print(uint64_t formatAddress, std::string& out) {
    const std::string format = readString(formatAddress);
    for (size_t at = 0; at < format.size();) {
      if (format[at] != '%') {
        out += format[at++];
        continue;
      }
      const size_t last = format.find_first_not_of("-+ #0123456789.*hlzjt", at + 1);
      if (last == format.npos) break;
      out += convert(std::string_view(format).substr(at, last + 1 - at));
      at = last + 1;
    }
    return used_;
  }

 private:
  uint64_t read(uint64_t address, uint32_t size) const {
    const Place place = locate(warp_, lane_, Space::Generic, address, {size, size, false});
    if (place.undefinedBits(0, size)) warp_.failUndefined(lane_, warp_.spilledOrigin, "printf");
    return place.load(0, size);
  }

  std::string readString(uint64_t address) const {
    if (address == 0) return "(null)";
    std::string string;
    while (const uint64_t character = read(address++, 1)) string += static_cast<char>(character);
    return string;
  }

  uint64_t nextArgument(uint32_t size) {
    ++used_;
    arguments_ = alignUp(arguments_, size) + size;
    return read(arguments_ - size, size);
  }

  template <class T>
  static std::string formatted(const std::string& specifier, T value) {
    std::string out(std::max(std::snprintf(nullptr, 0, specifier.c_str(), value), 0), '\0');
    std::snprintf(out.data(), out.size() + 1, specifier.c_str(), value);
    return out;
  }

  std::string convert(std::string_view written) {
    const char conversion = written.back();
    std::string specifier;
    bool wide = false;
    for (char c : written.substr(0, written.size() - 1)) {
      if (c == '*') {
        specifier += text(static_cast<int32_t>(nextArgument(4)));
      } else if (std::string_view("lzjt").find(c) != written.npos) {
        wide = true;
      } else {
        specifier += c;
      }
    }
    auto isOneOf = [&](std::string_view letters) {
      return letters.find(conversion) != letters.npos;
    };
    if (isOneOf("diouxX") && wide)
      return formatted(specifier + "ll" + conversion, static_cast<long long>(nextArgument(8)));
    if (isOneOf("diouxXc"))
      return formatted(specifier + conversion, static_cast<int>(nextArgument(4)));
    if (isOneOf("aAeEfFgG")) return formatted(specifier + conversion, asDouble(nextArgument(8)));
    if (conversion == 's') return formatted(specifier + 's', readString(nextArgument(8)).c_str());
    if (conversion == 'p') return formatted(specifier + 'p', std::bit_cast<void*>(nextArgument(8)));
    return conversion == '%' ? "%" : std::string(written);
  }

  Warp& warp_;
  unsigned lane_;
  uint64_t arguments_;
  unsigned used_ = 0;
};

// Only a check of an alignment is a mere warning.
void failCheck(const Warp& warp, unsigned lane, std::string_view message) {
  const auto take = [&](std::string_view prefix) {
    if (!message.starts_with(prefix)) return false;
    message.remove_prefix(prefix.size());
    return true;
  };
  if (!take("warning: ")) warp.fail(lane, "invalid-argument", std::string(message));
  const Verdict verdict = take("strict: ") ? Verdict::Pedantic : Verdict::Warning;
  if (const uint32_t pc = warp.pcOf(lane); warp.cluster.isNews(verdict, pc, pc))
    warp.report(verdict, pc, lane, "misaligned", std::string(message));
}

template <bool Fails>
void decodePrintf(Decoder& d) {
  const Address result = d.address(0, Space::Local);
  const Address format = d.address(1, Space::Local);
  const Address arguments = d.address(2, Space::Local);
  d.run([=](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) {
      auto pointer = [&](const Address& at) {
        return locate(warp, lane, at, {8, 8, false}).load(0, 8);
      };
      std::string message;
      const unsigned used = Printer(warp, lane, pointer(arguments))
                                .print(pointer(format), Fails ? message : warp.cluster.output);
      if (Fails) failCheck(warp, lane, message);
      locate(warp, lane, result, {4, 4, true}).store(0, 4, used);
    }
  });
}

void decodeTrap(Decoder& d) {
  d.run([](Warp& warp, Mask lanes) { warp.fail(firstLane(lanes), "trap", "the kernel traps"); });
}

// cutec's own instruction, for what a register tensor holds before it is written.
void decodeUnwritten(Decoder& d) {
  const Operand result = d.result();
  d.ignoreRest();
  d.emit(makePrivateAction({result}, [result](Warp& warp, Mask lanes) {
    warp.write(result, lanes, Lanes{});
    for (unsigned lane : LanesOf(lanes))
      warp.undefine(result, lane, ~U64{0}, warp.pcOf(lane) | Warp::registerFlag);
  }));
}

void decodeHint(Decoder& d) { d.ignoreRest(); }

void decodeCreatePolicy(Decoder& d) {
  d.move(d.result(), d.constant(0));
  d.ignoreRest();
}

}  // namespace

void addSystemInstructions(InstructionSet& set) {
  set.add({"call.vprintf"}, decodePrintf<false>);
  set.add({"call.cutec_check_failed"}, decodePrintf<true>);
  set.add({"trap", "brkpt"}, decodeTrap);
  set.add({"createpolicy"}, decodeCreatePolicy);
  set.add({"cutec.unwritten"}, decodeUnwritten);
  set.add({"griddepcontrol.wait"}, [](Decoder& d) { d.run(waitForEarlierKernels); });
  set.add({"griddepcontrol.launch_dependents"}, [](Decoder& d) { d.run(signalLaterKernels); });
  set.add({"prefetch", "prefetchu", "cp.async.bulk.prefetch", "applypriority", "discard",
           "nanosleep", "pmevent", "setmaxnreg"},
          decodeHint);
}

}  // namespace cutec::sim
