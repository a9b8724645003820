// `tcgen05.mma`, `cp` and `shift`, which one thread starts for one block or a pair. Each has its
// effect at once, but its accesses go on until a `tcgen05.commit` after it has been waited for.
#include <cmath>

#include "runtime/sim/instructions/matrix_descriptor.h"
#include "runtime/sim/instructions/mbarrier.h"
#include "runtime/sim/instructions/tcgen05_form.h"
#include "runtime/sim/instructions/tensor_memory.h"

namespace cutec::sim {
namespace {

struct CoreStream : TmemStream {};

// One thread's operation.
class Issue {
 public:
  Issue(Warp& warp, unsigned lane, unsigned blocks)
      : warp(warp),
        lane(lane),
        firstRank(firstOfGroup(warp, lane, blocks)),
        sharedRead(warp.states.get<CoreStream>().start(warp, laneBit(lane), Access::AsyncRead)) {}

  U64 value(Operand operand) const {
    warp.requireDefined(operand, laneBit(lane), "an operand of the tensor core");
    return warp.value(operand, lane);
  }
  uint32_t value(const Address& address) const { return value(address.base) + address.offset; }

  // The address, whose lane may have only these bits.
  TmemAddress address(uint32_t bits, unsigned laneBits = 0) const {
    const TmemAddress address(bits);
    if (address.lane & ~laneBits)
      warp.fail(lane, "out-of-bounds",
                text("this operand cannot start at lane ", address.lane, " of tensor memory"));
    return address;
  }

  // One of the instruction's `count` matrices in shared memory.
  SharedMatrix matrix(Operand descriptor, bool transposed, unsigned index, unsigned count) const {
    return SharedMatrix::ofTcgen05(warp, lane, value(descriptor), transposed)
        .within(warp.kernel.code[sharedRead.pc].arrays, index, count);
  }

  TmemView tmem(unsigned rank, TmemRegion region, Access::Kind kind) const {
    Access access = sharedRead;
    access.kind = kind;
    return accessTmem(warp, *warp.cluster.blocks[rank], region, access);
  }

  Warp& warp;
  const unsigned lane;
  const unsigned firstRank;
  const Access sharedRead;
};

// Which part of a block's share of D each lane of its tensor memory holds. 128 rows take a lane
// each. Fewer take half of each warp's lanes, or else are folded: each further part of N takes the
// next lanes. A weight-stationary MMA folds, and so does a pair's dense one.
struct DataPath {
  DataPath(const MmaForm& form, const MmaName& name)
      : rows(form.m / name.blocks),
        isHalf(rows == 64 && !name.isWeightStationary && (name.blocks == 1 || name.isSparse)),
        columns(isHalf ? form.n : form.n * rows / tmemLanes) {}

  Mask bands(unsigned firstLane) const {
    return isHalf ? 0x55 << firstLane / bandLanes : TmemRegion::allBands;
  }
  unsigned rowOf(unsigned lane) const {
    return isHalf ? lane / warpSize * bandLanes + lane % bandLanes : lane % rows;
  }
  unsigned firstColumnOf(unsigned lane) const { return isHalf ? 0 : lane / rows * columns; }

  const unsigned rows;
  const bool isHalf;
  const unsigned columns;
};

// The scale factors of A or B. Each warp's quarter of the lanes has a copy of its own, in which a
// column holds up to four factors for each of 32 rows.
class Scales {
 public:
  Scales(const Issue& issue, unsigned rank, uint32_t address, unsigned rows, unsigned first,
         unsigned count)
      : first_(first), wordStride_(alignUp(rows, tmemLanes) / warpSize) {
    // The top two bits may repeat the descriptor's choice of a byte.
    const TmemAddress start = issue.address(address & lowBits(30));
    const unsigned columns = (first + count - 1) / 4 * wordStride_ + (rows - 1) / warpSize + 1;
    view_ = issue.tmem(rank, {TmemRegion::allBands, start.column, columns}, TmemAccess::coreRead);
  }

