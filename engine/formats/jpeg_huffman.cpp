#include "engine/formats/jpeg_huffman.h"

#ifdef MILLRACE_HAS_JPEGINT

#include "engine/core/buffer.h"
#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <jpeglib.h>
#include <link.h>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// It needs jpeglib.h first.
#include <jpegint.h>

namespace millrace {

namespace {

constexpr std::array<std::uint8_t, DCTSIZE2> zigzagOrder = [] {
  std::array<std::uint8_t, DCTSIZE2> order{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      if (row < DCTSIZE && diagonal - row < DCTSIZE) {
        order[next++] = static_cast<std::uint8_t>(row * DCTSIZE + diagonal - row);
      }
    }
  }
  return order;
}();

/// Reads bits from the top of a word. It loads 8 bytes at a time, so the data must be padded.
struct ScanBits {
  /// Leaves 56 bits or more.
  void refill() {
    std::uint64_t more = 0;
    std::memcpy(&more, next, sizeof more);
    word |= __builtin_bswap64(more) >> count;
    next += (63 - count) / 8;
    count |= 56U;
  }
  std::uint64_t peek(unsigned bits) const { return word >> (64 - bits); }
  void drop(unsigned bits) {
    word <<= bits;
    count -= bits;
  }
  bool hasPassed(const char* end) const { return next - count / 8 > end; }

  const char* next = nullptr;
  std::uint64_t word = 0;
  unsigned count = 0;
};

class CoefficientTable {
public:
  struct Entry {
    /// The value that follows the code, where both are at the top of `word`.
    JCOEF valueIn(std::uint64_t word) const {
      const auto magnitude = static_cast<int>(std::rotl(word, bits) & mask);
      return static_cast<JCOEF>(magnitude - (mask & (2 * magnitude - mask) >> 31));
    }

    /// Of the code and the value together, 31 at most. 0 if the code is longer than a lookup.
    std::uint8_t bits = 0;
    /// How far the coefficient lies from the one before.
    std::uint8_t step = 0;
    std::uint16_t mask = 0;
  };
  static constexpr std::uint8_t endOfBlock = 128;

  /// libjpeg has already checked that the codes fit their lengths.
  explicit CoefficientTable(const JHUFF_TBL& table) : table_(table) {
    unsigned code = 0;
    unsigned index = 0;
    for (unsigned length = 1; length <= longestCode; ++length, code *= 2) {
      firstIndex_[length] = static_cast<int>(index - code);
      for (unsigned i = 0; i < table.bits[length]; ++i, ++code, ++index) {
        if (length <= lookupBits) {
          const unsigned spare = lookupBits - length;
          std::fill_n(&lookups_[code << spare], 1U << spare, entryFor(length, table.huffval[index]));
        }
      }
      codesEnd_[length] = code;
    }
  }

  /// Refills on the way. The bits left from before suffice for the lookup, so it need not wait for that.
  Entry find(ScanBits& in) const {
    const Entry entry = lookups_[in.peek(lookupBits)];
    in.refill();
    if (entry.bits == 0) [[unlikely]] {
      return search(in.word);
    }
    return entry;
  }

private:
  static constexpr unsigned lookupBits = 11;
  static constexpr unsigned longestCode = 16;

  Entry entryFor(unsigned length, unsigned symbol) const {
    const unsigned size = symbol % 16;
    const unsigned zeros = symbol / 16;
    return {static_cast<std::uint8_t>(length + size),
            size == 0 && zeros != 15 ? endOfBlock : static_cast<std::uint8_t>(zeros + 1),
            static_cast<std::uint16_t>((1U << size) - 1)};
  }

  Entry search(std::uint64_t word) const {
    for (unsigned length = lookupBits + 1; length <= longestCode; ++length) {
      if (const auto code = static_cast<unsigned>(word >> (64 - length)); code < codesEnd_[length]) {
        return entryFor(length, table_.huffval[firstIndex_[length] + static_cast<int>(code)]);
      }
    }
    throw IrregularJpegScan();
  }

  const JHUFF_TBL& table_;

  std::array<Entry, 1U << lookupBits> lookups_{};
  /// By length: the first code after those of that length.
  std::array<std::uint32_t, longestCode + 1> codesEnd_{};
  std::array<int, longestCode + 1> firstIndex_{};
};

class JpegHuffmanDecoder {
public:
  /// False if the scan is cut off, or its restart markers are out of turn.
  bool loadScan(std::string_view scan) {
    // Reading is checked once for each group of blocks, so the padding holds the longest group.
    constexpr std::size_t padding = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4 + 16;
    unstuffed_ = Buffer::allocate(static_cast<std::int64_t>(scan.size() + padding));
    char* out = unstuffed_.data();
    for (;;) {
      const std::size_t mark = scan.find('\xff');
      if (mark == std::string_view::npos || mark + 1 == scan.size()) {
        return false;
      }
      out = std::copy_n(scan.data(), mark, out);
      const auto code = static_cast<unsigned char>(scan[mark + 1]);
      scan.remove_prefix(mark + 2);
      if (code == 0) {
        *out++ = '\xff';
        continue;
      }
      intervalEnds_.push_back(out);
      if (code != JPEG_RST0 + (intervalEnds_.size() - 1) % 8) {
        std::fill_n(out, padding, 0);
        bits_.next = unstuffed_.data();
        return code == JPEG_EOI;
      }
    }
  }

