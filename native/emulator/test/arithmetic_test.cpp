#include <cmath>
#include <cstdint>

#include "harness.h"

namespace {

/// Reduces one element from each rank.
template <typename T>
T reduced(Rank& self, ncclDataType_t type, ncclRedOp_t op, const std::vector<T>& byRank) {
  T* buffer = self.upload(std::vector{byRank.at(self.rank)});
  EXPECT_OK(ncclAllReduce(buffer, buffer, 1, type, op, self.comm, self.stream));
  return self.download(buffer, 1)[0];
}

template <typename T>
void expectAllOps(Rank& self, ncclDataType_t type, T two, T six, const std::vector<T>& sumProdAvg) {
  EXPECT_EQ(reduced<T>(self, type, ncclSum, {two, six}), sumProdAvg[0]) << type;
  EXPECT_EQ(reduced<T>(self, type, ncclProd, {two, six}), sumProdAvg[1]) << type;
  EXPECT_EQ(reduced<T>(self, type, ncclAvg, {two, six}), sumProdAvg[2]) << type;
  EXPECT_EQ(reduced<T>(self, type, ncclMax, {two, six}), six) << type;
  EXPECT_EQ(reduced<T>(self, type, ncclMin, {two, six}), two) << type;
}

TEST(Arithmetic, EveryTypeHasEveryOperation) {
  expectJob(2, {}, [](Rank& self) {
    expectAllOps<int8_t>(self, ncclInt8, 2, 6, {8, 12, 4});
    expectAllOps<uint8_t>(self, ncclUint8, 2, 6, {8, 12, 4});
    expectAllOps<int32_t>(self, ncclInt32, 2, 6, {8, 12, 4});
    expectAllOps<uint32_t>(self, ncclUint32, 2, 6, {8, 12, 4});
    expectAllOps<int64_t>(self, ncclInt64, 2, 6, {8, 12, 4});
    expectAllOps<uint64_t>(self, ncclUint64, 2, 6, {8, 12, 4});
    expectAllOps<float>(self, ncclFloat32, 2, 6, {8, 12, 4});
    expectAllOps<double>(self, ncclFloat64, 2, 6, {8, 12, 4});
    expectAllOps<uint16_t>(self, ncclFloat16, 0x4000, 0x4600, {0x4800, 0x4a00, 0x4400});
    expectAllOps<uint16_t>(self, ncclBfloat16, 0x4000, 0x40c0, {0x4100, 0x4140, 0x4080});
  });
}

TEST(Arithmetic, IntegersWrapAndTruncate) {
  expectJob(2, {}, [](Rank& self) {
    EXPECT_EQ(reduced<int8_t>(self, ncclInt8, ncclSum, {100, 100}), -56);
    EXPECT_EQ(reduced<int8_t>(self, ncclInt8, ncclAvg, {100, 100}), -28);
    EXPECT_EQ(reduced<int8_t>(self, ncclInt8, ncclMin, {-1, 3}), -1);
    EXPECT_EQ(reduced<uint8_t>(self, ncclUint8, ncclMin, {200, 3}), 3);
    EXPECT_EQ(reduced<int32_t>(self, ncclInt32, ncclAvg, {-5, -8}), -6);
    EXPECT_EQ(reduced<int64_t>(self, ncclInt64, ncclProd, {INT64_MAX, 2}), -2);
    EXPECT_EQ(reduced<uint64_t>(self, ncclUint64, ncclAvg, {UINT64_MAX, 0}), UINT64_MAX / 2);
  });
}

TEST(Arithmetic, MinAndMaxSkipNaN) {
  expectJob(2, {}, [](Rank& self) {
    for (const ncclRedOp_t op : {ncclMin, ncclMax}) {
      EXPECT_EQ(reduced<float>(self, ncclFloat32, op, {NAN, 2}), 2);
      EXPECT_EQ(reduced<float>(self, ncclFloat32, op, {2, NAN}), 2);
      EXPECT_EQ(reduced<uint16_t>(self, ncclFloat16, op, {0x4000, 0x7e00}), 0x4000);
      EXPECT_TRUE(std::isnan(reduced<double>(self, ncclFloat64, op, {NAN, NAN})));
    }
  });
}

TEST(Arithmetic, SixteenBitFloatsRoundAtEveryStep) {
  expectJob(3, {}, [](Rank& self) {
    // The fold goes 1, 2, 0, and 256 + 1 rounds back to 256 both times.
    EXPECT_EQ(reduced<uint16_t>(self, ncclBfloat16, ncclSum, {0x3f80, 0x4380, 0x3f80}), 0x4380);
  });
  expectJob(2, {}, [](Rank& self) {
    const auto half = [&](ncclRedOp_t op, uint16_t a, uint16_t b) {
      return reduced<uint16_t>(self, ncclFloat16, op, {a, b});
    };
    EXPECT_EQ(half(ncclSum, 0x7b53, 0x7b53), 0x7c00) << "60000 + 60000 overflows";
    EXPECT_EQ(half(ncclAvg, 0x7b53, 0x7b53), 0x7b53) << "an average scales first";
    EXPECT_EQ(half(ncclSum, 0x6800, 0x3c00), 0x6800) << "2048 + 1 ties down to even";
    EXPECT_EQ(half(ncclSum, 0x6801, 0x3c00), 0x6802) << "2050 + 1 ties up to even";
    EXPECT_EQ(half(ncclSum, 0x03ff, 0x0001), 0x0400) << "subnormals add up to a normal";
    EXPECT_EQ(half(ncclProd, 0x8003, 0x3800), 0x8002) << "half of a subnormal ties to even";
  });
}

}  // namespace