  // The factor is in the low byte.
  TmemWord at(unsigned quarter, unsigned row, unsigned index) const {
    const unsigned byte = first_ + index, shift = byte % 4 * 8;
    const TmemWord word =
        view_[quarter * warpSize + row % warpSize][byte / 4 * wordStride_ + row / warpSize];
    return {word.value >> shift, word.defined >> shift};
  }

 private:
  unsigned first_;
  unsigned wordStride_;
  TmemView view_{};
};

// Moves 32 bytes of every lane to the lane before it. A warp's last lane keeps its own.
void shiftRows(const Issue& issue, unsigned blocks, const Address& start) {
  constexpr unsigned words = 8;
  const unsigned column = issue.address(issue.value(start), tmemLanes - warpSize).column;
  for (unsigned rank = issue.firstRank; rank < issue.firstRank + blocks; ++rank) {
    const TmemView view =
        issue.tmem(rank, {TmemRegion::allBands, column, words}, TmemAccess::coreWrite);
    for (unsigned lane = 0; lane < tmemLanes; ++lane)
      if ((lane + 1) % warpSize != 0) std::copy_n(view[lane + 1], words, view[lane]);
  }
}

// An MMA's operands.
struct Mma {
  explicit Mma(Decoder& d)
      : name(d),
        sums(d.address(0, Space::Generic)),
        b(d.source(2, b64Type)),
        columnMask(d.constant(0)) {
    if (d.isAddress(1)) {
      aInTmem = d.address(1, Space::Generic);
      shiftsA = d.take("ashift");
    } else {
      a = d.source(1, b64Type);
    }
    size_t next = 3;
    if (name.isSparse) metadata = d.address(next++, Space::Generic);
    descriptor = d.source(next++, b32Type);
    if (name.isScaled()) {
      for (Address& address : scales) address = d.address(next++, Space::Generic);
    } else if (d.isVector(next)) {
      disabledLanes = d.sources(next++, b32Type);
      if (disabledLanes.size() * warpSize != name.blocks * tmemLanes)
        d.unsupported("its mask of lanes does not match its blocks");
    }
    accumulates = d.source(next++, predType);
    if (next == d.operandCount()) return;
    if (name.isWeightStationary) {
      columnMask = d.source(next, b64Type);
    } else {
      addendScale = std::ldexp(1, -static_cast<int>(d.immediate(next)));
    }
  }

  MmaName name;
  Address sums;
  Operand a, b, columnMask, descriptor, accumulates;
  Address metadata;
  std::optional<Address> aInTmem;
  Address scales[2];
  Operands disabledLanes;
  double addendScale = 1;
  bool shiftsA = false;
};

// One run of an MMA.
class MmaRun {
 public:
  MmaRun(const Mma& mma, const Issue& issue)
      : mma_(mma),
        issue_(issue),
        form_(issue.warp, issue.lane, mma.name, issue.value(mma.descriptor)),
        path_(form_, mma.name),
        start_(issue.address(issue.value(mma.sums), path_.isHalf ? bandLanes : 0)),
        bands_(path_.bands(start_.lane)),
        right_(form_.b.type, form_.n, form_.k << mma.name.isSparse) {}

  void run() {
    const unsigned blocks = mma_.name.blocks, share = form_.n / blocks;
    const unsigned matrices = mma_.aInTmem ? 1 : 2;
    const SharedMatrix b = issue_.matrix(mma_.b, form_.b.transposed, matrices - 1, matrices);
    const ColumnMask mask{issue_.value(mma_.columnMask)};
    if (mask.shift() && form_.b.transposed)
      issue_.warp.fail(issue_.lane, "unsupported", "the simulator cannot shift an N-major B");
    for (unsigned i = 0; i < blocks; ++i)
      b.read(issue_.warp, right_, {issue_.firstRank + i, mask.shift(), share, i * share},
             issue_.sharedRead, mma_.name.isPadded());
    mask.apply(right_, path_.columns);
    for (unsigned i = 0; i < blocks; ++i) runInBlock(issue_.firstRank + i);
    if (!mma_.shiftsA) return;
    if (path_.isHalf)
      issue_.warp.fail(issue_.lane, "invalid-argument", "this shape of MMA cannot shift its A");
    shiftRows(issue_, blocks, *mma_.aInTmem);
  }