  void attachTo(jpeg_decompress_struct& info) {
    for (int i = 0; i < info.comps_in_scan; ++i) {
      const int dc = info.cur_comp_info[i]->dc_tbl_no;
      const int ac = info.cur_comp_info[i]->ac_tbl_no;
      components_[i].dc = dcTables_.at(dc) ? &*dcTables_[dc] : &dcTables_[dc].emplace(*info.dc_huff_tbl_ptrs[dc]);
      components_[i].ac = acTables_.at(ac) ? &*acTables_[ac] : &acTables_[ac].emplace(*info.ac_huff_tbl_ptrs[ac]);
    }
    info.client_data = this;
    info.entropy->decode_mcu = [](j_decompress_ptr running, JBLOCKROW* blocks) -> boolean {
      static_cast<JpegHuffmanDecoder*>(running->client_data)->decodeGroup(*running, blocks);
      return TRUE;
    };
  }

private:
  struct Component {
    const CoefficientTable* dc = nullptr;
    const CoefficientTable* ac = nullptr;
    JCOEF lastDc = 0;
  };

  /// The blocks are zeros, or null in rows that are being skipped.
  void decodeGroup(const jpeg_decompress_struct& info, JBLOCKROW* blocks) {
    if (info.restart_interval != 0 && groupsInInterval_++ == info.restart_interval) {
      restart();
    }
    ScanBits in = bits_;
    in.refill();
    for (int i = 0; i < info.blocks_in_MCU; ++i) {
      decodeBlock(in, components_[info.MCU_membership[i]], blocks != nullptr ? *blocks[i] : skipped_.data());
    }
    if (in.hasPassed(intervalEnds_[interval_])) {
      throw IrregularJpegScan();
    }
    bits_ = in;
  }

  [[gnu::always_inline]] static void decodeBlock(ScanBits& in, Component& component, JCOEF* block) {
    const CoefficientTable& table = *component.ac;
    const CoefficientTable::Entry dc = component.dc->find(in);
    JCOEF value = component.lastDc = static_cast<JCOEF>(component.lastDc + dc.valueIn(in.word));
    in.drop(dc.bits);
    std::size_t place = 0;
    for (unsigned at = 0; at < DCTSIZE2 - 1;) {
      const CoefficientTable::Entry entry = table.find(in);
      // Stored a turn late: on virtual machines, a load often waits until the stores before it know their addresses.
      block[place] = value;
      value = entry.valueIn(in.word);
      in.drop(entry.bits);
      at += entry.step;
      if (at >= DCTSIZE2) {
        if (entry.step != CoefficientTable::endOfBlock) {
          throw IrregularJpegScan();
        }
        return;
      }
      place = zigzagOrder[at];
    }
    block[place] = value;
  }

  void restart() {
    if (interval_ + 1 == intervalEnds_.size()) {
      throw IrregularJpegScan();
    }
    bits_ = {intervalEnds_[interval_++]};
    groupsInInterval_ = 1;
    for (Component& component : components_) {
      component.lastDc = 0;
    }
  }

  Buffer unstuffed_;
  std::vector<const char*> intervalEnds_;
  std::size_t interval_ = 0;
  unsigned groupsInInterval_ = 0;
  ScanBits bits_;
  std::array<Component, MAX_COMPS_IN_SCAN> components_;
  std::array<JCOEF, DCTSIZE2> skipped_{};
  std::array<std::optional<CoefficientTable>, NUM_HUFF_TBLS> dcTables_;
  std::array<std::optional<CoefficientTable>, NUM_HUFF_TBLS> acTables_;
};

#define MILLRACE_SPELLED(tokens) #tokens
#define MILLRACE_EXPANDED(macro) MILLRACE_SPELLED(macro)

/// What jpegint.h declares may change in any release. No function tells the loaded library's release, but its name
/// lies among its other texts, in the segment that holds `text`.
bool isLibraryOfOurHeaders(const char* text) {
  const auto searchSegments = [](dl_phdr_info* object, std::size_t /*size*/, void* known) -> int {
    const char* inside = *static_cast<const char**>(known);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(inside) - object->dlpi_addr - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && offset < segment.p_filesz) {
        const std::string_view texts(inside - offset, segment.p_filesz);
        return static_cast<int>(texts.find("libjpeg-turbo version " MILLRACE_EXPANDED(LIBJPEG_TURBO_VERSION) " ") !=
                                std::string_view::npos);
      }
    }
    return 0;
  };
  return dl_iterate_phdr(searchSegments, static_cast<void*>(&text)) != 0;
}

/// A lossless scan has a predictor and no coefficients in place of the range from 0 to 63.
bool isOneSequentialHuffmanScan(jpeg_decompress_struct& info) {
  return info.arith_code == FALSE && info.progressive_mode == FALSE && info.data_precision == 8 && info.Ss == 0 &&
         info.Se == DCTSIZE2 - 1 && jpeg_has_multiple_scans(&info) == FALSE;
}

} // namespace

std::shared_ptr<void> takeOverHuffmanDecoding(jpeg_decompress_struct& info) {
  static const bool isKnownLibrary = isLibraryOfOurHeaders(info.err->jpeg_message_table[0]);
  const std::string_view scan(reinterpret_cast<const char*>(info.src->next_input_byte), info.src->bytes_in_buffer);
  if (isKnownLibrary && isOneSequentialHuffmanScan(info)) {
    if (auto decoder = std::make_shared<JpegHuffmanDecoder>(); decoder->loadScan(scan)) {
      decoder->attachTo(info);
      return decoder;
    }
  }
  return nullptr;
}

} // namespace millrace

#else

std::shared_ptr<void> millrace::takeOverHuffmanDecoding(jpeg_decompress_struct& /*info*/) { return nullptr; }

#endif
