// Decodes one token. Every key is the same, so the result is the mean of the values.
#include <cstdio>
#include <vector>

#include "paged.h"

template <class T>
cutec::Status decodeOne(int headDim) {
  constexpr int pages = 3, page = 16, group = 4, length = 20;
  const int32_t order[] = {2, 0};
  std::vector<T> ones(pages * page * headDim, T(1.0f)), values, result(group * headDim);
  for (int slot = 0; slot < pages * page; ++slot)
    values.insert(values.end(), headDim, T(static_cast<float>(slot)));

  cutec::DeviceBuffer<T> same, cache, out;
  cutec::DeviceBuffer<int32_t> table, lengths;
  cutec::DeviceBuffer<float> workspace;
  const cutec::Result<int64_t> floats = paged::workspace_size(1, 1, group, headDim);
  CUTEC_TRY(floats);
  CUTEC_TRY(workspace.allocate(floats.value));
  CUTEC_TRY(same.upload(ones.data(), ones.size()));
  CUTEC_TRY(cache.upload(values.data(), values.size()));
  CUTEC_TRY(table.upload(order, 2));
  CUTEC_TRY(lengths.upload(&length, 1));
  CUTEC_TRY(out.allocate(result.size()));

  CUTEC_TRY(paged::decode(
      {same.data(), {1, 1, group, headDim}}, {same.data(), {pages, page, 1, headDim}},
      {cache.data(), {pages, page, 1, headDim}}, {table.data(), {1, 2}}, {lengths.data(), {1}},
      {out.data(), {1, 1, group, headDim}}, {workspace.data(), {floats.value}}));
  CUTEC_TRY(out.download(result.data()));
  std::printf("%.0f\n", static_cast<float>(result.back()));
  return {};
}

int main() {
  cutec::Status status = decodeOne<cutec::Float16>(64);
  if (status) status = decodeOne<cutec::BFloat16>(128);
  // There is no such variant, and the message says what there is.
  std::puts((status ? decodeOne<cutec::Float16>(96) : status).message().c_str());
  return status ? 0 : 1;
}