 private:
  void runInBlock(unsigned rank) const {
    Factor left(mma_.aInTmem && mma_.name.isPadded() ? inByte(form_.a.type) : form_.a.type,
                tmemLanes, form_.k);
    readLeft(rank, left);
    if (mma_.name.isSparse) expand(rank, left);
    const TmemView sums =
        issue_.tmem(rank, {bands_, start_.column, path_.columns}, TmemAccess::coreWrite);
    if (!mma_.name.isScaled()) {
      for (unsigned band : LanesOf(bands_))
        multiply(rank, band * bandLanes, bandLanes, left, right_, sums);
      return;
    }

    const unsigned count = form_.k / mma_.name.scaleBlock;
    const Scales ofA(issue_, rank, issue_.value(mma_.scales[0]), path_.rows, form_.a.firstScale,
                     count);
    const Scales ofB(issue_, rank, issue_.value(mma_.scales[1]), path_.columns, form_.b.firstScale,
                     count);
    for (unsigned first = 0; first < tmemLanes; first += warpSize) {
      const auto scale = [&](Factor& factor, unsigned at, const Scales& scales, unsigned row) {
        for (unsigned i = 0; i < count; ++i) {
          const TmemWord word = scales.at(first / warpSize, row, i);
          factor.scale(at, i, count, word.value, form_.hasPowerScales);
          if (~word.defined & 0xff) factor.spoil(at, issue_.sharedRead.pc);
        }
      };
      Factor right = right_;
      for (unsigned column = 0; column < path_.columns; ++column)
        scale(right, path_.firstColumnOf(first) + column, ofB, column);
      for (unsigned lane = first; lane < first + warpSize; ++lane)
        scale(left, lane, ofA, path_.rowOf(lane));
      multiply(rank, first, warpSize, left, right, sums);
    }
  }

  // Gives `left` a row for each lane of D.
  void readLeft(unsigned rank, Factor& left) const {
    if (!mma_.aInTmem) {
      const SharedMatrix a = issue_.matrix(mma_.a, form_.a.transposed, 0, 2);
      for (unsigned band : LanesOf(bands_))
        a.read(issue_.warp, left,
               {rank, path_.rowOf(band * bandLanes), bandLanes, band * bandLanes},
               issue_.sharedRead, mma_.name.isPadded());
      return;
    }
    const TmemAddress start(issue_.value(*mma_.aInTmem));
    if (start.lane != start_.lane || form_.a.transposed)
      issue_.warp.fail(issue_.lane, "invalid-argument",
                       "an MMA's A in tensor memory must be K-major, and start at D's lane");
    const unsigned bits = left.type.bits, run = 32 / bits;
    const TmemView words =
        issue_.tmem(rank, {bands_, start.column, form_.k / run}, TmemAccess::coreRead);
    for (unsigned lane = 0; lane < tmemLanes; ++lane) {
      for (unsigned k = 0; k < form_.k; ++k) {
        const TmemWord word = words[lane][k / run];
        left.set(lane, k, word.value >> k % run * bits);
        if (~word.defined) left.spoil(lane, issue_.sharedRead.pc);
      }
    }
  }

  // With wide elements, a word has 16 bits for each of two rows, 8 apart, and the lanes of those
  // rows share K. Otherwise each lane has two words for its own row.
  void expand(unsigned rank, Factor& left) const {
    constexpr U64 firstTwoOfFour = 0x4444'4444'4444'4444;
    const bool isWide = left.type.bits >= 16;
    const TmemAddress start = issue_.address(issue_.value(mma_.metadata), start_.lane);
    const TmemView words =
        issue_.tmem(rank, {bands_, start.column + form_.sparsitySelector, isWide ? 1U : 2U},
                    TmemAccess::coreRead);
    U64 positions[tmemLanes];
    for (unsigned lane = 0; lane < tmemLanes; ++lane) {
      const auto join = [&](uint32_t TmemWord::* part) -> U64 {
        if (!isWide) return words[lane][0].*part | U64{words[lane][1].*part} << 32;
        const unsigned shift = lane / 8 % 2 * 16;
        return (words[lane & ~8U][0].*part >> shift & 0xffff) |
               words[lane | 8][0].*part >> shift << 16;
      };
      const bool isUsed = bands_ >> lane / bandLanes & 1;
      const bool isKnown = isUsed && join(&TmemWord::defined) == lowBits(isWide ? 32 : 64);
      positions[lane] = isKnown ? join(&TmemWord::value) : firstTwoOfFour;
      if (!isKnown) left.spoil(lane, issue_.sharedRead.pc);
    }
    if (!left.expand(positions, mma_.name.kind >= MmaName::MxF4))
      issue_.warp.fail(issue_.lane, "invalid-argument",
                       "this sparse MMA's metadata puts two elements in one place");
  }

