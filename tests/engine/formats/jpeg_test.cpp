#include "engine/formats/image.h"
#include "engine/formats/jpeg_huffman.h"
#include "tests/engine/support.h"
#include <cstdio>
#include <jerror.h>
#include <jpeglib.h>
#include <random>

namespace millrace {

namespace {

/// Noise over a gradient, coded with random choices of quality, sampling, tables and restart markers.
std::string randomJpeg(std::mt19937& random) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  std::string bytes(1 << 18, '\0');
  auto* target = reinterpret_cast<unsigned char*>(bytes.data());
  unsigned long size = bytes.size();
  jpeg_mem_dest(&info, &target, &size);
  info.image_width = 1 + random() % 90;
  info.image_height = 1 + random() % 90;
  info.input_components = random() % 4 == 0 ? 1 : 3;
  info.in_color_space = info.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, 100 - static_cast<int>(random() % 3 * (random() % 45)), TRUE);
  info.comp_info[0].h_samp_factor = 1 + static_cast<int>(random() % 2);
  info.comp_info[0].v_samp_factor = 1 + static_cast<int>(random() % 2);
  info.optimize_coding = random() % 2 == 0 ? TRUE : FALSE;
  info.restart_interval = random() % 2 * (1 + random() % 7);
  jpeg_start_compress(&info, TRUE);
  const unsigned noise = 1U << random() % 9;
  std::vector<JSAMPLE> row(std::size_t{info.image_width} * info.input_components);
  for (JSAMPROW start = row.data(); info.next_scanline < info.image_height; jpeg_write_scanlines(&info, &start, 1)) {
    std::ranges::generate(row, [&, x = 0U]() mutable { return ++x / 2 + info.next_scanline + random() % noise; });
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  bytes.resize(size);
  return bytes;
}

/// The rows from `top` on, as libjpeg gives them by itself. Empty if it refuses the file, or finds it cut off.
std::string libjpegPixels(const std::string& bytes, unsigned top) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr /*info*/) { throw std::runtime_error("refused"); };
  errors.emit_message = [](j_common_ptr running, int /*level*/) {
    if (running->err->msg_code == JWRN_JPEG_EOF) {
      running->err->error_exit(running);
    }
  };
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  std::string pixels;
  try {
    jpeg_read_header(&info, TRUE);
    info.dct_method = JDCT_IFAST;
    jpeg_start_decompress(&info);
    jpeg_skip_scanlines(&info, top);
    std::string row(std::size_t{info.output_width} * info.output_components, '\0');
    for (auto* start = reinterpret_cast<JSAMPROW>(row.data()); info.output_scanline < info.output_height;) {
      jpeg_read_scanlines(&info, &start, 1);
      pixels += row;
    }
    // As in TensorFlow, a file may end inside a marker that follows the last row, but not between two.
    info.src->fill_input_buffer = [](j_decompress_ptr running) -> boolean {
      return running->src->bytes_in_buffer > 0 ? FALSE : throw std::runtime_error("cut off");
    };
    info.src->skip_input_data = [](j_decompress_ptr running, long count) {
      if (std::cmp_greater(count, running->src->bytes_in_buffer)) {
        throw std::runtime_error("cut off");
      }
      running->src->next_input_byte += count;
      running->src->bytes_in_buffer -= count;
    };
    jpeg_finish_decompress(&info);
  } catch (const std::runtime_error&) {
    pixels.clear();
  }
  jpeg_destroy_decompress(&info);
  return pixels;
}

std::string ourPixels(const std::string& bytes, unsigned top) {
  const Shape shape = readJpegShape(bytes);
  try {
    std::string notice;
    const Tensor image = decodeJpeg(bytes, {.crop = CropWindow{top, 0, shape[0] - top, shape[1]}}, notice);
    return {image.raw(), static_cast<std::size_t>(image.rawSize())};
  } catch (const Error&) {
    return "";
  }
}

} // namespace

class JpegTest : public QObject {
  Q_OBJECT

private slots:
  void ourHuffmanDecoderGivesLibjpegsPixels() {
    std::mt19937 random(5);
    for (int round = 0; round < 400; ++round) {
      const std::string bytes = randomJpeg(random);
      const unsigned top = round % 2 * (random() % readJpegShape(bytes)[0]);
      const std::string wanted = libjpegPixels(bytes, top);
      QVERIFY2(!wanted.empty() && ourPixels(bytes, top) == wanted, std::to_string(round).c_str());
    }
  }

  void ourHuffmanDecoderTakesOverWhereItCanBeBuilt() {
    const std::string bytes = encodeJpeg(Tensor::zeros(DType::UInt8, {16, 16, 3}), 90, true);
    jpeg_error_mgr errors{};
    jpeg_decompress_struct info{};
    info.err = jpeg_std_error(&errors);
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&info, TRUE);
    jpeg_start_decompress(&info);
    const std::shared_ptr<void> decoder = takeOverHuffmanDecoding(info);
    jpeg_destroy_decompress(&info);
#if __has_include(<jpegint.h>)
    QVERIFY(decoder != nullptr);
#else
    QVERIFY(decoder == nullptr);
#endif
  }

  void damagedScansDecodeAsInLibjpeg() {
    std::mt19937 random(6);
    for (int round = 0; round < 1500; ++round) {
      std::string bytes = randomJpeg(random);
      constexpr std::size_t longestScanHeader = 14;
      const std::size_t scan = std::min(bytes.find("\xff\xda") + longestScanHeader, bytes.size() - 1);
      const std::size_t place = scan + random() % (bytes.size() - scan);
      bytes.replace(place, random() % 3 * (random() % 9), random() % 3,
                    random() % 4 == 0 ? '\xff' : static_cast<char>(random()));
      QVERIFY2(ourPixels(bytes, 0) == libjpegPixels(bytes, 0), std::to_string(round).c_str());
    }
  }
};

const bool jpegSuite = addSuite<JpegTest>("jpeg");

} // namespace millrace

#include "jpeg_test.moc"
