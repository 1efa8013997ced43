// Files that hold many samples. A format finds its records, and takes one apart into fields.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "runtime/file_read.h"

namespace stoker::records {

// In place of a length: no valid record starts at that offset.
constexpr int64_t kDamaged = -2;
// A record of up to this many bytes has a digest of all of them. A longer one has one of its two ends.
constexpr int64_t kMaxWhollyDigested = 4096;

// Buffers small reads at scattered offsets, such as those of headers.
class FileWindow {
 public:
  explicit FileWindow(const File& file) : file_(file) {}

  int64_t size() const { return file_.size(); }
  // Empty if the file ends sooner. Valid until the next call.
  std::string_view at(int64_t offset, int64_t length);
  // The offset of the first byte from here on that is not zero, or the file's size.
  int64_t skip_zeros(int64_t offset);

 private:
  struct Block {
    int64_t start = 0;
    std::string bytes;

    bool holds(int64_t offset, int64_t length) const {
      return offset >= start && offset + length <= start + std::ssize(bytes);
    }
  };

  const File& file_;
  // A record's start is still needed after what follows the record has been looked at.
  Block newer_, older_;
};

// A part of an archive that is not a record, but bears on the samples.
struct Remark {
  enum Kind { kZeros, kHardLink, kSymbolicLink, kHiddenFile, kSparseFile };

  Kind kind;
  int64_t offset, length;
  std::string name, target;
};

struct Listing {
  std::vector<int64_t> offsets, lengths;
  std::vector<int64_t> digests;  // to know a record again; 0 if it is damaged or cut off
  std::string names;             // each followed by a NUL, if the format has any
  std::vector<Remark> remarks;

  void add(FileWindow& file, int64_t offset, int64_t length);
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
  // The length of the record with which these bytes start. They are what an index gave for it.
  virtual int64_t trim(std::string_view room) const { return std::ssize(room); }
  virtual int64_t alignment() const = 0;
  // Up to `limit` records from `offset` on. A damaged range counts as one record.
  virtual Listing list(FileWindow& file, int64_t offset, int64_t limit) const;
  // Checks all that can be checked, and throws SampleError. It may rearrange the record.
  virtual void parse(std::span<char> record, std::span<Field> fields) const = 0;

 protected:
  // The next offset after `damaged`, in steps of alignment(), where a record starts, or else the file's size.
  int64_t recover(FileWindow& file, int64_t damaged) const;
};

[[noreturn]] void fail_on_header();
[[noreturn]] void fail_on_length(int64_t in_header, int64_t in_index);

// `strings` gives any number of them, each after its length as an int64. `summary` is no one feature: it gives three
// such strings for each that holds values: its name, its type and count as in "1 3", and the start of its first value.
enum class FeatureType { int64, bytes, float32, strings, summary };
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
// Records that an index file gave, and no walk, have `runs_into_zeros` examined.
class RecordRead : public FileRead {
 public:
  RecordRead(const Format& format, std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool,
             bool is_indexed = false);

  // What tells whether a row's record is still the one that was indexed.
  struct Evidence {
    int64_t digest = 0;            // as in a listing; 0 if nothing was read
    int64_t length = 0;            // without any room after the record
    bool is_short = false;         // there is such room
    bool runs_into_zeros = false;  // it ends in zeros and no record follows, as when a hole starts inside it
  };

  std::vector<Field> fields;  // rows by fields
  std::vector<Evidence> evidence;
  // The version of the row's local file, or 0.
  int64_t get_version(int64_t row) const { return files_[file_of_row_[row]].version; }

 private:
  struct FileState {
    std::atomic<int64_t> rows_left = 0, version = 0;
  };

  void run_row(int64_t row, int& step) override;
  void read_record(int64_t row, const File& file);

  const Format& format_;
  const bool is_indexed_;
  std::vector<FileState> files_;
  std::vector<int64_t> file_of_row_;
};

}  // namespace stoker::records