  // For some lanes of one quarter.
  void multiply(unsigned rank, unsigned first, unsigned lanes, const Factor& left,
                const Factor& right, TmemView sums) const {
    const unsigned quarter = ((rank - issue_.firstRank) * tmemLanes + first) / warpSize;
    const Mask disabled =
        mma_.disabledLanes.empty() ? 0 : issue_.value(mma_.disabledLanes[quarter]);
    const bool adds = issue_.value(mma_.accumulates);
    const unsigned firstColumn = path_.firstColumnOf(first);
    const uint32_t whole = lowBits(form_.d.bits);
    const bool anySpoiled = right.undefinedRows.any();
    const Type type = form_.d;
    alignas(64) Factor::Products band;
    for (unsigned lane = first; lane < first + lanes; ++lane) {
      if (lane % warpRows == 0)
        left.multiply(lane, form_.negates ? -1 : 1, right, firstColumn, path_.columns, band);
      if (disabled & laneBit(lane % warpSize)) continue;
      const std::span products(band[lane % warpRows], path_.columns);
      const uint32_t defined = left.undefinedRows[lane] ? 0 : whole;
      TmemWord* word = sums[lane];
      for (double sum : products) {
        if (adds) sum += mma_.addendScale * decodeSum(type, word->value);
        word->value = encodeSum(type, sum, form_.saturates);
        word->defined = adds && (~word->defined & whole) ? 0 : defined;
        ++word;
      }
      for (unsigned column = 0; anySpoiled && column < path_.columns; ++column)
        if (right.undefinedRows[firstColumn + column]) sums[lane][column].defined = 0;
    }
  }

  const Mma& mma_;
  const Issue& issue_;
  const MmaForm form_;
  const DataPath path_;
  const TmemAddress start_;
  const Mask bands_;
  Factor right_;
};

void decodeMma(Decoder& d) {
  d.run([mma = Mma(d)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) MmaRun(mma, Issue(warp, lane, mma.name.blocks)).run();
  });
}

// Each block of the group copies from its own shared memory.
class Copy {
 public:
  explicit Copy(Decoder& d)
      : blocks_(takeBlockCount(d)), to_(d.address(0, Space::Generic)), from_(d.source(1, b64Type)) {
    const int shape = d.requireOneOf({"128x256b", "4x256b", "128x128b", "64x128b", "32x128b"});
    chunks_ = shape < 2 ? 2 : 1;
    if (shape == 1) spreading_ = OneToEachWarp;
    if (shape == 3)
      spreading_ = d.requireOneOf({"warpx2::02_13", "warpx2::01_23"}) ? ToNeighbours : ToHalves;
    if (shape == 4 && d.requireOneOf({"warpx4"}) == 0) spreading_ = ToQuarters;
    if (d.take("b8x16")) packedBits_ = 4 + 2 * d.requireOneOf({"b4x16_p64", "b6x16_p32"});
  }

  void operator()(Warp& warp, Mask lanes) const {
    for (unsigned lane : LanesOf(lanes)) {
      const Issue issue(warp, lane, blocks_);
      for (unsigned i = 0; i < blocks_; ++i) runInBlock(issue, issue.firstRank + i);
    }
  }

 private:
  enum Spreading : uint8_t { Plain, OneToEachWarp, ToHalves, ToNeighbours, ToQuarters };

