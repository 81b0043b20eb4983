// Register lists for wgmma. Inline assembly cannot loop, so each width has its operands written out.
#pragma once

// clang-format off
#define GEMMSTEPS_SUMS_8 "%0,%1,%2,%3,%4,%5,%6,%7"
#define GEMMSTEPS_SUMS_16 GEMMSTEPS_SUMS_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define GEMMSTEPS_SUMS_32 GEMMSTEPS_SUMS_16 \
  ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define GEMMSTEPS_SUMS_48 GEMMSTEPS_SUMS_32 \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define GEMMSTEPS_SUMS_56 GEMMSTEPS_SUMS_48 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define GEMMSTEPS_SUMS_64 GEMMSTEPS_SUMS_48 \
  ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define GEMMSTEPS_SUMS_72 GEMMSTEPS_SUMS_64 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define GEMMSTEPS_SUMS_80 GEMMSTEPS_SUMS_64 \
  ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79"
#define GEMMSTEPS_SUMS_96 GEMMSTEPS_SUMS_80 \
  ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define GEMMSTEPS_SUMS_112 GEMMSTEPS_SUMS_96 \
  ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111"
#define GEMMSTEPS_SUMS_128 GEMMSTEPS_SUMS_112 \
  ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"

// `as` is the constraint: "+f" for floats, "+r" for integers.
#define GEMMSTEPS_BIND_8(as, i) as(d[i]), as(d[i + 1]), as(d[i + 2]), as(d[i + 3]), \
  as(d[i + 4]), as(d[i + 5]), as(d[i + 6]), as(d[i + 7])
#define GEMMSTEPS_BIND_16(as, i) GEMMSTEPS_BIND_8(as, i), GEMMSTEPS_BIND_8(as, i + 8)
#define GEMMSTEPS_BIND_32(as, i) GEMMSTEPS_BIND_16(as, i), GEMMSTEPS_BIND_16(as, i + 16)
#define GEMMSTEPS_BIND_48(as, i) GEMMSTEPS_BIND_32(as, i), GEMMSTEPS_BIND_16(as, i + 32)
#define GEMMSTEPS_BIND_56(as, i) GEMMSTEPS_BIND_48(as, i), GEMMSTEPS_BIND_8(as, i + 48)
#define GEMMSTEPS_BIND_64(as, i) GEMMSTEPS_BIND_48(as, i), GEMMSTEPS_BIND_16(as, i + 48)
#define GEMMSTEPS_BIND_72(as, i) GEMMSTEPS_BIND_64(as, i), GEMMSTEPS_BIND_8(as, i + 64)
#define GEMMSTEPS_BIND_80(as, i) GEMMSTEPS_BIND_64(as, i), GEMMSTEPS_BIND_16(as, i + 64)
#define GEMMSTEPS_BIND_96(as, i) GEMMSTEPS_BIND_80(as, i), GEMMSTEPS_BIND_16(as, i + 80)
#define GEMMSTEPS_BIND_112(as, i) GEMMSTEPS_BIND_96(as, i), GEMMSTEPS_BIND_16(as, i + 96)
#define GEMMSTEPS_BIND_128(as, i) GEMMSTEPS_BIND_112(as, i), GEMMSTEPS_BIND_16(as, i + 112)

// Runs issue(shape, N, sums per thread, the numbers of the next seven operands) for the width `n`.
#define GEMMSTEPS_FOR_WIDTH(n, issue, shape) \
  if constexpr (n == 16) issue(shape, 16, 8, 8, 9, 10, 11, 12, 13, 14); \
  else if constexpr (n == 32) issue(shape, 32, 16, 16, 17, 18, 19, 20, 21, 22); \
  else if constexpr (n == 64) issue(shape, 64, 32, 32, 33, 34, 35, 36, 37, 38); \
  else if constexpr (n == 96) issue(shape, 96, 48, 48, 49, 50, 51, 52, 53, 54); \
  else if constexpr (n == 112) issue(shape, 112, 56, 56, 57, 58, 59, 60, 61, 62); \
  else if constexpr (n == 128) issue(shape, 128, 64, 64, 65, 66, 67, 68, 69, 70); \
  else if constexpr (n == 144) issue(shape, 144, 72, 72, 73, 74, 75, 76, 77, 78); \
  else if constexpr (n == 160) issue(shape, 160, 80, 80, 81, 82, 83, 84, 85, 86); \
  else if constexpr (n == 192) issue(shape, 192, 96, 96, 97, 98, 99, 100, 101, 102); \
  else if constexpr (n == 224) issue(shape, 224, 112, 112, 113, 114, 115, 116, 117, 118); \
  else if constexpr (n == 256) issue(shape, 256, 128, 128, 129, 130, 131, 132, 133, 134); \
  else static_assert(n < 0, "wgmma is wrapped for N = 16, 112 and 144, and for multiples of 32 up to 256")
// clang-format on
