// Files that hold many samples. A format finds its records, and takes one apart into fields.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/file_read.h"

namespace stoker::records {

// In place of a length: no valid record starts at that offset.
constexpr int64_t kDamaged = -2;

// Buffers small reads at scattered offsets, such as those of headers.
class FileWindow {
 public:
  explicit FileWindow(const File& file) : file_(file) {}

  int64_t size() const { return file_.size(); }
  // Empty if the file ends sooner. Valid until the next call.
  std::string_view at(int64_t offset, int64_t length);

 private:
  const File& file_;
  int64_t start_ = 0;
  std::string bytes_;
};

struct Listing {
  std::vector<int64_t> offsets, lengths;
  std::string names;  // each followed by a NUL, if the format has any

  void add(int64_t offset, int64_t length) {
    offsets.push_back(offset);
    lengths.push_back(length);
  }
};

struct Field {
  static constexpr int64_t kMissing = -1;

  const char* data = nullptr;
  int64_t size = kMissing;
  std::vector<char> decoded;  // what `data` points to, unless that is the record itself
};

class Format {
 public:
  virtual ~Format() = default;

  virtual int fields() const = 0;
  // The length of the record at `offset`, with its framing, or kDamaged.
  virtual int64_t measure(FileWindow& file, int64_t offset) const = 0;
  // Whether an index gives the records' lengths, rather than only the room up to the next one.
  virtual bool has_exact_lengths() const { return true; }
  // Up to `limit` records from `offset` on. A damaged range counts as one record.
  virtual Listing list(FileWindow& file, int64_t offset, int64_t limit) const;
  // Checks all that can be checked, and throws SampleError. It may rearrange the record.
  virtual void parse(std::span<char> record, std::span<Field> fields) const = 0;

 protected:
  // The next offset after `damaged`, in steps of alignment(), where a record starts, or else the file's size.
  int64_t recover(FileWindow& file, int64_t damaged) const;
  virtual int64_t alignment() const = 0;
};

[[noreturn]] void fail_on_header();
[[noreturn]] void fail_on_length(int64_t in_header, int64_t in_index);

enum class FeatureType { int64, bytes, float32 };
struct WantedFeature {
  std::string name;
  FeatureType type;
};

// A field for each feature of a tf.train.Example.
std::unique_ptr<Format> tfrecord_format(std::vector<WantedFeature> features);
// The fields are the image and its labels.
std::unique_ptr<Format> recordio_format();
// A record is a member's header and contents, and the field is the contents.
std::unique_ptr<Format> tar_format();

// Reads and parses a record for each row. A range of length 0 stands for none, and its fields are missing.
class RecordRead : public FileRead {
 public:
  RecordRead(const Format& format, std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool);

  std::vector<Field> fields;  // rows by fields

 private:
  void run_row(int64_t row, int& step) override;

  const Format& format_;
};

}  // namespace stoker::records