  unsigned rowOf(unsigned lane) const {
    switch (spreading_) {
      case Plain: return lane;
      case OneToEachWarp: return lane / warpSize;
      case ToHalves: return lane % 64;
      case ToNeighbours: return lane / 64 * warpSize + lane % warpSize;
      default: return lane % warpSize;
    }
  }

  void runInBlock(const Issue& issue, unsigned rank) const {
    constexpr unsigned chunkWords = chunkBytes / 4;
    const bool sparse = spreading_ == OneToEachWarp;
    const TmemAddress start = issue.address(issue.value(to_), sparse ? warpSize - 1 : 0);
    const Mask bands = sparse ? 0x55 << start.lane / bandLanes : TmemRegion::allBands;
    const TmemView view =
        issue.tmem(rank, {bands, start.column, chunks_ * chunkWords}, TmemAccess::coreWrite);
    const SharedMatrix matrix = issue.matrix(from_, false, 0, 1);
    for (unsigned lane = start.lane; lane < tmemLanes; lane += sparse ? warpSize : 1) {
      for (unsigned chunk = 0; chunk < chunks_; ++chunk) {
        const Place place =
            matrix.readChunk(issue.warp, rank, rowOf(lane), chunk, issue.sharedRead);
        const auto data = widened(loadChunk(place.data));
        const auto defined = ~widened(~loadChunk(place.defined));
        for (unsigned i = 0; i < chunkWords; ++i)
          view[lane][chunk * chunkWords + i] = {static_cast<uint32_t>(data >> 32 * i),
                                                static_cast<uint32_t>(defined >> 32 * i)};
      }
    }
  }

  // A narrow element's sign becomes bit 5 of its byte.
  Chunk widened(Chunk chunk) const {
    return packedBits_ ? spreadToBytes(chunk, packedBits_) << (6 - packedBits_) : chunk;
  }

  unsigned blocks_;
  Address to_;
  Operand from_;
  unsigned chunks_;
  Spreading spreading_ = Plain;
  unsigned packedBits_ = 0;
};

void decodeShift(Decoder& d) {
  d.requireOneOf({"down"});
  d.run([blocks = takeBlockCount(d), start = d.address(0, Space::Generic)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) shiftRows(Issue(warp, lane, blocks), blocks, start);
  });
}

void decodeCommit(Decoder& d) {
  takeBlockCount(d);
  d.requireOneOf({"mbarrier::arrive::one"});
  d.requireOneOf({"b64"});
  const Address signal = d.address(0, d.space());
  const bool multicasts = d.take("multicast::cluster");
  const Operand receivers = multicasts ? d.source(1, {Type::Bits, 16}) : d.constant(0);
  d.run([=](Warp& warp, Mask lanes) {
    warp.requireDefined(receivers, lanes, "a mask of blocks");
    for (unsigned lane : LanesOf(lanes)) {
      const Place flag = locateShared(warp, lane, signal, MBarrier::request);
      std::vector<MBarrier*> barriers;
      for (unsigned rank :
           LanesOf(multicasts ? warp.value(receivers, lane) : laneBit(flag.block->rank)))
        barriers.push_back(
            &MBarrier::find(warp, lane, inBlock(warp, lane, rank, flag, MBarrier::request)));
      fenceBeforeSync(warp, laneBit(lane));
      Clock finished;
      warp.release(laneBit(lane), finished);
      warp.states.get<CoreStream>().finish(laneBit(lane), finished);
      for (MBarrier* barrier : barriers)
        warp.cluster.defer(barrier, [=, &warp, pc = warp.pcOf(lane)] {
          barrier->arriving().join(finished);
          barrier->arrive(warp, lane, pc, 1);
        });
    }
  });
}

}  // namespace

void addTcgen05Instructions(InstructionSet& set) {
  set.add({"tcgen05.mma"}, decodeMma);
  set.add({"tcgen05.cp"}, [](Decoder& d) { d.run(Copy(d)); });
  set.add({"tcgen05.shift"}, decodeShift);
  set.add({"tcgen05.commit"}, decodeCommit);
}

}  // namespace cutec::sim
