#include "engine/formats/wire.h"
#include "engine/kernels/support.h"
#include <bit>
#include <farmhash.h>

namespace millrace {

namespace {

/// The bytes from `at`, as a little-endian word that zeros fill up.
std::uint64_t wordAt(std::string_view text, std::size_t at) {
  std::array<char, 8> bytes{};
  text.copy(bytes.data(), bytes.size(), at);
  return loadLittleEndian<std::uint64_t>(bytes.data());
}

/// SipHash-2-4.
std::uint64_t keyedHash(std::string_view text, std::uint64_t firstKey, std::uint64_t secondKey) {
  std::array<std::uint64_t, 4> v = {firstKey ^ 0x736f6d6570736575, secondKey ^ 0x646f72616e646f6d,
                                    firstKey ^ 0x6c7967656e657261, secondKey ^ 0x7465646279746573};
  const auto rounds = [&](int count) {
    for (int round = 0; round < count; ++round) {
      v[0] += v[1];
      v[2] += v[3];
      v = {std::rotl(v[0], 32), std::rotl(v[1], 13) ^ v[0], v[2], std::rotl(v[3], 16) ^ v[2]};
      v[2] += v[1];
      v[0] += v[3];
      v = {v[0], std::rotl(v[1], 17) ^ v[2], std::rotl(v[2], 32), std::rotl(v[3], 21) ^ v[0]};
    }
  };
  for (std::size_t at = 0; at <= text.size(); at += 8) {
    const std::uint64_t word = wordAt(text, at) | (at + 8 > text.size() ? std::uint64_t{text.size()} << 56U : 0);
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 0xffU;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

constexpr std::uint64_t murmurFactor = 0xc6a4a7935bd1e995;
constexpr std::uint64_t tensorFlowHashKey = 0xDECAFCAFFE;

std::uint64_t shiftMix(std::uint64_t word) { return word ^ (word >> 47U); }

/// MurmurHash64A.
std::uint64_t olderHash(std::string_view text) {
  std::uint64_t hash = tensorFlowHashKey ^ (text.size() * murmurFactor);
  for (std::size_t at = 0; at < text.size(); at += 8) {
    const std::uint64_t word = wordAt(text, at);
    hash = (hash ^ (at + 8 <= text.size() ? shiftMix(word * murmurFactor) * murmurFactor : word)) * murmurFactor;
  }
  return shiftMix(shiftMix(hash) * murmurFactor);
}

std::uint64_t joinFingerprints(std::uint64_t first, std::uint64_t second) {
  const std::uint64_t mixed = (first ^ murmurFactor ^ (shiftMix(second * murmurFactor) * murmurFactor)) * murmurFactor;
  return shiftMix(shiftMix(mixed) * murmurFactor);
}

template <class Hash> Value traceBuckets(Call& call, Hash hash) {
  const std::int64_t buckets = call.integer("num_buckets");
  if (buckets < 1) {
    invalid("num_buckets must be at least 1, not {}", buckets);
  }
  return mapStrings(call, "input", [&](const Operand& x) {
    return emit({x}, {DType::Int64, x.shape()}, [=](KernelCall& in) {
      Tensor out(DType::Int64, in[0].shape());
      std::ranges::transform(in[0].texts(), out.data<std::int64_t>(),
                             [&](std::string_view text) { return static_cast<std::int64_t>(hash(text) % buckets); });
      return out;
    });
  });
}

std::uint64_t fingerprintOf(std::string_view text) { return util::Fingerprint64(text.data(), text.size()); }

/// For each row, every choice of one value from each matrix; the last matrix changes fastest.
Tensor crossRows(KernelCall& in, std::uint64_t key, std::int64_t buckets) {
  std::int64_t width = 1;
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (in[i].rank() != 2 || in[i].dim(0) != in[0].dim(0)) {
      invalid("the inputs must be matrices with the same rows, not of shapes {} and {}", in[0].shape(), in[i].shape());
    }
    width = multiplyDims(width, in[i].dim(1));
  }
  Tensor out(DType::Int64, {in[0].dim(0), width});
  for (std::int64_t at = 0; at < out.size(); ++at) {
    std::uint64_t hash = key;
    std::int64_t stride = width;
    for (std::size_t i = 0; i < in.size(); ++i) {
      stride /= in[i].dim(1);
      const std::int64_t item = at / width * in[i].dim(1) + at / stride % in[i].dim(1);
      hash = joinFingerprints(hash, in[i].dtype() == DType::String ? fingerprintOf(in[i].texts()[item])
                                                                   : static_cast<std::uint64_t>(in[i].integerAt(item)));
    }
    out.data<std::int64_t>()[at] = static_cast<std::int64_t>(hash % (buckets > 0 ? buckets : INT64_MAX));
  }
  return out;
}

Value traceCross(Call& call) {
  std::vector<Operand> columns;
  for (const Value& column : call["inputs"].items()) {
    if (column.as<SparseValue>() != nullptr) {
      unsupported("only dense inputs can be crossed");
    }
    columns.push_back(toOperand(column));
  }
  if (columns.empty()) {
    invalid("inputs must not be empty");
  }
  const std::uint64_t key =
      call.has("hash_key") && call.integer("hash_key") != 0 ? call.integer("hash_key") : tensorFlowHashKey;
  const Operand crossed =
      emit(columns, {DType::Int64, {columns.front().shape().dim(0), unknownDim}},
           [key, buckets = call.integer("num_buckets")](KernelCall& in) { return crossRows(in, key, buckets); });
  return invoke("RaggedTensor.to_sparse", {invoke("tf.RaggedTensor.from_tensor", {crossed})});
}

} // namespace

void registerHashing(Library& library) {
  library.add("tf.strings.to_hash_bucket_fast tf.compat.v1.string_to_hash_bucket_fast", "input, num_buckets",
              "FarmHash fingerprints, modulo a count.", [](Call& call) { return traceBuckets(call, fingerprintOf); });
  library.add("tf.strings.to_hash_bucket", "input, num_buckets", "TensorFlow's older hash, modulo a count.",
              [](Call& call) { return traceBuckets(call, olderHash); });
  library.add("tf.strings.to_hash_bucket_strong", "input, num_buckets, key", "SipHash under a key, modulo a count.",
              [](Call& call) {
                const std::vector<std::int64_t> key = call.integers("key");
                if (key.size() != 2) {
                  invalid("key must be two integers");
                }
                return traceBuckets(call, [key](std::string_view text) { return keyedHash(text, key[0], key[1]); });
              });
  library.add("tf.sparse.cross_hashed", "inputs, num_buckets=0, hash_key=None",
              "A hash of each combination of dense columns.", traceCross);
}

} // namespace millrace
