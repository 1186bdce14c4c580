#include "harness/core/text_file.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

namespace samebits {

std::string decode_text(std::string_view bytes) {
  using rapidjson::AutoUTF;
  using rapidjson::UTF8;
  // The stream reads one code unit ahead, and needs four bytes to find the encoding.
  const std::string padded = std::string(bytes) + "    ";
  rapidjson::MemoryStream memory(padded.data(), padded.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  if (input.GetType() == rapidjson::kUTF8) return std::string(bytes.substr(input.Tell() - 1));

  rapidjson::StringBuffer text;
  while (input.Tell() <= bytes.size()) {
    if (!rapidjson::Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(input, text))
      UTF8<>::Encode(text, U'\uFFFD');
  }
  return {text.GetString(), text.GetSize()};
}

}  // namespace samebits
